"""What opscope makes of a backend's tensors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.judge.report import Verdict
from opscope_engine.judge.sentence import mismatch_sentence
from opscope_engine.opdef.tolerance import Comparison


@dataclass(frozen=True)
class Diagnosis:
    """`cause` is the mistake without this case's numbers, so that cases can be grouped by it."""

    kind: str
    message: str
    cause: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """`comparisons` is in graph order, and `diagnoses` has the best first. As text it is the full explanation."""

    comparisons: Mapping[str, Comparison]
    first_divergence: str | None = None
    diagnoses: tuple[Diagnosis, ...] = ()
    pattern: tuple[str, ...] = ()
    is_diagnosed: bool = False

    @property
    def first_wrong(self) -> str | None:
        return next((address for address, comparison in self.comparisons.items() if not comparison.passed), None)

    @property
    def passed(self) -> bool:
        return self.first_wrong is None

    @property
    def verdict(self) -> Verdict:
        return Verdict.PASS if self.passed else Verdict.FAIL

    @property
    def mismatched(self) -> int:
        return sum(comparison.mismatched for comparison in self.comparisons.values())

    @property
    def total(self) -> int:
        return sum(comparison.total for comparison in self.comparisons.values())

    @property
    def summary(self) -> str:
        if self.first_wrong is not None:
            return f"Fails: {mismatch_sentence(self.first_wrong, self.comparisons[self.first_wrong], 'right')}."
        if not self.comparisons:
            return "Passes: the test ignores these values."
        return f"Passes: {'the value is' if self.total == 1 else f'all {self.total:,} values are'} within tolerance."

    @property
    def margin(self) -> str:
        """How much of its tolerance the worst element uses."""
        shapes_fit = {a: c for a, c in self.comparisons.items() if c.total and c.actual.shape == c.reference.shape}
        if not shapes_fit:
            return "There are no values to measure." if self.passed else "No margin is measured, as the shapes differ."
        (share, error, allowed, index), address = max((_worst(c), address) for address, c in shapes_fit.items())
        if not error:
            return "No value has any error."
        unit = f" {shapes_fit[address].unit}".rstrip()
        lead = f"The worst value, {address}{bracketed(index)},"
        if np.isinf(error):
            return (
                f"{lead} is {shapes_fit[address].actual[index]} where {shapes_fit[address].reference[index]} is right."
            )
        lead += f" is off by {_number(error)}{unit}"
        if not allowed:
            return f"{lead} where no error is allowed."
        used = f"{share:.0%} of" if share <= 1 else f"{_number(share)} times"
        return f"{lead}, which is {used} the {_number(allowed)}{unit} allowed."

    def record(self) -> dict[str, Any]:
        """Fit for JSON."""
        return {
            "verdict": str(self.verdict),
            "mismatched": self.mismatched,
            "total": self.total,
            "first_divergence": self.first_divergence,
            "diagnoses": [vars(diagnosis) for diagnosis in self.diagnoses],
            "first_wrong": self.first_wrong,
            "margin": self.margin,
            "pattern": list(self.pattern),
        }

    def __str__(self) -> str:
        judged = self.comparisons.get(self.first_wrong or "") or next(reversed([*self.comparisons.values()]), None)
        causes = [f"{diagnosis.message} [{diagnosis.kind}]" for diagnosis in self.diagnoses]
        tensors = [
            f"{address}: " + (c.problem or f"{c.mismatched:,} of {counted(c.total, 'value')} wrong")
            for address, c in self.comparisons.items()
        ]
        rows = {
            "where": [f"{self.first_divergence} is the first operator whose given output is wrong."]
            * bool(self.first_divergence),
            "cause": causes[:1] or ["No known cause."] * (self.is_diagnosed and not self.passed),
            "or": causes[1:],
            "pattern": self.pattern,
            "tensors": tensors * (len(tensors) > 1),
            "margin": [self.margin],
            "rule": [judged.rule] if judged else [],
        }
        lines = (f"  {'' if n else label:<9}{text}" for label, texts in rows.items() for n, text in enumerate(texts))
        return "\n".join([self.summary, *lines])

    def __repr__(self) -> str:
        """One line, since pytest shows it within the assertion."""
        cause = self.diagnoses[0].message if self.diagnoses else self.summary
        return f"<Assessment {self.verdict}: {cause}>"


def _worst(comparison: Comparison) -> tuple[float, float, float, tuple[int, ...]]:
    """The share of its allowance, the error, the allowance and the index of the worst element."""
    error, allowed = np.broadcast_arrays(np.nan_to_num(comparison.error, nan=np.inf, posinf=np.inf), comparison.allowed)
    with np.errstate(all="ignore"):
        shares = np.where((error == 0) | np.isinf(allowed), 0, error / allowed)
    index = np.unravel_index(np.argmax(np.where(shares == shares.max(), error, -1)), error.shape)
    return float(shares[index]), float(error[index]), float(allowed[index]), tuple(map(int, index))


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e15 else f"{value:.3g}"
