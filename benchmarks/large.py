"""The six large TOSA cases. opscope reads, checks, runs and judges each; the peer reads, runs and writes it."""

from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from time import process_time
from timeit import repeat

from benchmarks.parts import Bench, Row
from benchmarks.peer import peer_seconds
from benchmarks.processes import cost_of_run
from opscope_converters import load
from tests.shared import corpus

SET = "tosa-1.0-large"


def measure(bench: Bench) -> Iterator[Row]:
    rounds = [peer_seconds(bench, SET) for _ in range(3)]
    peer = {path: min(seconds[path] for seconds in rounds) for path in rounds[0]}
    whole = cost_of_run(corpus(SET), "--engine", "onnxruntime", "--jobs", "1", cases=len(peer))
    yield Row.against("six large cases in one `run`", whole.cpu, sum(peer.values()), must=3, aim=5)
    rows = []
    for path, seconds in peer.items():
        name = " ".join(Path(path).parent.name.partition("_acc")[0].split("_"))
        rows.append(Row.against(f"{name}, in a running process", _seconds(corpus(SET) / path), seconds, must=3))
    yield from rows
    mean = geometric_mean(row.measured for row in rows)
    yield Row("geometric mean of those six", mean, "times faster", aim=20, more_is_better=True)


def _seconds(path: Path) -> float:
    return min(repeat(lambda: next(load(path)).run(engine="onnxruntime"), timer=process_time, number=1, repeat=5))
