"""Broken input names its cause, and what is sound beside it still runs."""

import io
import json
import pickle
import shutil
import tarfile

import numpy as np
import pytest

from opscope_app.harness.writing import npy_bytes, zipped
from opscope_converters import load
from opscope_engine.judge.sentence import verdict_sentence
from tests.commanding import opscope
from tests.converters.mutating import FIXTURES
from tests.shared import SAMPLES

WINDOW = SAMPLES / "lessons/window"
GRAPH = (WINDOW / "test.json").read_bytes()
NNAPI, WEBNN = (SAMPLES / "nnapi/smoothing.example.cpp").read_bytes(), (SAMPLES / "webnn/casts.json").read_bytes()
SCRIPT = (SAMPLES / "webnn/dense-layer.https.any.js").read_bytes()
# A zip's index comes last, and a name there ends at its first zero byte.
NAMELESS_IN_THE_INDEX = b"\0est.json".join(zipped({"test.json": GRAPH}).rsplit(b"test.json", 1))


def sentences(path):
    return [(report.outcome, verdict_sentence(report)) for report in (entry.run() for entry in load(path))]


def absolutes(*wires):
    operators = [{"op": "ABS", "inputs": [a], "outputs": [b]} for a, b in wires]
    tensors = [{"name": name, "shape": [2], "type": "INT32"} for name in "xyz"]
    block = {"name": "main", "operators": operators, "tensors": tensors, "inputs": [], "outputs": ["z"]}
    return json.dumps({"blocks": [block]}).encode()


