"""Mutations of a step that moves values: a gather, a slice, a join, a repetition or a split of axes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from math import prod

import numpy as np

from opscope_engine.explain.diagnosis import orders
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import Computation, Place, StepEdit
from opscope_engine.explain.diagnosis.sizes import strides_of
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.tape import Step
from opscope_engine.tape import primitives as p

# A cause, its detail, its prior and its edit.
Mutation = tuple[str, str, float, StepEdit]

_TILED = "values are repeated as a whole, and not each in turn"
_INTERLEAVED = "blocks and channels are interleaved in another order"
_INDEX_CHANGES: dict[str, Callable[[Array, int], Array]] = {
    "an index is one too high": lambda index, size: index + 1,
    "an index is one too low": lambda index, size: index - 1,
    "an index out of range wraps round, and is not clamped": lambda index, size: index % size,
    _TILED: lambda index, size: np.arange(index.size).reshape(index.shape) % size,
    "an index counts from the other end": lambda index, size: size - 1 - index,
}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    """Each at one step, and then at all steps that can make it."""
    alike = defaultdict[tuple[str, str, float], dict[Place, StepEdit]](dict)
    for target in suspect.targets:
        for cause, detail, prior, edit in _mutations(target.step):
            yield suspect.mistake_at(target, Kind.INDEX, cause, prior, detail, steps={target.place: edit})
            if target.place.turn is None:
                alike[cause, detail, prior][target.place] = edit
    for (cause, detail, prior), steps in alike.items():
        if len(steps) > 1:
            yield Mistake(Kind.INDEX, cause, detail, prior, steps=steps)
    yield from _negative_indices(suspect)


def _negative_indices(suspect: Suspect) -> Iterator[Mistake]:
    """A choice between an index and the same plus a size is what makes a negative one count from the end."""
    takes = [target.place for target in suspect.targets if isinstance(target.step.primitive, p.Take)]
    for target in (t for t in suspect.targets if t.step.primitive is p.where and t.step.types.result.dtype.is_integer):
        _, chosen, index = target.step.operands
        if suspect.steps[chosen].primitive is p.add and suspect.steps[chosen].operands[0] == index:
            outcomes: dict[str, tuple[StepEdit, StepEdit | None]] = {
                "it reads what lies before, in memory": (lambda c: c.operands[2], _take_on),
                "it is clamped to 0": (lambda c: c.operands[2].clip(min=0), None),
                "it gives 0": (lambda c: np.where(c.operands[0], -(1 << 24), c.operands[2]), _take_zero_beyond),
                "it is used as it is": (lambda c: c.operands[2], None),
            }
            for detail, (choice, take) in outcomes.items():
                steps = {target.place: choice} | (dict.fromkeys(takes, take) if take else {})
                yield Mistake(Kind.INDEX, "a negative index does not count from the end", detail, COMMON, steps=steps)


def _mutations(step: Step) -> Iterator[Mutation]:
    match step.primitive:
        case p.Take():
            for cause, change in _INDEX_CHANGES.items():
                yield cause, "", UNUSUAL - 0.5, partial(_take_other, change)
            yield "an index out of range reads 0", "", UNUSUAL - 0.5, _take_zero_beyond
            yield (
                "an index out of range reads on in memory, in another row",
                "",
                UNUSUAL - 0.75,
                _take_on,
            )
            if step.types.result.dtype.is_float:
                cause = "a value is picked by a product with a one-hot mask, so that an infinity or a NaN spreads"
                yield cause, "", PLAUSIBLE + 0.5, _take_by_mask
        case p.Concat() if len(step.operands) > 1:
            yield "parts are joined in the reverse order", "", UNUSUAL, lambda c: c.on(*c.operands[::-1])
            yield "parts are joined as flat buffers, one after the other", "", UNUSUAL - 0.5, _join_flat
            yield "every part is written at the start, and the rest stays 0", "", UNUSUAL, _join_at_the_start
        case p.Broadcast():
            yield _TILED, "", PLAUSIBLE, partial(_tile, -1)
            yield "each value is repeated in turn, and not the whole", "", PLAUSIBLE, partial(_tile, 1)
        case p.Slice(ranges):
            yield from _other_slices(ranges, step.types.operands[0].shape)
            yield "a slice is read as one block of memory", "from its start", COMMON, partial(_as_a_block, ranges)
        case p.Transpose(order):
            cause = "values that lie a stride apart are read as if they were neighbours in memory"
            yield cause, "", UNUSUAL, lambda c: c.operands[0].reshape(c.shape)
            if len(order) > 4:  # it splits axes, which no operand shows
                yield from _other_splits(order, step.types.operands[0].shape)


def _other_slices(ranges: tuple[range, ...], shape: Shape) -> Iterator[Mutation]:
    for axis, picked in enumerate(ranges):
        for cause, start, step in (
            ("a slice's start is ignored", 0, picked.step),
            ("a slice's step is ignored", picked.start, 1),
            ("a slice starts one place late", picked.start + 1, picked.step),
            ("a slice starts one place early", picked.start - 1, picked.step),
        ):
            if 0 < len(picked) < shape[axis] and (start, step) != (picked.start, picked.step):
                yield cause, f"on axis {axis}", UNUSUAL + 0.5, partial(_slice_other, axis, start - picked.start, step)


def _other_splits(right: orders.Order, shape: Shape) -> Iterator[Mutation]:
    for order in orders.distinct_orders(shape):
        detail = f"the split axes {list(shape)} go in the order {list(order)}, not {list(right)}"
        yield _INTERLEAVED, detail, UNUSUAL, partial(_transpose_other, order)
    for axis in range(len(shape) - 2):
        for order in ((1, 2, 0), (2, 0, 1), (1, 0, 2), (0, 2, 1)):
            detail = f"axes {axis} to {axis + 2} of the split {list(shape)} lie in the order {list(order)}"
            whole = (*range(axis), *(axis + n for n in order), *range(axis + 3, len(shape)))
            yield _INTERLEAVED, detail, PLAUSIBLE + 1, partial(_split_other, whole)


def _axis_of(c: Computation) -> int:
    """One line of a lowering may serve several axes in turn."""
    assert isinstance(c.step.primitive, p.Take)
    return c.step.primitive.axis


def _take_other(change: Callable[[Array, int], Array], c: Computation) -> Array:
    (x, index), axis = c.operands, _axis_of(c)
    return c.on(x, change(index.astype(np.int64), x.shape[axis]))


def _take_zero_beyond(c: Computation) -> Array:
    (x, index), axis = c.operands, _axis_of(c)
    is_beyond = ((index < 0) | (index >= x.shape[axis])).reshape((*index.shape, *(1 for _ in x.shape[axis + 1 :])))
    return np.where(is_beyond, x.dtype.type(0), c.on(x, index))


def _take_on(c: Computation) -> Array:
    (x, index), axis = c.operands, _axis_of(c)
    starts = np.arange(x.size).reshape(x.shape).take(np.zeros_like(index), axis)
    places = starts + np.expand_dims(index, tuple(range(axis + 1 - x.ndim, 0))) * strides_of(x.shape)[axis]
    return np.asarray(np.where((places >= 0) & (places < x.size), x.take(places, mode="clip"), x.dtype.type(0)))


def _as_a_block(ranges: tuple[range, ...], c: Computation) -> Array:
    (x,) = c.operands
    start = sum(picked.start * stride for picked, stride in zip(ranges, strides_of(x.shape), strict=True))
    return np.asarray(x.take(start + np.arange(prod(c.shape)), mode="clip").reshape(c.shape))


def _join_at_the_start(c: Computation) -> Array:
    joined = np.zeros(c.shape, c.operands[0].dtype)
    for part in c.operands:
        joined[tuple(map(slice, part.shape))] = part
    return joined


def _take_by_mask(c: Computation) -> Array:
    (x, index), axis = c.operands, _axis_of(c)
    is_special = ~np.isfinite(x)
    return c.on(np.where(is_special.sum(axis, keepdims=True) > is_special, np.nan, x), index)


def _join_flat(c: Computation) -> Array:
    return np.concatenate(c.operands, None).reshape(c.shape)


def _tile(side: int, c: Computation) -> Array:
    """Each new axis changes places with the one before it, or after it."""
    (x,), values = c.operands, c.on(*c.operands)
    for axis in range(x.ndim) if x.ndim == values.ndim else ():
        if x.shape[axis] < values.shape[axis] and 0 <= axis + side < x.ndim:
            values = values.swapaxes(axis + side, axis).reshape(c.shape)
    return values


def _slice_other(axis: int, offset: int, step: int, c: Computation) -> Array:
    assert isinstance(c.step.primitive, p.Slice)
    x, picks = c.operands[0], [np.array(picked, int) for picked in c.step.primitive.ranges]
    picks[axis] = (picks[axis][0] + offset + step * np.arange(len(picks[axis]))).clip(0, x.shape[axis] - 1)
    return np.asarray(x[np.ix_(*picks)])


def _transpose_other(order: orders.Order, c: Computation) -> Array:
    return c.operands[0].transpose(order).reshape(c.shape)


def _split_other(order: orders.Order, c: Computation) -> Array:
    return c.on(orders.read_as(c.operands[0], order))
