"""Exported models, checked and run as someone without opscope would."""

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_array_equal

from opscope_converters import load
from opscope_engine import run
from opscope_engine.ir.errors import Unsupported
from opscope_engine.transform.onnx_export import export_model
from tests.building import declared, given, single
from tests.commanding import opscope
from tests.corpus.every_operator import OPERATORS, reports_of
from tests.shared import SAMPLES, seed


def plainly(model, inputs):
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model)
    results = session.run(None, {port.name: np.array(inputs(port.name)) for port in session.get_inputs()})
    return {port.name: result for port, result in zip(session.get_outputs(), results, strict=True)}


def assert_gives_the_same(model, report):
    results = plainly(model, report.values)
    assert list(results) == list(report.outputs)
    for name, own in report.outputs.items():
        assert_array_equal(results[name], own, strict=True)


def webnn(op, *inputs, **options):
    return single("webnn", "2025", op, inputs, [declared()], **options)


@pytest.mark.parametrize(("dialect", "op"), OPERATORS)
def test_every_operator(dialect, op):
    for report in reports_of(dialect, op):
        if report.fallbacks:
            with pytest.raises(Unsupported, match="runs in NumPy alone"):
                export_model(report)
        else:
            assert_gives_the_same(export_model(report)[0], report)


def test_names_and_types_are_the_files_and_other_inputs_work():
    case = single("tosa", "1.0", "CAST", [given("BF16", [1.5, 300, -2.5])], [declared("INT8", [3])])
    model, notes = export_model(run(case))
    graph = onnx.load_from_string(model).graph
    assert [(port.name, onnx.helper.printable_type(port.type)) for port in (*graph.input, *graph.output)] == [
        ("in0", "FLOAT, 3"),
        ("out0", "INT8, 3"),
    ]
    assert "in0 holds bfloat16 values as float32." in notes
    assert all(node.name.startswith("CAST_0/") for node in graph.node)
    assert plainly(model, lambda name: np.float32([-999, 0.5, 3.5]))["out0"].tolist() == [-128, 0, 4]


def test_an_input_that_decides_a_shape_is_frozen():
    inputs = [given("INT8", [1, 2]), given("SHAPE", [2])]
    report = run(single("tosa", "1.0", "TILE", inputs, [declared("INT8", [4])]))
    model, notes = export_model(report)
    assert [port.name for port in onnx.load_from_string(model).graph.input] == ["in0"]
    assert [note.split(" at ")[0] for note in notes] == ["in1 is frozen into the model"]
    assert_gives_the_same(model, report)


def test_a_loop_is_unrolled_and_its_nodes_name_their_iteration():
    (entry,) = load(SAMPLES / "tosa/doubling-loop")
    model, notes = export_model(report := entry.run())
    assert any("frozen" in note for note in notes)
    assert any("/1/" in node.name for node in onnx.load_from_string(model).graph.node)
    assert_gives_the_same(model, report)


def test_a_model_has_the_oldest_opset_that_holds_it_or_the_one_asked_for():
    x = given("int32", [1, 2])
    plain = run(webnn("add", x, x))
    bitwise = run(single("tosa", "1.0", "BITWISE_AND", [given("INT32", [1])] * 2, [declared("INT32", [1])]))
    models = [export_model(plain), export_model(bitwise), export_model(plain, 21)]
    assert [onnx.load_from_string(model).opset_import[0].version for model, _ in models] == [17, 18, 21]
    with pytest.raises(Unsupported, match="opset 17"):
        export_model(bitwise, 17)


def test_an_int8_clamp_is_not_narrowed_again():
    case = single("tosa", "1.0", "CLAMP", [given("INT8", [1, 99])], [declared("INT8", [2])], min_val=2, max_val=7)
    nodes = onnx.load_from_string(export_model(run(case))[0]).graph.node
    assert [node.op_type for node in nodes] == ["Cast", "Max", "Min", "Cast", "Identity"]


def test_the_data_lies_beside_the_model_as_in_onnxs_tests_and_replaces_no_other(tmp_path):
    assert opscope("export", SAMPLES / "tosa/edge-filter", "--onnx", tmp_path / "model.onnx").status == 0
    assert "is not written" in opscope("export", SAMPLES / "lessons/window", "--onnx", tmp_path / "other.onnx").out
    tensors = {path.stem: onnx.load_tensor(path) for path in (tmp_path / "test_data_set_0").iterdir()}
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors.values()}
    (result,) = plainly((tmp_path / "model.onnx").read_bytes(), arrays.get).values()
    assert_array_equal(result, arrays[tensors["output_0"].name], strict=True)


def test_the_default_optimiser_does_not_spoil_a_sum_along_the_first_axis():
    report = run(webnn("reduceSum", given("float32", np.arange(10).reshape(5, 2)), axes=[0]))
    assert plainly(export_model(report)[0], report.values)["out0"].tolist() == [20, 25]


def test_a_broken_graph_has_no_model():
    (entry,) = load(seed(2))
    with pytest.raises(Unsupported, match=r"does not run: .*declared"):
        export_model(entry.run())
