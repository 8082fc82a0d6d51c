"""What ten times the size costs, beyond what a process costs for one tiny case."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.graphs import chain
from benchmarks.parts import Bench, Row
from benchmarks.processes import OPSCOPE, Cost, cost_of
from tests.shared import SAMPLES

# "About tenfold", with room for caches and for the noise in a difference of two measurements.
_MOST_GROWTH = 13


def _cases(folder: Path, count: int) -> Path:
    text = (SAMPLES / "nnapi/smoothing.example.cpp").read_text()
    folder.mkdir()
    (folder / "many.cpp").write_text(text * (count // text.count("return model;")))
    return folder


def _files(folder: Path, count: int) -> Path:
    for number in range(count):
        shutil.copytree(SAMPLES / "lessons/window", folder / str(number))
    return folder


# The smaller size must cost well over the noise in starting a process.
_SIZES = {
    "elements": (3_000_000, lambda folder, count: chain(folder, 24, (count // 1000, 1000))),
    "operators": (3000, lambda folder, count: chain(folder, count, (8, 8))),
    "cases in a file": (600, _cases),
    "files in a suite": (500, _files),
}


def measure(bench: Bench) -> Iterator[Row]:
    base = _cost(chain(bench.scratch / "tiny", 1, (1,)))
    for what, (count, made) in _SIZES.items():
        small, large = (_cost(made(bench.scratch / f"{what} {n}", n)) for n in (count, 10 * count))
        detail = f"{small.cpu:.2f} s for {count:,}, then {large.cpu:.2f} s"
        growth = (large.cpu - base.cpu) / (small.cpu - base.cpu)
        yield Row(f"CPU time at ten times the {what}", growth, "times", _MOST_GROWTH, detail=detail)
        most = 1.25 if what == "files in a suite" else 10
        yield Row(
            "and the process's peak memory",
            large.megabytes / small.megabytes,
            "times",
            most,
            detail=f"{small.megabytes:.0f} MB, then {large.megabytes:.0f} MB",
        )


def _cost(path: Path) -> Cost:
    return min(cost_of(*OPSCOPE, "run", "--json", "--jobs", "1", path) for _ in range(3))
