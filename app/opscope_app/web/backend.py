"""A backend's outputs that the URL points to: those for a whole suite, or a file that comes with a sample."""

from pathlib import PurePosixPath

import streamlit as st

from opscope_app.harness.actuals import Actual
from opscope_app.harness.outputs import Outputs
from opscope_app.harness.walk import Place
from opscope_app.web import memory, url
from opscope_app.web.opening import OpenTests, local_collection
from opscope_app.web.study import Study
from opscope_converters.discovery import Collection

FROM_THE_SUITE = "suite"


def suite_outputs(open_tests: OpenTests) -> Collection | None:
    if path := url.get("outputs"):
        return memory.memoize(("outputs", path), lambda: local_collection(path), lambda c: len(c.files) << 9)
    uploaded: Collection | None = st.session_state.get("uploaded-outputs", {}).get(open_tests.key)
    return uploaded


def given_files(study: Study) -> tuple[Actual, ...]:
    name, open_tests = url.get("actual"), study.open_tests
    if name == FROM_THE_SUITE and (outputs := suite_outputs(open_tests)):
        return memory.memoize(("given", study.case_key, outputs), lambda: _in_suite(study, outputs))
    file = open_tests.files[study.inner_path].beside(name) if name and url.get("sample") else None
    return ((None, file),) if file else ()


def _in_suite(study: Study, outputs: Collection) -> tuple[Actual, ...]:
    place = Place(PurePosixPath(study.inner_path), len(study.open_tests.entries(study.inner_path)) > 1)
    found = Outputs(outputs, study.open_tests.collection).of(study.entry, place, study.report.case)
    return tuple(found.tensors) if found else ()
