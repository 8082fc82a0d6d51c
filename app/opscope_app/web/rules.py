"""The rule browser: every TOSA rule, and for one of them a graph that breaks it beside its repair."""

from functools import partial

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.present.figures.graph import graph_svg
from opscope_app.present.figures.index import IndexEntry, index, matching_entries
from opscope_app.present.figures.links import link_attributes
from opscope_app.present.figures.verdict import chip, finding_card
from opscope_app.present.inspection import Inspection
from opscope_app.teaching import rulebook
from opscope_app.web import browser, memory, url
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
    browser.show(h.p[h.b(".rule-title")[example.name], h.span(".tag")[kind]], h.p[example.why])
    specimens = {"Broken": example.broken, "Repaired": example.fixed}
    for column, (title, report) in zip(st.columns(2), specimens.items(), strict=True):
        with column, st.container(key=f"specimen-{title}"):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                steps = title == "Repaired" and h.span(".steps")[f"{listed(example.steps)}."]
                browser.show(h.p(".specimen")[h.b[title], " ", chip(str(report.outcome)), " ", steps])
                inspect = partial(url.go, example=f"{title.lower()}/{example.name}")
                st.button("Inspect", key=f"inspect-{title}", type="tertiary", on_click=inspect)
            inspection = Inspection(report)
            browser.graph(str(graph_svg(inspection, inspection.entry, _PANEL)), example.name, key=title)
    finding = next(finding for finding in example.broken.findings if finding.rule == example.name)
    browser.show(h.div(".unlinked")[finding_card(Inspection(example.broken), finding)])
