"""How the clicked element was computed: its steps, and its sources lit up in the operands' heatmaps."""

from dataclasses import dataclass, replace
from functools import partial

import htpy as h
import numpy as np

from opscope_app.present.figures.heatmap import Figure
from opscope_app.present.figures.links import link_attributes
from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.figures.slicing import Slicing
from opscope_app.present.figures.verdict import definitions
from opscope_app.present.inspection import TensorView
from opscope_app.web import browser
from opscope_app.web.study import Study
from opscope_app.web.views.heatmaps import chosen_cell
from opscope_engine.explain.trace import Trace, trace
from opscope_engine.explain.trace.formatting import number
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.ir.wording import bracketed, counted, first_index

_SIZE = (430, 240)
_MOST_HEATMAPS = 4
_MOST_LISTED = 4

Source = tuple[TensorView, Array, Mask]


@dataclass(frozen=True)
class TracedElement:
    """The trace of the selected element."""

    name: str
    trace: Trace

    @staticmethod
    def of(study: Study) -> "TracedElement | None":
        view = study.chosen_tensor
        values = study.values(view) if view else None
        if view is None or values is None or (cell := chosen_cell(view, values.shape)) is None:
            return None
        found = study.memoize(("trace", view.address, cell), partial(trace, study.report, view.address, cell), _size)
        return TracedElement(f"{view.address}{bracketed(cell)}", found)


def steps(study: Study, traced: TracedElement) -> None:
    found, named = traced.trace, study.inspection.with_labels
    rows = [definitions({label: h.pre[named(text)]}) for label, text in found.steps]
    heading = f"How {found.op} computes " if found.op else ""
    browser.show(h.section(".card.trace")[h.h4[heading, h.code[f"{named(traced.name)} = {number(found.value)}"]], rows])


def sources(study: Study, traced: TracedElement) -> None:
    """Takes the graph's place."""
    close = h.span(".link", link_attributes(cell=None))["Back to the graph"]
    browser.show(h.p(".heading")[h.span[h.b["Its sources. "], "Click one to go further back."], close])
    drawn, listed = list[Source](), list[Source]()
    for address, mask in traced.trace.sources.items():
        view = study.inspection.tensor(address)
        if view and (values := study.values(view)) is not None:
            is_drawn = mask.size > 1 and len(drawn) < _MOST_HEATMAPS and np.count_nonzero(mask) > (mask.ndim == 1)
            (drawn if is_drawn else listed).append((view, values, mask))
    for at, (view, values, mask) in enumerate(drawn):
        figure = study.memoize(("source", traced.name, view.address), partial(_sources_heatmap, view, values, mask))
        browser.plot(figure, f"source-{at}")
    browser.show([_elements(*source) for source in listed[:40]])


def _sources_heatmap(view: TensorView, values: Array, mask: Mask) -> Figure:
    """The slice that holds the first source, with facets where the sources spread over a further axis."""
    shown, first = TensorDisplay(view, values, lit=mask, budget_share=1 / 8), first_index(mask)
    slicing = replace(Slicing.natural(mask.shape, view.axes), at=first)
    hidden = [axis for axis in slicing.long_axes if axis not in (slicing.rows, slicing.columns)]
    spread = [axis for axis in hidden if np.count_nonzero(mask.take(first[axis], axis)) < np.count_nonzero(mask)]
    slicing = replace(slicing, facets=spread[-1] if spread else None)
    if slicing.size(slicing.rows) * slicing.size(slicing.columns) > shown.budget:
        slicing = slicing.on(first)
    fixed = [f"{view.axes[axis]} = {first[axis]}" for axis in hidden if axis != slicing.facets]
    title = ", ".join([f"{view.title}: {counted(int(mask.sum()), 'source')}", *fixed])
    return replace(shown, title=title).figure(slicing, _SIZE)[0]


def _elements(view: TensorView, values: Array, mask: Mask) -> h.Element:
    places = np.flatnonzero(mask)
    cells = [tuple(map(int, np.unravel_index(place, mask.shape))) for place in places[:_MOST_LISTED]]
    links = [
        h.code(".link", link_attributes(tensor=view.address, cell=",".join(map(str, cell))))[
            f"{view.title}{bracketed(cell) if cell else ''} = {values[cell]} "
        ]
        for cell in cells
    ]
    return h.p[links, len(places) > len(cells) and f"and {len(places) - len(cells):,} more"]


def _size(found: Trace) -> int:
    return sum(mask.nbytes for mask in found.sources.values())
