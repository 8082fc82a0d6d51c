"""A tolerance that the user states, in place of the suite's."""

from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

import numpy as np

from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.errors import Unreadable
from opscope_engine.opdef.tolerance import Close, Tolerance, distance


class UserRule(NamedTuple):
    """An absolute error, a relative one and a number of ULP. What is given adds up."""

    atol: float | None = None
    rtol: float | None = None
    ulp: float | None = None

    @property
    def is_given(self) -> bool:
        return any(value is not None for value in self)

    def tolerance(self, dtype: DType) -> Tolerance:
        for name, value in self._asdict().items():
            if value is not None and not (isfinite(value) and value >= 0):
                raise Unreadable(f"{name} must be a number from 0 up, not {value}")
        forms = ("{:g}", "{:g} * |expected|", "{:g} ULP")
        terms = " + ".join(form.format(value) for form, value in zip(forms, self, strict=True) if value is not None)
        rule = f"yours, in place of the suite's: |result - expected| <= {terms}"
        return _CloseOrUlps(rule, self.atol or 0, self.rtol or 0, self.ulp or 0, dtype)


@dataclass(frozen=True)
class _CloseOrUlps(Close):
    ulps: float = 0
    dtype: DType | None = None

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array | float]:
        error, allowed = super().measure(reference, actual)
        if not (self.ulps and self.dtype and self.dtype.is_float):
            return error, allowed + self.ulps
        # Each value between the two counts once, whatever its spacing.
        steps = distance(_ordinal(reference, self.dtype), _ordinal(actual, self.dtype))
        spacing = np.where(np.isfinite(error) & (steps > 0), error / steps, 0)
        return error, np.where(
            steps <= self.ulps, np.maximum(error, spacing * self.ulps), spacing * self.ulps
        ) + allowed


def _ordinal(values: Array, dtype: DType) -> Array:
    """How many values of the type lie between zero and each."""
    size = np.abs(values, dtype=np.float64) / dtype.smallest_normal
    fraction, exponent = np.frexp(size)
    return np.asarray(
        np.copysign(np.where(size < 1, size, exponent - 1 + 2 * fraction), values) * 2.0**dtype.fraction_bits
    )
