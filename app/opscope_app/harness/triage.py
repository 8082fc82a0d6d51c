"""Judges a backend on each case of a suite: from the files that it left, or by running it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from opscope_app.harness.actuals import match_actuals
from opscope_app.harness.backends.backend import Backend
from opscope_app.harness.backends.job import read_outcome
from opscope_app.harness.outputs import Found, Outputs
from opscope_app.harness.saving import new_job_folder
from opscope_app.harness.support import unmet_needs
from opscope_app.harness.tensors import run_with_files
from opscope_app.harness.traits import Traits, traits_of
from opscope_app.harness.walk import Place
from opscope_app.harness.writing import Unwritable
from opscope_converters import Entry
from opscope_engine import Answer, Case, Report, Ruling, assess_answer
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.data import Printed
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable, Unsupported, internal_failure
from opscope_engine.ir.wording import listed
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.judge.given import take, tensor_at
from opscope_engine.judge.layers import reference_of
from opscope_engine.judge.outcomes import NO_OUTPUT, Cause
from opscope_engine.judge.report import Verdict
from opscope_engine.judge.sentence import verdict_sentence
from opscope_engine.opdef.tolerance import EXACT

# The statuses of cases that neither pass nor fail, each with the title of their group.
NOT_JUDGED = {
    "unreadable": "The test or its output cannot be read",
    "unsupported": "opscope cannot run the test",
    "unchecked": "Right cannot be told from wrong",
    "missing": NO_OUTPUT,
    "skipped": "The backend does not support it",
}
_NOT_RUN = (Outcome.UNREADABLE, Outcome.UNSUPPORTED)


@dataclass(frozen=True)
class TriageLine:
    """What is kept of one case. `size` counts its elements, and `explanation` is what `compare` would print.

    `outcome` is what opscope makes of the graph, where it ran, and `claimed` what the backend made of it. `used` has
    the paths of the backend's files that were taken, and `looked_for` one at which a missing output might have been.
    """

    file: str
    case: str
    inner_path: str = ""
    verdict: str = "unchecked"
    summary: str = ""
    explanation: str = ""
    size: int = 0
    outcome: Outcome | None = None
    claimed: str | None = None
    backend_message: str = ""
    rule: str | None = None
    cause: Cause | None = None
    first_divergence: str | None = None
    diagnoses: tuple[Diagnosis, ...] = ()
    possible_causes: tuple[Diagnosis, ...] = ()
    traits: Traits = field(default_factory=dict)
    absent: tuple[str, ...] = ()
    assessed: Mapping[str, Any] = field(default_factory=dict)
    is_judged: bool = False
    needs_all_outputs: bool = False
    digest: str | None = None
    used: tuple[str, ...] = ()
    looked_for: str | None = None
    folder: str | None = None
    change: str | None = None

    @property
    def status(self) -> str:
        return str(self.outcome if self.outcome in _NOT_RUN else self.verdict)

    @property
    def is_failure(self) -> bool:
        """Whether it keeps a run from being a success."""
        return self.status not in ("pass", "skipped") and (self.status != "missing" or self.needs_all_outputs)

    @property
    def exit_status(self) -> int:
        if not self.is_failure or self.change == "same":
            return 0
        return 2 if self.status == "unreadable" else 1

    def record(self) -> dict[str, Any]:
        optional = {"looked_for": self.looked_for, "folder": self.folder, "change": self.change}
        return {
            "file": self.file,
            "case": self.case,
            "mismatched": 0,
            "total": 0,
            "first_divergence": None,
            "diagnoses": [],
            "notes": [],
            **self.assessed,
            **({"summary": f"{self.summary}."} if self.verdict == "missing" else {}),
            "verdict": self.verdict,
            "outcome": self.outcome,
            "backend_outcome": self.claimed,
            "backend_message": self.backend_message or None,
            "rule": self.rule,
            "group": self.cause._asdict() if self.cause else None,
            "missing_outputs": self.absent,
            "message": self.summary,
            "output_digest": self.digest,
            **{key: value for key, value in optional.items() if value is not None},
        }

    def as_skipped(self, report: Report, supports: frozenset[str] | None) -> "TriageLine | None":
        """None unless the case needs something that `supports` leaves out."""
        if supports is None or not (lacking := unmet_needs(report, supports)):
            return None
        summary = f"It needs {listed(lacking)}, which --supports leaves out"
        return replace(self, outcome=report.outcome, verdict=str(Verdict.SKIPPED), summary=summary)

    def with_ruling(self, report: Report, ruling: Ruling) -> "TriageLine":
        assessment, answer = ruling.assessment, ruling.answer
        line = replace(self, outcome=report.outcome, verdict=str(ruling.verdict), summary=ruling.summary)
        if report.outcome in _NOT_RUN:
            return line
        line = replace(
            line,
            explanation="" if ruling.passed else str(ruling),
            claimed=str(answer.outcome),
            backend_message=answer.message,
            rule=ruling.rule,
            cause=ruling.cause,
            traits=traits_of(report) if report.outcome is Outcome.VALID else {},
            is_judged=ruling.is_judged,
            digest=_digest(answer) if answer.tensors and not ruling.passed else None,
        )
        if assessment is None:
            return replace(line, absent=report.case.graph.entry.outputs if ruling.verdict is Verdict.MISSING else ())
        return replace(
            line,
            first_divergence=assessment.first_divergence,
            diagnoses=assessment.diagnoses,
            possible_causes=assessment.possible_causes,
            absent=assessment.missing_outputs,
            assessed=assessment.record(),
        )


@dataclass(frozen=True, kw_only=True)
class Triage(ABC):
    """A job that judges a backend on one case. `options` are keywords of `assess`.

    `supports` names the profiles and extensions that the backend has, or is None where it should have all.
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    supports: frozenset[str] | None = None

    def __call__(self, entry: Entry, place: Place) -> TriageLine:
        needs_all_outputs = bool(self.options.get("complete"))
        line = TriageLine(entry.file, entry.name, str(place.inner_path), needs_all_outputs=needs_all_outputs)
        case = entry.open()
        if isinstance(case, Report):
            return replace(line, outcome=case.outcome, summary=verdict_sentence(case))
        size = sum(prod(n or 1 for n in tensor.shape or ()) for tensor in case.graph.entry.tensors.values())
        line = replace(line, size=size)
        try:
            return self._judge(line, replace(entry, read=lambda: case), place, case)
        except Unreadable as error:
            return replace(line, outcome=Outcome.UNREADABLE, summary=f"Cannot be read: {error}")
        except Unsupported as error:
            return replace(line, outcome=Outcome.UNSUPPORTED, summary=f"Cannot be run: {error}")
        except Unwritable:
            raise
        except Exception as error:  # one case must not end a night's run
            summary = f"Cannot be run: opscope itself failed on this case ({internal_failure(error)})"
            return replace(line, outcome=Outcome.UNSUPPORTED, summary=summary)

    @abstractmethod
    def _judge(self, line: TriageLine, entry: Entry, place: Place, case: Case) -> TriageLine: ...


