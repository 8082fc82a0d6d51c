"""Functions of one number."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.tosa.allowances import Bound
from opscope_engine.dialects.tosa.base import FLOATS, INTEGERS, WIDE_INTEGER, tosa, zero_point_findings
from opscope_engine.dialects.tosa.compliance import AbsErrorInfo, Compliance, exp_ulps, within_abs_error, within_ulps
from opscope_engine.dialects.tosa.elementwise import FloatFunction, Unary
from opscope_engine.dialects.tosa.int64 import require_negatable
from opscope_engine.ir.dtypes import INT8, INT32, INT64, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Meaning, Parameter, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow
from opscope_engine.tape.roles import Role

_POSITIVE = (0.125, 8)


@tosa.operator("ABS", "Drops the sign of each element.")
class Abs(Unary):
    types = TypeTable("T", f"INT32|{FLOATS}", WIDE_INTEGER)

    def lower(self, t: Tape) -> Value:
        if self.output.dtype.is_float:
            return abs(self.input1)
        if self.output.dtype is INT64:
            require_negatable(self.input1, "the absolute value")
        return self.checked(abs(self.input1.cast(INT64)), self.output.dtype, "the absolute value")


@tosa.operator("NEGATE", "Flips the sign of each element, about its zero point.")
class Negate(Unary):
    input1_zp = Parameter("1", attribute_until="0.80", means=Meaning.ZERO_POINT)
    output_zp = Parameter("1", attribute_until="0.80", means=Meaning.ZERO_POINT)
    types = TypeTable("T", f"{INTEGERS}|{FLOATS}", WIDE_INTEGER)

    def findings(self) -> Iterator[Finding]:
        yield from zero_point_findings(self.input1_zp, self.input1.dtype, rule="InputZeroPointNotZero")
        yield from zero_point_findings(self.output_zp, self.input1.dtype, rule="OutputZeroPointNotZero")

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return None if argument is self.input1 or argument.dtype is INT8 else (0, 0)

    def lower(self, t: Tape) -> Value:
        if self.output.dtype.is_float:
            return -self.input1
        input_zp = self.input1_zp.reshape(()).playing(Role.INPUT_ZERO_POINT).cast(INT64)
        output_zp = self.output_zp.reshape(()).playing(Role.OUTPUT_ZERO_POINT).cast(INT64)
        result = output_zp - (self.input1.cast(INT64) - input_zp)
        if self.output.dtype is INT64:
            require_negatable(self.input1, "the negated value")
        if self.output.dtype is INT32:
            return self.checked(result, INT32, "the negated value")
        return result.cast(self.output.dtype, overflow=t.role(Role.OVERFLOW, Overflow.SATURATE))


@tosa.operator("CEIL", "Rounds each element up to a whole number.")
class Ceil(FloatFunction):
    def float_compliance(self) -> Compliance:
        return within_ulps(0.5)

    def function(self, x: Value) -> Value:
        return p.ceil(x)


@tosa.operator("FLOOR", "Rounds each element down to a whole number.")
class Floor(FloatFunction):
    def float_compliance(self) -> Compliance:
        return within_ulps(0.5)

    def function(self, x: Value) -> Value:
        return p.floor(x)


@tosa.operator("EXP", "Raises e to the power of each element.")
class Exp(FloatFunction):
    def float_compliance(self) -> Compliance:
        return within_abs_error(AbsErrorInfo(base_bound=exp_ulps(self.output.dtype) if self.since("1.0") else 0))

    def error_growth(self, *operands: Array) -> Bound:
        (x,) = operands
        return 2 * abs(x) if self.since("1.0") else 1 + abs(x)

    def function(self, x: Value) -> Value:
        return p.exp(x)


@tosa.operator("LOG", "Takes the natural logarithm of each element.")
class Log(FloatFunction):
    domain = _POSITIVE

    def float_compliance(self) -> Compliance:
        return within_abs_error(AbsErrorInfo(lower_bound=0.5)) if self.since("1.0") else within_ulps(5)

    def error_growth(self, *operands: Array) -> Bound:
        return 5 if self.since("1.0") else 0

    def function(self, x: Value) -> Value:
        return p.log(x)


@tosa.operator("RECIPROCAL", "Divides 1 by each element.")
class Reciprocal(FloatFunction):
    def float_compliance(self) -> Compliance:
        return within_ulps(1)

    def function(self, x: Value) -> Value:
        return 1 / x


@tosa.operator("RSQRT", "Divides 1 by the square root of each element.")
class Rsqrt(FloatFunction):
    domain = _POSITIVE

    def float_compliance(self) -> Compliance:
        return within_ulps(2)

    def function(self, x: Value) -> Value:
        return 1 / p.sqrt(x)


@tosa.operator("SIN", "Takes the sine of each element, in radians.", since="1.0")
class Sin(FloatFunction):
    def float_compliance(self) -> Compliance:
        least = np.pi * self.output.dtype.smallest_normal
        info = AbsErrorInfo(base_bound=2, normal_divisor=2, bound_as_magnitude=True, max_compare=least)
        return within_abs_error(info)

    def error_growth(self, *operands: Array) -> Bound:
        (x,) = operands
        return x

    def function(self, x: Value) -> Value:
        return p.sin(x)


@tosa.operator("COS", "Takes the cosine of each element, in radians.", since="1.0")
class Cos(FloatFunction):
    def float_compliance(self) -> Compliance:
        return within_abs_error(AbsErrorInfo(base_bound=1, normal_divisor=2, bound_as_magnitude=True))

    def error_growth(self, *operands: Array) -> Bound:
        (x,) = operands
        return 1 + abs(x)

    def function(self, x: Value) -> Value:
        return p.cos(x)
