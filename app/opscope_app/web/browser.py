"""Puts markup on the page. Text from a file goes through htpy, which escapes it, and never through Markdown."""

from collections.abc import Sequence
from typing import Any

import htpy as h
import plotly.graph_objects
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.installation import asset
from opscope_app.present.figures.heatmap import Figure
from opscope_app.web import url

_PLOTLY = {"displayModeBar": False, "doubleClick": False}


def prepare() -> None:
    """Styles the page, and listens for clicks on links and on heatmap cells."""
    st.html(f"<style>{asset('figures.css')}{asset('app.css')}{asset('lessons.css')}</style>")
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


def plot(figure: Figure, key: str) -> None:
    # Validating a figure takes longer than making it.
    st.plotly_chart(
        plotly.graph_objects.Figure(figure, _validate=False), key=key, config=_PLOTLY, height=figure["layout"]["height"]
    )


def graph(svg: str, identity: str, key: str = "graph") -> None:
    """The view is kept for as long as `identity` is."""
    canvas = st.components.v2.component("graph", html=asset("graph.html"), js=asset("graph.js"), isolate_styles=False)
    canvas(key=key, data={"svg": svg, "identity": identity})


def mark_nodes(selected: str | None, wrong: Sequence[str]) -> None:
    """Marks are styles, so that the drawing is not sent again."""
    colours = dict.fromkeys(wrong, "bad") | {selected: "chosen"}
    rules = (
        f'[data-node="{id}"] rect {{ stroke: var(--{c}) !important; stroke-width: 3 }}' for id, c in colours.items()
    )
    st.html(f"<style>{''.join(rules)}</style>")
