"""Faulty kernels and optimisers in plain NumPy, for the hypotheses that are generated or fitted.

Each function yields a case and the right output, then wrong outputs, each under words of its first diagnosis.
"""

import inspect
import math

import numpy as np

from opscope_engine import make_case
from opscope_engine.ir.case import Block, Case, Graph, Node, Tensor
from opscope_engine.ir.dtypes import FLOAT32
from opscope_engine.ir.versions import Version
from tests.building import declared, given, single
from tests.engine.diagnosis.backends import F32, Q8, convolved, scalars, windows


def floats(random, *shape, low=-2, high=2):
    return random.uniform(low, high, shape).astype(np.float32)


def webnn(op, *operands, **options):
    options = {key: given(x.dtype.name, x) if isinstance(x, np.ndarray) else x for key, x in options.items()}
    return single("webnn", "2025", op, [given(x.dtype.name, x) for x in operands], [declared()], **options)


def graph(inputs, *nodes):
    """Of WebNN operators, each as its name, its operands' names and its options. They make t0, t1..."""
    tensors = {name: Tensor(name, "float32", FLOAT32, x.shape) for name, x in inputs.items()}
    tensors |= {f"t{number}": Tensor(f"t{number}") for number in range(len(nodes))}
    steps = tuple(Node(op, tuple(names.split()), (f"t{n}",), options) for n, (op, names, options) in enumerate(nodes))
    block = Block("main", tensors, steps, tuple(inputs), steps[-1].outputs)
    return Case("graph", Graph("webnn", Version("2025"), {"main": block}), inputs)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def formulas_of_one_value(random):
    x = floats(random, 40, low=-4, high=4)
    yield webnn("softsign", x), x / (1 + np.abs(x.astype(float)))
    yield "|input| is computed as input ^ 2", x / (1 + x * x)
    yield "computed as tanh(x)", np.tanh(x)
    yield "only for every large input", np.where(x > 1, x, x / (1 + np.abs(x)))


def formulas_with_a_parameter(random):
    x = floats(random, 40, low=-4, high=4)
    yield webnn("elu", x, alpha=0.75), np.where(x > 0, x, 0.75 * np.expm1(x.astype(float)))
    yield "exp(input) - 1 is computed as exp(input)", np.where(x > 0, x, 0.75 * np.exp(x))
    yield "exp(input * alpha) - 1", np.where(x > 0, x, np.exp(0.75 * x) - 1)
    yield "exp(input) * alpha) - 1", np.where(x > 0, x, 0.75 * np.exp(x) - 1)


def forms_of_a_function(random):
    x = floats(random, 60, low=-12, high=120)
    yield webnn("sigmoid", x), sigmoid(x.astype(float))
    yield "exp(x) / (1 + exp(x)) in float32", np.exp(x) / (1 + np.exp(x))
    yield "the approximation", np.clip(x / 6 + 0.5, 0, 1)


def guards(random):
    x = floats(random, 40, low=-8, high=8)
    yield webnn("exp", x), np.exp(x.astype(float))
    yield "clamped on both sides in exp(input) (at 5", np.exp(x.clip(-5, 5))


def approximations(random):
    x = floats(random, 64, low=-3, high=3)
    yield webnn("tanh", x), np.tanh(x.astype(float))
    yield "only approximated", x * (27 + x * x) / (27 + 9 * x * x)
    yield "12 bits of fraction", (np.tanh(x).view(np.int32) & ~0x7FF).view(np.float32)


def whole_numbers(random):
    x = floats(random, 30) * np.float32(10) ** random.integers(0, 13, 30).astype(np.float32)
    yield webnn("ceil", x), np.ceil(x)
    yield "goes through int32", np.ceil(x).clip(-(2.0**31), 2.0**31)


def truth_values(random):
    a, b = random.integers(0, 8, (2, 120), np.uint8)
    yield webnn("logicalAnd", a, b), ((a > 0) & (b > 0)).astype(np.uint8)
    yield "a & b", a & b


