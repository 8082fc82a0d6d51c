"""Shrinks a case that the live backend fails, shows each step as it is taken, and offers the small test."""

import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from pathlib import Path

import htpy as h
import streamlit as st

from opscope_app.harness.backends.backend import Backend
from opscope_app.harness.shrinking import DoesNotFail, Limits, Shrunk, Step, shrink
from opscope_app.harness.shrinking.saving import ACTUAL_FOLDER, save_shrunk
from opscope_app.harness.writing import zipped
from opscope_app.present.reports.bug_report import bug_report, need_lines, outline, size_text
from opscope_app.web import browser, runs
from opscope_app.web.downloads import download_name
from opscope_app.web.opening import live_backend, open_files
from opscope_app.web.study import Study
from opscope_engine import Report

_INVITATION = (
    "opscope runs your backend on ever simpler versions of this case, for as long as they fail in the same way, "
    "and then says what the failure needs."
)
_MOST_RUNS = 1000


class _Shrinking:
    """One shrinking in a thread, on processes of its own. `steps` grows as it goes."""

    def __init__(self, report: Report, backend: Backend, origin: str) -> None:
        self.steps, self.cancelled, worker = list[Step](), threading.Event(), ThreadPoolExecutor(1)
        self.result = worker.submit(self._run, report, backend, origin)
        worker.shutdown(wait=False)

    def _run(self, report: Report, backend: Backend, origin: str) -> Shrunk:
        def is_cancelled() -> bool:
            return self.cancelled.is_set() or not threading.main_thread().is_alive()

        with copy(backend) as own:
            limits = Limits(runs=_MOST_RUNS, is_cancelled=is_cancelled)
            return shrink(report, own, origin=origin, limits=limits, on_step=self.steps.append)


def show(study: Study) -> None:
    if (backend := live_backend()) is None:
        browser.remark("Shrinking needs a backend that opscope can run: start the app with opscope view --backend.", "")
        return
    key, shrinking = st.session_state.get("shrinking", (None, None))
    if key != study.key:
        browser.remark(_INVITATION, "")
        st.button("Shrink this case", type="primary", on_click=partial(_start, study, backend))
        return
    if not shrinking.result.done():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            browser.remark("Shrinking\u2026 If you stop, you get the best case so far.", "")
            st.button("Stop", on_click=shrinking.cancelled.set)
        runs.refresh_soon("shrinking")
    elif isinstance(error := shrinking.result.exception(), DoesNotFail):
        browser.remark(f"Nothing was shrunk: {error}", "")
    else:
        _result(study, shrinking.result.result())
    browser.show(_steps_table(list(shrinking.steps)))


def _start(study: Study, backend: Backend) -> None:
    if earlier := st.session_state.get("shrinking"):
        earlier[1].cancelled.set()
    st.session_state["shrinking"] = (study.key, _Shrinking(study.report, backend, study.entry.file))


def _result(study: Study, shrunk: Shrunk) -> None:
    title, *remarks = outline(shrunk)
    sentences = [*remarks, f"{shrunk.ruling.summary}.", *need_lines(shrunk)]
    browser.show(h.section(".card.shrunk")[h.h4[title], [h.p[sentence] for sentence in sentences]])
    files = study.memoize(
        shrunk, partial(_files, shrunk, study.entry.file), lambda files: sum(map(len, files.values()))
    )
    name = f"{download_name(study)}-shrunk"
    test = {f"{name}/{path}": data for path, data in files.items() if not path.startswith(f"{ACTUAL_FOLDER}/")}
    with st.container(horizontal=True):
        st.button("Open the small test", type="primary", on_click=partial(open_files, test))
        st.download_button("Download it, with a bug report", partial(zipped, files), f"{name}.zip", on_click="ignore")


def _files(shrunk: Shrunk, origin: str) -> dict[str, bytes]:
    """What `opscope shrink` would write."""
    with tempfile.TemporaryDirectory() as folder:
        save_shrunk(shrunk, Path(folder), origin, bug_report)
        paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _steps_table(steps: list[Step]) -> h.Node:
    """The latest first."""
    rows = [h.tr[h.td[step.runs], h.td[step.change], h.td[size_text(step.size)]] for step in reversed(steps)]
    return (
        bool(rows)
        and h.table(".rows.shrink-steps")[h.tr[h.th["Run"], h.th["It still fails after"], h.th["Left"]], rows]
    )
