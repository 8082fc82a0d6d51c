"""Operations that put a border around a tensor."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.nnapi.base import F16, F32, I32, QUANT8, UP_TO_4, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.quantization import same_quantization
from opscope_engine.dtypes import Array
from opscope_engine.findings import Finding
from opscope_engine.formulas.layout import pad
from opscope_engine.ports import Argument
from opscope_engine.rules.values import within
from opscope_engine.signature import Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value


@nnapi.operator("PAD_V2", "Surrounds a tensor with a given value.")
class PadV2(NnapiOperator):
    input = Operand(rank=UP_TO_4)
    paddings = Operand("axis 2", I32)
    pad_value = Operand(type="value", rank=0)
    output = Result(rank=UP_TO_4)
    types = TypeTable("T value", f"{F32} FLOAT32", f"{F16} FLOAT16", f"{QUANT8} INT32")

    def shape_findings(self) -> Iterator[Finding]:
        yield from same_quantization(self.input, self.output)
        rows, rank = self.paddings.shape[0], self.input.rank
        if rows != rank:
            message = f"paddings has {rows} rows but the input has rank {rank}"
            needs, here = "shape(paddings) = [rank(input), 2]", f"shape(paddings) = {list(self.paddings.shape)}"
            yield Finding("OperandShapeMismatch", message, needs, here, (self.paddings.name,))
        yield from within("paddings", self.paddings.ints(), 0, rule="PadSmallerZero")
        if (dtype := self.input.dtype).is_integer and self.pad_value.dtype.is_integer:
            yield from within("pad_value", self.pad_value.ints()[0], dtype.min, dtype.max, rule="PadValueOutOfRange")

    def suggest(self, argument: Argument, random: np.random.Generator) -> Array | None:
        """Paddings that give the declared output."""
        if argument is not self.paddings or self.output.rank != self.input.rank:
            return None
        growth = np.subtract(self.output.shape, self.input.shape)
        return np.stack([growth // 2, growth - growth // 2], axis=1)

    def lower(self, t: Tape) -> Value:
        return pad(self.input, self.paddings.read().tolist(), self.pad_value.cast(self.input.dtype))
