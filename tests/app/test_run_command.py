import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from opscope_app.harness.writing import file_name
from tests.commanding import opscope
from tests.shared import SAMPLES

pytestmark = pytest.mark.slow

EDGES, CASTS = SAMPLES / "tosa/edge-filter", SAMPLES / "webnn/casts.json"
BROKEN, FAILING = SAMPLES / "tosa/wrong-output-size", SAMPLES / "webnn/kernel-too-large.json"


def test_a_json_line_has_the_keys_that_scripts_rely_on():
    finished = opscope("run", EDGES, BROKEN / "test.json", "--json")
    valid, broken = finished.lines
    assert finished.status == 0
    assert (
        valid
        | {
            "file": str(EDGES / "test.json"),
            "case": "edge-filter",
            "format": "tosa",
            "version": "0.60",
            "outcome": "valid",
            "findings": [],
            "verdict": "pass",
            "engine": "onnxruntime",
            "engines_agree": True,
            "inputs": "file",
            "message": None,
        }
        == valid
    )
    assert (broken["outcome"], broken["verdict"], broken["engine"], broken["inputs"]) == (
        "error",
        "pass",
        None,
        "synthetic",
    )
    assert [broken["findings"][0][key] for key in ("rule", "op", "message")] == [
        "ConvOutputShapeMismatch",
        "CONV2D",
        "the output is declared 6 x 6 but the convolution gives 5 x 5",
    ]


def test_a_person_gets_findings_in_full_and_a_summary():
    out = opscope("run", BROKEN, CASTS).out
    assert "OH = (9 - 1 + 1 + 1 - (3 - 1) * 1) / 2 + 1 = 5" in out
    assert out.endswith("5 cases: 5 pass\n")


def test_one_bad_file_does_not_stop_the_others_and_the_worst_status_wins(tmp_path):
    (tmp_path / "notes.txt").write_text("no test")
    assert opscope("run", FAILING, EDGES).status == 1
    finished = opscope("run", tmp_path / "notes.txt", tmp_path / "absent", FAILING, EDGES, "--json")
    assert finished.status == 2
    assert [line["outcome"] for line in finished.lines] == ["unreadable", "unreadable", "error", "valid"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("--case", "none such"),
        ("--case", "none such", "--shard", "2/2"),
        ("--shard", "3/2"),
        ("--input", "image"),
        ("--engine", "gpu"),
        ("--seed", "-1"),
    ],
)
def test_a_wrong_call_has_status_2(arguments):
    finished = opscope("run", EDGES, "--json", *arguments)
    assert (finished.status, finished.out) == (2, "")
    assert finished.err


def test_an_input_is_replaced_and_the_output_is_saved(tmp_path):
    np.save(tmp_path / "x.npy", np.full((2, 4), -7.9, np.float32))
    case, pair = "cast float32 to int32 drops the fraction", f"input={tmp_path / 'x.npy'}"
    (line,) = opscope("run", CASTS, "--case", case, "--input", pair, "--save", tmp_path / "out", "--json").lines
    assert line["verdict"] == "unchecked"
    np.testing.assert_array_equal(np.load(line["outputs"]["output"]), np.full((2, 4), -7, np.int32), strict=True)


def test_synthetic_inputs_are_saved_beside_the_outputs(tmp_path):
    shutil.copy(EDGES / "test.json", tmp_path)
    opscope("run", tmp_path / "test.json", "--save", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["edges.npy", "image.npy"]


def test_saving_overwrites_none_of_the_tests_own_files(tmp_path):
    test = shutil.copytree(EDGES, tmp_path / "test")
    np.save(test / "edges.npy", np.arange(3))
    finished = opscope("run", test, "--save", test)
    assert (finished.status, np.load(test / "edges.npy").tolist()) == (2, [0, 1, 2])
    assert opscope("run", test / "test.json", "--junit", test / "test.json").status == 2


@pytest.mark.parametrize("name", ["..", "../up", "/root", "a\\b", "", "x" * 500, "a\0b", "C:"])
def test_any_name_becomes_one_harmless_file_name(tmp_path, name):
    (tmp_path / file_name(name)).touch()
    assert [path.name for path in tmp_path.iterdir()] == [file_name(name)] != [file_name(name + "2")]


def test_workers_and_shards_give_the_same_lines():
    alone = opscope("run", SAMPLES, "--json", "--jobs", 1).lines
    assert opscope("run", SAMPLES, "--json", "--jobs", 2).lines == alone
    shards = [opscope("run", SAMPLES, "--json", "--shard", f"{number}/2").lines for number in (1, 2)]
    assert all(shards)
    assert sorted(shards[0] + shards[1], key=alone.index) == alone


def test_junit_has_each_case_with_its_result(tmp_path):
    opscope("run", CASTS, FAILING, tmp_path / "absent", "--junit", tmp_path / "report.xml")
    suite = ElementTree.parse(tmp_path / "report.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["6", "1", "1"]
    assert "KernelLargerInput" in suite.find("testcase/failure").text
