"""The verdict on a backend's whole answer, with its explanation."""

from dataclasses import replace
from typing import Any

from opscope_engine.explain.assess import assess
from opscope_engine.judge.outcomes import Answer, Ruling, rule_on_outcome, rule_on_tensors
from opscope_engine.judge.report import Report


def assess_answer(report: Report, answer: Answer, **options: Any) -> Ruling:
    """Judges the outcome that a backend claims, and then its tensors. `options` are the keywords of `assess`."""
    ruling = rule_on_outcome(report, answer) or rule_on_tensors(assess(report, answer.tensors, **options))
    return replace(ruling, answer=answer)
