"""A backend's failures on a whole suite, grouped by their causes."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Literal

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.harness.backends.backend import Backend
from opscope_app.harness.causes import Group, grouped, headline
from opscope_app.harness.outputs import Outputs
from opscope_app.harness.triage import LiveTriageJob, TriageJob, TriageLine
from opscope_app.harness.walk import Walk
from opscope_app.present.figures.suite import tally
from opscope_app.present.reports.triage_page import triage_page
from opscope_app.present.reports.triage_text import search_rows
from opscope_app.present.variants import case_title
from opscope_app.web import browser, memory, runs, shelf, url
from opscope_app.web.opening import OpenTests, allows_local_paths, live_backend
from opscope_app.web.suite_outputs import FROM_THE_SUITE, keep_outputs, suite_outputs
from opscope_engine.ir.wording import counted

_INVITATION = (
    "Give the folder of what your backend computed, and opscope groups its failures by cause. The folder mirrors the "
    "suite's: each output is a file named after its tensor, under <file stem>/<case>/ where a file has several cases. "
    "An outcome.txt beside them (valid, unpredictable or error) says what the backend made of the graph."
)
_MOST_LISTED = 100


def show(open_tests: OpenTests, heading: DeltaGenerator) -> None:
    backend = live_backend() if url.get("live") else None
    outputs = None if backend else suite_outputs(open_tests)
    if backend:
        run = runs.current_run("triage", (open_tests.key, backend), partial(_live_walk, open_tests, backend))
    elif outputs and not (outputs.problem or outputs.is_lone):
        job = TriageJob(Outputs(outputs, open_tests.collection))
        run = runs.current_run("triage", (open_tests.key, outputs), lambda: Walk(open_tests.collection, job))
    else:
        if outputs:
            browser.remark(f"That cannot be triaged: {outputs.problem or 'it is no folder or archive'}.", "problem")
        elif url.get("own_outputs") and shelf.get(("own_outputs", open_tests.key)) is None:
            browser.remark(f"Your backend's outputs have expired: {shelf.EXPIRY}. Add them again.", "warning")
        _intake(open_tests)
        return
    with heading:
        runs.progress("triage", run, lambda so_far: ["Your backend: ", tally(line.status for line in so_far)])
        st.button("Other outputs", on_click=partial(_forget, open_tests))
    if run.is_running:
        browser.remark("The causes appear when every case has been judged, or when you stop.")
        return
    lines = list(run.results)
    remarks = list(search_rows(lines, outputs, is_whole=not run.is_stopped)) if outputs else []
    page = partial(triage_page, lines, open_tests.title, remarks)
    heading.download_button("Report", page, "triage.html", on_click="ignore", help="One HTML page, to share")
    browser.show(
        h.h3[headline(lines)],
        [_group_card(open_tests, group, is_live=backend is not None) for group in grouped(lines)],
        bool(remarks) and h.pre(".muted")["\n".join(remarks).replace(" as --actual", "")],
    )


def _live_walk(open_tests: OpenTests, backend: Backend) -> Walk[TriageLine]:
    """A copy has processes of its own, so the inspector need not wait for the suite."""
    own = copy(backend)
    return Walk(open_tests.collection, LiveTriageJob(own), backend=own)


def _group_card(open_tests: OpenTests, group: Group, *, is_live: bool) -> h.Element:
    def link(line: TriageLine) -> h.Element:
        view = {"view": "compare"} if is_live else {"view": "compare", "actual": FROM_THE_SUITE}
        return h.span(".link", open_tests.link_to(line.file, line.case, **view), title=line.file)[
            case_title(line.file, line.case)
        ]

    def listing(lines: Sequence[TriageLine]) -> h.Node:
        rest = len(lines) > _MOST_LISTED and h.li[f"and {len(lines) - _MOST_LISTED:,} more"]
        return h.ul[[h.li[link(line)] for line in lines[:_MOST_LISTED]], rest]

    return h.section(".card.group")[
        h.h4[f"{counted(len(group.members), 'case')}: {group.title}", h.span(".tag")[group.kind]],
        group.distinction and h.p[group.distinction],
        h.p[
            "Smallest: ",
            link(group.smallest),
            group.kind not in ("missing", "skipped") and f". {group.smallest.summary}.",
        ],
        len(group.members) > 1 and h.details[h.summary["All of them"], listing(group.members)],
    ]


def _intake(open_tests: OpenTests) -> None:
    if backend := live_backend():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.button("Run the suite on your backend", type="primary", on_click=partial(url.go, live=1))
            browser.show(h.code[backend.name])
    browser.remark(_INVITATION, "")
    uploads: dict[str, Literal[False, "directory"]] = {"A folder of outputs": "directory", "Or an archive of it": False}
    for column, (label, mode) in zip(st.columns(2), uploads.items(), strict=True):
        key = f"outputs-{mode}"
        column.file_uploader(label, accept_multiple_files=mode, key=key, on_change=partial(_take, open_tests, key))
    if allows_local_paths():
        path = url.widget_arguments(
            "outputs-path", url.get("outputs"), lambda text: url.go(outputs=text.strip(" \"'") or None)
        )
        st.text_input("Or its path on this machine", **path)


def _take(open_tests: OpenTests, key: str) -> None:
    if files := shelf.take_uploads(key):
        keep_outputs(open_tests, files)


def _forget(open_tests: OpenTests) -> None:
    keep_outputs(open_tests, {})
    runs.discard("triage")
    memory.forget()
    url.go(live=None)
