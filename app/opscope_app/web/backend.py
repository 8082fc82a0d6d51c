"""A backend's outputs that the URL points to: those for a whole suite, or a file that comes with a sample."""

from pathlib import PurePosixPath

import streamlit as st

from opscope_app.harness.actuals import Actual
from opscope_app.harness.outputs import Outputs
from opscope_app.harness.walk import Place
from opscope_app.web import memory, url
from opscope_app.web.opening import Opened, local_collection
from opscope_app.web.study import Study
from opscope_converters.discovery import Collection

FROM_THE_SUITE = "suite"


def suite_outputs(opened: Opened) -> Collection | None:
    if path := url.get("outputs"):
        return memory.remembered(("outputs", path), lambda: local_collection(path), lambda c: len(c.files) << 9)
    uploaded: Collection | None = st.session_state.get("uploaded-outputs", {}).get(opened.key)
    return uploaded


def given_files(study: Study) -> tuple[Actual, ...]:
    name, opened = url.get("actual"), study.opened
    if name == FROM_THE_SUITE and (outputs := suite_outputs(opened)):
        return memory.remembered(("given", study.case_key, outputs), lambda: _in_suite(study, outputs))
    file = opened.files[study.inner_path].beside(name) if name and url.get("sample") else None
    return ((None, file),) if file else ()


def _in_suite(study: Study, outputs: Collection) -> tuple[Actual, ...]:
    place = Place(PurePosixPath(study.inner_path), len(study.opened.entries(study.inner_path)) > 1)
    found = Outputs(outputs, study.opened.collection).of(study.entry, place, study.report.case)
    return tuple(found.tensors) if found else ()
