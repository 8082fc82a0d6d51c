"""Says which mistake would have produced a backend's wrong tensors."""

from collections.abc import Mapping

from opscope_engine.explain.diagnosis.pattern import pattern_of
from opscope_engine.explain.diagnosis.search import Search
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.judge.given import judgeable
from opscope_engine.judge.report import Report
from opscope_engine.opdef.tolerance import Comparison


def explain_failure(
    report: Report, comparisons: Mapping[str, Comparison], *, diagnose: bool
) -> tuple[tuple[Diagnosis, ...], tuple[str, ...]]:
    """The diagnoses, best first, and sentences on the pattern of the errors. `comparisons` is in graph order."""
    address = next(address for address, comparison in comparisons.items() if not comparison.passed)
    first_wrong = judgeable(report).tensors[address]
    pattern = tuple(pattern_of(comparisons[address], first_wrong))
    diagnoses, remarks = Search(report, comparisons).run() if diagnose and first_wrong.producer else ((), ())
    return diagnoses, pattern + remarks
