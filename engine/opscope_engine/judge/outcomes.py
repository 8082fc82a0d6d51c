"""The verdict on all that a backend made of a case: the outcome that it claims, and its tensors."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from numpy.typing import ArrayLike

from opscope_engine.ir.case import Outcome
from opscope_engine.ir.wording import listed
from opscope_engine.judge.assessment import Assessment
from opscope_engine.judge.report import Report, Verdict
from opscope_engine.judge.sentence import verdict_sentence

UNEXPLAINED = "unexplained"
NO_OUTPUT = "The backend left no output"

_LONGEST_GIST = 160
# What differs between two reports of one fault: addresses, the sizes in a type such as 2x3xi8, and other numbers.
_PARTICULARS = re.compile(r"\b0x[0-9a-fA-F]{4,}\b|(?<![^\W_])(?:\d+x)+|-?\b\d+(?:(?:\.|, ?|:)-?\d+)*\b")


class BackendOutcome(StrEnum):
    VALID = "valid"
    ERROR = "error"
    UNPREDICTABLE = "unpredictable"
    UNSUPPORTED = "unsupported"
    CRASHED = "crashed"
    TIMEOUT = "timeout"


@dataclass(frozen=True, eq=False)
class Answer:
    """What a backend made of one case. `message` is in its own words.

    `problem` is in opscope's: how it crashed, how long it was given, or why what it left cannot be read.
    """

    tensors: Mapping[str, ArrayLike] = field(default_factory=dict)
    outcome: str = BackendOutcome.VALID
    message: str = ""
    problem: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "outcome", BackendOutcome(self.outcome))


class Cause(NamedTuple):
    """What cases are grouped by. `kind` is a diagnosis's, or says how the backend failed to give values."""

    kind: str
    title: str


@dataclass(frozen=True, eq=False)
class Ruling:
    """The verdict on an Answer. A failure has a `cause`, and `assessment` is there where tensors were judged.

    `rule` is the one that an invalid graph breaks. As text it is the full explanation.
    """

    verdict: Verdict
    summary: str
    cause: Cause | None = None
    rule: str | None = None
    assessment: Assessment | None = None
    answer: Answer = field(default_factory=Answer, repr=False)

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def is_judged(self) -> bool:
        """Whether anything that the backend did was held against a rule."""
        return self.assessment is not None or self.verdict in (Verdict.PASS, Verdict.FAIL)

    def __str__(self) -> str:
        if self.assessment:
            return str(self.assessment)
        return "\n".join([f"{self.summary}.", *(f"  | {line}" for line in self.answer.message.splitlines())])


def rule_on_outcome(report: Report, answer: Answer) -> Ruling | None:
    """None where both call the graph valid, so that the tensors decide."""
    if report.outcome in (Outcome.UNREADABLE, Outcome.UNSUPPORTED):
        return Ruling(Verdict.UNCHECKED, verdict_sentence(report))
    if answer.outcome == BackendOutcome.UNSUPPORTED:
        return Ruling(Verdict.SKIPPED, _quoting("The backend does not support it", _first_line(answer.message)))
    if failure := _breakdown(answer, report.case.name):
        return failure
    if report.outcome is Outcome.ERROR:
        return _rule_on_invalid_graph(report, answer)
    if report.outcome is Outcome.UNPREDICTABLE and not report.synthetic:
        return Ruling(Verdict.PASS, f"Any result is allowed, as {report.findings[0].message}")
    # Whether a REQUIRE holds depends on the inputs, so with unknown ones the backend may be right.
    may_be_unpredictable = answer.outcome == BackendOutcome.UNPREDICTABLE and report.synthetic
    if answer.outcome != BackendOutcome.VALID and not may_be_unpredictable:
        reason = _first_line(answer.message)
        summary = _quoting(f"The backend's outcome is {answer.outcome}, but the graph breaks no rule", reason)
        title = _quoting("A valid graph is rejected", gist(reason, report.case.name))
        return Ruling(Verdict.FAIL, summary, Cause("rejected", title))
    if not answer.tensors:
        return Ruling(Verdict.MISSING, NO_OUTPUT)
    if report.synthetic:
        return Ruling(
            Verdict.UNCHECKED, f"The test has no values for {report.synthetic[0]}; put them beside the outputs"
        )
    return None


