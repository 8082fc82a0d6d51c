"""What the first release wrote still means the same."""

import json
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from streamlit.testing.v1 import AppTest

from tests.commanding import opscope
from tests.shared import SAMPLES

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent


def lines_of(name):
    return [json.loads(line) for line in (HERE / name).read_text(encoding="utf-8").splitlines()]


def released_part(new, old):
    """A value without the keys that later versions added."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: released_part(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(released_part, new, old))
    return new


def test_json_lines_keep_every_key_and_value():
    lines = opscope("run", "tosa", "nnapi", "webnn", "lessons", "--json", "--jobs", 1, cwd=SAMPLES).lines
    new = {(line["file"], line["case"]): line for line in lines}
    for old in lines_of("run.jsonl"):
        assert released_part(new[old["file"], old["case"]], old) == old


@pytest.mark.parametrize(
    ("suite", "saved", "count"),
    [("tosa", "tosa", 2), ("nnapi/smoothing.example.cpp", "nnapi", 3), ("webnn/dense-layer.https.any.js", "webnn", 2)],
)
def test_triage_reads_a_saved_folder(suite, saved, count):
    lines = opscope("triage", SAMPLES / suite, "--actual", HERE / "saved" / saved, "--json", "--jobs", 1).lines
    assert [line["verdict"] for line in lines if line.get("total")] == ["pass"] * count


def open_the_link():
    import streamlit as st

    from opscope_app.web.opening import open_tests
    from opscope_app.web.study import Study

    st.session_state["report"] = Study.of(open_tests()).report


@pytest.mark.parametrize("link", lines_of("links.jsonl"), ids=lambda link: link["query"][:40])
def test_a_link_with_edits_opens_the_same_case(link):
    app = AppTest.from_function(open_the_link, default_timeout=120)
    app.query_params.update(parse_qsl(link["query"]))
    report = app.run().session_state["report"]
    assert (report.outcome, [finding.rule for finding in report.findings]) == (link["outcome"], link["rules"])
    assert {name: report.outputs[name].tolist() for name in link["outputs"]} == link["outputs"]
