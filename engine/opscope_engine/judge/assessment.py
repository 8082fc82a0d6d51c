"""What opscope makes of a backend's tensors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opscope_engine.ir.chunks import in_chunks
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.wording import bracketed, counted, listed
from opscope_engine.judge.layers import Layer
from opscope_engine.judge.report import Verdict
from opscope_engine.judge.sentence import mismatch_sentence
from opscope_engine.judge.suspects import Suspects
from opscope_engine.opdef.tolerance import Comparison

_MOST_TENSOR_LINES = 6
_MOST_NOTES = 6


@dataclass(frozen=True)
class Diagnosis:
    """An explanation of wrong values. `cause` is the same without this case's numbers, to group cases by.

    `operator` is set where the evidence singles one out. It is `confirmed` once it has predicted a backend's new run.
    """

    kind: str
    message: str
    cause: str = ""
    operator: str | None = None
    confirmed: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """The verdict on a backend's tensors. As text it is the full explanation.

    `comparisons` and `layers` are in graph order, and `diagnoses` has the best first. `is_cut_short` says that the
    values agree with the right ones as far as they are printed, which is not far enough.
    """

    comparisons: Mapping[str, Comparison]
    layers: tuple[Layer, ...] = ()
    suspects: Suspects | None = None
    diagnoses: tuple[Diagnosis, ...] = ()
    pattern: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    missing_outputs: tuple[str, ...] = ()
    needs_all_outputs: bool = False
    is_diagnosed: bool = False
    is_cut_short: bool = False
    possible_causes: tuple[Diagnosis, ...] = ()  # these give the values too, but need other cases to speak for them

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """Of each given tensor."""
        plain = {address: Verdict.PASS if each.passed else Verdict.FAIL for address, each in self.comparisons.items()}
        return plain | {layer.tensor: layer.verdict for layer in self.layers}

    @property
    def first_wrong(self) -> str | None:
        return next((address for address, verdict in self.verdicts.items() if verdict is Verdict.FAIL), None)

    @property
    def wrong_layers(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.verdict is Verdict.FAIL]

    @property
    def first_divergence(self) -> str | None:
        """The producer of the first wrong tensor, unless it ends a long stretch in which any may be at fault."""
        is_narrow = self.suspects is not None and self.suspects.are_few
        return next((layer.op for layer in self.wrong_layers if is_narrow), None)

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def verdict(self) -> Verdict:
        if self.first_wrong is not None:
            return Verdict.FAIL
        if self.missing_outputs and self.needs_all_outputs:
            return Verdict.MISSING
        return Verdict.UNCHECKED if Verdict.UNCHECKED in self.verdicts.values() else Verdict.PASS

    @property
    def mismatched(self) -> int:
        return sum(comparison.mismatched for comparison in self.comparisons.values())

    @property
    def total(self) -> int:
        return sum(comparison.total for comparison in self.comparisons.values())

    @property
    def summary(self) -> str:
        missing = listed(self.missing_outputs)
        if self.verdict is Verdict.MISSING:
            return f"Missing: {missing} must be given too. Nothing is wrong with the rest."
        sentence = self._sentence()
        if not missing:
            return sentence
        return f"{sentence} Not given, and so not judged: {missing}."

    def _sentence(self) -> str:
        if self.first_wrong is not None:
            return f"Fails: {mismatch_sentence(self.first_wrong, self.comparisons[self.first_wrong], 'right')}."
        if self.is_cut_short:
            return (
                "Unchecked: the values agree as far as they are printed, which is less far than the rule asks. Print "
                "them with 9 digits (%.9g, std::setprecision(9), set_printoptions(precision=9)), or save them as .npy."
            )
        if self.verdict is Verdict.UNCHECKED and self.suspects is None:
            return "Unchecked: some layers cannot run on the operands that are given."
        if self.verdict is Verdict.UNCHECKED:
            unchecked = next(address for address, verdict in self.verdicts.items() if verdict is Verdict.UNCHECKED)
            advice = self.suspects.advice if self.suspects else ""
            return (
                f"Unchecked: honest rounding can move {unchecked} so far that no rule tells right from wrong. "
                f"{advice or 'State your own tolerance (--atol, --rtol, --ulp), or use other inputs.'}"
            )
        if not self.comparisons:
            return "Passes: the test ignores these values."
        return f"Passes: {'the value is' if self.total == 1 else f'all {self.total:,} values are'} within tolerance."

    @property
    def where(self) -> str:
        if not (self.suspects and self.wrong_layers):
            return ""
        count, named = len(self.suspects.operators), self.diagnoses[0].operator if self.diagnoses else None
        if count > 1 and named:
            return f"The cause points to {named}, one of {count} operators before {self.suspects.tensor}."
        return str(self.suspects)

    @property
    def rule(self) -> str:
        """That of the first tensor that does not pass, or else of the one that the margin is about."""
        doubtful = (address for address, verdict in self.verdicts.items() if verdict is not Verdict.PASS)
        address = self.first_wrong or next(doubtful, None) or self._worst_tensor or next(reversed(self.verdicts), None)
        return "" if address is None else self.comparisons[address].rule

    @property
    def _measured(self) -> dict[str, Comparison]:
        return {a: c for a, c in self.comparisons.items() if c.total and c.actual.shape == c.reference.shape}

    @cached_property
    def _worst_tensor(self) -> str | None:
        inexact = (address for address, comparison in self._measured.items() if comparison.error.any())
        return max(inexact, key=lambda address: _worst(self.comparisons[address]), default=None)

    @cached_property
    def margin(self) -> str:
        """How much of its tolerance the worst element uses."""
        if not self._measured:
            return "There are no values to measure." if self.passed else "No margin is measured, as the shapes differ."
        if (address := self._worst_tensor) is None:
            return "No value has any error."
        comparison = self.comparisons[address]
        share, error, allowed, index = _worst(comparison)
        unit = f" {comparison.unit}".rstrip()
        lead = f"The worst value, {address}{bracketed(index)},"
        if np.isinf(error):
            return f"{lead} is {comparison.actual[index]} where {comparison.reference[index]} is right."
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
            "summary": self.summary,
            "tolerance": self.rule,
            "missing_outputs": list(self.missing_outputs),
            "notes": list(self.notes),
            "layers": [layer.record() for layer in self.layers],
            "suspects": list(self.suspects.operators) if self.suspects else [],
            "dump_next": self.suspects.midpoint if self.suspects else None,
        }

    @property
    def tensor_lines(self) -> list[str]:
        """A line for each of the first few tensors that do not pass, where several were given."""
        if len(self.comparisons) < 2:
            return []
        layers = {layer.tensor: layer for layer in self.layers}
        doubtful = [address for address, verdict in self.verdicts.items() if verdict is not Verdict.PASS]
        doubtful.sort(key=lambda address: self.verdicts[address] is not Verdict.FAIL)
        lines = [
            _tensor_line(address, self.verdicts[address], self.comparisons[address], layers.get(address))
            for address in doubtful[:_MOST_TENSOR_LINES]
        ]
        if len(doubtful) > len(lines):
            lines.append(f"{len(doubtful) - len(lines):,} more do not pass, which --json lists.")
        if passing := len(self.verdicts) - len(doubtful):
            lines.append(
                f"{passing:,} of the {len(self.verdicts):,} given tensors {'passes' if passing == 1 else 'pass'}."
            )
        return lines

    def __str__(self) -> str:
        causes = [f"{diagnosis.message} [{diagnosis.kind}]" for diagnosis in self.diagnoses]
        if not causes and self.is_diagnosed and self.first_wrong:
            causes = ["No known cause."]
        rows = {
            "where": [self.where],
            "cause": causes[:1],
            "or": causes[1:],
            "pattern": self.pattern,
            "tensors": self.tensor_lines,
            "margin": [self.margin],
            "rule": [self.rule],
            "note": self.notes[:_MOST_NOTES],
        }
        lines = [self.summary]
        for label, texts in rows.items():
            lines += [f"  {'' if n else label:<9}{text}" for n, text in enumerate(filter(None, texts))]
        return "\n".join(lines)

    def __repr__(self) -> str:
        """One line, since pytest shows it within the assertion."""
        cause = self.diagnoses[0].message if self.diagnoses else self.summary
        return f"<Assessment {self.verdict}: {cause}>"


def _tensor_line(address: str, verdict: Verdict, comparison: Comparison, layer: Layer | None) -> str:
    wrong = comparison.problem or f"{comparison.mismatched:,} of {counted(comparison.total, 'value')} wrong"
    state = wrong if verdict is Verdict.FAIL else verdict
    if layer is None:
        return f"{address}: {state}"
    source = layer.op if len(layer.stretch) < 2 else f"a stretch of {len(layer.stretch)} operators"
    size = f"; off by up to {_number(layer.own_error)}" if np.isfinite(layer.own_error) else ""
    return f"{address}, from {source}: {state}{size}"


def _worst(comparison: Comparison) -> tuple[float, float, float, tuple[int, ...]]:
    """The share of its allowance, the error, the allowance and the index of the worst element."""
    error, allowed = np.broadcast_arrays(comparison.error, comparison.allowed)
    (shares,) = in_chunks(_shares, error, allowed)
    largest = np.flatnonzero(shares == shares.max())
    index = np.unravel_index(largest[np.argmax(error.flat[largest])], error.shape)
    worst = np.nan_to_num(error[index], nan=np.inf, posinf=np.inf)
    return float(shares[index]), float(worst), float(allowed[index]), tuple(map(int, index))


def _shares(error: Array, allowed: Array) -> tuple[Array]:
    with np.errstate(all="ignore"):
        shares = np.where((error == 0) | np.isinf(allowed), 0, error / allowed)
    return (np.nan_to_num(shares, nan=np.inf, posinf=np.inf),)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e15 else f"{value:.3g}"