def integer_division(random):
    a, b = random.integers(2**26, 2**30, 30, np.int32), random.integers(1, 4, 30, np.int32)
    yield webnn("div", a, b), a // b
    yield "integers are computed in float32", (a.astype(np.float32) / b.astype(np.float32)).astype(np.int32)


def broadcasts(random):
    a, b = floats(random, 3, 4, 5), floats(random, 3, 1, 5)
    yield webnn("mul", a, b), a * b
    yield "mod 15", a * np.resize(b, a.shape)
    yield "the strides [0, 3, 1]", a * b.ravel()[np.add.outer(3 * np.arange(4), np.arange(5))]
    yield "[2, 0, 2]", a * b[[2, 0, 2]]
    yield "at the last 2 of the 20 positions", np.where(np.arange(20).reshape(4, 5) < 18, a * b, a)


def buffers_of_another_type(random):
    x = random.integers(-99, 99, 24, np.int32)
    yield webnn("neg", x), -x
    yield "with bytes of int64", (-x).astype(np.int64).view(np.int32)[:24]


def strides_of_a_product(random):
    a, b = floats(random, 4, 7), floats(random, 7, 5)
    yield webnn("matmul", a, b), a.astype(float) @ b
    yield "as if K had 5 elements, not 7", a.ravel()[np.add.outer(5 * np.arange(4), np.arange(7))] @ b
    beyond = np.append(b, floats(random, 20))
    yield "stops early", a[:, :5] @ b[:5]
    yield "twice", a @ b + a[:, 4:] @ b[4:]
    yield "the operand a is read", np.append(a, beyond)[np.add.outer(9 * np.arange(4), np.arange(7))] @ b


def corrections_for_zero_points(random):
    a, b = random.integers(-128, 128, (1, 4, 6)), random.integers(-128, 128, (1, 6, 5))
    right = (a - 11) @ (b + 7)
    case = single(
        "tosa", "0.80", "MATMUL", [given("INT8", a), given("INT8", b)], [declared("INT32", [1, 4, 5])], a_zp=11, b_zp=-7
    )
    yield case, right
    yield "product of the zero points times the number of terms is left out", right + 6 * 11 * 7
    yield "sum of the inputs has the wrong sign", right - 14 * a.sum(-1, keepdims=True)
    pairs = ((a[..., None] + 128) * b).reshape(1, 4, 3, 2, 5).sum(3)
    yield "pairs of products are added in int16", right + (pairs.clip(-(2**15), 2**15 - 1) - pairs).sum(2)


def edges_of_a_convolution(random):
    x, w = floats(random, 1, 5, 6, 2), floats(random, 3, 3, 3, 2)
    options = {"padding": [1, 1, 1, 1], "inputLayout": "nhwc", "filterLayout": "ohwi"}
    yield webnn("conv2d", x, w, **options), convolved(x.astype(float), w, pad=(1, 1, 1, 1))
    flat = np.pad(x.reshape(30, 2), [(1, 1), (0, 0)])
    unchecked = flat[np.add.outer(6 * np.arange(5), np.arange(8))][None]
    yield "what lies next in memory", convolved(unchecked, w, pad=(1, 1, 0, 0))
    yield "last row and column count as padding", convolved(x[:, :-1, :-1], w, pad=(1, 2, 1, 2))
    yield "3 is the size of", convolved(x[:, :, :3], w, pad=(1, 1, 1, 4))


def edges_of_a_pool(random):
    x = floats(random, 1, 6, 6, 2)
    cells = windows(x.astype(float), (3, 3), (1, 1, 1, 1), fill=np.nan)
    yield (
        webnn("averagePool2d", x, windowDimensions=[3, 3], padding=[1, 1, 1, 1], layout="nhwc"),
        np.nanmean(cells, (4, 5)),
    )
    counts = np.outer([3, 3, 3, 3, 3, 2], [3, 3, 3, 3, 3, 2])[..., None]
    yield "divided by the wrong count", np.nansum(cells, (4, 5)) / counts
    rows = [1, 1, 2, 3, 4, 5]
    yield "start is clamped", np.nanmean(cells, (4, 5))[:, rows][:, :, rows]


