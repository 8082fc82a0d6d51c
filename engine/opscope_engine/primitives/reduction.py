"""Primitives that combine many elements of one tensor. Floats are combined in float64 and rounded once."""

from dataclasses import dataclass
from enum import Enum
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from opscope_engine.dtypes import Array, DType, Mask, TensorType
from opscope_engine.primitives.base import Primitive, Types
from opscope_engine.primitives.narrowing import emit_narrow, narrow
from opscope_engine.primitives.wires import Circuit, Wire
from opscope_engine.window import Window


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


@dataclass(frozen=True)
class Reduce(Primitive):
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
        # Halving by elementwise nodes: onnxruntime's own reductions saturate integers and lose NaNs.
        (dtype, shape), count = types.result, types.operands[0].shape[-1]
        x = g.cast(operands[0], self.combine.carrier(dtype))
        if count == 0:
            x = g("Expand", g.constant(self.combine.neutral(dtype), x.carrier), list(shape))
        while count > 1:
            half = count // 2
            parts = [g.slice(x, len(shape), slice(start, start + half)) for start in (0, half)]
            odd = [g.slice(x, len(shape), slice(count - 1, count))] if count % 2 else []
            x = g(self.combine.onnx_op, *parts)
            x, count = g("Concat", x, *odd, axis=-1) if odd else x, count - half
        return emit_narrow(g, g.reshape(x, shape), dtype)

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        return [np.broadcast_to(wanted[..., None], operands[0].shape)]


class SumInOrder(Reduce):
    """Adds up the last axis from first to last, rounding after each addition as a narrow accumulator does."""

    def __init__(self) -> None:
        super().__init__(Combine.SUM)

    def numpy(self, types: Types, *operands: Array) -> Array:
        total = np.zeros(types.result.shape, types.result.dtype.carrier)
        for term in np.moveaxis(operands[0], -1, 0):
            total = narrow(total + term, types.result.dtype)
        return total

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        dtype, shape = types.result
        total = g("Expand", g.constant(0, dtype.carrier), list(shape))
        for position in range(types.operands[0].shape[-1]):
            term = g("Gather", operands[0], g.constant(position, np.int64), axis=-1)
            total = emit_narrow(g, g("Add", total, term), dtype)
        return total


class CumulativeSum(Primitive):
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


@dataclass(frozen=True)
class Pool(Primitive):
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
            x = reduce(self.combine.ufunc, [x[(*leading, axis.tap(tap))] for tap in range(axis.kernel)])
        return narrow(x, types.result.dtype)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        x = g.cast(operands[0], self.combine.carrier(types.result.dtype))
        for number, axis in enumerate(self.window, 1):
            total = g.slice(x, number, axis.tap(0))
            for tap in range(1, axis.kernel):
                total = g(self.combine.onnx_op, total, g.slice(x, number, axis.tap(tap)))
            x = total
        return emit_narrow(g, x, types.result.dtype)

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        return [under_windows(wanted, self.window, operands[0])]


def taps(window: Window) -> list[tuple[slice, ...]]:
    """For each kernel element, in row-major order, the cells of the padded input that it meets."""
    return list(product(*([axis.tap(tap) for tap in range(axis.kernel)] for axis in window)))


def under_windows(wanted: Mask, window: Window, padded: Array) -> Mask:
    used = np.zeros(padded.shape, bool)
    for cells in taps(window):
        used[(slice(None), *cells)] |= wanted
    return used


sum_in_order = SumInOrder()
cumulative_sum = CumulativeSum()
