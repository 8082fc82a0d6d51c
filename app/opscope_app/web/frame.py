"""The toolbar, and the page below it."""

import htpy as h
import streamlit as st

from opscope_app.installation import asset
from opscope_app.web import browser, inspector, lessons, playground, rules, shelf, suite, url
from opscope_app.web.opening import open_menu, open_tests
from opscope_engine.ir.errors import Unreadable, Unsupported, internal_failure

_PAGES = {
    "inspect": ("Inspect", inspector.show),
    "suite": ("Suite", suite.show),
    "playground": ("Playground", playground.show),
    "lessons": ("Lessons", lessons.show),
    "rules": ("Rules", rules.show),
}


def show() -> None:
    st.set_page_config(page_title="opscope", page_icon="\N{MICROSCOPE}", layout="wide")
    browser.prepare()
    cookie = st.components.v2.component("cookie", js=asset("cookie.js"))
    cookie(key="cookie", data={"name": shelf.COOKIE, "token": shelf.browser_token()})
    toolbar = st.container(key="toolbar", horizontal=True, vertical_alignment="center")
    try:
        source = open_tests()
        first_page = "suite" if source.is_suite and not url.get("file") else "inspect"
        page = url.get("page") if url.get("page") in _PAGES else first_page
        with toolbar:
            st.html(str(h.div(".opscope")[h.p(".brand")["op", h.span["scope"]]]), width="content")
            url.tabs("page", {name: title for name, (title, _) in _PAGES.items()}, page)
            open_menu()
        _PAGES[page][1](source, toolbar)
    except (Unreadable, Unsupported) as error:
        browser.remark(f"This cannot be shown: {error}.", "problem")
    except Exception as error:  # the page never shows a traceback
        browser.remark(f"opscope itself failed on this view ({internal_failure(error)}).", "problem")
