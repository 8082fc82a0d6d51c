"""The backends' outputs of the faults set, and corpus results with noise."""

import shutil
from collections import defaultdict
from itertools import islice

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import assess
from tests.commanding import opscope
from tests.corpus.chance import spoiled_outputs
from tests.shared import corpus, index


@pytest.mark.parametrize("number", range(20))
def test_a_fault_gets_its_verdict_first_divergence_and_first_diagnosis(number):
    key = index("faults")[number]
    actuals = [word for actual in key["actual"] for word in ("--actual", actual)]
    finished = opscope("compare", key["path"], *actuals, "--json", cwd=corpus("faults"))
    (line,) = finished.lines
    assert (line["verdict"], line["first_divergence"]) == (key["verdict"], key["first_divergence"])
    assert finished.status == (key["verdict"] == "fail")
    assert line["diagnoses"][0]["kind"] in key["kinds"] if key["kinds"] else line["diagnoses"] == []


def test_triage_groups_the_tosa_faults_by_their_kinds(tmp_path):
    kinds = {}
    for key in index("faults"):
        (entry,) = load(corpus("faults") / key["path"])
        if entry.format == "tosa" and len(key["actual"]) == 1:
            folder, (output,) = key["path"].partition("/")[0], entry.read().graph.entry.outputs
            shutil.copytree(corpus("faults") / folder, tmp_path / "suite" / folder)
            (tmp_path / "outputs" / folder).mkdir(parents=True)
            (tmp_path / "suite" / key["actual"][0]).rename(tmp_path / "outputs" / folder / f"{output}.npy")
            kinds[folder] = key["kinds"] or [None if key["verdict"] == "pass" else "unexplained"]
    lines = opscope("triage", tmp_path / "suite", "--actual", tmp_path / "outputs", "--json").lines
    assert [line["case"] for line in lines] == list(kinds)
    groups = defaultdict(list)
    for line in lines:
        assert (line["group"] and line["group"]["kind"]) in kinds[line["case"]]
        groups[line["group"] and line["group"]["title"]].append(line["case"])
    assert groups["The input zero point is ignored"] == ["case-01", "case-07"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_noise_shuffles_and_flipped_bits_get_no_cause():
    diagnosed = [(name, assessment.diagnoses) for name, assessment in islice(spoiled_outputs(seed=0), 36)]
    assert [each for each in diagnosed if each[1]] == []


def test_three_matching_zeros_are_no_row_stride():
    folder = corpus("verdicts") / "invented-row-stride"
    arguments = ("conv_float_2.example.cpp", "--case", "get_test_model", "--actual", "noise.txt", "--json")
    (line,) = opscope("compare", *arguments, cwd=folder).lines
    assert (line["verdict"], line["diagnoses"]) == ("fail", [])


# Words that the first diagnosis must have, by words of the folder's name. None is for those that get no cause.
REAL_CAUSES = {
    "avgpool-count": "PAD before it is fused",
    "broadcast-rank": "stuck at 0",
    "conv-bias": "bias is broadcast along the wrong axis",
    "layernorm-overwrites": "overwritten its own input",
    "softmax-rows": "lands on the first",
    "variance-correction": "divisor - 1",
    "iree-sin": "large magnitude",
    "openvino-clz": None,
    "openvino-depthwise": "read as 127",
    "openvino-rescale_4x8": "division toward zero",
    "averagePool2d-float32-4D-tensor-all-positive": "windowDimensions has another default",
    "batchNormalization-default-relu": "in batchNormalization, accuracy is lost to cancellation",
    "layerNormalization-float32-5D": "wrong axis",
    "sigmoid-float32-2D": "fixed absolute error",
}


@pytest.mark.parametrize(("name", "words"), REAL_CAUSES.items())
def test_a_real_fault_gets_its_cause(name, words):
    key, folder = next(key for key in index("real-faults") if name in key["path"]), corpus("real-faults")
    report = next(entry for entry in load(folder / key["path"]) if key["case"] in (None, entry.name)).run(
        engine="numpy"
    )
    diagnoses = assess(report, np.load(folder / key["actual"][0])).diagnoses
    assert words in diagnoses[0].message if words else diagnoses == ()
