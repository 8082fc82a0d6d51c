"""A tensor's values: as a heatmap, beside the expected ones where the file has them."""

from collections.abc import Mapping

import streamlit as st

from opscope_app.present.figures.errors import mismatch_sums
from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.figures.statistics import statistics
from opscope_app.present.inspection import TensorView
from opscope_app.web import browser, url
from opscope_app.web.study import Study
from opscope_app.web.views import trace
from opscope_app.web.views.heatmaps import explorer, tensor_picker
from opscope_engine.opdef.tolerance import Comparison

# A traced element's steps go below the heatmap, which makes room for them.
_HEIGHT, _TRACED_HEIGHT = 400, 310


def show(study: Study) -> None:
    view = study.tensor
    if view is None:
        browser.remark("This block has no tensors.")
        return
    show_tensor(study, view, study.report.comparisons, ("Expected", "Computed"))
    if (values := study.values(view)) is not None and values.size:
        browser.show(study.memoize(("statistics", view.address), lambda: statistics(values)))
        if view.kind in ("output", "intermediate") and not url.get("cell"):
            browser.remark("Click a cell to see how it was computed.")


def show_tensor(study: Study, view: TensorView, comparisons: Mapping[str, Comparison], titles: tuple[str, str]) -> None:
    controls = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    with controls:
        tensor_picker(view, study.inspection.tensors(view.scope))
    values, comparison = study.values(view), comparisons.get(view.address)
    if values is None or values.size == 0:
        cause = "is empty" if values is not None else "is omitted" if view.tensor.is_omitted else "was not computed"
        browser.remark(f"{view.title} has no values to show: it {cause}.")
        return
    with controls:
        if (
            comparison
            and comparison.passed
            and url.toggle("Alone", "alone", "Without the reference and the difference")
        ):
            comparison = None
    if comparison and comparison.problem:
        browser.remark(f"In {view.title}, {comparison.problem}.", "problem")
    shown = TensorDisplay(view, values, titles=titles).against(comparison)
    traced = trace.TracedElement.of(study)
    explorer(study, shown, controls, _TRACED_HEIGHT if traced and traced.trace.op else _HEIGHT)
    if shown.comparison and comparison and comparison.mismatched:
        browser.show(study.memoize(("sums", comparison), lambda: mismatch_sums(comparison, view.axes)))
    if traced:
        trace.steps(study, traced)
