"""Puts markup on the page. Text from a file goes through htpy, which escapes it, and never through Markdown."""

from typing import Any

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.installation import asset
from opscope_app.web import url

_STYLES = ("figures.css", "graph.css", "app.css", "lessons.css", "views.css", "heatmap.css")


def prepare() -> None:
    """Styles the page, and listens for clicks on links."""
    st.html(f"<style>{''.join(map(asset, _STYLES))}</style>")
    listener = st.components.v2.component("clicks", js=asset("clicks.js"))
    listener(key="clicks", on_go_change=lambda: url.go(**(st.session_state["clicks"]["go"] or {})))


def show(*nodes: h.Node) -> None:
    st.html(str(h.div(".opscope")[nodes]))


def remark(text: str, tone: str = "muted") -> None:
    if text:
        show(h.p(class_=tone)[text])


def menu(label: str, **look: Any) -> DeltaGenerator | None:
    """None while it is closed, so that what it holds costs nothing."""
    popover = st.popover(label, on_change="rerun", **look)
    return popover if popover.open else None
