"""A suite's cases as a table, and their pass rates as a map of operator by type."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import htpy as h

from opscope_app.harness.filters import FACETS
from opscope_app.harness.lines import Line
from opscope_app.present.figures.links import link_attributes
from opscope_app.present.figures.verdict import chip
from opscope_app.present.variants import case_title

_MOST_OPERATORS = 400


def tally(statuses: Iterable[str], is_filter: bool = False) -> h.Node:
    return [
        h.span(".count", link_attributes(verdict=status, part=None) if is_filter else {})[f"{count:,} ", chip(status)]
        for status, count in Counter(statuses).most_common()
    ]


def case_table(lines: Sequence[Line], link: Callable[[Line], dict[str, str]]) -> h.Element:
    return h.table(".rows.cases")[
        h.tr[[h.th[title] for title in ("opscope's run", "Case", "Format", "Operator", "Type", "What happened")]],
        [
            h.tr(link(line))[
                h.td[chip(line.status)],
                h.td(".link", title=f"{line.file}: {line.case}")[case_title(line.file, line.case)],
                h.td[FACETS["format"](line)],
                h.td(title=", ".join(line.operators))[", ".join(line.operators)],
                h.td[line.data_type],
                h.td(title=line.summary)[line.summary],
            ]
            for line in lines
        ],
    ]


def pass_map(lines: Iterable[Line]) -> h.Element:
    """A case counts for its operator under test. The operators with most failures come first."""
    cells = defaultdict[str, defaultdict[str, Counter[str]]](lambda: defaultdict(Counter))
    for line in lines:
        if line.operators:
            cells[line.operators[0]][line.data_type][line.status] += 1
    types = sorted({name for row in cells.values() for name in row}, key=lambda n: (n.rstrip("0123456789"), len(n), n))
    operators = sorted(cells, key=lambda op: (-sum(map(_failures, cells[op].values())), op.lower()))
    rows = [
        h.tr[h.th[op], [_cell(op, name, cells[op][name]) if name in cells[op] else h.td for name in types]]
        for op in operators[:_MOST_OPERATORS]
    ]
    return h.table(".map")[h.thead[h.tr[h.th, [h.th[name or "none"] for name in types]]], h.tbody[rows]]


def in_map_cell(lines: Iterable[Line], cell: str) -> list[Line]:
    """`cell` is OPERATOR:TYPE."""
    return [line for line in lines if line.operators and f"{line.operators[0]}:{line.data_type}" == cell]


def _failures(counts: Counter[str]) -> int:
    return counts.total() - counts["pass"] - counts["unchecked"]


def _cell(op: str, type_name: str, counts: Counter[str]) -> h.Element:
    """Blue and orange, which every common colour blindness tells apart. One failure is enough to leave blue."""
    judged = counts["pass"] + _failures(counts)
    tone = "var(--line)" if not judged else "#3b7ddd55"
    if _failures(counts):
        tone = f"color-mix(in srgb, #e66101 {35 + 55 * _failures(counts) // judged}%, transparent)"
    title = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    link = link_attributes(tested=f"{op}:{type_name}", part=None)
    return h.td(link, style=f"background:{tone}", title=title)[f"{counts['pass']:,}/{counts.total():,}"]
