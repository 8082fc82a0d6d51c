"""Graphs of several operators: branches, loops, variables, and the notes on what a graph needs."""

import numpy as np
import pytest

from opscope_engine import run
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir.case import Block, Case, Graph, Node, Tensor
from opscope_engine.ir.versions import Version
from tests.building import computed, declared, given, rules, single


def tensor(name, type_name="FP32", shape=(), data=None, **marks):
    return Tensor(name, type_name, tosa.types[type_name], shape, None if data is None else np.array(data), **marks)


def node(op, inputs, outputs, **attributes):
    called = tuple(value for key, value in attributes.items() if key.endswith("_graph"))
    return Node(op, tuple(inputs.split()), tuple(outputs.split()), attributes, subgraphs=called)


def block(name, tensors, nodes, inputs, outputs):
    return Block(name, {t.name: t for t in tensors}, tuple(nodes), tuple(inputs.split()), tuple(outputs.split()))


def case(*blocks, version="1.0", **inputs):
    graph = Graph("tosa", Version(version), {each.name: each for each in blocks})
    return Case("graph", graph, {name: np.array(value) for name, value in inputs.items()})


X, Y, FLAG = tensor("x"), tensor("y"), tensor("flag", "BOOL")
DOUBLE = block("double", [X, Y], [node("ADD", "x x", "y")], "x", "y")
SQUARE_ROOT = block("root", [X, Y], [node("RSQRT", "x", "y")], "x", "y")


def branching(flag=FLAG, then_graph="double", extra=()):
    choice = node("COND_IF", "flag x", "y", then_graph=then_graph, else_graph="root")
    return block("main", [flag, X, Y], [choice], "flag x", "y"), DOUBLE, SQUARE_ROOT, *extra


@pytest.mark.parametrize(("flag", "expected"), [(True, 8), (False, 0.5)])
def test_a_branch(flag, expected):
    assert computed(case(*branching(), flag=flag, x=4)) == expected


def test_the_rules_of_a_branch():
    assert rules(case(*branching(tensor("flag", "INT8")))) == ["CondIfCondNotMatchingBool"]
    assert rules(case(*branching(tensor("flag", "BOOL", (2,))))) == ["CondIfCondShapeNotSizeOne"]
    assert rules(case(*branching(then_graph="absent"))) == ["MissingBlock"]
    wide = block("wide", [tensor("x", shape=(2,))], [], "x", "x")
    mismatches = ["CondIfInputListThenGraphMismatch", "CondIfOutputListThenGraphMismatch"]
    assert rules(case(*branching(then_graph="wide", extra=[wide]))) == mismatches


def test_a_block_that_calls_itself_ends_at_a_limit():
    choice = node("COND_IF", "flag", "flag2", then_graph="again", else_graph="again")
    flags = [tensor("flag", "BOOL", data=True), tensor("flag2", "BOOL")]
    blocks = [block(name, flags, [node("CONST", "", "flag"), choice], "", "flag2") for name in ("main", "again")]
    report = run(case(*blocks))
    assert report.outcome == "unsupported"
    assert "Goes past level 8K: control flow is nested more than 6 deep." in report.notes


def test_a_loop():
    limit = [node("CONST", "", "ten"), node("GREATER", "ten x", "flag")]
    below = block("below", [X, FLAG, tensor("ten", data=10)], limit, "x", "flag")
    main = block("main", [X, Y], [node("WHILE_LOOP", "x", "y", cond_graph="below", body_graph="double")], "x", "y")
    assert computed(case(main, below, DOUBLE, x=1.5)) == 12


def accumulating(first, read="VARIABLE_READ", write="VARIABLE_WRITE", shape=()):
    tensors = [X, Y, tensor("old"), tensor("new"), tensor("total", shape=shape, data=first, is_variable=True)]
    nodes = [node(read, "total", "old"), node("ADD", "old x", "new"), node(write, "new", "total")]
    return case(block("main", tensors, [*nodes, node(read, "total", "y")], "x", "y"), x=2)


@pytest.mark.parametrize("names", [("VARIABLE_READ", "VARIABLE_WRITE"), ("IDENTITY", "IDENTITY")])
def test_a_variable_is_read_and_written_in_the_files_order(names):
    assert computed(accumulating(5, *names)) == 7


def test_the_requires_of_variables():
    assert rules(accumulating(None)) == ["VariableNotWritten"]
    assert rules(accumulating([1, 2], shape=(2,))) == ["VariableMismatch"]
    assert rules(single("tosa", "1.0", "VARIABLE_READ", [given("FP32", 1)], [declared("FP32", [])])) == [
        "VariableNotDeclared"
    ]


def test_a_branch_writes_its_callers_variable():
    total = tensor("total", data=1, is_variable=True)
    store = block("store", [X, total], [node("IDENTITY", "x", "total")], "x", "")
    choice = node("COND_IF", "flag x", "", then_graph="store", else_graph="skip")
    main = block("main", [FLAG, X, Y, total], [choice, node("IDENTITY", "total", "y")], "flag x", "y")
    blocks = main, store, block("skip", [X], [], "x", "")
    assert [computed(case(*blocks, flag=flag, x=9)) for flag in (True, False)] == [9, 1]


def test_a_result_that_departs_from_its_type_reaches_the_next_operator_in_that_type():
    tensors = [tensor("x", "INT32"), tensor("narrow", "INT8"), tensor("y", "INT16")]
    main = block("main", tensors, [node("CAST", "x", "narrow"), node("CAST", "narrow", "y")], "x", "y")
    assert computed(case(main, version="0.60", x=300)) == 44


def test_custom_is_unsupported_by_name():
    report = run(case(block("main", [X, Y], [node("CUSTOM", "x", "y", operator_name="blur")], "x", "y"), x=1))
    assert report.outcome == "unsupported"
    assert "blur" in report.message


def unary(op, type_name, version="1.0", shape=(1,), **attributes):
    return single("tosa", version, op, [declared(type_name, shape)], [declared(type_name, shape)], **attributes)


@pytest.mark.parametrize(
    ("built", "note"),
    [
        (unary("ABS", "INT32", "0.60"), "Needs the Base Inference profile."),
        (unary("ABS", "FP16", "0.80"), "Needs the Main Inference profile."),
        (unary("LOGICAL_NOT", "BOOL"), "Needs the profile PRO-INT or PRO-FP."),
        (unary("ABS", "BF16"), "Needs the profile PRO-FP, with the extension EXT-BF16."),
        (unary("CLAMP", "INT16", min_val=0, max_val=1), "Needs the profile PRO-INT, with the extension EXT-INT16."),
        (accumulating(5), "Needs the profile PRO-FP, with the extension EXT-VARIABLE."),
        (
            single("tosa", "1.0", "TILE", [given("INT8", [1]), given("SHAPE", [1])], [declared("INT8", [1])]),
            "Needs the profile PRO-INT, with the extension EXT-DYNAMIC.",
        ),
        (
            unary("ABS", "FP32", shape=[2**29]),
            "Goes past level 8K: in ABS, the size of in0 in bytes is 2,147,483,648, above 2,147,483,647.",
        ),
    ],
)
def test_notes(built, note):
    assert note in run(built).notes


def test_going_past_the_level_is_no_error():
    report = run(unary("MAX_POOL2D", "INT8", shape=[1] * 4, kernel=[1, 1], stride=[9000, 1], pad=[0] * 4))
    assert report.outcome == "valid"
    assert "Goes past level 8K: in MAX_POOL2D, a stride value is 9,000, above 8,192." in report.notes
