"""Activation functions, and TABLE, by which integer networks compute theirs."""

from collections.abc import Iterator, Sequence
from math import isnan

from opscope_engine.dialects.tosa.allowances import Bound
from opscope_engine.dialects.tosa.base import ANY_RANK, FLOATS, tosa
from opscope_engine.dialects.tosa.compliance import AbsErrorInfo, Compliance, exp_ulps, within_abs_error, within_ulps
from opscope_engine.dialects.tosa.elementwise import ChoosesNans, FloatFunction
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.dtypes import FLOAT32, INT8, INT16, INT32, Array
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import counted
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Attribute, Operand, Parameter, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.activations import clamp, sigmoid
from opscope_engine.tape.roles import Role


@tosa.operator("CLAMP", "Holds each element between a lowest and a highest value.")
class Clamp(ChoosesNans):
    input = Operand(rank=ANY_RANK)
    output = Result(rank=ANY_RANK)
    min_int = Attribute(int, 0, until="0.80")
    max_int = Attribute(int, 0, until="0.80")
    min_fp = Attribute(float, 0.0, until="0.80")
    max_fp = Attribute(float, 0.0, until="0.80")
    min_val = Attribute(float, since="1.0")
    max_val = Attribute(float, since="1.0")
    types = TypeTable("T", f"INT8|INT16|{FLOATS}")
    int16_is_extension = True

    @property
    def limits(self) -> dict[str, float]:
        """The lowest and the highest value, by the names that they have for this version and type."""
        is_float = self.input.dtype.is_float
        suffix = "val" if self.since("1.0") else "fp" if is_float else "int"
        limits = {name: getattr(self, name) for name in (f"min_{suffix}", f"max_{suffix}")}
        return {name: int(limit) if not is_float and limit % 1 == 0 else limit for name, limit in limits.items()}

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        (low_name, low), (high_name, high) = self.limits.items()
        here, names = f"{low_name} = {low}, {high_name} = {high}", (low_name, high_name)
        if isnan(low) or isnan(high):
            message = f"{low_name if isnan(low) else high_name} is NaN but must be a number"
            yield Finding("ClampLimitNaN", message, "neither limit is NaN", here, attributes=names)
        elif high < low:
            yield Finding(
                "MaxSmallerMin",
                f"{high_name} is {high}, which is below {low_name} at {low}",
                needs=f"{low_name} <= {high_name}",
                here=here,
                attributes=names,
                fix=(SetAttribute.here(low_name, high), SetAttribute.here(high_name, low)),
            )
        elif self.since("1.0") and (dtype := self.input.dtype).is_integer:
            for name, limit in self.limits.items():
                if (nearest := min(max(limit, dtype.min), dtype.max)) != limit:
                    yield Finding(
                        "WrongAttribute",
                        f"{name} is {limit}, which {dtype} cannot hold",
                        needs=f"{name} has the type of the input",
                        here=here,
                        attributes=(name,),
                        fix=(SetAttribute.here(name, nearest),),
                    )

    def lower(self, t: Tape) -> Value:
        dtype, (low, high) = self.output.dtype, self.limits.values()
        if not dtype.is_float:
            low, high = (min(max(limit, dtype.min), dtype.max) for limit in (low, high))
            return clamp(self.input, low, high)
        x = self.input.cast(FLOAT32)
        if not t.role(Role.NAN_MODE, self.propagates_nan):
            x = p.where(p.is_nan(x), low, x)
        return clamp(x, low, high).cast(dtype)


@tosa.operator("SIGMOID", "Squeezes each element into 0 to 1, as 1 / (1 + exp(-x)).")
class Sigmoid(FloatFunction):
    def float_compliance(self) -> Compliance:
        return within_abs_error(AbsErrorInfo())

    def error_growth(self, *operands: Array) -> Bound:
        (x,) = operands
        return 2 * (1 + abs(x))

    def function(self, x: Value) -> Value:
        return sigmoid(x)


@tosa.operator("TANH", "Takes the hyperbolic tangent of each element.")
class Tanh(FloatFunction):
    def float_compliance(self) -> Compliance:
        base = 4 * exp_ulps(self.output.dtype) if self.since("1.0") else 0
        return within_abs_error(AbsErrorInfo(base_bound=base, lower_bound=0.5))

    def error_growth(self, *operands: Array) -> Bound:
        (x,) = operands
        return 8 * abs(x) if self.since("1.0") else 4 * (1 + abs(x))

    def function(self, x: Value) -> Value:
        return p.tanh(x)


@tosa.operator("ERF", "Takes the error function of each element.", since="0.80")
class Erf(FloatFunction):
    def float_compliance(self) -> Compliance:
        return within_ulps(5)

    def function(self, x: Value) -> Value:
        return p.erf(x)


@tosa.operator("TABLE", "Looks each element up in a table; an int16 falls between two entries and is interpolated.")
class Table(TosaOperator):
    input1 = Operand(type="in", rank=ANY_RANK)
    table = Parameter("TABLE_SIZE", "in", attribute_until="0.80", absent=())
    output = Result(type="out", rank=ANY_RANK)
    types = TypeTable("in out", "INT8 INT8", "INT16 INT32")
    int16_is_extension = True

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (-16384, 16383) if argument is self.table else None

    def lower(self, t: Tape) -> Value | Sequence[Value]:
        dtype, length = self.input1.dtype, self.table.size
        if length != (needed := 256 if dtype is INT8 else 513):
            return self.unpredictable(
                t,
                "TableLengthMismatch",
                message=f"the table has {counted(length, 'value')} but an {dtype} input needs {needed}",
                needs=f"length(table) = {needed}",
                here=f"length(table) = {length}",
            )
        table, place = self.table.cast(INT32), self.input1.cast(INT32) - dtype.min
        if dtype is INT8:
            return p.Take(0)(table, place).cast(INT8)
        index: Value = place >> 7
        fraction: Value = place & 127
        base = p.Take(0)(table, index)
        slope = p.Take(0)(table, index + 1) - base
        t.require_within(slope, INT16.min, INT16.max, "TableSlopeOutOfRange", "the step between two entries")
        return base * 128 + slope * fraction
