"""Operators, options and types that the public vectors leave out or hardly try."""

import math
import operator
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from opscope_engine import run
from tests.building import computed, declared, given, single
from tests.oracles import webnn as oracle

INF, NAN = math.inf, math.nan


def f32(values):
    return given("float32", values)


def noise(*shape, seed=0):
    """Values that float16 holds exactly."""
    return np.random.default_rng([seed, *shape]).uniform(-2, 2, shape).astype(np.float16).astype(np.float64)


def result(op, *inputs, version="2025", results=1, **options):
    inputs = [f32(x) if isinstance(x, np.ndarray | list) else x for x in inputs]
    return computed(single("webnn", version, op, inputs, [declared()] * results, **options))


def assert_rounded_once(actual, wanted):
    assert actual.shape == np.shape(wanted)
    assert_allclose(actual, np.asarray(wanted).astype(actual.dtype), rtol=np.finfo(actual.dtype).eps, atol=0)


def arranged(x, axes, order):
    return x.transpose([axes.index(axis) for axis in order])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("op", "scalar"),
    [
        ("isNaN", math.isnan),
        ("isInfinite", math.isinf),
        ("roundEven", lambda x: round(x) if math.isfinite(x) else x),
        ("sign", lambda x: (x > 0) - (x < 0)),
    ],
)
def test_special_values(op, scalar, dtype):
    values = [0.0, -0.0, 0.5, 1.5, 2.5, -2.5, -3.5, 0.75, 65504, INF, -INF, NAN]
    assert_array_equal(result(op, given(dtype, values)), [scalar(x) for x in values])


@pytest.mark.parametrize(
    ("op", "scalar"),
    [
        ("gelu", lambda x: x * math.erfc(-x / math.sqrt(2)) / 2),
        ("softplus", lambda x: math.log1p(math.exp(x))),
        ("sigmoid", oracle.sigmoid),
        ("elu", lambda x: x if x > 0 else math.expm1(x)),
        ("tan", math.tan),
        ("erf", math.erf),
    ],
)
def test_tails_keep_their_precision(op, scalar):
    values = [-80, -30, -18.5, -12, -7, -5.125, -5, -4.875, -(2**-30), 0, 2**-30, 1.5, 20, 100]
    assert_rounded_once(result(op, values), [scalar(x) for x in values])