@dataclass(frozen=True)
class TriageJob(Triage):
    """The job for a backend that has left its outputs in files."""

    outputs: Outputs

    def _judge(self, line: TriageLine, entry: Entry, place: Place, case: Case) -> TriageLine:
        found = self.outputs.of(entry, place, case)
        if found or self.supports is not None:
            report = run_with_files(entry, found.inputs if found else {})
            if found:
                line = replace(line, used=tuple(file.path for file in found.files))
            if skipped := line.as_skipped(report, self.supports):
                return skipped
        if found is None:
            path, absent = self.outputs.expected_path(entry, place, case), case.graph.entry.outputs
            return replace(line, verdict=str(Verdict.MISSING), summary=NO_OUTPUT, looked_for=path, absent=absent)
        # A backend that leaves outputs and no word on the graph has accepted it.
        answer = read_outcome(found.outcome) if found.outcome else Answer()
        if found.tensors and report.outcome is Outcome.VALID and report.synthetic:
            answer = replace(answer, tensors={file.name: () for _, file in found.tensors})  # there, but never read
        elif found.tensors and report.outcome is Outcome.VALID:
            tensors = match_actuals(report, found.tensors, entry).tensors
            answer = replace(answer, tensors=_other_inputs(report, found, entry) | tensors)
        return line.with_ruling(report, assess_answer(report, answer, **self.options))


def _other_inputs(report: Report, found: Found, entry: Entry) -> dict[str, Array | Printed]:
    """The inputs beside the outputs that are not the test's. They show that the backend ran something else."""
    others: dict[str, Array | Printed] = {}
    for name, file in found.input_files:
        if name not in found.inputs:
            with suppress(Unreadable):
                given = match_actuals(report, [(name, file)], entry).tensors[name]
                if not EXACT.compare(reference_of(report, name), take(given, tensor_at(report, name))).passed:
                    others[name] = given
    return others


@dataclass(frozen=True)
class LiveTriageJob(Triage):
    """The job for a backend that opscope runs. `keep` is where the job folders stay."""

    backend: Backend
    seed: int = 0
    keep: Path | None = None

    def _judge(self, line: TriageLine, entry: Entry, place: Place, case: Case) -> TriageLine:
        report = run_with_files(entry, {}, seed=self.seed)
        if skipped := line.as_skipped(report, self.supports):
            return skipped
        folder = new_job_folder(self.keep, place, entry.name) if self.keep and report.outcome not in _NOT_RUN else None
        ruling = self.backend.judge(report, origin=entry.file, folder=folder, **self.options)
        return replace(line.with_ruling(report, ruling), folder=str(folder) if folder else None)


def exit_status(lines: Iterable[TriageLine]) -> int:
    """Of a whole triage, which proves nothing unless some case was judged."""
    statuses = [(line.exit_status, line.is_judged) for line in lines]
    if statuses and not any(is_judged for _, is_judged in statuses):
        return 2
    return max((status for status, _ in statuses), default=0)


def _digest(answer: Answer) -> str:
    digest = hashlib.sha256()
    for name in sorted(answer.tensors):
        digest.update(np.asarray(answer.tensors[name]).tobytes())
    return digest.hexdigest()[:16]
