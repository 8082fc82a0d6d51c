"""The picker of a file's cases, with each one's verdict."""

from collections import Counter
from collections.abc import Mapping

import htpy as h
import streamlit as st

from opscope_app.harness.lines import RunJob, status_of
from opscope_app.harness.walk import Walk
from opscope_app.present.variants import case_title, grouped_variants
from opscope_app.web import browser, runs, url
from opscope_app.web.study import Study
from opscope_converters.discovery import Collection

_PENDING = "running"
_MARKS = {
    "unreadable": "!",
    "fail": "\u2717",
    "unsupported": "!",
    _PENDING: "\u2026",
    "unchecked": "\u25cb",
    "pass": "\u2713",
}


def case_picker(study: Study, backend_verdict: str | None = None) -> None:
    """The verdicts are those of opscope's own runs, but for a backend's on the chosen case."""
    entries, chosen = study.open_tests.entries(study.inner_path), study.entry.name
    if len(entries) == 1:
        if url.get("page") != "playground":
            browser.show(h.p(".muted.clipped", title=chosen)[case_title(study.entry.file, chosen)])
        return
    statuses = dict.fromkeys((entry.name for entry in entries), _PENDING)
    statuses[chosen] = status_of(study.report.outcome, study.report.verdict)
    statuses |= _verdicts(study)
    groups = grouped_variants(entries)
    group = next(name for name, members in groups.items() if chosen in members)
    if len(groups) > 1:

        def summary(name: str) -> str:
            counts = Counter(statuses[member] for member in groups[name])
            worst = next(status for status in _MARKS if status in counts)
            return f"{_MARKS[worst]} {name} (opscope: {counts[worst]} of {counts.total()} {worst})"

        url.select("Example", list(groups), group, lambda name: url.go(case=next(iter(groups[name]))), summary)

    def text(name: str) -> str:
        whose, status = "opscope", statuses[name]
        if backend_verdict and name == chosen:
            whose, status = "your backend", backend_verdict
        return f"{_MARKS.get(status, '!')} {whose}: {status} \u00b7 {groups[group][name]}"

    url.select("Case", list(groups[group]), chosen, lambda name: url.go(case=name), text)
    url.steppers("case", [name for members in groups.values() for name in members], chosen)


def _verdicts(study: Study) -> Mapping[str, str]:
    """Those that are known so far."""
    open_tests = study.open_tests
    alone = Collection(open_tests.collection.path, (open_tests.files[study.inner_path],), is_lone=True)
    run = runs.current_run("file", open_tests.file_key(study.inner_path), lambda: Walk(alone, RunJob()))
    with st.container(key="watcher"):
        runs.refresh_at_end(run)
    return {line.case: line.status for line in list(run.results)}
