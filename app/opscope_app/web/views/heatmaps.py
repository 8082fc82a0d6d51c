"""The controls that choose a heatmap's axes and its slice."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.present.figures.errors import next_mismatch, worst
from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.figures.slicing import Cells, Slicing
from opscope_app.present.inspection import TensorView
from opscope_app.web import browser, url
from opscope_app.web.study import Study
from opscope_engine.ir.dtypes import Shape
from opscope_engine.opdef.tolerance import Comparison

_NO_AXIS = -1  # a picker takes None for "nothing chosen yet"
_PLACES = {"rows": "\u2195", "columns": "\u2194", "facets": "\u25a6"}


def tensor_picker(view: TensorView, views: Mapping[str, TensorView]) -> None:
    def text(address: str) -> str:
        other = views[address]
        return "  ".join(filter(None, (other.title, other.type_text, other.quantization_text, other.kind)))

    url.select("Tensor", list(views), view.address, lambda address: url.go(tensor=address), text)


def chosen_cell(view: TensorView, shape: Shape) -> tuple[int, ...] | None:
    return _index("cell", shape) if url.get("tensor") == view.address else None


def parse_index(text: str, shape: Shape) -> tuple[int, ...] | None:
    """None unless a list such as "0,3,1" names an element."""
    index = tuple(int(part) for part in text.split(",") if part.isascii() and part.isdecimal() and len(part) < 18)
    return index if len(index) == len(shape) and all(map(int.__lt__, index, shape)) else None


def choose_cells(study: Study, shown: TensorDisplay, controls: DeltaGenerator, options: DeltaGenerator) -> Cells:
    """The axes are picked in `controls`, and the slice in the row of `options`."""
    slicing, view = _slicing(study, shown), shown.view
    cells = study.memoize(("cells", view.address, shown.comparison, slicing), partial(shown.cells, slicing))
    with controls:
        _axis_pickers(slicing, view)
        if shown.comparison and shown.comparison.mismatched and shown.is_judged:
            _mismatch_steppers(shown, shown.comparison, cells)
    with options:
        for axis in slicing.sliced_axes(shown.budget):
            _slider(slicing, view, axis)
        _zoom(cells)
    return cells


def options_row() -> DeltaGenerator:
    """It is there even when it is empty, so that the heatmaps below keep their place and are not mounted again."""
    return st.container(horizontal=True, vertical_alignment="center", gap="medium", key="heatmap-options")


def _slicing(study: Study, shown: TensorDisplay) -> Slicing:
    shape = shown.values.shape
    slicing = Slicing.natural(shape, shown.view.axes)
    if len(axes := url.numbers("axes")) == 3:
        named = [axis for axis in axes if axis is not None]
        if len(set(named)) == len(named) and set(named) <= set(slicing.long_axes) and None not in axes[:2]:
            slicing = replace(slicing, rows=axes[0], columns=axes[1], facets=axes[2])
    if (cell := chosen_cell(shown.view, shape)) is not None:
        return slicing.on(cell)
    at, comparison = _index("at", shape), shown.comparison
    if at is None and comparison and comparison.mismatched:
        at = study.memoize(("worst", comparison), partial(worst, comparison))
    return replace(slicing, at=at or slicing.at)


def _index(name: str, shape: Shape) -> tuple[int, ...] | None:
    return parse_index(url.get(name), shape) if name in url.parameters() else None


def _axis_pickers(slicing: Slicing, view: TensorView) -> None:
    placed = {place: getattr(slicing, place) for place in _PLACES}

    def move(place: str, chosen: int) -> None:
        """Two axes that meet in one place change places."""
        axis = None if chosen == _NO_AXIS else chosen
        swapped = {other: placed[place] if held == axis else held for other, held in placed.items()} | {place: axis}
        free = (spare for spare in slicing.long_axes if spare not in swapped.values())
        rows, columns = (next(free) if swapped[other] is None else swapped[other] for other in ("rows", "columns"))
        url.go(tensor=view.address, axes=(rows, columns, swapped["facets"] if axis is not None else None))

    def text(place: str, axis: int) -> str:
        return f"{_PLACES[place]} {'one slice' if axis == _NO_AXIS else view.axes[axis]}"

    count = len(slicing.long_axes)
    for place in list(_PLACES)[: count if count > 1 else 0]:
        options = [_NO_AXIS, *slicing.long_axes] if place == "facets" else slicing.long_axes
        held = _NO_AXIS if placed[place] is None else placed[place]
        width = 62 + 7 * len(text(place, held))
        url.select(place.title(), options, held, partial(move, place), partial(text, place), width=width)


def _mismatch_steppers(shown: TensorDisplay, comparison: Comparison, cells: Cells) -> None:
    view, slicing = shown.view, cells.slicing

    def move(step: int) -> None:
        start = chosen_cell(view, slicing.shape) or cells.index_of(shown.first_cell(cells))
        url.go(tensor=view.address, cell=next_mismatch(comparison, start, step))

    icon = ":material/skip_previous:"
    st.button("", icon=icon, help="Previous mismatch", key="previous-mismatch", on_click=move, args=(-1,))
    st.button("Next mismatch", on_click=move, args=(1,))


def _slider(slicing: Slicing, view: TensorView, axis: int) -> None:
    def move(index: int) -> None:
        """The selection moves along."""
        cell = chosen_cell(view, slicing.shape)
        place = cell or slicing.at
        url.go(tensor=view.address, **{"cell" if cell else "at": (*place[:axis], index, *place[axis + 1 :])})

    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=f"slicer-{axis}"):
        st.text(view.axes[axis], width="content")
        position = url.widget_arguments(f"slice-{axis}", slicing.at[axis], move)
        st.slider(f"Index on axis {axis}", 0, slicing.shape[axis] - 1, label_visibility="collapsed", **position)


def _zoom(cells: Cells) -> None:
    if cells.block != (1, 1):
        size = " x ".join(map(str, cells.block))
        browser.remark(f"Each cell shows the mismatch or the most extreme value among {size}. Click one to zoom in.")
    elif cells.is_zoomed:
        whole = partial(url.go, at=cells.slicing.at, cell=None)
        st.button("Zoom out to the whole slice", icon=":material/zoom_out:", type="tertiary", on_click=whole)
