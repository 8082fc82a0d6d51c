"""Arm's model reads the very files that `repair` and `extract` write."""

import json
import subprocess

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import assess
from tests.commanding import opscope
from tests.shared import arm_tools, corpus


def outputs_of_arms_model(folder):
    model, description = arm_tools() / "bin/tosa_reference_model", folder / "desc.json"
    finished = subprocess.run([model, "--test_desc", description], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    described = json.loads(description.read_text())
    return {
        name: np.load(folder / file) for name, file in zip(described["ofm_name"], described["ofm_file"], strict=True)
    }


def assert_arms_model_agrees(folder):
    (report,) = [entry.run() for entry in load(folder)]
    outputs = outputs_of_arms_model(folder)
    assert outputs.keys() == report.outputs.keys() != set()
    for name, values in outputs.items():
        assert values.shape == report.outputs[name].shape
    assert assess(report, outputs, diagnose=False).verdict == "pass"


@pytest.mark.parametrize("rule", ["ConvOutputShapeMismatch", "StrideSmallerOne"])
def test_a_repaired_test_runs_in_it(tmp_path, rule):
    arm_tools()
    broken = min(corpus("tosa-1.0").rglob(f"depthwise_conv2d_*{rule}*f32xf32*/test.json"))
    assert opscope("repair", broken, "-o", tmp_path / "test.tosa").status == 0
    assert_arms_model_agrees(tmp_path)


def test_a_stretch_that_is_cut_out_of_a_network_runs_in_it(tmp_path):
    arm_tools()
    network = corpus("networks") / "hand-int8"
    cut = ["--from", "layer_277", "--tensor", "layer_278"]
    assert opscope("extract", network, *cut, "-o", tmp_path / "test.tosa").status == 0
    assert_arms_model_agrees(tmp_path)
