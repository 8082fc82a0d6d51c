"""The operands beside a result, with the cells of theirs that each of its cells is computed from."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from opscope_app.present.figures.heatmap import Grid, Sources
from opscope_app.present.figures.panels import TensorDisplay, block_scales
from opscope_app.present.figures.slicing import Cells, cells_holding
from opscope_app.present.inspection import Inspection
from opscope_engine import Report
from opscope_engine.explain.trace.dependencies import distinct
from opscope_engine.explain.trace.source_map import Links, SourceMap
from opscope_engine.ir.dtypes import Array

MOST_OPERANDS = 5
_CELLS_OF_AN_OPERAND = 13_000
# The links that are followed for one picture, which take about half a second.
_MOST_WORK = 4_000_000


def traceable_count(report: Report, address: str, offset: int) -> int:
    """For how many elements like this one the sources can be found while the visitor waits."""
    source_map = SourceMap(report, address)
    source_map.links(np.array([offset]))
    return max(_MOST_WORK // max(source_map.work, 1), 1)


def operand_grids(
    inspection: Inspection,
    report: Report,
    address: str,
    result: Cells,
    traced: range,
    first_slices: Mapping[int, int],
    as_real: bool = False,
) -> list[Grid]:
    """`report` is the run that has the operands, and `traced` numbers the result's cells that get their sources.

    `first_slices` says, by an operand's place, at which of its slices with sources to start. Single values are drawn
    only where there is nothing else.
    """
    elements = result.elements.ravel()
    positions = traced.start + np.flatnonzero(elements[traced.start : traced.stop] >= 0)
    displays = [
        (TensorDisplay(view, values, as_real=as_real, scales=block_scales(report, view)), links)
        for operand, links in SourceMap(report, address).links(elements[positions]).items()
        if (view := inspection.tensor(operand)) and (values := report.values(operand)) is not None
    ]
    drawn = [(display, links) for display, links in displays if display.values.size > 1] or displays
    grids = []
    for place, (display, links) in enumerate(drawn[:MOST_OPERANDS]):
        budget, first = _CELLS_OF_AN_OPERAND // (3 if place else 1), first_slices.get(place, 0)
        offsets = distinct([links.offsets])
        cells, slice_count = cells_holding(display.values.shape, display.view.axes, offsets, first, budget)
        first_slice = len(np.unique((starts := cells.slicing.locate(offsets)[0])[starts < cells.starts[0]]))
        lit = cells.positions(offsets)[np.searchsorted(offsets, links.offsets)]
        grid = display.grid(cells)
        grid.sources = Sources(
            *_patterns(Links(links.elements, lit), positions, elements.size), first_slice, slice_count
        )
        grids.append(grid)
    return grids


def _patterns(lit: Links, positions: Array, cell_count: int) -> tuple[list[int], list[int], list[list[int]]]:
    """A window has the same shape nearly everywhere, so the cells share a few patterns of sources."""
    counts = np.bincount(lit.elements, minlength=positions.size).tolist()
    is_shown = lit.offsets >= 0
    cells, bounds = lit.offsets[is_shown], np.searchsorted(lit.elements[is_shown], np.arange(positions.size + 1))
    firsts = np.append(cells, 0)[bounds[:-1]]
    steps = cells - firsts.repeat(np.diff(bounds))
    bases, pattern_of = np.zeros(cell_count, int), [-1] * cell_count
    bases[positions] = firsts
    numbers: dict[tuple[int, bytes], int] = {}
    for position, count, (start, stop) in zip(positions.tolist(), counts, pairwise(bounds.tolist()), strict=True):
        pattern_of[position] = numbers.setdefault((count, steps[start:stop].tobytes()), len(numbers))
    patterns = [[count, *np.frombuffer(pattern, steps.dtype).tolist()] for count, pattern in numbers]
    return bases.tolist(), pattern_of, patterns
