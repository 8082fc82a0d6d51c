"""Parts of a tensor that are simple to name, and hold all of its wrong values."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations
from math import lgamma, log, log2
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.sizes import Sizes, bound_in_words
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.ir.wording import counted, listed


class Region(NamedTuple):
    """`words` complete "... is so only", and `bits` is what it takes to say which region is meant."""

    noun: str
    words: str
    mask: Mask
    bits: float
    detail: str = ""
    goes_by_values: bool = False
    is_far_out: bool = False  # whether its values are the large ones


def bits_to_choose(count: int, among: int) -> float:
    return (lgamma(among + 1) - lgamma(count + 1) - lgamma(among - count + 1)) / log(2)


def regions_around(wrong: Mask, axes: Sequence[str], sizes: Sizes) -> list[Region]:
    """The simplest first. None is the whole tensor."""
    if np.count_nonzero(wrong) < 2:
        return []
    labels = axis_labels(axes, wrong.ndim)
    found = [*_slices(wrong, labels, sizes), *_runs(wrong, sizes), *_lanes(wrong)]
    found += [*_ends_over_some_axes(wrong, labels), *_around_a_block(wrong, labels), *_block(wrong, labels)]
    return sorted((region for region in found if not region.mask.all()), key=lambda region: region.bits)


def indices_in_words(indices: Sequence[int] | Array) -> str:
    if len(indices) > 2 and indices[-1] - indices[0] + 1 == len(indices):
        return f"indices {indices[0]} to {indices[-1]}"
    if len(indices) > 4 and np.ptp(np.diff(indices)) == 0:
        return f"indices {indices[0]}, {indices[1]}, ... {indices[-1]}"
    if len(indices) > 6:
        return counted(len(indices), "place")
    return f"{'index' if len(indices) == 1 else 'indices'} {listed(indices)}"


def _runs(wrong: Mask, sizes: Sizes) -> Iterator[Region]:
    places, size = np.flatnonzero(wrong), wrong.size
    first, last, serial = int(places[0]), int(places[-1]), np.arange(size).reshape(wrong.shape)
    words, detail = f"in the last {size - first:,} values", bound_in_words(first, size, sizes)
    yield Region("the end", words, serial >= first, log2(size), detail)
    words, detail = f"in the first {last + 1:,} values", bound_in_words(last + 1, size, sizes)
    yield Region("the start", words, serial <= last, log2(size) + 1, detail)
    if first and last < size - 1:
        mask = (serial >= first) & (serial <= last)
        yield Region("a run", f"in values {first:,} to {last:,}", mask, 2 * log2(size))


def _ends_over_some_axes(wrong: Mask, labels: Sequence[str]) -> Iterator[Region]:
    """A loop may run over several axes as one, such as over an image's pixels."""
    axes = [axis for axis, size in enumerate(wrong.shape) if size > 1]
    for looped in (group for count in range(2, len(axes)) for group in combinations(axes, count)):
        hit = wrong.any(tuple(axis for axis in range(wrong.ndim) if axis not in looped), keepdims=True)
        first = int(hit.argmax())
        if hit.ravel()[first:].all():
            mask, names = np.broadcast_to(hit, wrong.shape), listed(labels[axis] for axis in looped)
            words = f"at the last {hit.size - first} of the {hit.size} positions over {names}"
            yield Region("the end", words, mask, log2(hit.size) + len(axes), bound_in_words(first, hit.size, {}))


def _block(wrong: Mask, labels: Sequence[str]) -> Iterator[Region]:
    hit = [np.asarray(wrong.any(_other_axes(wrong, axis))) for axis in range(wrong.ndim)]
    axes = [axis for axis, marks in enumerate(hit) if not marks.all()]
    if len(axes) > 1:
        mask = np.broadcast_to(reduce(np.logical_and, (_along(hit[axis], wrong, axis) for axis in axes)), wrong.shape)
        words = "at " + listed(f"{indices_in_words(np.flatnonzero(hit[axis]))} of {labels[axis]}" for axis in axes)
        bits = sum(log2(len(hit[axis])) + bits_to_choose(int(hit[axis].sum()), len(hit[axis])) for axis in axes)
        yield Region("a block", words, mask, bits + len(axes))


def _lanes(wrong: Mask) -> Iterator[Region]:
    """The same places in each vector."""
    for width in (2, 4, 8, 16):
        lanes = np.unique(np.flatnonzero(wrong) % width)
        if 3 * width <= wrong.size:
            mask = np.isin(np.arange(wrong.size) % width, lanes).reshape(wrong.shape)
            words = f"at {indices_in_words(lanes)} of every {width} values"
            yield Region("a part of each vector", words, mask, log2(wrong.size) + width / 2)


def _slices(wrong: Mask, labels: Sequence[str], sizes: Sizes) -> Iterator[Region]:
    for axis, (label, size) in enumerate(zip(labels, wrong.shape, strict=True) if wrong.ndim > 1 else ()):
        hit = np.flatnonzero(wrong.any(_other_axes(wrong, axis)))
        choices = (
            (np.arange(hit[0], size), 0, bound_in_words(int(hit[0]), size, sizes)),
            (np.arange(hit[-1] + 1), 1, bound_in_words(int(hit[-1]) + 1, size, sizes)),
            (hit, bits_to_choose(len(hit), size) + 1, ""),
        )
        for indices, bits, detail in choices:
            mask = np.broadcast_to(_along(np.isin(np.arange(size), indices), wrong, axis), wrong.shape)
            words = f"at {indices_in_words(indices)} of {label}"
            yield Region("a channel or slice", words, mask, log2(wrong.ndim * size) + bits, detail)


def _around_a_block(wrong: Mask, labels: Sequence[str]) -> Iterator[Region]:
    """A border, or what whole tiles leave over along several axes."""
    kept = [np.flatnonzero(~wrong.all(_other_axes(wrong, axis))) for axis in range(wrong.ndim)]
    axes = [axis for axis, indices in enumerate(kept) if 0 < len(indices) < wrong.shape[axis]]
    if len(axes) > 1 and all(np.ptp(kept[axis]) + 1 == len(kept[axis]) for axis in axes):
        marks = (_along(np.isin(np.arange(wrong.shape[axis]), kept[axis]), wrong, axis) for axis in axes)
        mask = np.broadcast_to(~reduce(np.logical_and, marks), wrong.shape)
        words = "outside " + listed(f"{indices_in_words(kept[axis])} of {labels[axis]}" for axis in axes)
        if mask[wrong].all():
            yield Region("the edge", words, mask, log2(wrong.size) + len(axes))


def _other_axes(wrong: Mask, axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(wrong.ndim) if other != axis)


def _along(marks: Mask, wrong: Mask, axis: int) -> Mask:
    return np.expand_dims(marks, _other_axes(wrong, axis))
