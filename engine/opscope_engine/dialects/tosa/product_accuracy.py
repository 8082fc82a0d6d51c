"""How Arm's 1.1 tools judge REDUCE_PRODUCT: by what its factors can give in any order."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from opscope_engine.dialects.tosa.allowances import Interval, fit_bound, half_ulp, reconcile
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.opdef.tolerance import PreciseTolerance, distance


@dataclass(frozen=True, eq=False)
class ProductErrors(PreciseTolerance):
    """The tolerance of products of `count` factors. `largest` is the product of the magnitudes that are above 1.

    Where some order of the factors overflows, infinity passes. Where one underflows, zero does; where both, NaN.
    """

    precise: Array
    largest: Array
    count: int
    dtype: DType

    @property
    def rule(self) -> str:  # type: ignore[override]
        return f"REDUCE_PRODUCT: each value is within {self.count} roundings of a product in some order of its factors"

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array]:
        reference, rounding = reference.astype(np.float64), half_ulp(self.dtype)
        largest = self.largest if self.largest.shape == reference.shape else fit_bound(self.largest, reference)
        smallest = np.where(np.isinf(largest), 0, abs(reference) / largest * (1 - rounding) ** (self.count - 1))
        may_overflow = largest * np.float64(1 + rounding) ** (self.count - 1) > self.dtype.max
        may_underflow = 2 * smallest <= self._smallest_subnormal
        error, allowed = Interval(self.rule, self.dtype, partial(self._bound, smallest)).measure(reference, actual)
        passes = (error <= allowed) | (may_underflow & ((actual == 0) | (may_overflow & np.isnan(actual))))
        passes = np.where(may_overflow & np.isinf(actual), (actual < 0) == (reference < 0), passes)
        # Zero times infinity is no number, whereas a NaN among the factors must come through.
        passes = np.where(np.isnan(reference), np.isnan(actual) | ~np.isnan(largest), passes)
        return reconcile(distance(reference, actual), allowed, passes)

    @property
    def _smallest_subnormal(self) -> float:
        return self.dtype.smallest_normal * 2 * half_ulp(self.dtype)

    def _bound(self, smallest: Array, reference: Array) -> Array:
        """A partial product that is subnormal is rounded more coarsely."""
        coarseness = np.maximum(smallest, self.dtype.smallest_normal) / np.maximum(smallest, self._smallest_subnormal)
        share = (1 + half_ulp(self.dtype) * coarseness) ** self.count - 1
        return np.where(reference == 0, 0, abs(reference) * share)
