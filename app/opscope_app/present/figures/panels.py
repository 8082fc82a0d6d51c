"""What the cells of a heatmap hold: a tensor's values, or two versions of it and their difference."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from opscope_app.present.figures.heatmap import Grid, Panel, Scene, exact_texts, grid_of
from opscope_app.present.figures.slicing import Cells, Slicing, cells_of
from opscope_app.present.inspection import TensorView
from opscope_engine import Report
from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.tolerance import Comparison

# Keeps what goes to the browser for one view well under 1 MB.
_CELLS_IN_A_VIEW = 13_000


@dataclass(frozen=True, eq=False)
class TensorDisplay:
    """A tensor as heatmaps. With a `comparison`, they are of its reference and actual values, under `titles`.

    A block-scaled tensor has `scales`, and its actual values may have come with `actual_scales` of their own.
    """

    view: TensorView
    values: Array
    comparison: Comparison | None = None
    titles: tuple[str, str] = ("Expected", "Computed")
    title: str = ""
    is_judged: bool = True
    as_real: bool = False
    as_share: bool = False
    scales: Array | None = None
    actual_scales: Array | None = None

    @property
    def budget(self) -> int:
        return _CELLS_IN_A_VIEW // (3 if self.comparison else 1)

    @property
    def has_real_values(self) -> bool:
        return self.scales is not None or (self.view.is_quantized and self.view.tensor.quantization is not None)

    def against(self, comparison: Comparison | None) -> "TensorDisplay":
        """Values of another shape cannot stand cell by cell beside these."""
        fits = comparison and comparison.actual.shape == comparison.reference.shape == self.values.shape
        return replace(self, comparison=comparison if fits else None)

    def cells(self, slicing: Slicing) -> Cells:
        with np.errstate(all="ignore"):
            return cells_of(slicing, self._salience, self.budget)

    def first_cell(self, cells: Cells) -> int:
        """The number of the chosen cell, or else of the first mismatch, or of one in the middle."""
        if cells.slicing.focus is not None:
            return cells.position_of(cells.slicing.focus) or 0
        elements = cells.elements.ravel()
        wrong = np.flatnonzero(self.comparison.mismatches.flat[elements] & (elements >= 0)) if self.comparison else ()
        return int(next(iter(wrong), cells.middle))

    def grid(self, cells: Cells) -> Grid:
        with np.errstate(all="ignore"):
            panels = self._panels(np.maximum(cells.elements.ravel(), 0))
        grid = grid_of(cells, self.view.address, self.view.axes, panels)
        if self.scales is not None:
            for axis in (axis for axis in (grid.rows, grid.columns) if axis.axis == self.values.ndim - 1):
                axis.block_size = BLOCK_SIZE
        return grid

    def of_actual(self) -> "TensorDisplay":
        """The actual values alone, if there is a comparison."""
        if self.comparison is None:
            return self
        scales = self.scales if self.actual_scales is None else self.actual_scales
        return replace(self, values=self.comparison.actual, scales=scales)

    def scene(self, slicing: Slicing) -> Scene:
        return Scene(self.grid(self.cells(slicing)))

    def real_values(self, stored: Array, offsets: Array | None = None) -> Array:
        """What the stored values of some elements stand for. Without `offsets` they are the whole tensor."""
        if self.scales is not None:
            return np.asarray(stored * self._scale_at(offsets))
        given, shape = self.view.tensor.quantization, self.values.shape
        if given is None or not self.has_real_values:
            return stored
        channels: Array | int = 0
        if given.axis is not None:
            index = np.indices(shape, sparse=True) if offsets is None else np.unravel_index(offsets, shape)
            channels = index[given.axis % len(shape)]
        return np.asarray((stored.astype(np.float64) - given.zero_point) * np.take(given.scales, channels, mode="clip"))

    def _scale_at(self, offsets: Array | None) -> Array:
        assert self.scales is not None
        scales = self.scales.astype(np.float64)
        return np.repeat(scales, BLOCK_SIZE, axis=-1) if offsets is None else scales.ravel()[offsets // BLOCK_SIZE]

    @cached_property
    def _sides(self) -> tuple["TensorDisplay", "TensorDisplay"]:
        """Of the reference and of the actual values. A reference that is not the run's is under the actual scales."""
        if self.actual_scales is None or self.comparison is None:
            return self, self
        is_own = np.array_equal(self.comparison.reference, self.values, equal_nan=True)
        return self if is_own else self.of_actual(), self.of_actual()

    def _panels(self, at: Array) -> list[Panel]:
        c = self.comparison
        if c is None:
            return [self._plain(self.title or self.view.name, self.values, at)]
        first = self._sides[0]._plain(self.titles[0], c.reference, at)
        second = self._sides[1]._plain(self.titles[1], c.actual, at)
        error, allowed = self._values_at(c.error, at), self._values_at(c.allowed, at)
        title, shown = "Difference", self._differences(c, at)
        if self.as_share:
            title, shown = "Share of the tolerance", np.where(error == 0, 0, error / allowed)
        third = Panel(title, [f"{value:.6g}".replace("nan", "NaN") for value in shown.tolist()], is_difference=True)
        if self.is_judged:
            unit = f" {c.unit}" if c.unit else ""
            pairs = zip(error.tolist(), allowed.tolist(), strict=True)
            third.notes = [f"error {off:.4g}{unit} of {most:.4g} allowed" if off else "" for off, most in pairs]
            second.wrong = third.wrong = np.flatnonzero(self._values_at(c.mismatches, at)).tolist()
        return [first, second, third]

    def _differences(self, comparison: Comparison, at: Array) -> Array:
        reference, actual = self._values_at(comparison.reference, at), self._values_at(comparison.actual, at)
        if self.as_real:
            reference, actual = self._sides[0].real_values(reference, at), self._sides[1].real_values(actual, at)
        if reference.dtype.kind in "biu" and actual.dtype.kind in "biu":  # a float64 cannot tell large int64s apart
            return np.asarray(actual.astype(object) - reference.astype(object), np.float64)
        is_same = (actual == reference) | (np.isnan(actual) & np.isnan(reference))
        return np.where(is_same, 0, actual.astype(np.float64) - reference.astype(np.float64))

    def _plain(self, title: str, values: Array, at: Array) -> Panel:
        stored = self._values_at(values, at)
        texts = exact_texts(stored)
        if not self.has_real_values:
            return Panel(title, texts)
        reals = [f"{value:.6g}".replace("nan", "NaN") for value in self.real_values(stored, at).tolist()]
        notes = [f"stored as {text}" for text in texts] if self.as_real else reals
        if self.scales is not None:
            scales = self._scale_at(at).tolist()
            notes = [f"{note}, block scale {scale:.6g}" for note, scale in zip(notes, scales, strict=True)]
        return Panel(title, reals if self.as_real else texts, notes)

    def _values_at(self, array: Array, at: Array) -> Array:
        whole = np.broadcast_to(array, self.values.shape) if array.size != self.values.size else array
        return np.asarray(whole.ravel()[at] if whole.flags.c_contiguous else whole.flat[at])

    def _salience(self, at: Array) -> Array:
        """A mismatch beats a NaN, which beats the value that lies farthest from the middle."""
        away = np.abs(self._flat[at] - self._middle, dtype=np.float64)
        score = np.where(np.isfinite(away), away, 1e100)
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


def block_scales(report: Report, view: TensorView) -> Array | None:
    """The scales of a block-scaled tensor that has values and whole blocks."""
    address, last = view.tensor.scale, (view.shape or (None,))[-1]
    return report.values(view.scope.prefix + address) if address and last and last % BLOCK_SIZE == 0 else None
