"""The arithmetic of block scaling, in which a real number is a value times the scale of its block."""

from collections.abc import Sequence
from math import floor, log2
from typing import Any, ClassVar

import numpy as np

from opscope_engine.dialects.tosa.block_rules import TYPE_FORM_RULE, has_whole_blocks
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.dtypes import FLOAT8_E4M3, FLOAT8_E8M0, FLOAT64, DType
from opscope_engine.ir.findings import Broken
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Combine, Rounding
from opscope_engine.tape.roles import Role


def real_values(values: Value, scales: Value | None) -> Value:
    """Exact, in float64. A tensor without scales is real as it is."""
    if scales is None:
        return values
    factors = _for_each_element(scales.playing(Role.BLOCK_SCALE))
    return values.cast(FLOAT64) * factors.cast(FLOAT64)


def quantize_blocks(x: Value, dtype: DType) -> tuple[Value, Value]:
    """Values of the type, and for each block the smallest scale with which none of them overflows."""
    x = x.cast(FLOAT64)
    largest = p.Reduce(Combine.MAX)(abs(_in_blocks(x)))
    excess = largest / _overflow_threshold(dtype)
    power = p.binade(excess) * 2
    if dtype is FLOAT8_E4M3:  # whose largest value is even, so that the threshold itself still rounds down to it
        power = p.where(p.equal(power, excess * 2), excess, power)
    power = p.minimum(p.maximum(power, FLOAT8_E8M0.min), FLOAT8_E8M0.max)
    scales = p.where(largest < np.inf, power, np.nan).cast(FLOAT8_E8M0).playing(Role.BLOCK_SCALE)
    values = x / _for_each_element(scales).cast(FLOAT64)
    return values.cast(dtype, x.tape.role(Role.ROUNDING, Rounding.NEAREST_EVEN)), scales


class MovesValues(TosaOperator):
    """An operator that puts values in other places. A block-scaled value takes its scale along."""

    # The slots whose values are moved. The scales of each are in the slot of its name with "_scale".
    moved: ClassVar[tuple[str, ...]] = ("input1",)

    def move(self, t: Tape) -> Value:
        raise NotImplementedError

    def lower(self, t: Tape) -> Value | Sequence[Value]:
        if len(self.outputs) == 1:
            return self.move(t)
        scales = {slot: _for_each_element_of(self.bound[f"{slot}_scale"]) for slot in self.moved}
        values, scale_of_each = self.move(t), self.rebound(scales).move(t)
        # No rule has seen a shape that the file leaves open.
        result = Argument(values, self.outputs[0].slot, self.outputs[0].tensor)
        for finding in has_whole_blocks(result, rule=TYPE_FORM_RULE):
            raise Broken(finding)
        return values, _in_blocks(scale_of_each).move_axis(-1, 0)[0]


def _in_blocks(x: Value) -> Value:
    return x.reshape((*x.shape[:-1], x.shape[-1] // BLOCK_SIZE, BLOCK_SIZE))


def _for_each_element(scales: Value) -> Value:
    repeated = scales.reshape((*scales.shape, 1)).broadcast_to((*scales.shape, BLOCK_SIZE))
    return repeated.reshape((*scales.shape[:-1], scales.shape[-1] * BLOCK_SIZE))


def _for_each_element_of(bound: Any) -> Any:
    return tuple(map(_for_each_element, bound)) if isinstance(bound, tuple) else _for_each_element(bound)


def _overflow_threshold(dtype: DType) -> float:
    """Halfway from the type's largest value to the next that a wider exponent would allow."""
    return float(dtype.max + 2.0 ** (floor(log2(dtype.max)) - dtype.fraction_bits - 1))
