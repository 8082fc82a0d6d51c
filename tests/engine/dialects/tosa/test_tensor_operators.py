import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from opscope_engine import run
from tests.building import computed, declared, given, rules, single
from tests.oracles import tosa_windows as oracle

VERSIONS = ["0.40", "0.60", "0.80", "1.0"]
NAN, INF = np.nan, np.inf
PLAIN = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}


def small(*shape):
    return np.random.default_rng(shape).integers(-128, 128, shape)


def case(version, op, inputs, output, zero_points=None, **attributes):
    """Zero points go where the version has them."""
    zero_points = zero_points or {}
    if version >= "1.0":
        inputs = [*inputs, *(given(inputs[0].type_name, [value]) for value in zero_points.values())]
    else:
        attributes |= zero_points
    return single("tosa", version, op, inputs, output if isinstance(output, list) else [output], **attributes)


def convolution(version, op, x, weight, bias, shape, types="INT8 INT8 INT32", zero_points=(0, 0), **attributes):
    types = types.split()
    inputs = [given(*pair) for pair in zip(types, (x, weight, bias), strict=True)]
    named = dict(zip(("input_zp", "weight_zp"), zero_points, strict=True))
    return case(version, op, inputs, declared(types[2], shape), named, **{"acc_type": types[2], **attributes})


def resize(version, x, output, mode, **parameters):
    if version >= "1.0":
        shapes = [given("SHAPE", parameters[name]) for name in ("scale", "offset", "border")]
        return case(version, "RESIZE", [x, *shapes], output, mode=mode)
    return case(version, "RESIZE", [x], output, mode=mode, **parameters)


def fourier(version, parts, shape, **attributes):
    op, inputs = "FFT2D" if len(parts) == 2 else "RFFT2D", [given("FP32", part) for part in parts]
    return case(version, op, inputs, [declared("FP32", shape)] * 2, **attributes)


@pytest.mark.parametrize("version", VERSIONS)
class TestAgainstScalarLoops:
    def test_conv2d(self, version):
        x, weight, bias, shape = small(2, 6, 5, 3), small(4, 2, 3, 3), small(4), (2, 4, 6, 4)
        window = {"pad": [1, 2, 0, 3], "stride": [2, 1], "dilation": [2, 1]}
        result = computed(convolution(version, "CONV2D", x, weight, bias, shape, zero_points=(7, -9), **window))
        assert_array_equal(result, oracle.convolution(x - 7, weight + 9, shape, **window) + bias)

    def test_conv3d(self, version):
        x, weight, bias, shape = small(1, 3, 4, 3, 2), small(2, 2, 1, 2, 2), small(2), (1, 3, 3, 2, 2)
        window = {"pad": [1, 0, 0, 1, 1, 0], "stride": [1, 2, 1], "dilation": [1, 1, 2]}
        result = computed(convolution(version, "CONV3D", x, weight, bias, shape, **window))
        assert_array_equal(result, oracle.convolution(x, weight, shape, **window) + bias)

    def test_depthwise_conv2d(self, version):
        x, weight, bias, shape = small(1, 4, 5, 3), small(2, 3, 3, 2), small(6), (1, 3, 3, 6)
        result = computed(convolution(version, "DEPTHWISE_CONV2D", x, weight, bias, shape, zero_points=(3, 4), **PLAIN))
        filters = np.moveaxis(weight.reshape(2, 3, 6, 1), 2, 0)
        assert_array_equal(result, oracle.convolution(x - 3, filters - 4, shape, groups=3, **PLAIN) + bias)

    def test_transpose_conv2d(self, version):
        x, weight, bias, shape = small(1, 3, 4, 2), small(3, 3, 2, 2), small(3), (1, 8, 11, 3)
        window = {"out_pad": [-1, 2, 1, -1], "stride": [2, 3]}
        built = convolution(version, "TRANSPOSE_CONV2D", x, weight, bias, shape, zero_points=(5, 6), **window)
        assert_array_equal(computed(built), oracle.transposed_convolution(x - 5, weight - 6, shape, **window) + bias)

    def test_matmul(self, version):
        a, b = small(2, 3, 4), small(2, 4, 5)
        inputs, zero_points = [given("INT8", a), given("INT8", b)], {"a_zp": 1, "b_zp": -2}
        result = computed(case(version, "MATMUL", inputs, declared("INT32", (2, 3, 5)), zero_points))
        assert_array_equal(result, (a - 1) @ (b + 2))

    def test_pools(self, version):
        x, shape, window = small(1, 6, 7, 2), (1, 4, 7, 2), {"kernel": [3, 4], "pad": [2, 1, 0, 3], "stride": [2, 1]}
        ends, zero_points = ([given("INT8", x)], declared("INT8", shape)), {"input_zp": -20, "output_zp": 90}
        assert_array_equal(
            computed(case(version, "MAX_POOL2D", *ends, **window)), oracle.pool(np.max, x, shape, **window)
        )
        means = oracle.pool(oracle.fixed_point_mean, x + 20, shape, **window) + 90
        result = computed(case(version, "AVG_POOL2D", *ends, zero_points, acc_type="INT32", **window))
        assert_array_equal(result, np.clip(means, -128, 127))

    def test_bilinear_resize(self, version):
        x, shape, grid = small(1, 3, 4, 2), (1, 6, 6, 2), {"scale": [4, 2, 5, 3], "offset": [-1, 2]}
        result = computed(
            resize(version, given("INT8", x), declared("INT32", shape), "BILINEAR", border=[1, 2], **grid)
        )
        assert_array_equal(result, oracle.bilinear(x, shape, **grid))


