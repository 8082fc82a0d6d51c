"""Where in its operands a primitive finds what some of its elements are made of.

A place is an element's number in row-major order. Following places costs as much as the elements that are asked for,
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

# Gives a step's values at some places.
Lookup = Callable[[int, Array], Array]


class Move(NamedTuple):
    """The `filled` ones of the places that were asked for are copies of these `places` of a step."""

    step: int
    places: Array
    filled: Mask


def coordinates(places: Array, shape: Shape) -> list[Array]:
    return list(np.unravel_index(places, shape)) if shape else []


def places_of(axes: list[Array], shape: Shape, like: Array) -> Array:
    """Coordinates are aligned with the last axis and broadcast. `like` has the shape that no coordinates give."""
    places = np.zeros(like.shape, np.int64)
    for axis, size in zip(axes[len(axes) - len(shape) :], shape, strict=True):
        places = places * size + axis if size > 1 else places
    return places


def beside(step: Step, places: Array) -> list[Array]:
    """For each operand, the places that broadcast to these."""
    axes = coordinates(places, step.types.result.shape)
    return [places_of(axes, operand.shape, places) for operand in step.types.operands]


def moves(step: Step, places: Array, values: Lookup) -> list[Move] | None:
    """For a primitive that only copies elements, where it copies these from."""
    shape, source = step.types.result.shape, step.types.operands[0].shape

    def copied(found: Array, filled: Mask | bool = True, operand: int = 0) -> Move:
        filled = np.broadcast_to(filled, places.shape)
        return Move(step.operands[operand], found[filled], filled)

    if isinstance(step.primitive, Identity | p.Reshape):
        return [copied(places)]
    axes = coordinates(places, shape)
    match step.primitive:
        case p.Broadcast():
            pass
        case p.Transpose(order):
            axes = [axes[order.index(axis)] for axis in range(len(order))]
        case p.Slice(ranges):
            axes = [kept.start + axis * kept.step for axis, kept in zip(axes, ranges, strict=True)]
        case p.Take(taken):
            indices = values(step.operands[1], index_places(step, taken, places))
            chosen = np.clip(indices.astype(np.int64), 0, source[taken] - 1)
            axes[taken : taken + step.types.operands[1].rank] = [chosen]
        case p.Pad(widths):
            axes = [axis - before for axis, (before, _) in zip(axes, widths, strict=True)]
            inside = np.all([(axis >= 0) & (axis < size) for axis, size in zip(axes, source, strict=True)], axis=0)
            return [copied(places_of(axes, source, places), inside), copied(np.zeros_like(places), ~inside, 1)]
        case p.Concat(joined):
            parts = []
            for number, part in enumerate(step.types.operands):
                inside = (axes[joined] >= 0) & (axes[joined] < part.shape[joined])
                parts.append(copied(places_of(axes, part.shape, places), inside, number))
                axes[joined] = axes[joined] - part.shape[joined]
            return parts
        case p.where:
            condition, chosen, otherwise = beside(step, places)
            holds = values(step.operands[0], condition)
            return [copied(chosen, holds, 1), copied(otherwise, ~holds, 2)]
        case _:
            return None
    return [copied(places_of(axes, source, places))]


def deciding(step: Step, places: Array) -> tuple[int, Array] | None:
    """The step and places of the indices or conditions that say what a moving primitive copies."""
    if isinstance(step.primitive, p.Take):
        return step.operands[1], index_places(step, step.primitive.axis, places)
    return (step.operands[0], beside(step, places)[0]) if step.primitive is p.where else None


def index_places(step: Step, taken: int, places: Array) -> Array:
    indices = step.types.operands[1]
    return np.asarray(places // prod(step.types.result.shape[taken + indices.rank :]) % indices.size)


def terms(step: Step, places: Array) -> list[Array] | None:
    """For a primitive that computes: each operand's places, with a row for each place that was asked for."""
    source = step.types.operands[0].shape
    match step.primitive:
        case Pointwise():
            return [found[:, None] for found in beside(step, places)]
        case p.Reduce():
            return [places[:, None] * source[-1] + np.arange(source[-1])]
        case p.Pool(_, window):
            return [_window_cells(step, window, places) * source[-1] + places[:, None] % source[-1]]
        case p.Conv(window, groups):
            channels, *_, depth = weight = step.types.operands[1].shape
            channel, size = places[:, None] % channels, prod(weight[1:])
            first = _window_cells(step, window, places) * source[-1] + channel // (channels // groups) * depth
            x = (first[..., None] + np.arange(depth)).reshape(len(places), size)
            zero_point = np.zeros_like(channel)
            return [x, channel * size + np.arange(size), zero_point, zero_point]
    return None


def _window_cells(step: Step, window: Window, places: Array) -> Array:
    """The pixels under each place's window, numbered through [batch, *spatial] of the padded input."""
    batch, *positions, _ = coordinates(places, step.types.result.shape)
    cells = batch[:, None]
    for axis, position, size in zip(window, positions, step.types.operands[0].shape[1:], strict=False):
        along = position[:, None] * axis.stride + np.arange(axis.kernel) * axis.dilation
        cells = (cells[..., None] * size + along[:, None]).reshape(len(places), -1)
    return np.asarray(cells)
