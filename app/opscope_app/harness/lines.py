"""What is kept of a case once it has run: a line of `opscope run`, and a row of the app's table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from opscope_app.harness.saving import save_tensors
from opscope_app.harness.tensors import run_with_files
from opscope_app.harness.walk import Place
from opscope_converters import Entry
from opscope_converters.io.files import File
from opscope_engine import Report
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.findings import Finding
from opscope_engine.judge.report import Verdict
from opscope_engine.judge.sentence import verdict_sentence


class Fallback(NamedTuple):
    op: str
    reason: str


@dataclass(frozen=True)
class Line:
    """The result of one case, without its tensors. `outputs` and `intermediates` are the paths of those saved."""

    file: str
    case: str
    format: str | None
    version: str | None
    outcome: Outcome
    verdict: Verdict
    summary: str
    findings: tuple[Finding, ...]
    engine: str | None
    engines_agree: bool | None
    fallbacks: tuple[Fallback, ...]
    inputs: str
    message: str | None
    notes: tuple[str, ...]
    operators: tuple[str, ...]
    data_type: str
    outputs: Mapping[str, str] | None = None
    intermediates: Mapping[str, str] | None = None

    @staticmethod
    def of(entry: Entry, report: Report) -> "Line":
        graph = report.case.graph
        return Line(
            entry.file,
            entry.name,
            entry.format,
            str(graph.version) or None,
            report.outcome,
            report.verdict,
            verdict_sentence(report),
            tuple(replace(finding, picture=None) for finding in report.findings),
            report.engine,
            report.engines_agree,
            tuple(dict.fromkeys(Fallback(owner.op, reason) for owner, reason in report.fallbacks.items())),
            "synthetic" if report.synthetic else "file",
            report.message,
            report.notes,
            graph.operators,
            graph.data_type,
        )

    @property
    def status(self) -> str:
        return status_of(self.outcome, self.verdict)

    @property
    def exit_status(self) -> int:
        return {"unreadable": 2, "unsupported": 1, "fail": 1}.get(self.status, 0)

    def record(self) -> dict[str, Any]:
        record = vars(self) | {
            "findings": [
                {key: getattr(finding, key) for key in ("rule", "op", "message", "needs", "here")}
                | ({"line": finding.line} if finding.line else {})
                for finding in self.findings
            ],
            "fallbacks": [fallback._asdict() for fallback in self.fallbacks],
        }
        return {
            key: value for key, value in record.items() if key not in ("outputs", "intermediates") or value is not None
        }


def status_of(outcome: Outcome, verdict: Verdict) -> str:
    """One word: the verdict, or why there is none."""
    return str(outcome if outcome in (Outcome.UNREADABLE, Outcome.UNSUPPORTED) else verdict)


@dataclass(frozen=True)
class RunJob:
    """The job of `opscope run`."""

    engine: str = "both"
    seed: int = 0
    inputs: Mapping[str, File] = field(default_factory=dict)
    save_to: Path | None = None
    saves_intermediates: bool = False

    def __call__(self, entry: Entry, place: Place) -> Line:
        # The cross-check judges a difference between the engines by its operator's operands.
        lean = self.engine != "both" and not self.saves_intermediates
        report = run_with_files(entry, self.inputs, engine=self.engine, seed=self.seed, lean=lean)
        line = Line.of(entry, report)
        if self.save_to is None:
            return line
        given = [entry.file, *(file.path for file in self.inputs.values())]
        paths = save_tensors(report, self.save_to, place, given, intermediates=self.saves_intermediates)
        outputs = {name: paths.pop(name) for name in report.outputs}
        return replace(line, outputs=outputs, intermediates=paths if self.saves_intermediates else None)
