"""For an operator that finds an index: the backend's indices point at values that are just as good."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import replace_by
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.tape import primitives as p


def mistakes(suspect: Suspect, evidence: Evidence) -> Iterator[Mistake]:
    """The lowering's last reduction runs over rows in which each of the best values is replaced by its index."""
    if not suspect.finds_index or evidence.is_misshapen:
        return
    last = max(target.at for target in suspect.targets if isinstance(target.step.primitive, p.Reduce))
    rows = suspect.recording.values[suspect.steps[last].operands[0]]
    is_best = (rows == np.arange(rows.shape[-1])).reshape(-1, rows.shape[-1])
    is_picked = evidence.actual.reshape(-1, 1) == np.arange(rows.shape[-1])
    if is_best.shape == is_picked.shape and (is_best & is_picked).any(axis=1).all():
        cause, detail = "any one of equal values may win", "as in a search that is split over lanes or threads"
        bits = float(np.log2(is_best.sum(axis=1)).sum())
        yield Mistake(Kind.ATTRIBUTE, cause, detail, PLAUSIBLE + 0.5, bits, stored=replace_by(evidence.actual))
