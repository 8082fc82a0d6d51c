"""One case: its verdict, its graph, and a view of what is selected."""

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.present.figures.diagnosis import YOUR_BACKEND, assessment_banner
from opscope_app.present.figures.verdict import banner, headline
from opscope_app.web import browser, graph_panel, long_work, notices, shrinking, url
from opscope_app.web.cases import case_picker
from opscope_app.web.changes import changes_bar
from opscope_app.web.downloads import export_menu
from opscope_app.web.inputs import inputs_menu
from opscope_app.web.judgement import Judgement, diagnosis_of, has_backend, judgement_of
from opscope_app.web.lessons import lesson_strip
from opscope_app.web.opening import OpenTests, live_backend
from opscope_app.web.study import Study
from opscope_app.web.views import compare, engines, layers, operator, source, values, what_if, why

_VIEWS = {
    "why": ("Why", why.show),
    "values": ("Values", values.show),
    "compare": ("Compare", compare.show),
    "layers": ("Layers", layers.show),
    "what-if": ("What if", what_if.show),
    "shrink": ("Shrink", shrinking.show),
    "operator": ("Operator", operator.show),
    "engines": ("Engines", engines.show),
    "source": ("Source", source.show),
}


def show(open_tests: OpenTests, toolbar: DeltaGenerator) -> None:
    long_work.forget_unfinished()
    study = Study.of(open_tests)
    report, judgement = study.report, judgement_of(study)
    assessment = judgement.assessment if judgement else None
    has_layers = assessment is not None and len(assessment.layers) > 1
    view = url.get("view") if url.get("view") in _VIEWS else _first_view(study)
    is_about_backend = has_backend(study) and study.is_about_backend(view)
    with toolbar:
        case_picker(study, judgement.verdict if judgement else None)
    with st.container(key="verdict"):
        lesson_strip()
        browser.show(_backend_banner(study, judgement, view) if is_about_backend else banner(report, study.file_title))
        notices.show(study)
        changes_bar(study)
        progress = st.empty()
    if not report.case.graph.entry.tensors:
        browser.remark("opscope opens TOSA graphs (JSON, .tosa or MLIR), NNAPI generated tests and WebNN test vectors.")
        return
    left, right = st.columns([35, 65], gap="small")
    with right:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="views"):
            is_offered = {"layers": has_layers, "shrink": live_backend() is not None, view: True}
            titles = {name: title for name, (title, _) in _VIEWS.items() if is_offered.get(name, True)}
            url.tabs("view", titles, view)
            st.space("stretch")
            inputs_menu(study)
            export_menu(study)
        _VIEWS[view][1](study)
    with left:
        graph_panel.show(study, view, assessment if is_about_backend else None)
    long_work.await_unfinished(progress)


def _first_view(study: Study) -> str:
    if study.report.findings:
        return "why"
    return "compare" if has_backend(study) else "values"


def _backend_banner(study: Study, judgement: Judgement | None, view: str) -> h.Element:
    if judgement is None:
        return headline("waiting", "Your backend has no verdict yet.", study.file_title, YOUR_BACKEND)
    if judgement.problem:
        rest = f"What is shown below is still {judgement.subject}." if judgement.assessment else "Add another file."
        return headline("refused", f"{judgement.problem}.", rest, YOUR_BACKEND)
    if judgement.ruling and not (judgement.assessment and judgement.assessment.verdict is judgement.verdict):
        return headline(judgement.ruling.verdict, f"{judgement.ruling.summary}.", judgement.subject, YOUR_BACKEND)
    assessment = diagnosis_of(study, judgement) if view in ("compare", "layers", "shrink") else judgement.assessment
    if assessment is None and judgement.matching.proposed:
        sentence = "Nothing is judged until you confirm which file is which tensor."
        return headline("waiting", sentence, study.file_title, YOUR_BACKEND)
    if assessment is None:
        return banner(study.report, study.file_title)
    notes = judgement.matching.notes
    subject = notes[0].removesuffix(".") if len(notes) == 1 == len(judgement.matching.sources) else judgement.subject
    return assessment_banner(assessment, study.inspection.with_labels, study.inspection.with_labels(subject))
