from dataclasses import replace

import numpy as np
import pytest

from opscope_converters import load
from opscope_converters.formats import write_test
from opscope_engine import assess, run
from opscope_engine.execute.cut import cut
from opscope_engine.ir.case import Case, Expectation, Outcome
from opscope_engine.ir.edits import SetAttribute, SetInputs
from opscope_engine.transform.editing import apply_edits
from tests.building import declared, given, single
from tests.converters.round_trip import contents, rewritten
from tests.shared import SAMPLES, corpus

SAMPLE_CASES = [entry.open() for folder in ("nnapi", "webnn") for entry in load(SAMPLES / folder)]
AWKWARD = ["graph", "expectedOutputs", "a\"b'c`\\", "x\n} */ // ??/", "TestModel& f() {", "</script>", "é\xa0😀"]


def sample(name):
    return next(case for case in SAMPLE_CASES if name in case.name)


def with_computed_outputs(case):
    return replace(case, expected=Expectation(Outcome.VALID, outputs=run(case).outputs, is_computed=True))


def with_input_named(case, name):
    block = case.graph.entry
    tensors = {name: replace(block.tensors["in0"], name=name, label=name), "out0": block.tensors["out0"]}
    block = replace(block, tensors=tensors, nodes=(replace(block.nodes[0], inputs=(name,)),), inputs=(name,))
    return Case(name, replace(case.graph, blocks={"main": block}), {name: case.inputs["in0"]})


def negation(dialect, values):
    if dialect == "webnn":
        return single("webnn", "2025", "neg", [given("float32", values)], [declared()])
    return single("nnapi", "", "NEG", [given("TENSOR_FLOAT32", values)], [declared("TENSOR_FLOAT32")])


@pytest.mark.parametrize("case", SAMPLE_CASES, ids=lambda case: case.name)
def test_a_sample_is_read_back_the_same_and_judged_alike(case, tmp_path):
    again = rewritten(case, tmp_path)
    assert contents(again) == contents(case)
    before, after = (run(each, engine="numpy") for each in (case, again))
    assert (after.outcome, after.verdict) == (before.outcome, before.verdict)
    for name, comparison in before.comparisons.items():
        np.testing.assert_array_equal(after.comparisons[name].allowed, comparison.allowed)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nnapi-2019", "nnapi-2022", "webnn-json", "webnn-js"])
def test_public_cases_are_read_back_the_same(name, tmp_path):
    paths = sorted(path for path in corpus(name).rglob("*.*") if path.suffix in (".cpp", ".js", ".json"))
    for path in paths[:: len(paths) // 25]:
        case = list(load(path))[-1].open()
        assert contents(rewritten(case, tmp_path)) == contents(case), path


@pytest.mark.parametrize("dialect", ["nnapi", "webnn"])
def test_computed_values_are_marked_and_prove_nothing(dialect, tmp_path):
    values = np.array([[np.nan, np.inf, -np.inf], [-0.0, 1e-45, 0.1]], np.float32)
    again = rewritten(with_computed_outputs(negation(dialect, values)), tmp_path)
    assert again.expected.is_computed
    assert run(again).verdict == "unchecked"
    assert repr(again.inputs["in0"].tolist()) == repr(values.tolist())
    assert repr(again.expected.outputs["out0"].tolist()) == repr((-values).tolist())


@pytest.mark.parametrize("dialect", ["nnapi", "webnn"])
@pytest.mark.parametrize("name", AWKWARD)
def test_names_stay_text(dialect, name, tmp_path):
    case = with_input_named(negation(dialect, [1.0, 2.0]), name)
    again = rewritten(case, tmp_path)
    assert list(again.inputs) == [name]
    assert run(again).outputs["out0"].tolist() == [-1, -2]
    assert dialect == "nnapi" or again.name == name
    assert b"</script>" not in b"".join(write_test(case).values())


@pytest.mark.parametrize("dialect", ["nnapi", "webnn"])
def test_a_cut_keeps_its_names_and_values(dialect, tmp_path):
    graphs = (case for case in SAMPLE_CASES if case.graph.dialect == dialect and len(case.graph.entry.nodes) > 1)
    report = run(next(graphs))
    last = report.case.graph.entry.nodes[-1]
    part = cut(report.lowering, last.outputs, last.inputs)
    again = rewritten(with_computed_outputs(Case("cut", part.graph, part.inputs(report.values))), tmp_path)
    assert again.graph.entry.inputs == part.graph.entry.inputs
    assert assess(run(again), report.outputs).verdict == "pass"


def test_an_empty_nnapi_input_is_not_taken_for_an_omitted_one(tmp_path):
    again = rewritten(negation("nnapi", np.empty((0, 2), np.float32)), tmp_path)
    assert again.inputs["in0"].shape == (0, 2)


def test_an_edited_case_expects_nothing_and_keeps_its_fault(tmp_path):
    case = apply_edits(sample("pad_then_add"), [SetInputs("main", 1, ("operand-3", "operand-4"))])
    report = run(rewritten(case, tmp_path))
    assert (report.outcome, report.verdict, report.findings[0].rule) == ("error", "unchecked", "WrongInputList")


def test_an_invalid_webnn_graph_is_written_without_its_result(tmp_path):
    case = apply_edits(sample("softmax"), [SetAttribute("main", 0, "axis", 7)])
    report = run(rewritten(case, tmp_path))
    assert (report.outcome, report.verdict) == ("error", "unchecked")


def test_webnn_gets_its_numbers_and_arguments_as_the_harness_takes_them():
    filled = given("int64", np.broadcast_to(np.int64(2**60 + 1), (500, 500)))
    case = single("webnn", "2025", "concat", [filled, given("int64", np.broadcast_to(3, (500, 500)))], [declared()])
    (text,) = write_test(apply_edits(case, [SetAttribute("main", 0, "axis", 1)])).values()
    assert b'arguments: [{inputs: ["in0", "in1"]}, {axis: 1}]' in text
    assert b"new Array(250000).fill(1152921504606846977n)" in text
    assert b"data: 3," in text
