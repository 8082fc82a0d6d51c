"""Convolutions."""

from collections.abc import Iterator
from math import prod
from typing import ClassVar

import numpy as np

from opscope_engine import primitives as p
from opscope_engine.dialects.tosa.base import TosaOperator, tosa, zero_point_findings
from opscope_engine.dtypes import FLOAT16, INT8, INT64
from opscope_engine.findings import Finding, WindowPicture
from opscope_engine.formulas.convolution import Summation, convolve
from opscope_engine.operator import Range
from opscope_engine.ports import Argument
from opscope_engine.roles import Role
from opscope_engine.rules.values import within
from opscope_engine.rules.windows import fills_output, steps_evenly, window_picture
from opscope_engine.signature import Attribute, Operand, Parameter, Result, Row, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.window import Window, window_of

Ints = tuple[int, ...]


class Convolution(TosaOperator):
    input = Operand("N IH IW IC", "in")
    weight = Operand("OC KH KW IC", "weight")
    bias = Operand("BC", "out")
    input_zp = Parameter("1", "in", attribute_until="0.80")
    weight_zp = Parameter("1", "weight", attribute_until="0.80")
    output = Result("N OH OW OC", "out")
    pad = Attribute(Ints, parts="top bottom left right")
    stride = Attribute(Ints, parts="y x")
    dilation = Attribute(Ints, parts="y x")
    acc_type = Attribute(str, type="acc", since="1.0")
    types = TypeTable(
        "in weight out acc",
        "INT8 INT8|INT4 INT32 INT32",
        "INT16 INT8 INT48 INT48",
        "FP32 FP32 FP32 FP32",
        "FP16 FP16 FP16 FP16",
        Row("FP16 FP16 FP32 FP32", until="0.80"),
        Row("BF16 BF16 FP32 FP32", until="0.80"),
        Row("FP16 FP16 FP16 FP32", since="1.0"),
        Row("BF16 BF16 BF16 FP32", since="1.0"),
        Row("FP8E4M3 FP8E4M3 FP16 FP16", since="1.0"),
        Row("FP8E5M2 FP8E5M2 FP16 FP16", since="1.0"),
    )
    rule_names: ClassVar = {"acc_type": "WrongAccumulatorType"}

    @property
    def window(self) -> Window:
        return window_of(self.input.shape[1:-1], self.weight.shape[1:-1], self.stride, self.dilation, self.pad)

    @property
    def picture(self) -> WindowPicture | None:
        has_window = self.input.rank == self.weight.rank == len(self.stride) + 2
        return window_picture(self.window, self.output) if has_window else None

    def findings(self) -> Iterator[Finding]:
        yield from zero_point_findings(self.input_zp, self.input.dtype, rule="InputZeroPointNotZero")
        yield from zero_point_findings(self.weight_zp, self.weight.dtype, rule="WeightZeroPointNotZero")
        yield from within("pad", self.pad, 0, rule="PadSmallerZero", picture=self.picture)
        yield from within("stride", self.stride, 1, rule="StrideSmallerOne", picture=self.picture)
        yield from within("dilation", self.dilation, 1, rule="DilationSmallerOne", picture=self.picture)

    def shape_findings(self) -> Iterator[Finding]:
        picture = window_picture(self.window, self.output)
        uneven = list(steps_evenly(picture, rule="ConvOutputShapeNonInteger"))
        yield from uneven or fills_output(picture, self.output, rule="ConvOutputShapeMismatch", noun="convolution")
        (length,), channels = self.bias.shape, self.output.shape[-1]
        if length != channels and not (length == 1 and self.since("0.80")):
            yield Finding(
                "ConvBiasShapeMismatch",
                f"the bias has {length} values but the output has {channels} channels",
                needs="BC = OC or BC = 1" if self.since("0.80") else "BC = OC",
                here=f"BC = {length}, OC = {channels}",
                tensors=(self.bias.name,),
            )

    def suggest(self, argument: Argument, random: np.random.Generator) -> Range | None:
        return (0, 0) if argument.slot.endswith("_zp") and argument.dtype is not INT8 else None

    def lower(self, t: Tape) -> Value:
        accumulator, dtype, bias = self.dtype_of("acc"), self.output.dtype, self.bias.playing(Role.BIAS)
        # 0.60 judges an fp16 sum almost to the bit, so its expected results fix the order of the roundings.
        is_ordered = accumulator is FLOAT16 and not self.since("0.80")
        total = convolve(
            self.input,
            self.weight,
            self.window,
            accumulator=accumulator,
            zero_points=(self.input_zp, self.weight_zp),
            summation=self.ordered_sum(bias) if is_ordered else None,
        )
        if is_ordered:
            return total
        if dtype.is_float:
            return total.cast(dtype) + bias
        t.require_within(total, dtype.min, dtype.max, "IntegerOverflow", "the accumulator")
        return self.checked(total.cast(INT64) + bias.cast(INT64), dtype, "the accumulator plus the bias")

    def ordered_sum(self, bias: Value) -> Summation:
        raise NotImplementedError


@tosa.operator("CONV2D", "Slides a bank of filters over an NHWC image and adds a bias.")
class Conv2d(Convolution):
    def ordered_sum(self, bias: Value) -> Summation:
        """Kernel rows run fastest and channels slowest; the bias comes last."""
        return lambda products: p.sum_in_order(_flat(products.transpose((0, 1, 2, 3, 6, 5, 4)), 4)) + bias


@tosa.operator("CONV3D", "Slides a bank of filters through an NDHWC volume and adds a bias.")
class Conv3d(Convolution):
    input = Operand("N ID IH IW IC", "in")
    weight = Operand("OC KD KH KW IC", "weight")
    output = Result("N OD OH OW OC", "out")
    pad = Attribute(Ints, parts="front back top bottom left right")
    stride = Attribute(Ints, parts="d y x")
    dilation = Attribute(Ints, parts="d y x")

    def ordered_sum(self, bias: Value) -> Summation:
        """The bias comes first, then the products in the weights' own order."""

        def add_up(products: Value) -> Value:
            start = bias.reshape((bias.size, 1)).broadcast_to((*products.shape[:5], 1))
            return p.sum_in_order(p.Concat(5)(start, _flat(products, 5)))

        return add_up


def _flat(products: Value, kept: int) -> Value:
    return products.reshape((*products.shape[:kept], prod(products.shape[kept:])))
