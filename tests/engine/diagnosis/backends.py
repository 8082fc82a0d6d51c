"""Faulty backends, written in plain NumPy without the catalogue or the primitives.

Each function yields a case and the right output, then wrong outputs, each under its kind and words of its cause.
"""

from itertools import product

import ml_dtypes
import numpy as np

from tests.building import declared, given, single

F32, Q8 = "TENSOR_FLOAT32", "TENSOR_QUANT8_ASYMM"


def windows(image, kernel, pad=(0, 0, 0, 0), stride=(1, 1), dilation=(1, 1), fill=0):
    """Of an NHWC image, as [N, OH, OW, C, KH, KW]."""
    padded = np.pad(image, [(0, 0), pad[:2], pad[2:], (0, 0)], constant_values=fill)
    extent = [(size - 1) * step + 1 for size, step in zip(kernel, dilation, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(padded, extent, (1, 2))
    return view[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]


def convolved(image, weight, **window):
    return np.einsum("nhwcij,oijc->nhwo", windows(image, weight.shape[1:3], **window), weight)


def half(x, dtype=np.float16):
    return x.astype(dtype).astype(np.float32)


def scalars(*values):
    return [given("BOOL" if isinstance(value, bool) else "INT32", value) for value in values]


def tosa_convolution(random):
    x, w = random.integers(-128, 128, (1, 6, 7, 3)), random.integers(-128, 128, (4, 3, 3, 3))
    bias, pad = random.integers(-999, 999, 4), (2, 0, 1, 1)

    def result(x=x, w=w, zero=-9, weight_zero=21, bias=bias, fill=0, pad=pad):
        return convolved(x - zero, w - weight_zero, pad=pad, fill=fill) + bias

    operands = [given("INT8", x), given("INT8", w), given("INT32", bias)]
    settings = {"pad": pad, "stride": (1, 1), "dilation": (1, 1), "input_zp": -9, "weight_zp": 21}
    right = result()
    yield single("tosa", "0.80", "CONV2D", operands, [declared("INT32", right.shape)], **settings), right
    yield "zero-point", "input zero point is ignored", result(zero=0)
    yield "zero-point", "weight zero point is ignored", result(weight_zero=0)
    yield "zero-point", "negated", result(zero=9)
    yield "zero-point", "swapped", result(zero=21, weight_zero=-9)
    yield "padding", "filled with 0", result(fill=9)
    yield "padding", "wrong side", result(pad=(0, 2, 1, 1))
    yield "operand", "bias is dropped", result(bias=0)
    yield "operand", "kernel is flipped", result(w=w[:, ::-1, ::-1])
    yield "layout", "weight is read in another axis order", result(w=w.reshape(4, 3, 3, 3).transpose(0, 2, 3, 1))
    yield "layout", "weight is read in another axis order", result(w=w.swapaxes(1, 2))
    yield "layout", "input is read in another axis order", result(x=x.reshape(1, 3, 6, 7).transpose(0, 2, 3, 1))
    yield "layout", "output is written in another", right.transpose(0, 3, 1, 2).reshape(right.shape)
    yield "layout", "output is written in another", right.swapaxes(1, 2)
    yield "layout", "bytes", right.astype(np.int32).byteswap()
    rows = np.pad(right.reshape(6, 28), [(0, 0), (0, 4)])
    yield "layout", "row stride", rows.ravel()[: right.size].reshape(right.shape)
    yield "precision", "held in int16", (right - bias).astype(np.int16) + bias
    yield "unwritten", "never written", np.zeros_like(right)
    yield "unwritten", "end of the output", np.where(np.arange(right.size).reshape(right.shape) < 128, right, -1)
    yield "unwritten", "channel", right * [1, 1, 1, 0]


def tosa_rescale(random):
    x, multipliers, shifts = random.integers(-1500, 1500, (40, 4)), np.array([4, 5, 6, 7]) << 28, np.full(4, 33)

    def result(rounded=lambda v: np.floor(v + 0.5), multipliers=multipliers, zero=25):
        return rounded(x * multipliers / 2.0**shifts).astype(int) + zero

    def clipped(**changes):
        return result(**changes).clip(-128, 127)

    settings = {"input_zp": 0, "output_zp": 25, "multiplier": multipliers.tolist(), "shift": shifts.tolist()}
    settings |= {"scale32": True, "double_round": False, "per_channel": True}
    yield single("tosa", "0.80", "RESCALE", [given("INT32", x)], [declared("INT8", x.shape)], **settings), clipped()
    yield "rounding", "no rounding term", clipped(rounded=np.floor)
    yield "rounding", "truncated", clipped(rounded=np.trunc)
    yield "rounding", "to even", clipped(rounded=np.round)
    yield "rounding", "double", clipped(rounded=lambda v: np.floor(v + 0.5 + np.where(x < 0, -1, 1) / 8))
    yield "overflow", "wraps", result().astype(np.int8)
    yield "overflow", "before the zero point", (result(zero=0).clip(-128, 127) + 25).clip(-128, 127)
    yield "zero-point", "output zero point is ignored", clipped(zero=0)
    yield "operand", "per-channel", clipped(multipliers=multipliers[0])


def tosa_double_rounding(random):
    x = random.integers(-500, 500, 60)
    settings = {"input_zp": 0, "output_zp": 0, "multiplier": [1 << 30], "shift": [32], "scale32": True}
    settings |= {"double_round": True, "per_channel": False}
    right = ((x << 30) + (1 << 31) + np.where(x < 0, -1 << 30, 1 << 30)) >> 32
    yield single("tosa", "0.80", "RESCALE", [given("INT32", x)], [declared("INT8", [60])], **settings), right
    yield "rounding", "single", (x + 2) >> 2


def tosa_cast(random):
    x = random.integers(-400, 400, 50) / 2
    right = np.round(x).clip(-128, 127).astype(int)
    yield single("tosa", "1.0", "CAST", [given("FP32", x)], [declared("INT8", [50])]), right
    yield "rounding", "away from zero", np.trunc(x + np.sign(x) / 2).clip(-128, 127).astype(int)
    yield "rounding", "ties are rounded up", np.floor(x + 0.5).clip(-128, 127).astype(int)
    yield "overflow", "wraps", np.round(x).astype(int).astype(np.int8)


def tosa_narrowing(random):
    x = random.integers(-400, 400, 30)
    yield single("tosa", "1.0", "CAST", [given("INT32", x)], [declared("INT8", [30])]), x.astype(np.int8)
    yield "overflow", "saturates", x.clip(-128, 127)


def tosa_subtraction(random):
    a, b = random.normal(size=(2, 4, 6)).astype(np.float32)
    yield single("tosa", "1.0", "SUB", [given("FP32", a), given("FP32", b)], [declared("FP32", a.shape)]), a - b
    yield "operand", "swapped", b - a
    yield "precision", "result is held in bfloat16", half(a - b, ml_dtypes.bfloat16)
    yield "precision", "operands are held in float16", half(a) - half(b)


def tosa_maximum(random):
    a, b = np.where(random.random((2, 24)) < 0.2, np.nan, random.normal(size=(2, 24))).astype(np.float32)
    operands, result = [given("FP32", a), given("FP32", b)], [declared("FP32", [24])]
    yield single("tosa", "1.0", "MAXIMUM", operands, result, nan_mode="PROPAGATE"), np.maximum(a, b)
    yield "nan", "skipped", np.fmax(a, b)
    yield "nan", "skipped only", np.where(a > b, a, b)


def tosa_nan_ignoring_reduction(random):
    x = random.normal(size=(8, 5)).astype(np.float32)
    x[::2, 1] = np.nan
    case = single(
        "tosa", "1.0", "REDUCE_MAX", [given("FP32", x)], [declared("FP32", [8, 1])], axis=1, nan_mode="IGNORE"
    )
    yield case, np.nanmax(x, 1, keepdims=True)
    yield "nan", "propagates", x.max(1, keepdims=True)


def tosa_argmax(random):
    x = random.normal(size=(8, 6)).astype(np.float32)
    x[:6, 1] = x[:6, 4] = np.nan
    case = single("tosa", "1.0", "ARGMAX", [given("FP32", x)], [declared("INT32", [8])], axis=1, nan_mode="PROPAGATE")
    yield case, x.argmax(1)
    yield "nan", "last NaN wins", np.where(np.arange(8) < 6, 4, x.argmax(1))


def tosa_resize(random):
    x = random.integers(-128, 128, (1, 4, 5, 2))

    def result(offset=-1, divided=np.floor):
        resized = x
        for axis, count in ((1, 8), (2, 10)):
            position = np.arange(count) * 2 + offset
            low = divided(position / 4).astype(int)
            weight = (position - 4 * low).reshape([-1 if other == axis else 1 for other in range(4)])
            first, second = (resized.take(at, axis, mode="clip") for at in (low, low + 1))
            resized = first * (4 - weight) + second * weight
        return resized

    settings = {"scale": (4, 2, 4, 2), "offset": (-1, -1), "border": (1, 1), "mode": "BILINEAR"}
    yield single("tosa", "0.80", "RESIZE", [given("INT8", x)], [declared("INT32", [1, 8, 10, 2])], **settings), result()
    yield "coordinates", "offset", result(offset=0)
    yield "coordinates", "truncates", result(divided=np.trunc)


def nnapi_quantized_convolution(random):
    x, w = random.integers(0, 256, (1, 6, 6, 2)), random.integers(0, 256, (3, 2, 2, 2))
    bias = random.integers(-4000, 4000, 3)

    def result(zero=140, out_zero=60, dilation=(2, 2), stride=(1, 1), low=60, bias=bias, fill=0):
        sums = convolved(x - zero, w - 120, pad=(1, 1, 1, 1), dilation=dilation, stride=stride, fill=fill) + bias
        return (np.floor(sums / 256 + 0.5) + out_zero).clip(low, 255).astype(int)

    tensors = [given(Q8, x, scale=0.5, zero_point=140), given(Q8, w, scale=0.25, zero_point=120)]
    operands = [*tensors, given("TENSOR_INT32", bias, scale=0.125), *scalars(1, 1, 1, 1, 1, 1, 1, False, 2, 2)]
    yield single("nnapi", "", "CONV_2D", operands, [declared(Q8, [1, 6, 6, 3], scale=32, zero_point=60)]), result()
    yield "zero-point", "sign-extended", result(zero=140 - 256)
    yield "zero-point", "input zero point is ignored", result(zero=0)
    yield "zero-point", "output zero point is ignored", result(out_zero=0, low=0)
    yield "padding", "filled with 0", result(fill=-140)
    yield "attribute", "activation is ignored", result(low=0)
    yield "attribute", "dilation is ignored", result(dilation=(1, 1))[:, :6, :6]
    yield "operand", "bias is dropped", result(bias=0)


def webnn_biased_depthwise_convolution(random):
    x, w, bias = (random.uniform(1, 2, shape).astype(np.float32) for shape in ((1, 4, 4, 2), (1, 2, 2, 6), 6))

    def result(x=x, w=w):
        return np.einsum("nhwcij,ijc->nhwc", windows(x.astype(float).repeat(3, 3), (2, 2)), w[0]) + bias

    options = {"groups": 2, "inputLayout": "nhwc", "filterLayout": "ihwo", "bias": given("float32", bias)}
    yield (
        single("webnn", "2025", "conv2d", [given("float32", x), given("float32", w)], [declared()], **options),
        result(),
    )
    yield "layout", "channels and groups", result(w=w.reshape(1, 2, 2, 3, 2).swapaxes(3, 4).reshape(w.shape))
    yield "precision", "only input and filter", result(half(x), half(w))


def tosa_uneven_matmul(random):
    """Its rows differ so much in size that one's allowance is far too small for another."""
    a = (random.normal(size=(1, 6, 30)) * 10.0 ** np.arange(6)[:, None]).astype(np.float32)
    b = random.normal(size=(1, 30, 6)).astype(np.float32)
    case = single("tosa", "0.80", "MATMUL", [given("FP32", a), given("FP32", b)], [declared("FP32", [1, 6, 6])])
    right = sum(a[..., k, None] * b[:, None, k] for k in range(30))
    yield case, right
    yield "layout", "output is written in another", right.swapaxes(1, 2)


def nnapi_average(random):
    x = random.normal(3, 1, (1, 7, 7, 2)).astype(np.float32)

    def cells(stride=(2, 2)):
        return windows(x, (3, 3), (1, 1, 1, 1), stride, fill=np.nan)

    operands = [given(F32, x), *scalars(1, 1, 1, 1, 2, 2, 3, 3, 0)]
    yield single("nnapi", "", "AVERAGE_POOL_2D", operands, [declared(F32, [1, 4, 4, 2])]), np.nanmean(cells(), (4, 5))
    yield "padding", "counted", np.nansum(cells(), (4, 5)) / 9
    yield "attribute", "stride is ignored", np.nanmean(cells((1, 1)), (4, 5))[:, :4, :4]


def nnapi_resize(random):
    x = random.normal(size=(1, 3, 4, 1)).astype(np.float32)

    def result(position):
        resized = x
        for axis, count in ((1, 5), (2, 7)):
            places = position(np.arange(count), x.shape[axis], count)
            resized = np.apply_along_axis(lambda row, at=places: np.interp(at, range(len(row)), row), axis, resized)
        return resized

    operands = [given(F32, x), *scalars(7, 5, False, False, True)]
    case = single("nnapi", "", "RESIZE_BILINEAR", operands, [declared(F32, [1, 5, 7, 1])])
    yield case, result(lambda at, size, count: (at + 0.5) * size / count - 0.5)
    yield "coordinates", "missed", result(lambda at, size, count: at * size / count)
    yield "coordinates", "corners are aligned", result(lambda at, size, count: at * (size - 1) / (count - 1))


def webnn_matmul(random):
    a, b = random.normal(size=(5, 200)).astype(np.float32), random.normal(size=(200, 5)).astype(np.float32)
    right = a.astype(float) @ b
    yield single("webnn", "2025", "matmul", [given("float32", a), given("float32", b)], [declared()]), right
    total = np.zeros((5, 5), np.float16)
    for k in range(200):
        total += np.outer(a[:, k].astype(np.float16), b[k].astype(np.float16))
    yield "precision", "accumulator", total.astype(np.float32)
    yield "precision", "bfloat16", half(a, ml_dtypes.bfloat16).astype(float) @ half(b, ml_dtypes.bfloat16)
    yield "layout", "axis order", a.astype(float) @ b.reshape(5, 200).T


def webnn_small_products(random):
    a, b = (random.uniform(1, 9, 20) * 1e-20).astype(np.float32), np.float32([1e-20, 1] * 10)
    yield single("webnn", "2025", "mul", [given("float32", a), given("float32", b)], [declared()]), a * b
    yield "precision", "subnormals", np.where(b == 1, a, 0)


def webnn_reduction(random):
    x = random.normal(5, 1, (4, 4, 3)).astype(np.float32)
    case = single("webnn", "2025", "reduceSum", [given("float32", x)], [declared()], axes=[1], keepDimensions=True)
    yield case, x.astype(float).sum(1, keepdims=True)
    yield "attribute", "keepDimensions", x.astype(float).sum(1)
    yield "attribute", "wrong axis", x.astype(float).sum(0).reshape(4, 1, 3)


def webnn_pool(random):
    x = random.normal(-5, 1, (1, 7, 7, 2)).astype(np.float32)

    def result(kernel=(2, 3), pad=(1, 0, 1, 0), stride=(1, 2), fill=-np.inf):
        return windows(x, kernel, pad, stride, fill=fill).max((4, 5))

    options = {"windowDimensions": [2, 3], "padding": [1, 0, 1, 0], "strides": [1, 2], "layout": "nhwc"}
    yield single("webnn", "2025", "maxPool2d", [given("float32", x)], [declared()], **options), result()
    yield "padding", "filled with 0", result(fill=0)
    yield "attribute", "another order", result(pad=(1, 1, 0, 0))
    yield "attribute", "strides is ignored", result(stride=(1, 1))


def webnn_quantization(random):
    x = (random.integers(-60, 60, 80) / 4).astype(np.float32)
    operands = [given("float32", x), given("float32", [0.5]), given("int8", [7])]
    yield single("webnn", "2025", "quantizeLinear", operands, [declared()]), np.round(x * 2).astype(int) + 7
    yield "zero-point", "negated", np.round(x * 2).astype(int) - 7


def tosa_late_zero_point(random):
    x = random.integers(-200, 200, 80)
    settings = {"input_zp": 0, "output_zp": 7, "multiplier": [1 << 30], "shift": [31], "scale32": True}
    settings |= {"double_round": False, "per_channel": False}
    yield single("tosa", "0.80", "RESCALE", [given("INT32", x)], [declared("INT8", [80])], **settings), (x + 15) >> 1
    yield "rounding", "zero point is added before", np.round(x / 2 + 7).astype(int)


def webnn_layer_normalization(random):
    x, scale = random.normal(size=(5, 6)).astype(np.float32), random.uniform(1, 2, 6).astype(np.float32)
    centred = x.astype(float) - x.astype(float).mean(1, keepdims=True)

    def result(deviation=lambda v: np.sqrt(v + 0.25), count=6, scale=scale):
        return centred / deviation((centred**2).sum(1, keepdims=True) / count) * scale

    options = {"epsilon": 0.25, "scale": given("float32", scale)}
    yield single("webnn", "2025", "layerNormalization", [given("float32", x)], [declared()], **options), result()
    yield "formula", "+ epsilon) is computed as sqrt(", result(lambda v: np.sqrt(v) + 0.25)
    yield "formula", "divisor - 1", result(count=5)
    yield "attribute", "epsilon has another value (0.03", result(lambda v: np.sqrt(v + 0.03))
    yield "index", "scale is read in reverse", result(scale=scale[::-1])
    yield "index", "in reverse along axis 0", result()[::-1]
    honest_noise = 1 + random.integers(-26, 27, x.shape) * 2.0**-23
    yield "operand", "but for rounding errors", result(scale=1) * honest_noise
    yield "operand", "scale is dropped, and", result(scale=1)[::-1]


def webnn_packed_weights(random):
    a, b = random.normal(size=(20, 4)).astype(np.float32), random.normal(size=(4, 3)).astype(np.float32)
    yield (
        single("webnn", "2025", "matmul", [given("float32", a), given("float32", b)], [declared()]),
        a.astype(float) @ b,
    )
    order = [0, 5, 2, 3, 9, 1, 6, 7, 8, 4, 11, 10]
    yield "index", f"takes the elements {order}", a.astype(float) @ b.ravel()[order].reshape(b.shape)


def webnn_long_sum(random):
    x = random.normal(5, 1, (6, 11)).astype(np.float32)
    yield single("webnn", "2025", "reduceSum", [given("float32", x)], [declared()], axes=[1]), x.astype(float).sum(1)
    yield "index", "leaves out the remainder", x[:, :8].sum(1)
    yield "graph", "reduceMean is computed in place", x.mean(1)
    yield "formula", "not reset", x.sum(1).cumsum()


def webnn_softplus(random):
    x = random.uniform(-20, 150, 40).astype(np.float32)
    right = np.logaddexp(0, x.astype(float))
    yield single("webnn", "2025", "softplus", [given("float32", x)], [declared()]), right
    yield "overflow", "every large input gives inf", np.where(x > 88.7, np.inf, right)


BACKENDS = [thing for name, thing in dict(globals()).items() if name.startswith(("tosa_", "nnapi_", "webnn_"))]


def faults(seeds):
    """Each as its name, its case, the right output, a kind, words of the cause and the wrong output."""
    for backend, seed in product(BACKENDS, seeds):
        (case, right), *wrongs = backend(np.random.default_rng(seed))
        for number, (kind, words, wrong) in enumerate(wrongs):
            yield f"{backend.__name__}-{number}-{kind}-{seed}", case, right, kind, words, wrong
