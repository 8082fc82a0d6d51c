"""The adapters on the real programs. IREE and pywebnn are taken from PATH, and are not in CI."""

import shutil
from collections import Counter

import pytest

from opscope_app.testing import open_backend
from opscope_engine import Unreadable
from tests.commanding import opscope
from tests.shared import SAMPLES, arm_tools, corpus


def skip_unless_installed(adapter):
    try:
        open_backend(adapter).start().close()
    except Unreadable as absence:
        pytest.skip(str(absence))


def verdicts(*arguments):
    return Counter((line["outcome"], line["verdict"]) for line in opscope("triage", *arguments, "--json").lines)


def test_arms_model_passes_a_sample_of_its_own_suite():
    arm_tools()
    found = verdicts(corpus("tosa-1.0"), SAMPLES / "lessons/unpredictable", "--backend", "arm", "--shard", "1/15")
    assert {verdict for _, verdict in found} == {"pass"}
    assert found["valid", "pass"] > 50
    assert found["error", "pass"] > 20


def test_arms_model_is_a_backend_as_a_plain_command_too():
    command = f"{arm_tools()}/bin/tosa_reference_model --test_desc {{desc}}"
    assert verdicts(SAMPLES / "lessons/float-formats", "--backend", command) == {("valid", "pass"): 1}


def test_iree_runs_valid_graphs_and_rejects_an_invalid_one(tmp_path):
    skip_unless_installed("iree")
    for lesson in ("broadcasting", "three-casts/tosa"):
        shutil.copytree(SAMPLES / "lessons" / lesson, tmp_path / lesson)
    invalid = next(corpus("tosa-1.0").rglob("add_ERRORIF_RankMismatch*"))
    assert verdicts(tmp_path, invalid, "--backend", "iree") == {("valid", "pass"): 2, ("error", "pass"): 1}


def test_pywebnn_runs_the_samples_and_the_convolutions():
    skip_unless_installed("webnn")
    found = verdicts(SAMPLES / "webnn", next(corpus("webnn-js").rglob("conv2d.https.any.js")), "--backend", "webnn")
    assert {verdict for _, verdict in found} == {"pass"}
    assert found["valid", "pass"] > 20
