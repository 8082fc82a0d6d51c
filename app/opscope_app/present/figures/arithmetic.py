"""How one element was computed, and what was made of it elsewhere, as markup."""

import re

import htpy as h
import numpy as np

from opscope_app.present.figures.heatmap import exact_text
from opscope_app.present.figures.links import link_attributes
from opscope_app.present.figures.operands import MOST_OPERANDS
from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.figures.verdict import definitions
from opscope_app.present.inspection import Inspection
from opscope_engine.explain.trace import Trace
from opscope_engine.explain.trace.formatting import number
from opscope_engine.ir.wording import bracketed, first_index

_MOST_LINKS = 30


def arithmetic_card(inspection: Inspection, shown: TensorDisplay, cell: tuple[int, ...], found: Trace) -> h.Element:
    named = inspection.with_labels
    result = f"{named(shown.view.address)}{bracketed(cell)} = {number(found.value)}"
    rows = [definitions({label: h.pre[_unbroken_terms(named(text))]}) for label, text in found.steps]
    if shown.has_real_values and shown.scales is None:  # the trace itself shows a block's scale
        offset = np.array([np.ravel_multi_index(cell, shown.values.shape) if cell else 0])
        real = shown.real_values(np.array([found.value]), offset)[0]
        rows.append(definitions({"real value": h.pre[f"{number(found.value)} stands for {real:.6g}"]}))
    more = found.hides_terms and h.span(".link", link_attributes(terms="all"))["Show every term"]
    return h.section(".card.trace")[
        _mismatch(shown, cell),
        h.h4[f"How {found.op} computes " if found.op else "", h.code[result], more],
        rows,
        _source_links(inspection, found),
    ]


def _unbroken_terms(text: str) -> list[h.Element]:
    """A line breaks between the terms of a sum."""
    return [h.span[term] for term in re.split(r"(?<= \+ )", text)]


def _mismatch(shown: TensorDisplay, cell: tuple[int, ...]) -> h.Node:
    comparison = shown.comparison
    if comparison is None:
        return None
    first, second = shown.titles
    values = f"{second}: {exact_text(comparison.actual[cell])}. {first}: {exact_text(comparison.reference[cell])}."
    if not comparison.mismatches[cell]:
        return h.p(".verdict")[h.b["Within tolerance. "], values]
    offset = np.ravel_multi_index(cell, comparison.mismatches.shape) if cell else 0
    rank = np.count_nonzero(comparison.mismatches.ravel()[:offset]) + 1
    return h.p(".verdict")[h.b(".rule")[f"Mismatch {rank:,} of {comparison.mismatched:,}. "], values]


def _source_links(inspection: Inspection, found: Trace) -> h.Node:
    """The way to the computed sources, and to all where there are too many to draw."""
    links = [
        h.code(".link", link_attributes(tensor=address, cell=",".join(map(str, first_index(mask)))))[view.name]
        for address, mask in found.sources.items()
        if (view := inspection.tensor(address))
        and (view.is_computed or not found.op or len(found.sources) > MOST_OPERANDS)
    ]
    return bool(links) and definitions({"further back": links[:_MOST_LINKS]})
