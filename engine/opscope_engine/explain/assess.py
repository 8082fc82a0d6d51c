"""The verdict on a backend's tensors, with its explanation."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from opscope_engine.judge.assessing import judge_backend, judge_expected
from opscope_engine.judge.assessment import Assessment
from opscope_engine.judge.report import Report


def assess(report: Report, actual: Mapping[str, ArrayLike] | ArrayLike, *, diagnose: bool = True) -> Assessment:
    """Judges a backend's tensors, given by their addresses. A bare array stands for the graph's only output.

    Raises Unreadable or Unsupported where there is nothing to judge them by.
    """
    return _explain(report, judge_backend(report, actual), diagnose)


def assess_expected(report: Report) -> Assessment:
    """Takes the values that the file expects for a backend's, to say how they differ from opscope's."""
    return _explain(report, judge_expected(report), diagnose=True)


def _explain(report: Report, assessment: Assessment, diagnose: bool) -> Assessment:
    if assessment.first_wrong is None:
        return assessment
    from opscope_engine.explain.diagnosis import explain_failure  # most runs never need it

    with np.errstate(all="ignore"):
        diagnoses, pattern = explain_failure(report, assessment.comparisons, diagnose=diagnose)
    return replace(assessment, diagnoses=diagnoses, pattern=pattern, is_diagnosed=diagnose)