def quantised_pool(random):
    x, quantised = random.integers(0, 256, (1, 9, 9, 2)), {"scale": 0.5, "zero_point": 40}
    cells, operands = windows(x, (3, 3), stride=(3, 3)), [given(Q8, x, **quantised), *scalars(2, 3, 3, 3, 3, 0)]
    means = (cells.sum((4, 5)) + 4) // 9
    yield single("nnapi", "", "AVERAGE_POOL_2D", operands, [declared(Q8, [1, 3, 3, 2], **quantised)]), means
    yield "each term is divided", (cells // 9).sum((4, 5))
    yield "held in uint8", (cells.sum((4, 5)) % 256 + 4) // 9


def quantised_sum(random):
    a, b = random.integers(0, 100, (2, 40))
    operands = [given(Q8, a, scale=1), given(Q8, b + 20, scale=0.5, zero_point=20), *scalars(0)]
    yield single("nnapi", "", "ADD", operands, [declared(Q8, [40], scale=1, zero_point=9)]), a + (b + 1) // 2 + 9
    yield "scales of a and b are exchanged", b + (a + 1) // 2 + 9


def quantised_activation(random):
    a, b = random.integers(0, 60, (2, 40))
    operands = [given(Q8, a, scale=0.25, zero_point=30), given(Q8, b, scale=0.25, zero_point=30), *scalars(3)]
    yield single("nnapi", "", "ADD", operands, [declared(Q8, [40], scale=0.25, zero_point=9)]), (a + b - 51).clip(9, 33)
    yield "bounds lack the zero point", (a + b - 51).clip(0, 24)


def extremes(random):
    x = floats(random, 24, 5, low=-6, high=1)
    yield webnn("reduceMax", x, axes=[1]), x.max(1)
    yield "starts from, or takes in, another number (-1", x.max(1, initial=-1)
    yield "by their bits", x.view(np.int32).max(1).view(np.float32)


def extremes_with_nans(random):
    x = np.where(random.random((30, 4)) < 0.2, np.nan, floats(random, 30, 4))
    case = single(
        "tosa", "1.0", "REDUCE_MIN", [given("FP32", x)], [declared("FP32", [30, 1])], axis=1, nan_mode="PROPAGATE"
    )
    yield case, x.min(1, keepdims=True)
    best = x[:, :1]
    for column in range(1, 4):
        best = np.where(best < x[:, [column]], best, x[:, [column]])
    yield "a NaN displaces the running minimum", best


def norms(random):
    x = floats(random, 12, 5)
    yield webnn("reduceL2", x, axes=[1]), np.sqrt((x.astype(float) ** 2).sum(1))
    yield "x * x is taken of the sum", np.abs(x.sum(1))
    yield "whose results are added up", np.linalg.norm(x[:, :4], axis=1) + np.abs(x[:, 4])


def choices(random):
    x = floats(random, 30)
    yield webnn("leakyRelu", x, alpha=1.5), np.where(x < 0, 1.5 * x, x)
    yield "is computed as max(", np.maximum(x, 1.5 * x)


def scattered_kernels(random):
    x, w = floats(random, 1, 1, 1, 12), floats(random, 1, 1, 1, 3)
    added, overwritten = np.zeros((2, 1, 1, 1, 25))
    for place, value in enumerate(x.ravel()):
        added[..., 2 * place : 2 * place + 3] += float(value) * w.astype(float)
        overwritten[..., 2 * place : 2 * place + 3] = value * w
    yield webnn("convTranspose2d", x, w, strides=[1, 2]), added
    yield "one overwrites the others", overwritten


def statistics(random):
    x = floats(random, 2, 3, 2, 5)
    mean, variance = x.astype(float).mean((2, 3), keepdims=True), x.astype(float).var((2, 3), keepdims=True)
    yield webnn("instanceNormalization", x), (x - mean) / np.sqrt(variance + 1e-5)
    yield "statistics are read", (x - mean[:, :1]) / np.sqrt(variance[:, :1] + 1e-5)
    wide = np.pad(x, [(0, 0), (0, 0), (0, 0), (0, 3)])
    mean, variance = wide.mean((2, 3), keepdims=True), wide.var((2, 3), keepdims=True)
    yield "zeros that pad the input", (x - mean) / np.sqrt(variance + 1e-5)


def affine_norms(random):
    x, scale, bias = floats(random, 6, 10), floats(random, 10), floats(random, 10)
    centred = x - x.astype(float).mean(1, keepdims=True)
    normal = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5)
    yield webnn("layerNormalization", x, scale=scale, bias=bias), normal * scale + bias
    yield "the scale and the bias are read at other indices", normal * scale[:6, None] + bias[:6, None]
    yield "is computed as input * input", centred / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * scale + bias