@pytest.mark.parametrize(
    ("data", "outcome", "cause"),
    [
        (b"", "unreadable", "empty"),
        (b" \r\n", "unreadable", "empty"),
        (GRAPH[:-80], "unreadable", "cut short"),
        (WEBNN[:-80], "unreadable", "cut short"),
        (NNAPI[:-300], "unreadable", "cut short"),
        (SCRIPT[:-80], "unreadable", "cut short"),
        ((FIXTURES / "loop.tosa").read_bytes()[:500], "unreadable", "cut short"),
        (zipped({"test.json": GRAPH})[:200], "unreadable", "cut short"),
        (NAMELESS_IN_THE_INDEX, "unreadable", "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "unreadable", "no TOSA graph"),
        (b"<!DOCTYPE html><html></html>", "unreadable", "no TOSA graph"),
        (npy_bytes(np.arange(3)), "unreadable", "NumPy tensor"),
        ((WINDOW / "desc.json").read_bytes(), "unreadable", "descriptor"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "unreadable", "git lfs pull"),
        (GRAPH.replace(b"CONV2D", b"CONV9D"), "unsupported", "no operator CONV9D"),
        (GRAPH.replace(b"INT32", b"INT33"), "unreadable", "INT33"),
        (NNAPI.replace(b"TENSOR_FLOAT32", b"TENSOR_FLOAT33"), "unreadable", "TENSOR_FLOAT33"),
        (SCRIPT.replace(b"[0.5, -1, 0]", b"[0.5, -1]"), "unreadable", "bias is declared [3] but its data holds 2"),
        (absolutes("yz", "zy"), "error", "cycle"),
        (absolutes("yz"), "error", "y"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_names_its_cause(tmp_path, data, outcome, cause):
    (tmp_path / "file").write_bytes(data)
    assert any(found == outcome and cause in text for found, text in sentences(tmp_path / "file"))


@pytest.fixture
def test(tmp_path):
    return shutil.copytree(WINDOW, tmp_path / "suite/test")


def with_input_file(test, name):
    descriptor = json.loads((test / "desc.json").read_text()) | {"ifm_file": [name]}
    (test / "desc.json").write_text(json.dumps(descriptor))
    return sentences(test)[0]


def test_a_missing_tensor_file_is_named(test):
    (test / "image.json").unlink()
    report = next(load(test)).run()
    assert report.verdict == "unchecked"
    assert "desc.json names image.json for image, but that file is not there." in report.notes


def test_a_tensor_file_that_is_a_git_lfs_pointer_is_named(test):
    (test / "image.json").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    ((outcome, text),) = sentences(test)
    assert (outcome, "image.json" in text, "git lfs pull" in text) == ("unreadable", True, True)


@pytest.mark.parametrize("shape", [(False, 6), (0, 10**20), (1,) * 100])
def test_a_tensor_file_with_an_impossible_shape_is_named(test, shape):
    with (test / "image.npy").open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": "|i1", "fortran_order": False, "shape": shape})
        stream.write(b"\1")
    outcome, text = with_input_file(test, "image.npy")
    assert (outcome, "image.npy: the .npy header is damaged" in text) == ("unreadable", True)


def test_an_empty_graph_in_a_suite_is_not_passed_over(test):
    (test / "test.json").write_text("")
    (test.parent / "webnn.json").write_bytes(WEBNN)
    assert sentences(test.parent)[-1] == ("unreadable", "Cannot be read: the file is empty")


@pytest.mark.slow
def test_a_damaged_case_hides_no_other(tmp_path, test):
    (tmp_path / "suite/cut.json").write_bytes(GRAPH[:-80])
    (tmp_path / "suite/nnapi.cpp").write_bytes(NNAPI.replace(b".dimensions = {", b".dimensions = {{", 1))
    (tmp_path / "suite/webnn.js").write_bytes(SCRIPT.replace(b"beta: 2}", b"beta: }"))
    (tmp_path / "suite/webnn.json").write_bytes(WEBNN.replace(b'"float32"', b"32", 1))
    finished = opscope("run", tmp_path / "suite", "--json")
    verdicts = [line["verdict"] if line["outcome"] == "valid" else line["outcome"] for line in finished.lines]
    assert (finished.status, verdicts.count("unreadable"), verdicts.count("pass")) == (2, 4, len(verdicts) - 4)
    assert len(verdicts) == 11


@pytest.mark.parametrize("name", ["../secret.json", "..\\secret.json", "{suite}/secret.json", "link.json"])
def test_a_descriptor_cannot_reach_outside_its_folder(test, name):
    shutil.copy(test / "image.json", test.parent / "secret.json")
    (test / "link.json").symlink_to(test.parent / "secret.json")
    outcome, text = with_input_file(test, name.format(suite=test.parent))
    assert (outcome, "out of the folder that you opened" in text) == ("unreadable", True)


def test_nothing_is_unpickled(test, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.save(test / "trap.npy", np.array([Trap()]), allow_pickle=True)
    (test / "trap.pkl").write_bytes(pickle.dumps(Trap()))
    assert [with_input_file(test, name)[0] for name in ("trap.npy", "trap.pkl")] == ["unreadable"] * 2
    assert not (tmp_path / "sprung").exists()


@pytest.mark.slow
def test_an_archives_names_and_links_reach_nothing_outside(tmp_path, test):
    with tarfile.open(tmp_path / "suite.tar", "w") as tar:
        for name in ("../../escaped/test.json", f"{tmp_path}/absolute/test.json", "linked/test.json"):
            member = tarfile.TarInfo(name)
            member.size = len(GRAPH)
            tar.addfile(member, io.BytesIO(GRAPH))
        tar.add(test / "desc.json", "linked/desc.json")
        link = tarfile.TarInfo("linked/image.json")
        link.type, link.linkname = tarfile.SYMTYPE, str(test / "image.json")
        tar.addfile(link)
    before, out = set(tmp_path.rglob("*")), tmp_path / "a/b/out"
    lines = opscope("run", tmp_path / "suite.tar", "--json", "--save", out).lines
    assert [line["inputs"] for line in lines] == ["synthetic"] * 3
    assert all(path.is_relative_to(out) for path in set(tmp_path.rglob("*")) - before if path.is_file())
