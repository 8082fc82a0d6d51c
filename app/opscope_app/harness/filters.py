"""Narrowing a suite's lines down."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from opscope_app.harness.lines import Line
from opscope_converters.formats import format_of

# A line has any number of values under each facet.
FACETS: Mapping[str, Callable[[Line], Sequence[str]]] = {
    "verdict": lambda line: [line.status],
    "format": lambda line: [each.label(line.version or "") if (each := format_of(line.format)) else ""],
    "operator": lambda line: line.operators,
    "type": lambda line: [line.data_type],
    "outcome": lambda line: [str(line.outcome)],
    "broken": lambda line: [finding.rule for finding in line.findings],
}


def choices(lines: Iterable[Line], facet: str) -> list[str]:
    return sorted({value for line in lines for value in FACETS[facet](line) if value})


def matching(lines: Sequence[Line], search: str, chosen: Mapping[str, str]) -> Sequence[Line]:
    """Those that have every chosen value, and every word of `search` in their file, name or verdict."""
    for facet, value in chosen.items():
        lines = [line for line in lines if value in FACETS[facet](line)]
    for word in search.lower().split():
        lines = [line for line in lines if word in f"{line.file} {line.case} {line.summary}".lower()]
    return lines
