"""The small TOSA 1.0 cases, with their tensors as .npy, which is all that the peer reads."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import ml_dtypes
import numpy as np

from benchmarks.parts import Bench, Row
from benchmarks.peer import peer_seconds
from benchmarks.processes import cost_of_run
from tests.shared import corpus

SET = "tosa-1.0"


def measure(bench: Bench) -> Iterator[Row]:
    suite = Path(shutil.copytree(corpus(SET), bench.scratch / SET))
    for path in list(suite.rglob("*.json")):
        if path.name not in ("desc.json", "test.json"):
            _convert(path)
    rounds = [peer_seconds(bench, SET, suite) for _ in range(3)]
    cases, peer = len(rounds[0]), min(sum(seconds.values()) for seconds in rounds)
    cost = cost_of_run(suite, "--engine", "onnxruntime", "--jobs", "1", cases=cases)
    yield Row.against(f"{cases:,} small cases in one `run`", cost.cpu, peer, must=1, aim=3)


def _convert(path: Path) -> None:
    tensor = json.loads(path.read_text())
    np.save(path.with_suffix(".npy"), np.array(tensor["data"], getattr(ml_dtypes, tensor["type"], tensor["type"])))
    path.unlink()
