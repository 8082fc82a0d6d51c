"""What the convolutions and FULLY_CONNECTED share: weights, zero points and a bias."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from opscope_engine.dialects.tosa.base import zero_point_findings
from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.dtypes import INT8, INT64
from opscope_engine.ir.edits import SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import counted
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Parameter, Result, Row, Scales, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.convolution import Summation, ZeroPoints
from opscope_engine.tape.primitives import Overflow
from opscope_engine.tape.roles import Role


class HasZeroPoints(TosaOperator):
    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0, 0) if self.is_zero_point(argument) and argument.dtype is not INT8 else None

    def type_column(self, port: Port) -> str | None:
        """The zero point of block-scaled data has the type of its real numbers."""
        if isinstance(port, Argument) and self.is_zero_point(port):
            data = self.bound.get(port.slot.removesuffix("_zp"))
            if data is not None and data.tensor.scale:
                return "FP32"
        return super().type_column(port)


class WeightedSum(HasZeroPoints, DotProduct):
    input = Operand("N IH IW IC", "in")
    weight = Operand("OC KH KW IC", "weight")
    bias = Operand("BC", "out")
    input_zp = Parameter("1", "in", attribute_until="0.80", means=Meaning.ZERO_POINT)
    weight_zp = Parameter("1", "weight", attribute_until="0.80", means=Meaning.ZERO_POINT)
    output = Result("N OH OW OC", "out")
    input_scale = Scales("input", since="1.1")
    weight_scale = Scales("weight", since="1.1")
    acc_type = Attribute(str, type="acc", since="1.0")
    types = TypeTable(
        "in weight out acc",
        "INT8 INT8|INT4 INT32 INT32",
        "INT16 INT8 INT48 INT48",
        "FP32 FP32 FP32 FP32",
        Row("FP16 FP16 FP16 FP16", since="0.60"),
        Row("FP16 FP16 FP32 FP32", since="0.60", until="0.80"),
        Row("BF16 BF16 FP32 FP32", since="0.60", until="0.80"),
        Row("FP16 FP16 FP16 FP32", since="1.0"),
        Row("BF16 BF16 BF16 FP32", since="1.0"),
        Row("FP8E4M3 FP8E4M3 FP16 FP16", since="1.0"),
        Row("FP8E5M2 FP8E5M2 FP16 FP16", since="1.0"),
    )
    rule_names: ClassVar = {
        "acc_type": "WrongAccumulatorType",
        "N": "BatchMismatch",
        "IC": "ChannelMismatch",
        "OC": "ChannelMismatch",
    }

    @property
    def zero_points(self) -> ZeroPoints:
        return self.bound.get("input_zp", 0), self.bound.get("weight_zp", 0)

    @property
    def factors(self) -> tuple[Argument, ...]:
        return self.input, self.weight

    def findings(self) -> Iterator[Finding]:
        if "input_zp" in self.bound:
            yield from zero_point_findings(self.input_zp, self.input.dtype, rule="InputZeroPointNotZero")
            yield from zero_point_findings(self.weight_zp, self.weight.dtype, rule="WeightZeroPointNotZero")

    def shape_findings(self) -> Iterator[Finding]:
        (length,), channels = self.bias.shape, self.output.shape[-1]
        if length != channels and not (length == 1 and self.since("0.80")):
            rows = (
                LineupRow(called(self.bias), self.bias.shape, (0,), self.axes(self.bias)),
                LineupRow(called(self.output), self.output.shape, (self.output.rank - 1,), self.axes(self.output)),
            )
            yield Finding(
                "ConvBiasShapeMismatch",
                f"the bias has {counted(length, 'value')} but the output has {counted(channels, 'channel')}",
                needs="BC = OC or BC = 1" if self.since("0.80") else "BC = OC",
                here=f"BC = {length}, OC = {channels}",
                tensors=(self.bias.name,),
                fix=(SetShape.here(self.bias.name, (channels,)),),
                picture=LineupPicture(rows, align_right=True),
            )

    @abstractmethod
    def sum_of_products(self, summation: Summation | None = None) -> Value:
        """The sums without the bias. Floats are rounded once, unless a `summation` gives an order."""

    def lower(self, t: Tape) -> Value:
        return self.add_bias(self.sum_of_products())

    def add_bias(self, total: Value, overflow: Overflow | None = None) -> Value:
        """Without a rule for `overflow`, an integer sum that goes past its type is unpredictable."""
        bias, dtype = self.bias.playing(Role.BIAS), self.output.dtype
        if dtype.is_float:
            return total.cast(dtype) + bias
        total = self.checked(total, dtype, "the accumulator")
        if overflow is Overflow.WRAP or not self.bias_may_overflow():
            return total + bias.cast(dtype)
        exact = total.cast(INT64) + bias.cast(INT64)
        return exact.cast(dtype, overflow=overflow) if overflow else self.checked(exact, dtype, "the sum with its bias")

    def bias_may_overflow(self) -> bool:
        """Whether the bias is so large that some input could take an integer result past its type."""
        if not self.bias.is_known:
            return True
        largest_sum = self.terms << (self.input.dtype.bits + self.weight.dtype.bits)
        largest_bias = np.abs(self.bias.tape.evaluate(self.bias), dtype=np.float64).max(initial=0)
        return bool(largest_bias > 0 and largest_sum + largest_bias > self.output.dtype.max)
