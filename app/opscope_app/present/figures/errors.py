"""Where a comparison's mismatches lie."""

from collections.abc import Sequence

import htpy as h
import numpy as np

from opscope_engine.explain.diagnosis.sums import error_sums
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.wording import first_index
from opscope_engine.opdef.tolerance import Comparison

_MOST_BARS = 64


def worst(comparison: Comparison) -> tuple[int, ...]:
    """The mismatch with the largest error."""
    errors = np.where(comparison.mismatches, np.nan_to_num(comparison.error, nan=np.inf), -1)
    return first_index(errors == errors.max())


def next_mismatch(comparison: Comparison, start: tuple[int, ...], step: int) -> tuple[int, ...]:
    """The one after `start`, or with a step of -1 the one before, going round."""
    shape, places = comparison.mismatches.shape, np.flatnonzero(comparison.mismatches)
    flat = np.ravel_multi_index(start, shape) if shape else 0
    found = np.searchsorted(places, flat, "right") if step > 0 else np.searchsorted(places, flat) - 1
    return tuple(map(int, np.unravel_index(places[found % len(places)], shape)))


def mismatch_sums(comparison: Comparison, axes: Sequence[str]) -> h.Element:
    sums = error_sums(comparison, axes)
    shares = {"on the border": sums.border, "inside": sums.interior}
    return h.div(".statistics")[
        h.div[h.small["wrong"], f"{comparison.mismatched:,} of {comparison.total:,}"],
        [h.div[h.small[name], f"{s.mismatched:,} of {s.total:,}"] for name, s in shares.items() if s and s.total],
        [h.div(".sums")[h.small[f"by {axis}"], _bars(axis, n)] for axis, n in sums.by_axis.items() if len(n) > 1],
    ]


def _bars(axis: str, counts: Array) -> h.Element:
    width = -(-len(counts) // _MOST_BARS)
    starts = range(0, len(counts), width)
    totals = np.add.reduceat(counts, starts).tolist()
    return h.div(".histogram.errors")[
        [
            h.span(
                style=f"height:{-(-100 * total // max(*totals, 1))}%",
                title=f"{axis} {'=' if width == 1 else 'from'} {start}: {total:,} wrong",
            )
            for start, total in zip(starts, totals, strict=True)
        ]
    ]