def rule_on_tensors(assessment: Assessment) -> Ruling:
    """Right values for only some of the outputs are no pass."""
    summary = assessment.summary.removesuffix(".")
    if assessment.verdict is not Verdict.FAIL:
        if assessment.missing_outputs and assessment.verdict is not Verdict.UNCHECKED:
            summary = f"The backend left no {listed(assessment.missing_outputs)}; the rest is right"
            return Ruling(Verdict.MISSING, summary, assessment=assessment)
        return Ruling(assessment.verdict, summary, assessment=assessment)
    if assessment.diagnoses:
        best = assessment.diagnoses[0]
        cause = Cause(best.kind, best.cause[:1].upper() + best.cause[1:])
        return Ruling(Verdict.FAIL, best.message.removesuffix("."), cause, assessment=assessment)
    if all(layer.tensor != assessment.first_wrong for layer in assessment.layers):
        cause = Cause(UNEXPLAINED, f"The given {assessment.first_wrong} is not the test's own")
        return Ruling(Verdict.FAIL, summary, cause, assessment=assessment)
    cause = Cause(UNEXPLAINED, f"No known cause, in {assessment.first_divergence or assessment.first_wrong}")
    return Ruling(Verdict.FAIL, summary, cause, assessment=assessment)


def gist(line: str, case: str) -> str:
    """A line of a backend's without what belongs to one case, so that the same fault reads the same in all."""
    general = re.sub(rf"(?<!\w){re.escape(case)}(?!\w)", "CASE", line) if len(case) > 1 else line
    return _shorten(_PARTICULARS.sub("#", general))


def _breakdown(answer: Answer, case: str) -> Ruling | None:
    """A failure whatever the graph is."""
    if answer.outcome == BackendOutcome.TIMEOUT:
        summary = _quoting("The backend does not finish", answer.problem)
        return Ruling(Verdict.FAIL, summary, Cause("timeout", "The backend does not finish in time"))
    if answer.outcome == BackendOutcome.CRASHED:
        lead = f"The backend crashes ({answer.problem})" if answer.problem else "The backend crashes"
        last_words = answer.message.strip().rpartition("\n")[2].strip()
        cause = Cause("crashed", _quoting(lead, gist(last_words, case)))
        return Ruling(Verdict.FAIL, _quoting(lead, _shorten(last_words)), cause)
    if answer.problem:
        title = "What the backend left cannot be read"
        return Ruling(Verdict.FAIL, _quoting(title, answer.problem), Cause("garbled", title))
    return None


def _rule_on_invalid_graph(report: Report, answer: Answer) -> Ruling:
    finding = report.findings[0]
    if answer.outcome == BackendOutcome.ERROR:
        return Ruling(Verdict.PASS, f"Rightly rejected: {finding.message}", rule=finding.rule)
    cause = Cause("accepted", f"A graph that breaks {finding.rule} is accepted")
    return Ruling(Verdict.FAIL, f"The backend does not reject it, though {finding.message}", cause, finding.rule)


def _first_line(message: str) -> str:
    return message.strip().partition("\n")[0].strip()


def _shorten(line: str) -> str:
    """Each layer of a backend puts its own words before the cause, so the end is kept too."""
    half = _LONGEST_GIST // 2
    return line if len(line) <= _LONGEST_GIST else f"{line[:half]}…{line[-half:]}"


def _quoting(lead: str, words: str) -> str:
    return f"{lead}: {words.removesuffix('.')}" if words else lead
