"""Arithmetic on two tensors, element by element."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from opscope_engine.dialects.tosa.allowances import (
    AroundReference,
    Bound,
    Interval,
    fit_bound,
    half_ulp,
    scale_with_floors,
)
from opscope_engine.dialects.tosa.base import ANY_RANK, FLOATS, INTEGERS, WIDE_INTEGER, tosa
from opscope_engine.dialects.tosa.compliance import AbsErrorInfo, Compliance, exp_ulps, within_abs_error, within_ulps
from opscope_engine.dialects.tosa.elementwise import Binary, ChoosesNans
from opscope_engine.dialects.tosa.int64 import add_int64, require_negatable, subtract_int64
from opscope_engine.ir.dtypes import BFLOAT16, INT32, INT64, Array
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rerun import operand_values, precise_results
from opscope_engine.opdef.signature import Operand, Parameter, Result, Row, TypeTable
from opscope_engine.opdef.tolerance import Tolerance
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.reduction import extreme
from opscope_engine.tape.primitives import Combine, Overflow, Rounding
from opscope_engine.tape.roles import Role

_SIZES = Row("SHAPE", since="0.80", until="0.80")


class Arithmetic(Binary):
    types = TypeTable("T", f"INT32|{FLOATS}", _SIZES, WIDE_INTEGER)

    def float_compliance(self) -> Compliance:
        return within_ulps(1 if self.output.dtype is BFLOAT16 else 0.5)

    def combine_with(self, primitive: p.Primitive, subject: str) -> Value:
        dtype = self.output.dtype
        if dtype.is_float:
            return primitive(self.widened(self.input1), self.widened(self.input2)).cast(dtype)
        return self.checked(primitive(self.input1.cast(INT64), self.input2.cast(INT64)), dtype, subject)


@tosa.operator("ADD", "Adds two tensors element by element.")
class Add(Arithmetic):
    in_both_profiles = True

    def lower(self, t: Tape) -> Value:
        if self.output.dtype is INT64:
            return add_int64(self.input1, self.input2, "the sum")
        return self.combine_with(p.add, "the sum")


@tosa.operator("SUB", "Subtracts the second tensor from the first, element by element.")
class Sub(Arithmetic):
    in_both_profiles = True

    def lower(self, t: Tape) -> Value:
        if self.output.dtype is INT64:
            return subtract_int64(self.input1, self.input2, "the difference")
        return self.combine_with(p.subtract, "the difference")


@tosa.operator("INTDIV", "Divides integers, rounding toward zero.")
class IntDiv(Arithmetic):
    types = TypeTable("T", "INT32", _SIZES, WIDE_INTEGER)
    in_both_profiles = True

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (1, 100) if argument is self.input2 else None

    def lower(self, t: Tape) -> Value:
        is_divisor = ~p.equal(self.input2, 0)
        t.require(is_divisor, "DivisionByZero", message="the divisor is 0", needs="input2 != 0", here="input2 = 0")
        if self.output.dtype is INT64:
            require_negatable(self.input1, "the quotient", where=p.equal(self.input2, -1))
        return self.combine_with(p.divide, "the quotient")


@tosa.operator("MUL", "Multiplies two tensors element by element; an int32 product may be shifted right, rounding.")
class Mul(Arithmetic):
    input1 = Operand(type="in", rank=ANY_RANK)
    input2 = Operand(type="in", rank=ANY_RANK)
    shift = Parameter("1", "INT8", attribute_until="0.80")
    output = Result(type="out", rank=ANY_RANK)
    types = TypeTable(
        "in out",
        f"{INTEGERS} INT32",
        "FP32 FP32",
        "FP16 FP16",
        "BF16 BF16",
        Row("SHAPE SHAPE", since="0.80", until="0.80"),
        Row("INT64 INT64", since="1.1"),
    )
    rule_names: ClassVar = {"rank(shift)": "InputRank1WrongRank"}

    def profile(self) -> str | None:
        return None if self.input1.dtype is self.output.tensor.dtype is INT32 else super().profile()

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        if self.since("0.80") or self.input1.dtype is INT32:
            return
        if (shift := self.shift.ints()[0]) > 0:
            yield Finding(
                "ShiftNotZero",
                f"shift is {shift} but only an int32 product can be shifted",
                needs="shift = 0 unless the inputs are int32",
                here=f"shift = {shift} with {self.input1.dtype} inputs",
                attributes=("shift",),
                fix=(SetAttribute.here("shift", 0),),
            )

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        if argument is self.shift:
            return 0, 0
        return (-32768, 32767) if argument.dtype is INT32 else None

    def lower(self, t: Tape) -> Value:
        shift, dtype = self.shift.reshape(()).playing(Role.SCALE).cast(INT64), self.output.dtype
        can_shift = self.input1.dtype is INT32
        t.require_within(shift, 0, 63 if can_shift else 0, "ShiftOutOfRange", "the shift")
        if dtype.is_float:
            return self.combine_with(p.multiply, "the product")
        a, b = self.input1.cast(INT64), self.input2.cast(INT64)
        if not can_shift or (bits := t.read(shift)) <= 0:
            return (a * b).cast(dtype, overflow=t.role(Role.OVERFLOW, Overflow.WRAP))
        rescale = p.Rescale(t.role(Role.ROUNDING, Rounding.NEAREST_UP))
        # At 63 bits, adding the half could overflow; the product's lowest bit cannot matter there.
        shifted = rescale(a, b, shift) if bits < 63 else rescale((a * b) >> 1, 1, shift - 1)
        return self.checked(shifted, dtype, "the shifted product")


@tosa.operator("POW", "Raises each element of the first tensor to the power in the second.")
class Pow(Arithmetic):
    types = TypeTable("T", FLOATS)

    def float_compliance(self) -> Compliance:
        return Compliance("PRECOMPUTED") if self.since("1.0") else within_abs_error(AbsErrorInfo())

    def error_growth(self, *operands: Array) -> Bound:
        x, y = operands
        exponent: Array = abs(y * np.log(abs(x)))
        return 7.5 * exponent if self.since("1.0") else 2 * (1 + exponent)

    def own_tolerance(self, compliance: Compliance, position: int) -> Tolerance | None:
        """Follows the errors of exp(y * log(x)) step by step."""
        if compliance.mode != "PRECOMPUTED":
            return None
        (x, y), dtype = (values.astype(np.float64) for values in operand_values(self)), self.output.dtype
        exponent, ulp = y * np.log(x), 2 * half_ulp(dtype)
        exponent_error = ulp * scale_with_floors(exponent, 5.5, dtype.smallest_normal, abs(0.55 * y))
        factor = exp_ulps(dtype) + 2 * abs(exponent + exponent_error)
        is_exact = np.broadcast_to((x == 0) | (y == 0), exponent.shape)

        def bound(reference: Array) -> Array:
            inherited = abs(reference) * np.expm1(fit_bound(exponent_error, reference))
            own = scale_with_floors(reference, ulp * fit_bound(factor, reference), dtype.smallest_normal)
            return np.where(fit_bound(is_exact, reference), 0, inherited + own)

        rule = "PRECOMPUTED: each value is within the error of exp(y * log(x)) of the float64 result"
        return AroundReference(precise_results(self)[position], Interval(rule, dtype, bound))

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0.25, 2) if argument is self.input1 else None

    def lower(self, t: Tape) -> Value:
        x, y = self.input1, self.input2
        if self.since("1.0"):
            t.require(
                (abs(x) < np.inf) & (abs(y) < np.inf) & (x >= 0) & ((x > 0) | (y > 0)),
                "PowerOutOfDomain",
                message="{x} to the power {y} is not defined",
                needs="both inputs are finite, and input1 > 0, or input1 = 0 and input2 > 0",
                here="input1 = {x}, input2 = {y}",
                x=x,
                y=y,
            )
        return self.combine_with(p.power, "the power")


class Extreme(ChoosesNans, Binary):
    types = TypeTable("T", f"INT32|{FLOATS}", WIDE_INTEGER)
    combine: Combine

    def lower(self, t: Tape) -> Value:
        return extreme(self.input1, self.input2, self.combine, propagate_nan=self.propagates_nan)


@tosa.operator("MAXIMUM", "Takes the larger of each pair of elements.")
class Maximum(Extreme):
    combine = Combine.MAX


@tosa.operator("MINIMUM", "Takes the smaller of each pair of elements.")
class Minimum(Extreme):
    combine = Combine.MIN
