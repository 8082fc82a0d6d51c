"""A tensor's values: as a heatmap, beside the expected ones where the file has them."""

import streamlit as st

from opscope_app.figures.panels import Shown
from opscope_app.figures.statistics import statistics
from opscope_app.pages import browser
from opscope_app.pages.study import Study
from opscope_app.pages.views.heatmaps import explorer, tensor_picker


def show(study: Study) -> None:
    view = study.tensor
    if view is None:
        browser.remark("This block has no tensors.")
        return
    controls = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    with controls:
        tensor_picker(view, study.inspection.tensors(study.scope))
    values = study.remembered(("values", view.address), lambda: study.inspection.values(view))
    if values is None or values.size == 0:
        cause = (
            "it is empty"
            if values is not None
            else "it is omitted"
            if view.tensor.is_omitted
            else "it was not computed"
        )
        browser.remark(f"{view.title} has no values to show: {cause}.")
        return
    comparison = study.report.comparisons.get(view.address)
    if comparison and comparison.problem:
        browser.remark(f"Against what the file expects, {comparison.problem}.", "problem")
    is_comparable = comparison is not None and comparison.actual.shape == comparison.reference.shape == values.shape
    explorer(study, Shown(view, values, comparison if is_comparable else None), controls, "values")
    browser.show(study.remembered(("statistics", view.address), lambda: statistics(values)))
