"""Generated networks in each dialect, each with a backend in plain NumPy that shares no code with opscope."""

from dataclasses import dataclass, field

import numpy as np

from opscope_engine.dialects import dialect_named
from opscope_engine.ir.case import Block, Case, Graph, Node, Quantization, Tensor
from opscope_engine.ir.versions import Version

DIALECTS = ("tosa", "nnapi", "webnn")
TYPES = ("fp32", "fp16", "int8")
ORDERS = ("forward", "backward", "pairwise", "bias first", "wide")
MISTAKES = ("transposed kernel", "no bias", "shifted", "scaled", "one channel")

_VERSIONS = {"tosa": "1.0", "nnapi": "2022", "webnn": "2025"}
_TYPE_NAMES = {
    "tosa": {"float32": "FP32", "float16": "FP16", "int8": "INT8", "int32": "INT32"},
    "nnapi": {
        "float32": "TENSOR_FLOAT32",
        "float16": "TENSOR_FLOAT16",
        "int8": "TENSOR_QUANT8_ASYMM_SIGNED",
        "int32": "TENSOR_INT32",
    },
    "webnn": {name: name for name in ("float32", "float16", "int8", "int32")},
}
_SCALE = 1 / 32  # of every quantised activation


@dataclass(frozen=True)
class Mistake:
    """One of MISTAKES. `size` is the share by which a result is scaled."""

    kind: str
    size: float = 0.1


@dataclass
class Network:
    """`kernels` maps each computed tensor to a function of the values so far, a summation order and a mistake."""

    dialect: str
    random: np.random.Generator
    tensors: dict = field(default_factory=dict)
    nodes: list = field(default_factory=list)
    kernels: dict = field(default_factory=dict)
    convolutions: list = field(default_factory=list)
    values: dict = field(default_factory=dict)

    @property
    def output(self):
        return self.nodes[-1].outputs[0]

    @property
    def case(self):
        block = Block("main", self.tensors, tuple(self.nodes), ("x",), (self.output,))
        graph = Graph(self.dialect, Version(_VERSIONS[self.dialect]), {"main": block})
        return Case("network", graph, {"x": self.values["x"]})

    def backend(self, order="wide", mistakes=None):
        """Every computed tensor, with `mistakes` made in the convolutions that they name."""
        values = {"x": self.values["x"]}
        for name, kernel in self.kernels.items():
            values[name] = kernel(values, order, (mistakes or {}).get(name))
        return {name: values[name] for name in self.kernels}

    def declare(self, name, values, *, type_name=None, scale=_SCALE, is_constant=False):
        type_name = type_name or _TYPE_NAMES[self.dialect][values.dtype.name]
        is_quantised = self.dialect == "nnapi" and values.dtype.kind == "i" and values.ndim
        self.tensors[name] = Tensor(
            name,
            type_name,
            dialect_named(self.dialect).types[type_name],
            values.shape,
            values if is_constant else None,
            Quantization((float(np.float32(scale)),)) if is_quantised else None,
        )
        self.values[name] = values
        return name

    def constant(self, values, **declaration):
        name = self.declare(f"c{len(self.tensors)}", values, is_constant=True, **declaration)
        if self.dialect == "tosa":
            self.nodes.append(Node("CONST", (), (name,)))
        return name

    def scalars(self, *numbers):
        return [self.constant(np.array(number, np.int32), type_name="INT32") for number in numbers]

    def apply(self, op, inputs, kernel, named=None, **attributes):
        name = self.declare(f"t{len(self.kernels)}", kernel(self.values, "wide", None))
        self.nodes.append(Node(op, tuple(inputs), (name,), attributes, named or {}))
        self.kernels[name] = kernel
        return name


def network(dialect, type, layers, seed=0, side=8, channels=8):
    """3 x 3 convolutions, with activations and residual additions between them."""
    net = Network(dialect, np.random.default_rng([seed, layers]))
    image = net.random.standard_normal((1, side, side, channels))
    x = net.declare("x", _quantise(image / _SCALE) if type == "int8" else image.astype(type.replace("fp", "float")))
    for layer in range(layers):
        before, x = x, _quantised_convolution(net, x) if type == "int8" else _float_convolution(net, x)
        if layer < layers - 1:
            x = _activation(net, x, is_tanh=type != "int8" and layer % 5 == 3)
        if type != "int8" and layer % 4 == 2:
            x = _residual(net, x, before)
    return net


def _weights(net, x):
    """Scaled so that the result is of about size 1."""
    channels = x.shape[-1]
    weight, bias = net.random.standard_normal((channels, 3, 3, channels)), 0.2 * net.random.standard_normal(channels)
    return weight / np.std(_convolve(x.astype(float), weight, np.zeros(channels), "wide", None)), bias


def _float_convolution(net, x, real_weights=None):
    dtype = net.values[x].dtype
    weight, bias = (values.astype(dtype) for values in real_weights or _weights(net, net.values[x]))
    operands = [x, net.constant(weight), net.constant(bias)]

    def kernel(values, order, mistake):
        return _convolve(values[x], weight, bias, order, mistake)

    return _convolution(net, operands, kernel, np.zeros(1, dtype))


