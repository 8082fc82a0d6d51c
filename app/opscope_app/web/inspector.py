"""One case: its verdict, its graph, and a view of what is selected."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.present.figures.diagnosis import assessment_banner
from opscope_app.present.figures.graph import graph_svg, tensor_ids
from opscope_app.present.figures.verdict import banner
from opscope_app.web import browser, url
from opscope_app.web.cases import case_picker
from opscope_app.web.changes import changes_bar
from opscope_app.web.downloads import export_menu
from opscope_app.web.inputs import inputs_menu
from opscope_app.web.lessons import lesson_strip
from opscope_app.web.opening import OpenTests
from opscope_app.web.study import Study
from opscope_app.web.views import compare, engines, operator, source, trace, values, what_if, why
from opscope_engine import Assessment

_VIEWS = {
    "why": ("Why", why.show),
    "values": ("Values", values.show),
    "compare": ("Compare", compare.show),
    "what-if": ("What if", what_if.show),
    "operator": ("Operator", operator.show),
    "engines": ("Engines", engines.show),
    "source": ("Source", source.show),
}


def show(open_tests: OpenTests, toolbar: DeltaGenerator) -> None:
    study = Study.of(open_tests)
    report = study.report
    view = url.get("view") if url.get("view") in _VIEWS else "why" if report.findings else "values"
    assessment = compare.assessment_of(study) if view == "compare" else None
    with toolbar:
        case_picker(study)
    with st.container(key="verdict"):
        lesson_strip()
        browser.show(assessment_banner(assessment) if assessment else banner(report, study.file_title))
        changes_bar(study)
    if not report.case.graph.entry.tensors:
        browser.remark("opscope opens TOSA graphs (JSON or .tosa), NNAPI generated tests and WebNN test vectors.")
        return
    left, right = st.columns([35, 65], gap="small")
    with right:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="views"):
            url.tabs("view", {name: title for name, (title, _) in _VIEWS.items()}, view)
            st.space("stretch")
            inputs_menu(study)
            export_menu(study)
        _VIEWS[view][1](study)
    with left:
        traced = trace.TracedElement.of(study) if view in ("values", "compare") else None
        if traced and traced.trace.sources:
            trace.sources(study, traced)
        else:
            _graph(study, view, assessment)


def _graph(study: Study, view: str, assessment: Assessment | None) -> None:
    inspection, scope = study.inspection, study.scope
    has_blocks, ids = len(inspection.scopes) > 1, tensor_ids(inspection, scope)
    with st.container(key="with-blocks" if has_blocks else "one-block"):
        if has_blocks:
            url.select("Block", list(inspection.scopes), str(scope), lambda name: url.go(block=name), "block {}".format)
        svg = study.memoize(("graph", scope), lambda: str(graph_svg(inspection, scope)), len)
        tensor = study.tensor if view == "values" else study.chosen_tensor
        if view == "operator" or (view in ("what-if", "source") and not tensor):
            selected = f"o{study.operator.site.position}" if study.operator else None
        else:
            selected = ids[tensor.address] if tensor else None
        judged = assessment.comparisons if assessment else {}
        wrong = [ids[address] for address, comparison in judged.items() if address in ids and not comparison.passed]
        browser.graph(svg, repr((study.case_key, scope.block)))
        browser.mark_nodes(selected, wrong)
    browser.remark(" ".join(study.report.notes))
