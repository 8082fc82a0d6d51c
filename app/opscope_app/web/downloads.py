"""The menu of what a case can be saved as."""

from functools import partial

import streamlit as st

from opscope_app.harness.exporting import case_as_run
from opscope_app.harness.writing import file_name, npy_archive, npy_bytes, zipped
from opscope_app.present.reports.html import html_report
from opscope_app.web import browser
from opscope_app.web.judgement import assessment_of
from opscope_app.web.study import Study
from opscope_converters.format import Format
from opscope_converters.formats import writers_of
from opscope_engine.ir.errors import Unreadable, Unsupported

_download = partial(st.download_button, on_click="ignore", width="stretch")


def export_menu(study: Study) -> None:
    if not (menu := browser.menu("Export", key="export", size="small")):
        return
    report, view, name = study.report, study.tensor, file_name(study.entry.name)
    with menu, st.container(width=380):
        page = partial(html_report, study.inspection, study.file_title, assessment_of(study), study.edits)
        _download("A report to share (HTML, works offline)", page, f"{name}.html")
        if view and (values := study.values(view)) is not None:
            _download("The selected tensor (.npy)", partial(npy_bytes, values), f"{file_name(view.address)}.npy")
        if report.outputs:
            _download("The outputs (.npy, zipped)", partial(npy_archive, report.outputs), f"{name}-outputs.zip")
        for format in writers_of(report.case) if study.edits else ():
            _edited_test(study, format, name)
        try:
            _onnx(study, name)
        except (Unreadable, Unsupported) as error:
            browser.remark(f"No more can be exported: {error}.")


def _edited_test(study: Study, format: Format, name: str) -> None:
    graph_file = format.file_name
    write = partial(format.write, case_as_run(study.report), graph_file)
    try:
        files = study.memoize(("written", graph_file), write, lambda files: sum(map(len, files.values())))
    except (Unreadable, Unsupported) as error:
        browser.remark(f"It cannot be saved as {format.title}: {error}.")
        return
    _download(f"The edited graph ({graph_file})", files[graph_file], graph_file)
    if len(files) > 1:
        _download(f"The edited test, with desc.json and inputs ({graph_file})", partial(zipped, files), f"{name}.zip")


def _onnx(study: Study, name: str) -> None:
    from opscope_engine.transform.onnx_export import export_model  # onnx is slow to import

    model, notes = study.memoize("onnx", partial(export_model, study.report), lambda found: len(found[0]))
    _download("The lowered model (ONNX)", model, f"{name}.onnx")
    browser.remark(" ".join(notes))
