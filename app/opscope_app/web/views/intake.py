"""The ways to bring a backend's tensors, and what became of the files whose names match no tensor."""

from functools import partial

import htpy as h
import streamlit as st

from opscope_app.harness.actuals import Matching
from opscope_app.harness.writing import zipped
from opscope_app.web import browser, shelf, url
from opscope_app.web.judgement import Judgement, user_rule
from opscope_app.web.opening import allows_local_paths
from opscope_app.web.study import Study
from opscope_converters.io.files import holding
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.report import Verdict

_BY_NAME = "the tensors that the files are named after, or the only output"
_LIMITS = {"atol": "Absolute", "rtol": "Relative", "ulp": "ULP"}
_MOST_NAMED = 6
_BUNDLE = "the upload"


def show(study: Study, judgement: Judgement | None) -> None:
    """New keys empty the fields once their contents are taken."""
    turn = f"{hash(study.case_key)}-{st.session_state.setdefault('intakes', 0)}"
    views = study.inspection.tensors(study.scope)
    computed = [address for address, view in views.items() if view.is_computed]
    address = st.selectbox(
        "Values for", [None, *reversed(computed)], format_func=lambda a: views[a].title if a else _BY_NAME, key=turn
    )
    take = partial(_take, study, judgement)
    files, folder = st.columns(2)
    with files:
        key, label = f"actual-files-{turn}", "Files or an archive: .npy, .npz, JSON, raw .bin or text"
        st.file_uploader(label, accept_multiple_files=True, key=key, on_change=partial(take, address, key))
        with st.form(f"actual-{turn}", border=False):
            st.text_area("Or a list of numbers", key=f"actual-text-{turn}", height=68)
            st.form_submit_button("Compare the numbers", on_click=partial(take, address, f"actual-text-{turn}"))
    with folder:
        key = f"actual-folder-{turn}"
        st.file_uploader(
            "A folder of dumps", accept_multiple_files="directory", key=key, on_change=partial(take, None, key)
        )
        if allows_local_paths():
            path = url.widget_arguments("dumps", url.get("dumps"), _take_path)
            st.text_input("Or their path on this machine", **path)
        if study.actuals or url.get("actual") or url.get("dumps"):
            st.button("Forget the backend's values", on_click=partial(_forget, study))


def own_tolerance(judgement: Judgement) -> None:
    """Offered where the suite's rule cannot decide."""
    if judgement.ruling is None and (judgement.verdict is Verdict.UNCHECKED or any(map(url.get, _LIMITS))):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for name, label in _LIMITS.items():
                limit = url.widget_arguments(name, getattr(user_rule(), name), partial(_set_limit, name))
                st.number_input(f"{label} tolerance", min_value=0.0, value=None, format="%g", width=170, **limit)


def leftovers(study: Study, matching: Matching) -> None:
    """A match by shape and position counts only once the visitor has confirmed it."""
    if matching.proposed:
        files = {address: _title(file) for file, address in matching.proposed.items()}
        rows = [
            h.tr[h.td[h.code[files[address]]], h.td["may be"], h.td[h.code[view.title]], h.td[view.type_text]]
            for address, view in study.inspection.tensors(study.inspection.entry).items()
            if address in files
        ]
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            count = counted(len(matching.proposed), "file")
            browser.remark(f"No tensor is named like {count}. Going by shape and position:", "")
            st.button("Confirm these matches", type="primary", on_click=partial(url.go, by_position=1))
        browser.show(h.div(".proposals")[h.table(".rows")[rows]])
    if strays := [_title(file) for file in matching.unmatched if file not in matching.proposed]:
        rest = [f"{len(strays) - _MOST_NAMED:,} more"] if len(strays) > _MOST_NAMED else []
        browser.remark(f"Not judged, as no tensor matches: {listed([*strays[:_MOST_NAMED], *rest])}.", "warning")


def _title(file: str) -> str:
    return file.removeprefix(f"{_BUNDLE}:")


def _take(study: Study, judgement: Judgement | None, address: str | None, key: str) -> None:
    """Files that come together are matched together, as those of an archive are."""
    brought = st.session_state[key]
    if not brought:
        return
    files = (
        {"the pasted text": brought.encode(errors="replace")} if isinstance(brought, str) else shelf.take_uploads(key)
    )
    if len(files) > 1:
        files, address = {_BUNDLE: zipped(files)}, None
    file = holding(*files.popitem())
    refused = judgement.refusals if judgement else {}
    study.keep_actuals([*(actual for actual in study.actuals if actual not in refused), (address, file)])
    st.session_state["intakes"] += 1
    url.go(tensor=None, by_position=None)


def _take_path(path: str) -> None:
    url.go(dumps=path.strip().strip("\"'") or None, tensor=None, by_position=None)


def _set_limit(name: str, value: float | None) -> None:
    url.go(**{name: value})


def _forget(study: Study) -> None:
    study.keep_actuals(())
    url.go(actual=None, dumps=None, by_position=None, view="compare")
