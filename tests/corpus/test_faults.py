"""The backends' outputs of the faults set, and corpus results with noise."""

import shutil
from collections import defaultdict

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import assess
from tests.commanding import opscope
from tests.shared import corpus, index

NOISY_CASES = 40


@pytest.mark.parametrize("number", range(20))
def test_a_fault_gets_its_verdict_first_divergence_and_first_diagnosis(number):
    key = index("faults")[number]
    actuals = [word for actual in key["actual"] for word in ("--actual", actual)]
    finished = opscope("compare", key["path"], *actuals, "--json", cwd=corpus("faults"))
    (line,) = finished.lines
    assert (line["verdict"], line["first_divergence"]) == (key["verdict"], key["first_divergence"])
    assert finished.status == (key["verdict"] == "fail")
    assert line["diagnoses"][0]["kind"] in key["kinds"] if key["kinds"] else line["diagnoses"] == []


def test_triage_groups_the_tosa_faults_by_their_kinds(tmp_path):
    kinds = {}
    for key in index("faults"):
        (entry,) = load(corpus("faults") / key["path"])
        if entry.format == "tosa" and len(key["actual"]) == 1:
            folder, (output,) = key["path"].partition("/")[0], entry.read().graph.entry.outputs
            shutil.copytree(corpus("faults") / folder, tmp_path / "suite" / folder)
            (tmp_path / "outputs" / folder).mkdir(parents=True)
            (tmp_path / "suite" / key["actual"][0]).rename(tmp_path / "outputs" / folder / f"{output}.npy")
            kinds[folder] = key["kinds"] or [None if key["verdict"] == "pass" else "unexplained"]
    lines = opscope("triage", tmp_path / "suite", "--actual", tmp_path / "outputs", "--json").lines
    assert [line["case"] for line in lines] == list(kinds)
    groups = defaultdict(list)
    for line in lines:
        assert (line["group"] and line["group"]["kind"]) in kinds[line["case"]]
        groups[line["group"] and line["group"]["title"]].append(line["case"])
    assert groups["The input zero point is ignored"] == ["case-01", "case-07"]


def with_noise(values, random):
    """Small or large, on a few of the elements or on all."""
    if values.dtype == bool:
        return values ^ (random.random(values.shape) < 0.3)
    size = np.abs(values[np.isfinite(values)].astype(float)).mean() + 1
    scale = size * random.choice([0.02, 0.5]) if values.dtype.kind == "f" else random.choice([1.5, size])
    noise = random.normal(0, scale, values.shape) * (random.random(values.shape) < random.choice([0.1, 0.5, 1]))
    if values.dtype.kind == "f":
        return (values + noise).astype(values.dtype)
    limits = np.iinfo(values.dtype)
    return (values + noise).round().clip(limits.min, min(limits.max, 2**62)).astype(values.dtype)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["tosa-0.40", "tosa-0.60", "tosa-0.80", "tosa-1.0", "nnapi-2022", "webnn-js"])
def test_noise_gets_no_cause(name):
    random, invented = np.random.default_rng(0), []
    lines = [line for line in index(name) if line.get("reference", "valid") == "valid"]
    while len(invented) < NOISY_CASES:
        entries = list(load(corpus(name) / random.choice(lines)["path"]))
        report = entries[random.integers(len(entries))].run(engine="numpy")
        for output, values in list(report.outputs.items())[:1] if report.verdict == "pass" else ():
            if values.size < 20_000 and np.isfinite(values).any():
                assessment = assess(report, {output: with_noise(values, random)})
                if not assessment.passed:
                    invented.append([(report.case.name, diagnosis.message) for diagnosis in assessment.diagnoses])
    assert list(filter(None, invented)) == []
