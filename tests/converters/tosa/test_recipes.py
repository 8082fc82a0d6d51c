import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opscope_converters import load
from opscope_converters.io.files import on_disk
from opscope_converters.io.tensor_files import read_declared
from opscope_converters.tosa.recipes import recipes_in
from opscope_engine import run
from opscope_engine.ir.data import fit_data
from tests.shared import arm_tools, corpus, index

RANDOM = {"generator": "PSEUDO_RANDOM", "pseudo_random_info": {"rng_seed": 2**63 + 5, "range": ["10.0", "11.0"]}}


def fixed(*data):
    return {"generator": "FIXED_DATA", "fixed_data_info": {"data": data}}


def lazy_sum(folder, a, b):
    """b is a constant whose data was left out."""
    block = {
        "name": "main",
        "operators": [{"op": "CONST", "outputs": ["b"]}, {"op": "ADD", "inputs": ["a", "b"], "outputs": ["sum"]}],
        "tensors": [{"name": name, "shape": [2, 2], "type": "FP32"} for name in ("a", "b", "sum")],
        "inputs": ["a", "b"],
        "outputs": ["sum"],
    }
    graph = {"version": {"_major": 1, "_minor": 0}, "regions": [{"name": "main", "blocks": [block]}]}
    descriptor = {
        "tosa_file": "test.json",
        "ifm_name": ["a", "b"],
        "ifm_file": ["a.npy", "b.npy"],
        "ofm_name": ["sum"],
        "ofm_file": ["sum.npy"],
        "meta": {"data_gen": {"tensors": {"a": a, "b": b}}},
    }
    (folder / "test.json").write_text(json.dumps(graph))
    (folder / "desc.json").write_text(json.dumps(descriptor))
    return next(iter(load(str(folder / "test.json")))).open()


@pytest.fixture(autouse=True)
def without_arms_tools(request, monkeypatch, tmp_path):
    if "with_arms_tools" not in request.fixturenames:
        monkeypatch.setenv("OPSCOPE_TOSA_TOOLS", str(tmp_path))


@pytest.fixture
def with_arms_tools():
    arm_tools()


def test_random_data_is_synthetic_within_its_range_and_fixed_data_is_real(tmp_path):
    report = run(lazy_sum(tmp_path, RANDOM, fixed(1, 2, 3, 4.5)))
    assert (report.outcome, report.verdict, report.synthetic) == ("valid", "unchecked", ("a",))
    assert 10 <= report.inputs["a"].min() < report.inputs["a"].max() <= 11
    assert_array_equal(report.inputs["b"], [[1, 2], [3, 4.5]])
    assert [note for note in report.notes if "a (PSEUDO_RANDOM)" in note and "pip install tosa-tools" in note]


def test_a_file_goes_before_a_recipe_and_one_fixed_value_fills_a_tensor(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(2, dtype=np.float32))
    report = run(lazy_sum(tmp_path, fixed(9), fixed(5)))
    assert not report.synthetic
    assert_array_equal(report.outputs["sum"], np.eye(2) + 5)


@pytest.mark.parametrize("recipe", [fixed("many"), {"generator": 3}])
def test_a_malformed_recipe_is_unreadable(tmp_path, recipe):
    report = lazy_sum(tmp_path, RANDOM, recipe)
    assert (report.outcome, "desc.json" in report.message) == ("unreadable", True)


@pytest.mark.slow
def test_fixed_data_equals_what_arms_generator_made_of_it():
    checked = 0
    for file in sorted(corpus("tosa-1.0").glob("raw/*/*/desc.json")):
        case = next(iter(load(str(file.parent)))).open()
        for name, recipe in recipes_in(json.loads(file.read_text()).get("meta", {})).items():
            tensor = case.graph.entry.tensors.get(name)
            if tensor and (values := recipe.values(tensor)) is not None:
                assert_array_equal(
                    fit_data(values, tensor), fit_data(case.inputs.get(name, tensor.data), tensor), str(file)
                )
                checked += 1
    assert checked > 50


def inputs_equal_to_answers(lines):
    """How many inputs opscope made, all of them bit for bit as Arm's tools did."""
    made = 0
    for line in lines:
        case = next(load(corpus("tosa-lazy") / line["path"])).open()
        for name, values in case.inputs.items():
            tensor = case.graph.entry.tensors[name]
            answer = read_declared(on_disk(str(corpus("tosa-lazy") / line["answers"] / line["inputs"][name])), tensor)
            assert fit_data(values, tensor).tobytes() == fit_data(answer, tensor).tobytes(), (line["path"], name)
            made += 1
        if "PSEUDO_RANDOM" not in line["generators"] and "DOT_PRODUCT" in line["generators"]:
            assert case.inputs.keys() == set(case.graph.entry.inputs), line["path"]
    return made


@pytest.mark.slow
def test_dot_product_data_is_made_without_arms_tools():
    assert inputs_equal_to_answers(line for line in index("tosa-lazy") if "DOT_PRODUCT" in line["generators"]) > 270


@pytest.mark.slow
def test_arms_library_makes_the_rest(with_arms_tools):
    lines = index("tosa-lazy")[::8]
    assert inputs_equal_to_answers(lines) == sum(len(line["inputs"]) for line in lines)


def test_a_recipe_that_arms_library_refuses_leaves_synthetic_data(tmp_path, with_arms_tools):
    report = run(lazy_sum(tmp_path, {"generator": "LATER", "data_type": "FP32", "shape": [2, 2]}, fixed(1)))
    assert report.synthetic == ("a",)
    assert [note for note in report.notes if "Arm's library failed" in note]
