"""Primitives that combine many elements of one tensor. Floats are combined in float64 and rounded once."""

from enum import Enum
from functools import partial, reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np

from opscope_engine.ir.dtypes import INT64, Array, DType, Mask, TensorType
from opscope_engine.ir.window import Window, WindowAxis
from opscope_engine.tape.primitives.base import Primitive, Types
from opscope_engine.tape.primitives.narrowing import emit_narrow, narrow
from opscope_engine.tape.primitives.wires import Circuit, Wire


class Combine(Enum):
    """A NaN wins MAX and MIN."""

    SUM = (np.add, "Add")
    PRODUCT = (np.multiply, "Mul")
    MAX = (np.maximum, "Max")
    MIN = (np.minimum, "Min")

    def __init__(self, ufunc: np.ufunc, onnx_op: str) -> None:
        self.ufunc, self.onnx_op = ufunc, onnx_op

    @property
    def selects(self) -> bool:
        return self in (Combine.MAX, Combine.MIN)

    def neutral(self, dtype: DType) -> Any:
        low, high = (-np.inf, np.inf) if dtype.is_float else (dtype.min, dtype.max)
        return {Combine.SUM: 0, Combine.PRODUCT: 1, Combine.MAX: low, Combine.MIN: high}[self]

    def carrier(self, dtype: DType) -> type[np.generic]:
        if dtype.is_float and not self.selects:
            return np.float64
        return np.int32 if dtype.carrier is np.bool_ else dtype.carrier


class Reduce(Primitive, frozen=True):
    """Combines the last axis away."""

    combine: Combine

    @property
    def is_exact(self) -> bool:  # type: ignore[override]
        return self.combine.selects

    def result(self, *operands: TensorType) -> TensorType:
        return TensorType(operands[0].dtype, operands[0].shape[:-1])

    def numpy(self, types: Types, *operands: Array) -> Array:
        dtype = types.result.dtype
        wide = self.combine.carrier(dtype)
        return narrow(self.combine.ufunc.reduce(operands[0], -1, wide, initial=self.combine.neutral(dtype)), dtype)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        (dtype, shape), count = types.result, types.operands[0].shape[-1]
        x = g.cast(operands[0], self.combine.carrier(dtype))
        if count == 0:
            x = g.full(shape, self.combine.neutral(dtype), x.carrier)
        elif self.combine is Combine.SUM:
            # ReduceSum saturates an int32, and adds int64s as doubles.
            x = g("MatMul", x, g.full([count], 1, x.carrier))
        elif self.combine.selects and x.carrier not in (np.int64, np.uint64):
            x = _emit_selection(g, x, self.combine)
        else:
            x = g.reshape(_emit_halving(g, x, self.combine, len(shape), count), shape)
        return emit_narrow(g, x, dtype)

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        return [np.broadcast_to(wanted[..., None], operands[0].shape)]


def _emit_selection(g: Circuit, x: Wire, combine: Combine) -> Wire:
    best = g(f"Reduce{combine.onnx_op}", x, [-1], keepdims=0)
    if not issubclass(x.carrier, np.floating):
        return best
    # Whether onnxruntime's reductions see a NaN depends on where it sits.
    return g.where(g("Greater", g("ReduceMax", g.cast(g("IsNaN", x), np.int32), [-1], keepdims=0), 0), np.nan, best)


def _emit_halving(g: Circuit, x: Wire, combine: Combine, axis: int, count: int) -> Wire:
    """By elementwise nodes, which wrap and have every carrier."""
    while count > 1:
        half = count // 2
        parts = [g.slice(x, axis, slice(start, start + half)) for start in (0, half)]
        odd = [g.slice(x, axis, slice(count - 1, count))] if count % 2 else []
        x = g(combine.onnx_op, *parts)
        x, count = g("Concat", x, *odd, axis=-1) if odd else x, count - half
    return x


