"""A few valid cases of every operator: from the corpus, and built here for those that it lacks."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import run
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.case import Block, Case, Graph, Node, Tensor
from opscope_engine.ir.dtypes import FLOAT32
from opscope_engine.ir.versions import Version
from tests.building import declared, given, single
from tests.shared import corpus, index

_SETS = {"tosa": ("tosa-1.0", "tosa-0.80"), "nnapi": ("nnapi-2022",), "webnn": ("webnn-js", "webnn-json")}
_CASES_OF_AN_OPERATOR = 3
# CUSTOM is whatever a backend makes of it, and never runs.
OPERATORS = [
    pytest.param(dialect, op, id=f"{dialect}-{op}")
    for dialect in _SETS
    for op in dialect_named(dialect).operators
    if op != "CUSTOM"
]


def reports_of(dialect, op):
    """Each with the operator in it, which has a result that is not empty."""
    reports = []
    for case in _built(op) if op in _BUILT else _public(dialect, op):
        report = run(case, engine="onnxruntime")
        if report.outcome == "valid" and results_of(report, op):
            reports.append(report)
        if len(reports) == _CASES_OF_AN_OPERATOR:
            break
    assert reports, f"no case of {op}"
    return reports


def results_of(report, op):
    tensors = report.lowering.tensors
    return [address for address, x in tensors.items() if x.producer and x.producer.name == op and x.value.size]


def _public(dialect, op):
    for path in _files(dialect)["RESHAPE" if op == "CONST_SHAPE" else op][:8]:
        entries = list(load(path))
        cases = (entries[at].open() for at in np.random.default_rng(0).permutation(len(entries)))
        yield from (case for case in cases if _has(case, op))


def _has(case, op):
    return isinstance(case, Case) and any(x.op == op for block in case.graph.blocks.values() for x in block.nodes)


@cache
def _files(dialect):
    """Files of few operators and few cases come first, and among them the order is random."""
    files = defaultdict(list)
    for name in _SETS[dialect]:
        lines = [line for line in index(name) if line.get("reference", "valid") == "valid"]
        np.random.default_rng(0).shuffle(lines)
        for line in sorted(lines, key=lambda line: len(line.get("ops", ()))):
            for op in line.get("ops") or [line["op"]]:
                files[op].append(corpus(name) / line["path"])
    return files


_VARIABLES = ("VARIABLE", "VARIABLE_READ", "VARIABLE_WRITE")
_BUILT = ("isNaN", "isInfinite", "roundEven", *_VARIABLES)


def _built(op):
    if op not in _VARIABLES:
        return [single("webnn", "2025", op, [given("float32", [2.5, np.nan, -np.inf, -0.5])], [declared()])]
    tensors = {name: Tensor(name, "FP32", FLOAT32, (2,)) for name in ("x", "old", "y")}
    tensors |= {name: Tensor(name, "FP32", FLOAT32, (2,), np.array([5, 6]), is_variable=True) for name in "uv"}
    nodes = (
        Node("VARIABLE", (), ("u",)),
        Node("VARIABLE_READ", ("u",), ("old",)),
        Node("VARIABLE_WRITE", ("x",), ("v",)),
        Node("ADD", ("old", "v"), ("y",)),
    )
    graph = Graph("tosa", Version("1.0"), {"main": Block("main", tensors, nodes, ("x",), ("y",))})
    return [Case(op, graph, {"x": np.array([1, 2])})]
