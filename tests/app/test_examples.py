"""Every operator has an example, which needs no corpus."""

import math
from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from opscope_app.harness.exporting import save_test
from opscope_app.teaching.examples import operator_example, operators_with_examples
from opscope_converters import load
from opscope_engine import assess, run
from opscope_engine.dialects import dialect_named, dialect_names
from opscope_engine.explain.trace import trace
from tests.oracles import nnapi_convolution, tosa_windows, webnn

# CUSTOM is whatever a backend makes of it, and never runs.
EXAMPLES = [(dialect, op) for dialect in dialect_names() for op in operators_with_examples(dialect) if op != "CUSTOM"]
ONLY_IN_NUMPY = ("BOX_WITH_NMS_LIMIT", "DETECTION_POSTPROCESSING", "GENERATE_PROPOSALS", "LSH_PROJECTION")
each_example = pytest.mark.parametrize(("dialect", "op"), EXAMPLES)


@cache
def report_of(dialect, op):
    return run(operator_example(dialect, op))


@pytest.mark.parametrize("name", dialect_names())
def test_every_operator_has_an_example(name):
    assert set(dialect_named(name).operators) - set(operators_with_examples(name)) == set()


def test_a_custom_operator_is_declared_and_does_not_run():
    assert report_of("tosa", "CUSTOM").outcome == "unsupported"


@each_example
def test_it_is_declared_in_full_and_both_engines_agree(dialect, op):
    report = report_of(dialect, op)
    assert (report.outcome, list(report.synthetic)) == ("valid", [])
    assert (report.engine, report.engines_agree) == (("mixed", None) if op in ONLY_IN_NUMPY else ("onnxruntime", True))
    assert report.case.graph.entry.nodes[-1].op == op
    for block in report.case.graph.blocks.values():
        for tensor in block.tensors.values():
            assert tensor.type_name
            assert tensor.is_omitted or None not in tensor.shape


@each_example
def test_it_is_traced(dialect, op):
    report = report_of(dialect, op)
    for name, values in report.outputs.items():
        index = tuple(size - 1 for size in values.shape)
        traced = trace(report, name, index)
        assert traced.op == (op if report.case.graph.entry.nodes[-1].operands else None)
        assert traced.formula
        assert_array_equal(traced.value, values[index])


def spoil(values):
    wrong = np.array(values)
    value = wrong.flat[0].item()
    wrong.flat[0] = not value if wrong.dtype == bool else value + (-5 if value > 5 else 5)
    return wrong


@each_example
def test_it_passes_until_an_output_is_spoiled(dialect, op):
    report = report_of(dialect, op)
    if not report.outputs:  # an assertion has nothing to spoil
        return
    assert assess(report, report.outputs, diagnose=False).verdict == "pass"
    name, values = list(report.outputs.items())[-1]
    assert assess(report, {**report.outputs, name: spoil(values)}, diagnose=False).verdict == "fail"


@each_example
def test_it_is_saved_and_opened_again(dialect, op, tmp_path):
    report = report_of(dialect, op)
    (entry,) = load(save_test(report.case, tmp_path)[0])
    again = entry.run(engine="numpy")
    assert (again.outcome, list(again.synthetic)) == ("valid", []), (again.message, again.findings)
    for actual, wanted in zip(again.outputs.values(), report.outputs.values(), strict=True):
        assert_allclose(actual, wanted, rtol=1e-6)


NO_PAD, ONES, TWOS = [0] * 4, [1, 1], [2, 2]


def recurrent_cell(step, gates, x, w, r, *states, **options):
    peepholes = [np.zeros(3)] if len(states) == 2 else []
    return step(x[0], [state[0] for state in states], w, r, np.zeros(gates), np.zeros(gates), *peepholes, **options)[0]


def recurrence(step, gates, states, x, w, r, **options):
    parameters = [w, r, np.zeros((1, gates)), np.zeros((1, gates)), *([np.zeros((1, 3))] if states == 2 else [])]
    return webnn.recur(partial(step, **options), x, [np.zeros((1, 1, 1))] * states, parameters, "forward")[0]


def webnn_pool(combine, sizes):
    return lambda x: webnn.pool2d(x, combine, TWOS, NO_PAD, TWOS, ONES, sizes)


