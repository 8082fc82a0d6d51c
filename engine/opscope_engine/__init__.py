"""Checks, runs and judges operator tests. It knows no file format and no user interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from opscope_engine.ir.case import Case
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.judge.report import Report
from opscope_engine.judge.running import run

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

# A plain run needs none of these, so each is loaded on its first use.
_MODULES = {
    "Answer": "judge.outcomes",
    "Assessment": "judge.assessment",
    "Ruling": "judge.outcomes",
    "assess": "explain.assess",
    "assess_answer": "explain.answers",
    "make_case": "transform.building.cases",
}

if TYPE_CHECKING:
    from opscope_engine.explain.answers import assess_answer
    from opscope_engine.explain.assess import assess
    from opscope_engine.judge.assessment import Assessment
    from opscope_engine.judge.outcomes import Answer, Ruling
    from opscope_engine.transform.building.cases import make_case
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
