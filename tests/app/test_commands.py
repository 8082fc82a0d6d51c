"""compare, triage, trace, repair and export, as a user calls them."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest

from opscope_app.harness.writing import Unwritable, write_whole
from tests.commanding import opscope
from tests.shared import SAMPLES

pytestmark = pytest.mark.slow

BUG, EDGES = SAMPLES / "lessons/backend-bug", SAMPLES / "tosa/edge-filter"
BROKEN, CASTS = SAMPLES / "tosa/wrong-output-size", SAMPLES / "webnn/casts.json"
WRONG = np.array(json.loads((BUG / "backend.json").read_text())["data"], np.int32)
SAVERS = {
    "out.npy": np.save,
    "wide.npy": lambda path, values: np.save(path, values.astype(np.int64)),
    "out.npz": lambda path, values: np.savez(path, blurred=values),
    "out.bin": lambda path, values: values.tofile(path),
    "out.csv": lambda path, values: np.savetxt(path, values.reshape(6, 8), "%d", ";", header="my NPU"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_compare_reads_each_kind_of_file(tmp_path, name):
    SAVERS[name](tmp_path / name, WRONG)
    finished = opscope("compare", BUG, "--actual", tmp_path / name, "--json")
    (line,) = finished.lines
    assert [line[key] for key in ("verdict", "mismatched", "total", "first_divergence")] == ["fail", 24, 48, "CONV2D"]
    assert (finished.status, line["diagnoses"][0]["kind"]) == (1, "padding")


def test_compare_refuses_synthetic_inputs_until_they_are_given(tmp_path):
    arguments = ("compare", shutil.copy(BUG / "test.json", tmp_path), "--actual", BUG / "expected-blurred.json")
    refused = opscope(*arguments)
    assert (refused.status, "synthetic" in refused.err) == (2, True)
    assert opscope(*arguments, "--input", f"image={BUG / 'image.json'}").status == 0


def test_triage_groups_wrong_missing_accepted_and_rejected_cases(tmp_path):
    suite, outputs = tmp_path / "suite", tmp_path / "outputs"
    for name, source in {"a": BUG, "b": BUG, "broken": BROKEN, "missing": EDGES, "rejected": EDGES}.items():
        shutil.copytree(source, suite / name)
        (outputs / name).mkdir(parents=True)
    shutil.copy(CASTS, suite)
    opscope("run", CASTS, "--save", outputs)
    for name in "ab":
        np.save(outputs / name / "blurred.npy", WRONG)
    (outputs / "broken/outcome.txt").write_text("0\n")
    (outputs / "rejected/outcome.txt").write_text("error")
    lines = opscope("triage", suite, "--actual", outputs, "--json", "--jobs", 2).lines
    assert [line["verdict"] for line in lines] == ["pass"] * 4 + ["fail"] * 3 + ["missing", "fail"]
    printed = opscope("triage", suite, "--actual", outputs)
    assert (printed.status, printed.out.splitlines()[0]) == (1, "4 failures, 3 causes")
    assert printed.out.index("not the zero point (2 cases)") < printed.out.index("ConvOutputShapeMismatch is accepted")


def test_trace_gives_the_value_the_formula_and_the_sources():
    lesson = SAMPLES / "lessons/broadcasting"
    (line,) = opscope("trace", lesson, "--tensor", "sum", "--index", "2,3", "--json").lines
    assert (line["value"], "30 + 4" in line["formula"]) == (34, True)
    assert line["sources"] == [
        {"tensor": "column", "index": [2, 0], "value": 30},
        {"tensor": "row", "index": [0, 3], "value": 4},
    ]


def test_repair_overwrites_nothing_and_writes_nothing_without_a_repair(tmp_path):
    test = shutil.copytree(BROKEN, tmp_path / "test")
    before = {path: path.read_bytes() for path in test.iterdir()}
    assert opscope("repair", test, "-o", test / "test.json").status == 2
    assert opscope("repair", test, "-o", test / "mended.json").status == 0
    assert {path: path.read_bytes() for path in before} == before
    assert opscope("repair", EDGES, "-o", tmp_path / "none").status == 1
    assert not (tmp_path / "none").exists()


def test_export_writes_a_model_and_a_page(tmp_path):
    model, page = tmp_path / "model.onnx", tmp_path / "report.html"
    assert opscope("export", BUG, "--onnx", model, "--html", page, "--actual", BUG / "backend.json").status == 0
    (blurred,) = onnxruntime.InferenceSession(model).run(["blurred"], {"image": np.full((1, 6, 8, 1), -19, np.int8)})
    assert blurred[0, :2, 0, 0].tolist() == [4, 6]
    assert "All 48 values match if padding is filled with 0" in page.read_text(encoding="utf-8")


def test_export_overwrites_no_input(tmp_path):
    test = shutil.copytree(BUG, tmp_path / "test")
    assert opscope("export", test, "--html", test / "image.json").status == 2
    assert (test / "image.json").read_bytes() == (BUG / "image.json").read_bytes()


def test_an_interrupted_write_leaves_the_old_file_and_no_half_one(tmp_path, monkeypatch):
    def write_half(path, data):
        path.write_text("ha")
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(type(tmp_path), "write_bytes", write_half)
    with pytest.raises(Unwritable, match="No space left"):
        write_whole(tmp_path / "out", b"half")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_control_characters_in_a_name_do_not_reach_the_terminal(tmp_path):
    (tmp_path / "casts.json").write_text(CASTS.read_text().replace("with strides", "\\u001b[2J [red]x[/red]"))
    assert "conv2d \\x1b[2J [red]x[/red]" in opscope("run", tmp_path).out


def test_no_output_replaces_a_file_of_a_test(tmp_path):
    test = shutil.copytree(EDGES, tmp_path / "suite/edges")
    before = {path: path.read_bytes() for path in test.iterdir()}
    assert opscope("run", tmp_path / "suite", "--junit", test / "desc.json").status == 2
    assert opscope("repair", BROKEN, "-o", test / "mended.json").status == 2
    assert opscope("export", BUG, "--html", test).status == 2
    assert {path: path.read_bytes() for path in test.iterdir()} == before


def test_an_earlier_report_or_repair_is_replaced(tmp_path):
    for _ in range(2):
        assert opscope("run", EDGES, "--junit", tmp_path / "report.xml").status == 0
        assert opscope("repair", BROKEN, "-o", tmp_path / "mended/test.json").status == 0


def test_triage_takes_nothing_of_the_tests_own_for_an_output():
    assert [line["verdict"] for line in opscope("triage", EDGES, "--actual", EDGES, "--json").lines] == ["missing"]


def test_triage_finds_what_was_saved_for_several_paths_and_passes_no_part_of_it(tmp_path):
    def verdicts():
        return [line["verdict"] for line in opscope("triage", *suites, "--actual", tmp_path, "--json").lines]

    suites = (EDGES, SAMPLES / "lessons/pooling")
    opscope("run", *suites, "--save", tmp_path)
    assert verdicts() == ["pass", "pass"]
    (tmp_path / "2-pooling/average.npy").unlink()
    (tmp_path / "1-edge-filter/edges.txt").write_text("1 2 3")
    assert verdicts() == ["unchecked", "missing"]


def test_a_path_that_run_prints_for_an_archive_can_be_given_to_compare(tmp_path):
    (line,) = opscope("run", shutil.make_archive(tmp_path / "suite", "zip", BUG), "--json").lines
    assert opscope("compare", line["file"], "--actual", BUG / "expected-blurred.json").status == 0


def test_a_file_that_is_no_test_gets_its_line(tmp_path):
    finished = opscope("compare", tmp_path / "absent", "--actual", BUG / "backend.json", "--json")
    assert (finished.status, finished.lines[0]["outcome"]) == (2, "unreadable")


def test_an_ending_that_names_no_form_gets_json_from_repair_and_is_a_wrong_call_of_export(tmp_path):
    assert opscope("repair", BROKEN, "-o", tmp_path / "fixed.txt").status == 0
    assert opscope("run", tmp_path / "fixed.txt", "--json").lines[0]["outcome"] == "valid"
    refused = opscope("export", BROKEN, "--test", tmp_path / "other/test.txt")
    assert (refused.status, "must end in .json, .tosa or .mlir" in refused.err) == (2, True)
