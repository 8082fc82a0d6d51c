"""Puts markup on the page. Text from a file goes through htpy, which escapes it, and never through Markdown."""

from collections.abc import Mapping
from typing import Any

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.installation import asset
from opscope_app.present.figures.layers import Tone
from opscope_app.web import url


def prepare() -> None:
    """Styles the page, and listens for clicks on links."""
    st.html(
        f"<style>{asset('figures.css')}{asset('app.css')}{asset('lessons.css')}{asset('views.css')}{asset('heatmap.css')}</style>"
    )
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


def graph(svg: str, identity: str, key: str = "graph") -> None:
    """The view is kept for as long as `identity` is."""
    canvas = st.components.v2.component("graph", html=asset("graph.html"), js=asset("graph.js"), isolate_styles=False)
    canvas(key=key, data={"svg": svg, "identity": identity})


def mark_nodes(selected: str | None, tones: Mapping[str, Tone]) -> None:
    """Marks are styles, so that the drawing is not sent again."""
    styles = [
        (id, f"stroke: var(--{colour}) !important; fill: color-mix(in srgb, var(--{colour}) {strength}%, transparent)")
        for id, (colour, strength) in tones.items()
    ]
    styles.append((selected or "", "stroke: var(--chosen) !important; stroke-width: 3"))
    rules = (f'[data-node="{id}"] > rect {{ {style} !important }}' for id, style in styles)
    st.html(f"<style>{''.join(rules)}</style>")
