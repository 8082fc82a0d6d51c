"""Weighs a hypothesis: does it reproduce a backend's tensor, and how unlikely is that by chance?"""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma, log, prod

import numpy as np

from opscope_engine.ir.dtypes import Array, DType, Mask, Shape
from opscope_engine.opdef.tolerance import Comparison, Tolerance, distance
from opscope_engine.tape.primitives import round_float

_BITS_FOR_A_SHAPE = 8.0
_MOST_BITS_FOR_A_VALUE = 24.0
_GLANCE = 128


def bits_to_choose(count: int, among: int) -> float:
    return (lgamma(among + 1) - lgamma(count + 1) - lgamma(among - count + 1)) / log(2)


@dataclass(frozen=True, eq=False)
class Evidence:
    """One tensor that the user gave. `right` is what opscope computes for it."""

    comparison: Comparison
    tolerance: Tolerance
    right: Array
    dtype: DType

    @property
    def actual(self) -> Array:
        return self.comparison.actual

    @property
    def is_misshapen(self) -> bool:
        return self.actual.shape != self.right.shape

    def admits(self, shape: Shape) -> bool:
        """A backend may write a result of another shape into a buffer of the declared one."""
        is_buffer = not self.is_misshapen or self.actual.ndim == 1
        return shape == self.actual.shape or (is_buffer and prod(shape) == self.actual.size)

    def weight(self, predicted: Array, *, among: Mask | None = None) -> float | None:
        """The bits of evidence for a prediction, or None if it does not reproduce the values (`among` those marked).

        An element gives a bit each time that the prediction halves its error, and loses one each time it doubles.
        Telling the wrong elements from the right ones gives further bits.
        """
        if not self.admits(predicted.shape):
            return None
        predicted = predicted.reshape(self.actual.shape)
        counted = np.ones(predicted.size, bool) if among is None else among.ravel()
        wrong = self._wrong if among is None else self._wrong[counted[self._wrong]]
        glanced = wrong[:: len(wrong) // _GLANCE + 1]
        if self._wrong.size and (not wrong.size or self.gains(predicted, glanced).mean() < 1):
            return None
        compared = self.tolerance.compare_to(predicted, self.actual)
        if compared.problem or compared.mismatches.ravel()[counted].any():
            return None
        places = _BITS_FOR_A_SHAPE if self.is_misshapen else bits_to_choose(wrong.size, int(counted.sum()))
        return float(self.gains(predicted, np.flatnonzero(counted)).sum()) + places

    def gains(self, predicted: Array, places: Array) -> Array:
        """In bits, for the elements at some flat indices."""
        actual = self.actual.flat[places]
        step = self._step(actual)
        before, after = (
            np.clip(2 * distance(x.flat[places], actual), step, 1e300) for x in (self._uninformed, predicted)
        )
        gains = np.clip(np.log2(before / after), -_MOST_BITS_FOR_A_VALUE, _MOST_BITS_FOR_A_VALUE)
        # An error too small to measure, such as the sign of a zero, still counts once it is gone.
        is_mended = (after == step) & (not self.is_misshapen and self.comparison.mismatches.flat[places])
        return np.asarray(np.maximum(gains, 1, where=is_mended, out=gains))

    def rounded_to(self, dtype: DType, wide: Array) -> Array:
        """Rounds a prediction. Where an allowed error in it would tip the rounding the backend's way, it does."""
        wide, actual = wide.reshape(self.actual.shape), self.actual
        rounded = round_float(wide, dtype)
        tie = (rounded.astype(np.float64) + actual) / 2
        is_neighbour = (round_float(actual, dtype) == actual) & (round_float(tie, dtype) != tie)
        is_neighbour &= np.abs(rounded - actual) <= np.abs(tie) * 2.0**-dtype.fraction_bits
        if not np.any(is_neighbour):
            return rounded
        return np.where(is_neighbour & ~self.tolerance.compare_to(wide, tie).mismatches, actual, rounded)

    @cached_property
    def _wrong(self) -> Array:
        return np.empty(0, int) if self.is_misshapen else np.flatnonzero(self.comparison.mismatches)

    @cached_property
    def _uninformed(self) -> Array:
        """The best guess at the values without a hypothesis."""
        if not self.is_misshapen:
            return self.right
        middle = np.sort(self.actual, None)[self.actual.size // 2] if self.actual.size else 0
        return np.broadcast_to(middle, self.actual.shape)

    def _step(self, values: Array) -> Array:
        if not self.dtype.is_float:
            return np.ones(values.shape)
        size = np.nan_to_num(np.abs(values, dtype=np.float64), nan=1, posinf=1)
        return np.asarray(np.maximum(size, self.dtype.smallest_normal) * 2.0**-self.dtype.fraction_bits)
