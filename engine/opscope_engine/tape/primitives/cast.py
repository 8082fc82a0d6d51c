"""Conversions between types, and fixed-point scaling."""

import numpy as np

from opscope_engine.ir.dtypes import BOOL, INT64, Array, DType, TensorType
from opscope_engine.ir.rounding import Rounding, round_float, round_whole
from opscope_engine.tape.primitives.base import Pointwise, Types, broadcast_shapes
from opscope_engine.tape.primitives.narrowing import Overflow, emit_narrow, emit_round_float, emit_round_whole, narrow
from opscope_engine.tape.primitives.wires import Circuit, Wire


class Cast(Pointwise, frozen=True):
    """Anything but zero is true, and NaN becomes the integer 0.

    An integer beyond 2^53 becomes the nearest float64 first, unless it goes to the nearest float32.
    """

    dtype: DType
    rounding: Rounding
    overflow: Overflow

    def result(self, *operands: TensorType) -> TensorType:
        return TensorType(self.dtype, operands[0].shape)

    def numpy(self, types: Types, *operands: Array) -> Array:
        (x,), source, target = operands, types.operands[0].dtype, types.result.dtype
        saturates = self._saturates(source, target)
        if target is BOOL:
            return np.asarray(x != 0)
        if target.is_float:
            x = np.clip(x.astype(np.float64), target.min, target.max) if saturates else x
            return round_float(x, target, self.rounding)
        if source.is_float:
            bound = self._whole_type(target)
            whole = round_whole(np.nan_to_num(x.astype(np.float64), nan=0), self.rounding)
            held = np.clip(whole, bound.min, _float_below(bound.max)).astype(bound.carrier)
            x = np.where(whole >= float(bound.max), bound.carrier(bound.max), held)
        elif saturates:
            x = np.clip(x, max(source.min, target.min), min(source.max, target.max))
        return narrow(x, target)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        (x,), source, target = operands, types.operands[0].dtype, types.result.dtype
        saturates = self._saturates(source, target)
        if target is BOOL:
            return g("Not", g("Equal", x, 0))
        if target.is_float:
            x = g("Clip", g.cast(x, np.float64), target.min, target.max) if saturates else x
            return emit_round_float(g, x, target, self.rounding)
        if source.is_float:
            bound, x = self._whole_type(target), g.cast(x, np.float64)
            whole = emit_round_whole(g, g.where(g("IsNaN", x), 0, x), self.rounding)
            held = g.cast(g("Clip", whole, bound.min, _float_below(bound.max)), bound.carrier)
            x = held if bound.bits < 64 else g.where(g("GreaterOrEqual", whole, float(bound.max)), bound.max, held)
        elif source.min >= target.min and source.max <= target.max:
            return g.cast(x, target.carrier)
        elif saturates:
            x = g("Clip", x, max(source.min, target.min), min(source.max, target.max))
        return g.cast(x, target.carrier) if saturates else emit_narrow(g, x, target)

    def _saturates(self, source: DType, target: DType) -> bool:
        can_overflow = source.is_float or source.min < target.min or source.max > target.max
        return can_overflow and self.overflow is Overflow.SATURATE

    def _whole_type(self, target: DType) -> DType:
        """The type in which a rounded float saturates before it is narrowed."""
        return target if self.overflow is Overflow.SATURATE or target.bits == 64 else INT64


def _float_below(limit: int) -> float:
    return float(limit) if float(limit) <= limit else float(np.nextafter(float(limit), 0))


class Rescale(Pointwise, frozen=True):
    """(value, multiplier, shift) gives value * multiplier / 2^shift as an int64, with the shift held to 1..62."""

    rounding: Rounding

    def result(self, *operands: TensorType) -> TensorType:
        return TensorType(INT64, broadcast_shapes(*(operand.shape for operand in operands)))

    def numpy(self, types: Types, *operands: Array) -> Array:
        value, multiplier, shift = (operand.astype(np.int64, copy=False) for operand in operands)
        product, shift = value * multiplier, np.clip(shift, 1, 62)
        half = np.int64(1) << (shift - 1)
        match self.rounding:
            case Rounding.NEAREST_UP:
                nudge = half
            case Rounding.DOUBLE:
                nudge = half + np.where(shift > 31, np.where(value < 0, -1 << 30, 1 << 30), 0)
            case Rounding.NEAREST_AWAY:
                nudge = half - (product < 0)
            case Rounding.NEAREST_EVEN:
                nudge = half - 1 + ((product >> shift) & 1)
            case Rounding.TOWARD_ZERO:
                nudge = np.where(product < 0, 2 * half - 1, 0)
            case Rounding.DOWN:
                nudge = np.zeros_like(half)
        return np.asarray((product + nudge) >> shift)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        value, multiplier, shift = (g.cast(operand, np.int64) for operand in operands)
        product, shift = g("Mul", value, multiplier), g("Clip", shift, 1, 62)
        half = g.shift_left(g.constant(1, np.int64), g("Sub", shift, 1))

        def flag(comparison: str, x: Wire, bound: int) -> Wire:
            return g.cast(g(comparison, x, bound), np.int64)

        match self.rounding:
            case Rounding.NEAREST_UP:
                nudge = half
            case Rounding.DOUBLE:
                # A negative value moves 2^31 less than a positive one, and bit 31 of an int32 says which it is.
                away = g("Mul", flag("Greater", shift, 31), 1 << 30)
                signed = value if operands[0].carrier is np.int32 else g("Clip", value, -1, 0)
                product = g("Sub", product, g("BitwiseAnd", signed, g("Add", away, away)))
                nudge = g("Add", half, away)
            case Rounding.NEAREST_AWAY:
                nudge = g("Sub", half, flag("Less", product, 0))
            case Rounding.NEAREST_EVEN:
                is_odd = g("BitwiseAnd", g.shift_right(product, shift), 1)
                nudge = g("Add", g("Sub", half, 1), is_odd)
            case Rounding.TOWARD_ZERO:
                nudge = g("Mul", flag("Less", product, 0), g("Sub", g("Add", half, half), 1))
            case Rounding.DOWN:
                return g.shift_right(product, shift)
        return g.shift_right(product, shift, nudge)