def _convolution(net, operands, kernel, zero, accumulator=None):
    if net.dialect == "tosa":
        accumulator = accumulator or _TYPE_NAMES["tosa"][zero.dtype.name]
        window = {"pad": [1] * 4, "stride": [1, 1], "dilation": [1, 1], "acc_type": accumulator}
        name = net.apply("CONV2D", [*operands, net.constant(zero), net.constant(zero)], kernel, **window)
    elif net.dialect == "nnapi":
        name = net.apply("CONV_2D", [*operands, *net.scalars(1, 1, 1, 1, 1, 1, 0)], kernel)
    else:
        layouts = {"inputLayout": "nhwc", "filterLayout": "ohwi", "padding": [1] * 4}
        name = net.apply("conv2d", operands[:2], kernel, {"bias": operands[2]}, **layouts)
    net.convolutions.append(name)
    return name


def _quantised_convolution(net, x):
    real_weight, real_bias = _weights(net, net.values[x] * _SCALE)
    if net.dialect == "webnn":
        return _between_quantisers(net, x, real_weight, real_bias)
    scale = float(np.float32(np.abs(real_weight).max() / 127))
    weight, bias = _quantise(real_weight / scale), np.rint(real_bias / (scale * _SCALE)).astype(np.int32)
    operands = [x, net.constant(weight, scale=scale), net.constant(bias, scale=scale * _SCALE)]

    def sums(values, order, mistake):
        return np.rint(_convolve(values[x].astype(float), weight.astype(float), bias, "wide", mistake)).astype(np.int32)

    if net.dialect == "nnapi":
        # Backends requantise in floats, or in two roundings as gemmlowp does.
        def kernel(values, order, mistake):
            scaled = sums(values, order, mistake) * scale
            return _quantise(np.floor(np.floor(8 * scaled + 0.5) / 8 + 0.5) if order == "pairwise" else scaled)

        return _convolution(net, operands, kernel, np.zeros(1, np.int8))
    total = _convolution(net, operands, sums, np.zeros(1, np.int8), "INT32")
    multiplier, shift = round(scale * 2**36), 36
    settings = [
        np.array([multiplier], np.int32),
        np.array([shift], np.int8),
        np.zeros(1, np.int32),
        np.zeros(1, np.int8),
    ]
    return net.apply(
        "RESCALE",
        [total, *map(net.constant, settings)],
        lambda values, *_: _quantise((values[total].astype(np.int64) * multiplier + (1 << shift - 1)) >> shift),
        scale32=True,
        rounding_mode="SINGLE_ROUND",
    )


def _between_quantisers(net, x, weight, bias):
    def parameters():
        return [net.constant(np.full((1,) * 4, _SCALE, np.float32)), net.constant(np.zeros((1,) * 4, np.int8))]

    real = net.apply("dequantizeLinear", [x, *parameters()], lambda values, *_: values[x] * np.float32(_SCALE))
    result = _float_convolution(net, real, (weight, bias))
    return net.apply("quantizeLinear", [result, *parameters()], lambda values, *_: _quantise(values[result] / _SCALE))


def _activation(net, x, is_tanh):
    if is_tanh:
        return net.apply("tanh" if net.dialect == "webnn" else "TANH", [x], lambda values, *_: np.tanh(values[x]))
    op, bounds = {"tosa": ("CLAMP", {"min_val": 0, "max_val": 127}), "nnapi": ("RELU", {}), "webnn": ("relu", {})}[
        net.dialect
    ]
    return net.apply(op, [x], lambda values, *_: np.clip(values[x], 0, 127), **bounds)


def _residual(net, a, b):
    operands = [a, b, *net.scalars(0)] if net.dialect == "nnapi" else [a, b]
    return net.apply("add" if net.dialect == "webnn" else "ADD", operands, lambda values, *_: values[a] + values[b])


def _quantise(values):
    return np.clip(np.rint(values), -128, 127).astype(np.int8)


def _convolve(x, weight, bias, order, mistake):
    """Sums in the type of x, unless the order is "wide"."""
    mistake = mistake or Mistake("none")
    weight = weight.transpose(0, 2, 1, 3) if mistake.kind == "transposed kernel" else weight
    bias = 0 * bias if mistake.kind == "no bias" else bias
    wide = {np.float16: np.float32}.get(x.dtype.type, np.float64) if order == "wide" else x.dtype
    pads = (0, 2) if mistake.kind == "shifted" else (1, 1)
    padded = np.pad(x[0], (pads, (1, 1), (0, 0))).astype(wide)
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1)).transpose(0, 1, 3, 4, 2)
    products = (patches[:, :, None] * weight.astype(wide)).reshape(*x.shape[1:3], len(weight), -1)
    terms = np.concatenate([products, np.broadcast_to(bias.astype(wide)[:, None], (*products.shape[:-1], 1))], -1)
    result = _add_up(terms, order)[None]
    if mistake.kind == "scaled":
        result = result * (1 + mistake.size)
    if mistake.kind == "one channel":
        result[..., 3] *= 1 + mistake.size
    return result.astype(x.dtype)


def _add_up(terms, order):
    while order == "pairwise" and terms.shape[-1] > 1:
        terms = np.pad(terms, [(0, 0)] * 3 + [(0, terms.shape[-1] % 2)])
        terms = terms[..., ::2] + terms[..., 1::2]
    arranged = {"backward": terms[..., ::-1], "bias first": np.roll(terms, 1, -1)}.get(order, terms)
    return np.add.accumulate(arranged, -1)[..., -1]
