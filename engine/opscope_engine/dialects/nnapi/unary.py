"""Functions of a single element."""

from collections.abc import Callable

from opscope_engine.dialects.nnapi.base import FLOATS, I32, QUANT8, UP_TO_4, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.quantization import (
    is_quantized,
    on_reals,
    quantization_of,
)
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p


class Unary(NnapiOperator):
    input = Operand()
    output = Result()
    types = TypeTable("T", FLOATS)

    def apply(self, function: Callable[[Value], Value]) -> Value:
        return on_reals(function, self.input, output=self.output)


class OfPositives(Unary):
    def suggest(self, argument: Argument, random: Random) -> Range:
        return (quantization_of(argument).zero_point + 1, argument.dtype.max) if is_quantized(argument) else (0.01, 2)


@nnapi.operator("ABS", "Takes the magnitude of each element.")
class Abs(Unary):
    types = TypeTable("T", f"{FLOATS}|{I32}")

    def lower(self, t: Tape) -> Value:
        return abs(self.input)


@nnapi.operator("NEG", "Changes the sign of each element.")
class Neg(Unary):
    types = TypeTable("T", f"{FLOATS}|{I32}")

    def lower(self, t: Tape) -> Value:
        return -self.input


@nnapi.operator("FLOOR", "Rounds each element down to a whole number.")
class Floor(Unary):
    input = Operand(rank=UP_TO_4)

    def lower(self, t: Tape) -> Value:
        return p.floor(self.input)


@nnapi.operator("EXP", "Raises e to the power of each element.")
class Exp(Unary):
    def lower(self, t: Tape) -> Value:
        return p.exp(self.input)


@nnapi.operator("SIN", "Takes the sine of each element.")
class Sin(Unary):
    def lower(self, t: Tape) -> Value:
        return p.sin(self.input)


@nnapi.operator("LOG", "Takes the natural logarithm of each element.")
class Log(OfPositives):
    def lower(self, t: Tape) -> Value:
        return p.log(self.input)


@nnapi.operator("SQRT", "Takes the square root of each element.")
class Sqrt(OfPositives):
    def lower(self, t: Tape) -> Value:
        return p.sqrt(self.input)


@nnapi.operator("RSQRT", "Takes one over the square root of each element.")
class Rsqrt(OfPositives):
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    def lower(self, t: Tape) -> Value:
        return self.apply(lambda x: 1 / p.sqrt(x))
