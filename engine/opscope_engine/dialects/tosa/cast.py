"""CAST: from one type to another."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects.tosa.base import ANY_RANK, BLOCK_SCALED, FLOATS, FP8, INTEGERS, UNSIGNED, tosa
from opscope_engine.dialects.tosa.block_accuracy import (
    FROM_BLOCKS,
    to_blocks,
    tolerance_from_blocks,
    tolerance_to_blocks,
)
from opscope_engine.dialects.tosa.block_rules import TYPE_FORM_RULE, has_whole_blocks
from opscope_engine.dialects.tosa.blocks import quantize_blocks, real_values
from opscope_engine.dialects.tosa.compliance import Compliance, within_ulps
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.dtypes import BOOL, FLOAT64
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.signature import Attribute, Operand, Result, Row, Scales, TypeTable
from opscope_engine.opdef.tolerance import Tolerance
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role


@tosa.operator("CAST", "Converts each element to another type: floats round and saturate, integers wrap.")
class Cast(TosaOperator):
    input = Operand(type="in", rank=ANY_RANK)
    output = Result(type="out", rank=ANY_RANK)
    input_scale = Scales("input", since="1.1")
    output_scale = Scales("output", since="1.1")
    input_unsigned = Attribute(bool, False, since="1.1")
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
        Row("BOOL INT64|FP32", since="1.1"),
        Row("INT64|FP32 BOOL", since="1.1"),
        Row("INT32 INT64", since="1.1"),
        Row("INT64 INT32", since="1.1"),
        Row(f"{FLOATS}|{FP8} {BLOCK_SCALED}", since="1.1"),
        Row(f"{BLOCK_SCALED} {FLOATS}|{FP8}", since="1.1"),
    )

    def findings(self) -> Iterator[Finding]:
        if self.output_scale is not None:
            yield from has_whole_blocks(self.input, rule=TYPE_FORM_RULE)
        if self.input_unsigned and not self.input.dtype.is_integer:
            yield Finding(
                "CastInputUnsignedInvalidType",
                f"input_unsigned is set but {called(self.input)} is {self.input.dtype}, which is no integer",
                needs="input_unsigned = false unless the input is an integer",
                here=f"input_unsigned = true with {self.input.dtype} data",
                attributes=("input_unsigned",),
                fix=(SetAttribute.here("input_unsigned", False),),
            )

    def float_compliance(self) -> Compliance:
        if self.input_scale is not None:
            return FROM_BLOCKS
        if self.output_scale is not None:
            return to_blocks(self.output.dtype)
        return within_ulps(0.5, toward_zero=1 if self.since("1.0") else 0)

    def own_tolerance(self, compliance: Compliance, position: int) -> Tolerance | None:
        if self.input_scale is not None and compliance.mode == FROM_BLOCKS.mode:
            return tolerance_from_blocks(self, self.input_scale)
        if self.output_scale is not None and compliance.mode == "ULP":
            return tolerance_to_blocks(self, compliance, position)
        return None

    def lower(self, t: Tape) -> Value | Sequence[Value]:
        x, dtype = real_values(self.input, self.input_scale), self.output.dtype
        if self.output_scale is not None:
            return quantize_blocks(x, dtype)
        if self.input_unsigned and x.dtype.is_integer:
            x = x.cast(UNSIGNED[x.dtype])
        if dtype.is_float:
            return x.cast(FLOAT64).cast(dtype)
        if not x.dtype.is_float or dtype is BOOL:
            return x.cast(dtype, overflow=t.role(Role.OVERFLOW, Overflow.WRAP))
        if self.since("1.0"):
            message, needs = "the input is NaN, which is no integer", "a float that becomes an integer is a number"
            t.require(~p.is_nan(x), "NaNToInteger", message=message, needs=needs, here="input = NaN")
        return x.cast(dtype, t.role(Role.ROUNDING, Rounding.NEAREST_EVEN), t.role(Role.OVERFLOW, Overflow.SATURATE))
