"""A visitor's runs in the background. Starting one of a kind stops the last of that kind."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

import htpy as h
import streamlit as st

from opscope_app.harness.background import Background
from opscope_app.harness.walk import Walk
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


def watch(run: Background[Any], show: Callable[[], None] = lambda: None) -> None:
    """Shows something again and again while a run goes on, and draws the whole page again when it ends."""

    @st.fragment(run_every=0.7)
    def poll() -> None:
        if not run.is_running:
            st.rerun()
        show()

    if run.is_running:
        poll()
    else:
        show()


def progress(kind: str, run: Background[T], summary: Callable[[Sequence[T]], h.Node]) -> None:
    """A row with a summary of the results so far, and the way to stop the run or to start it again."""

    def row() -> None:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="progress"):
            browser.show(summary(list(run.results)), run.is_stopped and h.span(".muted")["Stopped before the end."])
            if run.is_running:
                st.progress(run.share_done, width=240)
                st.button("Stop", on_click=run.stop)
            else:
                st.button("Run again", on_click=partial(_start_afresh, kind))

    watch(run, row)


def _start_afresh(kind: str) -> None:
    """The files may have changed since."""
    discard(kind)
    memory.forget()
