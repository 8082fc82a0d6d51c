"""real = scale * (stored - zero point)"""

from opscope_engine.ir.dtypes import FLOAT64, INT48, INT64, DType
from opscope_engine.tape import Value
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role


def dequantize(x: Value, scale: Value, zero_point: Value) -> Value:
    """Gives float64."""
    steps = x.cast(INT64) - zero_point.playing(Role.INPUT_ZERO_POINT).cast(INT64)
    return steps.cast(FLOAT64) * scale.playing(Role.SCALE).cast(FLOAT64)


def quantize(x: Value, scale: Value, zero_point: Value, dtype: DType, rounding: Rounding) -> Value:
    t = x.tape
    steps = x.cast(FLOAT64) / scale.playing(Role.SCALE).cast(FLOAT64)
    # 48 bits hold every step that any stored type can, and leave room to add the zero point.
    whole = steps.cast(INT48, t.role(Role.ROUNDING, rounding), Overflow.SATURATE).cast(INT64)
    shifted = whole + zero_point.playing(Role.OUTPUT_ZERO_POINT).cast(INT64)
    return shifted.cast(dtype, overflow=t.role(Role.OVERFLOW, Overflow.SATURATE))
