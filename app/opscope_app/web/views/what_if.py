"""Change an attribute, a shape, a type or a value, and see the findings or the result that follow."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import streamlit as st

from opscope_app.present import adjustable
from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.inspection import OperatorView
from opscope_app.web import browser, url
from opscope_app.web.study import Study
from opscope_app.web.views import stage, why
from opscope_app.web.views.heatmaps import choose_cells, chosen_cell, options_row
from opscope_engine.ir.errors import Unreadable
from opscope_engine.opdef.tolerance import EXACT
from opscope_engine.transform.editing import apply_edits, encode_edits


def show(study: Study) -> None:
    tensor, operator = study.chosen_tensor, study.operator
    if tensor:
        values = study.values(tensor)
        has_values = values is not None and values.size > 0
        element = chosen_cell(tensor, values.shape) or (0,) * values.ndim if values is not None and has_values else None
        name, fields = tensor.title, list(adjustable.of_tensor(study.report, tensor, element))
    else:
        name, fields = (
            (operator.node.op, list(adjustable.of_operator(study.report, operator))) if operator else ("This block", [])
        )
    lead = f"Change {name} and press Enter" if fields else f"{name} has no attributes"
    browser.remark(f"{lead}, or click another operator or tensor in the graph. The file stays as it is.")
    _fields(study, fields)
    if problem := st.session_state.pop("refused-edit", None):
        browser.remark(f"{problem}.", "problem")
    if study.report.findings or study.report.message:
        why.show(study)
    else:
        _result(study)


def _fields(study: Study, fields: Iterable[adjustable.Adjustable]) -> None:
    with st.container(horizontal=True, key="adjustables"):
        for number, field in enumerate(fields):
            widget = url.widget_arguments(f"adjust-{number}-{field.name}", field.text, partial(_change, study, field))
            if field.choices:
                st.selectbox(field.name, field.choices, width=40 + 10 * max(7, *map(len, field.choices)), **widget)
            else:
                st.text_input(field.name, width=min(30 + 8 * max(9, len(field.name), len(field.text)), 400), **widget)


def _change(study: Study, field: adjustable.Adjustable, text: str) -> None:
    """The selection is pinned, since the edit may change which operator is at fault and which blocks run."""
    tensor, operator = study.chosen_tensor, study.operator
    try:
        edit = field.edit(text)
        apply_edits(study.report.case, [edit], seed=study.seed)
    except Unreadable as error:
        st.session_state["refused-edit"] = f"{error}. {field.hint}" if field.hint else str(error)
        return
    edited = replace(study, edits=(*study.edits, edit))
    if operator and not tensor and operator.operator and _is_malformed(edited, operator):
        st.session_state["refused-edit"] = f"{text.strip()[:40] or 'An empty field'} is not applied: {field.hint}"
        return
    selection = {"tensor": tensor.address, "cell": url.get("cell") or None} if tensor else {}
    if operator and not tensor:
        selection = {"op": str(operator.site.position)}
    block = None if study.scope == study.inspection.entry else str(study.scope)
    url.go(edits=encode_edits(edited.edits), block=block, **selection)


def _is_malformed(edited: Study, operator: OperatorView) -> bool:
    lowering = edited.report.lowering
    is_at_fault = any(finding.site == operator.site for finding in edited.report.findings)
    return lowering is None or (is_at_fault and operator.site not in lowering.operator_at)


def _result(study: Study) -> None:
    """A result, beside what it was before the edits: the selected tensor if it is one, and else an output."""
    view = study.tensor
    if view and not view.is_computed:
        outputs = (other for other in study.inspection.tensors(view.scope).values() if other.kind == "output")
        view = next(outputs, view)
    values = study.values(view) if view else None
    if view is None or values is None or values.size == 0:
        return
    before = study.original_report().values(view.address) if study.edits else None
    comparison = None
    if before is not None and before.shape == values.shape:
        comparison = study.memoize(("change", view.address), lambda: EXACT.compare(before, values))
    shown = TensorDisplay(view, values, comparison, ("Before", f"After: {view.title}"), is_judged=False)
    stage.show(study, shown, choose_cells(study, shown, st.container(horizontal=True), options_row()))