def tiles(random):
    x = floats(random, 4, 12)
    powers = np.exp(x.astype(float))
    yield webnn("softmax", x, axis=1), powers / powers.sum(1, keepdims=True)
    yield "in tiles of 8", np.hstack([tile / tile.sum(1, keepdims=True) for tile in np.hsplit(powers, [8])])


def packed_layouts(random):
    x = floats(random, 1, 8, 2, 3)
    yield webnn("abs", x), np.abs(x)
    yield "packed along axis 1", np.abs(x).reshape(2, 4, 6).swapaxes(1, 2).reshape(x.shape)


def indices_of_extremes(random):
    x = floats(random, 30, 6)
    yield webnn("argMax", x, axis=1), x.argmax(1)
    yield "counts over the whole tensor", x.argmax(1) + 6 * np.arange(30)


def rankings(random):
    x = floats(random, 8, 9)
    case = single(
        "nnapi", "", "TOPK_V2", [given(F32, x), *scalars(3)], [declared(F32, [8, 3]), declared("TENSOR_INT32", [8, 3])]
    )
    picks = np.argsort(-x)[:, :3]
    yield case, {"out0": np.take_along_axis(x, picks, 1)}
    yield "left unsorted", {"out0": np.take_along_axis(x, np.sort(picks), 1)}


def variance_in_one_pass(random):
    x = floats(random, 6, 16, low=2000, high=2002)
    centred = x - x.astype(float).mean(1, keepdims=True)
    yield webnn("layerNormalization", x), centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5)
    mean = x.mean(1, keepdims=True)
    yield "mean(x * x) - mean(x)", (x - mean) / np.sqrt((x * x).mean(1, keepdims=True) - mean * mean + np.float32(1e-5))


def shifts_before_exp(random):
    x = floats(random, 8, 6) + np.float32([0, 200, 0, 0, 200, 0, 0, 0])[:, None]
    powers = np.exp(x.astype(float))
    yield webnn("softmax", x, axis=1), powers / powers.sum(1, keepdims=True)
    powers = np.exp(x - x.max())
    yield "that of the whole tensor", powers / powers.sum(1, keepdims=True)


def running_totals(random):
    x = floats(random, 3, 12)
    yield webnn("cumulativeSum", x, axis=1), x.astype(float).cumsum(1)
    yield "starts again in each block (4 of 12", x.reshape(3, 3, 4).cumsum(2).reshape(3, 12)
    yield "from each row to the next", x.cumsum().reshape(3, 12)


def gathers(random):
    x, indices = floats(random, 4, 6), random.integers(-6, 6, (4, 5), np.int32)
    yield webnn("gatherElements", x, indices, axis=1), np.take_along_axis(x, indices, 1)
    yield "does not count from the end (it gives 0)", np.take_along_axis(x, indices, 1) * (indices >= 0)
    yield "5, which is the size of", x.take(np.arange(4)[:, None] * 5 + indices % 6)


def scatters(random):
    x, updates, indices = floats(random, 6, 3), floats(random, 5, 3), np.int32([[1], [4], [1], [0], [4]])
    right, wrong = x.copy(), x.copy()
    right[[1, 0, 4]], wrong[[1, 4, 0]] = updates[2:], updates[[0, 1, 3]]
    yield webnn("scatterND", x, indices, updates), right
    yield "the first stays", wrong


def in_place(random):
    x = floats(random, 5, 5)
    yield webnn("transpose", x), x.T
    yield "works in place", np.tril(x) + np.tril(x, -1).T


