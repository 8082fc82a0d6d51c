"""Normalizations. They differ in where the mean and the variance come from."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from opscope_engine.dialects.webnn.activations import Fusing
from opscope_engine.dialects.webnn.base import Axes, Double, Int, WebnnOperator, number_as, webnn, wide
from opscope_engine.dialects.webnn.rules import axes_of, shape_rule
from opscope_engine.dialects.webnn.tolerance import Budget
from opscope_engine.ir.dtypes import DType
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, OptionalOperand, Result
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.reduction import standardized
from opscope_engine.tape.roles import Role


class Normalization(WebnnOperator):
    input = Operand()
    scale = OptionalOperand()
    bias = OptionalOperand()
    output = Result()
    epsilon = Attribute(Double, 1e-5)

    @property
    def feature_axes(self) -> Sequence[int]:
        """The axes of the input along which the other operands lie, in the order of their own axes."""
        raise NotImplementedError

    def feature_findings(self, broken_axes: Sequence[Finding] = ()) -> Iterator[Finding]:
        yield from broken_axes
        for x in () if broken_axes else self.arguments[1:]:
            shape = tuple(self.input.shape[axis] for axis in self.feature_axes)
            yield from shape_rule(x, shape, f"the input's sizes on the axes {bracketed(self.feature_axes)}")

    def align(self, x: Value) -> Value:
        """An operand laid along the feature axes, to broadcast against the input."""
        axes = self.feature_axes
        ordered = wide(x).transpose(sorted(range(len(axes)), key=axes.__getitem__))
        return ordered.reshape(size if axis in axes else 1 for axis, size in enumerate(self.input.shape))

    def scale_and_shift(self, x: Value) -> Value:
        if self.scale is not None:
            x *= self.align(self.scale.playing(Role.SCALE))
        return x if self.bias is None else x + self.align(self.bias.playing(Role.BIAS))

    def normalized_over(self, axes: Sequence[int]) -> Value:
        dtype = self.input.dtype
        return self.scale_and_shift(standardized(wide(self.input), axes, number_as(self.epsilon, dtype))).cast(dtype)


@webnn.operator("batchNormalization", "Standardizes each feature by a given mean and variance, then scales and shifts.")
class BatchNormalization(Normalization, Fusing):
    mean = Operand()
    variance = Operand()
    axis = Attribute(Int, 1, means=Meaning.AXIS)
    forms = ("input mean variance",)
    ulps = (6, 6)

    @property
    def feature_axes(self) -> Sequence[int]:
        return (self.axis,)

    def shape_findings(self) -> Iterator[Finding]:
        yield from self.feature_findings([*axes_of(self.input, "axis", self.axis)])

    def lower(self, t: Tape) -> Value:
        deviation = p.sqrt(self.align(self.variance) + number_as(self.epsilon, self.input.dtype))
        standard = (wide(self.input) - self.align(self.mean)) / deviation
        return self.activate(self.scale_and_shift(standard)).cast(self.input.dtype)

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0.25, 2) if argument is self.variance else None


@webnn.operator("instanceNormalization", "Standardizes each channel of each image, then scales and shifts it.")
class InstanceNormalization(Normalization):
    input = Operand(rank=4)
    layout = Attribute(str, "nchw", choices="nchw nhwc")
    ulps = (840, 8400)

    @property
    def feature_axes(self) -> Sequence[int]:
        return (self.layout.index("c"),)

    def axes(self, port: Port) -> tuple[str, ...]:
        return tuple(self.layout.upper()) if port.slot in ("input", "output") else ()

    def shape_findings(self) -> Iterator[Finding]:
        yield from self.feature_findings()

    def lower(self, t: Tape) -> Value:
        return self.normalized_over([self.layout.index(axis) for axis in "hw"])


@webnn.operator("layerNormalization", "Standardizes over some axes, by default all but the first; scales and shifts.")
class LayerNormalization(Normalization):
    given_axes = Axes()

    @property
    def feature_axes(self) -> Sequence[int]:
        return range(1, self.input.rank) if self.given_axes is None else tuple(self.given_axes)

    def shape_findings(self) -> Iterator[Finding]:
        yield from self.feature_findings([*axes_of(self.input, "axes", self.feature_axes)])

    def lower(self, t: Tape) -> Value:
        return self.normalized_over(self.feature_axes)

    def budget(self, dtype: DType) -> Budget:
        return Budget(14) if self.since("2025") else Budget(absolute=Fraction(1, 512 if dtype.bits == 16 else 1024))
