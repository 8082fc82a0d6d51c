"""No test in a folder is lost in silence, and a file that is no test is refused by its name."""

import json
import os
import shutil

import numpy as np
import pytest

from opscope_converters import load
from tests.commanding import opscope
from tests.shared import SAMPLES

GOOD = SAMPLES / "tosa/edge-filter"


@pytest.fixture
def suite(tmp_path):
    shutil.copytree(GOOD, tmp_path / "suite/good")
    return tmp_path / "suite"


def messages(folder):
    """Those of the cases that do not pass."""
    return [report.message for entry in load(folder) if (report := entry.run(engine="numpy")).verdict != "pass"]


def test_a_linked_folder_is_run_once(suite):
    shutil.copytree(GOOD, suite.parent / "elsewhere")
    for name, target in {"a": "../elsewhere", "b": "../elsewhere", "c": "good", "good/loop": ".."}.items():
        (suite / name).symlink_to(target)
    assert [entry.run(engine="numpy").verdict for entry in load(suite)] == ["pass", "pass"]


@pytest.mark.parametrize(("target", "cause"), [("nowhere", "cannot be reached"), ("..", "is not followed")])
def test_a_link_that_is_not_followed_is_named(suite, target, cause):
    (suite / "link").symlink_to(target)
    assert [cause in message for message in messages(suite)] == [True]


def test_a_folder_that_cannot_be_read_is_named(suite, monkeypatch):
    def scandir(path, allowed=os.scandir):  # root may read a folder of any mode
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return allowed(path)

    (suite / "locked").mkdir()
    monkeypatch.setattr(os, "scandir", scandir)
    assert messages(suite) == ["this folder cannot be read: Permission denied"]


def test_an_inner_archive_is_named_only_if_it_has_tests(suite):
    shutil.make_archive(suite / "more", "gztar", GOOD)
    (suite.parent / "logs").mkdir()
    (suite.parent / "logs/run.log").write_text("All is well.")
    shutil.make_archive(suite / "logs", "zip", suite.parent / "logs")
    assert ["open it by itself" in message for message in messages(suite)] == [True]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("other/desc.json", '{"tosa_file": "test.tosa"}', "the graph file is not in its folder"),
        ("a.example.cpp", "", "empty"),
        ("a.https.any.js", "// META: title=add", "no TOSA graph"),
        ("a.json", '{"tests": [{"name": "ad', "cut short"),
    ],
)
def test_what_is_left_of_a_test_is_unreadable(suite, name, text, cause):
    (suite / name).parent.mkdir(exist_ok=True)
    (suite / name).write_text(text)
    assert [cause in message for message in messages(suite)] == [True]


def test_other_files_are_passed_over(suite):
    for name, text in {"README.md": "Run {these", "notes.json": "{}", "._a.example.cpp": "\0", "m.tflite": "x"}.items():
        (suite / name).write_text(text)
    assert messages(suite) == []


@pytest.fixture
def moved_input(suite):
    """The name and the file of an input that lies above its test."""
    case, descriptor = next(load(GOOD)).open(), json.loads((GOOD / "desc.json").read_text())
    np.save(suite / "above.npy", case.inputs[descriptor["ifm_name"][0]])
    descriptor["ifm_file"][0] = "../above.npy"
    (suite / "good/desc.json").write_text(json.dumps(descriptor))
    return descriptor["ifm_name"][0], suite / "above.npy"


def test_a_path_may_go_anywhere_inside_what_was_opened(suite, moved_input):
    assert messages(suite) == messages(shutil.make_archive(suite, "zip", suite)) == []
    assert [f"open {suite} instead" in message for message in messages(suite / "good")] == [True]


@pytest.mark.slow
def test_a_supplied_input_needs_no_file(suite, moved_input):
    [line] = opscope("run", suite / "good", "--input", "{}={}".format(*moved_input), "--json").lines
    assert line["outcome"] == "valid"


def test_inputs_have_their_tensors_types():
    for entry in load(SAMPLES):
        case = entry.open()
        for name, values in case.inputs.items():
            assert values.dtype == case.graph.entry.tensors[name].dtype.storage, (entry.name, name)


@pytest.mark.parametrize(
    ("name", "data", "advice"),
    [
        ("model", b"\x1c\0\0\0TFL3\0\0", "tosa-converter-for-tflite"),
        ("model.mlir", b"ML\xefR\x0dMLIR21 tosa add", "tosa-opt"),
        ("model", b"\x20\0\0\0ET12eh00", "ExecuTorch"),
        ("model.vgf", b"\0\0", "VGF"),
        ("model", b"\x08\x08\x12\x07pytorch", "ONNX model"),
        ("log.txt", b"a.mlir:3:10: error: 'tosa.add' op operands don't have matching ranks", "without its graph"),
        ("a.js", b"const builder = new MLGraphBuilder(context);", "WebNN builder code"),
    ],
)
def test_a_file_of_another_kind_is_refused_by_its_name(tmp_path, name, data, advice):
    (tmp_path / name).write_bytes(data)
    assert [advice in message for message in messages(tmp_path / name)] == [True]