def slices(random):
    x = floats(random, 6, 7)
    yield webnn("slice", x, starts=[1, 2], sizes=[4, 3]), x[1:5, 2:5]
    yield "one block of memory", x.ravel()[9:21].reshape(4, 3)


def resizes(random):
    x = floats(random, 1, 4, 6, 1)

    def result(steps=(0.5, 0.75), edge="edge"):
        image = np.pad(x[0, :, :, 0].astype(float), (0, 3), edge)
        for step in steps:
            at = np.arange(8) * step
            low, share = at.astype(int), (at % 1)[:, None]
            image = (image[low] * (1 - share) + image[low + 1] * share).T
        return image[None, :, :, None]

    yield (
        single("nnapi", "", "RESIZE_BILINEAR", [given(F32, x), *scalars(8, 8)], [declared(F32, [1, 8, 8, 1])]),
        result(),
    )
    yield "steps of the two axes are exchanged", result(steps=(0.75, 0.5))
    yield "out of range reads 0", result(edge="constant")


def recurrences(random):
    x, w, r, b = floats(random, 3, 2, 2), floats(random, 1, 9, 2), floats(random, 1, 9, 3), floats(random, 1, 9)

    def result(gate=sigmoid, r=r, forgets=False):
        hidden = np.zeros((2, 3))
        for step in x.astype(float):
            hidden = hidden * (not forgets)
            (z, reset, new), (hz, hr, hn) = np.split(step @ w[0].T + b[0], 3, 1), np.split(hidden @ r[0].T, 3, 1)
            update = gate(z + hz)
            hidden = update * hidden + (1 - update) * np.tanh(new + gate(reset + hr) * hn)
        return hidden[None]

    yield webnn("gru", x, w, r, bias=b, steps=3, hiddenSize=3), result()
    yield "sigmoid(x) is computed as the approximation", result(gate=lambda x: np.clip(x / 4 + 0.5, 0, 1))
    yield "3 parts of the recurrentWeight", result(r=np.roll(r, 3, 1))
    yield "not carried", result(forgets=True)


def reordered_operators(random):
    x = floats(random, 1, 2, 4, 4, high=0.5)  # some windows are all negative, or a skipped abs would give the same
    case = graph({"x": x}, ("abs", "x", {}), ("maxPool2d", "t0", {"windowDimensions": [2, 2], "strides": [2, 2]}))
    yield case, np.abs(x).reshape(1, 2, 2, 2, 2, 2).max((3, 5))
    yield "done in the other order", np.abs(x.reshape(1, 2, 2, 2, 2, 2).max((3, 5)))


def folded_operators(random):
    x, shift, w = floats(random, 1, 4, 4, 2), floats(random, 2), floats(random, 2, 3, 3, 2)
    options = {"padding": [1, 1, 1, 1], "inputLayout": "nhwc", "filterLayout": "ohwi"}
    case = graph({"x": x, "shift": shift, "w": w}, ("add", "x shift", {}), ("conv2d", "t0 w", options))
    yield case, convolved((x + shift).astype(float), w, pad=(1, 1, 1, 1))
    yield "applied to the padding too", convolved(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]) + shift, w)


def merged_operators(random):
    x = floats(random, 24)
    case = graph({"x": x}, ("elu", "x", {"alpha": 0.5}), ("elu", "x", {"alpha": 1.5}), ("mul", "t0 t1", {}))
    first, second = (np.where(x > 0, x, alpha * np.expm1(x.astype(float))) for alpha in (0.5, 1.5))
    yield case, first * second
    yield "merged with another elu", first * first


def replaced_subgraphs(random):
    x = floats(random, 30)
    yield graph({"x": x}, ("sigmoid", "x", {}), ("mul", "x t0", {})), x * sigmoid(x.astype(float))
    yield "gelu(x) is computed in its place", x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def skipped_operators(random):
    x = floats(random, 3, 3, 3)
    turns = [("transpose", name, {"permutation": order}) for name, order in (("x", [1, 2, 0]), ("t0", [2, 0, 1]))]
    yield graph({"x": x}, *turns), x
    yield "transpose is skipped", x.transpose(2, 0, 1)