# Each is given the example's inputs in float64, and gives its first output.
ORACLES = {
    ("tosa", "CONV2D"): lambda x, w, b: tosa_windows.convolution(x, w, (1, 2, 2, 1), NO_PAD, ONES, ONES) + b,
    ("tosa", "CONV3D"): lambda x, w, b: tosa_windows.convolution(x, w, (1, 1, 2, 2, 1), [0] * 6, [1] * 3, [1] * 3) + b,
    ("tosa", "DEPTHWISE_CONV2D"): lambda x, w, b: (
        tosa_windows.convolution(x, w.transpose(2, 0, 1, 3), (1, 2, 2, 2), NO_PAD, ONES, ONES, groups=2) + b
    ),
    ("tosa", "TRANSPOSE_CONV2D"): lambda x, w, b: (
        tosa_windows.transposed_convolution(x, w, (1, 4, 4, 1), NO_PAD, TWOS) + b
    ),
    ("tosa", "MAX_POOL2D"): lambda x: tosa_windows.pool(np.max, x, (1, 2, 2, 1), TWOS, NO_PAD, TWOS),
    ("tosa", "AVG_POOL2D"): lambda x: tosa_windows.pool(
        tosa_windows.fixed_point_mean, x, (1, 2, 2, 1), TWOS, NO_PAD, TWOS
    ),
    ("tosa", "RESIZE"): lambda x: tosa_windows.bilinear(x, (1, 3, 3, 1), [2, 1, 2, 1], [0, 0]),
    ("nnapi", "CONV_2D"): lambda x, w, b: nnapi_convolution.convolution(x, w, b, [0.25], [(0, 0)] * 2, ONES, ONES) - 10,
    ("webnn", "conv2d"): lambda x, w, b: webnn.conv2d(x, w, NO_PAD, ONES, ONES, 1) + b,
    ("webnn", "convTranspose2d"): lambda x, w: webnn.conv_transpose2d(x, w, NO_PAD, TWOS, ONES, 1, [4, 4]),
    ("webnn", "averagePool2d"): webnn_pool(np.mean, TWOS),
    ("webnn", "maxPool2d"): webnn_pool(max, TWOS),
    ("webnn", "l2Pool2d"): webnn_pool(lambda cells: math.hypot(*cells), [1, 2]),
    ("webnn", "resample2d"): lambda x: webnn.resample2d(x, (1, 1, 4, 4), "linear"),
    ("webnn", "pad"): lambda x: webnn.pad(x, [1, 0], [0, 2], "reflection"),
    ("webnn", "scatterElements"): lambda x, indices, new: webnn.scatter_elements(x, indices.astype(int), new, 1),
    ("webnn", "scatterND"): lambda x, indices, new: webnn.scatter_nd(x, indices.astype(int), new),
    ("webnn", "cumulativeSum"): lambda x: webnn.cumulative_sum(x, 1, False, False),
    ("webnn", "quantizeLinear"): lambda x, scale, zero: webnn.quantize(x, scale, zero, -128, 127),
    ("webnn", "dequantizeLinear"): webnn.dequantize,
    ("webnn", "layerNormalization"): lambda x, scale, bias: webnn.layer_normalization(x, [1], scale, bias, 1e-5),
    ("webnn", "sigmoid"): np.vectorize(webnn.sigmoid),
    ("webnn", "gruCell"): partial(recurrent_cell, webnn.gru_step, 3, layout="zrn", reset_after=True),
    ("webnn", "lstmCell"): partial(recurrent_cell, webnn.lstm_step, 4, layout="iofg"),
    ("webnn", "gru"): partial(recurrence, webnn.gru_step, 3, 1, layout="zrn", reset_after=True),
    ("webnn", "lstm"): partial(recurrence, webnn.lstm_step, 4, 2, layout="iofg"),
}


@pytest.mark.parametrize(("dialect", "op"), ORACLES)
def test_it_has_the_values_of_the_oracle(dialect, op):
    report = report_of(dialect, op)
    wanted = ORACLES[dialect, op](*(values.astype(float) for values in report.inputs.values()))
    assert_allclose(next(iter(report.outputs.values())).ravel(), np.ravel(wanted), rtol=1e-6)
