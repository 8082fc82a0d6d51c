"""The steps that a Tape records. Lowerings use them as `from opscope_engine.tape import primitives as p`."""

from opscope_engine.ir.rounding import Rounding, round_float
from opscope_engine.tape.primitives.base import Primitive, Types, broadcast_shapes
from opscope_engine.tape.primitives.cast import Cast, Rescale
from opscope_engine.tape.primitives.contraction import Conv, is_sum, largest_sum
from opscope_engine.tape.primitives.elementwise import (
    absolute,
    add,
    binade,
    bitwise_and,
    bitwise_not,
    bitwise_or,
    bitwise_xor,
    ceil,
    cos,
    divide,
    equal,
    erf,
    exp,
    floor,
    greater,
    greater_equal,
    is_nan,
    log,
    maximum,
    minimum,
    multiply,
    negate,
    power,
    round_even,
    shift_left,
    shift_right,
    sin,
    sqrt,
    subtract,
    tanh,
    where,
)
from opscope_engine.tape.primitives.movement import (
    Broadcast,
    Concat,
    LastWriter,
    Pad,
    Reshape,
    Slice,
    Take,
    Transpose,
    identity,
)
from opscope_engine.tape.primitives.narrowing import Overflow
from opscope_engine.tape.primitives.reduction import Combine, Pool, Reduce, cumulative_sum, sum_in_order

__all__ = [
    "Broadcast", "Cast", "Combine", "Concat", "Conv", "LastWriter", "Overflow", "Pad", "Pool", "Primitive", "Reduce",
    "Rescale", "Reshape", "Rounding", "Slice", "Take", "Transpose", "Types", "absolute", "add", "binade",
    "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "broadcast_shapes", "ceil", "cos", "cumulative_sum",
    "divide", "equal", "erf", "exp", "floor", "greater", "greater_equal", "identity", "is_nan", "is_sum",
    "largest_sum", "log",
    "maximum", "minimum", "multiply", "negate", "power", "round_even", "round_float", "shift_left", "shift_right",
    "sin", "sqrt", "subtract", "sum_in_order", "tanh", "where",
]  # fmt: skip
