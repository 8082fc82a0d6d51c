"""Weighs a prediction: does it reproduce a backend's tensor, and how unlikely is that by chance?

Evidence is counted in bits. It is how much shorter the backend's tensor is to write down with the prediction than in
the best way without one: as noise on the right values, as a shuffle of them, or as a few values that repeat.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from math import prod
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.budget import is_huge
from opscope_engine.explain.diagnosis.codes import bits_to_flip, bits_to_list, bits_to_shuffle, finite_size, spacing_at
from opscope_engine.explain.diagnosis.regions import Region, bits_to_choose, regions_around
from opscope_engine.explain.diagnosis.sizes import Sizes, sizes_of
from opscope_engine.ir.chunks import in_chunks
from opscope_engine.ir.dtypes import Array, DType, Mask, Shape
from opscope_engine.judge.judging import Judge
from opscope_engine.judge.report import Report
from opscope_engine.opdef.tolerance import EXACT, Comparison, Tolerance, distance

_BITS_FOR_A_SHAPE, _BITS_FOR_A_LIMIT = 8.0, 1.5
GLANCE, _LEAST_IN_A_PART = 96, 3
# A backend's own rounding, relative to the size of its values. It is forgiven where far more than that is explained.
_FLOAT32_NOISE = 2.0**-17
_BITS_BEYOND_NOISE, _GROSS = 4.0, 256


class Fit(NamedTuple):
    """How a prediction fares. `misfit` is the mean of the bits still needed for each value."""

    reproduced: Mask
    bits: float
    misfit: float
    noise: float  # the largest error that is beyond the tolerance, and was forgiven


@dataclass(frozen=True, eq=False)
class Evidence:
    """One tensor that the user gave. `right` is what opscope computes for it."""

    comparison: Comparison
    tolerance: Callable[[], Tolerance]  # which is costly in a network, and seldom needed
    right: Array
    dtype: DType
    axes: tuple[str, ...]
    operands: Mapping[str, Array]  # the first few of its producer, by their slots
    sizes: Sizes

    @property
    def actual(self) -> Array:
        return self.comparison.actual

    @property
    def is_misshapen(self) -> bool:
        return self.actual.shape != self.right.shape

    @cached_property
    def wrong(self) -> Mask:
        """Beside gross errors, a backend's own rounding does not count, though a tight rule may fail it.

        Where only the errors taken together fail, every value that differs counts.
        """
        if self.is_misshapen:
            return np.ones(self.actual.shape, bool)
        errors = distance(self.right, self.actual)
        if not (self.comparison.passed or self.comparison.mismatched):
            return np.asarray(errors > 0)
        is_slight = (errors > 0) & (errors <= self._noise)
        mismatches, is_gross = self.comparison.mismatches, errors > _GROSS * self._noise
        has_gross = self.dtype.is_float and 2 * (mismatches & is_gross).sum() > (mismatches & ~is_slight).sum()
        return np.asarray(mismatches & ~is_slight) if has_gross else mismatches

    @cached_property
    def regions(self) -> list[Region]:
        return [] if self.is_misshapen else regions_around(self.wrong, self.axes, self.sizes)

    def admits(self, shape: Shape) -> bool:
        """A backend may write a result of another shape into a buffer of the declared one."""
        is_buffer = not self.is_misshapen or self.actual.ndim == 1
        return shape == self.actual.shape or (is_buffer and prod(shape) == self.actual.size)

    def are_equal(self, a: Array, b: Array, steps: int = 0) -> Mask:
        """Floats may differ by a backend's own rounding, and integers by some `steps` if the tolerance lets them."""
        if not self.dtype.is_float:
            return np.asarray(np.abs(np.subtract(a, b, dtype=np.float64)) <= min(steps, self._most_allowed))
        share = max(1e-5, 2.0 ** (1 - self.dtype.fraction_bits))
        return np.asarray(
            (np.abs(a - b) < share * np.abs(b) + self._least_error) | (a == b) | (np.isnan(a) & np.isnan(b))
        )

    @cached_property
    def _least_error(self) -> float:
        """What a sum of values of the usual size loses, however small it comes out."""
        return float(np.median(finite_size(self.actual))) * 2.0**-20 if self.actual.size else 0

    @cached_property
    def _most_allowed(self) -> float:
        return float(self.comparison.allowed.max(initial=0))

    def reproduces_some(self, predicted: Array) -> bool:
        places, wrong_count, _ = self._sample
        wrong = places[:wrong_count]
        return bool(self.are_equal(predicted.flat[wrong], self.actual.flat[wrong], 1).mean() > 0.15)

    def explains_part(self, predicted: Array, among: Mask) -> bool:
        """Whether the elements of which it says something hold enough different wrong values, and it gains on those."""
        places = _spread_sample(np.flatnonzero(self.wrong & among))
        is_varied = len(np.unique(self.actual.flat[places])) >= _LEAST_IN_A_PART  # or else any shuffle may match
        if not is_varied or np.count_nonzero(self.wrong & among) < self.wrong.sum() / 8:
            return False
        gains = self._costs_unexplained.flat[places] - self._costs(predicted.flat[places], places)
        return self.is_misshapen or bool(gains.mean() >= self.gain_needed)

    def glance(self, predicted: Array) -> tuple[float, float]:
        """The mean gain in bits, on a sample of the wrong values and on one of the right values."""
        places, wrong_count, before = self._sample
        gains = before - self._costs(predicted.flat[places], places)
        on_right = gains[wrong_count:].mean() if len(places) > wrong_count else 0
        return float(gains[:wrong_count].sum() / max(wrong_count, 1)), float(on_right)

    @cached_property
    def mean_cost(self) -> float:
        """The bits that it takes to correct a wrong value."""
        _, wrong_count, before = self._sample
        return float(before[:wrong_count].sum()) / max(wrong_count, 1)

    @property
    def gain_needed(self) -> float:
        """A prediction must take away a good part of each error, however wide the tolerance is."""
        return min(self.mean_cost / 2, _BITS_BEYOND_NOISE)

    def is_as_good(self, misfit: float, best: float) -> bool:
        """Floats may differ in their last bit, and a backend's noise favours one prediction or another by chance."""
        return misfit <= 1.25 * best + (0.5 if self.dtype.is_float else 0)

    def fit(self, predicted: Array, among: Mask | None = None) -> Fit:
        """`among` marks the elements that are predicted, if that is not all."""
        predicted = predicted.reshape(self.actual.shape)
        if is_huge(predicted.size):
            return self._fit_by_glance(predicted, among)
        counted = np.ones(self.actual.shape, bool) if among is None else among
        costs = self._costs(predicted.ravel(), slice(None)).reshape(counted.shape)
        errors, noise = distance(predicted, self.actual), 0.0
        is_allowed = ~self.tolerance().compare_to(predicted, self.actual).mismatches & (
            errors <= self._widest_allowance
        )
        reproduced = is_allowed | ~counted
        gains = (self._costs_unexplained - costs)[self.wrong & counted]
        if self.comparison.passed or (gains.size and gains.mean() >= _BITS_BEYOND_NOISE):
            forgiven = ~reproduced & (errors <= self._noise)
            reproduced, noise = reproduced | forgiven, float(errors[forgiven].max(initial=0))
        chance = min(self._bits_by_chance, np.inf if among is None else self._bits_without_a_cause(among))
        return Fit(reproduced, chance - float(costs[counted].sum()), float(costs[counted].mean()), noise)

    def _fit_by_glance(self, predicted: Array, among: Mask | None) -> Fit:
        """Only equal values count, and only a whole sample of wrong ones is evidence."""
        reproduced, (gain, _) = np.asarray(distance(predicted, self.actual) == 0), self.glance(predicted)
        is_telling = among is None and reproduced.all() and np.count_nonzero(self.wrong) >= GLANCE
        return Fit(reproduced, gain * GLANCE if is_telling else 0.0, 0.0, 0.0)

    @cached_property
    def spacing(self) -> Array:
        """Between neighbouring values of the type, at each element."""

        def between(actual: Array, guess: Array) -> tuple[Array]:
            return (spacing_at(np.maximum(finite_size(actual), finite_size(guess)), self.dtype),)

        return in_chunks(between, self.actual, self._unexplained)[0]

    def _costs(self, values: Array, places: Array | slice) -> Array:
        """The bits that it takes to correct values, at some flat indices, to the backend's."""
        actual, spacing, has_wrong_sign = (x[places] for x in self._flat)
        steps = distance(values, actual) / spacing
        if has_wrong_sign.any():  # of a zero, which is too small an error to measure
            steps = np.where(has_wrong_sign & (steps == 0) & (np.signbit(values) != np.signbit(actual)), 4, steps)
        return np.asarray(np.log2(1 + np.minimum(steps, 2.0 ** min(self.dtype.bits, 32))))

    @cached_property
    def _flat(self) -> tuple[Array, Array, Mask]:
        return self.actual.ravel(), self.spacing.ravel(), (self.wrong & (self.actual == self._unexplained)).ravel()

    @cached_property
    def _sample(self) -> tuple[Array, int, Array]:
        wrong, right = (_spread_sample(np.flatnonzero(marks)) for marks in (self.wrong, ~self.wrong))
        places = np.concatenate([wrong, right])
        return places, len(wrong), self._costs(self._unexplained.flat[places], places)

    @cached_property
    def _unexplained(self) -> Array:
        """The best guess at the values without a hypothesis."""
        if not self.is_misshapen:
            return self.right
        middle = np.sort(self.actual, None)[self.actual.size // 2] if self.actual.size else 0
        return np.broadcast_to(middle, self.actual.shape)

    @cached_property
    def _costs_unexplained(self) -> Array:
        return self._costs(self._unexplained.ravel(), slice(None)).reshape(self.actual.shape)

    @cached_property
    def _noise(self) -> Array:
        """An integer result has noise too, where a backend computes it in floats."""
        size = finite_size(self.actual)
        if not self.dtype.is_float:
            return np.asarray(np.floor(size * 2.0**-22))
        share = max(_FLOAT32_NOISE, 4 * 2.0**-self.dtype.fraction_bits)
        return np.asarray(np.maximum(size, np.median(size)) * share)

    @cached_property
    def _widest_allowance(self) -> Array:
        """Some rules let nearly any value pass, and so would let nearly any prediction."""
        size = finite_size(self.actual)
        return np.asarray(np.maximum(np.maximum(size, np.median(size)) / 16, 2 * spacing_at(size, self.dtype)))

    @cached_property
    def _bits_by_chance(self) -> float:
        return self._bits_without_a_cause(np.ones(self.actual.shape, bool))

    def _bits_without_a_cause(self, among: Mask) -> float:
        on_its_own = bits_to_list(self.actual[among], self.dtype)
        if self.is_misshapen:
            return _BITS_FOR_A_SHAPE + min(on_its_own, float((self._costs_unexplained[among] + 1).sum()))
        wrong = self.wrong & among
        actual, right, count = self.actual[wrong], self.right[wrong], int(wrong.sum())
        within = [region.bits + bits_to_choose(count, int((region.mask & among).sum())) for region in self.regions]
        places = min([bits_to_choose(count, int(among.sum())), *within])
        as_noise = np.minimum(
            self._costs_unexplained[wrong] + (self.dtype.bits > 1), bits_to_flip(actual, right, self.dtype)
        )
        as_noise = np.minimum(
            as_noise, np.where(np.isin(actual, self.right), max(np.log2(self.right.size) - 1, 2), np.inf)
        )
        if self.dtype.is_integer and self.dtype.bits <= 16:  # where any gross error saturates
            is_saturated = np.isin(actual, (self.dtype.min, self.dtype.max))
            as_noise = np.minimum(as_noise, np.where(is_saturated, _BITS_FOR_A_LIMIT, np.inf))
        values = min(
            float(as_noise.sum()),
            bits_to_shuffle(actual, right, self.dtype),
            bits_to_list(actual, self.dtype),
            np.inf if self.dtype.is_float else bits_to_list(actual.astype(np.float64) - right, self.dtype),
        )
        as_errors = places + values + float(self._costs_unexplained[among & ~wrong].sum())
        return min(on_its_own, as_errors, bits_to_shuffle(self.actual[among], self.right[among], self.dtype))


def gather_evidence(report: Report, comparisons: Mapping[str, Comparison]) -> dict[str, Evidence]:
    judge, found = Judge(report), {}

    def tolerance(address: str) -> Tolerance:
        return judge.tolerance(address).position_independent() if judge.lowering.tensors[address].producer else EXACT

    for address, comparison in comparisons.items():
        (tensor, value, _, scope, producer), right = judge.lowering.tensors[address], report.values(address)
        assert right is not None
        axes, operands, sizes = tuple[str, ...](), {}, {}
        if producer:
            axes = next((producer.axes(port) for port in producer.outputs if port.name == tensor.name), ())
            given = {x.slot: report.values(scope + x.name) for x in producer.arguments[:3] if x.size > 1}
            operands = {slot: data for slot, data in given.items() if data is not None}
            sizes = sizes_of(producer, right.shape, axes)
        rule = cache(partial(tolerance, address))
        found[address] = Evidence(comparison, rule, right, value.dtype, axes, operands, sizes)
    return found


def _spread_sample(places: Array) -> Array:
    """Seeded, and not evenly spaced, which could fall in step with a row."""
    return places if len(places) <= GLANCE else np.random.default_rng(0).choice(places, GLANCE, replace=False)
