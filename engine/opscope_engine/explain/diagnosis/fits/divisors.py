"""Finds the count by which the backend divided each window's sum."""

from collections.abc import Iterator
from math import log2, prod

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.fits.tail import Link, Tail
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import replace_by
from opscope_engine.ir.wording import listed
from opscope_engine.tape.roles import Role

_MOST_LISTED, _MOST_GUESSES = 4, 1 << 21


def mistakes(tail: Tail, evidence: Evidence) -> Iterator[Mistake]:
    for link in tail.links:
        is_count = link.step.primitive is None and link.suspect.role_of(link.at) is Role.DIVISOR
        if is_count and (windows := link.suspect.players(Role.WINDOW)):
            most = 2 * prod(axis.extent for axis in windows[0])
            if most * link.places.size <= _MOST_GUESSES:
                yield from _counts(tail, link, evidence, most)


def _counts(tail: Tail, link: Link, evidence: Evidence, most: int) -> Iterator[Mistake]:
    """Of the counts that give all of a window's values, the nearest to the right one."""
    right, counts = link.suspect.recording.values[link.at], np.arange(1, most + 1)[:, None]
    misses = np.zeros((right.size, most))
    results = tail.carry(link, counts, slice(None))
    np.add.at(misses, link.places, ~evidence.are_equal(results, evidence.actual.ravel()).T)
    used = counts[(misses * 2 * most + np.abs(counts.T - right.reshape(-1, 1))).argmin(axis=1)].reshape(right.shape)
    differs = used != right
    if differs.any():
        pairs = sorted(set(zip(used[differs].tolist(), right[differs].tolist(), strict=True)))
        detail = listed(f"{a} for {b}" for a, b in pairs[:_MOST_LISTED])
        bits = log2(most) * int(differs.sum() if np.ptp(used) else 1)
        cause, site = (
            "the sums are right, but some are divided by the wrong count",
            link.suspect.operator.invocation.site,
        )
        yield Mistake(Kind.PADDING, cause, detail, PLAUSIBLE - 0.25, bits, site, values={link.place: replace_by(used)})
