"""opscope shrink, on backends with planted bugs."""

import json
import os
import subprocess

import numpy as np
import pytest

from opscope_app.harness.exporting import save_test
from opscope_engine import make_case
from tests.commanding import COMMAND, opscope
from tests.networks import network
from tests.shared import PROJECT, SAMPLES

pytestmark = pytest.mark.slow
RANDOM = np.random.default_rng(0)


def convolution(**declarations):
    arrays = {"input": RANDOM.integers(-99, 99, (1, 9, 7, 5), np.int8)}
    constants = {"weight": RANDOM.integers(-99, 99, (6, 3, 3, 5), np.int8), "bias": np.arange(6, dtype=np.int32)}
    window = {"pad": [2, 1, 1, 1], "stride": [1, 2], "dilation": [2, 1], "acc_type": "INT32"}
    return make_case("tosa", "CONV2D", arrays, constants | window, **declarations)


def negation(values=None):
    return make_case(
        "webnn", "neg", {"input": np.arange(40, dtype=np.int32).reshape(5, 8) if values is None else values}
    )


@pytest.fixture
def shrink(tmp_path):
    def run(case, bug, *options):
        path = save_test(case, tmp_path / "large")[0]
        arguments = ["--backend", f"tests.planted:{bug}", "-o", tmp_path / "small", "--json", *options]
        done = opscope("shrink", path, *arguments, cwd=PROJECT)
        assert done.status == 0, done.err
        return done.lines[0]

    return run


def conditions(line):
    return {need["condition"] for need in line["needs"]}


def test_it_says_what_a_failure_needs_and_writes_a_test_that_still_fails(shrink):
    line = shrink(convolution(), "top_row")
    assert line["before"] == {"operators": 1, "elements": 785}
    assert line["after"]["elements"] <= 16
    assert line["runs"] <= 100
    assert conditions(line) == {"pad_top > 0", "3 or more output channels"}
    assert opscope("run", line["path"], "--json").lines[0]["outcome"] == "valid"
    assert opscope("compare", line["path"], "--actual", line["actual"], "--json").lines[0]["verdict"] == "fail"


def test_the_small_test_keeps_its_diagnosis(tmp_path):
    backend = f"{SAMPLES}/backends/toy_npu.py:run"
    done = opscope("shrink", SAMPLES / "lessons/backend-bug", "--backend", backend, "-o", tmp_path)
    assert "input_zp" in done.out.partition("It fails only with")[2]
    assert "[padding]" in (tmp_path / "report.md").read_text()


def test_one_layer_is_found_in_a_deep_network_in_few_runs(shrink):
    line = shrink(network("tosa", "fp32", 50, side=4, channels=2).case, "deep_layer")
    assert line["before"]["operators"] > 100
    assert (line["operators"], line["after"]) == (["TANH"], {"operators": 1, "elements": 2})
    assert line["steps"][0]["runs"] <= 10


def test_the_one_value_that_matters_is_kept(shrink):
    values = RANDOM.standard_normal((6, 7, 8), np.float32)
    values[4, 3, 5] = -np.inf
    line = shrink(negation(values), "lowest_value")
    assert line["after"]["elements"] == 2
    assert conditions(line) == {"an infinity in input"}


def test_a_crash_stays_that_crash_and_its_words_stay_text(shrink, tmp_path):
    line = shrink(negation(np.arange(40, dtype=np.int32)), "two_crashes")
    assert line["after"]["elements"] == 2 * 7
    assert "too many: 7" in line["backend_message"]
    outside_of_blocks = "".join((tmp_path / "small/report.md").read_text().split("````")[::2])
    assert "<b>" not in outside_of_blocks


def test_a_gross_error_does_not_become_an_error_of_one_step(shrink):
    assert shrink(negation(np.arange(40, dtype=np.int32)), "two_errors")["after"]["elements"] == 2 * 7


def test_an_invalid_graph_that_is_accepted_stays_invalid_for_its_reason(shrink):
    line = shrink(convolution(shapes={"output": (1, 5, 5, 6)}), "unchecked_size")
    assert line["after"]["elements"] <= 16
    assert {x["rule"] for x in opscope("run", line["path"], "--json").lines[0]["findings"]} == {line["rule"]}
    assert line["rule"] == "ConvOutputShapeMismatch"


def test_a_flaky_backend_is_called_flaky_and_nothing_is_claimed_of_its_needs(shrink):
    line = shrink(negation(), "flaky")
    assert (line["flaky"], line["needs"]) == (True, [])


def test_a_limit_gives_the_best_case_so_far(shrink):
    line = shrink(convolution(), "top_row", "--max-runs", 12)
    assert (line["runs"], line["stopped"]) == (12, "at the limit of runs")
    assert 16 < line["after"]["elements"] < line["before"]["elements"]


def test_ctrl_c_gives_the_best_case_so_far(tmp_path):
    path, pid = save_test(negation(), tmp_path / "large")[0], tmp_path / "pid"
    words = [*COMMAND, "shrink", path, "--backend", "tests.planted:interrupted", "-o", tmp_path / "small", "--json"]
    with subprocess.Popen(words, cwd=PROJECT, env={**os.environ, "SHRINKER": pid}, stdout=subprocess.PIPE) as process:
        pid.write_text(str(process.pid))
        line = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, line["stopped"]) == (130, "by an interrupt")
    assert line["after"]["elements"] < line["before"]["elements"]
    assert (tmp_path / "small/report.md").exists()


def test_a_case_that_passes_and_a_folder_in_use_are_refused(tmp_path):
    path = save_test(negation(), tmp_path / "large")[0]
    arguments = ["shrink", path, "--backend", "tests.planted:top_row", "-o"]
    passing, in_use = (opscope(*arguments, tmp_path / name, cwd=PROJECT) for name in ("small", "large"))
    assert (passing.status, "nothing to shrink" in passing.err) == (1, True)
    assert (in_use.status, "no empty folder" in in_use.err) == (2, True)
