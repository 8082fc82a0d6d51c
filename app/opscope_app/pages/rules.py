"""The rule browser: every TOSA rule, and for one of them a graph that breaks it beside its repair."""

from functools import partial

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app import rulebook
from opscope_app.figures.graph import graph_svg
from opscope_app.figures.links import going
from opscope_app.figures.verdict import chip, finding_card
from opscope_app.inspection import Inspection
from opscope_app.pages import browser, memory, url
from opscope_app.pages.opening import Opened, open_files
from opscope_engine import Report
from opscope_engine.wording import listed


def show(opened: Opened, toolbar: DeltaGenerator) -> None:
    name, names = url.get("rule"), list(rulebook.rules())
    if name not in names:
        browser.show(h.p(".lessons-lead")["Choose a TOSA rule to see a tiny graph that breaks it, and its repair."])
        browser.show(h.div(".rule-index")[map(_family, rulebook.families())])
        return
    with toolbar:
        url.select("Rule", names, name, lambda chosen: url.go(rule=chosen))
        url.steppers("rule", names, name)
        st.button("All rules", on_click=partial(url.go, rule=None))
    _example(memory.remembered(("rule", name), partial(rulebook.example, name)))


def _family(family: rulebook.Family) -> h.Element:
    links = (h.div(".link", going(rule=name), title=rule.why)[name] for name, rule in family.rules.items())
    return h.section[h.h4[family.title], links]


def _example(example: rulebook.Example) -> None:
    kind = "ERROR_IF: a backend must reject the graph" if example.is_errorif else "REQUIRE: the result is unpredictable"
    browser.show(h.h3(".rule-title")[example.name, h.span(".tag")[kind]], h.p[example.why])
    broken, mended, explanation = st.columns([27, 27, 46])
    for column, title, report, files in (
        (broken, "Broken", example.broken, example.broken_files),
        (mended, "Repaired", example.mended, example.mended_files),
    ):
        with column:
            browser.show(_drawing(title, report))
            st.button(f"Inspect the {title.lower()} graph", on_click=lambda files=files: open_files(files()))
    finding = next(finding for finding in example.broken.findings if finding.rule == example.name)
    with explanation:
        browser.show(
            h.div(".unlinked")[finding_card(Inspection(example.broken), finding)],
            h.p(".repair")[h.b["Repair: "], f"{listed(example.steps)}."],
        )


def _drawing(title: str, report: Report) -> h.Element:
    inspection = Inspection(report)
    heading = h.h4[title, " ", chip(str(report.outcome))]
    return h.section(".card.specimen")[heading, h.div(".unlinked")[graph_svg(inspection, inspection.entry)]]
