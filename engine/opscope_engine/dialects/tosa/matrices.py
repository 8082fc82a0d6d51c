"""Matrix products."""

from collections.abc import Iterator
from typing import ClassVar

from opscope_engine.dialects.tosa.base import FLOATS, FP8, NARROW_FLOATS, tosa, zero_point_findings
from opscope_engine.dialects.tosa.blocks import real_values
from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.dialects.tosa.weighted_sum import HasZeroPoints, WeightedSum
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.rules.shapes import broadcastable
from opscope_engine.opdef.signature import Meaning, Operand, Parameter, Result, Row, Scales, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.convolution import Summation, dense, matmul

# The batch axes of each slot have a letter of their own, as their sizes need not be equal.
_BATCH_AXES = {"a": "N", "b": "D", "output": "B"}
_RULES_SINCE_1_1 = {
    "C": "MatmulInputShapeMismatch",
    **dict.fromkeys(("H", "W", "OutputShapeMismatch"), "MatmulOutputShapeMismatch"),
}


@tosa.operator("FULLY_CONNECTED", "Weighs each row's features for every output channel, and adds a bias.", until="0.80")
class FullyConnected(WeightedSum):
    input = Operand("N IC", "in")
    weight = Operand("OC IC", "weight")
    output = Result("N OC", "out")

    @property
    def terms(self) -> int:
        return self.input.shape[-1]

    def sum_of_products(self, summation: Summation | None = None) -> Value:
        zeros = self.zero_points
        return dense(self.input, self.weight, accumulator=self.accumulator, zero_points=zeros, summation=summation)


@tosa.operator("MATMUL", "Multiplies each matrix of one batch by its partner in another.")
class Matmul(HasZeroPoints, DotProduct):
    a = Operand("N H C", "in")
    b = Operand("N C W", "other")
    a_zp = Parameter("1", "in", attribute_until="0.80", means=Meaning.ZERO_POINT)
    b_zp = Parameter("1", "other", attribute_until="0.80", means=Meaning.ZERO_POINT)
    output = Result("N H W", "acc")
    types = TypeTable(
        "in other acc",
        "INT8 INT8 INT32",
        "INT16 INT16 INT48",
        "FP32 FP32 FP32",
        Row("FP16 FP16 FP16|FP32", since="0.60"),
        Row("BF16 BF16 FP32", since="0.60"),
        Row("FP8E4M3 FP8E4M3 FP16", since="1.0"),
        Row("FP8E5M2 FP8E5M2 FP16", since="1.0"),
        Row(f"{FP8} {FP8} FP16|FP32", since="1.1"),
    )
    rule_names: ClassVar = {"N": "BatchMismatch", "C": "ChannelMismatch"}

    @property
    def terms(self) -> int:
        return self.a.shape[-1]

    @property
    def factors(self) -> tuple[Argument, ...]:
        return self.a, self.b

    @property
    def broadcasts(self) -> bool:
        """Whether there may be up to four batch axes, which are lined up from the right and broadcast."""
        return self.since("1.1")

    def ranks(self, port: Port) -> tuple[int, int] | None:
        return (2, 6) if self.broadcasts and port.slot in _BATCH_AXES else super().ranks(port)

    def axes(self, port: Port) -> tuple[str, ...]:
        declared = super().axes(port)
        if not (self.broadcasts and port.slot in _BATCH_AXES and port.sizes):
            return declared
        letter, count = _BATCH_AXES[port.slot], port.rank - 2
        return (*(letter if count == 1 else f"{letter}{number}" for number in range(count)), *declared[-2:])

    def rule_name(self, key: str) -> str | None:
        return _RULES_SINCE_1_1.get(key) if self.broadcasts else super().rule_name(key)

    def findings(self) -> Iterator[Finding]:
        if "a_zp" in self.bound:
            yield from zero_point_findings(self.a_zp, self.a.dtype, rule="InputZeroPointNotZero")
            yield from zero_point_findings(self.b_zp, self.b.dtype, rule="InputZeroPointNotZero")
        if self.broadcasts:
            yield from broadcastable([self.a, self.b], rule="MatmulBatchShapeMismatch", keep=2)

    def matrices(self) -> tuple[Value, Value]:
        """As [..., H, C] and [..., C, W]."""
        return self.a, self.b

    def sum_of_products(self, summation: Summation | None = None) -> Value:
        zeros = self.bound.get("a_zp", 0), self.bound.get("b_zp", 0)
        return matmul(*self.matrices(), accumulator=self.accumulator, zero_points=zeros, summation=summation)

    def lower(self, t: Tape) -> Value:
        total, dtype = self.sum_of_products(), self.accumulator
        return total.cast(dtype) if dtype.is_float else self.checked(total, dtype, "the accumulator")


@tosa.operator("MATMUL_T", "Multiplies each matrix of one batch by the transpose of its partner.", since="1.1")
class MatmulT(Matmul):
    b = Operand("N W C", "other")
    a_scale = Scales("a")
    b_scale = Scales("b")
    types = TypeTable(
        "in other acc",
        "INT8 INT8 INT32",
        "INT16 INT16 INT48",
        "FP16 FP16 FP16",
        f"{NARROW_FLOATS}|{FLOATS} {NARROW_FLOATS}|{FLOATS} FP32",
        f"{NARROW_FLOATS}|BF16 {NARROW_FLOATS}|BF16|FP16 BF16",
        f"FP16 {NARROW_FLOATS}|BF16 BF16",
    )

    def matrices(self) -> tuple[Value, Value]:
        return real_values(self.a, self.a_scale), real_values(self.b, self.b_scale).move_axis(-1, -2)
