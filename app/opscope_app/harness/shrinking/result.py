"""What comes of shrinking."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from opscope_engine import Report, Ruling
from opscope_engine.ir.wording import listed
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.transform.shrink import Need, Size


class Step(NamedTuple):
    """A simpler case that still fails: what was changed, its size, and the backend's runs so far."""

    change: str
    size: Size
    runs: int


class Flakiness(NamedTuple):
    """Of the `runs` of one unchanged case, only some were `failures`."""

    failures: int
    runs: int

    def __str__(self) -> str:
        return f"The backend is flaky: the same case failed in {self.failures} of {self.runs} runs."


@dataclass(frozen=True, eq=False)
class Shrunk:
    """The smallest failing case that was found, as opscope ran it, and the `ruling` on the backend's answer to it.

    `earlier_diagnosis` is that of the operator before its shapes were shrunk, and so rests on more values.
    `stopped` says why the search ended early, if it did.
    """

    backend: str
    report: Report
    ruling: Ruling
    earlier_diagnosis: Diagnosis | None
    before: Size
    after: Size
    runs: int
    steps: tuple[Step, ...]
    needs: tuple[Need, ...]
    flakiness: Flakiness | None
    stopped: str | None
    is_interrupted: bool

    @property
    def condition(self) -> str:
        """Such as "only with pad_top > 0 and 3 output channels". Empty if no experiment showed a need."""
        return f"only with {listed(need.condition for need in self.needs)}" if self.needs else ""

    def record(self) -> dict[str, Any]:
        """Fit for JSON."""
        diagnoses = self.ruling.assessment.diagnoses if self.ruling.assessment else ()
        return {
            "runs": self.runs,
            "before": self.before._asdict(),
            "after": self.after._asdict(),
            "diagnoses": [vars(diagnosis) for diagnosis in diagnoses],
            "earlier_diagnosis": self.earlier_diagnosis and vars(self.earlier_diagnosis),
            "operators": list(self.report.case.graph.operators),
            "summary": self.ruling.summary,
            "backend_outcome": str(self.ruling.answer.outcome),
            "backend_message": self.ruling.answer.message,
            "rule": self.ruling.rule,
            "needs": [need._asdict() for need in self.needs],
            "flaky": self.flakiness is not None,
            "stopped": self.stopped,
            "steps": [{"change": x.change, **x.size._asdict(), "runs": x.runs} for x in self.steps],
        }
