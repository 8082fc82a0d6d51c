import json

import numpy as np
import plotly.io
import pytest

from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.figures.slicing import Slicing
from opscope_app.present.figures.statistics import statistics
from opscope_app.present.inspection import Scope, TensorView
from opscope_engine.ir.case import Quantization, Tensor
from opscope_engine.opdef.tolerance import EXACT

SIZE = (800, 400)


def shown(values, names=None, tensor=None, **options):
    axes = tuple(names.split()) if names else tuple(f"axis {number}" for number in range(values.ndim))
    return TensorDisplay(
        TensorView("x", Scope("main", ""), tensor or Tensor("x"), "input", None, values.shape, axes, (), bool(tensor)),
        values,
        **options,
    )


def drawn(subject, focus=None):
    slicing = Slicing.natural(subject.values.shape, subject.view.axes)
    figure, cells = subject.figure(slicing if focus is None else slicing.on(focus), SIZE)
    assert len(plotly.io.to_json(figure)) < 1_000_000
    return figure, cells


def hovers(figure, number=0):
    traces = [trace for trace in figure["data"] if "hovertext" in trace]
    return {text for row in traces[number]["hovertext"] for text in row if text}


@pytest.mark.parametrize("shape", [(), (1,), (7,), (100,), (3, 1, 4), (2, 3, 4), (1, 5, 5, 3), (1, 1, 2, 1, 3, 1, 2)])
def test_a_small_tensor_of_any_rank_is_shown_whole_with_exact_hovers(shape):
    values = 2**53 + np.arange(np.prod(shape, dtype=int)).reshape(shape)
    figure, _ = drawn(shown(values))
    assert hovers(figure) == {f"{json.dumps(index)} = {values[index]}" for index in np.ndindex(shape)}


def test_height_and_width_are_the_axes_shown_at_first():
    slicing = Slicing.natural((2, 5, 6, 64), ("N", "IH", "IW", "IC"))
    assert (slicing.rows, slicing.columns, slicing.sliced_axes(10_000)) == (1, 2, [0, 3])


def test_nan_and_the_infinities_are_marked_apart():
    figure, _ = drawn(shown(np.float32([1, np.nan, np.inf, -np.inf])))
    marks = {trace["name"]: trace["x"].tolist() for trace in figure["data"] if "name" in trace}
    assert marks == {"NaN": [1], "+inf": [2], "-inf": [3]}
    assert hovers(figure) == {"[0] = 1.0", "[1] = nan", "[2] = inf", "[3] = -inf"}


def test_quantised_values_are_shown_raw_or_real():
    tensor = Tensor("x", "TENSOR_QUANT8_ASYMM", quantization=Quantization((0.5,), 10))
    raw, real = (drawn(shown(np.uint8([10, 13]), tensor=tensor, as_real=is_real))[0] for is_real in (False, True))
    assert (raw["data"][0]["z"].tolist(), real["data"][0]["z"].tolist()) == ([[10, 13]], [[0, 1.5]])
    assert "[1] = 13 (1.5)" in hovers(raw)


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
    assert f"{list(peak)} = -50.0" in hovers(overview)
    assert [text.split(" differs")[0] for text in hovers(overview, 2) if "differs" in text] == [str(list(wrong))]
    close_up, cells = drawn(subject, focus=wrong)
    assert (cells.block, cells.is_zoomed) == ((1, 1), True)
    assert f"{list(wrong)} = {actual[wrong]!s}" in hovers(close_up, 1)


def test_statistics_leave_out_what_is_not_finite():
    text = str(statistics(np.float32([1, 3, np.nan, np.inf])))
    for name, figure in {
        "min": "1.0",
        "max": "3.0",
        "mean": "2",
        "deviation": "1",
        "NaN": "1",
        "infinite": "1",
    }.items():
        assert f"<small>{name}</small>{figure}<" in text


def test_the_mean_of_integers_that_cancel_is_zero():
    assert "<small>mean</small>0<" in str(statistics(np.int8([56, 96, -120, -80, -40, 0, 40, 80, 120, -96, -56])))
