"""The profiles and extensions that a backend has, as --supports names them."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from opscope_engine import Report
from opscope_engine.dialects import dialect_named, dialect_names


def unmet_needs(report: Report, supports: Iterable[str]) -> list[str]:
    """The profiles and extensions that a case needs, and that are not among those named."""
    if (lowering := report.lowering) is None:
        return []
    known = set(map(_plain_name, supports))
    needs = lowering.dialect.needs(report.case.graph, list(lowering.operator_at.values()))
    return sorted(name for name in needs if _plain_name(name) not in known)


def doubts_about(supports: Iterable[str]) -> list[str]:
    """A warning for each name that no case can need. It is no error, since a backend may know a later version."""
    parts = {_plain_name(part): part for name in dialect_names() for part in dialect_named(name).optional_parts}
    doubts = []
    for name in sorted(supports):
        if (plain := _plain_name(name)) and plain not in parts:
            nearest = get_close_matches(plain, parts, n=1)
            hint = (
                f"Did you mean {parts[nearest[0]]}?" if nearest else f"There are {', '.join(sorted(parts.values()))}."
            )
            doubts.append(f"there is no profile or extension called {name.strip()!r}. {hint}")
    return doubts


def _plain_name(name: str) -> str:
    """Tools spell one extension as EXT-BF16, bf16 or tosa-ext-bf16, and one profile as PRO-INT or pro_int."""
    return re.sub(r"^(tosa[-_])?(ext[-_])?|[-_]", "", name.strip().lower())
