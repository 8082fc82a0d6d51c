"""Changes of type."""

from opscope_engine.dialects.nnapi.base import (
    BOOL8,
    FLOATS,
    I32,
    Q8,
    Q8_PER_CHANNEL,
    Q8_SIGNED,
    QUANT8,
    UP_TO_4,
    NnapiOperator,
    nnapi,
)
from opscope_engine.dialects.nnapi.quantization import real, stored
from opscope_engine.opdef.signature import Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role

_CASTABLE = f"{FLOATS}|{I32}|{Q8}"
_ONLY_TO_ITSELF = (BOOL8, Q8_SIGNED, "TENSOR_QUANT8_SYMM", "TENSOR_QUANT16_ASYMM", "TENSOR_QUANT16_SYMM")


@nnapi.operator("CAST", "Converts the stored numbers to another type, with no regard to scale or zero point.")
class Cast(NnapiOperator):
    input = Operand(type="from")
    output = Result(type="to")
    types = TypeTable("from to", f"{_CASTABLE} {_CASTABLE}", *(f"{name} {name}" for name in _ONLY_TO_ITSELF))

    def lower(self, t: Tape) -> Value:
        dtype = self.output.dtype
        if dtype.is_float or dtype is self.input.dtype:
            return self.input.cast(dtype)
        rounding, overflow = t.role(Role.ROUNDING, Rounding.TOWARD_ZERO), t.role(Role.OVERFLOW, Overflow.SATURATE)
        return self.input.cast(dtype, rounding, overflow)


@nnapi.operator("QUANTIZE", "Stores real numbers as 8-bit steps: round(x / scale) + zero point.")
class Quantize(NnapiOperator):
    input = Operand(type=FLOATS)
    output = Result(type=QUANT8)

    def lower(self, t: Tape) -> Value:
        return stored(real(self.input), self.output)


@nnapi.operator("DEQUANTIZE", "Gives the real numbers that 8-bit steps stand for: (x - zero point) * scale.")
class Dequantize(NnapiOperator):
    input = Operand(type=f"{QUANT8}|TENSOR_QUANT8_SYMM|{Q8_PER_CHANNEL}", rank=UP_TO_4)
    output = Result(type=FLOATS)

    def lower(self, t: Tape) -> Value:
        return stored(real(self.input), self.output)
