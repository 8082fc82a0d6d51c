"""A backend's tensors against the right ones: the verdict, the cause, and where the errors lie."""

from functools import partial

import streamlit as st

from opscope_app.harness.actuals import Actual, read_actuals
from opscope_app.present.figures.diagnosis import assessment_card
from opscope_app.web import browser, url
from opscope_app.web.backend import given_files
from opscope_app.web.study import Study
from opscope_app.web.views.values import show_tensor
from opscope_converters.io.files import holding
from opscope_engine import Assessment, assess
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.judge.given import judgeable

_INVITATION = (
    "Add what your backend computed: outputs, or intermediate tensors too. opscope judges them by the suite's own "
    "rule, and looks for the mistake that would produce exactly these values."
)
_BY_NAME = "the tensor that the file is named after, or the only output"


def assessment_of(study: Study) -> Assessment | None:
    """None where the visitor has given nothing that can be judged."""
    files = (*given_files(study), *study.actuals)

    def assess_files() -> Assessment:
        tensors = {address: v for file in files for address, v in read_actuals(study.report, [file]).items()}
        return assess(study.report, tensors)

    try:
        return study.memoize(("assessment", files), assess_files, _size) if files else None
    except (Unreadable, Unsupported) as error:
        st.session_state["refused-actual"] = str(error)
        return None


def show(study: Study) -> None:
    try:
        judgeable(study.report)
    except (Unreadable, Unsupported) as error:
        browser.remark(f"Nothing can be compared, as {str(error).replace('--input NAME=PATH', 'under Inputs')}.")
        return
    assessment = assessment_of(study)
    if problem := st.session_state.pop("refused-actual", None):
        browser.remark(f"That cannot be compared: {problem}.", "problem")
    if assessment is None:
        browser.remark(_INVITATION, "")
        _intake(study)
        return
    address = assessment.first_wrong or next(iter(assessment.comparisons), "")
    if view := study.chosen_tensor or study.inspection.tensor(address):
        show_tensor(study, view, assessment.comparisons, ("Reference", "Your backend"))
    browser.show(assessment_card(assessment, "Your backend"))
    _intake(study)


def _intake(study: Study) -> None:
    """New keys empty the fields once their contents are taken."""
    turn = f"{hash(study.case_key)}-{st.session_state.setdefault('intakes', 0)}"
    views = study.inspection.tensors(study.scope)
    computed = [address for address, view in views.items() if view.kind in ("output", "intermediate")]
    address = st.selectbox(
        "Values for", [None, *reversed(computed)], format_func=lambda a: views[a].title if a else _BY_NAME, key=turn
    )
    upload, paste = st.columns(2)
    key = f"actual-files-{turn}"
    label = "From .npy, .npz, the suite's JSON, raw .bin or text"
    upload.file_uploader(label, accept_multiple_files=True, key=key, on_change=partial(_take, study, address, key))
    with paste.form(f"actual-{turn}", border=False):
        st.text_area("Or a list of numbers", key=f"actual-text-{turn}", height=68)
        st.form_submit_button("Compare the numbers", on_click=partial(_take, study, address, f"actual-text-{turn}"))
    if study.actuals or url.get("actual"):
        st.button("Forget the backend's values", on_click=partial(_forget, study))


def _take(study: Study, address: str | None, key: str) -> None:
    brought = st.session_state[key]
    if isinstance(brought, str):
        files: list[Actual] = [(address, holding("the pasted text", brought.encode(errors="replace")))]
    else:
        files = [(address, holding(upload.name, upload.getvalue())) for upload in brought]
    try:
        assess(study.report, read_actuals(study.report, files), diagnose=False)
    except (Unreadable, Unsupported) as error:
        st.session_state["refused-actual"] = str(error)
        return
    study.actuals.extend(files)
    st.session_state["intakes"] += 1
    url.go(tensor=None, view="compare")


def _forget(study: Study) -> None:
    study.actuals.clear()
    url.go(actual=None)


def _size(assessment: Assessment) -> int:
    return sum(c.actual.nbytes + 9 * c.total for c in assessment.comparisons.values())
