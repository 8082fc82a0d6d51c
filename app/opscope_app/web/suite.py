"""Every case of what is open: run in the background, then searched, mapped and triaged."""

from collections.abc import Mapping, Sequence
from functools import partial

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.harness.background import Background
from opscope_app.harness.filters import FACETS, choices, matching
from opscope_app.harness.lines import Line, RunJob
from opscope_app.harness.walk import Walk
from opscope_app.present.figures.links import link_attributes
from opscope_app.present.figures.suite import case_table, in_map_cell, pass_map, tally
from opscope_app.web import browser, runs, triage, url
from opscope_app.web.opening import OpenTests
from opscope_engine.ir.wording import counted

_PARTS = {"cases": "Cases", "map": "Map", "triage": "Triage"}
_ROWS_ON_A_PAGE = 50


def show(open_tests: OpenTests, toolbar: DeltaGenerator) -> None:
    with toolbar:
        browser.show(h.p(".muted.clipped", title=open_tests.title)[open_tests.title])
    part = url.get("part") if url.get("part") in _PARTS else "cases"
    heading = st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="medium")
    with heading:
        url.tabs("part", _PARTS, part)
    if part == "triage":
        triage.show(open_tests, heading)
        return
    run = runs.current_run("suite", open_tests.key, lambda: Walk(open_tests.collection, RunJob()))
    with heading:
        runs.progress("suite", run, lambda lines: tally((line.status for line in lines), is_filter=True))
    chosen = {facet: url.get(facet) for facet in FACETS if url.get(facet)}
    _filters(run)
    _results(open_tests, run, part, chosen)


def _results(open_tests: OpenTests, run: Background[Line], part: str, chosen: Mapping[str, str]) -> None:
    lines = matching(list(run.results), url.get("search"), chosen)
    if (cell := url.get("tested")) and part != "map":
        lines = in_map_cell(lines, cell)
        operator, _, type_name = cell.rpartition(":")
        everything = h.span(".link", link_attributes(tested=None))["Show all"]
        browser.show(h.p(".muted")[f"The map's cell for {operator} on {type_name or 'no type'}. ", everything])
    if not lines:
        browser.remark("No case matches so far." if run.is_running else "No case matches.")
    elif part == "map":
        browser.remark("Cases that pass, of all. Orange has failures. Click a cell for its cases.")
        browser.show(h.div(".scrolling")[pass_map(lines)])
    else:
        _table(open_tests, lines, is_whole=not run.is_running)


def _filters(run: Background[Line]) -> None:
    lines = list(run.results)
    options = {facet: choices(lines, facet) for facet in FACETS}
    with st.container(horizontal=True, key="filters"):
        url.search_field("search", "Search")
        for facet, values in options.items():
            title, listed = "rule" if facet == "broken" else facet, [*dict.fromkeys(["", *values, url.get(facet)])]
            text = partial(lambda title, value: value or f"Any {title}", title)
            url.select(f"Filter by {title}", listed, url.get(facet), partial(_choose, facet), text)
        cleared = dict.fromkeys((*FACETS, "search", "tested"))
        st.button("Clear", disabled=not any(map(url.get, cleared)), on_click=url.go, kwargs=cleared)


def _choose(facet: str, value: str) -> None:
    url.go(**{facet: value or None})


def _table(open_tests: OpenTests, lines: Sequence[Line], *, is_whole: bool) -> None:
    """Failures come first."""
    lines = sorted(lines, key=lambda line: not line.exit_status)
    start = min(url.number("start") or 0, (len(lines) - 1) // _ROWS_ON_A_PAGE * _ROWS_ON_A_PAGE)
    end = min(start + _ROWS_ON_A_PAGE, len(lines))
    browser.show(
        h.div(".scrolling")[case_table(lines[start:end], lambda line: open_tests.link_to(line.file, line.case))],
        h.p(".pager")[
            h.span(".muted")[f"{start + 1:,} to {end:,} of {counted(len(lines), 'case')}", not is_whole and " so far"],
            start > 0 and h.span(".link", link_attributes(start=max(start - _ROWS_ON_A_PAGE, 0) or None))["Previous"],
            end < len(lines) and h.span(".link", link_attributes(start=end))["Next"],
        ],
    )
