"""Operations that scale each element by what lies beside it."""

from collections.abc import Iterator

from opscope_engine.dialects.nnapi.activations import spans
from opscope_engine.dialects.nnapi.axes import axis_in_range
from opscope_engine.dialects.nnapi.base import FLOATS, FLOATS_WITH_SCALAR, FROM_1_TO_4, QUANT8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import not_empty, positive
from opscope_engine.dialects.nnapi.quantization import real, stored
from opscope_engine.dialects.nnapi.windows import ImageOperator
from opscope_engine.ir import limits
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.window import WindowAxis
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Meaning, Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.pooling import sum_pool
from opscope_engine.tape.formulas.reduction import log_sum_exp, reduce, softmax, standardized
from opscope_engine.tape.primitives import Combine

_SMALLEST_NORM = 1e-6


class AlongAxis(NnapiOperator):
    input = Operand(rank=FROM_1_TO_4)
    axis = Scalar(int, "INT32", default=-1, means=Meaning.AXIS)
    output = Result()

    def shape_findings(self) -> Iterator[Finding]:
        yield from axis_in_range("axis", self.axis, self.input.rank)


@nnapi.operator("SOFTMAX", "Turns the elements along an axis into shares of 1, in proportion to exp(beta * x).")
class Softmax(AlongAxis):
    beta = Scalar(float, "scalar")
    forms = ("input beta | axis",)
    types = TypeTable("T scalar", *FLOATS_WITH_SCALAR, f"{QUANT8} FLOAT32")

    def shape_findings(self) -> Iterator[Finding]:
        yield from spans(self.input, self.output, 0, 1)
        yield from super().shape_findings()
        yield from positive(self, "beta", rule="BetaNotPositive")

    def lower(self, t: Tape) -> Value:
        return stored(softmax(real(self.input) * self.beta, self.axis), self.output)


@nnapi.operator("LOG_SOFTMAX", "Takes the logarithm of the softmax along an axis.")
class LogSoftmax(AlongAxis):
    input = Operand()
    beta = Scalar(float, "scalar")
    forms = ("input beta axis",)
    types = TypeTable("T scalar", *FLOATS_WITH_SCALAR)

    def lower(self, t: Tape) -> Value:
        x = real(self.input) * self.beta
        return stored(x - log_sum_exp(x, [self.axis], keep=True), self.output)


@nnapi.operator("L2_NORMALIZATION", "Scales each vector along an axis to length 1.")
class L2Normalization(AlongAxis):
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from spans(self.input, self.output, -1, 1)
        yield from super().shape_findings()

    def lower(self, t: Tape) -> Value:
        x = real(self.input)
        length = p.sqrt(reduce(x * x, [self.axis], Combine.SUM, keep=True))
        return stored(x / p.maximum(length, _SMALLEST_NORM), self.output)


@nnapi.operator(
    "LOCAL_RESPONSE_NORMALIZATION", "Divides each element by (bias + alpha * the sum of nearby squares) ^ beta."
)
class LocalResponseNormalization(AlongAxis):
    radius = Scalar(int, "INT32")
    bias = Scalar(float, "scalar")
    alpha = Scalar(float, "scalar")
    beta = Scalar(float, "scalar")
    forms = ("input radius bias alpha beta | axis",)
    types = TypeTable("T scalar", *FLOATS_WITH_SCALAR)

    def shape_findings(self) -> Iterator[Finding]:
        yield from not_empty(self.input)
        yield from super().shape_findings()
        yield from within("radius", self.radius, 0, rule="RadiusSmallerZero")

    def lower(self, t: Tape) -> Value:
        x = real(self.input).move_axis(self.axis, -1)
        size = x.shape[-1]
        radius = min(self.radius, size - 1)
        nearby = WindowAxis("W", size, 2 * radius + 1, before=radius, after=radius)
        limits.TENSOR_ELEMENTS.enforce(size * nearby.kernel, "the normalisation's window")
        squares, _ = sum_pool((x * x).reshape((x.size // size, size, 1)), (nearby,))
        result = x / p.power(self.bias + self.alpha * squares.reshape(x.shape), self.beta)
        return stored(result.move_axis(-1, self.axis), self.output)


@nnapi.operator("INSTANCE_NORMALIZATION", "Gives each channel of each image the mean beta and the deviation gamma.")
class InstanceNormalization(ImageOperator):
    input = Operand("N H W C")
    gamma = Scalar(float, "scalar")
    beta = Scalar(float, "scalar")
    epsilon = Scalar(float, "scalar")
    output = Result("N H W C")
    forms = ("input gamma beta epsilon layout",)
    types = TypeTable("T scalar", *FLOATS_WITH_SCALAR)

    def lower(self, t: Tape) -> Value:
        normalized = standardized(real(self.input), self.spatial_axes, self.epsilon)
        return stored(normalized * self.gamma + self.beta, self.output)
