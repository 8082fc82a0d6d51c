"""Refuses, by name, what a file holds that its version lacks or that a later draft of 1.1 has added."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from opscope_converters.tosa.numbering import numbering
from opscope_converters.tosa.records import GraphRecord, ReleaseRecord
from opscope_converters.tosa.versions import DRAFT, DRAFT_RELEASE
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.versions import Version

# Bit 1 stands for the MX types, and bit 2 for CAST's input_unsigned.
_KNOWN_FEATURES = 0b111
_KNOWN_RELEASE = "{}.{:02}".format(*DRAFT_RELEASE)


def not_in(version: Version, subject: str) -> Unsupported:
    title = f"the {DRAFT} draft of tosa-tools {_KNOWN_RELEASE}" if version >= DRAFT else f"TOSA {version}"
    return Unsupported(f"{subject}, which {title} does not have")


def later_release(release: ReleaseRecord) -> str | None:
    is_later = (release.major, release.minor) > DRAFT_RELEASE
    return f"tosa-tools {release.major}.{release.minor:02}" if is_later else None


def refuse_later_features(graph: GraphRecord, version: Version) -> None:
    if version < DRAFT:
        return
    if unknown := graph.compatibility.features & ~_KNOWN_FEATURES:
        raise not_in(version, f"the file needs the compatibility feature {unknown.bit_length() - 1}")


def refuse_later_attributes(op: str, attributes: Mapping[str, Any], version: Version) -> None:
    if version < DRAFT:
        if attributes.get("input_unsigned") and op == "CAST":
            raise not_in(version, "CAST has the attribute input_unsigned")
    elif op in tosa.operators:
        choices = _choices(op)
        for name, value in attributes.items():
            if name not in choices:
                raise not_in(version, f"{op} has the attribute {name}")
            if choices[name] and isinstance(value, str | int) and value not in choices[name]:
                raise not_in(version, f"{op} has the {name} {value}")


@cache
def _choices(op: str) -> dict[str, list[str]]:
    """For each attribute of an operator, the values of its enumeration if it has one."""
    names = numbering(DRAFT)
    fields = (field.split(":") for field in names.attributes.get(op, "").split())
    return {name: names.enums.get(kind, []) for name, kind in fields}
