"""Work that may take long. It goes on in a thread while the page is in use, shows its progress and can be stopped."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.web import browser
from opscope_app.web.study import Study
from opscope_engine.judge.layers import Progress

T = TypeVar("T")

# Work that ends this soon is shown finished at once.
_PATIENCE = 0.8
# A result must not push the run that it is about out of the cache, or the two would be computed in turn for ever.
_MOST_BYTES = 1 << 27
_UNFINISHED = "unfinished-work"


class _Stopped(Exception):
    """Ends the work at its next report of progress."""


class Work(Generic[T]):
    """A computation in a thread. `title` says what it does, as in "Judging the layers"."""

    def __init__(self, title: str, compute: Callable[[Progress], T]) -> None:
        self.title, self._compute = title, compute
        self.start()

    def start(self) -> None:
        self.future, self.done, self.total, self.is_stopped = Future[T](), 0, 0, False
        threading.Thread(target=self._run, args=(self.future,), daemon=True).start()
        wait([self.future], _PATIENCE)

    def stop(self) -> None:
        self.is_stopped = not self.future.done()

    def _run(self, future: Future[T]) -> None:
        def note_progress(done: int, total: int) -> None:
            if self.is_stopped or future is not self.future:
                raise _Stopped
            self.done, self.total = done, total

        try:
            future.set_result(self._compute(note_progress))
        except Exception as error:  # the page that asks for the result gets it
            future.set_exception(error)


def result_of(study: Study, key: Hashable, title: str, compute: Callable[[Progress], T], size: int = 0) -> T | None:
    """None until the work has ended. `size` estimates the bytes of its result."""
    work = study.memoize(key, lambda: Work(title, compute), lambda work: min(size, _MOST_BYTES))
    if work.future.done() and not work.is_stopped:
        return work.future.result()
    st.session_state[_UNFINISHED] = work
    return None


def is_unfinished() -> bool:
    return _UNFINISHED in st.session_state


def forget_unfinished() -> None:
    st.session_state.pop(_UNFINISHED, None)


def await_unfinished(place: DeltaGenerator) -> None:
    """Comes last on a page, which it draws again when the work ends. Any click interrupts the wait."""
    work: Work[object] | None = st.session_state.pop(_UNFINISHED, None)
    if work is None:
        return
    with place.container(horizontal=True, vertical_alignment="center", wrap=False, key="long-work"):
        if work.is_stopped:
            browser.remark(f"{work.title} was stopped.", "")
            st.button("Start again", on_click=work.start)
            return
        bar = st.empty()
        st.button("Stop", on_click=work.stop)
    while not work.future.done():
        count = f": {work.done:,} of {work.total:,}" if work.total > 1 else "\u2026"
        bar.progress(work.done / (work.total or 1), work.title + count)
        wait([work.future], 0.2)
    st.rerun()
