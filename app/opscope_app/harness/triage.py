"""Judges a backend's outputs for a whole suite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, NamedTuple

from opscope_app.harness.actuals import Actual, read_actuals
from opscope_app.harness.outputs import Found, Outputs
from opscope_app.harness.tensors import run_with_files
from opscope_app.harness.walk import Place
from opscope_converters import Entry
from opscope_converters.io.files import File
from opscope_converters.io.text import decode
from opscope_engine import Report, assess
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.wording import listed
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.judge.sentence import verdict_sentence

ACCEPTED, REJECTED, UNEXPLAINED = "accepted", "rejected", "unexplained"
# The statuses of cases that were not judged, each with the title of their group.
NOT_JUDGED = {
    "unreadable": "The test or its output cannot be read",
    "unsupported": "opscope cannot run the test",
    "unchecked": "The inputs that the backend ran on are not known",
    "missing": "The backend left no output",
}
# In the order of Arm's return codes.
_OUTCOMES = (Outcome.VALID, Outcome.UNPREDICTABLE, Outcome.ERROR)


class Cause(NamedTuple):
    kind: str
    title: str


@dataclass(frozen=True)
class TriageLine:
    """`size` counts the case's elements.

    `outcome` is what opscope makes of the graph, where it ran, and `claimed` what the backend made of it.
    """

    file: str
    case: str
    verdict: str = "unchecked"
    summary: str = ""
    size: int = 0
    outcome: Outcome | None = None
    claimed: Outcome | None = None
    rule: str | None = None
    cause: Cause | None = None
    first_divergence: str | None = None
    diagnoses: tuple[Diagnosis, ...] = ()
    absent: tuple[str, ...] = ()
    assessed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def status(self) -> str:
        return str(self.outcome if self.outcome in (Outcome.UNREADABLE, Outcome.UNSUPPORTED) else self.verdict)

    @property
    def exit_status(self) -> int:
        return {"unreadable": 2, "unsupported": 1, "fail": 1}.get(self.status, 0)

    def record(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "case": self.case,
            "mismatched": 0,
            "total": 0,
            "first_divergence": None,
            "diagnoses": [],
            **self.assessed,
            "verdict": self.verdict,
            "outcome": self.outcome,
            "backend_outcome": self.claimed,
            "rule": self.rule,
            "group": self.cause._asdict() if self.cause else None,
            "missing_outputs": self.absent,
            "message": self.summary,
        }


@dataclass(frozen=True)
class TriageJob:
    outputs: Outputs

    def __call__(self, entry: Entry, place: Place) -> TriageLine:
        line, case = TriageLine(entry.file, entry.name), entry.open()
        if isinstance(case, Report):
            return replace(line, outcome=case.outcome, summary=verdict_sentence(case))
        size = sum(prod(n or 1 for n in tensor.shape or ()) for tensor in case.graph.entry.tensors.values())
        line = replace(line, size=size)
        try:
            if (found := self.outputs.of(entry, place, case)) is None:
                return replace(line, verdict="missing", summary=NOT_JUDGED["missing"])
            report = run_with_files(replace(entry, read=lambda: case), found.inputs)
            return _judged(line, report, found)
        except Unreadable as error:
            return replace(line, outcome=Outcome.UNREADABLE, summary=f"Cannot be read: {error}")
        except Unsupported as error:
            return replace(line, outcome=Outcome.UNSUPPORTED, summary=f"Cannot be run: {error}")


def _judged(line: TriageLine, report: Report, found: Found) -> TriageLine:
    """A backend that leaves outputs and no word on the graph has accepted it."""
    if report.outcome in (Outcome.UNREADABLE, Outcome.UNSUPPORTED):
        return replace(line, outcome=report.outcome, summary=verdict_sentence(report))
    claimed = _claimed(found.outcome) if found.outcome else Outcome.VALID
    line = replace(line, outcome=report.outcome, claimed=claimed)
    if report.outcome is Outcome.ERROR:
        finding = report.findings[0]
        if claimed is Outcome.ERROR:
            return replace(line, verdict="pass", summary=f"Rightly rejected: {finding.message}", rule=finding.rule)
        cause = Cause(ACCEPTED, f"A graph that breaks {finding.rule} is accepted")
        summary = f"The backend does not reject it, though {finding.message}"
        return replace(line, verdict="fail", summary=summary, rule=finding.rule, cause=cause)
    if report.outcome is Outcome.UNPREDICTABLE and not report.synthetic:
        return replace(line, verdict="pass", summary=f"Any result is allowed, as {report.findings[0].message}")
    if claimed is Outcome.ERROR or (claimed is Outcome.UNPREDICTABLE and not report.synthetic):
        summary = f"The backend's outcome is {claimed}, but the graph breaks no rule"
        return replace(line, verdict="fail", summary=summary, cause=Cause(REJECTED, "A valid graph is rejected"))
    if not found.tensors:
        return replace(line, verdict="missing", summary=NOT_JUDGED["missing"])
    if report.synthetic:
        return replace(line, summary=f"The test has no values for {report.synthetic[0]}; put them beside the outputs")
    return _assessed(line, report, found.tensors)


def _assessed(line: TriageLine, report: Report, files: Sequence[Actual]) -> TriageLine:
    tensors = read_actuals(report, files)
    assessment = assess(report, tensors)
    line = replace(
        line,
        verdict=str(assessment.verdict),
        summary=assessment.summary.removesuffix("."),
        first_divergence=assessment.first_divergence,
        diagnoses=assessment.diagnoses,
        absent=tuple(name for name in report.outputs if name not in {*tensors, *report.case.expected.ignored}),
        assessed=assessment.record(),
    )
    if assessment.diagnoses:
        best = assessment.diagnoses[0]
        cause = Cause(best.kind, best.cause[0].upper() + best.cause[1:])
        return replace(line, summary=best.message.removesuffix("."), cause=cause)
    unknown = Cause(UNEXPLAINED, f"No known cause, in {assessment.first_divergence or assessment.first_wrong}")
    if assessment.passed and line.absent:
        return replace(line, verdict="missing", summary=f"The backend left no {listed(line.absent)}; the rest is right")
    return line if assessment.passed else replace(line, cause=unknown)


def _claimed(file: File) -> Outcome:
    word = decode(file.read()).strip().lower()
    for code, outcome in enumerate(_OUTCOMES):
        if word in (outcome, str(code)):
            return outcome
    raise Unreadable(f"{file.name} says {word[:40]!r}, and not valid, unpredictable or error (or 0, 1 or 2)")
