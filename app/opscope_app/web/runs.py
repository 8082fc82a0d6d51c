"""A visitor's runs in the background. Starting one of a kind stops the last of that kind."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

import htpy as h
import streamlit as st

from opscope_app.harness.background import Background
from opscope_app.harness.walk import Walk
from opscope_app.installation import asset
from opscope_app.web import browser, memory

T = TypeVar("T")

# A run that ends this soon is shown finished at once.
_PATIENCE = 0.7


def current_run(kind: str, key: Hashable, walk: Callable[[], Walk[T]]) -> Background[T]:
    runs: dict[str, tuple[Hashable, Background[Any]]] = st.session_state.setdefault("runs", {})
    if kind in runs and runs[kind][0] == key:
        return runs[kind][1]
    discard(kind)
    runs[kind] = (key, Background(walk()))
    return runs[kind][1].wait(_PATIENCE)


def discard(kind: str) -> None:
    if run := st.session_state.get("runs", {}).pop(kind, None):
        run[1].stop()


def refresh_soon(name: str) -> None:
    """Draws the page again, or the fragment that it is in, at the next moment when the visitor is doing nothing."""
    ticker = st.components.v2.component("ticker", js=asset("ticker.js"))
    ticker(key=f"ticker-{name}", on_tick_change=lambda: None)


def refresh_at_end(run: Background[Any]) -> None:
    @st.fragment
    def poll() -> None:
        if not run.is_running:
            st.rerun()
        refresh_soon("end")

    if run.is_running:
        poll()


def progress(kind: str, run: Background[T], summary: Callable[[list[T]], h.Node]) -> None:
    """A row with a summary of the results so far, and the way to stop the run or to start it again.

    It keeps the page up to date, and so comes before anything else that reads the results.
    """
    is_running = run.is_running
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="progress"):
        browser.show(summary(list(run.results)), run.is_stopped and h.span(".muted")["Stopped before the end."])
        if is_running:
            st.progress(run.share_done, width=160)
            st.button("Stop", on_click=run.stop)
            refresh_soon(kind)
        else:
            st.button("Run again", on_click=partial(_start_afresh, kind))


def _start_afresh(kind: str) -> None:
    """The files may have changed since."""
    discard(kind)
    memory.forget()
