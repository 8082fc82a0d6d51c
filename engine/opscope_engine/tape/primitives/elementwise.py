"""Functions of one element of each operand. Operands share a type and broadcast; integers wrap."""

from collections.abc import Callable
from functools import partial

import numpy as np

from opscope_engine.ir.dtypes import BOOL, FLOAT64, Array, Mask, TensorType
from opscope_engine.tape.primitives.base import Pointwise, Types, broadcast_shapes, one_dtype, unbroadcast
from opscope_engine.tape.primitives.error_function import emit_error_function, error_function
from opscope_engine.tape.primitives.narrowing import emit_binade, emit_narrow, narrow
from opscope_engine.tape.primitives.wires import Circuit, Wire

_FLOAT64_EXPONENT_BITS = 0x7FF << 52


class Elementwise(Pointwise, frozen=True):
    """`formula` is how a trace writes it. A function that is not exact runs in float64 and is rounded once.

    One that `keeps_range` gives only values of its operands' type, so its result needs no narrowing.
    """

    formula: str
    numpy_form: Callable[..., Array]
    onnx_form: str | Callable[..., Wire]
    is_exact: bool = True
    compares: bool = False
    keeps_range: bool = False

    def result(self, *operands: TensorType) -> TensorType:
        one_dtype(*operands)
        return TensorType(BOOL if self.compares else operands[0].dtype, broadcast_shapes(*(x.shape for x in operands)))

    def numpy(self, types: Types, *operands: Array) -> Array:
        wide = operands if self.is_exact else [operand.astype(np.float64) for operand in operands]
        result = self.numpy_form(*wide)
        return result if self.keeps_range else narrow(result, types.result.dtype)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        wide = operands if self.is_exact else [g.cast(operand, np.float64) for operand in operands]
        result = g(self.onnx_form, *wide) if isinstance(self.onnx_form, str) else self.onnx_form(g, *wide)
        return result if self.keeps_range else emit_narrow(g, result, types.result.dtype)


class Where(Pointwise, frozen=True):
    """(condition, chosen, otherwise)"""

    def result(self, *operands: TensorType) -> TensorType:
        one_dtype(*operands[1:])
        return TensorType(operands[1].dtype, broadcast_shapes(*(operand.shape for operand in operands)))

    def numpy(self, types: Types, *operands: Array) -> Array:
        return np.where(operands[0], operands[1], operands[2])

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        return g.where(*operands)

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        used = (wanted, wanted & operands[0], wanted & ~operands[0])
        return [unbroadcast(np.asarray(mask), operand.shape) for mask, operand in zip(used, operands, strict=True)]


