"""A tensor's values beside the operands that they come from, and beside the expected ones where they differ."""

from dataclasses import replace
from functools import partial

import htpy as h
import numpy as np
import streamlit as st

from opscope_app.present.figures.errors import mismatch_sums
from opscope_app.present.figures.panels import TensorDisplay, block_scales
from opscope_app.present.figures.statistics import statistics
from opscope_app.present.inspection import TensorView
from opscope_app.web import browser, url
from opscope_app.web.judgement import Judgement, judgement_of, layer_run
from opscope_app.web.study import Study
from opscope_app.web.views import stage
from opscope_app.web.views.heatmaps import choose_cells, options_row, tensor_picker
from opscope_engine import Report
from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.tolerance import Comparison


def show(study: Study) -> None:
    view = study.tensor
    if view is None:
        browser.remark("This block has no tensors.")
        return
    judgement = judgement_of(study) if study.is_about_backend("values") else None
    if judgement and judgement.assessment and view.address in judgement.assessment.comparisons:
        shown = show_backend_tensor(study, judgement, view)
    else:
        comparison = study.report.comparisons.get(view.address)
        shown = show_tensor(study, view, study.report, comparison, ("Expected", "Computed"))
    if shown:
        summarize = partial(_statistics, shown.of_actual())
        browser.show(study.memoize(("statistics", view.address, shown.comparison, shown.as_real), summarize))


def show_backend_tensor(
    study: Study, judgement: Judgement, view: TensorView, *, always_compare: bool = False
) -> TensorDisplay | None:
    """On the backend's own operands."""
    layer, comparisons = judgement.layer(view.address), judgement.assessment.comparisons if judgement.assessment else {}
    run = layer_run(study, judgement, layer) if layer else judgement.report
    titles = ("Reference", "Your backend")
    of_scales = comparisons.get(view.scope.prefix + view.tensor.scale) if view.tensor.scale else None
    comparison, scales = comparisons.get(view.address), of_scales.actual if of_scales else None
    return show_tensor(study, view, run, comparison, titles, always_compare=always_compare, actual_scales=scales)


def show_tensor(
    study: Study,
    view: TensorView,
    run: Report,
    comparison: Comparison | None,
    titles: tuple[str, str],
    *,
    always_compare: bool = False,
    actual_scales: Array | None = None,
) -> TensorDisplay | None:
    controls = st.container(horizontal=True, vertical_alignment="center", wrap=False, key="heatmap-controls")
    with controls:
        tensor_picker(view, study.inspection.tensors(view.scope))
    values = study.memoize(("values", run, view.address), partial(run.values, view.address))
    if values is None or values.size == 0:
        cause = "is empty" if values is not None else "is omitted" if view.tensor.is_omitted else "was not computed"
        browser.remark(f"{view.title} has no values to show: it {cause}.")
        return None
    if comparison and comparison.problem:
        browser.remark(f"In {view.title}, {comparison.problem}.", "problem")
    shown, options = TensorDisplay(view, values, titles=titles).against(comparison), options_row()
    if (scales := block_scales(run, view)) is not None:
        fits = actual_scales is not None and actual_scales.shape == scales.shape
        shown = replace(shown, scales=scales, actual_scales=actual_scales if fits else None)
    has_tolerance = study.memoize(("uses tolerance", shown.comparison), partial(_uses_tolerance, shown.comparison))
    with options:
        as_real = shown.has_real_values and url.toggle("Real values", "real")
        shown = replace(shown, as_real=as_real, as_share=has_tolerance and url.toggle("Share of tolerance", "share"))
    if comparison and comparison.passed and not always_compare and (url.get("alone") or not shown.as_share):
        shown = shown.against(None)
    stage.show(study, shown, choose_cells(study, shown, controls, options), run)
    if shown.comparison and comparison and comparison.mismatched:
        browser.show(study.memoize(("sums", comparison), lambda: mismatch_sums(comparison, view.axes)))
    return shown


def _uses_tolerance(comparison: Comparison | None) -> bool:
    return bool(comparison and np.any(comparison.allowed) and np.any(comparison.error))


def _statistics(shown: TensorDisplay) -> h.Element:
    return statistics(shown.real_values(shown.values).astype(np.float32) if shown.as_real else shown.values)
