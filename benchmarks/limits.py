"""How soon a file that goes past a limit is refused."""

from collections.abc import Iterator

from benchmarks.parts import Bench, Row
from benchmarks.processes import OPSCOPE, cost_of
from tests.converters.excesses import EXCESSES
from tests.shared import SAMPLES


def measure(bench: Bench) -> Iterator[Row]:
    cost_of(*OPSCOPE, "run", SAMPLES)
    costs = {}
    for number, (name, (_, write)) in enumerate(EXCESSES.items()):
        (folder := bench.scratch / str(number)).mkdir()
        write(folder / "test.json")
        costs[name] = cost_of(*OPSCOPE, "run", folder / "test.json")
    slowest = max(costs, key=lambda name: costs[name].wall)
    detail = f"whole process; the slowest of {len(costs)} is {slowest}"
    yield Row("refusing a file past a limit", costs[slowest].wall, "s", 2, detail=detail)
