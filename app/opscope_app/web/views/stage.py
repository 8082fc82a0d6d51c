"""An operator at work: its operands beside its result, and below them the arithmetic of the selected element."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from opscope_app.present.figures.arithmetic import arithmetic_card
from opscope_app.present.figures.heatmap import Scene, stage_script
from opscope_app.present.figures.operands import operand_grids, traceable_count
from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.figures.slicing import Cells
from opscope_app.web import browser, long_work, url
from opscope_app.web.study import Study
from opscope_app.web.views.heatmaps import chosen_cell, parse_index
from opscope_engine import Report
from opscope_engine.explain.trace import MOST_TERMS, trace

_ALL_TERMS = 5000


def show(study: Study, shown: TensorDisplay, cells: Cells, run: Report | None = None) -> None:
    """`run` has the operands. Without it, there are only the tensor's own heatmaps."""
    view, shape = shown.view, shown.values.shape
    first = shown.first_cell(cells)
    traced = _traced_cells(study, run, view.address, cells, first) if run else range(0)
    picture = (view.address, cells.slicing.rows, cells.slicing.columns, cells.starts, cells.rows, cells.columns)
    contents = (run, shown.comparison, shown.as_real, shown.as_share, traced, url.get("slices"))
    scene = study.memoize(("scene", picture, contents), partial(_scene, study, shown, cells, run, traced), len)
    is_settled = run is not None and not long_work.is_unfinished()

    # Choosing another cell of the same picture runs only this again.
    @st.fragment
    def stage() -> None:
        cell = chosen_cell(view, shape)
        if cell is None and run and view.is_computed:
            cell = cells.index_of(first)
        selected = None if cell is None else cells.position_of(cell)
        data = {"scene": scene, "selected": selected, "isSettled": is_settled}
        walked = _draw(data, lambda chosen: url.go(tensor=view.address, cell=chosen))
        cell = parse_index(walked, shape) or cell
        if run and cell is not None:
            found = trace(run, view.address, cell, most_terms=_ALL_TERMS if url.get("terms") == "all" else MOST_TERMS)
            browser.show(arithmetic_card(study.inspection, shown, cell, found))

    stage()


def _draw(data: dict[str, Any], choose: Callable[[str], None]) -> str:
    """Gives the cell that Play has reached, if that is why the page is drawn again."""
    html = '<div class="opscope"><div class="stage"></div></div>'
    component = st.components.v2.component("stage", html=html, js=stage_script(), isolate_styles=False)
    events = component(
        key="stage",
        data=data,
        on_choose_change=lambda: choose(st.session_state["stage"]["choose"]),
        on_walk_change=lambda: None,
    )
    return str(events.get("walk") or "")


def _scene(study: Study, shown: TensorDisplay, cells: Cells, run: Report | None, traced: range) -> str:
    place, first_slice, *_ = (*url.numbers("slices"), None, None)
    first_slices = {place or 0: first_slice or 0}
    address, operands = shown.view.address, []
    if run:
        operands = operand_grids(study.inspection, run, address, cells, traced, first_slices, shown.as_real)
    return Scene(shown.grid(cells), operands, not cells.slicing.is_large).encode()


def _traced_cells(study: Study, run: Report, address: str, cells: Cells, selected: int) -> range:
    """All of them, or where that would take too long, a run of them that holds the selected one."""
    middle = int(cells.elements.flat[cells.middle])
    count = study.memoize(("traceable", run, address), partial(traceable_count, run, address, middle))
    start = selected // count * count
    return range(start, min(start + count, cells.elements.size))
