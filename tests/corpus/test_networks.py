"""Real networks, with the outputs of real backends."""

from functools import cache

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import assess
from tests.commanding import opscope
from tests.shared import corpus, index


@cache
def hand(type):
    return next(load(corpus("networks") / f"hand-{type}")).run(engine="onnxruntime")


def outputs_in(folder):
    return {path.stem: np.load(path) for path in (corpus("networks") / folder).iterdir()}


@pytest.mark.parametrize("type", ["int8", "fp32"])
def test_every_right_backend_passes(type):
    (line,) = [line for line in index("networks") if line["path"].startswith(f"hand-{type}")]
    verdicts = [assess(hand(type), outputs_in(folder), complete=True).verdict for folder in line["right"]]
    assert set(verdicts) == {"pass"}


@pytest.mark.parametrize("type", ["int8", "fp32"])
@pytest.mark.parametrize("factor", [0, -1, 1.01])
def test_a_scaled_output_fails(type, factor):
    values = hand(type).outputs["TosaOutput_0"]
    scaled = np.clip(np.rint(factor * values), -128, 127) if type == "int8" else factor * values
    assert assess(hand(type), {"TosaOutput_0": scaled}, diagnose=False).verdict == "fail"


def test_outputs_alone_single_out_no_operator():
    folder = corpus("networks")
    done = opscope("compare", folder / "hand-int8", "--actual", folder / "outputs/hand-int8/litert", "--json")
    (line,) = done.lines
    assert (done.status, line["verdict"], line["first_divergence"], line["diagnoses"]) == (1, "fail", None, [])
    assert line["dump_next"] in hand("int8").lowering.tensors
