"""A whole process that rejects one invalid graph, against one that only imports the libraries."""

import os
import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.parts import Bench, Row
from benchmarks.processes import OPSCOPE, cost_of
from tests.shared import seed


def measure(bench: Bench) -> Iterator[Row]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    commands = [*OPSCOPE, "run", seed(2)], [sys.executable, "-c", "import numpy, onnx, onnxruntime"]
    _, *rounds = ([cost_of(*command) for command in commands] for _ in range(16))
    ours, imports = zip(*rounds, strict=True)
    if ours[0].lines[-1:] != ["1 case: 1 pass"]:
        raise RuntimeError(f"the seed does not pass: {ours[0].lines}")
    (wall, cpu), (their_wall, their_cpu) = (
        (median(cost.wall for cost in costs), median(cost.cpu for cost in costs)) for costs in (ours, imports)
    )
    detail = f"{wall:.2f} s against {their_wall:.2f} s; of CPU {cpu:.2f} s against {their_cpu:.2f} s"
    yield Row("`run` on a TOSA seed", wall / their_wall, "times the imports", 1.5, 1, detail=detail)