@pytest.mark.parametrize(
    ("op", "type_name", "function"),
    [
        ("REDUCE_ALL", "BOOL", np.all),
        ("REDUCE_ANY", "BOOL", np.any),
        ("REDUCE_MAX", "INT16", np.max),
        ("REDUCE_MIN", "BF16", np.min),
        ("REDUCE_PRODUCT", "FP32", np.prod),
        ("REDUCE_SUM", "INT32", np.sum),
    ],
)
def test_reductions(op, type_name, function):
    x = small(4, 3, 5) > 0 if type_name == "BOOL" else small(4, 3, 5)
    result = computed(case("1.0", op, [given(type_name, x)], declared(type_name, (4, 1, 5)), axis=1))
    assert_array_equal(result, function(x, 1, keepdims=True))


@pytest.mark.parametrize(
    ("version", "shape"), [("0.60", (2, 4, 8)), ("0.80", (1, 1, 1)), ("1.0", (2, 8, 2)), ("1.0", (2, 64, 128))]
)
def test_fourier_transforms(version, shape):
    real, imag = np.random.default_rng(0).integers(-8, 8, (2, *shape)) / 8
    for parts, inverse, wanted in (
        ([real, imag], False, np.fft.fft2(real + 1j * imag)),
        ([real, imag], True, np.fft.ifft2(real + 1j * imag, norm="forward")),
        ([real], False, np.fft.rfft2(real)),
    ):
        result = computed(fourier(version, parts, wanted.shape, inverse=inverse))
        assert_allclose(result, [wanted.real, wanted.imag], atol=1e-4)


def test_an_infinity_adds_nothing_to_the_imaginary_part_at_half_turns():
    real, imag = computed(fourier("1.0", [[[[INF, 1], [2, 3]]]], (1, 2, 2)))
    assert_array_equal([real, imag], [np.full((1, 2, 2), INF), np.zeros((1, 2, 2))])


@pytest.mark.parametrize(("version", "border"), [("0.80", NAN), ("1.0", 0)])
def test_an_infinite_weight_meets_padding(version, border):
    window = PLAIN | {"pad": [0, 0, 1, 0]}
    built = convolution(version, "CONV2D", [[[[1]]]], [[[[INF]]]], [0], (1, 1, 2, 1), "FP32 FP32 FP32", **window)
    assert_array_equal(computed(built).ravel(), [border, INF])


@pytest.mark.parametrize(
    ("version", "nan_mode", "indices"),
    [("0.80", None, [3, 3]), ("1.0", "PROPAGATE", [1, 0]), ("1.0", "IGNORE", [2, 0])],
)
def test_argmax_among_nans(version, nan_mode, indices):
    x = given("FP32", [[1, NAN, 5, NAN], [NAN] * 4])
    assert_array_equal(
        computed(case(version, "ARGMAX", [x], declared("INT32", [2]), axis=1, nan_mode=nan_mode)), indices
    )


@pytest.mark.parametrize(
    ("types", "bias", "wanted"), [("INT8 INT8 INT32", 2**31 - 1, -(2**31)), ("INT16 INT8 INT48", 2**47 - 1, 2**47 - 1)]
)
def test_a_bias_that_overflows(types, bias, wanted):
    assert computed(convolution("0.80", "FULLY_CONNECTED", [[1]], [[1]], [bias], (1, 1), types)) == wanted


def test_a_sum_must_fit_after_each_addition():
    x = given("INT32", [2**31 - 1, 1, -5])
    assert rules(case("1.0", "REDUCE_SUM", [x], declared("INT32", [1]), axis=0)) == ["IntegerOverflow"]


def test_float16_sums_of_0_60_round_as_eigen_does():
    # One by one, each 1 is lost on 2048. The odd last row adds up its odd terms apart, beside whole groups of columns.
    a, b = given("FP16", [[[2048, 1, 0, 1, 0, 1, 0, 1]] * 3]), given("FP16", np.ones((1, 8, 5)))
    result = computed(case("0.60", "MATMUL", [a, b], declared("FP16", (1, 3, 5))))
    assert_array_equal(result[0] - 2048, [[0] * 5, [0] * 5, [4, 4, 4, 4, 0]])


def test_a_single_column_of_0_60_is_summed_in_blocks():
    a, b = given("FP16", [[[2048, *[1] * 127]]]), given("FP16", np.ones((1, 128, 1)))
    assert computed(case("0.60", "MATMUL", [a, b], declared("FP16", (1, 1, 1)))) == 2048 + 7 * 16


