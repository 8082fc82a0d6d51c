"""A tensor's statistics and histogram, as markup."""

import htpy as h
import numpy as np

from opscope_app.present.figures.heatmap import exact_text
from opscope_engine.ir.dtypes import Array

_BINS = 32
_CHUNK = 1 << 18


def statistics(values: Array) -> h.Element:
    flat = values.ravel()
    flat = flat.view(np.uint8) if flat.dtype == bool else flat
    is_finite = np.isfinite(flat)
    finite = flat if is_finite.all() else flat[is_finite]
    nans = 0 if finite is flat else np.count_nonzero(np.isnan(flat))
    figures: dict[str, object] = {"values": f"{flat.size:,}"}
    bars = None
    if finite.size:
        low, high = finite.min(), finite.max()
        mean, deviation, counts = _distribution(finite, float(low), float(high))
        figures |= {
            "min": exact_text(low),
            "max": exact_text(high),
            "mean": f"{mean:.4g}",
            "deviation": f"{deviation:.4g}",
        }
        heights = np.ceil(100 * counts / counts.max()).astype(int).tolist()
        bars = h.div(".histogram", title=f"Histogram from {exact_text(low)} to {exact_text(high)}")[
            [h.span(style=f"height:{height}%") for height in heights]
        ]
    specials = {"NaN": nans, "infinite": flat.size - finite.size - nans}
    figures |= {name: f"{count:,}" for name, count in specials.items() if count}
    return h.div(".statistics")[[h.div[h.small[name], str(figure)] for name, figure in figures.items()], bars]


def _distribution(finite: Array, low: float, high: float) -> tuple[float, float, Array]:
    """Works through the values in pieces that stay in the processor's cache."""
    bins = _BINS if finite.dtype.kind == "f" else int(min(high - low + 1, _BINS))
    span = high - low
    counts, total, squares = np.zeros(bins, np.int64), 0.0, 0.0
    for start in range(0, finite.size, _CHUNK):
        piece = finite[start : start + _CHUNK].astype(np.float64)
        shares = (piece - low) / (span or 1)
        total, squares = total + piece.sum(), squares + np.square(shares).sum()
        counts += np.bincount((shares * (bins - 1e-6)).astype(np.intp), minlength=bins)
    mean = total / finite.size
    return mean, span * max(squares / finite.size - ((mean - low) / (span or 1)) ** 2, 0) ** 0.5, counts
