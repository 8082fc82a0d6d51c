"""Solves for the count by which the backend divided each window's sum."""

from collections.abc import Callable, Iterator
from math import log2

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.mistake import UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import replace_by
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.wording import listed
from opscope_engine.tape.roles import Role

_MOST_LISTED = 4


def mistakes(suspect: Suspect, predict: Callable[[Mistake], Array | None], evidence: Evidence) -> Iterator[Mistake]:
    if evidence.is_misshapen or not evidence.dtype.is_float:
        return
    for target in (t for t in suspect.targets if t.step.primitive is None and suspect.role_of(t.at) is Role.DIVISOR):
        sums = predict(Mistake(Kind.PADDING, "", values={target.place: np.ones_like}))
        if sums is None:
            continue
        right, used = (np.rint(sums / values) for values in (evidence.right, evidence.actual))
        wrong = evidence.wrong
        if not (np.isfinite(used[wrong]).all() and used[wrong].min() >= 1 and used[wrong].max() < 1024):
            continue
        pairs = sorted(set(zip(used[wrong].tolist(), right[wrong].tolist(), strict=True)))
        detail = listed(f"{a:g} for {b:g}" for a, b in pairs[:_MOST_LISTED])
        stored = np.where(wrong, sums / used, evidence.right)
        bits = int(wrong.sum()) * log2(1 + used[wrong].max())
        cause = "the sums are right, but some are divided by the wrong count"
        yield Mistake(Kind.PADDING, cause, detail, UNUSUAL, bits, stored=replace_by(stored))
