"""The benchmark measures how soon each refusal comes. The caps here only stop a run that would take everything."""

import os

import pytest

from opscope_app.present.figures.graph import graph_svg
from opscope_app.present.inspection import Inspection
from opscope_converters import load
from tests.commanding import opscope
from tests.converters.excesses import EXCESSES
from tests.shared import SAMPLES

resource = pytest.importorskip("resource")


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "write"), EXCESSES.values(), ids=EXCESSES)
def test_input_past_a_limit_is_refused_before_the_memory_is_taken(tmp_path, limit, write):
    write(tmp_path / "test.json")
    lines = opscope("run", tmp_path / "test.json", "--json", preexec_fn=capped).lines
    (refused,) = [line for line in lines if line["verdict"] != "pass"]
    assert refused["outcome"] in ("unsupported", "unreadable")
    assert f"OPSCOPE_MAX_{limit}" in refused["message"]


@pytest.mark.slow
@pytest.mark.parametrize(("setting", "outcome"), [("2", "unsupported"), ("3", "valid"), ("many", "unsupported")])
def test_a_limit_is_adjustable(setting, outcome):
    environment = os.environ | {"OPSCOPE_MAX_LOOP_ITERATIONS": setting}
    assert opscope("run", SAMPLES / "tosa/doubling-loop", "--json", env=environment).lines[0]["outcome"] == outcome


def test_a_shape_too_large_to_run_is_still_checked_and_drawn(tmp_path):
    text = (SAMPLES / "tosa/wrong-output-size/test.json").read_text()
    (tmp_path / "test.json").write_text(text.replace("[1, 9, 9, ", "[1, 900001, 900001, "))
    report = next(load(tmp_path)).run()
    assert "the convolution gives 450001 x 450001" in report.findings[0].message
    inspection = Inspection(report)
    assert "900001" in str(graph_svg(inspection, inspection.entry))
