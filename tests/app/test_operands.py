"""What lights up beside a result is what a trace calls its sources, for every operator."""

import numpy as np
import pytest

from opscope_app.present.figures.operands import operand_grids
from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.figures.slicing import Slicing
from opscope_app.present.inspection import Inspection
from opscope_app.teaching.examples import operator_example, operators_with_examples
from opscope_engine import make_case, run
from opscope_engine.explain.trace import trace

OPERATORS = [(dialect, op) for dialect in ("tosa", "nnapi", "webnn") for op in operators_with_examples(dialect)]


def picture(report, address, focus=None, first_slices=None):
    inspection = Inspection(report)
    display = TensorDisplay(inspection.tensor(address), report.values(address))
    slicing = Slicing.natural(display.values.shape, display.view.axes)
    cells = display.cells(slicing.on(focus) if focus else slicing)
    return cells, operand_grids(inspection, report, address, cells, range(cells.elements.size), first_slices or {})


def lit(grid, cell):
    """The number of a cell's sources, and the offsets of those that are drawn."""
    count, *steps = grid.sources.patterns[grid.sources.pattern_of[cell]]
    return count, {grid.elements[grid.sources.bases[cell] + step] for step in steps}


@pytest.mark.slow
@pytest.mark.parametrize(("dialect", "op"), OPERATORS)
def test_the_lit_cells_are_the_sources_of_a_trace(dialect, op):
    report = run(operator_example(dialect, op), engine="numpy")
    for address, values in report.outputs.items():
        cells, grids = picture(report, address)
        shown = np.flatnonzero(cells.elements.ravel() >= 0)
        for cell in {shown[0], shown[len(shown) // 2], shown[-1]}:
            index = np.unravel_index(cells.elements.flat[cell], values.shape) if values.ndim else ()
            sources = trace(report, address, index).sources
            assert bool(grids) or not sources
            for grid in grids:
                offsets = set(np.flatnonzero(sources.get(grid.tensor, [])).tolist())
                assert lit(grid, cell) == (len(offsets), offsets & set(grid.elements))


def deep_convolution():
    random = np.random.default_rng(0)
    arrays = {"input": random.random((1, 64, 64, 96), np.float32), "filter": random.random((2, 3, 3, 96), np.float32)}
    layouts = {"inputLayout": "nhwc", "filterLayout": "ohwi"}
    return run(make_case("webnn", "conv2d", arrays, layouts), engine="numpy")


@pytest.mark.slow
def test_a_large_operand_is_cut_to_the_sources_and_its_last_slice_can_be_reached():
    report = deep_convolution()
    _, (image, _) = picture(report, "output", focus=(0, 30, 30, 1), first_slices={0: 95})
    assert (image.rows.count, image.columns.count, image.sources.slice_count) == (26, 26, 96)
    assert image.sources.first_slice + len(image.captions) == 96
    assert image.captions[-1].endswith("= 95")


def test_a_trace_shows_all_terms_of_a_small_kernel_and_of_a_large_one_on_demand():
    report = deep_convolution()
    abridged, whole = trace(report, "output", (0, 0, 0, 0)), trace(report, "output", (0, 0, 0, 0), most_terms=1000)
    assert (abridged.hides_terms, whole.hides_terms) == (True, False)
    assert dict(whole.steps)["products"].count(" * ") == 3 * 3 * 96
    arrays = {"input": np.ones((1, 3, 3, 3), np.float32), "filter": np.ones((1, 3, 3, 3), np.float32)}
    small = trace(run(make_case("webnn", "conv2d", arrays), engine="numpy"), "output", (0, 0, 0, 0))
    assert dict(small.steps)["products"] == " + ".join(["1 * 1"] * 27)
