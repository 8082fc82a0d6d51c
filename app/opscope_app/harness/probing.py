"""Follows up a live backend's wrong tensors with further runs of it, or saves the test that would settle the cause."""

from dataclasses import replace
from pathlib import Path

from opscope_app.harness.backends.backend import Backend
from opscope_app.harness.exporting import case_as_run, save_test
from opscope_engine import Assessment, Ruling
from opscope_engine.judge.outcomes import rule_on_tensors
from opscope_engine.transform.probes import probe_backend, separating_test


def with_probes(ruling: Ruling, backend: Backend) -> Ruling:
    if ruling.assessment is None or not ruling.assessment.wrong_layers:
        return ruling
    assessment = probe_backend(ruling.assessment, lambda report: backend.run(report).tensors)
    return replace(rule_on_tensors(assessment), answer=ruling.answer)


def save_separating_test(assessment: Assessment, folder: Path, source: str) -> str:
    """Returns a sentence on what was written, or on why nothing was. Raises Unwritable or Unsupported."""
    if len(assessment.diagnoses) < 2:
        return "No separating test is written, as there are no causes to tell apart."
    if (test := separating_test(assessment)) is None:
        return "No separating test is written, as no other values or settings tell these causes apart."
    path, *_ = save_test(case_as_run(test.report, has_other_inputs=True), folder, source=source)
    return f"{path} tells these causes apart, with {test.words}. Run it on your backend, and compare again."
