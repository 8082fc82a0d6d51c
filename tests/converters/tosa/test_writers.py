import subprocess

import numpy as np
import pytest

from opscope_app.harness.exporting import case_as_run
from opscope_converters import load
from opscope_engine import assess, run
from tests.commanding import opscope
from tests.converters.mutating import FIXTURES
from tests.converters.tosa.round_trip import NAMES, contents, rewritten, write
from tests.shared import SAMPLES, arm_tools

GRAPHS = sorted(SAMPLES.rglob("test.json"))
EDGES, BROKEN = SAMPLES / "tosa/edge-filter", SAMPLES / "tosa/wrong-output-size"


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_reading_what_was_written_gives_the_same_case(tmp_path, name):
    entries = [entry for path in (*GRAPHS, SAMPLES / "mlir", FIXTURES / "forms.mlir") for entry in load(path)]
    with_open_sizes = () if name == "test.mlir" else ("regions", "wrong_padding")
    for number, entry in enumerate(entry for entry in entries if entry.name not in with_open_sizes):
        report = entry.run(engine="numpy")
        again = rewritten(case := case_as_run(report), tmp_path / str(number), name)
        assert contents(again) == contents(case), entry.name
        rerun = run(again, engine="numpy")
        assert (rerun.outcome, rerun.verdict) == (report.outcome, report.verdict), entry.name


def test_a_flatbuffer_states_the_sizes_that_mlir_leaves_open(tmp_path):
    (entry,) = [entry for entry in load(FIXTURES / "forms.mlir") if entry.name == "regions"]
    report = entry.run(inputs={"input-0": np.array(4), "input-1": np.array([1, 10, 100])})
    again = rewritten(case_as_run(report), tmp_path, "test.tosa")
    assert {x.shape for block in again.graph.blocks.values() for x in block.tensors.values()} == {(), (3,)}
    assert run(again).outputs["output-0"].tolist() == [6, 60, 600]


@pytest.mark.slow
def test_arms_tools_run_the_flatbuffer_and_accept_the_mlir(tmp_path):
    programs, texts = arm_tools() / "bin", []
    for number, path in enumerate(FIXTURES / f"{name}.tosa" for name in ("convolution", "loop", "resize")):
        report = run(case_as_run(next(load(path)).run(engine="numpy")), engine="numpy")
        folder = write(report.case, tmp_path / str(number), "test.tosa").parent
        command = [programs / "tosa_reference_model", "--test_desc", folder / "desc.json"]
        subprocess.run(command, check=True, capture_output=True)
        assert assess(report, {report.case.graph.entry.outputs[0]: np.load(folder / "result-0.npy")}).verdict == "pass"
        texts.append(write(report.case, folder, "test.mlir").read_text())
    subprocess.run([programs / "tosa-opt", "--split-input-file"], input="// -----\n".join(texts), text=True, check=True)


@pytest.mark.slow
def test_values_that_opscope_computed_leave_a_test_unchecked(tmp_path):
    assert opscope("export", EDGES, "--test", tmp_path / "own/test.mlir").status == 0
    computed = opscope("export", FIXTURES / "slice.tosa", "--test", tmp_path / "computed/test.tosa")
    assert "computed by opscope" in computed.out
    assert (tmp_path / "computed/expected-0.npy").exists()
    assert [line["verdict"] for line in opscope("run", tmp_path, "--json").lines] == ["unchecked", "pass"]


@pytest.mark.slow
def test_export_overwrites_no_other_test_but_adds_a_form_to_its_own(tmp_path):
    for name in ("a.json", "a.json", "a.mlir"):
        assert opscope("export", EDGES, "--test", tmp_path / name).status == 0
    before = files_in(tmp_path)
    for name in ("a.json", "b.tosa"):
        refused = opscope("export", BROKEN, "--test", tmp_path / name)
        assert (refused.status, "belongs to another test" in refused.err) == (2, True)
    assert "one of the inputs" in opscope("export", tmp_path / "a.json", "--test", tmp_path / "a.json").err
    assert files_in(tmp_path) == before
    assert opscope("export", tmp_path / "a.json", "--test", tmp_path / "b.tosa").status == 0
    assert before.items() <= files_in(tmp_path).items()
    assert [entry.run().verdict for entry in load(tmp_path)] == ["pass", "pass", "pass"]
