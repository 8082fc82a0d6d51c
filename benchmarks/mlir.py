"""Reading a network from MLIR text, with its weights in hex as compilers print them, and in decimal."""

from collections.abc import Iterator
from pathlib import Path
from time import process_time
from timeit import repeat

import numpy as np

from benchmarks.parts import Bench, Row
from opscope_converters import load
from opscope_converters.formats import write_test
from tests.shared import corpus

_BYTES = 4 << 20
_IMAGE, _WEIGHTS = "tensor<1x16x16x16xf32>", "tensor<16x3x3x16xf32>"


def measure(bench: Bench) -> Iterator[Row]:
    hand = write_test(next(load(corpus("networks") / "hand-fp32")).read(), "test.mlir")["test.mlir"].decode()
    # As in a converter's output, no version is stated, so reading includes the check that finds it.
    texts = {
        "the fp32 hand network": hand.replace("tosa.fbs_version", "unstated"),
        "decimal weights": _decimal_network(),
    }
    for title, text in texts.items():
        path = bench.scratch / "network.mlir"
        path.write_text(text)
        yield Row(f"reading {len(text) / 1e6:.1f} MB of MLIR: {title}", _seconds(path), "s of CPU", must=1)


def _seconds(path: Path) -> float:
    return min(repeat(lambda: next(load(path)).read(), timer=process_time, number=1, repeat=3))


def _decimal_network() -> str:
    random, size = np.random.default_rng(0), 0
    lines = [f"func.func @main(%0: {_IMAGE}, %bias: tensor<16xf32>, %zero: tensor<1xf32>) -> {_IMAGE} {{"]
    while size < _BYTES:
        layer, weights = len(lines) // 2, random.normal(0, 0.1, (16, 3, 3, 16)).round(7).tolist()
        lines.append(f"%w{layer} = tosa.const values(dense<{weights}> : {_WEIGHTS}) : () -> {_WEIGHTS}")
        size += len(lines[-1])
        lines.append(
            f"%{layer + 1} = tosa.conv2d %{layer}, %w{layer}, %bias, %zero, %zero "
            "pad([1, 1, 1, 1]) stride([1, 1]) dilation([1, 1]) acc_type(f32) "
            f": ({_IMAGE}, {_WEIGHTS}, tensor<16xf32>, tensor<1xf32>, tensor<1xf32>) -> {_IMAGE}"
        )
    return "\n".join([*lines, f"return %{len(lines) // 2} : {_IMAGE}", "}"])
