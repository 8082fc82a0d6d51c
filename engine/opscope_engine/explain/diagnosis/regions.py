"""Parts of a tensor that are simple to name, and hold all of its wrong values."""

from collections.abc import Iterator, Sequence
from math import lgamma, log, log2
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.ir.wording import counted, listed


class Region(NamedTuple):
    """`words` complete "... is so only", and `bits` is what it takes to say which region is meant."""

    noun: str
    words: str
    mask: Mask
    bits: float


def bits_to_choose(count: int, among: int) -> float:
    return (lgamma(among + 1) - lgamma(count + 1) - lgamma(among - count + 1)) / log(2)


def regions_around(wrong: Mask, axes: Sequence[str]) -> list[Region]:
    """The simplest first. None is the whole tensor."""
    if np.count_nonzero(wrong) < 2:
        return []
    found = [*_slices(wrong, axis_labels(axes, wrong.ndim)), *_runs(wrong)]
    return sorted((region for region in found if not region.mask.all()), key=lambda region: region.bits)


def indices_in_words(indices: Sequence[int] | Array) -> str:
    if len(indices) > 2 and indices[-1] - indices[0] + 1 == len(indices):
        return f"indices {indices[0]} to {indices[-1]}"
    if len(indices) > 6:
        return counted(len(indices), "place")
    return f"{'index' if len(indices) == 1 else 'indices'} {listed(indices)}"


def _runs(wrong: Mask) -> Iterator[Region]:
    places, size = np.flatnonzero(wrong), wrong.size
    first, last, serial = int(places[0]), int(places[-1]), np.arange(size).reshape(wrong.shape)
    yield Region("the end", f"in the last {size - first:,} values", serial >= first, log2(size))
    if last < size - 1:
        mask = (serial >= first) & (serial <= last)
        yield Region("a run", f"in values {first:,} to {last:,}", mask, 2 * log2(size))


def _slices(wrong: Mask, labels: Sequence[str]) -> Iterator[Region]:
    if wrong.ndim < 2:
        return
    for axis, (label, size) in enumerate(zip(labels, wrong.shape, strict=True)):
        is_hit = wrong.any(tuple(other for other in range(wrong.ndim) if other != axis), keepdims=True)
        indices = np.flatnonzero(is_hit)
        is_tail = len(indices) == size - indices[0]
        bits = log2(wrong.ndim * size) + (0 if is_tail else bits_to_choose(len(indices), size))
        words = f"at {indices_in_words(indices)} of {label}"
        yield Region("a channel or slice", words, np.broadcast_to(is_hit, wrong.shape), bits)
