"""Every set but the large cases and the faults, on both engines."""

from collections.abc import Iterator

from benchmarks.parts import Bench, Row
from benchmarks.processes import OPSCOPE, cost_of, passes
from tests.shared import SAMPLES, corpus

SETS = "tosa-0.40 tosa-0.60 tosa-0.80 tosa-1.0 tosa-1.1 nnapi-2019 nnapi-2022 webnn-json webnn-js".split()


def measure(bench: Bench) -> Iterator[Row]:
    command = [*OPSCOPE, "run", "--json", "--jobs", "2"]
    cost_of(*command, SAMPLES)
    cost = cost_of(*command, *map(corpus, SETS))
    detail = f"{cost.cpu:.0f} s of CPU; {passes(cost):,} pass"
    yield Row(f"{len(cost.lines):,} cases, both engines, `--jobs 2`", cost.wall, "s", 180, 60, detail=detail)
    yield Row("peak memory of a process in that run", cost.megabytes, "MB", 2048)
