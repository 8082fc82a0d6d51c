import numpy as np
import pytest

from opscope_app.harness.exporting import case_as_run
from opscope_converters import load
from opscope_converters.io.files import on_disk
from opscope_converters.io.tensor_files import read_declared
from opscope_engine import assess
from opscope_engine.ir.block_scaling import without_scale_names
from tests.converters.tosa.round_trip import NAMES, contents, rewritten
from tests.shared import corpus, index


def answers(line, block):
    found = {}
    for name, file_name in zip(without_scale_names(block, block.outputs), line["outputs"], strict=True):
        path = corpus("tosa-mlir") / line["answers"] / file_name
        found[name] = read_declared(on_disk(str(path)), block.tensors[name])
        if scale := block.tensors[name].scale:
            found[scale] = read_declared(on_disk(str(path.with_stem(f"{path.stem}_scale"))), block.tensors[scale])
    return found


def test_every_mlir_case_has_its_reference_outcome_and_its_answers():
    for line in index("tosa-mlir"):
        (entry,) = load(corpus("tosa-mlir") / line["path"])
        report = entry.run(engine="numpy")
        assert report.outcome == line["reference"], line["path"]
        assert all(finding.line for finding in report.findings), line["path"]
        assert line["errorif"] in (None, *(finding.rule for finding in report.findings)), line["path"]
        if line["answers"]:
            given = answers(line, report.case.graph.entry)
            if not all(np.array_equal(x.ravel(), report.outputs[n].ravel(), equal_nan=True) for n, x in given.items()):
                assert not line["exact"], line["path"]
                assert assess(report, given, diagnose=False).verdict == "pass", line["path"]


def test_the_converters_networks_open():
    face, selfie = (entry.run(engine="onnxruntime") for entry in load(corpus("networks") / "mlir") if entry.format)
    assert [values.shape for values in face.outputs.values()] == [(1, 896, 16), (1, 896, 1)]
    assert (selfie.outcome, "Convolution2DTransposeBias" in selfie.message) == ("unsupported", True)


@pytest.mark.parametrize("name", ["tosa-0.40", "tosa-0.60", "tosa-0.80", "tosa-1.0", "tosa-1.1"])
def test_a_sample_of_valid_cases_is_the_same_when_written_and_read(tmp_path, name):
    for number, line in enumerate([line for line in index(name) if line["reference"] == "valid"][::40]):
        case = case_as_run(next(load(corpus(name) / line["path"])).run(engine="numpy"))
        for file_name in NAMES:
            assert contents(rewritten(case, tmp_path / f"{number}{file_name}", file_name)) == contents(case), line[
                "path"
            ]
