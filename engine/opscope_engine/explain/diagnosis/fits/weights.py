"""For an operator that is linear in a small operand, solves for the values of it that the backend really used."""

from collections.abc import Iterator
from functools import partial
from math import log2

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.mistake import RARE, Kind, Mistake, Predict
from opscope_engine.explain.diagnosis.recording import replace_by
from opscope_engine.explain.diagnosis.suspect import Suspect, Target, the
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.wording import bracketed

_MOST_UNKNOWNS, _MOST_EQUATIONS, _MOST_LISTED = 128, 4096, 24


def mistakes(suspect: Suspect, predict: Predict, evidence: Evidence) -> Iterator[Mistake]:
    """Only where each value is one of the operand's own, or 0: any others would fit an error and explain nothing."""
    if evidence.is_misshapen or not np.isfinite(evidence.actual).all() or evidence.wrong.sum() < 4:
        return
    for (target,) in (group for group in suspect.operand_groups if len(group) == 1):
        own = suspect.recording.values[target.at]
        if not 1 < own.size <= min(_MOST_UNKNOWNS, evidence.actual.size / 1.5) or not np.isfinite(own).all():
            continue
        if (used := _solve(target, own, predict, evidence)) is None:
            continue
        choices = np.append(own, 0)
        nearest = np.abs(used.reshape(-1, 1) - choices).argmin(axis=1)
        sources = np.where(choices[nearest] == own.ravel(), np.arange(own.size), nearest)
        moved = int(np.count_nonzero(sources != np.arange(own.size)))
        places = bracketed(source if source < own.size else "none" for source in sources[:_MOST_LISTED])
        yield Mistake(
            Kind.INDEX,
            f"{the(suspect.name_of(target.at))} is read from other places",
            f"{moved} of its {own.size} values; the backend takes the elements {places}",
            RARE,
            moved * log2(own.size + 1),
            values={target.place: partial(_take, sources)},
        )


def _solve(target: Target, own: Array, predict: Predict, evidence: Evidence) -> Array | None:
    """By least squares, from what a step in each element does. None where the operator is not linear in it."""

    def change_from(steps: Array) -> Array:
        values = own + steps.reshape(own.shape).astype(own.dtype)
        predicted = predict(Mistake(Kind.INDEX, "", values={target.place: replace_by(values)}))
        return np.full(len(right), np.nan) if predicted is None else predicted.ravel()[: len(right)] - right

    right = evidence.right.ravel()[:_MOST_EQUATIONS].astype(np.float64)
    once, twice = (change_from(np.full(own.size, step)) for step in (1, 2))
    if own.dtype == bool or not once.any() or not np.allclose(2 * once, twice, 1e-2, 1e-2 * np.abs(once).max()):
        return None
    effects = np.stack([change_from(step) for step in np.eye(own.size)], axis=1)
    if not np.isfinite(effects).all():
        return None
    return np.asarray(own.ravel() + np.linalg.lstsq(effects, evidence.actual.ravel()[: len(right)] - right)[0])


def _take(sources: Array, values: Array) -> Array:
    return np.append(values, 0)[sources].reshape(values.shape)
