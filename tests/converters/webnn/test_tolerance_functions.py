import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import assess, run
from opscope_engine.ir.edits import SetShape
from opscope_engine.transform.editing import apply_edits

CASE = """{name: 'halves', graph: {
  inputs: {x: {data: 2, descriptor: {shape: [2, 3], dataType: 'float32'}}},
  operators: [{name: 'div', arguments: [{a: 'x'}, {b: 'x'}], outputs: 'q'},
              {name: 'reduceSum', arguments: [{input: 'q'}, {options: {axes: [1]}}], outputs: 'y'}],
  expectedOutputs: {y: {data: [3, 3], descriptor: {shape: [2], dataType: 'float32'}}}}}"""
USUAL = 2 + 3


def opened(tmp_path, head, driver="webnn_conformance_test(tests, buildAndExecuteGraph, budget);"):
    (tmp_path / "t.https.any.js").write_text(f"{head}\nconst tests = [{CASE}];\n{driver}\n")
    return [entry.open() for entry in load(tmp_path / "t.https.any.js")]


def allowed(case):
    return run(case, engine="numpy").comparisons["y"].allowed


def giving(value, statements=""):
    return f"const budget = (g) => {{ {statements} return {{metricType: 'ULP', value: {value}}}; }};"


@pytest.mark.parametrize(
    ("head", "wanted"),
    [
        ("const budget = () => ({metricType: 'ULP', value: 0});", 0),
        ("function budget(g) { return {metricType: 'ATOL', value: 1 / 512} }", 1 / 512),
        ("const kSlack = 4;" + giving("kSlack * 2 + 1"), 9),
        (giving("byType[getExpectedDataTypeOfSingleOutput(g.expectedOutputs)]", "const byType = {float32: 7};"), 7),
        (giving("byType.float32", "const byType = {float16: 7};"), 0),
        (giving("g.inputs[Object.keys(g.inputs)[0]].descriptor.shape[1] - 1"), 2),
        (giving("args.length === 3 ? args[2].options.axes[0] : 11", "const args = g.operators[0].arguments;"), 11),
        (giving("n", "let n = 1; if (g.mode && g.mode.x) { n = 2; } else if (!g.mode) n += 20; else { n = 4; }"), 21),
        (giving(1, "if (g.operators.length > 1) return {metricType: 'ULP', value: 13};"), 13),
        (giving("g.slack ?? (0 || 6)"), 6),
    ],
)
def test_a_files_own_function_gives_the_budget(tmp_path, head, wanted):
    (case,) = opened(tmp_path, head)
    assert (allowed(case), case.notes) == (wanted, ())


@pytest.mark.parametrize(
    ("driver", "wanted"),
    [
        ("tests.forEach((test) => { webnn_conformance_test(buildAndExecuteGraph, budget, test); });", 40),
        ("webnn_conformance_test(tests, buildAndExecuteGraph, () => ({metricType: 'ULP', value: 8}));", 8),
        ("webnn_conformance_test(tests, buildAndExecuteGraph, getZeroULPTolerance);", 0),
        ("webnn_conformance_test(tests, buildAndExecuteGraph, getInstanceNormPrecisionTolerance);", 840),
        ("webnn_conformance_test(tests, buildAndExecuteGraph, getPrecisionTolerance);", 3),  # it lacks div
        ("// webnn_conformance_test(tests, buildAndExecuteGraph, budget);", USUAL),
    ],
)
def test_the_call_of_the_harness_picks_the_function(tmp_path, driver, wanted):
    assert allowed(*opened(tmp_path, giving(40), driver)) == wanted


def test_each_list_of_cases_has_its_own_function(tmp_path):
    driver = "webnn_conformance_test(tests, build, budget); webnn_conformance_test(more, build, getZeroULPTolerance);"
    assert list(map(allowed, opened(tmp_path, f"{giving(40)}\nconst more = [{CASE}];", driver))) == [0, 40]


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("", "budget is defined in another file"),
        (giving(1, "for (const op of g.operators) {}"), "'for' needs the file to be run"),
        (giving("other(g)"), "the call of other"),
        (giving("g.absent.size"), "has no value"),
        (giving("Infinity"), "gives no budget"),
        (giving("(" * 500 + "1" + ")" * 500), "goes past"),
        (giving(1, "{" * 500 + "}" * 500), "goes past"),
    ],
)
def test_a_function_that_cannot_be_worked_out_gets_a_note(tmp_path, head, cause):
    (case,) = opened(tmp_path, head)
    assert allowed(case) == USUAL
    assert cause in case.notes[0]


def test_a_backend_is_held_to_the_files_budget_until_the_graph_is_edited(tmp_path):
    (case,) = opened(tmp_path, giving(0))
    actual = {"y": np.nextafter(np.float32([3, 3]), np.float32(4))}
    assert assess(run(case), actual, diagnose=False).verdict == "fail"
    edited = apply_edits(case, [SetShape("main", "x", (2, 1))])
    report = run(edited, inputs={"x": np.ones((2, 1), np.float32)})
    assert assess(report, {"y": np.nextafter(np.float32([1, 1]), np.float32(4))}).verdict == "pass"
