"""A backend's results that the URL points to: those for a whole suite, or a file that comes with a sample."""

from opscope_app.harness.actuals import Actual
from opscope_app.harness.backends.job import read_outcome
from opscope_app.web import url
from opscope_app.web.study import Study
from opscope_engine import Answer
from opscope_engine.ir.case import Outcome
from opscope_engine.judge.outcomes import BackendOutcome


def given_files(study: Study) -> tuple[Actual, ...]:
    if found := study.found_in_suite:
        return () if given_answer(study) else tuple(found.tensors)
    name = url.get("actual") if url.get("sample") and study.inner_path in study.open_tests.files else ""
    file = study.open_tests.files[study.inner_path].beside(name) if name else None
    return ((None, file),) if file else ()


def given_answer(study: Study) -> Answer | None:
    """The backend's word on the graph, where that decides and values do not: the backend or opscope refuses it."""
    if (found := study.found_in_suite) is None or study.edits:
        return None
    answer = read_outcome(found.outcome) if found.outcome else Answer()
    is_about_values = found.tensors and answer.outcome == BackendOutcome.VALID and study.report.outcome is Outcome.VALID
    return None if is_about_values or not found.results else answer
