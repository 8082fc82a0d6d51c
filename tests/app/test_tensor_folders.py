"""`compare` takes a backend's files by their names, and proposes a match where the names differ."""

import shutil

import numpy as np
import pytest
import safetensors.numpy

from opscope_app.harness.actuals import match_actuals
from opscope_converters import load
from opscope_converters.io.files import on_disk
from opscope_engine import assess, make_case, run
from opscope_engine.ir.errors import Unreadable
from tests.shared import SAMPLES

ENTRY = next(load(SAMPLES / "tosa/edge-filter"))


@pytest.fixture(scope="module")
def report():
    return ENTRY.run(engine="numpy")


@pytest.fixture(scope="module")
def computed(report):
    names = (name for node in report.case.graph.entry.nodes if node.operands for name in node.outputs)
    return {name: report.values(name) for name in names}


def match(report, path, **options):
    return match_actuals(report, [(None, on_disk(str(path)))], ENTRY, **options)


def test_a_folder_an_archive_and_a_file_of_many_match_alike(tmp_path, report, computed):
    (tmp_path / "dump/run").mkdir(parents=True)
    for name, values in computed.items():
        values.tofile(tmp_path / f"dump/run/{name}.dat")
    (tmp_path / "dump/log.txt").write_text("Done.")
    safetensors.numpy.save_file({name: values.copy() for name, values in computed.items()}, tmp_path / "all")
    for path in (tmp_path / "dump", shutil.make_archive(tmp_path / "dump", "zip", tmp_path / "dump"), tmp_path / "all"):
        matching = match(report, path)
        assert {name: x.tolist() for name, x in matching.tensors.items()} == {
            n: x.tolist() for n, x in computed.items()
        }
        assert matching.unmatched == ([] if path == tmp_path / "all" else ["log.txt"])


def test_other_names_are_only_proposed_until_the_user_confirms(tmp_path, report, computed):
    names = {f"layer{9 + position}.npy": name for position, name in enumerate(computed)}
    for file, name in names.items():
        np.save(tmp_path / file, computed[name])
    matching = match(report, tmp_path)
    assert (matching.tensors, matching.proposed) == ({}, names)
    assert match(report, tmp_path, by_position=True).sources == {name: file for file, name in names.items()}


def test_an_output_goes_by_its_position_and_a_lone_file_is_said_to_be_it(tmp_path, report):
    [(name, values)] = report.outputs.items()
    np.save(tmp_path / "output-0.npy", values)
    np.save(tmp_path / "mine.npy", values)
    assert match(report, tmp_path).sources == {name: "output-0.npy"}
    assert match(report, tmp_path / "mine.npy").notes == [f"mine.npy is taken for {name}, the only output."]
    np.save(tmp_path / f"{name}.npy", values)
    with pytest.raises(Unreadable, match="given twice"):
        match(report, tmp_path)


def test_differences_of_64_bit_integers_are_exact():
    right = np.array([2**62 + 1, -(2**63), 5])
    report = run(make_case("webnn", "identity", {"input": right}, types={"input": "int64"}), engine="numpy")
    [comparison] = assess(report, right + np.array([700, 3, 0]), diagnose=False).comparisons.values()
    assert comparison.error.tolist() == [700, 3, 0]
