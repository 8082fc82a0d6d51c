"""Judging one tensor against another. Each dialect picks the tolerance that its suite uses."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from opscope_engine.ir.chunks import in_chunks
from opscope_engine.ir.data import try_reshape
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.ir.wording import bracketed, first_index


@dataclass(frozen=True, eq=False)
class Comparison:
    """One tensor held against another, element by element.

    `error` and `allowed` are in `unit`. `problem` is a fault of the whole tensor, such as its shape.
    `note` is a remark on a pass.
    """

    rule: str
    reference: Array
    actual: Array
    error: Array
    allowed: Array
    unit: str = ""
    problem: str | None = None
    note: str = ""

    @cached_property
    def mismatches(self) -> Mask:
        return np.asarray(~(self.error <= self.allowed))

    @cached_property
    def mismatched(self) -> int:
        return int(np.count_nonzero(self.mismatches))

    @property
    def total(self) -> int:
        return self.error.size

    @property
    def passed(self) -> bool:
        return self.problem is None and self.mismatched == 0

    @property
    def first_mismatch(self) -> tuple[int, ...]:
        return first_index(self.mismatches)


class Tolerance(ABC):
    """How far a result may be from the right one. `rule` quotes how the suite judges, with this case's numbers."""

    rule: str
    unit = ""

    @abstractmethod
    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array | float]:
        """Each element's error, and the error that is allowed. Both arrays have the same shape."""

    def compare(self, reference: Array, actual: Array) -> Comparison:
        """Whether `actual` is a right result, given opscope's own as the `reference`."""
        return self.compare_to(reference, actual)

    def compare_with_expected(self, expected: Array, computed: Array) -> Comparison:
        """Whether opscope's result agrees with the one that a test file stores."""
        return self.compare_to(expected, computed)

    def beside(self, tensors: Mapping[str, Array]) -> "Tolerance":
        """The tolerance for a result that comes with these others, by their addresses, such as its scales."""
        return self

    def position_independent(self) -> "Tolerance":
        """The tolerance for a result whose elements may be in other places: no element has a bound of its own."""
        return self

    def compare_to(self, reference: Array, actual: Array) -> Comparison:
        """Centres the allowance on `reference`, which may be what a mistaken backend would compute.

        Shapes may differ by axes of size 1, and either side may be a flat list.
        """
        if (shaped := try_reshape(reference, actual.shape) if reference.ndim < 2 <= actual.ndim else None) is not None:
            reference = shaped
        if (shaped := try_reshape(actual, reference.shape)) is None:
            problem = f"the shape is {bracketed(actual.shape)} where {bracketed(reference.shape)} is expected"
            wrong = np.broadcast_to(np.inf, reference.shape)
            return Comparison(self.rule, reference, actual, wrong, np.zeros(()), self.unit, problem)
        with np.errstate(all="ignore"):
            error, allowed = self.measure(reference, shaped)
        return Comparison(self.rule, reference, shaped, np.asarray(error), np.asarray(allowed), self.unit)


class PreciseTolerance(Tolerance):
    """A tolerance that measures from the `precise` result, such as the float64 one, and not from a rounded one."""

    precise: Array

    def overall_problem(self, actual: Array) -> str | None:
        """A fault of the errors taken together, where each alone is allowed."""
        return None

    def compare(self, reference: Array, actual: Array) -> Comparison:
        comparison = self.compare_to(self.precise, actual)
        if comparison.passed:
            comparison = replace(comparison, problem=self.overall_problem(comparison.actual))
        shown = try_reshape(reference, comparison.reference.shape)
        return comparison if shown is None else replace(comparison, reference=shown)

    def compare_with_expected(self, expected: Array, computed: Array) -> Comparison:
        """Both must lie within the allowance. Each element shows the worse of the two."""
        if try_reshape(expected, computed.shape) is None:
            return self.compare_to(expected, computed)
        ours, stored = self.compare(expected, computed), self.compare(expected, expected)
        shows_stored = stored.mismatches | (~ours.mismatches & (stored.error > ours.error))
        return replace(
            ours,
            error=np.where(shows_stored, stored.error, ours.error),
            allowed=np.where(shows_stored, stored.allowed, ours.allowed),
            problem=ours.problem or (stored.problem and f"for the file's own result {stored.problem}"),
        )


def distance(reference: Array, actual: Array) -> Array:
    """|actual - reference|: zero where both are NaN or the same infinity, and never zero for unequal integers."""
    same = (reference == actual) | ((reference != reference) & (actual != actual))
    if same.all():
        return np.broadcast_to(0.0, same.shape)
    return in_chunks(_gaps, reference, actual, same)[0]


def _gaps(reference: Array, actual: Array, same: Mask) -> tuple[Array]:
    if actual.dtype.kind in "iu" and reference.dtype.kind in "iu" and 8 in (actual.itemsize, reference.itemsize):
        (high, low), (right_high, right_low) = _halves(actual), _halves(reference)
        return (np.asarray(np.abs((high - right_high) * 2.0**32 + (low - right_low))),)
    gap = np.abs(actual.astype(np.float64) - reference.astype(np.float64))
    return (np.where(same, 0, np.where(np.isnan(gap), np.inf, np.where(gap == 0, 1, gap))),)


def _halves(integers: Array) -> tuple[Array, Array]:
    """A float64 holds each half of a 64-bit integer exactly, but not the whole."""
    wide = integers.astype(np.uint64 if integers.dtype.kind == "u" else np.int64, copy=False)
    return (wide >> 32).astype(np.float64), (wide & 0xFFFFFFFF).astype(np.float64)


@dataclass(frozen=True)
class Close(Tolerance):
    """The tolerance |actual - reference| <= absolute + relative * |reference|."""

    rule: str
    absolute: float = 0
    relative: float = 0

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array | float]:
        if not self.relative:
            return distance(reference, actual), self.absolute
        magnitude = np.nan_to_num(np.abs(reference, dtype=np.float64), nan=0, posinf=0)
        return distance(reference, actual), self.absolute + self.relative * magnitude


EXACT = Close("every value must be equal")