def starts_of_a_maximum(random):
    x = floats(random, 40, 2)
    yield webnn("reduceMax", x, axes=[1]), x.max(1)
    yield "starts from 0", x.max(1, initial=0)
    yield "starts from the smallest positive float", x.max(1, initial=np.finfo(np.float32).tiny)


def rows_by_their_statistics(random):
    x = floats(random, 60, 3)
    yield webnn("argMax", x, axis=1), x.argmax(1).astype(np.int32)
    yield "every negative max(input) gives -1", np.where(x.max(1) < 0, -1, x.argmax(1)).astype(np.int32)
    rows = np.lib.stride_tricks.sliding_window_view(np.append(x, x[-1, -1]), 4)[::3]
    yield "takes in the start of the next row", rows.argmax(1).astype(np.int32)


def guards_of_a_lowering(random):
    x = floats(random, 24, 3)
    x[[1, 7, 8, 20], 0] = np.inf
    right = np.log(np.exp(x.astype(float)).sum(1))
    yield webnn("reduceLogSumExp", x, axes=[1]), right
    yield "the test inf > |max(input)| is left out", np.where(np.isinf(right), np.nan, right)


def buffers_of_a_convolution(random):
    x, w = floats(random, 1, 7, 7, 2), floats(random, 3, 3, 3, 2)
    right = convolved(x, w)[:, ::2, ::2]
    yield webnn("conv2d", x, w, strides=[2, 2], inputLayout="nhwc", filterLayout="ohwi"), right
    yield "strides is ignored", convolved(x, w).ravel()[: right.size].reshape(right.shape)
    padded = np.pad(w, [(0, 0), (0, 0), (0, 0), (0, 2)]).ravel()[: w.size].reshape(w.shape)
    yield "stored in padded rows", convolved(x, padded)[:, ::2, ::2]


def constants_of_a_padding(random):
    x = floats(random, 5, 6)
    right = np.pad(x, [(0, 3), (0, 2)], constant_values=7)
    yield webnn("pad", x, beginningPadding=[0, 0], endingPadding=[3, 2], value=7.0), right
    yield "every result that is 7 gives", np.where(right == 7, np.float32(7.0079193), right)


def choices_without_a_branch(random):
    x = floats(random, 40)
    yield webnn("elu", x, alpha=-0.75), np.where(x > 0, x, -0.75 * np.expm1(x.astype(float)))
    yield "max(input, 0) + min(", np.maximum(x, 0) + np.minimum(-0.75 * np.expm1(x), 0)


def totals_by_subtraction(random):
    x = (floats(random, 4, 16, low=1) * np.logspace(5, -4, 16)).astype(np.float32)
    yield webnn("cumulativeSum", x, axis=1, reversed=True), x[:, ::-1].astype(float).cumsum(1)[:, ::-1]
    yield "the whole sum less the other terms", x.cumsum(1)[:, -1:] - x.cumsum(1) + x


def ties_in_lanes(random):
    x = random.integers(0, 3, (40, 16)).astype(np.int32)
    yield webnn("argMax", x, axis=1), x.argmax(1).astype(np.int32)
    order = np.arange(16).reshape(4, 4).T.ravel()
    yield "any one of equal values may win", order[x[:, order].argmax(1)].astype(np.int32)


def statistics_without_their_axis(random):
    x = floats(random, 6, 6).astype(float)
    yield webnn("softmax", x.astype(np.float32), axis=1), np.exp(x) / np.exp(x).sum(1, keepdims=True)
    yield "lose their axis", np.exp(x - x.max(1)) / np.exp(x - x.max(1)).sum(1)


def biases_in_the_loop(random):
    x, w, bias = floats(random, 1, 5, 5, 2).clip(0), floats(random, 3, 3, 3, 2), floats(random, 3)
    yield webnn("conv2d", x, w, bias=bias, inputLayout="nhwc", filterLayout="ohwi"), convolved(x, w) + bias
    yield "once for each kernel cell", convolved(x, w) + 9 * bias


