"""Puts in words which source each element of a tensor came from."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import log2, prod
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.sizes import strided_places
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.ir.wording import bracketed, listed

_MOST_LISTED, _MOST_RUNS = 16, 4


class IndexMap(NamedTuple):
    """The source of each element. One beyond the last source stands for one that is not known."""

    sources: Array
    words: str
    bits: float


def picked(rows: Array, sources: Array) -> Array:
    """Each element, from the row that is its source."""
    return np.asarray(np.take_along_axis(rows, sources.clip(0, len(rows) - 1)[None], 0)[0])


def index_maps(matches: Mask, labels: Sequence[str]) -> Iterator[IndexMap]:
    """The best of each family, from marks on the sources that each element can have come from."""
    long_axes = [axis for axis, size in enumerate(matches.shape[1:]) if size > 1]
    for axes in (*zip(long_axes), *pairwise(long_axes)):
        yield _over_axes(matches, axes, labels)
    yield _by_strides(matches)


def runs_of(matches: Mask, right: Mask) -> IndexMap:
    """The elements that have other sources than the right ones, in runs that step evenly through them."""
    is_wrong = ~(matches & right).any(axis=0)
    sources = np.where(matches.any(axis=0), np.where(is_wrong, matches, matches & right).argmax(axis=0), len(matches))
    runs: list[list[int]] = []
    for element in np.flatnonzero(is_wrong & (sources < len(matches))).tolist():
        run = [*runs[-1][-2:], element] if runs else []
        if run and np.ptp(np.diff(sources.flat[run])) == 0 == np.ptp(np.diff(run)) and element - run[-2] <= 2:
            runs[-1].append(element)
        else:
            runs.append([element])
    words = [f"{_span(sources.flat[run].tolist())} for the output's {_span(run)}" for run in runs[:_MOST_RUNS]]
    bits = sum(min(len(run), 2) * log2(len(matches) * sources.size) for run in runs)
    return IndexMap(sources, "the flat elements " + "; ".join(words + ["..."] * (len(runs) > _MOST_RUNS)), bits)


def _span(items: Sequence[int]) -> str:
    return f"{items[0]}, {items[1]}, ... {items[-1]}" if len(items) > 3 else ", ".join(map(str, items))


def _over_axes(matches: Mask, axes: tuple[int, ...], labels: Sequence[str]) -> IndexMap:
    """The source follows from the indices on these axes."""
    count, shape = len(matches), matches.shape[1:]
    others = tuple(axis + 1 for axis in range(len(shape)) if axis not in axes)
    votes = matches.mean(others, keepdims=True)
    sources = np.where(votes.max(axis=0) > 0.5, votes.argmax(axis=0), count)
    items = [source if source < count else "?" for source in sources.ravel()[:_MOST_LISTED].tolist()]
    words = f"{bracketed(items + ['...'] * (sources.size > _MOST_LISTED))} over {listed(labels[a] for a in axes)}"
    return IndexMap(np.broadcast_to(sources, shape), words, prod(shape[axis] for axis in axes) * log2(count))


def _by_strides(matches: Mask) -> IndexMap:
    """Each stride is read off the first line along its axis. An index beyond the end may wrap round or stop."""
    count, shape = len(matches), matches.shape[1:]
    strides = []
    for axis, size in enumerate(shape):
        line = np.moveaxis(matches, axis + 1, 1).reshape(count, size, -1)[..., 0]
        strides.append(int(line[np.outer(range(count), range(size)) % count, range(size)].sum(axis=1).argmax()))
    sources, words = strided_places(shape, strides), f"the strides {bracketed(strides)}"
    for manner, held in ((f" mod {count}", sources % count), (", stopping at the last", sources.clip(max=count - 1))):
        if sources.max() >= count and picked(matches, held).all():
            sources, words = held, words + manner
    return IndexMap(sources, words, sum(size > 1 for size in shape) * log2(count))
