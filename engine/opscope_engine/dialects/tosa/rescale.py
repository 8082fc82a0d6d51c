"""RESCALE: from one quantised domain to another."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.tosa.allowances import NearbyInteger, half_ulp
from opscope_engine.dialects.tosa.base import ANY_RANK, UNSIGNED, tosa, zero_point_findings
from opscope_engine.dialects.tosa.compliance import Compliance
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.dtypes import FLOAT32, INT8, INT16, INT32, INT48, INT64, UINT16, DType
from opscope_engine.ir.edits import SetAttribute, SetType
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import counted
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rerun import operand_values
from opscope_engine.opdef.rules.shapes import has_shape
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Parameter, Result, Row, TypeTable
from opscope_engine.opdef.tolerance import Tolerance
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role


@tosa.operator("RESCALE", "Scales integers by multiplier / 2^shift, moving them to another zero point and type.")
class Rescale(TosaOperator):
    input = Operand(type="in", rank=ANY_RANK)
    multiplier = Parameter("NC", "INT32|INT16", attribute_until="0.80", absent=())
    shift = Parameter("NC", "INT8", attribute_until="0.80", absent=())
    input_zp = Parameter("1", "in", attribute_until="0.80", means=Meaning.ZERO_POINT)
    output_zp = Parameter("1", "out", attribute_until="0.80", means=Meaning.ZERO_POINT)
    output = Result(type="out", rank=ANY_RANK)
    scale32 = Attribute(bool, False)
    double_round = Attribute(bool, False, until="0.80")
    rounding_mode = Attribute(str, choices="SINGLE_ROUND INEXACT_ROUND DOUBLE_ROUND", since="1.0")
    per_channel = Attribute(bool, False)
    input_unsigned = Attribute(bool, False, since="0.80")
    output_unsigned = Attribute(bool, False, since="0.80", means=Meaning.UNSIGNED_RESULT)
    types = TypeTable(
        "in out",
        "INT8|INT16|INT32|INT48 INT8|INT16|INT32",
        Row("INT8|INT16 UINT8", until="0.80"),
        Row("INT16 UINT16", until="0.80"),
        Row("UINT8 INT8|INT16", until="0.80"),
        Row("UINT16 INT16", until="0.80"),
    )

    @property
    def source(self) -> DType:
        """The type that the input's bits are read as."""
        return UNSIGNED.get(self.input.dtype, self.input.dtype) if self.input_unsigned else self.input.dtype

    @property
    def target(self) -> DType:
        return UNSIGNED.get(self.output.dtype, self.output.dtype) if self.output_unsigned else self.output.dtype

    @property
    def rounds_twice(self) -> bool:
        return self.double_round or self.rounding_mode == "DOUBLE_ROUND"

    def extensions(self) -> Iterator[str]:
        yield from super().extensions()
        if self.rounds_twice:
            yield "EXT-DOUBLEROUND"
        if self.rounding_mode == "INEXACT_ROUND":
            yield "EXT-INEXACTROUND"

    def compliance(self) -> Compliance:
        return Compliance("RESCALE_INEXACT" if self.rounding_mode == "INEXACT_ROUND" else "EXACT")

    def own_tolerance(self, compliance: Compliance, position: int) -> Tolerance | None:
        """Inexact rounding may work in float32."""
        if compliance.mode != "RESCALE_INEXACT" or not self.since("1.0"):
            return None
        x, multiplier, shift, input_zp, output_zp = operand_values(self)
        x, input_zp = (values.astype(self.source.storage).astype(np.float64) for values in (x, input_zp))
        scaled = ((x - input_zp) * multiplier * 2.0**-shift).reshape(x.shape)
        result = scaled + output_zp.astype(self.target.storage).item()
        bound = 0.5 + (3 * abs(scaled) + abs(result)) * half_ulp(FLOAT32)
        # Saturation takes the part of the allowance that lies beyond the type's limits.
        saturated = np.clip(result, self.target.min, self.target.max)
        bound = np.maximum(bound - abs(result - saturated), 0)
        return NearbyInteger(saturated, bound, self.output.dtype, self.output_unsigned)

    def findings(self) -> Iterator[Finding]:
        yield from self.sign_findings()
        yield from self.zero_point_findings(self.input_zp, self.source, "Input")
        yield from self.zero_point_findings(self.output_zp, self.target, "Output")
        if self.scale32 and self.input.dtype is INT48:
            yield Finding(
                "ScaleTrue",
                "scale32 is set, but an int48 input can only take a 16-bit multiplier",
                needs="scale32 = false where the input is int48",
                here="scale32 = true with an int48 input",
                tensors=(self.input.name,),
                attributes=("scale32",),
                fix=(SetAttribute.here("scale32", False),),
            )
        if self.rounds_twice and not self.scale32:
            name, single = ("rounding_mode", "SINGLE_ROUND") if self.since("1.0") else ("double_round", False)
            yield Finding(
                "ScaleNotTrue",
                "double rounding is asked for, but it needs a 32-bit multiplier and scale32 is not set",
                needs="scale32 = true where rounding is double",
                here="scale32 = false with double rounding",
                attributes=("scale32", name),
                fix=(SetAttribute.here(name, single),),
            )
        if self.per_channel and self.input.rank == 0:
            yield Finding(
                "RescalePerChannelRank0",
                "per_channel is set, but an input of rank 0 has no channels",
                needs="rank(input) >= 1 where per_channel is set",
                here="per_channel = true, rank(input) = 0",
                tensors=(self.input.name,),
                attributes=("per_channel",),
                fix=(SetAttribute.here("per_channel", False),),
            )
        if self.since("1.0") and self.multiplier.dtype is (INT16 if self.scale32 else INT32):
            needed, flag = "INT32" if self.scale32 else "INT16", f"scale32 = {str(self.scale32).lower()}"
            yield Finding(
                "WrongInputType",
                f"the multiplier is {self.multiplier.tensor.type_name} but {flag} needs {needed}",
                needs="the multiplier is INT32 where scale32 is set, and else INT16",
                here=f"{flag} with an {self.multiplier.tensor.type_name} multiplier",
                tensors=(self.multiplier.name,),
                fix=(SetType.here(self.multiplier.name, needed),),
            )

    def sign_findings(self) -> Iterator[Finding]:
        """Only 8 and 16 bits may be unsigned, and only on the way to or from signed ones."""
        source, target, is_1_0 = self.input.dtype, self.output.dtype, self.since("1.0")
        bars = {
            "input_unsigned": (
                ("RescaleI32OutputInputUnsigned", target is INT32 and (is_1_0 or source is INT16), "an int32 output"),
                ("RescaleI32InputUnsigned", source is INT32 and is_1_0, "an int32 input"),
                ("RescaleI48InputUnsigned", source is INT48 and is_1_0, "an int48 input"),
            ),
            "output_unsigned": (
                ("RescaleInputUnsignedOutputUnsigned", self.input_unsigned and is_1_0, "an unsigned input"),
                ("RescaleI32InputOutputUnsigned", source is INT32 and (is_1_0 or target is INT16), "an int32 input"),
                ("RescaleI48InputOutputUnsigned", source is INT48 and is_1_0, "an int48 input"),
                ("RescaleI32OutputUnsigned", target is INT32, "an int32 output"),
            ),
        }
        for flag, rules in bars.items():
            for rule, applies, cause in rules:
                if applies and getattr(self, flag):
                    message, needs = f"{flag} is set, but may not be with {cause}", f"{flag} = false with {cause}"
                    here = f"{flag} = true, from {source} to {target}"
                    yield Finding(rule, message, needs, here, attributes=(flag,), fix=(SetAttribute.here(flag, False),))

    def zero_point_findings(self, zero_point: Argument, dtype: DType, side: str) -> Iterator[Finding]:
        """From 1.0, an unsigned zero point is stored as the signed number with the same bits."""
        if dtype is not UINT16:
            stored = zero_point.dtype if self.since("1.0") and dtype.bits == 8 else dtype
            yield from zero_point_findings(zero_point, stored, rule=f"{side}ZeroPointNotZero")
        elif zero_point.is_known and zero_point.size == 1 and zero_point.dtype.is_integer:
            value = zero_point.ints()[0] & 0xFFFF if self.since("1.0") else zero_point.ints()[0]
            if value not in (0, 32768):
                yield Finding(
                    f"U16{side}ZeroPointNotValid",
                    f"{zero_point.slot} is {value} but uint16 data allows only 0 or 32768",
                    needs=f"{zero_point.slot} = 0 or 32768 with uint16 data",
                    here=f"{zero_point.slot} = {value}",
                    attributes=(zero_point.slot,),
                    fix=(SetAttribute.here(zero_point.slot, 0),),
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

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        bits = 31 if self.scale32 else 15
        if argument is self.multiplier:
            return 1 << (bits - 1), (1 << bits) - 1
        if argument is self.shift:
            return bits + 3, bits + 9
        if argument is not self.input:
            return None if argument.dtype is INT8 else (0, 0)
        if self.input_unsigned:
            return None
        reach = 1 << (min(max(min(self.shift.ints()), 2), 62) - 1) if self.shift.is_known else 1 << bits + 2
        zero_point = self.input_zp.ints()[0] if self.input_zp.is_known else 0
        return zero_point - reach, zero_point + reach - 1

    def lower(self, t: Tape) -> Value:
        """INEXACT_ROUND allows an error that a single exact rounding stays within."""
        per_channel = self.input.shape[-1:] if self.per_channel else ()
        multiplier, shift = (x.reshape(per_channel).playing(Role.SCALE) for x in (self.multiplier, self.shift))
        input_zp = self.input_zp.reshape(()).cast(self.source).playing(Role.INPUT_ZERO_POINT)
        output_zp = self.output_zp.reshape(()).cast(self.target).playing(Role.OUTPUT_ZERO_POINT)
        wide = INT64 if self.source is INT48 else INT32
        value = self.input.cast(self.source).cast(wide) - input_zp.cast(wide)
        # Most scales are plainly right, and most shifts so large that the input need not be looked at.
        if not _is_within(multiplier, 0, most := (INT32 if self.scale32 else INT16).max):
            t.require_within(multiplier, 0, most, "MultiplierOutOfRange", "the multiplier")
        if not _is_within(shift, 2, 62):
            t.require_within(shift, 2, 62, "ShiftOutOfRange", "the shift")
        if self.scale32 and not _is_within(shift, self.source.bits + 2, 62):
            require_within_shift(value.cast(INT64), shift.cast(INT64))
        rounding = t.role(Role.ROUNDING, Rounding.DOUBLE if self.rounds_twice else Rounding.NEAREST_UP)
        scaled = p.Rescale(rounding)(value, multiplier, shift)
        if self.scale32:  # the requirement on the shift keeps both within 31 bits
            result = scaled.cast(INT32) + output_zp.cast(INT32)
        else:
            result = scaled + output_zp.cast(INT64)
            t.require_within(scaled, INT32.min, INT32.max, "IntegerOverflow", "the scaled value")
            t.require_within(result, INT32.min, INT32.max, "IntegerOverflow", "the scaled value plus output_zp")
        return result.cast(self.target, overflow=t.role(Role.OVERFLOW, Overflow.SATURATE)).cast(self.output.dtype)


def _is_within(scales: Value, low: float, high: float) -> bool:
    if not scales.is_known:
        return False
    values = scales.tape.evaluate(scales)
    return bool(((values >= low) & (values <= high)).all())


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
