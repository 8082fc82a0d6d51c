"""Matrix products."""

from collections.abc import Iterator
from typing import ClassVar

from opscope_engine.dialects.tosa.base import tosa, zero_point_findings
from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.dialects.tosa.weighted_sum import HasZeroPoints, WeightedSum
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.signature import Meaning, Operand, Parameter, Result, Row, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.convolution import Summation, dense, matmul


@tosa.operator("FULLY_CONNECTED", "Weighs each row's features for every output channel, and adds a bias.", until="0.80")
class FullyConnected(WeightedSum):
    input = Operand("N IC", "in")
    weight = Operand("OC IC", "weight")
    output = Result("N OC", "out")

    @property
    def terms(self) -> int:
        return self.input.shape[-1]

    def sum_of_products(self, summation: Summation | None = None) -> Value:
        zeros = self.input_zp, self.weight_zp
        return dense(self.input, self.weight, accumulator=self.accumulator, zero_points=zeros, summation=summation)


@tosa.operator("MATMUL", "Multiplies each matrix of one batch by its partner in another.")
class Matmul(HasZeroPoints, DotProduct):
    a = Operand("N H C", "in")
    b = Operand("N C W", "in")
    a_zp = Parameter("1", "in", attribute_until="0.80", means=Meaning.ZERO_POINT)
    b_zp = Parameter("1", "in", attribute_until="0.80", means=Meaning.ZERO_POINT)
    output = Result("N H W", "acc")
    types = TypeTable(
        "in acc",
        "INT8 INT32",
        "INT16 INT48",
        "FP32 FP32",
        Row("FP16 FP16|FP32", since="0.60"),
        Row("BF16 FP32", since="0.60"),
        Row("FP8E4M3|FP8E5M2 FP16", since="1.0"),
    )
    rule_names: ClassVar = {"N": "BatchMismatch", "C": "ChannelMismatch"}

    @property
    def terms(self) -> int:
        return self.a.shape[-1]

    def findings(self) -> Iterator[Finding]:
        yield from zero_point_findings(self.a_zp, self.a.dtype, rule="InputZeroPointNotZero")
        yield from zero_point_findings(self.b_zp, self.b.dtype, rule="InputZeroPointNotZero")

    def sum_of_products(self, summation: Summation | None = None) -> Value:
        zeros = self.a_zp, self.b_zp
        return matmul(self.a, self.b, accumulator=self.accumulator, zero_points=zeros, summation=summation)

    def lower(self, t: Tape) -> Value:
        total, dtype = self.sum_of_products(), self.accumulator
        return total.cast(dtype) if dtype.is_float else self.checked(total, dtype, "the accumulator")
