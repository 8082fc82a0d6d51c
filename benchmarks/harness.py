"""What it costs to give a case to a live backend, beyond opscope's own run of it."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

from benchmarks.parts import Bench, Row
from benchmarks.processes import cpu_of_children
from opscope_app.testing import open_backend
from opscope_converters import load
from opscope_engine import Report
from tests.shared import corpus

_EVERY = 5


def measure(bench: Bench) -> Iterator[Row]:
    reports = [entry.run() for entry in islice(load(corpus("tosa-1.0")), None, None, _EVERY)]
    (bench.scratch / "idle.py").write_text("def run(job): pass\n")
    backends = {
        "a command that does nothing": "true {folder}",
        "the same, given the test as a flatbuffer": "true {tosa}",
        "a function that does nothing": f"{bench.scratch}/idle.py:run",
    }
    for title, spec in backends.items():
        cpu, wall = (1000 * seconds / len(reports) for seconds in _cost(spec, reports))
        detail = f"CPU of all processes, starting and stopping included; {wall:.1f} ms elapsed; {len(reports)} cases"
        yield Row(f"the harness, for {title}", cpu, "ms a case", must=20, detail=detail)


def _cost(spec: str, reports: Sequence[Report]) -> tuple[float, float]:
    cpu, wall = time.process_time() + cpu_of_children(), time.perf_counter()
    with open_backend(spec) as backend:
        outcomes = {backend.judge(report).answer.outcome for report in reports}
    if outcomes != {"valid"}:
        raise RuntimeError(f"{spec} gave {outcomes}")
    return time.process_time() + cpu_of_children() - cpu, time.perf_counter() - wall
