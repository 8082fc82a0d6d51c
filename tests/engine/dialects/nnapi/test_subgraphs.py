from dataclasses import replace

import numpy as np
import pytest

from opscope_engine import run
from opscope_engine.dialects.nnapi.base import nnapi
from opscope_engine.explain.trace import trace
from tests.building import declared, given, rules
from tests.engine.dialects.nnapi.shorthands import F32, FLOATS, floats, on_onnxruntime, operation

BOOL8 = "TENSOR_BOOL8"
ONE = declared(F32, [1])


def subgraph(name, op, inputs, output):
    """The operands that have values are its constants."""
    case = operation(op, inputs, [output])
    block = case.graph.entry
    tensors = {key: replace(tensor, data=case.inputs.get(key)) for key, tensor in block.tensors.items()}
    return replace(block, name=name, tensors=tensors, inputs=tuple(n for n in block.inputs if n not in case.inputs))


def calling(op, before, blocks, arguments, output=FLOATS):
    references = [replace(given("SUBGRAPH", n), subgraph=block.name) for n, block in enumerate(blocks)]
    case = operation(op, [*before, *references, *arguments], [output])
    return replace(case, graph=replace(case.graph, blocks=case.graph.blocks | {b.name: b for b in blocks}))


def branching(condition, operand=FLOATS):
    blocks = [subgraph(name, "ADD", [operand, floats([step]), 0], FLOATS) for name, step in (("up", 1), ("down", -1))]
    return calling("IF", [given(BOOL8, [condition])], blocks, [floats([5, 6])])


@pytest.mark.parametrize(("condition", "wanted"), [(True, [6, 7]), (False, [4, 5])])
def test_if_runs_one_branch_and_depends_on_its_condition(condition, wanted):
    assert on_onnxruntime(branching(condition)).tolist() == wanted
    assert trace(run(branching(condition)), "out0", (1,)).sources["in0"].all()


def test_a_branch_must_take_what_it_is_passed():
    assert set(rules(branching(True, declared(F32, [3])))) == {"SubgraphInputMismatch"}


def test_an_operand_that_is_omitted_outside_a_branch_is_omitted_inside():
    branch = subgraph("branch", "SVDF", [FLOATS, floats([[2]]), floats([[3]]), ONE, floats([[0]]), 1, 0], FLOATS)
    (node,) = branch.nodes
    tensors = branch.tensors | {"state": replace(branch.tensors["out0"], name="state")}
    branch = replace(branch, tensors=tensors, nodes=(replace(node, outputs=("state", "out0")),))
    for bias, wanted in ((None, 6), (floats([1]), 7)):
        case = calling("IF", [given(BOOL8, [True])], [branch, branch], [floats([[1]]), bias])
        assert on_onnxruntime(case).item() == wanted


def counting(limit, step=1.0, test="LESS", result=BOOL8):
    """Adds the step to 0 while that is less than the limit, which the body passes over."""
    condition = subgraph("condition", test, [ONE, ONE], declared(result, [1]))
    body = subgraph("body", "ADD", [ONE, floats([step]), 0], ONE)
    unused = replace(ONE, name="limit", dtype=nnapi.types[F32])
    body = replace(body, tensors=body.tensors | {"limit": unused}, inputs=(*body.inputs, "limit"))
    return calling("WHILE", [], [condition, body], [floats([0]), floats([limit])])


@pytest.mark.parametrize("limit", [0, 3])
def test_while_counts_and_depends_on_its_last_condition(limit):
    assert on_onnxruntime(counting(limit)).tolist() == [limit]
    assert f"condition/{limit}/out0" in trace(run(counting(limit)), "out0", (0,)).sources


def test_a_loop_times_out_past_the_cap(monkeypatch):
    monkeypatch.setenv("OPSCOPE_MAX_LOOP_ITERATIONS", "5")
    assert rules(counting(5)) == []
    assert rules(counting(np.inf)) == ["LoopTimeout"]


def test_a_loop_that_changes_nothing_times_out_at_once():
    (finding,) = run(counting(1, step=0)).findings
    assert (finding.rule, finding.here) == ("LoopTimeout", "iteration 0 changes no value")


def test_a_condition_must_be_one_bool():
    assert rules(counting(3, test="MAXIMUM", result=F32)) == ["ConditionNotOneBool"]
