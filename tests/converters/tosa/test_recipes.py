import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opscope_converters import load
from opscope_converters.tosa.recipes import recipes_in
from opscope_engine import run
from opscope_engine.ir.data import fit_data
from tests.shared import corpus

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


def test_random_data_is_synthetic_within_its_range_and_fixed_data_is_real(tmp_path):
    report = run(lazy_sum(tmp_path, RANDOM, fixed(1, 2, 3, 4.5)))
    assert (report.outcome, report.verdict, report.synthetic) == ("valid", "unchecked", ("a",))
    assert 10 <= report.inputs["a"].min() < report.inputs["a"].max() <= 11
    assert_array_equal(report.inputs["b"], [[1, 2], [3, 4.5]])
    assert [note for note in report.notes if "a (PSEUDO_RANDOM)" in note and "tosa_verif_run_tests" in note]


def test_a_file_goes_before_a_recipe_and_one_fixed_value_fills_a_tensor(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(2, dtype=np.float32))
    report = run(lazy_sum(tmp_path, fixed(9), fixed(5)))
    assert not report.synthetic
    assert_array_equal(report.outputs["sum"], np.eye(2) + 5)


@pytest.mark.parametrize("recipe", [fixed("many"), {"generator": 3}])
def test_a_malformed_recipe_is_unreadable(tmp_path, recipe):
    report = lazy_sum(tmp_path, RANDOM, recipe)
    assert (report.outcome, "desc.json" in report.message) == ("unreadable", True)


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
