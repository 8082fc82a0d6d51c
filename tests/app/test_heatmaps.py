import numpy as np
import pytest

from opscope_app.present.figures.heatmap import Scene
from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.figures.slicing import Slicing
from opscope_app.present.figures.statistics import statistics
from opscope_app.present.inspection import Scope, TensorView
from opscope_engine.ir.case import Quantization, Tensor
from opscope_engine.opdef.tolerance import EXACT


def shown(values, names=None, tensor=None, **options):
    axes = tuple(names.split()) if names else tuple(f"axis {number}" for number in range(values.ndim))
    return TensorDisplay(
        TensorView("x", Scope("main", ""), tensor or Tensor("x"), "input", None, values.shape, axes, (), bool(tensor)),
        values,
        **options,
    )


def drawn(subject, focus=None):
    slicing = Slicing.natural(subject.values.shape, subject.view.axes)
    cells = subject.cells(slicing if focus is None else slicing.on(focus))
    grid = subject.grid(cells)
    assert len(Scene(grid).encode()) < 1_000_000
    return grid, cells


def texts(grid, panel=0):
    """By index."""
    pairs = zip(grid.elements, grid.panels[panel].texts, strict=True)
    return {
        tuple(map(int, np.unravel_index(at, grid.shape))) if grid.shape else (): text for at, text in pairs if at >= 0
    }


@pytest.mark.parametrize("shape", [(), (1,), (7,), (100,), (3, 1, 4), (2, 3, 4), (1, 5, 5, 3), (1, 1, 2, 1, 3, 1, 2)])
def test_a_small_tensor_of_any_rank_is_shown_whole_with_exact_hovers(shape):
    values = 2**53 + np.arange(np.prod(shape, dtype=int)).reshape(shape)
    assert texts(drawn(shown(values))[0]) == {index: str(values[index]) for index in np.ndindex(shape)}


def test_height_and_width_are_the_axes_shown_at_first():
    slicing = Slicing.natural((2, 5, 6, 64), ("N", "IH", "IW", "IC"))
    assert (slicing.rows, slicing.columns, slicing.sliced_axes(10_000)) == (1, 2, [0, 3])


def test_a_half_float_has_the_files_value_in_cells_and_in_statistics():
    values = np.float16([100.875, 65504, np.nan, np.inf, -np.inf])
    assert drawn(shown(values))[0].panels[0].texts == ["100.875", "65504", "NaN", "inf", "-inf"]
    assert "<small>min</small>100.875<" in str(statistics(values))
    assert "<small>max</small>65504<" in str(statistics(values))


def test_neighbouring_int64s_differ_by_one():
    values = np.int64([2**60, 2**60 + 1])
    grid, _ = drawn(shown(values, comparison=EXACT.compare(values, values[::-1].copy())))
    assert (grid.panels[2].texts, grid.panels[2].wrong) == (["1", "-1"], [0, 1])


def test_quantised_values_are_shown_raw_or_real():
    tensor = Tensor("x", "TENSOR_QUANT8_ASYMM", quantization=Quantization((0.5,), 10))
    raw, real = (drawn(shown(np.uint8([10, 13]), tensor=tensor, as_real=is_real))[0] for is_real in (False, True))
    assert (raw.panels[0].texts, raw.panels[0].notes) == (["10", "13"], ["0", "1.5"])
    assert (real.panels[0].texts, real.panels[0].notes) == (["0", "1.5"], ["stored as 10", "stored as 13"])


@pytest.mark.parametrize("shape", [(900, 1100), (990_000,), (2, 495_000)])
def test_an_overview_keeps_extremes_and_mismatches_and_zooms_to_exact_cells(shape):
    values = np.random.default_rng(0).random(shape, np.float32)
    peak, wrong = (tuple(map(int, np.unravel_index(at, shape))) for at in (123_456, 777_777))
    values[peak] = -50
    actual = values.copy()
    actual[wrong] += 1e-3
    subject = shown(values, comparison=EXACT.compare(values, actual))
    overview, cells = drawn(subject)
    assert cells.block != (1, 1)
    assert texts(overview)[peak] == "-50"
    assert [overview.elements[cell] for cell in overview.panels[2].wrong] == [777_777]
    close_up, cells = drawn(subject, focus=wrong)
    assert (cells.block, cells.is_zoomed) == ((1, 1), True)
    assert texts(close_up, 1)[wrong] == str(actual[wrong])


def test_statistics_leave_out_what_is_not_finite():
    text = str(statistics(np.float32([1, 3, np.nan, np.inf])))
    for name, figure in {
        "min": "1",
        "max": "3",
        "mean": "2",
        "deviation": "1",
        "NaN": "1",
        "infinite": "1",
    }.items():
        assert f"<small>{name}</small>{figure}<" in text


def test_the_mean_of_integers_that_cancel_is_zero():
    assert "<small>mean</small>0<" in str(statistics(np.int8([56, 96, -120, -80, -40, 0, 40, 80, 120, -96, -56])))
