"""How long a diagnosis takes: of the faults set, and of the seeds with a wrong output that nothing explains."""

from collections.abc import Iterator
from time import perf_counter

import numpy as np

from benchmarks.parts import Bench, Row
from benchmarks.processes import OPSCOPE, cost_of
from opscope_converters import load
from opscope_engine import assess, run
from opscope_engine.transform.repair import repair
from tests.shared import corpus, index, seed


def measure(bench: Bench) -> Iterator[Row]:
    seconds = {number: _with_noise(number) for number in range(5)}
    slowest = max(seconds, key=seconds.__getitem__)
    detail = f"the slowest of the five is seed {slowest:03}"
    yield Row("diagnosis of a seed with noise", seconds[slowest], "s", 2, detail=detail)
    walls = []
    for key in [*index("faults")[:2], *index("faults")]:  # the first two compile the bytecode
        actuals = (actual.rpartition("=") for actual in key["actual"])
        flags = [f"--actual={name}{sign}{corpus('faults') / path}" for name, sign, path in actuals]
        walls.append(cost_of(*OPSCOPE, "compare", corpus("faults") / key["path"], *flags).wall)
    yield Row(
        "`compare` on a case of the faults set", max(walls[2:]), "s", 2, detail="whole process; the slowest of 20"
    )


def _with_noise(number: int) -> float:
    """The TOSA seeds are invalid, so each is repaired first."""
    case = next(load(seed(number))).read()
    case = found.case if (found := repair(case)) else case
    report = run(case, inputs=run(case).inputs)
    ((name, right),) = report.outputs.items()
    wrong = right + np.random.default_rng(0).integers(1, 9, right.shape)
    start = perf_counter()
    assert not assess(report, {name: wrong}).passed
    return perf_counter() - start
