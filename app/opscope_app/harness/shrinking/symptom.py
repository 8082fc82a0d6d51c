"""How a backend fails on a case, in the terms in which two failures are the same."""

from dataclasses import dataclass

import numpy as np

from opscope_engine import Ruling
from opscope_engine.ir.dtypes import Array
from opscope_engine.judge.report import Verdict
from opscope_engine.opdef.tolerance import Comparison
from opscope_engine.transform.shrink import Failure

# An error of this many times the allowance is no matter of rounding.
CLEARLY_WRONG = 4.0


@dataclass(frozen=True)
class Symptom:
    """A failure. `family` is "wrong values", or the cause's title with its numbers masked.

    Wrong values have a `manner`, and a `clarity`: the largest error as a multiple of the allowed one.
    """

    family: str
    manner: str = ""
    clarity: float = np.inf
    where: Failure = Failure()  # noqa: RUF009 - it is frozen

    def is_as_bad_as(self, model: "Symptom") -> bool:
        is_clear = self.clarity >= min(model.clarity, CLEARLY_WRONG)
        return (self.family, self.manner) == (model.family, model.manner) and is_clear


def symptom_of(ruling: Ruling) -> Symptom | None:
    """None unless the backend fails. Of several wrong tensors, the first that is clearly wrong counts."""
    if ruling.verdict is Verdict.MISSING:
        return Symptom("a missing output")
    if ruling.verdict is not Verdict.FAIL:
        return None
    if ruling.assessment is None:
        assert ruling.cause
        return Symptom(ruling.cause.title)
    comparisons, verdicts = ruling.assessment.comparisons, ruling.assessment.verdicts
    wrong = [_wrong_values(name, comparisons[name]) for name in verdicts if verdicts[name] is Verdict.FAIL]
    return max(wrong, key=lambda symptom: min(symptom.clarity, CLEARLY_WRONG))


def _wrong_values(tensor: str, comparison: Comparison) -> Symptom:
    family = "wrong values"
    if comparison.actual.shape != comparison.reference.shape:
        return Symptom(family, "a wrong shape", where=Failure(tensor))
    if not comparison.mismatched:
        return Symptom(family, "a fault of the whole tensor", where=Failure(tensor))
    shares = _shares(comparison)
    index = tuple(map(int, np.unravel_index(np.argmax(shares), shares.shape)))
    is_lost = np.isfinite(comparison.reference[index]) and not np.isfinite(comparison.actual[index])
    return Symptom(family, "not finite" if is_lost else "", float(shares[index]), Failure(tensor, index))


def _shares(comparison: Comparison) -> Array:
    """An integer that must be exact is measured in steps of 1, so that one step off stays apart from many."""
    is_integer = comparison.reference.dtype.kind in "iub"
    allowed = np.maximum(comparison.allowed, 1) if is_integer else comparison.allowed
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(comparison.error / allowed, nan=np.inf, posinf=np.inf)
    return np.where(comparison.mismatches, shares, 0)
