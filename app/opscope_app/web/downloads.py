"""The menu of what a case can be saved as."""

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
from opscope_converters.format import Format
from opscope_converters.formats import writers_of
from opscope_engine.ir.errors import Unreadable, Unsupported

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
            for format in writers_of(report.case):
                _test(study, format, name)
        try:
            _onnx(study, name)
        except (Unreadable, Unsupported) as error:
            browser.remark(f"No more can be exported: {error}.")


def _test(study: Study, format: Format, name: str) -> None:
    graph_file, ending = format.file_name, "".join(PurePath(format.file_name).suffixes)
    write = partial(format.write, case_as_run(study.report, has_other_inputs=bool(study.own_inputs)), graph_file)
    try:
        files = study.memoize(("written", graph_file), write, lambda files: sum(map(len, files.values())))
    except (Unreadable, Unsupported) as error:
        browser.remark(f"It cannot be saved as {format.title}: {error}.")
        return
    subject = "The edited test" if study.edits else "The test"
    if len(files) == 1:
        _download(f"{subject} ({ending})", files[graph_file], name + ending)
    else:
        _download(f"{subject} with its inputs ({ending}, zipped)", partial(zipped, files), f"{name}{ending}.zip")


def _onnx(study: Study, name: str) -> None:
    from opscope_engine.transform.onnx_export import export_model  # onnx is slow to import

    model, notes = study.memoize("onnx", partial(export_model, study.report), lambda found: len(found[0]))
    _download("The lowered model (ONNX)", model, f"{name}.onnx")
    browser.remark(" ".join(notes))
