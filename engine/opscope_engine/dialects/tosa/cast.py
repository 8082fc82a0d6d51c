"""CAST: from one type to another."""

from opscope_engine.dialects.tosa.base import ANY_RANK, FLOATS, INTEGERS, tosa
from opscope_engine.dialects.tosa.compliance import Compliance, within_ulps
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.dtypes import FLOAT64
from opscope_engine.opdef.signature import Operand, Result, Row, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role


@tosa.operator("CAST", "Converts each element to another type: floats round and saturate, integers wrap.")
class Cast(TosaOperator):
    input = Operand(type="in", rank=ANY_RANK)
    output = Result(type="out", rank=ANY_RANK)
    types = TypeTable(
        "in out",
        f"BOOL|{FLOATS} {INTEGERS}",
        f"INT8 BOOL|INT16|INT32|{FLOATS}",
        f"INT16 BOOL|INT8|INT32|{FLOATS}",
        f"INT32 BOOL|INT8|INT16|{FLOATS}",
        Row("FP16|BF16 FP32", since="0.60"),
        Row("FP32 FP16|BF16", since="0.60"),
        Row(f"{FLOATS} FP8E4M3|FP8E5M2", since="1.0"),
        Row(f"FP8E4M3|FP8E5M2 {FLOATS}", since="1.0"),
    )

    def float_compliance(self) -> Compliance:
        return within_ulps(0.5, toward_zero=1 if self.since("1.0") else 0)

    def lower(self, t: Tape) -> Value:
        x, dtype = self.input, self.output.dtype
        if dtype.is_float:
            return x.cast(FLOAT64).cast(dtype)
        if not x.dtype.is_float:
            return x.cast(dtype, overflow=t.role(Role.OVERFLOW, Overflow.WRAP))
        if self.since("1.0"):
            message, needs = "the input is NaN, which is no integer", "a float that becomes an integer is a number"
            t.require(~p.is_nan(x), "NaNToInteger", message=message, needs=needs, here="input = NaN")
        return x.cast(dtype, t.role(Role.ROUNDING, Rounding.NEAREST_EVEN), t.role(Role.OVERFLOW, Overflow.SATURATE))
