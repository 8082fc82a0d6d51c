"""Checks, runs and judges operator tests. It knows no file format and no user interface."""

from opscope_engine.explain.answers import assess_answer
from opscope_engine.explain.assess import assess
from opscope_engine.ir.case import Case
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.judge.assessment import Assessment
from opscope_engine.judge.outcomes import Answer, Ruling
from opscope_engine.judge.report import Report
from opscope_engine.judge.running import run
from opscope_engine.transform.building.cases import make_case

__all__ = [
    "Answer",
    "Assessment",
    "Case",
    "Report",
    "Ruling",
    "Unreadable",
    "Unsupported",
    "assess",
    "assess_answer",
    "make_case",
    "run",
]
