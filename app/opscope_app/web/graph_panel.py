"""The graph beside a view, with the selection and the verdicts on a backend's layers marked in it."""

from collections.abc import Mapping

import streamlit as st

from opscope_app.installation import asset
from opscope_app.present.figures.graph import graph_frame, graph_svg
from opscope_app.present.figures.graph_boxes import tensor_ids
from opscope_app.present.figures.graph_marks import mark_styles, node_tones
from opscope_app.present.figures.layers import Tone, tones_legend
from opscope_app.web import browser, url
from opscope_app.web.study import Study
from opscope_app.web.views.compare import compared_tensor
from opscope_engine import Assessment


def show(study: Study, view: str, assessment: Assessment | None) -> None:
    inspection, scope = study.inspection, study.scope
    has_blocks, ids = len(inspection.scopes) > 1, tensor_ids(inspection, scope)
    with st.container(key="with-blocks" if has_blocks else "one-block"):
        if has_blocks:
            url.select("Block", list(inspection.scopes), str(scope), lambda name: url.go(block=name), "block {}".format)
        svg = study.memoize(("graph", scope), lambda: str(graph_svg(inspection, scope)), len)
        tensor = study.tensor if view == "values" else study.chosen_tensor
        if view == "compare" and assessment:
            tensor = compared_tensor(study, assessment)
        if view == "operator" or (view in ("what-if", "source") and not tensor):
            selected = f"o{study.operator.site.position}" if study.operator else None
        else:
            selected = ids.get(tensor.address) if tensor else None
        tones = node_tones(inspection, scope, assessment) if assessment else {}
        st.html(f"<style>{mark_styles(tones, selected)}</style>")
        first_wrong = ids.get(assessment.first_wrong or "") if assessment else None
        _focus_on(selected if url.get("tensor") or url.get("op") else first_wrong, tones)
        show_graph(svg, repr((study.case_key, scope.block)))
    if assessment and len(assessment.layers) > 1:
        browser.show(tones_legend())
    else:
        browser.remark(" ".join(study.report.notes))


def show_graph(svg: str, identity: str, key: str = "graph") -> None:
    """The view is kept for as long as `identity` is."""
    canvas = st.components.v2.component("graph", html=str(graph_frame()), js=asset("graph.js"), isolate_styles=False)
    canvas(key=key, data={"svg": svg, "identity": identity})


def _focus_on(node: str | None, tones: Mapping[str, Tone]) -> None:
    """With no node, the graph opens on its fault or its main operator. New tones redraw the overview."""
    focus = st.components.v2.component("graph_focus", js=asset("graph_focus.js"))
    focus(key="graph-focus", data={"node": node, "tones": str(hash(tuple(tones.items())))})
