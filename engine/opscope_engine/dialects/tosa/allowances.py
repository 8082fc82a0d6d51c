"""The tests that TOSA puts to a result from 0.80 on, given a reference value and a bound for each element."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from opscope_engine.ir.chunks import in_chunks
from opscope_engine.ir.dtypes import Array, DType, Mask
from opscope_engine.opdef.tolerance import PreciseTolerance, Tolerance, distance
from opscope_engine.tape.primitives import round_float

Bound = Array | float


def fit_bound(bound: Bound, reference: Array) -> Array:
    """The bound in the reference's shape. A mistaken result of another size gets the largest bound throughout."""
    bound = np.asarray(bound)
    if bound.size == reference.size:
        return bound.reshape(reference.shape)
    return np.broadcast_to(_largest(bound), reference.shape)


def _largest(bound: Array) -> float:
    return float(np.max(bound, initial=0, where=np.isfinite(bound)))


@dataclass(frozen=True, eq=False)
class Interval(Tolerance):
    """A tolerance of `bound(reference)` around the reference, or of `inner_bound` on the side toward zero.

    With `rounds_up_subnormals`, as in 0.80, a subnormal may become anything from zero to the smallest normal value,
    and otherwise only zero.
    """

    rule: str
    dtype: DType
    bound: Callable[[Array], Bound] = lambda reference: 0
    inner_bound: Callable[[Array], Bound] | None = None
    rounds_up_subnormals: bool = False

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array]:
        wide = reference.astype(np.float64, copy=False)
        outer = self.bound(wide)
        error, allowed = in_chunks(
            self._measure, wide, actual, self.inner_bound(wide) if self.inner_bound else outer, outer
        )
        return error, allowed

    def _measure(self, reference: Array, actual: Array, inner: Array, outer: Array) -> tuple[Array, Array]:
        size, value = np.abs(reference), np.where(reference < 0, -1.0, 1.0) * actual
        is_unbounded = ~np.isfinite(outer) & ~(np.isnan(value) & self.rounds_up_subnormals)
        is_inside = self._contains(value, *self._limits(size - inner, size + outer, reference < 0))
        passes = np.where(np.isnan(size), np.isnan(value) | (not self.dtype.has_nan), is_unbounded | is_inside)
        allowed = np.where(np.isnan(size), 0, np.where(is_unbounded, np.inf, np.where(value < size, inner, outer)))
        return reconcile(distance(reference, actual), allowed, passes)

    def _limits(self, low: Array, high: Array, is_negative: Mask) -> list[Array]:
        """A limit beyond the type's range is infinite, unless the type saturates."""
        dtype = self.dtype
        if not dtype.has_nan:
            return [np.minimum(limit, np.where(is_negative, -dtype.min, dtype.max)) for limit in (low, high)]
        return [np.where(np.abs(limit) > dtype.max, np.copysign(np.inf, limit), limit) for limit in (low, high)]

    def _contains(self, value: Array, low: Array, high: Array) -> Mask:
        smallest = self.dtype.smallest_normal
        if self.rounds_up_subnormals:
            low, high = np.where(low < smallest, np.minimum(low, 0), low), np.maximum(high, smallest)
        is_flushed = (value == 0) & (low < smallest) & (self.dtype.bits > 8)
        has_overflowed = np.isnan(value) & np.isinf(high) & (not self.dtype.has_infinity)
        return np.asarray(((low <= value) & (value <= high)) | is_flushed | has_overflowed)


@dataclass(frozen=True, eq=False)
class AroundReference(PreciseTolerance):
    """An interval around the float64 reference."""

    precise: Array
    interval: Interval

    @property
    def rule(self) -> str:  # type: ignore[override]
        return self.interval.rule

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array]:
        return self.interval.measure(reference, actual)


