"""Triage draws on the whole suite."""

import numpy as np
import pytest

from opscope_app.harness.exporting import save_test
from tests.building import declared, given, single
from tests.commanding import opscope


def triage(folder, cases, *flags):
    for name, (case, actual) in cases.items():
        save_test(case, folder / "suite" / name)
        (folder / "outputs" / name).mkdir(parents=True, exist_ok=True)
        np.save(folder / "outputs" / name / "out0.npy", actual)
    return opscope("triage", folder / "suite", "--actual", folder / "outputs", "--jobs", "1", *flags)


def rounded_down(x):
    x = np.float32(x)
    return single("tosa", "1.0", "CAST", [given("FP32", x)], [declared("INT8", x.shape)]), np.floor(x).astype(np.int8)


@pytest.mark.slow
def test_a_case_that_proves_a_cause_settles_those_that_are_ambiguous_or_too_small(tmp_path):
    values = np.random.default_rng(0).uniform(-50, 50, 40)
    cases = {
        "a-positive": rounded_down(np.abs(values)),
        "b-tiny": rounded_down([2.7, 1]),
        "c-mixed": rounded_down(values),
    }
    lines = triage(tmp_path, cases, "--json").lines
    assert [line["case"] for line in lines] == list(cases)
    assert {line["group"]["title"] for line in lines} == {"The result is rounded down"}
    assert all("rounded down" in line["diagnoses"][0]["message"] for line in lines)


@pytest.mark.slow
def test_a_group_without_a_cause_is_told_from_the_passing_cases(tmp_path):
    random, cases = np.random.default_rng(0), {}
    for number, axis in enumerate((0, 1, 0, 1, 0, 1)):
        x = random.integers(-99, 99, (4, 5))
        right = x.sum(axis, keepdims=True)
        case = single("tosa", "1.0", "REDUCE_SUM", [given("INT32", x)], [declared("INT32", right.shape)], axis=axis)
        cases[f"sum-{number}"] = case, right + axis * random.integers(1, 999, right.shape)
    assert "Only where axis is not 0: that is so in none of the 3 passing" in triage(tmp_path, cases).out
