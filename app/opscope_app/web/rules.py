"""The rule browser: every TOSA rule, and for one of them a graph that breaks it beside its repair."""

from functools import partial

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.present.figures.graph import graph_svg
from opscope_app.present.figures.graph_boxes import contrast
from opscope_app.present.figures.index import IndexEntry, index, matching_entries
from opscope_app.present.figures.links import link_attributes
from opscope_app.present.figures.verdict import chip, finding_card
from opscope_app.present.inspection import Inspection, Scope
from opscope_app.teaching import rulebook
from opscope_app.web import browser, memory, url
from opscope_app.web.graph_panel import show_graph
from opscope_app.web.opening import OpenTests
from opscope_engine.ir.wording import listed

_PANEL = (610, 280)


def show(open_tests: OpenTests, toolbar: DeltaGenerator) -> None:
    name, names = url.get("rule"), list(rulebook.rules())
    if name not in names:
        browser.show(h.p(".lessons-lead")["Choose a TOSA rule to see a tiny graph that breaks it, and its repair."])
        words = url.search_field("find", "Search the rules")
        sections = {family.title: matching_entries(_entries(family), words) for family in rulebook.families()}
        browser.show(index(sections, "No rule matches."))
        return
    with toolbar:
        url.select("Rule", names, name, lambda chosen: url.go(rule=chosen))
        url.steppers("rule", names, name)
        st.button("All rules", on_click=partial(url.go, rule=None))
    _example(memory.memoize(("rule", name), partial(rulebook.example, name)))


def _entries(family: rulebook.Family) -> list[IndexEntry]:
    return [IndexEntry(name, rule.why, link_attributes(rule=name)) for name, rule in family.rules.items()]


def _example(example: rulebook.Example) -> None:
    kind = "ERROR_IF: a backend must reject the graph" if example.is_errorif else "REQUIRE: the result is unpredictable"
    broken, repaired = Inspection(example.broken), Inspection(example.fixed)
    asked = broken.scopes.get(url.get("block"))
    block = asked.block if asked else _changed_block(broken, repaired)
    browser.show(
        h.p[h.b(".rule-title")[example.name], h.span(".tag")[kind]], h.p[example.why, _block_links(broken, block)]
    )
    specimens = {"Broken": (broken, repaired), "Repaired": (repaired, broken)}
    for column, (title, (inspection, other)) in zip(st.columns(2), specimens.items(), strict=True):
        with column, st.container(key=f"specimen-{title}"):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                steps = title == "Repaired" and h.span(".steps")[f"{listed(example.steps)}."]
                browser.show(h.p(".specimen")[h.b[title], " ", chip(str(inspection.report.outcome)), " ", steps])
                inspect = partial(url.go, example=f"{title.lower()}/{example.name}")
                st.button("Inspect", key=f"inspect-{title}", type="tertiary", on_click=inspect)
            svg = graph_svg(inspection, _scope(inspection, block), _PANEL, other)
            show_graph(str(svg), f"{example.name} {block}", key=title)
    finding = next(finding for finding in example.broken.findings if finding.rule == example.name)
    browser.show(h.div(".unlinked")[finding_card(broken, finding)])


def _changed_block(broken: Inspection, repaired: Inspection) -> str:
    """The first block in which the repair changes what a box says."""
    for block in broken.graph.blocks:
        if contrast(broken, repaired, block)[1] or contrast(repaired, broken, block)[1]:
            return block
    return broken.entry.block


def _scope(inspection: Inspection, block: str) -> Scope:
    return inspection.first_run(block) or inspection.entry


def _block_links(inspection: Inspection, shown: str) -> h.Node:
    links = [
        h.b[block] if block == shown else h.span(".link", link_attributes(block=str(_scope(inspection, block))))[block]
        for block in inspection.graph.blocks
    ]
    return len(links) > 1 and [" Its blocks:", [h.span(".tag")[link] for link in links]]