@pytest.mark.parametrize("dtype", ["int4", "uint4", "int8", "uint8", "int32", "uint32", "int64", "uint64"])
@pytest.mark.parametrize(
    ("op", "scalar"),
    [
        ("add", operator.add),
        ("sub", operator.sub),
        ("mul", operator.mul),
        ("div", lambda a, b: abs(a) // b * (-1 if a < 0 else 1)),
        ("pow", lambda a, b: pow(a, b, 2**64)),
        ("max", max),
        ("min", min),
        ("lesser", operator.lt),
        ("greaterOrEqual", operator.ge),
    ],
)
def test_integers_are_exact_and_wrap(op, scalar, dtype):
    count = 2 ** int(dtype.removeprefix("u").removeprefix("int"))
    low = 0 if dtype.startswith("u") else -count // 2
    a, b = [low, low + 1, low + count - 1, 3, 7], [2, 3, low + count - 2, low + count - 1, 5]
    storage = np.int64 if low else np.uint64
    actual = result(op, given(dtype, np.array(a, storage)), given(dtype, np.array(b, storage)))
    assert actual.tolist() == [(scalar(x, y) - low) % count + low for x, y in zip(a, b, strict=True)]


def test_a_negative_integer_power_is_truncated():
    assert result("pow", given("int32", [1, -1, -1, 2]), given("int32", [-3, -3, -2, -1])).tolist() == [1, -1, 1, 0]


@pytest.mark.parametrize(
    ("dtype", "values", "options", "wanted"),
    [
        ("uint8", [0, 9, 255], {"minValue": -5, "maxValue": 1000}, [0, 9, 255]),
        ("int8", [-9, 0, 9], {"minValue": -2.5, "maxValue": 3.5}, [-2, 0, 4]),
        ("int64", [0, 2**62 + 2], {"maxValue": str(2**62 + 1)}, [0, 2**62 + 1]),
        ("float32", [-INF, 3, NAN], {"minValue": NAN, "maxValue": 2}, [-INF, 2, NAN]),
        ("float16", [1, INF], {"maxValue": 10**400}, [1, INF]),
    ],
)
def test_clamp_casts_its_bounds(dtype, values, options, wanted):
    case = single("webnn", "2025", "clamp", [given(dtype, values)], [declared()], **options)
    assert_array_equal(run(case, quirks=False).outputs["out0"], wanted)


def test_the_suite_truncates_a_fractional_bound_and_a_note_says_so():
    report = run(single("webnn", "2025", "clamp", [given("int8", [-9, 9])], [declared()], minValue=-2.9, maxValue=3.5))
    assert report.outputs["out0"].tolist() == [-2, 3]
    assert any("truncated-bounds" in note for note in report.notes)


def test_channels_that_do_not_split_into_groups_are_valid_in_a_transposed_convolution_but_have_no_result():
    operands = [declared("float32", (1, 1, 5, 5)), declared("float32", (1, 1, 3, 3))]
    report = run(single("webnn", "2025", "convTranspose2d", operands, [declared()], groups=3))
    assert (report.outcome, report.lowering.tensors["out0"].value.shape) == ("unpredictable", (1, 3, 7, 7))


STEPS = {"padding": [1, 0, 2, 1], "strides": [2, 3], "dilations": [2, 1]}


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("bank", ["oihw", "hwio", "ohwi", "ihwo"])
def test_conv2d(layout, bank):
    x, weight, bias = noise(2, 4, 6, 5), noise(6, 2, 2, 3), noise(6)
    inputs = given("float16", arranged(x, "nchw", layout)), given("float16", arranged(weight, "oihw", bank))
    actual = result(
        "conv2d", *inputs, bias=given("float16", bias), groups=2, inputLayout=layout, filterLayout=bank, **STEPS
    )
    assert_rounded_once(
        arranged(actual, layout, "nchw"), oracle.conv2d(x, weight, groups=2, **STEPS) + bias[:, None, None]
    )


@pytest.mark.parametrize("size", [{"outputPadding": [1, 2]}, {"outputSizes": [7, 11], "outputPadding": [0, 1]}])
@pytest.mark.parametrize(("layout", "bank"), [("nchw", "iohw"), ("nhwc", "hwoi"), ("nhwc", "ohwi")])
def test_conv_transpose2d(layout, bank, size):
    x, weight = noise(2, 4, 3, 4), noise(4, 3, 2, 3)
    inputs = arranged(x, "nchw", layout), arranged(weight, "iohw", bank)
    actual = result("convTranspose2d", *inputs, groups=2, inputLayout=layout, filterLayout=bank, **STEPS, **size)
    wanted = oracle.conv_transpose2d(x, weight, groups=2, sizes=(7, 11), **STEPS)
    assert_rounded_once(arranged(actual, layout, "nchw"), wanted)


@pytest.mark.parametrize(
    ("rounding", "sizes"),
    [({}, (2, 2)), ({"outputShapeRounding": "ceil"}, (3, 3)), ({"outputSizes": [3, 3]}, (3, 3))],
)
@pytest.mark.parametrize(
    ("op", "combine"),
    [("averagePool2d", lambda xs: sum(xs) / len(xs)), ("l2Pool2d", lambda xs: math.hypot(*xs)), ("maxPool2d", max)],
)
def test_pools(op, combine, rounding, sizes):
    x = noise(1, 2, 5, 5)
    actual = result(op, arranged(x, "nchw", "nhwc"), layout="nhwc", windowDimensions=[2, 3], **STEPS, **rounding)
    assert_rounded_once(arranged(actual, "nhwc", "nchw"), oracle.pool2d(x, combine, (2, 3), sizes=sizes, **STEPS))


@pytest.mark.parametrize("mode", ["nearest-neighbor", "linear"])
@pytest.mark.parametrize(
    ("options", "shape"),
    [({"scales": [0.5, 1.7]}, (2, 3, 2, 8)), ({"sizes": [3, 7], "axes": [3, 1], "scales": [9, 9]}, (2, 7, 4, 3))],
)
def test_resample2d(mode, options, shape):
    x = noise(2, 3, 4, 5)
    assert_allclose(result("resample2d", x, mode=mode, **options), oracle.resample2d(x, shape, mode), atol=1e-6)


@pytest.mark.parametrize("mode", ["edge", "reflection", "symmetric"])
def test_pad(mode):
    x = np.arange(24).reshape(2, 3, 4)
    actual = result("pad", given("int8", x), beginningPadding=[1, 0, 3], endingPadding=[1, 2, 1], mode=mode)
    assert_array_equal(actual, oracle.pad(x, [1, 0, 3], [1, 2, 1], mode))


def test_scatters_clamp_their_indices():
    x, indices = noise(3, 4), np.array([[-1, 0], [99, -99], [2, -3]])
    actual = result("scatterElements", x, given("int64", indices), noise(3, 2), axis=1)
    assert_array_equal(actual, oracle.scatter_elements(x, indices, noise(3, 2), 1))
    assert_array_equal(
        result("scatterND", x, given("int32", indices), noise(3)), oracle.scatter_nd(x, indices, noise(3))
    )


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("backwards", [False, True])
def test_cumulative_sum(exclusive, backwards):
    x = np.arange(24).reshape(2, 3, 4) + 2**55
    actual = result("cumulativeSum", given("uint64", x), axis=1, exclusive=exclusive, reversed=backwards)
    assert actual.tolist() == oracle.cumulative_sum(x, 1, exclusive, backwards).tolist()


@pytest.mark.parametrize(("dtype", "low", "high"), [("int4", -8, 7), ("uint4", 0, 15), ("uint32", 0, 2**32 - 1)])
def test_blockwise_quantization(dtype, low, high):
    x, scale, zero = (
        np.round(noise(4, 6) * 8) / 4,
        np.array([[0.5, 0.125, 1], [-0.25, 0.5, 3]]),
        np.arange(6).reshape(2, 3),
    )
    parameters = given("float16", scale), given(dtype, zero)
    stored = oracle.quantize(x, scale, zero, low, high)
    assert_array_equal(result("quantizeLinear", given("float16", x), *parameters), stored)
    assert_rounded_once(
        result("dequantizeLinear", given(dtype, stored), *parameters), oracle.dequantize(stored, scale, zero)
    )


def test_layer_normalization_takes_axes_in_any_order():
    x, scale, bias = noise(2, 3, 2, 4), noise(4, 2, 3), noise(4, 2, 3, seed=1)
    actual = result("layerNormalization", x, axes=[3, 0, 1], scale=f32(scale), bias=f32(bias), epsilon=0.125)
    assert_rounded_once(actual, oracle.layer_normalization(x, [3, 0, 1], scale, bias, 0.125))


def recurrent_operands(gates, direction):
    count = 2 if direction == "both" else 1
    shapes = {
        "weight": (2 * gates, 3),
        "recurrentWeight": (2 * gates, 2),
        "bias": (2 * gates,),
        "recurrentBias": (2 * gates,),
    }
    shapes |= {"peepholeWeight": (6,)} if gates == 4 else {}
    parameters = {name: noise(count, *shape, seed=seed) for seed, (name, shape) in enumerate(shapes.items())}
    states = {
        name: noise(count, 2, 2, seed=len(name)) for name in ("initialHiddenState", "initialCellState")[: gates - 2]
    }
    return noise(3, 2, 3), parameters, states


RECURRENT = [
    ("gru", {"layout": "zrn"}, partial(oracle.gru_step, layout="zrn", reset_after=True)),
    ("gru", {"layout": "rzn", "resetAfter": False}, partial(oracle.gru_step, layout="rzn", reset_after=False)),
    ("lstm", {"layout": "iofg"}, partial(oracle.lstm_step, layout="iofg")),
    ("lstm", {"layout": "ifgo"}, partial(oracle.lstm_step, layout="ifgo")),
]


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
@pytest.mark.parametrize(("op", "options", "step"), RECURRENT)
def test_recurrent_networks(op, options, step, direction):
    x, parameters, states = recurrent_operands(len(options["layout"]), direction)
    wanted = oracle.recur(step, x, [*states.values()], [*parameters.values()], direction)
    named = {name: f32(value) for name, value in (parameters | states).items()}
    inputs = x, named.pop("weight"), named.pop("recurrentWeight")
    settings = {"steps": 3, "hiddenSize": 2, "direction": direction, "returnSequence": True}
    for actual, expected in zip(
        result(op, *inputs, results=len(wanted), **settings, **options, **named), wanted, strict=True
    ):
        assert_rounded_once(actual, expected)


@pytest.mark.parametrize(("op", "options", "step"), RECURRENT)
def test_recurrent_cells(op, options, step):
    x, parameters, states = recurrent_operands(len(options["layout"]), "forward")
    *wanted, _ = oracle.recur(step, x[:1], [*states.values()], [*parameters.values()], "forward")
    named = {name: f32(value[0]) for name, value in parameters.items()}
    inputs = x[0], named.pop("weight"), named.pop("recurrentWeight"), *(state[0] for state in states.values())
    actual = result(f"{op}Cell", *inputs, results=len(wanted), hiddenSize=2, **options, **named)
    assert_rounded_once(np.reshape(actual, np.shape(wanted)), wanted)


class TestEarlySignatures:
    def test_arg_max_counts_through_several_axes(self):
        x = np.array([[[1, 5], [0, 0]], [[5, 2], [0, 9]]])
        first = result("argMax", x, version="2024", axes=[0, 2])
        assert (first.tolist(), first.dtype) == ([1, 3], np.int64)
        assert result("argMax", x, version="2024", axes=[0, 2], selectLastIndex=True).tolist() == [2, 3]
        assert result("argMax", x, version="2024", keepDimensions=True).tolist() == [[[7]]]
        assert not result("argMin", x, version="2024", axes=[]).any()

    @pytest.mark.parametrize(("mode", "padding"), [("same-upper", [0, 1, 0, 1]), ("same-lower", [1, 0, 1, 0])])
    def test_conv2d_pads_itself_and_activates(self, mode, padding):
        x, weight = noise(1, 1, 4, 4), noise(2, 1, 2, 2)
        actual = result("conv2d", x, weight, version="2024", autoPad=mode, activation="relu")
        assert_rounded_once(actual, np.maximum(oracle.conv2d(x, weight, padding, (1, 1), (1, 1), 1), 0))

    def test_conv_transpose2d_pads_itself(self):
        x, weight = noise(1, 1, 3, 3), noise(1, 2, 3, 3)
        actual = result("convTranspose2d", x, weight, version="2024", autoPad="same-upper", strides=[2, 2])
        assert_rounded_once(actual, oracle.conv_transpose2d(x, weight, [0, 1, 0, 1], (2, 2), (1, 1), 1, (6, 6)))

    def test_softplus_has_a_steepness(self):
        assert_rounded_once(result("softplus", [1], version="2024", steepness=2), [math.log1p(math.exp(2)) / 2])