class SumInOrder(Reduce, frozen=True):
    """Adds up the last axis from first to last, rounding after each addition as a narrow accumulator does."""

    def numpy(self, types: Types, *operands: Array) -> Array:
        total = np.zeros(types.result.shape, types.result.dtype.carrier)
        for term in np.moveaxis(operands[0], -1, 0):
            total = narrow(total + term, types.result.dtype)
        return total

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        (dtype, shape), count = types.result, types.operands[0].shape[-1]
        start = g.full([prod(shape)], 0, dtype.carrier)
        if count == 0:
            return g.reshape(start, shape)
        terms = g("Transpose", g.reshape(operands[0], (-1, count)))
        return g.reshape(g.fold(lambda total, term: emit_narrow(g, g("Add", total, term), dtype), start, terms), shape)


class CumulativeSum(Primitive, frozen=True):
    """Running totals along the last axis."""

    is_exact = False

    def result(self, *operands: TensorType) -> TensorType:
        return operands[0]

    def numpy(self, types: Types, *operands: Array) -> Array:
        return narrow(np.cumsum(operands[0], -1, Combine.SUM.carrier(types.result.dtype)), types.result.dtype)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        x = g.cast(operands[0], np.float64 if types.result.dtype.is_float else np.int64)
        return emit_narrow(g, g("CumSum", x, g.constant(-1, np.int64)), types.result.dtype)

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        return [np.logical_or.accumulate(wanted[..., ::-1], -1)[..., ::-1]]


class Pool(Primitive, frozen=True):
    """Combines each window of [batch, *spatial, channel], which is already padded."""

    combine: Combine
    window: Window

    @property
    def is_exact(self) -> bool:  # type: ignore[override]
        return self.combine.selects

    def result(self, *operands: TensorType) -> TensorType:
        dtype, shape = operands[0]
        return TensorType(dtype, (shape[0], *(axis.positions for axis in self.window), shape[-1]))

    def numpy(self, types: Types, *operands: Array) -> Array:
        x = operands[0].astype(self.combine.carrier(types.result.dtype), copy=False)
        for number, axis in enumerate(self.window, 1):
            leading = (slice(None),) * number
            x = reduce(self.combine.ufunc, (x[(*leading, axis.tap(tap))] for tap in range(axis.kernel)))
        return narrow(x, types.result.dtype)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        x = g.cast(operands[0], self.combine.carrier(types.result.dtype))
        for number, axis in enumerate(self.window, 1):
            x = self._emit_axis(g, x, number, axis)
        return emit_narrow(g, x, types.result.dtype)

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        return [under_windows(wanted, self.window, operands[0])]

    def _emit_axis(self, g: Circuit, runs: Wire, number: int, axis: WindowAxis) -> Wire:
        """Combines runs of 1, 2, 4... taps, and takes one run for each bit of the kernel's size."""
        parts = []
        for bit in range(axis.kernel.bit_length()):
            if bit:
                gap = axis.dilation << (bit - 1)
                halves = (g.slice(runs, number, cells) for cells in (slice(0, -gap), slice(gap, INT64.max)))
                runs = g(self.combine.onnx_op, *halves)
            if axis.kernel >> bit & 1:
                parts.append(g.slice(runs, number, axis.tap(axis.kernel % (1 << bit))))
        return reduce(partial(g, self.combine.onnx_op), parts)


def taps(window: Window) -> list[tuple[slice, ...]]:
    """For each kernel element, in row-major order, the cells of the padded input that it meets."""
    return list(product(*([axis.tap(tap) for tap in range(axis.kernel)] for axis in window)))


def under_windows(wanted: Mask, window: Window, padded: Array) -> Mask:
    used = np.zeros(padded.shape, bool)
    for cells in taps(window):
        used[(slice(None), *cells)] |= wanted
    return used


sum_in_order = SumInOrder(Combine.SUM)
cumulative_sum = CumulativeSum()
