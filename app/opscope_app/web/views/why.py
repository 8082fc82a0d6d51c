"""Why the verdict is what it is: the broken rules and their repair, or how the outputs were judged."""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePath

import htpy as h
import streamlit as st

from opscope_app.harness.exporting import case_as_run
from opscope_app.harness.tensors import run_with_files
from opscope_app.harness.writing import zipped
from opscope_app.present.figures.diagnosis import assessment_card
from opscope_app.present.figures.verdict import finding_card, judgement_card
from opscope_app.web import browser, url
from opscope_app.web.changes import fix_link
from opscope_app.web.downloads import download_name
from opscope_app.web.study import Study
from opscope_converters.formats import write_test, writers_of
from opscope_engine.explain.assess import assess_expected
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.edits import Edit
from opscope_engine.ir.wording import listed
from opscope_engine.transform.editing import encode_edits
from opscope_engine.transform.repair import can_repair, repair

_MOST_FINDINGS = 40


def show(study: Study) -> None:
    report, named = study.report, study.inspection.with_labels
    if report.outcome is Outcome.ERROR and can_repair(report.case):
        _repair(study)
    findings = report.findings[:_MOST_FINDINGS]
    browser.show(
        [finding_card(study.inspection, finding, fix_link(study, finding)) for finding in findings],
        [judgement_card(name, comparison, named(name)) for name, comparison in report.comparisons.items()],
    )
    if len(report.findings) > _MOST_FINDINGS:
        browser.remark(f"And {len(report.findings) - _MOST_FINDINGS:,} more, which `opscope run` lists.")
    if report.message:
        browser.remark(f"{report.message}.", "problem")
    elif not report.findings and not report.comparisons:
        browser.remark("No rule is broken, and there are no expected values to judge the result by.")
    elif not all(comparison.passed for comparison in report.comparisons.values()) and not report.synthetic:
        assessment = study.memoize("expected", partial(assess_expected, report))
        browser.show(assessment_card(assessment, "The file's expected values, taken for a backend's", named))


def _repair(study: Study) -> None:
    found = study.memoize("repair", partial(repair, study.report.case))
    if found is None:
        browser.remark("opscope finds no small change that makes this graph valid.")
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="repair"):
        browser.show(h.p[h.b["Repair: "], f"{listed(found.edits)}. Checked: the graph then runs."])
        edits = encode_edits((*study.edits, *found.edits))
        view = "what-if" if url.get("view") == "what-if" else "values"
        st.button("Apply the repair", type="primary", on_click=partial(url.go, edits=edits, view=view))
        with st.popover("Download", key="repaired"):
            for format in writers_of(found.case):
                _offer_test(study, found.edits, format.file_name)


def _offer_test(study: Study, fixes: Sequence[Edit], name: str) -> None:
    """With the seed and the inputs that the page has."""
    edits, inputs = (*study.edits, *fixes), study.own_inputs
    stem, ending = f"{download_name(study)}-repaired", "".join(PurePath(name).suffixes)

    def files() -> dict[str, bytes]:
        report = run_with_files(study.entry, inputs, seed=study.seed, edits=edits)
        return write_test(case_as_run(report, has_other_inputs=bool(inputs)), name)

    download = partial(st.download_button, on_click="ignore")
    with st.container(horizontal=True, wrap=False):
        download(name, lambda: files()[name], stem + ending)
        download("With desc.json and inputs", lambda: zipped(files()), f"{stem}{ending}.zip", key=f"zip {name}")
