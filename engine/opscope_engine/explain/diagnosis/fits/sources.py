"""Finds which slice or element of an operand went into each result, by letting each in turn stand for them all."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.fits.index_maps import index_maps, picked, runs_of
from opscope_engine.explain.diagnosis.mistake import UNUSUAL, Kind, Mistake, Predict
from opscope_engine.explain.diagnosis.recording import replace_by
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.explain.diagnosis.suspect import Suspect, Target, the
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.wording import listed

_MOST_OPERANDS, _MOST_SOURCES, _MOST_PAIRS = 5, 256, 1 << 20


def mistakes(suspect: Suspect, predict: Predict, evidence: Evidence) -> Iterator[Mistake]:
    if evidence.is_misshapen or np.count_nonzero(evidence.wrong) < 3 or suspect.selects:
        return
    tables = suspect.tables[:_MOST_OPERANDS]
    alike = [target for target in tables[1:] if target.step.types.result.shape == tables[-1].step.types.result.shape]
    for group in (*([target] for target in tables), *([alike] if len(alike) > 1 else [])):
        shape, names = group[0].step.types.result.shape, [the(suspect.name_of(target.at)) for target in group]
        labels, axes = axis_labels(suspect.axes_of(group[0]), len(shape)), [a for a, n in enumerate(shape) if n > 1]
        for axis in (*axes, None) if len(axes) > 1 else axes:
            if (trials := _with_each_source(group, axis, predict, evidence)) is not None:
                cause = f"{listed(names)} {'are' if len(group) > 1 else 'is'} read at other indices"
                where = f" along {labels[axis]}" if axis is not None and len(axes) > 1 else ""
                yield from _read_elsewhere(cause + where, trials, evidence)


def _with_each_source(group: list[Target], axis: int | None, predict: Predict, evidence: Evidence) -> Array | None:
    """None unless each right value comes from just one source."""
    type, trials = group[0].step.types.result, []
    count = type.size if axis is None else type.shape[axis]
    if count > _MOST_SOURCES or count * evidence.actual.size > _MOST_PAIRS:
        return None
    is_found = np.zeros(evidence.right.shape, bool)
    for source in range(count):
        values = {target.place: partial(np.take, indices=[source], axis=axis) for target in group}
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
    pairs = zip(index_maps(used, labels), index_maps(right, labels), strict=True)
    for (sources, words, bits), own in (*pairs, (runs_of(used, right), None)):
        among = sources < len(trials)
        is_listed_singly = bits >= among.size  # and so could follow any noise, if it were free to leave some out
        if picked(used, sources)[among].all() and among.mean() >= (1 if is_listed_singly else 0.5):
            if own and own.sources.max() < len(trials) and picked(right, own.sources).all():
                words += f"; right is {own.words}"
            stored, known = replace_by(picked(trials, sources)), None if among.all() else among
            yield Mistake(Kind.INDEX, cause, words, UNUSUAL + 2 * (own is None), bits, stored=stored, among=known)