@pytest.mark.parametrize(("version", "mean"), [("0.80", np.float32(1 / 3)), ("1.0", 171 / 512)])
def test_a_bfloat16_average_is_rounded_only_from_1_0(version, mean):
    ends = [given("BF16", [[[[1], [0], [0]]]])], declared("BF16", (1, 1, 1, 1))
    built = case(version, "AVG_POOL2D", *ends, {"input_zp": 0, "output_zp": 0}, kernel=[1, 3], acc_type="FP32", **PLAIN)
    assert computed(built) == mean


def one_by_one(op, shape, weight=(2, 1, 1, 2), bias=2, version="0.80", **attributes):
    return convolution(version, op, small(1, 3, 3, 2), small(*weight), small(bias), shape, **PLAIN | attributes)


def resized(shape=(1, 5, 5, 1), output="INT8", **parameters):
    parameters = {"scale": [2, 1, 2, 1], "offset": [0, 0], "border": [0, 0]} | parameters
    return resize("0.80", given("INT8", small(1, 3, 3, 1)), declared(output, shape), "NEAREST", **parameters)


def pooled(shape=(1, 2, 2, 1), **attributes):
    attributes = PLAIN | {"kernel": [2, 2], "acc_type": "INT32"} | attributes
    return case("0.80", "AVG_POOL2D", [given("INT8", small(1, 3, 3, 1))], declared("INT8", shape), **attributes)


def summed(shape, axis, version="0.80", x=(2, 3)):
    return case(version, "REDUCE_SUM", [given("INT32", small(*x))], declared("INT32", shape), axis=axis)


UNCROPPED = {"out_pad": [0] * 4}
BROKEN = [
    ("BatchMismatch", one_by_one("CONV2D", (2, 3, 3, 2))),
    ("ChannelMismatch", one_by_one("CONV2D", (1, 3, 3, 2), weight=(2, 1, 1, 3))),
    ("ChannelMismatch", one_by_one("DEPTHWISE_CONV2D", (1, 3, 3, 2), weight=(1, 1, 2, 3))),
    ("ConvBiasShapeMismatch", one_by_one("CONV2D", (1, 3, 3, 2), bias=1, version="0.60")),
    ("WrongAccumulatorType", one_by_one("CONV2D", (1, 3, 3, 2), version="1.0", acc_type="FP32")),
    ("ConvOutputShapeMismatch", one_by_one("TRANSPOSE_CONV2D", (1, 4, 3, 2), **UNCROPPED)),
    ("OutShapeMismatch", one_by_one("TRANSPOSE_CONV2D", (1, 3, 3, 2), output_shape=[1, 3, 4, 2], **UNCROPPED)),
    ("PadLargerEqualKernel", one_by_one("TRANSPOSE_CONV2D", (1, 2, 3, 2), out_pad=[-1, 0, 0, 0])),
    ("PadLargerEqualKernel", pooled((1, 4, 2, 1), pad=[2, 0, 0, 0])),
    ("KernelSmallerOne", pooled(kernel=[0, 2])),
    ("PoolingOutputShapeNonInteger", pooled(stride=[2, 1])),
    ("PoolingOutputShapeMismatch", pooled((1, 3, 2, 1))),
    ("WrongOutputType", resized(output="INT32")),
    ("WrongAttribute", resized(scale=[2, 1])),
    ("ScaleSmallerEqualZero", resized(scale=[2, 0, 2, 1])),
    ("OffsetSmallerMin", resized((1, 8, 5, 1), offset=[-3, 0])),
    ("BorderLargerEqualMax", resized((1, 7, 5, 1), border=[2, 0])),
    ("ResizeOutputShapeNonInteger", resized(scale=[2, 3, 2, 1])),
    ("AxisLargerRank", summed((2, 3), 2)),
    ("ShapeOfAxisNotOne", summed((2, 3), 1)),
    ("OutputShapeMismatch", summed((3, 1), 1)),
    ("WrongRank", summed((1,) * 5, 0, "0.60", (1,) * 5)),
    ("KernelNotPowerOfTwo", fourier("1.0", [small(1, 3, 4)], (1, 3, 3))),
    ("FFTInputShapeMismatch", fourier("1.0", [small(1, 3, 4), small(1, 2, 4)], (1, 2, 4))),
]


@pytest.mark.parametrize(("rule", "broken"), BROKEN, ids=[rule for rule, _ in BROKEN])
def test_a_fault_gives_its_own_rule_alone(rule, broken):
    assert rules(broken) == [rule]


@pytest.mark.parametrize(
    ("op", "shape", "attributes"),
    [
        ("AVG_POOL2D", (1, 2**30, 2**30, 1), PLAIN | {"kernel": [1, 1], "acc_type": "FP32"}),
        ("RFFT2D", (1, 2**30, 2), {}),
    ],
)
def test_a_huge_graph_is_refused_by_a_limit(op, shape, attributes):
    outputs = [declared("FP32", shape)] * (2 if op == "RFFT2D" else 1)
    assert "goes past the limit" in run(case("0.80", op, [declared("FP32", shape)], outputs, **attributes)).message
