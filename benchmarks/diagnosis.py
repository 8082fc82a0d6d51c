"""How long a diagnosis takes where nothing explains the values, so that every hypothesis is tried."""

from collections.abc import Iterator
from time import process_time

import numpy as np

from benchmarks.parts import Bench, Row
from benchmarks.processes import OPSCOPE, cost_of
from opscope_converters import load
from opscope_engine import Report, assess, run
from opscope_engine.ir.case import Block, Case, Graph, Node, Tensor
from opscope_engine.ir.dtypes import FLOAT32
from opscope_engine.ir.versions import Version
from opscope_engine.transform.repair import repair
from tests.shared import corpus, index, seed

_RECURRENT = {"webnn-js": ("lstm.", "gru."), "nnapi-2022": ("/lstm.", "/bidirectional_sequence_lstm")}


def measure(bench: Bench) -> Iterator[Row]:
    seconds = {number: _with_noise(_repaired_seed(number))[0] for number in range(5)}
    slowest = max(seconds, key=seconds.__getitem__)
    yield Row("diagnosis of a seed with noise", seconds[slowest], "s", 2, detail=f"the slowest is seed {slowest:03}")
    recurrent = [_with_noise(report)[0] for report in _recurrent_cases()]
    detail = f"the slowest of {len(recurrent)}"
    yield Row("diagnosis of a recurrent operator with noise", max(recurrent), "s", 5, detail=detail)
    chain, is_complete = _with_noise(run(_chain(100)))
    detail = "every mistake was tried" if is_complete else "the limit on work ended it"
    yield Row("diagnosis of a chain of 100 small operators with noise", chain, "s", 5, detail=detail)
    walls = []
    for key in [*index("faults")[:2], *index("faults")]:  # the first two compile the bytecode
        actuals = (actual.rpartition("=") for actual in key["actual"])
        flags = [f"--actual={name}{sign}{corpus('faults') / path}" for name, sign, path in actuals]
        walls.append(cost_of(*OPSCOPE, "compare", corpus("faults") / key["path"], *flags).wall)
    yield Row(
        "`compare` on a case of the faults set", max(walls[2:]), "s", 2, detail="whole process; the slowest of 20"
    )


def _with_noise(report: Report) -> tuple[float, bool]:
    """The CPU time, and whether the search ran to its end."""
    name, right = list(report.outputs.items())[-1]
    wrong = right + np.random.default_rng(0).integers(1, 9, right.shape)
    start = process_time()
    assessment = assess(report, {name: wrong})
    assert not assessment.passed
    return process_time() - start, not any("was tried" in sentence for sentence in assessment.pattern)


def _repaired_seed(number: int) -> Report:
    """The TOSA seeds are invalid as they stand."""
    case = next(load(seed(number))).read()
    case = found.case if (found := repair(case)) else case
    return run(case, inputs=run(case).inputs)


def _recurrent_cases() -> Iterator[Report]:
    for name, marks in _RECURRENT.items():
        for mark in marks:
            path = next(line["path"] for line in index(name) if mark in line["path"])
            yield next(load(corpus(name) / path)).run()


def _chain(length: int) -> Case:
    """Sums, products and activations of 16 values, none of which hides what came before."""
    random, names = np.random.default_rng(0), [f"t{number}" for number in range(length + 1)]
    constant = Tensor("k", "float32", FLOAT32, (2, 8), random.uniform(0.9, 1.1, (2, 8)).astype(np.float32))
    nodes = []
    for number in range(length):
        op = ("add", "neg", "mul", "sub", "softsign")[number % 5]
        operands = (names[number],) if op in ("neg", "softsign") else (names[number], "k")
        nodes.append(Node(op, operands, (names[number + 1],)))
    tensors = {"k": constant} | {name: Tensor(name, "float32", FLOAT32, (2, 8)) for name in names}
    block = Block("main", tensors, tuple(nodes), (names[0],), (names[-1],))
    return Case("chain", Graph("webnn", Version("2025"), {"main": block}), {names[0]: random.normal(size=(2, 8))})
