"""Any operator of any dialect as a small working case, which the inspector then edits, compares and saves."""

from functools import partial

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.present.figures.index import IndexEntry, index, matching_entries
from opscope_app.present.figures.links import link_attributes
from opscope_app.teaching.examples import operators_with_examples
from opscope_app.web import browser, inspector, url
from opscope_app.web.opening import OpenTests
from opscope_engine.dialects import dialect_named, dialect_names

_LEAD = "Choose an operator for a small working case. Edit it, bring your own arrays, compare your kernel, and save it."


def show(open_tests: OpenTests, toolbar: DeltaGenerator) -> None:
    dialect, _, operator = url.get("example").partition("/")
    if dialect not in dialect_names() or operator not in operators_with_examples(dialect):
        _index(open_tests)
        return
    names = sorted(operators_with_examples(dialect), key=str.lower)
    with toolbar:
        title = dialect_named(dialect).title
        url.select("Operator", names, operator, partial(_open, dialect), f"{title} {{}}".format)
        st.button("All operators", on_click=partial(url.go, example=None, page="playground", dialect=dialect))
    browser.show(
        h.p(".playground")[
            dialect_named(dialect).operators[operator].summary,
            " ",
            h.span(".link", link_attributes(view="what-if", tensor=None))["Edit it"],
            ", or bring your arrays under Inputs; ",
            h.span(".link", link_attributes(view="compare", tensor=None))["compare your kernel's output"],
            "; save it under Export.",
        ]
    )
    inspector.show(open_tests, toolbar)


def _index(open_tests: OpenTests) -> None:
    """It starts on the dialect of the test that is open. A search looks in every dialect."""
    titles = {name: dialect_named(name).title for name in dialect_names()}
    wanted = (url.get("dialect"), open_tests.entries(next(iter(open_tests.first_files), ""))[0].format, *titles)
    chosen = next(name for name in wanted if name and name in titles)
    browser.show(h.p(".lessons-lead")[_LEAD])
    with st.container(horizontal=True, wrap=False):
        url.tabs("dialect", titles, chosen)
        words = url.search_field("find", "Search every dialect's operators")
    sections = {titles[name]: matching_entries(_entries(name), words) for name in (titles if words else [chosen])}
    browser.show(index(sections, "No operator matches."))


def _entries(dialect: str) -> list[IndexEntry]:
    operators = dialect_named(dialect).operators
    return [
        IndexEntry(name, operators[name].summary, link_attributes(example=f"{dialect}/{name}", page="playground"))
        for name in sorted(operators_with_examples(dialect), key=str.lower)
    ]


def _open(dialect: str, operator: str) -> None:
    url.go(example=f"{dialect}/{operator}", page="playground", view=url.get("view") or None)
