"""A tensor's values: as a heatmap, beside the expected ones where the file has them."""

from collections.abc import Mapping

import streamlit as st

from opscope_app.figures.errors import mismatch_sums
from opscope_app.figures.panels import Shown
from opscope_app.figures.statistics import statistics
from opscope_app.inspection import TensorView
from opscope_app.pages import browser
from opscope_app.pages.study import Study
from opscope_app.pages.views import trace
from opscope_app.pages.views.heatmaps import explorer, tensor_picker
from opscope_engine.compare import Comparison


def show(study: Study) -> None:
    if view := study.tensor:
        show_tensor(study, view, study.report.comparisons, ("Expected", "Computed"))
    else:
        browser.remark("This block has no tensors.")


def show_tensor(study: Study, view: TensorView, comparisons: Mapping[str, Comparison], titles: tuple[str, str]) -> None:
    controls = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    with controls:
        tensor_picker(view, study.inspection.tensors(view.scope))
    values, comparison = study.values(view), comparisons.get(view.address)
    if values is None or values.size == 0:
        cause = "is empty" if values is not None else "is omitted" if view.tensor.is_omitted else "was not computed"
        browser.remark(f"{view.title} has no values to show: it {cause}.")
        return
    if comparison and comparison.problem:
        browser.remark(f"In {view.title}, {comparison.problem}.", "problem")
    shown = Shown(view, values, titles=titles).against(comparison)
    explorer(study, shown, controls)
    if shown.comparison and comparison and comparison.mismatched:
        browser.show(study.remembered(("sums", comparison), lambda: mismatch_sums(comparison, view.axes)))
    if traced := trace.Traced.of(study):
        trace.steps(traced)
    else:
        browser.show(study.remembered(("statistics", view.address), lambda: statistics(values)))
        browser.remark("Click a cell to see how it was computed." if view.kind in ("output", "intermediate") else "")
