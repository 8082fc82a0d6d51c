"""One case: its verdict, its graph, and a view of what is selected."""

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.figures.graph import graph_svg, tensor_ids
from opscope_app.figures.verdict import banner
from opscope_app.pages import browser, url
from opscope_app.pages.cases import case_picker
from opscope_app.pages.inputs import inputs_menu
from opscope_app.pages.opening import Opened
from opscope_app.pages.study import Study
from opscope_app.pages.views import engines, operator, source, values, why

_VIEWS = {
    "why": ("Why", why.show),
    "values": ("Values", values.show),
    "operator": ("Operator", operator.show),
    "engines": ("Engines", engines.show),
    "source": ("Source", source.show),
}


def show(opened: Opened, toolbar: DeltaGenerator) -> None:
    study = Study.of(opened)
    report = study.report
    with toolbar:
        case_picker(study)
        inputs_menu(study)
    file = f"{opened.title}: {study.inner_path}" if opened.is_suite else opened.title
    browser.show(banner(report, file))
    if not report.case.graph.entry.tensors:
        browser.remark("opscope opens TOSA graphs (JSON or .tosa), NNAPI generated tests and WebNN test vectors.")
        return
    view = url.get("view") if url.get("view") in _VIEWS else "why" if report.findings else "values"
    left, right = st.columns([35, 65], gap="small")
    with left:
        _graph(study, view)
    with right:
        url.tabs("view", {name: title for name, (title, _) in _VIEWS.items()}, view)
        _VIEWS[view][1](study)


def _graph(study: Study, view: str) -> None:
    inspection, scope = study.inspection, study.scope
    has_blocks = len(inspection.scopes) > 1
    with st.container(key="with-blocks" if has_blocks else "one-block"):
        if has_blocks:
            url.select("Block", list(inspection.scopes), str(scope), lambda name: url.go(block=name), "block {}".format)
        svg = study.remembered(("graph", scope), lambda: str(graph_svg(inspection, scope)), len)
        tensor = study.tensor if view == "values" else study.chosen_tensor
        if view == "operator" or (url.get("op") and view != "values"):
            selected = f"o{study.operator.site.position}" if study.operator else None
        else:
            selected = tensor_ids(inspection, scope)[tensor.address] if tensor else None
        browser.graph(svg, repr((study.case_key, scope.block)), selected)
    if study.report.notes:
        browser.show(h.p(".muted")[" ".join(study.report.notes)])
