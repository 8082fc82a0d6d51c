"""What the cells of a heatmap hold: a tensor's values, or two versions of it and their difference."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from opscope_app.present.figures.heatmap import Figure, Panel, heatmap
from opscope_app.present.figures.slicing import Cells, Slicing, cells_of
from opscope_app.present.inspection import TensorView
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.opdef.tolerance import Comparison

# Keeps what goes to the browser for one view well under 1 MB.
_CELLS_IN_A_VIEW = 15_000


@dataclass(frozen=True, eq=False)
class TensorDisplay:
    """A tensor as heatmaps. With a `comparison`, they are of its reference and actual values, under `titles`."""

    view: TensorView
    values: Array
    comparison: Comparison | None = None
    titles: tuple[str, str] = ("Expected", "Computed")
    title: str = ""
    is_judged: bool = True
    lit: Mask | None = None
    as_real: bool = False
    as_share: bool = False
    budget_share: float = 1

    @property
    def budget(self) -> int:
        return int(_CELLS_IN_A_VIEW * self.budget_share / (3 if self.comparison else 1))

    def against(self, comparison: Comparison | None) -> "TensorDisplay":
        """Values of another shape cannot stand cell by cell beside these."""
        fits = comparison and comparison.actual.shape == comparison.reference.shape == self.values.shape
        return replace(self, comparison=comparison if fits else None)

    def figure(self, slicing: Slicing, size: tuple[int, int]) -> tuple[Figure, Cells]:
        aspect = size[0] / (3 if self.comparison else 1) / (size[1] - 100)
        with np.errstate(all="ignore"):
            cells = cells_of(slicing, self._salience, self.budget, aspect)
            panels = self._panels(np.maximum(cells.elements, 0))
            return heatmap(panels, cells, slicing, self.view.axes, self.view.address, size), cells

    def _panels(self, at: Array) -> list[Panel]:
        if self.comparison is None:
            return [self._plain(self.title or self.view.title, self.values, at)]
        c = self.comparison
        first, second = self._plain(self.titles[0], c.reference, at), self._plain(self.titles[1], c.actual, at)
        error, allowed, crossed = (self._values_at(array, at) for array in (c.error, c.allowed, c.mismatches))
        difference = np.where(error == 0, 0, second.values - first.values)
        if self._values_at(c.reference, at).dtype.kind != "f" and not self.as_real:
            difference = np.copysign(error, difference)  # a float64 cannot tell neighbouring int64s apart
        unit = f" {c.unit}" if c.unit else ""

        def describe(difference: float, error: float, allowed: float) -> str:
            if not error:
                return "is equal"
            allowance = f"<br>error {error:.4g}{unit} of {allowed:.4g} allowed" if self.is_judged else ""
            return f"differs by {difference:.6g}{allowance}"

        texts = list(map(describe, *(array.ravel().tolist() for array in (difference, error, allowed))))
        shown = np.where(error == 0, 0, error / allowed) if self.as_share else difference
        title = "Share of the tolerance" if self.as_share else "Difference"
        return [
            first,
            second,
            Panel(title, shown, np.reshape(texts, at.shape), True, crossed if self.is_judged else None),
        ]

    def _plain(self, title: str, values: Array, at: Array) -> Panel:
        picked = self._values_at(values, at)
        shown, text = picked.astype(np.float64), np.char.add("= ", picked.astype(str))
        if (given := self.view.tensor.quantization) and self.view.is_quantized:
            channels = 0 if given.axis is None else np.unravel_index(at, self.values.shape)[given.axis % values.ndim]
            real = (shown - given.zero_point) * np.take(given.scales, channels, mode="clip")
            shown, text = real if self.as_real else shown, np.char.add(text, np.char.mod(" (%.6g)", real))
        return Panel(title, shown, text, lit=None if self.lit is None else self._values_at(self.lit, at))

    def _values_at(self, array: Array, at: Array) -> Array:
        whole = np.broadcast_to(array, self.values.shape) if array.size != self.values.size else array
        return np.asarray(whole.ravel()[at] if whole.flags.c_contiguous else whole.flat[at])

    def _salience(self, at: Array) -> Array:
        """A mismatch beats a lit cell, which beats a NaN, which beats the value that lies farthest from the middle."""
        away = np.abs(self._flat[at] - self._middle, dtype=np.float64)
        score = np.where(np.isfinite(away), away, 1e100)
        if self.lit is not None:
            score[self.lit.ravel()[at]] = 1e200
        if self.comparison and self.comparison.mismatched:
            is_wrong = self.comparison.mismatches.ravel()[at]
            score[is_wrong] = 1e250 * np.clip(self._values_at(self.comparison.error, at[is_wrong]), 1e-45, 1e45)
        return score

    @cached_property
    def _flat(self) -> Array:
        return self.values.ravel()

    @cached_property
    def _middle(self) -> np.float64:
        sample = self._flat[:: max(self.values.size // 4999, 1)].astype(np.float64)
        finite = sample[np.isfinite(sample)]
        return np.float64(np.median(finite) if finite.size else 0)
