"""Between stored values and real ones, with the fused activations that NNAPI applies on the way."""

from collections.abc import Callable, Iterator

import numpy as np

from opscope_engine.dialects.nnapi.operand_types import QUANTIZED
from opscope_engine.ir.case import Quantization
from opscope_engine.ir.dtypes import FLOAT32, FLOAT64, INT32, INT64, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.ports import Argument, Output, Port
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.signature import Scalar
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.activations import clamp
from opscope_engine.tape.formulas.quantization import dequantize, quantize
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role

NONE, RELU, RELU1, RELU6 = range(4)
_ACTIVATION_BOUNDS: dict[int, tuple[float | None, float | None]] = {
    NONE: (None, None),
    RELU: (0, None),
    RELU1: (-1, 1),
    RELU6: (0, 6),
}


def fused_activation() -> Scalar[int]:
    return Scalar(int, "INT32", meanings={NONE: "NONE", RELU: "RELU", RELU1: "RELU1", RELU6: "RELU6"})


def quantization_of(port: Port) -> Quantization:
    return port.tensor.quantization or Quantization((0.0,))


def is_quantized(port: Port) -> bool:
    return port.tensor.type_name in QUANTIZED


def real(x: Argument) -> Value:
    """The real numbers that a float or quantised operand stands for, in float64."""
    if not is_quantized(x):
        return x.cast(FLOAT64)
    t, quantization = x.tape, quantization_of(x)
    shape = [x.shape[axis] if axis == quantization.axis else 1 for axis in range(x.rank)]
    return dequantize(
        x, t.constant(np.reshape(quantization.scales, shape), FLOAT64), t.constant(quantization.zero_point)
    )


def stored(value: Value, output: Output, activation: int = NONE) -> Value:
    """Real numbers after a fused activation, rounded once to the output's type."""
    value = clamp(value, *_ACTIVATION_BOUNDS[activation])
    if not is_quantized(output):
        return value.cast(output.dtype)
    t, quantization = value.tape, quantization_of(output)
    scale, zero_point = t.constant(quantization.scales[0], FLOAT64), t.constant(quantization.zero_point)
    return quantize(value, scale, zero_point, output.dtype, Rounding.NEAREST_AWAY)


def convert(x: Argument, output: Output) -> Value:
    """The same real numbers, in the output's scale and zero point."""
    return stored(real(x), output) if is_quantized(x) and quantization_of(x) != quantization_of(output) else x


def on_reals(function: Callable[..., Value], *operands: Argument, output: Output, activation: int = NONE) -> Value:
    """Applies a function to what the operands stand for, and stores the result. An int32 stands for itself."""
    if output.dtype is INT32:
        return function(*operands)
    return stored(function(*map(real, operands)), output, activation)


def requantized(total: Value, scales: Array, output: Output, activation: int) -> Value:
    """A driver's integer pipeline, from an accumulator whose last axis has one scale or a scale for each index."""
    t, quantization = total.tape, quantization_of(output)
    (scale,), zero_point, dtype = quantization.scales, quantization.zero_point, output.dtype
    fractions, exponents = np.frexp(scales / scale)
    multipliers = np.floor(fractions * 2**31 + 0.5).astype(np.int64)
    multiplier, shift = (t.constant(x).playing(Role.SCALE) for x in (multipliers, 31 - exponents))
    scaled = p.Rescale(t.role(Role.ROUNDING, Rounding.DOUBLE))(total, multiplier, shift)
    result = scaled + t.constant(zero_point, INT64).playing(Role.OUTPUT_ZERO_POINT)
    return activate_stored(result, output, activation).cast(dtype, overflow=t.role(Role.OVERFLOW, Overflow.SATURATE))


def activate_stored(value: Value, output: Output, activation: int) -> Value:
    """A fused activation on values that are already in the output's scale, with its bounds rounded to whole steps."""
    if not is_quantized(output):
        return clamp(value, *_ACTIVATION_BOUNDS[activation])
    scale, zero_point = quantization_of(output).scales[0], quantization_of(output).zero_point
    low, high = (
        None if bound is None else zero_point + int(np.sign(bound) * min(abs(bound) / scale + 0.5, 2**30))
        for bound in _ACTIVATION_BOUNDS[activation]
    )
    return clamp(value, low, high)


def accumulate(
    products: Callable[..., Value],
    x: Argument,
    weight: Argument,
    bias: Argument | None,
    output: Output,
    activation: int,
) -> Value:
    """Sums of products, a bias and an activation: in float64, or for quantised operands as a driver does it.

    `products` is a contraction of `x` and `weight` that still lacks its accumulator and zero points.
    """
    if not is_quantized(x):
        total = products(accumulator=FLOAT64)
        return stored(total if bias is None else total + real(bias).playing(Role.BIAS), output, activation)
    zero_points = (quantization_of(x).zero_point, quantization_of(weight).zero_point)
    total = products(accumulator=INT32, zero_points=zero_points).cast(INT64)
    total = total if bias is None else total + bias.playing(Role.BIAS).cast(INT64)
    return requantized(total, scale_products(x, weight), output, activation)


def same_quantization(first: Port, second: Port) -> Iterator[Finding]:
    """An operation that only moves values cannot change what they stand for."""
    a, b = quantization_of(first), quantization_of(second)
    if is_quantized(first) and is_quantized(second) and a != b:
        yield Finding(
            "QuantizationMismatch",
            f"{called(second)} must have the scale and zero point of {called(first)}",
            needs=f"{first.slot} and {second.slot} have the same scale and zeroPoint",
            here=f"{a.scales[0]:g} and {a.zero_point}, against {b.scales[0]:g} and {b.zero_point}",
            tensors=(first.name, second.name),
        )


def scale_products(x: Port, weight: Port) -> Array:
    """One for each of the weight's scales, and rounded to float32 as in the CPU reference."""
    exact = quantization_of(x).scales[0] * np.array(quantization_of(weight).scales)
    return p.round_float(exact, FLOAT32).astype(np.float64)


def bias_quantization(x: Argument, weight: Argument, bias: Argument) -> Iterator[Finding]:
    """The bias is added to the accumulator, so it has the accumulator's scale; per channel, that is written as 0."""
    if not is_quantized(x) or x.size == 0:
        return
    weights, given = quantization_of(weight), quantization_of(bias)
    wanted = scale_products(x, weight)[0] if weights.axis is None else 0
    if given.zero_point or abs(given.scales[0] - wanted) > 1e-6 * min(given.scales[0], wanted):
        formula = "input scale * weight scale" if weights.axis is None else "0"
        yield Finding(
            "BiasQuantizationMismatch",
            f"the bias has scale {given.scales[0]:.8g} and zero point {given.zero_point} but needs {wanted:.8g} and 0",
            needs=f"bias scale = {formula}, bias zeroPoint = 0",
            here=f"bias scale = {given.scales[0]:.8g}, bias zeroPoint = {given.zero_point}",
            tensors=(bias.name,),
        )
