"""Where in its operands a primitive finds what some of its elements are made of.

An offset is an element's number in row-major order. Following offsets costs as much as the elements that are asked for,
however large their tensors are.
"""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from opscope_engine.ir.dtypes import Array, Mask, Shape
from opscope_engine.ir.window import Window
from opscope_engine.tape import Step
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.base import Pointwise
from opscope_engine.tape.primitives.movement import Identity

# Gives a step's values at some offsets.
Lookup = Callable[[int, Array], Array]


class Move(NamedTuple):
    """A copy from these `offsets` of a step. `mask` picks, of the offsets that were asked for, those that it fills."""

    step: int
    offsets: Array
    mask: Mask


def coordinates(offsets: Array, shape: Shape) -> list[Array]:
    return list(np.unravel_index(offsets, shape)) if shape else []


def offsets_of(axes: list[Array], shape: Shape, like: Array) -> Array:
    """Coordinates are aligned with the last axis and broadcast. `like` has the shape that no coordinates give."""
    offsets = np.zeros(like.shape, np.int64)
    for axis, size in zip(axes[len(axes) - len(shape) :], shape, strict=True):
        offsets = offsets * size + axis if size > 1 else offsets
    return offsets


def broadcast_offsets(step: Step, offsets: Array) -> list[Array]:
    """For each operand, the offsets that broadcast to these."""
    axes = coordinates(offsets, step.types.result.shape)
    return [offsets_of(axes, operand.shape, offsets) for operand in step.types.operands]


def moves(step: Step, offsets: Array, values: Lookup) -> list[Move] | None:
    """For a primitive that only copies elements, where it copies these from."""
    shape, source = step.types.result.shape, step.types.operands[0].shape

    def move_from(found: Array, mask: Mask | bool = True, operand: int = 0) -> Move:
        mask = np.broadcast_to(mask, offsets.shape)
        return Move(step.operands[operand], found[mask], mask)

    if isinstance(step.primitive, Identity | p.Reshape):
        return [move_from(offsets)]
    axes = coordinates(offsets, shape)
    match step.primitive:
        case p.Broadcast():
            pass
        case p.Transpose(order):
            axes = [axes[order.index(axis)] for axis in range(len(order))]
        case p.Slice(ranges):
            axes = [kept.start + axis * kept.step for axis, kept in zip(axes, ranges, strict=True)]
        case p.Take(taken):
            indices = values(step.operands[1], index_offsets(step, taken, offsets))
            chosen = np.clip(indices.astype(np.int64), 0, source[taken] - 1)
            axes[taken : taken + step.types.operands[1].rank] = [chosen]
        case p.Pad(widths):
            axes = [axis - before for axis, (before, _) in zip(axes, widths, strict=True)]
            inside = np.all([(axis >= 0) & (axis < size) for axis, size in zip(axes, source, strict=True)], axis=0)
            return [move_from(offsets_of(axes, source, offsets), inside), move_from(np.zeros_like(offsets), ~inside, 1)]
        case p.Concat(joined):
            parts = []
            for number, part in enumerate(step.types.operands):
                inside = (axes[joined] >= 0) & (axes[joined] < part.shape[joined])
                parts.append(move_from(offsets_of(axes, part.shape, offsets), inside, number))
                axes[joined] = axes[joined] - part.shape[joined]
            return parts
        case p.where:
            condition, chosen, otherwise = broadcast_offsets(step, offsets)
            holds = values(step.operands[0], condition)
            return [move_from(chosen, holds, 1), move_from(otherwise, ~holds, 2)]
        case _:
            return None
    return [move_from(offsets_of(axes, source, offsets))]


def selector_of(step: Step, offsets: Array) -> tuple[int, Array] | None:
    """The step and offsets of the indices or conditions that say what a moving primitive copies."""
    if isinstance(step.primitive, p.Take):
        return step.operands[1], index_offsets(step, step.primitive.axis, offsets)
    return (step.operands[0], broadcast_offsets(step, offsets)[0]) if step.primitive is p.where else None


def index_offsets(step: Step, taken: int, offsets: Array) -> Array:
    indices = step.types.operands[1]
    return np.asarray(offsets // prod(step.types.result.shape[taken + indices.rank :]) % indices.size)


def terms(step: Step, offsets: Array) -> list[Array] | None:
    """For a primitive that computes: each operand's offsets, with a row for each offset that was asked for."""
    source = step.types.operands[0].shape
    match step.primitive:
        case Pointwise():
            return [found[:, None] for found in broadcast_offsets(step, offsets)]
        case p.Reduce():
            return [offsets[:, None] * source[-1] + np.arange(source[-1])]
        case p.Pool(_, window):
            return [_window_cells(step, window, offsets) * source[-1] + offsets[:, None] % source[-1]]
        case p.Conv(window, groups):
            channels, *_, depth = weight = step.types.operands[1].shape
            channel, size = offsets[:, None] % channels, prod(weight[1:])
            first = _window_cells(step, window, offsets) * source[-1] + channel // (channels // groups) * depth
            x = (first[..., None] + np.arange(depth)).reshape(len(offsets), size)
            zero_point = np.zeros_like(channel)
            return [x, channel * size + np.arange(size), zero_point, zero_point]
    return None


def _window_cells(step: Step, window: Window, offsets: Array) -> Array:
    """The pixels under each offset's window, numbered through [batch, *spatial] of the padded input."""
    batch, *positions, _ = coordinates(offsets, step.types.result.shape)
    cells = batch[:, None]
    for axis, position, size in zip(window, positions, step.types.operands[0].shape[1:], strict=False):
        along = position[:, None] * axis.stride + np.arange(axis.kernel) * axis.dilation
        cells = (cells[..., None] * size + along[:, None]).reshape(len(offsets), -1)
    return np.asarray(cells)