def _divide(a: Array, b: Array) -> Array:
    if a.dtype.kind == "f":
        return np.asarray(a / b)
    b = np.where(b == 0, 1, b)
    return np.asarray((a - np.fmod(a, b)) // b)


def _emit_divide(g: Circuit, a: Wire, b: Wire) -> Wire:
    if issubclass(a.carrier, np.floating):
        return g("Div", a, b)
    b = g.where(g("Equal", b, 0), 1, b)
    if a.carrier is np.uint64:
        return g("Div", a, b)
    # Dividing the lowest integer by -1 kills the process with SIGFPE.
    negates = g("Equal", b, -1)
    return g.where(negates, g("Sub", 0, a), g("Div", a, g.where(negates, 1, b)))


def _shift(function: np.ufunc, a: Array, amount: Array) -> Array:
    return np.asarray(function(a, np.clip(amount, 0, 8 * a.itemsize - 1)))


def _emit_shift(shift: Callable[[Circuit, Wire, Wire], Wire], g: Circuit, a: Wire, amount: Wire) -> Wire:
    return shift(g, a, g("Clip", amount, 0, 8 * np.dtype(a.carrier).itemsize - 1))


def _emit_cosine(g: Circuit, x: Wire) -> Wire:
    """Most releases of onnxruntime have a float64 Sin, and no such Cos."""
    half = g("Sin", g("Mul", x, 0.5))
    return g("Sub", 1, g("Mul", g("Mul", half, half), 2))


def _binade(x: Array) -> Array:
    return np.asarray((np.asarray(x, np.float64).view(np.int64) & _FLOAT64_EXPONENT_BITS).view(np.float64))


def _emit_binade(g: Circuit, x: Wire) -> Wire:
    size = g("Abs", g.cast(x, np.float64))
    finite = g.where(g("Less", size, FLOAT64.smallest_normal), 0, emit_binade(g, size))
    return g.where(g("Not", g("Less", size, np.inf)), np.inf, finite)


def _emit_bitwise(name: str, g: Circuit, *operands: Wire) -> Wire:
    return g(name if operands[0].carrier is np.bool_ else f"Bitwise{name}", *operands)


add = Elementwise("{} + {}", np.add, "Add")
subtract = Elementwise("{} - {}", np.subtract, "Sub")
multiply = Elementwise("{} * {}", np.multiply, "Mul")
# Integers divide toward zero, and by 1 in place of 0.
divide = Elementwise("{} / {}", _divide, _emit_divide)
negate = Elementwise("-{}", np.negative, lambda g, x: g("Sub", 0, x) if x.carrier is np.uint64 else g("Neg", x))
absolute = Elementwise("|{}|", np.abs, "Abs")
# A NaN wins both.
maximum = Elementwise("max({}, {})", np.maximum, "Max", keeps_range=True)
minimum = Elementwise("min({}, {})", np.minimum, "Min", keeps_range=True)

floor = Elementwise("floor({})", np.floor, "Floor")
ceil = Elementwise("ceil({})", np.ceil, "Ceil")
round_even = Elementwise("round({})", np.rint, "Round")
# The largest power of two that a magnitude reaches. It is 0 below float64's normal range, and infinite for a NaN.
binade = Elementwise("2^floor(log2({}))", _binade, _emit_binade)

# np.power would take a square root for a single exponent of 0.5, which differs at -0 and -inf.
power = Elementwise("{} ^ {}", np.float_power, "Pow", is_exact=False)
sqrt = Elementwise("sqrt({})", np.sqrt, "Sqrt", is_exact=False)
exp = Elementwise("exp({})", np.exp, "Exp", is_exact=False)
log = Elementwise("log({})", np.log, "Log", is_exact=False)
sin = Elementwise("sin({})", np.sin, "Sin", is_exact=False)
cos = Elementwise("cos({})", np.cos, _emit_cosine, is_exact=False)
tanh = Elementwise("tanh({})", np.tanh, "Tanh", is_exact=False)
erf = Elementwise("erf({})", error_function, emit_error_function, is_exact=False)

equal = Elementwise("{} == {}", np.equal, "Equal", compares=True)
greater = Elementwise("{} > {}", np.greater, "Greater", compares=True)
greater_equal = Elementwise("{} >= {}", np.greater_equal, "GreaterOrEqual", compares=True)
is_nan = Elementwise("isnan({})", np.isnan, "IsNaN", compares=True)

# On bool these are the logical operators.
bitwise_and = Elementwise("{} & {}", np.bitwise_and, partial(_emit_bitwise, "And"), keeps_range=True)
bitwise_or = Elementwise("{} | {}", np.bitwise_or, partial(_emit_bitwise, "Or"), keeps_range=True)
bitwise_xor = Elementwise("{} xor {}", np.bitwise_xor, partial(_emit_bitwise, "Xor"), keeps_range=True)
bitwise_not = Elementwise("~{}", np.invert, partial(_emit_bitwise, "Not"))
shift_left = Elementwise("{} << {}", partial(_shift, np.left_shift), partial(_emit_shift, Circuit.shift_left))
shift_right = Elementwise(
    "{} >> {}", partial(_shift, np.right_shift), partial(_emit_shift, Circuit.shift_right), keeps_range=True
)

where = Where()