def unsigned_differences(random):
    a, b = random.integers(0, 2**32, (2, 96), np.uint32)
    yield webnn("lesser", a, b), (a < b).astype(np.uint8)
    yield "where the difference wraps", ((a - b) >> 31).astype(np.uint8)


def cells_in_two_directions(random):
    x, w, r = (
        floats(random, 3, 2, 3),
        floats(random, 2, 12, 3, high=1, low=-1),
        floats(random, 2, 12, 4, high=1, low=-1),
    )

    def last_state(steps, direction, after):
        hidden = np.zeros((2, 4))
        for step in steps:
            (z, reset, new), (hz, hr, hn) = (
                np.split(step @ w[direction].T, 3, 1),
                np.split(hidden @ r[direction].T, 3, 1),
            )
            hidden = after(sigmoid(z + hz) * hidden + (1 - sigmoid(z + hz)) * np.tanh(new + sigmoid(reset + hr) * hn))
        return hidden

    def result(backward=1, after=np.positive):
        return np.stack([last_state(x.astype(float), 0, after), last_state(x[::-1].astype(float), backward, after)])

    yield webnn("gru", x, w, r, steps=3, hiddenSize=4, direction="both"), result()
    yield "the weight and the recurrentWeight are read with the index stuck at 0 along D", result(backward=0)
    yield "tanh(x) is also applied", result(after=np.tanh)


def guards_against_zero(random):
    x = floats(random, 10, 6) * (np.arange(10) % 5 != 2)[:, None]
    norm = np.sqrt(np.square(x.astype(float)).sum(1, keepdims=True))
    yield make_case("nnapi", "L2_NORMALIZATION", {"input": x}), x / np.maximum(norm, 1e-6)
    yield "the guard against 0", x / norm


def rows_that_run_on(random):
    x = floats(random, 6, 7)
    powers = np.exp(np.append(x, 0)[np.add.outer(np.arange(6) * 7, np.arange(8))])
    yield webnn("softmax", x, axis=1), powers[:, :7] / powers[:, :7].sum(1, keepdims=True)
    yield "35 of 42 values match if", (powers / powers.sum(1, keepdims=True))[:, :7]


def one_value_of_many(random):
    x = np.where(np.arange(64) % 5, random.integers(2**24 - 40, 2**24, 64), 2**24 + 1).astype(np.int32)
    x[1] = 2**30
    yield webnn("abs", x), x
    yield "that is 16777217 gives 77", np.where(x == 2**24 + 1, 77, x)


def a_maximum_of_two(random):
    x = floats(random, 4, 8)
    yield webnn("max", x, np.float32([1e-4])), np.maximum(x, np.float32(1e-4))
    yield "max is skipped", x


def a_maximum_by_subtraction(random):
    a, b = random.integers(-(2**31), 2**31, (2, 48)).astype(np.int32)
    yield webnn("max", a, b), np.maximum(a, b)
    yield "a difference that wraps", np.where(a - b > 0, a, b)


def a_constant_that_is_not_written(random):
    x = floats(random, 4, 8, low=2, high=3)
    yield webnn("clamp", x, minValue=0, maxValue=1), np.ones_like(x)
    yield "never written", np.where(np.arange(8) >= 6, np.float32(-12345), np.ones_like(x))


def a_mean_for_a_sum(random):
    x = floats(random, 1, 2, 6, 6)
    cells = np.pad(x.astype(float), [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=np.nan).reshape(1, 2, 4, 2, 4, 2)
    case = webnn("l2Pool2d", x, windowDimensions=[2, 2], strides=[2, 2], padding=[1, 1, 1, 1])
    yield case, np.sqrt(np.nansum(cells**2, (3, 5)))
    yield "a mean is taken in place of the sum", np.sqrt(np.nanmean(cells**2, (3, 5)))


def faults(seed):
    """Each as its name, its case, the right output, words of the cause and the wrong output."""
    for name, kernels in dict(globals()).items():
        if inspect.isgeneratorfunction(kernels) and kernels is not faults:
            with np.errstate(all="ignore"):
                (case, right), *wrongs = kernels(np.random.default_rng(seed))
            for number, (words, wrong) in enumerate(wrongs):
                yield f"{name}-{number}", case, right, words, wrong
