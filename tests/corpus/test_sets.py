"""Every case of every corpus set, against the set's answer key."""

from collections import Counter
from dataclasses import replace

import pytest

from opscope_converters import load
from opscope_engine import run
from opscope_engine.ir.case import Expectation
from opscope_engine.judge.sentence import verdict_sentence
from tests.shared import corpus, index

# Each set is run in parts, so that test processes share the work.
PARTS = 4
# Their results are picked, hashed or sampled in Python.
MAY_FALL_BACK = {
    "GENERATE_PROPOSALS",
    "BOX_WITH_NMS_LIMIT",
    "DETECTION_POSTPROCESSING",
    "LSH_PROJECTION",
    "RANDOM_MULTINOMIAL",
}
# The files are wrong, as docs/webnn.md explains. Each must fail, with a note that says why.
KNOWN_FAILURES = {
    ("l2_pool2d.json", "l2Pool2d float32 4D tensor options.roundingType=ceil"): "leave out the root",
    ("l2_pool2d.json", "l2Pool2d float32 4D tensor options.outputSizes ignores options.roundingType=floor"): (
        "leave out the root"
    ),
    ("subgraph.https.any.js", "batchNormalization options.axis=0 + gelu"): "approximate erf",
}


def faults_of(report):
    if report.verdict != "pass":
        yield verdict_sentence(report)
    if report.disagreements:
        yield "the engines disagree"
    if fallen := {owner.op for owner in report.fallbacks} - MAY_FALL_BACK:
        yield f"{fallen} fell back"


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("name", ["tosa-0.40", "tosa-0.60", "tosa-0.80", "tosa-1.0", "tosa-1.1"])
def test_tosa(name, part):
    faults, places = [], Counter()
    for line in index(name)[part::PARTS]:
        (entry,) = load(corpus(name) / line["path"])
        report = entry.run()
        blind = run(replace(report.case, name="", expected=Expectation()), engine="numpy")
        rules = [finding.rule for finding in blind.findings]
        found = list(faults_of(report))
        if blind.outcome != line["reference"] or (line["errorif"] not in rules if line["errorif"] else rules):
            found.append(f"without its name it is {blind.outcome} for {rules}")
        faults += [(line["path"], fault) for fault in found]
        if line["errorif"]:
            places[rules[:1] == [line["errorif"]]] += 1
    assert faults == []
    assert places[True] >= 0.95 * places.total()


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("name", ["nnapi-2019", "nnapi-2022", "webnn-json", "webnn-js"])
def test_nnapi_and_webnn(name, part):
    faults = []
    for line in index(name)[part::PARTS]:
        reports = [entry.run() for entry in load(corpus(name) / line["path"])]
        assert len(reports) == line["cases"], line["path"]
        if name == "nnapi-2019" and "strided_slice_invalid_output_dims" in line["path"]:
            # The file is wrong: it declares a shape that the operator cannot give, and expects no failure.
            assert {(report.outcome, report.verdict) for report in reports} == {("error", "fail")}
            continue
        assert sum(report.outcome == "error" for report in reports) <= line.get("expect_failure", 0), line["path"]
        for report in reports:
            if cause := KNOWN_FAILURES.get((line["path"], report.case.name)):
                assert (report.verdict, report.engines_agree) == ("fail", True)
                assert cause in " ".join(report.notes)
            else:
                faults += [(line["path"], report.case.name, fault) for fault in faults_of(report)]
    assert faults == []
