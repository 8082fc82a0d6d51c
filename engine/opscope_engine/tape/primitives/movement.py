"""Primitives that put elements in other places and compute nothing."""

from math import prod

import numpy as np

from opscope_engine.ir.dtypes import INT64, Array, Mask, Shape, TensorType
from opscope_engine.tape.primitives.base import Primitive, Types, broadcast_shapes, one_dtype
from opscope_engine.tape.primitives.wires import Circuit, Wire


class Movement(Primitive, frozen=True):
    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        """Moves each element's serial number in place of its value."""
        starts = np.cumsum([0, *(operand.size for operand in operands)])
        serials = [start + np.arange(x.size).reshape(x.shape) for start, x in zip(starts, operands, strict=False)]
        used = np.zeros(starts[-1], bool)
        used[np.asarray(self.numpy(types, *serials))[wanted]] = True
        return [part.reshape(x.shape) for part, x in zip(np.split(used, starts[1:-1]), operands, strict=True)]


class Identity(Movement, frozen=True):
    def result(self, *operands: TensorType) -> TensorType:
        return operands[0]

    def numpy(self, types: Types, *operands: Array) -> Array:
        return operands[0]

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        return g("Identity", *operands)


class Reshape(Movement, frozen=True):
    shape: Shape

    def result(self, *operands: TensorType) -> TensorType:
        if prod(self.shape) != operands[0].size:
            raise ValueError(f"cannot reshape {operands[0].shape} to {self.shape}")
        return TensorType(operands[0].dtype, self.shape)

    def numpy(self, types: Types, *operands: Array) -> Array:
        return operands[0].reshape(self.shape)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        return g.reshape(operands[0], self.shape)


class Transpose(Movement, frozen=True):
    order: tuple[int, ...]

    def result(self, *operands: TensorType) -> TensorType:
        return TensorType(operands[0].dtype, tuple(operands[0].shape[axis] for axis in self.order))

    def numpy(self, types: Types, *operands: Array) -> Array:
        return operands[0].transpose(self.order)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        return g.transpose(operands[0], types.operands[0].shape, self.order)


class Broadcast(Movement, frozen=True):
    shape: Shape

    def result(self, *operands: TensorType) -> TensorType:
        return TensorType(operands[0].dtype, broadcast_shapes(operands[0].shape, self.shape))

    def numpy(self, types: Types, *operands: Array) -> Array:
        return np.broadcast_to(operands[0], types.result.shape)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        return g("Expand", operands[0], list(self.shape))


class Slice(Movement, frozen=True):
    """Keeps a range of indices, which may run backwards, on each axis."""

    ranges: tuple[range, ...]

    def result(self, *operands: TensorType) -> TensorType:
        return TensorType(operands[0].dtype, tuple(map(len, self.ranges)))

    def numpy(self, types: Types, *operands: Array) -> Array:
        return operands[0][tuple(slice(r.start, None if r.stop < 0 else r.stop, r.step) for r in self.ranges)]

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        return g.slice(
            operands[0], 0, *(slice(r.start, INT64.min if r.stop < 0 else r.stop, r.step) for r in self.ranges)
        )


class Pad(Movement, frozen=True):
    """(x, fill): puts a scalar before and after each axis. No width is negative."""

    widths: tuple[tuple[int, int], ...]

    def result(self, *operands: TensorType) -> TensorType:
        one_dtype(*operands)
        sizes = zip(operands[0].shape, self.widths, strict=True)
        return TensorType(operands[0].dtype, tuple(size + sum(width) for size, width in sizes))

    def numpy(self, types: Types, *operands: Array) -> Array:
        x, fill = operands
        padded = np.full(types.result.shape, fill, x.dtype)
        padded[tuple(slice(before, before + size) for size, (before, _) in zip(x.shape, self.widths, strict=True))] = x
        return padded

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        x, fill = operands
        if not self.widths:
            return x
        if types.operands[0].size == 0:
            return g("Expand", fill, list(types.result.shape))
        return g("Pad", x, [width[side] for side in (0, 1) for width in self.widths], fill)


class Concat(Movement, frozen=True):
    axis: int

    def result(self, *operands: TensorType) -> TensorType:
        one_dtype(*operands)
        shape = list(operands[0].shape)
        shape[self.axis] = sum(operand.shape[self.axis] for operand in operands)
        return TensorType(operands[0].dtype, tuple(shape))

    def numpy(self, types: Types, *operands: Array) -> Array:
        return np.concatenate(operands, self.axis)

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        return g("Concat", *operands, axis=self.axis)


class Take(Primitive, frozen=True):
    """(x, indices): replaces one axis of x by the axes of the indices, which are clamped into it.

    An empty axis gives zeros.
    """

    axis: int

    def result(self, *operands: TensorType) -> TensorType:
        x, indices = operands
        return TensorType(x.dtype, x.shape[: self.axis] + indices.shape + x.shape[self.axis + 1 :])

    def numpy(self, types: Types, *operands: Array) -> Array:
        if operands[0].size == 0:
            return np.zeros(types.result.shape, operands[0].dtype)
        return np.asarray(np.take(operands[0], operands[1].astype(np.int64), self.axis, mode="clip"))

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        if types.operands[0].size == 0:
            return g.full(types.result.shape, 0, operands[0].carrier)
        indices = g("Clip", g.cast(operands[1], np.int64), 0, types.operands[0].shape[self.axis] - 1)
        return g("Gather", operands[0], indices, axis=self.axis)

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        x, indices = operands
        used = np.zeros(x.size, bool)
        if x.size:
            used[self.numpy(types, np.arange(x.size).reshape(x.shape), indices)[wanted]] = True
        others = (*range(self.axis), *range(self.axis + indices.ndim, wanted.ndim))
        return [used.reshape(x.shape), np.asarray(wanted.any(axis=others))]


class LastWriter(Primitive, frozen=True):
    """For each of `size` places, the last position in a vector of indices that names it, or -1.

    With Take this makes a scatter whose result is defined even where indices repeat.
    """

    size: int

    def result(self, *operands: TensorType) -> TensorType:
        return TensorType(INT64, (self.size,))

    def numpy(self, types: Types, *operands: Array) -> Array:
        writers = np.full(self.size, -1)
        np.maximum.at(writers, np.clip(operands[0].astype(np.int64), 0, self.size - 1), np.arange(operands[0].size))
        return writers

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        unwritten = g.full([self.size], -1, np.int64)
        places = g("Clip", g.cast(operands[0], np.int64), 0, self.size - 1)
        positions = g("Range", g.constant(0, np.int64), types.operands[0].size, 1)
        return g("ScatterElements", unwritten, places, positions, reduction="max")

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        return [np.full(operands[0].shape, wanted.any())]


identity = Identity()
