"""The one sum of products behind every convolution and matrix product."""

from math import prod

import numpy as np

from opscope_engine.ir.dtypes import Array, DType, Mask, TensorType
from opscope_engine.ir.window import Window
from opscope_engine.tape.primitives.base import Primitive, Types
from opscope_engine.tape.primitives.byte_convolution import emit_in_bytes, fits_bytes
from opscope_engine.tape.primitives.narrowing import emit_narrow, narrow
from opscope_engine.tape.primitives.reduction import Combine, Pool, Reduce, cumulative_sum, taps, under_windows
from opscope_engine.tape.primitives.wires import Circuit, Wire


def largest_sum(x: TensorType, weight: TensorType, x_zero: TensorType, weight_zero: TensorType) -> int:
    """A bound, from the types alone, on the magnitude of an integer Conv's result."""

    def reach(values: DType, zero: DType) -> int:
        return int(max(values.max - zero.min, zero.max - values.min))

    return prod(weight.shape[1:]) * reach(x.dtype, x_zero.dtype) * reach(weight.dtype, weight_zero.dtype)


class Conv(Primitive, frozen=True):
    """(x, weight, x_zero, weight_zero) gives the sum of (x - x_zero) * (weight - weight_zero) over each window.

    x is [batch, *spatial, channel] and already padded; weight is [output channel, *kernel, channel in its group].
    Integer sums are exact until they wrap in `dtype`. Floats are summed in float64 and rounded once.
    """

    window: Window
    groups: int
    dtype: DType
    is_exact = False

    def result(self, *operands: TensorType) -> TensorType:
        x, weight = operands[:2]
        if x.shape[-1] != weight.shape[-1] * self.groups or weight.shape[0] % self.groups:
            raise ValueError(f"weights {weight.shape} in {self.groups} groups do not fit an input {x.shape}")
        return TensorType(self.dtype, (x.shape[0], *(axis.positions for axis in self.window), weight.shape[0]))

    def numpy(self, types: Types, *operands: Array) -> Array:
        x, weight, x_zero, weight_zero = (operand.astype(self._wide(types)) for operand in operands)
        rows, columns, depth = self._matrix_sizes(types)
        x = np.moveaxis((x - x_zero).reshape(*x.shape[:-1], self.groups, depth), -2, 0)
        weight = (weight - weight_zero).reshape(self.groups, columns, len(taps(self.window)), depth)
        total = np.zeros((self.groups, rows, columns), x.dtype)
        for tap, cells in enumerate(taps(self.window)):
            patch = x[(slice(None), slice(None), *cells)].reshape(self.groups, rows, depth)
            total += (np.multiply if depth == 1 else np.matmul)(patch, weight[:, :, tap].swapaxes(1, 2))
        total = total.swapaxes(0, 1).reshape(types.result.shape)
        return narrow(total if self.dtype.is_float else total.astype(np.int64), types.result.dtype)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        if types.operands[1].size == 0:
            return g.full(types.result.shape, 0, types.result.dtype.carrier)
        if self.dtype.is_integer and fits_bytes(*types.operands):
            return emit_narrow(g, emit_in_bytes(g, self.window, self.groups, types, *operands), self.dtype)
        total = self._emit_taps(g, types, *operands)
        return emit_narrow(g, total if self.dtype.is_float else g.cast(total, np.int64), types.result.dtype)

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        x, weight, *zero_points = operands
        groups = wanted.reshape(*wanted.shape[:-1], self.groups, -1).any(axis=-1)
        channels = np.asarray(wanted.reshape(-1, len(weight)).any(axis=0))
        return [
            under_windows(np.repeat(groups, weight.shape[-1], axis=-1), self.window, x),
            np.broadcast_to(channels.reshape(-1, *(1,) * (weight.ndim - 1)), weight.shape),
            *(np.full(zero.shape, wanted.any() and weight.size > 0) for zero in zero_points),
        ]

    def _emit_taps(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        """One product for each kernel element: of matrices or, where a group has one channel, of elements."""
        x, weight, x_zero, weight_zero = (g.cast(operand, self._wide(types)) for operand in operands)
        (rows, columns, depth), last, cells = self._matrix_sizes(types), len(self.window) + 1, taps(self.window)
        x_shape, weight_shape = (
            (*types.operands[0].shape[:-1], self.groups, depth),
            (self.groups, columns, len(cells), depth),
        )
        x, weight = g("Sub", x, x_zero), g.reshape(g("Sub", weight, weight_zero), weight_shape)
        if depth == 1:  # the channels stay last, so that a patch is copied in long runs
            product, first_axis = "Mul", 1
            patch_shape, shape, order = (rows, self.groups, 1), (rows, self.groups, columns), (0, 1, 2)
            weight = g.transpose(weight, weight_shape, (2, 3, 0, 1))
        else:
            product, first_axis = "MatMul", 2
            patch_shape, shape, order = (self.groups, rows, depth), (self.groups, rows, columns), (1, 0, 2)
            x = g.transpose(g.reshape(x, x_shape), x_shape, (last, *range(last), last + 1))
            weight = g.transpose(weight, weight_shape, (2, 0, 3, 1))
        axes, strides = list(range(first_axis, first_axis + len(self.window))), [axis.stride for axis in self.window]

        def add_tap(total: Wire, starts: Wire, stops: Wire, matrix: Wire) -> Wire:
            patch = g.reshape(g("Slice", x, starts, stops, axes, strides), patch_shape)
            return g("Add", total, g(product, patch, matrix))

        starts = g.constant([[part.start for part in tap] for tap in cells], np.int64)
        stops = g.constant([[part.stop for part in tap] for tap in cells], np.int64)
        total = g.fold(add_tap, g.full(shape, 0, x.carrier), starts, stops, weight)
        return g.reshape(g.transpose(total, shape, order), types.result.shape)

    def _wide(self, types: Types) -> type[np.generic]:
        """float64 products are far faster than int64 ones, and exact below 2^53."""
        return np.float64 if self.dtype.is_float or largest_sum(*types.operands) < 1 << 53 else np.int64

    def _matrix_sizes(self, types: Types) -> tuple[int, int, int]:
        *positions, channels = types.result.shape
        return prod(positions), channels // self.groups, types.operands[1].shape[-1]


def is_sum(primitive: Primitive | None) -> bool:
    is_combination = isinstance(primitive, Reduce | Pool) and primitive.combine is Combine.SUM
    return is_combination or isinstance(primitive, Conv) or primitive is cumulative_sum
