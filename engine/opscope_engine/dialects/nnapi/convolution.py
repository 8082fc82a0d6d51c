"""Convolutions."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.nnapi.base import F16, F32, I32, Q8, Q8_PER_CHANNEL, Q8_SIGNED, nnapi
from opscope_engine.dialects.nnapi.quantization import (
    bias_quantization,
    fused_activation,
    is_quantized,
    quantization_of,
    real,
    requantized,
    stored,
)
from opscope_engine.dialects.nnapi.windows import EXPLICIT, IMPLICIT, Windowed
from opscope_engine.dtypes import FLOAT64, INT32, INT64
from opscope_engine.findings import Finding
from opscope_engine.formulas.convolution import convolve
from opscope_engine.roles import Role
from opscope_engine.rules.values import within
from opscope_engine.signature import Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value


@nnapi.operator("CONV_2D", "Slides a bank of filters over an image, adds a bias and applies an activation.")
class Conv2d(Windowed):
    input = Operand("N IH IW IC")
    filter = Operand("OC KH KW IC", "filter")
    bias = Operand("OC", "bias")
    activation = fused_activation()
    output = Result("N OH OW OC")
    forms = tuple(
        f"input filter bias {padding} stride_w stride_h activation | layout | dilation_w dilation_h"
        for padding in (EXPLICIT, IMPLICIT)
    )
    types = TypeTable(
        "T filter bias",
        f"{F32} {F32} {F32}",
        f"{F16} {F16} {F16}",
        f"{Q8} {Q8}|{Q8_PER_CHANNEL} {I32}",
        f"{Q8_SIGNED} {Q8_SIGNED}|{Q8_PER_CHANNEL} {I32}",
    )

    def shape_findings(self) -> Iterator[Finding]:
        yield from self.window_findings(self.window(self.input, self.filter.shape[1:3]), self.output, "convolution")
        yield from bias_quantization(self.input, self.filter, self.bias)
        yield from within("channelDim", quantization_of(self.filter).axis or 0, 0, 0, rule="WrongChannelDimension")

    def lower(self, t: Tape) -> Value:
        image, window = self.channels_last(self.input), self.window(self.input, self.filter.shape[1:3])
        if not is_quantized(self.input):
            total = convolve(image, self.filter, window, accumulator=FLOAT64) + real(self.bias).playing(Role.BIAS)
            return self.in_layout(stored(total, self.output, self.activation))
        inputs, weights = quantization_of(self.input), quantization_of(self.filter)
        total = convolve(
            image, self.filter, window, accumulator=INT32, zero_points=(inputs.zero_point, weights.zero_point)
        )
        total = total.cast(INT64) + self.bias.playing(Role.BIAS).cast(INT64)
        scales = inputs.scales[0] * np.array(weights.scales)
        return self.in_layout(requantized(total, scales, self.output, self.activation))
