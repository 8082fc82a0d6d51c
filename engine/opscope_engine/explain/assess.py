"""The verdict on a backend's tensors, with its explanation."""

from dataclasses import replace

import numpy as np

from opscope_engine.judge.assessing import Actual, judge_backend, judge_expected
from opscope_engine.judge.assessment import Assessment
from opscope_engine.judge.layers import Progress, part_at_fault
from opscope_engine.judge.report import Report, Verdict
from opscope_engine.judge.user_tolerance import UserRule


def assess(
    report: Report,
    actual: Actual,
    *,
    diagnose: bool = True,
    complete: bool = False,
    atol: float | None = None,
    rtol: float | None = None,
    ulp: float | None = None,
    progress: Progress = lambda done, total: None,
) -> Assessment:
    """Judges a backend's tensors, given by their addresses. A bare array stands for the graph's only output.

    With `complete`, every output must be given. `atol`, `rtol` and `ulp` replace the suite's rule.
    Raises Unreadable or Unsupported where there is nothing to judge them by.
    """
    assessment = judge_backend(report, actual, complete, UserRule(atol, rtol, ulp), progress)
    return explain(assessment, diagnose=diagnose)


def assess_expected(report: Report) -> Assessment:
    """Takes the values that the file expects for a backend's, to say how they differ from opscope's."""
    return explain(judge_expected(report))


def explain(assessment: Assessment, *, diagnose: bool = True) -> Assessment:
    """Adds the pattern and the diagnoses of the first wrong layer, which is studied on the backend's own operands."""
    part = part_at_fault(assessment.wrong_layers)
    if part is None or assessment.diagnoses:
        return assessment
    from opscope_engine.explain.diagnosis import explain_failure  # most runs never need it

    layers = [layer for layer in assessment.layers if layer.part is part and layer.verdict is not Verdict.UNCHECKED]
    comparisons = {layer.tensor: layer.comparison for layer in layers if not layer.is_handed_on}
    with np.errstate(all="ignore"):
        found = explain_failure(part, comparisons, diagnose=diagnose)
    return replace(
        assessment,
        diagnoses=found.diagnoses,
        pattern=found.pattern,
        possible_causes=found.possible,
        is_diagnosed=diagnose,
    )
