"""Live backends with one planted bug each, in plain NumPy, and bland cases on which other bugs look the same.

A backend is a function of a case's operands and attributes, so it can run any variation of its case.
"""

from functools import partial

import numpy as np

from tests.building import declared, given, single
from tests.engine.diagnosis.backends import convolved, half, windows


def ask(backend, report):
    (node,) = (node for node in report.case.graph.entry.nodes if node.operands)
    named = {slot: report.values(name) for slot, name in node.named_inputs.items()}
    return {node.outputs[0]: backend(*map(report.values, node.inputs), **node.attributes, **named)}


def webnn(op, *operands, **options):
    return single("webnn", "2025", op, [given("float32", np.float32(x)) for x in operands], [declared()], **options)


def casts(random):
    def cast(rounding, x):
        return rounding(np.nan_to_num(x.astype(float))).clip(-128, 127).astype(int)

    def case(x):
        return single("tosa", "1.0", "CAST", [given("FP32", x)], [declared("INT8", x.shape)])

    ties, fractions = random.integers(0, 60, 40) + 0.5, random.uniform(0, 60, 40)
    yield case(ties), "ties are rounded up", partial(cast, lambda x: np.floor(x + 0.5))
    yield case(ties), "away from zero", partial(cast, lambda x: np.trunc(x + np.copysign(0.5, x)))
    yield case(fractions), "truncated", partial(cast, np.trunc)
    yield case(fractions), "rounded down", partial(cast, np.floor)


def rescales(random):
    def rescale(rounding, x, multiplier, shift, input_zp, output_zp, **others):
        return (rounding((x - input_zp) * (multiplier[0] / 2.0 ** shift[0])) + output_zp).clip(-128, 127).astype(int)

    def case(x):
        settings = {"multiplier": [1 << 30], "shift": [32], "input_zp": 0, "output_zp": 0, "scale32": True}
        return single("tosa", "0.80", "RESCALE", [given("INT32", x)], [declared("INT8", x.shape)], **settings)

    positive = random.integers(0, 400, 40)
    yield case(positive), "no rounding term", partial(rescale, np.floor)
    yield case(positive), "truncated", partial(rescale, np.trunc)
    yield case(-positive), "away from zero", partial(rescale, lambda x: np.trunc(x + np.copysign(0.5, x)))


def convolutions(random):
    def convolve(bug, x, w, bias, **settings):
        settings |= bug(**settings)
        window = {key: tuple(settings[key]) for key in ("pad", "stride", "dilation")}
        return convolved(x.astype(int) - settings["input_zp"], w.astype(int) - settings["weight_zp"], **window) + bias

    def case(pad=(1, 0, 1, 0), input_zp=0, weight_zp=0):
        x, w = random.integers(-128, 128, (1, 5, 5, 2)), random.integers(-127, 128, (2, 2, 2, 2))
        operands = [given("INT8", x), given("INT8", w), given("INT32", [70, -9])]
        settings = {"pad": pad, "stride": (1, 1), "dilation": (1, 1), "input_zp": input_zp, "weight_zp": weight_zp}
        return single("tosa", "0.80", "CONV2D", operands, [declared("INT32", [1, 5, 5, 2])], **settings)

    for words, bug in {
        "are exchanged": lambda pad, **_: {"pad": (pad[1], pad[0], pad[3], pad[2])},
        "all of it comes after": lambda pad, **_: {"pad": (0, pad[0] + pad[1], 0, pad[2] + pad[3])},
        "pad is read in another order": lambda pad, **_: {"pad": pad[::-1]},
    }.items():
        yield case(), words, partial(convolve, bug)
    for words, bug in {
        "input zero point is ignored": lambda **_: {"input_zp": 0},
        "weight zero point also serves as the input": lambda weight_zp, **_: {"input_zp": weight_zp},
    }.items():
        yield case(input_zp=11), words, partial(convolve, bug)


def nans(random):
    x = random.uniform(1, 5, (8, 4)).astype(np.float32)
    x[::2, 2] = np.nan
    case = single(
        "tosa", "1.0", "REDUCE_MAX", [given("FP32", x)], [declared("FP32", [8, 1])], axis=1, nan_mode="PROPAGATE"
    )
    yield case, "skipped where", lambda x, axis, **_: np.fmax.reduce(x, axis, keepdims=True)
    yield case, "taken for a number (0)", lambda x, axis, **_: np.where(np.isnan(x), 0, x).max(axis, keepdims=True)


def activations(random):
    clamp = webnn("clamp", random.uniform(0, 9, 30), minValue=-1.0, maxValue=4.0)
    yield clamp, "upper bound is ignored|maxValue is ignored", lambda x, **options: np.maximum(x, options["minValue"])
    yield clamp, "clamp is ignored|clamp is skipped", lambda x, **_: x
    leaky = webnn("leakyRelu", random.uniform(-5, -1, 30), alpha=0.25)
    yield leaky, "alpha is ignored|is skipped", lambda x, **_: x
    prelu = webnn("prelu", random.uniform(-5, -1, 24), np.full(24, 2))
    yield prelu, "prelu is skipped", lambda x, slope: x
    yield prelu, "min is computed", np.minimum


def binary(random):
    small, large = random.uniform(1, 2, (2, 24)) * [[1], [9]]
    yield webnn("min", large, small), "max is computed|as max(", np.maximum
    yield webnn("min", large, small), "min is skipped", lambda a, b: a
    yield webnn("sub", small, large), "swapped|as b - a|negated", lambda a, b: b - a
    yield webnn("sub", small, large), "without its sign", lambda a, b: np.abs(a - b)
    yield webnn("add", small, -large), "sub is computed|as a - b|negated", np.subtract
    yield webnn("add", small, -large), "b is taken without its sign", lambda a, b: a + np.abs(b)


def products(random):
    a, b = half(random.normal(size=(2, 4, 6)))
    yield webnn("mul", a, b), "if the result is held", lambda a, b: half(a * b)
    yield webnn("mul", a, b), "operands and the result|every step", lambda a, b: half(half(a) * half(b))


def pools(random):
    def pool(fill, least, x, windowDimensions, padding, layout):
        return np.maximum(windows(x, windowDimensions, tuple(padding), fill=fill).max((4, 5)), least)

    options = {"windowDimensions": [2, 2], "padding": [1, 1, 1, 1], "layout": "nhwc"}
    x = random.uniform(-5, -1, (1, 4, 4, 2))
    x[0, 1:3, 1:3] *= -1
    yield webnn("maxPool2d", x, **options), "filled with 0", partial(pool, 0, -np.inf)
    yield webnn("maxPool2d", x, **options), "starts from 0", partial(pool, -np.inf, 0)


def sums(random):
    case = webnn("reduceSum", random.uniform(1, 9, (8, 5)), axes=[1])
    yield case, "the last of its terms", lambda x, axes: x[:, :-1].astype(float).sum(1)
    yield case, "remainder", lambda x, axes: x[:, : x.shape[1] // 4 * 4].astype(float).sum(1)


def planted(seed):
    """Each as a case, words of its true cause (any of those between bars), and the backend."""
    for family in (casts, rescales, convolutions, nans, activations, binary, products, pools, sums):
        yield from family(np.random.default_rng(seed))
