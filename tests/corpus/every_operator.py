"""A few valid cases of every operator: from the corpus, or its example for those that it lacks."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from opscope_app.teaching.examples import operator_example
from opscope_converters import load
from opscope_engine import run
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.case import Case
from tests.shared import corpus, index

_SETS = {"tosa": ("tosa-1.0", "tosa-0.80", "tosa-1.1"), "nnapi": ("nnapi-2022",), "webnn": ("webnn-js", "webnn-json")}
_CASES_OF_AN_OPERATOR = 3
WITHOUT_RESULT = {"ASSERT_EQUAL_SHAPE"}
# CUSTOM is whatever a backend makes of it, and never runs.
OPERATORS = [
    pytest.param(dialect, op, id=f"{dialect}-{op}")
    for dialect in _SETS
    for op in dialect_named(dialect).operators
    if op != "CUSTOM"
]


def reports_of(dialect, op):
    """Each with the operator in it, which has a result that is not empty, if it is one that has results."""
    reports = []
    for case in [operator_example(dialect, op)] if op in _ABSENT else _public(dialect, op):
        report = run(case, engine="onnxruntime")
        if report.outcome == "valid" and bool(results_of(report, op)) != (op in WITHOUT_RESULT):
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


_ABSENT = ("isNaN", "isInfinite", "roundEven", "VARIABLE", "VARIABLE_READ", "VARIABLE_WRITE")
