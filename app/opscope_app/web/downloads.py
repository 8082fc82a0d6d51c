"""The menu of what a case can be saved as."""

from collections.abc import Hashable
from functools import partial
from pathlib import PurePath

import streamlit as st

from opscope_app.harness.exporting import case_as_run
from opscope_app.harness.writing import file_name, npy_archive, npy_bytes, zipped
from opscope_app.present.reports.html import html_report
from opscope_app.present.variants import case_title
from opscope_app.web import browser, url
from opscope_app.web.judgement import assessment_of
from opscope_app.web.study import Study
from opscope_converters.formats import writers_of
from opscope_engine import Assessment, Case
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.transform.probes import separating_test

_download = partial(st.download_button, on_click="ignore", width="stretch")


def download_name(study: Study) -> str:
    """What the names of a case's downloads start with."""
    return file_name(case_title(study.entry.file, study.entry.name))


def export_menu(study: Study) -> None:
    if not (menu := browser.menu("Export", key="export", size="small")):
        return
    report, view, name = study.report, study.tensor, download_name(study)
    with menu, st.container(width=380):
        page = partial(html_report, study.inspection, study.file_title, assessment_of(study), study.edits, study.seed)
        _download("A report to share (HTML, works offline)", page, f"{name}.html")
        if view and (values := study.values(view)) is not None:
            _download("The selected tensor (.npy)", partial(npy_bytes, values), f"{name}-{file_name(view.address)}.npy")
        if report.outputs:
            _download("The outputs (.npy, zipped)", partial(npy_archive, report.outputs), f"{name}-outputs.zip")
        if study.edits or study.own_inputs or report.synthetic or url.get("example"):  # no file holds this test yet
            case = case_as_run(report, has_other_inputs=bool(study.own_inputs))
            _test(study, case, "The edited test" if study.edits else "The test")
        try:
            _onnx(study, name)
        except (Unreadable, Unsupported) as error:
            browser.remark(f"No more can be exported: {error}.")


def separating_test_menu(study: Study, assessment: Assessment) -> None:
    if len(assessment.diagnoses) < 2 or not (menu := browser.menu("Tell these causes apart", key="separate")):
        return
    with menu, st.container(width=380):
        if (test := study.memoize(("separating", assessment), partial(separating_test, assessment))) is None:
            browser.remark("No other values or settings tell these causes apart.", "")
            return
        browser.remark(
            f"They give different results with {test.words}. Run this test on your backend, and compare.", ""
        )
        _test(study, case_as_run(test.report, has_other_inputs=True), "The separating test", "-separating", assessment)


def _test(study: Study, case: Case, subject: str, suffix: str = "", key: Hashable = None) -> None:
    """A download in each form that the case can take. `key` tells it from the study's own."""
    for format in writers_of(case):
        ending, write = "".join(PurePath(format.file_name).suffixes), partial(format.write, case, format.file_name)
        try:
            files = study.memoize(("written", ending, key), write, lambda files: sum(map(len, files.values())))
        except (Unreadable, Unsupported) as error:
            browser.remark(f"It cannot be saved as {format.title}: {error}.")
            continue
        name = download_name(study) + suffix + ending
        if len(files) == 1:
            _download(f"{subject} ({ending})", files[format.file_name], name)
        else:
            _download(f"{subject}, with inputs ({ending}, zipped)", partial(zipped, files), f"{name}.zip")


def _onnx(study: Study, name: str) -> None:
    from opscope_engine.transform.onnx_export import export_model  # onnx is slow to import

    model, notes = study.memoize("onnx", partial(export_model, study.report), lambda found: len(found[0]))
    _download("The lowered model (ONNX)", model, f"{name}.onnx")
    browser.remark(" ".join(notes))
