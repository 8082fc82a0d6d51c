"""The error that honest arithmetic gathers over several operators, estimated by Monte Carlo arithmetic.

A stretch is run several times, with a random error at each step that rounds. Those errors are made GAIN times too
large, so that they outlast the rounding that follows, and so that they flip every integer that a real one might.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from opscope_engine.ir.dtypes import Array, DType, Mask
from opscope_engine.ir.rounding import round_float
from opscope_engine.ir.wording import counted
from opscope_engine.judge.stretch import Stretch
from opscope_engine.opdef.operator import Random
from opscope_engine.opdef.tolerance import EXACT, Comparison, Tolerance, distance

RUNS = 6
# A near tie goes either way, so it takes more runs to see every one of them tip.
RUNS_FOR_CHOICES = 18
GAIN = 4
# One element may be this many times as far off as the elements are allowed to be on average. In a deep network the
# errors have long tails.
_PEAK = 3
# A few runs can miss this much of the spread of a value that is free to move, and this much of a clamped one's.
_MISSED, _MISSED_IF_CLAMPED = 8, 32

# From a step's operands and result to the standard deviation of the error in each element.
Noise = Callable[[Sequence[Array], Array], Array]


@dataclass(frozen=True, eq=False)
class HonestError(Tolerance):
    """A tolerance from the root mean square of how far each element `moved` from the `right` value in noisy runs."""

    right: Array
    moved: Array
    dtype: DType
    operators: int
    peak: float = _PEAK

    @property
    def rule(self) -> str:  # type: ignore[override]
        return (
            f"opscope's estimate for {counted(self.operators, 'operator')}: each value within {self.peak * GAIN:g} "
            f"times, and all together within {GAIN} times, the error that honest arithmetic makes on this data, "
            f"which is about {self._typical / GAIN:.2g}"
        )

    @cached_property
    def _typical(self) -> float:
        return typical_size(self.moved)

    @cached_property
    def _may_move(self) -> Array:
        """A few runs misjudge some elements, so each gets the typical distance, unless it is of a smaller scale."""
        if not self._typical:
            return self.moved
        small = np.quantile(self.moved[np.isfinite(self.moved) & (self.moved > 0)], 0.1)
        most = _MISSED_IF_CLAMPED * np.maximum(self.moved, small)
        if self.dtype.is_float:
            spacing = np.nan_to_num(np.abs(self.right), nan=0, posinf=0) * 2.0**-self.dtype.fraction_bits
            most = np.where(self._is_clamped, most, _MISSED * np.maximum(self.moved, spacing))
        return np.asarray(np.maximum(self.moved, np.minimum(self._typical, most)))

    @property
    def _is_clamped(self) -> Mask:
        """A clamp shows as a zero, or as a value that several elements keep in every run."""
        still, counts = np.unique(self.right[self.moved == 0], return_counts=True)
        return np.isin(self.right, [0, *still[counts > 1]])

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array | float]:
        moved = self._may_move.reshape(reference.shape) if self.moved.size == reference.size else self._typical
        return distance(reference, actual), self.peak * moved if self.dtype.is_float else np.ceil(self.peak * moved)

    def position_independent(self) -> Tolerance:
        largest = np.max(self.moved, initial=0, where=np.isfinite(self.moved))
        return replace(self, moved=np.broadcast_to(largest, self.moved.shape))

    def compare_to(self, reference: Array, actual: Array) -> Comparison:
        comparison = super().compare_to(reference, actual)
        if not comparison.passed or not self._typical or self.moved.size != reference.size:
            return comparison
        allowed = np.broadcast_to(comparison.allowed, comparison.error.shape).ravel()
        is_bounded = np.isfinite(allowed)
        error, moved = (
            np.linalg.norm(x.ravel()[is_bounded] / allowed[is_bounded]) for x in (comparison.error, self.moved)
        )
        # Few values, or few that can move, say little of their average.
        if error <= moved * (1 + 1 / np.sqrt(np.count_nonzero(self.moved))) or error <= 1:
            return comparison
        return replace(
            comparison, problem=f"the errors are {GAIN * error / moved:.3g} times those of honest arithmetic"
        )


class NearTies(HonestError):
    """A tolerance for indices, truth values and rounded floats. Only those that changed in a noisy run may differ."""

    @property
    def rule(self) -> str:  # type: ignore[override]
        return (
            f"opscope's estimate for {counted(self.operators, 'operator')}: every value must be equal, but for "
            f"{counted(int(np.count_nonzero(self.moved)), 'near tie')} that honest arithmetic can tip"
        )

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array | float]:
        farthest = np.ceil(np.sqrt(RUNS_FOR_CHOICES) * self.moved)
        return distance(reference, actual), farthest.reshape(reference.shape) if farthest.size == reference.size else 0

    def position_independent(self) -> Tolerance:
        return EXACT

    def compare_to(self, reference: Array, actual: Array) -> Comparison:
        return Tolerance.compare_to(self, reference, actual)


def typical_size(values: Array) -> float:
    """The root mean square of those that are finite and not zero."""
    counted_in = values[np.isfinite(values) & (values != 0)]
    return float(np.sqrt(np.mean(np.square(counted_in, dtype=np.float64)))) if counted_in.size else 0.0


def simulate(stretch: Stretch, noises: Mapping[int, Noise], runs: int, gain: float = GAIN) -> dict[str, Array]:
    """For each of the stretch's ends, the root mean square of its distances from opscope's own values."""
    tape, random = stretch.lowering.tape, np.random.default_rng(0)
    last_use = {operand: index for index in stretch.steps for operand in tape.steps[index].operands}
    ends = set(stretch.ends.values())
    # A step that no noise reaches has one value, and any other has one for each run.
    values: dict[int, list[Array]] = {}
    with np.errstate(all="ignore"):
        for index in stretch.steps:
            step = tape.steps[index]
            count = max((len(values[x]) for x in step.operands), default=1)
            operands = [[values[x][run % len(values[x])] for x in step.operands] for run in range(count)]
            results = [step.evaluate(each) for each in operands]
            if index in noises and results[0].size:
                width = gain * np.sqrt(12) * noises[index](operands[0], results[0])
                width = width.astype(results[0].dtype if step.types.result.dtype.is_float else np.float32)
                results = [
                    _disturb(results[run % count], width, step.types.result.dtype, random) for run in range(runs)
                ]
            values[index] = results
            for operand in set(step.operands) - ends:
                if last_use[operand] == index:
                    del values[operand]
        rights = {address: tape.evaluate(stretch.lowering.tensors[address].value) for address in stretch.ends}
        return {
            address: np.sqrt(sum(distance(rights[address], x) ** 2 for x in values[end]) / len(values[end]))
            for address, end in stretch.ends.items()
        }


def _disturb(values: Array, width: Array, dtype: DType, random: Random) -> Array:
    noisy = values + width * (random.random(values.shape, np.float32) - np.float32(0.5))
    if dtype.is_float:
        return round_float(noisy, dtype)
    return np.asarray(np.clip(np.rint(noisy), values.min(), values.max()), values.dtype)
