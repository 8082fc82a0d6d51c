"""Whole networks: the two hand networks against the peer, and what `compare` costs on them and on generated ones."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from time import process_time
from timeit import repeat, timeit

import numpy as np
import pytest

from benchmarks.graphs import chain
from benchmarks.parts import Bench, Row
from benchmarks.processes import OPSCOPE, Cost, cost_of, cpu_of_children
from opscope_converters import load
from opscope_engine import assess, run
from tests.networks import Mistake, network
from tests.shared import corpus


def measure(bench: Bench) -> Iterator[Row]:
    for type in ("int8", "fp32"):
        folder = corpus("networks") / f"hand-{type}"
        yield from _runs(bench, folder)
        yield from _comparisons(bench.scratch / type, folder)
    small, large = (_judging_seconds(layers) for layers in (20, 200))
    detail = f"{small:.2f} s for 20 layers, then {large:.2f} s"
    yield Row("judging every layer, at ten times the layers", large / small, "times", 13, detail=detail)
    yield from _large_tensors(bench.scratch)


def _runs(bench: Bench, folder: Path) -> Iterator[Row]:
    """The three take turns, so that a busy spell of the machine meets them all."""
    turns = [
        (
            _peer_seconds(bench, folder),
            timeit(lambda: next(load(folder)).run(engine="onnxruntime"), timer=process_time, number=1),
            cost_of(*OPSCOPE, "run", "--engine", "onnxruntime", folder).cpu,
        )
        for _ in range(9)
    ]
    peer, within, whole = map(min, zip(*turns, strict=True))
    for where, seconds, must, aim in (("in a running process", within, 1, 0.33), ("as a whole process", whole, 2, 1)):
        detail = f"{seconds:.2f} s of CPU against the peer's {peer:.2f} s"
        yield Row(f"`run` on {folder.name}, {where}", seconds / peer, "times the peer's", must, aim, detail=detail)


def _peer_seconds(bench: Bench, folder: Path) -> float:
    if bench.peer is None:
        pytest.skip("needs --peer")
    start = cpu_of_children()
    command = [bench.peer, "--test_desc", folder / "desc.json", "--output_dir", bench.scratch]
    subprocess.run(command, capture_output=True, check=True, env={"PATH": "", "OMP_NUM_THREADS": "1"})
    return cpu_of_children() - start


def _comparisons(scratch: Path, folder: Path) -> Iterator[Row]:
    """Every float of the dumps is one step off, so that no layer passes by being equal. One layer has noise."""
    report, random = next(load(folder)).run(), np.random.default_rng(0)
    computed = [name for node in report.case.graph.entry.nodes if node.operands for name in node.outputs]
    convolutions = [node.outputs[0] for node in report.case.graph.entry.nodes if node.op == "CONV2D"]
    for title, names, wrong in (
        ("all intermediates", computed, convolutions[17:18]),
        ("outputs only", report.outputs, report.outputs),
    ):
        (dumps := scratch / title).mkdir(parents=True)
        for name in names:
            values = report.values(name)
            if name in wrong:
                values = values + random.integers(1, 4, values.shape).astype(values.dtype)
            elif name in convolutions and values.dtype.kind == "f":
                values = np.nextafter(values, 0)
            np.save(dumps / name, values)
        cost = _compare(folder, dumps, "fail")
        aim = 3 if names is computed else None
        yield Row(f"`compare` on {folder.name}, {title}", cost.cpu, "s", 10, aim, detail="CPU, with the diagnosis")


def _judging_seconds(layers: int) -> float:
    net = network("tosa", "fp32", layers)
    tensors = net.backend("forward", {net.convolutions[layers // 2]: Mistake("no bias")})
    return min(repeat(lambda: assess(run(net.case), tensors), timer=process_time, number=1, repeat=3))


def _large_tensors(scratch: Path) -> Iterator[Row]:
    test = chain(scratch / "large", 1, (10_000, 1000))
    (values,) = next(load(test)).run().outputs.values()
    np.save(scratch / "wrong.npy", values + np.float32(0.01))
    cost = _compare(test, scratch / "wrong.npy", "fail")
    yield Row("peak memory of `compare` on 10M floats", cost.megabytes, "MB", 1024, detail=f"{cost.cpu:.1f} s of CPU")
    cost = cost_of(*OPSCOPE, "run", "--json", chain(scratch / "long", 14, (8192, 8191)))
    if json.loads(cost.lines[0])["outcome"] != "valid":
        raise RuntimeError(f"the large chain did not run: {cost.lines[0]}")
    yield Row(
        "peak memory of `run` on 14 operators of 67M floats", cost.megabytes, "MB", detail=f"{cost.cpu:.1f} s of CPU"
    )


def _compare(test: Path, actual: Path, verdict: str) -> Cost:
    cost = cost_of(*OPSCOPE, "compare", test, "--actual", actual, "--json")
    if json.loads(cost.lines[0])["verdict"] != verdict:
        raise RuntimeError(f"the verdict on {actual} is not {verdict}")
    return cost
