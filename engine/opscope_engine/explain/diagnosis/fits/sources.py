"""Finds which slice or element of an operand went into each result, by letting each in turn stand for them all."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import log2
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.mistake import UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import replace_by
from opscope_engine.explain.diagnosis.sizes import strided_places
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.explain.diagnosis.suspect import Suspect, Target, the
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.ir.wording import bracketed

Predict = Callable[[Mistake], Array | None]

_MOST_OPERANDS, _MOST_SOURCES, _MOST_PAIRS, _MOST_LISTED = 5, 128, 1 << 20, 16


class IndexMap(NamedTuple):
    """The source of each element of the result. One beyond the last is not known."""

    sources: Array
    words: str
    bits: float


def mistakes(suspect: Suspect, predict: Predict, evidence: Evidence) -> Iterator[Mistake]:
    if evidence.is_misshapen or np.count_nonzero(evidence.wrong) < 3:
        return
    for target in suspect.tables[:_MOST_OPERANDS]:
        shape = target.step.types.result.shape
        labels, axes = axis_labels(suspect.axes_of(target), len(shape)), [a for a, n in enumerate(shape) if n > 1]
        for axis in (*axes, None) if len(axes) > 1 else axes:
            if (trials := _with_each_source(target, axis, predict, evidence)) is not None:
                where = f" along {labels[axis]}" if axis is not None and len(axes) > 1 else ""
                yield from _read_elsewhere(
                    f"{the(suspect.name_of(target.at))} is read at other indices{where}", trials, evidence
                )


def _with_each_source(target: Target, axis: int | None, predict: Predict, evidence: Evidence) -> Array | None:
    """None unless each right value comes from just one source."""
    count, trials = target.step.types.result.size if axis is None else target.step.types.result.shape[axis], []
    if count > _MOST_SOURCES or count * evidence.actual.size > _MOST_PAIRS:
        return None
    is_found = np.zeros(evidence.right.shape, bool)
    for source in range(count):
        values = {target.place: partial(np.take, indices=[source], axis=axis)}
        if (predicted := predict(Mistake(Kind.INDEX, "", values=values))) is None:
            return None
        is_found |= evidence.are_equal(predicted, evidence.right)
        if source >= 2 and not is_found.any():
            return None
        trials.append(predicted)
    return np.array(trials) if is_found.all() else None


def _read_elsewhere(cause: str, trials: Array, evidence: Evidence) -> Iterator[Mistake]:
    used, right = (evidence.are_equal(trials, values) for values in (evidence.actual, evidence.right))
    if used[:, evidence.wrong].any(axis=0).mean() < 0.5:
        return
    labels = axis_labels(evidence.axes, evidence.right.ndim)
    for (sources, words, bits), (_, own, _) in zip(_maps(used, labels), _maps(right, labels), strict=True):
        among = sources < len(trials)
        if words != own and _picked(used, sources)[among].all() and 2 * among.sum() >= among.size:
            detail = f"{words}, where {own} is right" if own and _is_map_of(right, labels, own) else words
            stored, known = replace_by(_picked(trials, sources)), None if among.all() else among
            yield Mistake(Kind.INDEX, cause, detail, UNUSUAL, bits, stored=stored, among=known)


def _is_map_of(matches: Mask, labels: Sequence[str], words: str) -> bool:
    return any(each.words == words and _picked(matches, each.sources).all() for each in _maps(matches, labels))


def _picked(trials: Array, sources: Array) -> Array:
    return np.asarray(np.take_along_axis(trials, sources.clip(0, len(trials) - 1)[None], 0)[0])


def _maps(matches: Mask, labels: Sequence[str]) -> Iterator[IndexMap]:
    """The best of each family, from marks on the sources that each element can have come from."""
    count, shape = len(matches), matches.shape[1:]
    for axis, label in ((axis, label) for axis, label in enumerate(labels) if shape[axis] > 1):
        others = tuple(other for other in range(len(shape)) if other != axis)
        votes = matches.sum(tuple(other + 1 for other in others))
        sources = np.where(votes.max(axis=0) * shape[axis] * 2 > matches[0].size, votes.argmax(axis=0), count)
        words = f"{_listing(sources, count)} over {label}"
        yield IndexMap(np.broadcast_to(np.expand_dims(sources, others), shape), words, shape[axis] * log2(count))
    yield _by_strides(matches)
    sources = np.where(matches.any(axis=0), matches.argmax(axis=0), count)
    yield IndexMap(sources, f"{_listing(sources.ravel(), count)} element by element", sources.size * log2(count + 1))


def _by_strides(matches: Mask) -> IndexMap:
    """Each stride is read off the first line along its axis. An index beyond the end may wrap round."""
    count, shape = len(matches), matches.shape[1:]
    strides = []
    for axis, size in enumerate(shape):
        line = np.moveaxis(matches, axis + 1, 1).reshape(count, size, -1)[..., 0]
        strides.append(int(line[np.outer(range(count), range(size)) % count, range(size)].sum(axis=1).argmax()))
    sources, words = strided_places(shape, strides), f"with the strides {bracketed(strides)}"
    if sources.max() >= count and _picked(matches, sources % count).all():
        sources, words = sources % count, f"{words} mod {count}"
    return IndexMap(np.broadcast_to(sources, shape), words, sum(size > 1 for size in shape) * log2(count))


def _listing(sources: Array, count: int) -> str:
    items = [source if source < count else "?" for source in sources[:_MOST_LISTED].tolist()]
    return bracketed(items + ["..."] * (len(sources) > _MOST_LISTED))
