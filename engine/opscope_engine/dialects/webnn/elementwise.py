"""Arithmetic, comparisons and logic on each element. Two operands broadcast."""

import math
import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import ClassVar

from opscope_engine.dialects.webnn.base import ANY, FLOATS, SIGNED, WebnnOperator, webnn, wide
from opscope_engine.dialects.webnn.tolerance import Budget
from opscope_engine.ir.dtypes import BOOL, FLOAT16, UINT8, DType
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.shapes import broadcastable
from opscope_engine.opdef.signature import Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.reduction import extreme
from opscope_engine.tape.primitives import Combine

Formula = Callable[..., Value]
# Absolute budgets in float32 and in float16.
COARSE = (Fraction(1, 1024), Fraction(1, 512))
_POSITIVE = (0.125, 4.0)


class Elementwise(WebnnOperator):
    """A formula that gives truth values makes a uint8 result. `domain` bounds the inputs that are made up."""

    formula: ClassVar[Formula]
    absolute: ClassVar[tuple[Fraction, Fraction] | None] = None
    domain: ClassVar[Range | None] = None

    def shape_findings(self) -> Iterator[Finding]:
        yield from broadcastable(self.arguments, rule="BroadcastShapesMismatch")

    def lower(self, t: Tape) -> Value:
        result = type(self).formula(*self.arguments)
        return result.cast(UINT8 if result.dtype is BOOL else self.arguments[-1].dtype)

    def budget(self, dtype: DType) -> Budget:
        return Budget(absolute=self.absolute[dtype is FLOAT16]) if self.absolute else super().budget(dtype)

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return self.domain


class Unary(Elementwise):
    input = Operand()
    output = Result()


class Binary(Elementwise):
    a = Operand()
    b = Operand()
    output = Result()


class Predicate(Elementwise):
    a = Operand()
    output = Result(type="uint8")


class Relation(Predicate):
    b = Operand()


def define(kind: type[Elementwise], name: str, summary: str, formula: Formula, types: str, **marks: object) -> None:
    """Registers an operator that has no options. `marks` are its other class variables."""
    webnn.operator(name, summary)(type(name, (kind,), {"formula": formula, "types": TypeTable("T", types), **marks}))


def _power(base: Value, exponent: Value) -> Value:
    """Integers square and multiply, which stays exact past 2^53 and wraps as mul does."""
    if base.dtype.is_float:
        return p.power(base, exponent)
    result, square = base.tape.constant(1, base.dtype), base
    for bit in range(base.dtype.bits):
        result = p.where(((exponent >> bit) & 1).cast(BOOL), result * square, result)
        square *= square
    return p.where((exponent >= 0) | p.equal(abs(base), 1), result, 0)


def _sign(x: Value) -> Value:
    return (x > 0).cast(x.dtype) - (x < 0).cast(x.dtype)


def _logical(connective: Formula) -> Formula:
    return lambda *operands: connective(*(x.cast(BOOL) for x in operands))


define(Binary, "add", "Adds the elements of two tensors.", p.add, ANY, ulps=(1, 1))
define(Binary, "sub", "Subtracts the elements of b from those of a.", p.subtract, ANY, ulps=(1, 1))
define(Binary, "mul", "Multiplies the elements of two tensors.", p.multiply, ANY, ulps=(1, 1))
define(
    Binary, "div", "Divides the elements of a by those of b; integers round toward zero.", p.divide, ANY, ulps=(2, 2)
)
define(Binary, "min", "Takes the smaller of each pair of elements.", lambda a, b: extreme(a, b, Combine.MIN), ANY)
define(Binary, "pow", "Raises each element of a to the power in b.", _power, ANY, ulps=(32, 2), domain=_POSITIVE)

define(Unary, "abs", "Drops each element's sign.", p.absolute, SIGNED)
define(Unary, "neg", "Flips each element's sign.", p.negate, SIGNED)
define(Unary, "sign", "Gives 1 for a positive element, -1 for a negative one, and else 0.", _sign, SIGNED)
define(Unary, "identity", "Copies a tensor.", p.identity, ANY)
define(Unary, "ceil", "Rounds each element up to a whole number.", p.ceil, FLOATS)
define(Unary, "floor", "Rounds each element down to a whole number.", p.floor, FLOATS)
define(Unary, "roundEven", "Rounds each element to the nearest whole number, and a tie to even.", p.round_even, FLOATS)
define(Unary, "reciprocal", "Divides 1 by each element.", lambda x: 1 / x, FLOATS, ulps=(2, 2))
define(Unary, "sqrt", "Takes each element's square root.", p.sqrt, FLOATS, ulps=(1, 1), domain=_POSITIVE)
define(Unary, "exp", "Raises e to the power of each element.", p.exp, FLOATS, ulps=(32, 1))
define(
    Unary, "log", "Takes each element's natural logarithm.", p.log, FLOATS, absolute=COARSE[:1] * 2, domain=_POSITIVE
)
define(Unary, "sin", "Takes each element's sine.", p.sin, FLOATS, absolute=COARSE)
define(Unary, "cos", "Takes each element's cosine.", p.cos, FLOATS, absolute=COARSE)
define(
    Unary, "tan", "Takes each element's tangent.", lambda x: p.sin(wide(x)) / p.cos(wide(x)), FLOATS, absolute=COARSE
)
define(Unary, "erf", "Applies Gauss's error function to each element.", p.erf, FLOATS, absolute=COARSE)

define(Relation, "equal", "Gives 1 where a equals b, and else 0.", p.equal, ANY)
define(Relation, "notEqual", "Gives 0 where a equals b, and else 1.", lambda a, b: ~p.equal(a, b), ANY)
define(Relation, "greater", "Gives 1 where a is above b, and else 0.", operator.gt, ANY)
define(Relation, "greaterOrEqual", "Gives 1 where a is at least b, and else 0.", operator.ge, ANY)
define(Relation, "lesser", "Gives 1 where a is below b, and else 0.", operator.lt, ANY)
define(Relation, "lesserOrEqual", "Gives 1 where a is at most b, and else 0.", operator.le, ANY)
define(Predicate, "isNaN", "Gives 1 for a NaN, and else 0.", p.is_nan, FLOATS)
define(Predicate, "isInfinite", "Gives 1 for either infinity, and else 0.", lambda x: p.equal(abs(x), math.inf), FLOATS)

define(Predicate, "logicalNot", "Gives 1 for a zero, and else 0.", _logical(p.bitwise_not), "uint8", domain=(0, 1))
define(Relation, "logicalAnd", "Gives 1 where neither is zero.", _logical(p.bitwise_and), "uint8", domain=(0, 1))
define(Relation, "logicalOr", "Gives 1 where either is not zero.", _logical(p.bitwise_or), "uint8", domain=(0, 1))
define(Relation, "logicalXor", "Gives 1 where just one is zero.", _logical(p.bitwise_xor), "uint8", domain=(0, 1))


@webnn.operator("max", "Takes the larger of each pair of elements.")
class Max(Binary):
    types = TypeTable("T", ANY)

    def lower(self, t: Tape) -> Value:
        return extreme(self.a, self.b, Combine.MAX)


@webnn.operator("where", "Takes each element from one tensor where the condition is not zero, and else from the other.")
class Where(Elementwise):
    condition = Operand(type="uint8")
    trueValue = Operand()
    falseValue = Operand()
    output = Result()
    types = TypeTable("T", ANY)

    def lower(self, t: Tape) -> Value:
        return p.where(self.condition.cast(BOOL), self.trueValue, self.falseValue)

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0, 1) if argument is self.condition else None
