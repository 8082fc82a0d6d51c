"""Activation functions."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from opscope_engine.dialects.webnn.base import (
    ANY,
    FLOATS,
    SIGNED,
    Double,
    Int,
    Number,
    WebnnOperator,
    number_as,
    webnn,
    wide,
)
from opscope_engine.dialects.webnn.elementwise import COARSE, Elementwise, Unary, define
from opscope_engine.dialects.webnn.rules import axes_of
from opscope_engine.dialects.webnn.tolerance import Budget
from opscope_engine.ir.dtypes import DType
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas import activations as f
from opscope_engine.tape.formulas.reduction import softmax


def _relu(x: Value) -> Value:
    return f.clamp(x, 0, None)


# What an option may name, each with its default parameters.
BY_NAME: dict[str, Callable[[Value], Value]] = {
    "relu": _relu,
    "sigmoid": f.sigmoid,
    "tanh": p.tanh,
    "clamp": p.identity,
    "elu": partial(f.elu, alpha=1),
    "gelu": f.gelu,
    "hardSigmoid": partial(f.hard_sigmoid, alpha=0.2, beta=0.5),
    "hardSwish": f.hard_swish,
    "leakyRelu": partial(f.leaky, slope=0.01),
    "linear": p.identity,
    "softmax": partial(softmax, axis=1),
    "softplus": f.softplus,
    "softsign": f.softsign,
}


class Fusing(WebnnOperator):
    """Until the spring of 2024, an option could name an activation to apply to the result."""

    activation = Attribute(str, "", choices=" ".join(BY_NAME), until="2024")

    def activate(self, x: Value) -> Value:
        return BY_NAME[self.activation](x) if self.activation else x


def _define(name: str, summary: str, ulps: tuple[int, int]) -> None:
    define(Unary, name, summary, lambda x: BY_NAME[name](wide(x)), FLOATS, ulps=ulps)


define(Unary, "relu", "Replaces each negative element by zero.", _relu, SIGNED)
_define("hardSwish", "Gives x * clamp(x + 3, 0, 6) / 6 for each element.", (4, 4))
_define("softsign", "Gives x / (1 + |x|) for each element.", (3, 3))


@webnn.operator("gelu", "Weighs each element by the chance that a standard normal value lies below it.")
class Gelu(Unary):
    ulps = (18, 18)

    @property
    def erratum(self) -> str | None:
        text = "The suite's values for gelu use an approximate erf, which can exceed the budget for inputs below -2"
        return text if self.input.dtype.bits == 32 else None

    def lower(self, t: Tape) -> Value:
        return f.gelu(wide(self.input)).cast(self.input.dtype)


@webnn.operator("tanh", "Takes each element's hyperbolic tangent.")
class Tanh(Unary):
    absolute = COARSE

    def lower(self, t: Tape) -> Value:
        return p.tanh(self.input).cast(self.input.dtype)

    def budget(self, dtype: DType) -> Budget:
        return Budget(16) if self.since("2025") else super().budget(dtype)


@webnn.operator("sigmoid", "Gives 1 / (1 + exp(-x)) for each element.")
class Sigmoid(Unary):
    def lower(self, t: Tape) -> Value:
        return f.sigmoid(wide(self.input)).cast(self.input.dtype)

    def budget(self, dtype: DType) -> Budget:
        return Budget(34 if dtype.bits > 16 else 10 if self.since("2025") else 3)


@webnn.operator("softplus", "Gives log(1 + exp(x)) for each element.")
class Softplus(Unary):
    steepness = Attribute(Double, 1, until="2024")
    ulps = (18, 18)

    def lower(self, t: Tape) -> Value:
        x = wide(self.input)
        result = f.softplus(x) if self.steepness == 1 else f.softplus(x * self.steepness) / self.steepness
        return result.cast(self.input.dtype)


@webnn.operator("elu", "Keeps each positive element, and gives alpha * (exp(x) - 1) for the others.")
class Elu(Unary):
    alpha = Attribute(Double, 1)
    ulps = (18, 18)

    def lower(self, t: Tape) -> Value:
        return f.elu(wide(self.input), number_as(self.alpha, self.input.dtype)).cast(self.input.dtype)


@webnn.operator("leakyRelu", "Multiplies each negative element by alpha.")
class LeakyRelu(Unary):
    alpha = Attribute(Double, 0.01)

    def lower(self, t: Tape) -> Value:
        return f.leaky(self.input, self.alpha)

    def budget(self, dtype: DType) -> Budget:
        return Budget(2 if dtype.bits == 16 and self.since("2025") else 1)


@webnn.operator("prelu", "Multiplies each negative element by its own slope.")
class Prelu(Elementwise):
    input = Operand()
    slope = Operand()
    output = Result()
    types = TypeTable("T", SIGNED)
    ulps = (1, 1)

    def lower(self, t: Tape) -> Value:
        return f.leaky(self.input, self.slope)


@webnn.operator("linear", "Gives alpha * x + beta for each element.")
class Linear(Unary):
    alpha = Attribute(Double, 1)
    beta = Attribute(Double, 0)
    ulps = (2, 2)

    def lower(self, t: Tape) -> Value:
        dtype = self.input.dtype
        return (number_as(self.alpha, dtype) * wide(self.input) + number_as(self.beta, dtype)).cast(dtype)


@webnn.operator("hardSigmoid", "Gives alpha * x + beta for each element, held between 0 and 1.")
class HardSigmoid(Unary):
    alpha = Attribute(Double, 0.2)
    beta = Attribute(Double, 0.5)
    ulps = (2, 2)

    def lower(self, t: Tape) -> Value:
        dtype = self.input.dtype
        return f.hard_sigmoid(wide(self.input), number_as(self.alpha, dtype), number_as(self.beta, dtype)).cast(dtype)


@webnn.operator("clamp", "Holds each element between a lowest and a highest value.")
class Clamp(Unary):
    minValue = Attribute(Number, -math.inf)
    maxValue = Attribute(Number, math.inf)
    types = TypeTable("T", ANY)

    @property
    def bounds(self) -> list[float]:
        return [number_as(bound, self.input.dtype) for bound in (self.minValue, self.maxValue)]

    def shape_findings(self) -> Iterator[Finding]:
        low, high = self.bounds
        if low > high:
            yield Finding(
                "MaxSmallerMin",
                f"minValue, {self.minValue}, is above maxValue, {self.maxValue}",
                needs="minValue <= maxValue",
                here=f"as {self.input.dtype}, {low} > {high}",
                attributes=("minValue", "maxValue"),
                fix=(SetAttribute.here("minValue", high), SetAttribute.here("maxValue", low)),
            )

    def lower(self, t: Tape) -> Value:
        low, high = (None if math.isnan(bound) else bound for bound in self.bounds)
        return f.clamp(self.input, low, high)


@webnn.operator("softmax", "Turns the elements along an axis into positive shares that add up to 1.")
class Softmax(WebnnOperator):
    input = Operand()
    output = Result()
    axis = Attribute(Int, None, means=Meaning.AXIS)

    @property
    def chosen_axis(self) -> int:
        """The early signature has no axis, and works along the rows of a matrix."""
        return 1 if self.axis is None else int(self.axis)

    def shape_findings(self) -> Iterator[Finding]:
        if self.axis is not None:
            yield from axes_of(self.input, "axis", self.axis)
        elif self.input.rank != 2:
            yield Finding(
                "WrongAttribute",
                f"axis is missing, which only a matrix allows, and the input has rank {self.input.rank}",
                needs="axis is given, or rank(input) = 2",
                here=f"rank(input) = {self.input.rank}",
                tensors=(self.input.name,),
                attributes=("axis",),
            )

    def lower(self, t: Tape) -> Value:
        return softmax(wide(self.input), self.chosen_axis).cast(self.input.dtype)

    def budget(self, dtype: DType) -> Budget:
        size = self.input.shape[self.chosen_axis]
        return Budget(3 * size + 3, f"3 for each of {size} elements along the axis, and 3 more")
