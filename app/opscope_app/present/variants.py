"""Titles for cases, and groups of those that a generator made from one example."""

from collections.abc import Sequence

from opscope_converters import Entry
from opscope_converters.formats import FORMATS, format_of


def grouped_variants(entries: Sequence[Entry]) -> dict[str, dict[str, str]]:
    """For each example, its cases' names and their short titles. Cases that are no variants make one group."""
    groups: dict[str, dict[str, str]] = {}
    for entry in entries:
        format = format_of(entry.format)
        if variant := format and format.variant(entry.name):
            members = groups.setdefault(f"example {variant.example}", {})
            members[entry.name] = entry.name if variant.title in members.values() else variant.title
        else:
            groups.setdefault("other cases", {})[entry.name] = entry.name
    return groups if len(groups) < len(entries) else {"cases": {entry.name: entry.name for entry in entries}}


def case_title(file: str, case: str) -> str:
    """What a case is called among those of many files."""
    return next((title for format in FORMATS if (title := format.case_title(file, case)) != case), case)
