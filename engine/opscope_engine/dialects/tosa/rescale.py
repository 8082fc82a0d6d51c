"""RESCALE: from one quantised domain to another."""

from collections.abc import Iterator

import numpy as np

from opscope_engine import primitives as p
from opscope_engine.dialects.tosa.base import ANY_RANK, TosaOperator, tosa, zero_point_findings
from opscope_engine.dtypes import INT16, INT32, INT48, INT64, UINT16, DType
from opscope_engine.findings import Finding, SetParameter
from opscope_engine.operator import Range
from opscope_engine.ports import Argument
from opscope_engine.primitives import Overflow, Rounding
from opscope_engine.roles import Role
from opscope_engine.rules.shapes import has_shape
from opscope_engine.signature import Attribute, Operand, Parameter, Result, Row, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.wording import counted


@tosa.operator(
    "RESCALE", "Scales integers by multiplier / 2^shift, moving them to another zero point and type.", until="0.60"
)
class Rescale(TosaOperator):
    input = Operand(type="in", rank=ANY_RANK)
    multiplier = Parameter("NC", "INT32|INT16", attribute_until="0.80", absent=())
    shift = Parameter("NC", "INT8", attribute_until="0.80", absent=())
    input_zp = Parameter("1", "in", attribute_until="0.80")
    output_zp = Parameter("1", "out", attribute_until="0.80")
    output = Result(type="out", rank=ANY_RANK)
    scale32 = Attribute(bool, False)
    double_round = Attribute(bool, False, until="0.80")
    per_channel = Attribute(bool, False)
    types = TypeTable(
        "in out",
        "INT8|INT16|INT32|INT48 INT8|INT16|INT32",
        Row("INT8|INT16 UINT8", until="0.80"),
        Row("INT16 UINT16", until="0.80"),
        Row("UINT8 INT8|INT16", until="0.80"),
        Row("UINT16 INT16", until="0.80"),
    )

    def findings(self) -> Iterator[Finding]:
        yield from _zero_point_findings(self.input_zp, self.input.dtype, "Input")
        yield from _zero_point_findings(self.output_zp, self.output.dtype, "Output")
        if self.scale32 and self.input.dtype is INT48:
            yield Finding(
                "ScaleTrue",
                "scale32 is set, but an int48 input can only take a 16-bit multiplier",
                needs="scale32 = false where the input is int48",
                here="scale32 = true with an int48 input",
                tensors=(self.input.name,),
                attributes=("scale32",),
                mend=(SetParameter("scale32", False),),
            )
        if self.double_round and not self.scale32:
            yield Finding(
                "ScaleNotTrue",
                "double rounding is asked for, but it needs a 32-bit multiplier and scale32 is not set",
                needs="scale32 = true where rounding is double",
                here="scale32 = false with double rounding",
                attributes=("scale32", "double_round"),
                mend=(SetParameter("double_round", False),),
            )

    def shape_findings(self) -> Iterator[Finding]:
        yield from has_shape(self.output, self.input.shape, rule="OutputShapeMismatch", needs="shape(input)")
        channels = self.input.shape[-1] if self.per_channel and self.input.rank else 1
        for scale in (self.multiplier, self.shift):
            if scale.size != channels:
                yield Finding(
                    "ScaleLengthMismatch",
                    f"{scale.slot} has {counted(scale.size, 'value')} but needs {channels}",
                    needs=f"length({scale.slot}) = " + ("the input's last size" if self.per_channel else "1"),
                    here=f"length({scale.slot}) = {scale.size}, not {channels}",
                    attributes=(scale.slot,),
                )

    def suggest(self, argument: Argument, random: np.random.Generator) -> Range | None:
        reach = 1 << (min(max(min(self.shift.ints()), 2), 62) - 1)
        (zero_point,) = self.input_zp.ints()
        return zero_point - reach, zero_point + reach - 1

    def lower(self, t: Tape) -> Value:
        per_channel = self.input.shape[-1:] if self.per_channel else ()
        multiplier, shift = (
            x.reshape(per_channel).playing(Role.SCALE).cast(INT64) for x in (self.multiplier, self.shift)
        )
        value = self.input.cast(INT64) - self.input_zp.reshape(()).playing(Role.INPUT_ZERO_POINT).cast(INT64)
        t.require_within(
            multiplier, 0, (INT32 if self.scale32 else INT16).max, "MultiplierOutOfRange", "the multiplier"
        )
        t.require_within(shift, 2, 62, "ShiftOutOfRange", "the shift")
        if self.scale32:
            require_within_shift(value, shift)
        rounding = t.role(Role.ROUNDING, Rounding.DOUBLE if self.double_round else Rounding.NEAREST_UP)
        scaled = p.Rescale(rounding)(value, multiplier, shift)
        if not self.scale32:
            t.require_within(scaled, INT32.min, INT32.max, "IntegerOverflow", "the scaled value")
        result = scaled + self.output_zp.reshape(()).playing(Role.OUTPUT_ZERO_POINT).cast(INT64)
        t.require_within(result, INT32.min, INT32.max, "IntegerOverflow", "the scaled value plus output_zp")
        return result.cast(self.output.dtype, overflow=t.role(Role.OVERFLOW, Overflow.SATURATE))


def require_within_shift(value: Value, shift: Value) -> None:
    """What keeps a value scaled by a 32-bit multiplier within 32 bits."""
    reach = p.shift_left(1, shift - 1)
    value.tape.require(
        (value >= -reach) & (value < reach),
        "ValueOutOfShiftRange",
        message="the value {value} is too large for a shift of {shift}",
        needs="-2^(shift - 1) <= input - input_zp < 2^(shift - 1)",
        here="-{reach} <= {value} < {reach} does not hold",
        value=value,
        shift=shift,
        reach=reach,
    )


def _zero_point_findings(zero_point: Argument, dtype: DType, side: str) -> Iterator[Finding]:
    if dtype is not UINT16:
        yield from zero_point_findings(zero_point, dtype, rule=f"{side}ZeroPointNotZero")
    elif (value := zero_point.ints()[0]) not in (0, 32768):
        yield Finding(
            f"U16{side}ZeroPointNotValid",
            f"{zero_point.slot} is {value} but uint16 data allows only 0 or 32768",
            needs=f"{zero_point.slot} = 0 or 32768 with uint16 data",
            here=f"{zero_point.slot} = {value}",
            attributes=(zero_point.slot,),
            mend=(SetParameter(zero_point.slot, 0 if value < 16384 else 32768),),
        )
