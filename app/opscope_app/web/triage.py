"""A backend's failures on a whole suite, grouped by their causes."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import htpy as h
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from opscope_app.harness.causes import Group, grouped, headline
from opscope_app.harness.outputs import Outputs
from opscope_app.harness.triage import TriageJob, TriageLine
from opscope_app.harness.walk import Walk
from opscope_app.present.figures.suite import tally
from opscope_app.present.variants import case_title
from opscope_app.web import browser, memory, runs, url
from opscope_app.web.backend import FROM_THE_SUITE, suite_outputs
from opscope_app.web.opening import OpenTests, allows_local_paths, uploaded_collection
from opscope_engine.ir.wording import counted

_INVITATION = (
    "Give the folder of what your backend computed, and opscope groups its failures by cause. The folder mirrors the "
    "suite's: each output is a file named after its tensor, under <file stem>/<case>/ where a file has several cases. "
    "An outcome.txt beside them (valid, unpredictable or error) says what the backend made of the graph."
)
_MOST_LISTED = 100


def show(open_tests: OpenTests, heading: DeltaGenerator) -> None:
    outputs = suite_outputs(open_tests)
    if outputs is None or outputs.problem or outputs.is_lone:
        if outputs:
            browser.remark(f"That cannot be triaged: {outputs.problem or 'it is no folder or archive'}.", "problem")
        browser.remark(_INVITATION, "")
        _intake(open_tests)
        return
    job = TriageJob(Outputs(outputs, open_tests.collection))
    run = runs.current_run("triage", (open_tests.key, outputs), lambda: Walk(open_tests.collection, job))
    with heading:
        runs.progress("triage", run, lambda so_far: tally(line.status for line in so_far))
        st.button("Other outputs", on_click=partial(_forget, open_tests))
    lines = list(run.results)
    if run.is_running:
        browser.remark("The causes appear when every case has been judged, or when you stop.")
    else:
        browser.show(h.h3[headline(lines)], [_group_card(open_tests, group) for group in grouped(lines)])


def _group_card(open_tests: OpenTests, group: Group) -> h.Element:
    def link(line: TriageLine) -> h.Element:
        view = {"view": "compare", "actual": FROM_THE_SUITE} if line.assessed else {}
        return h.span(".link", open_tests.link_to(line.file, line.case, **view), title=line.file)[
            case_title(line.file, line.case)
        ]

    def listing(lines: Sequence[TriageLine]) -> h.Node:
        rest = len(lines) > _MOST_LISTED and h.li[f"and {len(lines) - _MOST_LISTED:,} more"]
        return h.ul[[h.li[link(line)] for line in lines[:_MOST_LISTED]], rest]

    return h.section(".card.group")[
        h.h4[f"{counted(len(group.members), 'case')}: {group.title}", h.span(".tag")[group.kind]],
        group.distinction and h.p[group.distinction],
        h.p["Smallest: ", link(group.smallest), group.kind != "missing" and f". {group.smallest.summary}."],
        len(group.members) > 1 and h.details[h.summary["All of them"], listing(group.members)],
    ]


def _intake(open_tests: OpenTests) -> None:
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
    if brought := st.session_state[key]:
        files = {upload.name: upload.getvalue() for upload in (brought if isinstance(brought, list) else [brought])}
        st.session_state["uploaded-outputs"] = {open_tests.key: uploaded_collection(files)}
        url.go(outputs=None)


def _forget(open_tests: OpenTests) -> None:
    st.session_state.pop("uploaded-outputs", None)
    runs.discard("triage")
    memory.forget()
    url.go(outputs=None)