@dataclass(frozen=True, eq=False)
class DotProductErrors(PreciseTolerance):
    """The tolerance of a dot product. Errors count in half-ulps of `magnitudes`, the result on absolute values.

    Each is at most `max_error`, and their mean square at most `max_variance`. The square of their sum, divided by
    their number, is at most `max_bias`.
    """

    rule: str
    precise: Array
    dtype: DType
    magnitudes: Array
    max_error: float
    max_variance: float = np.inf
    max_bias: float = np.inf

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array]:
        magnitudes = fit_bound(self.magnitudes, reference)
        allowed = np.where(magnitudes == 0, 0, self.max_error * self._unit(magnitudes))
        allowed = np.where(np.isnan(reference), 0, np.where(self._is_unbounded(magnitudes), np.inf, allowed))
        return distance(reference, actual), allowed

    def position_independent(self) -> Tolerance:
        return replace(self, magnitudes=np.maximum(self.magnitudes, _largest(self.magnitudes)))

    def overall_problem(self, actual: Array) -> str | None:
        with np.errstate(all="ignore"):
            is_counted = ~(self._is_unbounded(self.magnitudes) | np.isnan(self.precise))
            errors = np.where(is_counted, (actual - self.precise) / self._unit(self.magnitudes), 0)
        if (square := float(np.mean(errors**2))) > self.max_variance:
            return f"the errors' mean square is {square:.3g}, above the limit of {self.max_variance:.3g}"
        if abs(total := float(errors.sum())) > (limit := sqrt(self.max_bias * errors.size)):
            return f"the errors lean one way: they add up to {total:.3g}, beyond the limit of {limit:.3g}"
        return None

    def _unit(self, magnitudes: Array) -> Array:
        return np.asarray(np.maximum(magnitudes * half_ulp(self.dtype), self.dtype.smallest_normal))

    def _is_unbounded(self, magnitudes: Array) -> Mask:
        """A sum that could overflow has no limit."""
        worst = round_float(magnitudes * (1 + self.max_error * half_ulp(self.dtype)), self.dtype)
        return np.asarray(np.isnan(magnitudes) | np.isinf(worst))


@dataclass(frozen=True, eq=False)
class SameKind(PreciseTolerance):
    """The tolerance of dot products of special values. A result of another kind than the reference is off by 1."""

    precise: Array
    may_be_nan: Mask
    rule = "each value agrees with the float64 result in sign and in being finite, infinite or NaN"

    def measure(self, reference: Array, actual: Array) -> tuple[Array, float]:
        is_alike = (np.isfinite(reference) == np.isfinite(actual)) & (np.signbit(reference) == np.signbit(actual))
        passes = np.where(
            np.isnan(actual),
            np.isnan(reference) | fit_bound(self.may_be_nan, reference),
            ~np.isnan(reference) & (is_alike | (reference == actual)),
        )
        return np.where(passes, 0.0, 1.0), 0


@dataclass(frozen=True, eq=False)
class NearbyInteger(PreciseTolerance):
    """An integer within `bound` of the unrounded `precise`. Unsigned data is stored in the signed type's bits."""

    precise: Array
    bound: Array
    dtype: DType
    is_unsigned: bool
    rule = "each value is within 0.5, plus four float32 roundings, of the unrounded result"

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array]:
        if self.is_unsigned:
            reference, actual = (np.where(x < 0, x + 2.0**self.dtype.bits, x) for x in (reference, actual))
        return distance(reference, actual), fit_bound(self.bound, reference)


def half_ulp(dtype: DType) -> float:
    """The largest relative error of one rounding."""
    return 2.0 ** (-1 - dtype.fraction_bits)


def scale_with_floors(size: Array, factor: Bound, floor: float, least: Bound = 0) -> Array:
    """|size| * factor, with a floor under the size and one under the product. An infinite factor leaves 0 as it is."""
    product = np.maximum(np.maximum(abs(size), floor) * factor, least)
    return np.where(np.isfinite(factor) | (size != 0), product, 0)


def ulps(count: float, dtype: DType, reference: Array) -> Array:
    """The size of that many units in the last place at each reference value; 0 at zero and at infinity."""
    binade = np.maximum(np.ldexp(0.5, np.frexp(reference)[1]), dtype.smallest_normal)
    return np.where(np.isfinite(reference) & (reference != 0), count * binade * 2 * half_ulp(dtype), 0)


def reconcile(error: Array, allowed: Array, passes: Mask) -> tuple[Array, Array]:
    """An error and an allowance that agree with `passes`: a permitted overflow or flush shows as one at the limit."""
    allowed = np.where(passes | np.isfinite(allowed), allowed, 0)
    return np.where(passes, np.minimum(error, allowed), np.maximum(error, np.nextafter(allowed, np.inf))), allowed
