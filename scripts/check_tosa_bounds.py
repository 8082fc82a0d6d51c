"""Holds opscope's verdict on a backend's output against Arm's verifier, at the edge of each compliance mode's bound.

    python scripts/check_tosa_bounds.py CORPUS --tools PATH/TO/tosa_tools --version 1.0

Arm's verifier, the library behind `tosa_verify`, finds each edge by bisection, from the precise results and bounds
that Arm's model left beside a test. opscope reads neither, and is asked about the output on each side of the edge.
"""

import ctypes
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from opscope_converters import load
from opscope_converters.io.bit_packing import to_npy_elements
from opscope_engine import Report, assess, run
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.rounding import round_float

PRECISE_SUFFIX = ".tosa_tools.runner.tosa_refmodel_compliance_sut_run.npy"
# The verifier's number for each type, in order from 0.
TYPE_NAMES = """BF16 BOOL FP16 FP32 INT16 INT32 INT48 INT4 INT8 UINT16 UINT8 SHAPE FP8E4M3 FP8E5M2 INT64 FP6E2M3
FP6E3M2 FP4E2M1 FP8UE8M0 MXINT8""".split()
FP64 = 99
FLOAT32_INFINITY = 0x7F800000


class ArmTensor(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("shape", ctypes.c_void_p),
        ("rank", ctypes.c_int32),
        ("type", ctypes.c_int),
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
    )


@dataclass(frozen=True)
class Output:
    """One output of a test, with what Arm's verifier needs to judge it."""

    report: Report
    name: str
    compliance: dict[str, Any]
    precise: Array
    bounds: Array | None

    @property
    def entry(self) -> dict[str, Any]:
        return dict(self.compliance["tensors"][self.name])

    @property
    def dtype(self) -> DType:
        dtype = self.report.case.graph.entry.tensors[self.name].dtype
        assert dtype
        return dtype

    @property
    def stored(self) -> Array:
        values = self.report.case.expected.outputs[self.name]
        return values.astype(self.dtype.storage).reshape(self.report.outputs[self.name].shape)

    def to_file_form(self, values: Array) -> Array:
        return to_npy_elements(values, self.dtype) if self.dtype.is_float else values.astype(self.dtype.storage)


class Verifier:
    """Arm's verifier library."""

    def __init__(self, tools: Path) -> None:
        library = next((tools / "tosa_reference_model").glob("libtosa_reference_verify_lib.*"))
        self.verify = ctypes.CDLL(str(library)).tvf_verify_data
        self.verify.restype = ctypes.c_bool

    def accepts(self, output: Output, values: Array) -> bool:
        own_type, shape = TYPE_NAMES.index(output.entry["data_type"]), np.array(values.shape, np.int32)
        arrays = [
            None if data is None else np.ascontiguousarray(data)
            for data in (output.precise, output.bounds, output.to_file_form(values))
        ]

        def pointer(data: Array | None) -> Any:
            if data is None:
                return None
            number = FP64 if data.dtype == np.float64 else own_type
            fields = output.name.encode(), shape.ctypes.data, shape.size, number, data.ctypes.data, data.nbytes
            return ctypes.pointer(ArmTensor(*fields))

        with silenced_stderr():
            return bool(self.verify(*map(pointer, arrays), json.dumps(output.compliance).encode()))


@contextmanager
def silenced_stderr() -> Iterator[None]:
    """The library prints a line for each value that it rejects."""
    saved = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def read_values(file: Path) -> Array | None:
    if file.exists():
        return np.asarray(np.load(file))
    as_json = file.with_suffix(".json")
    if not as_json.exists():
        return None
    tensor = json.loads(as_json.read_text())
    return np.array(tensor["data"], tensor["type"])


def outputs_of(folder: Path) -> Iterator[Output]:
    """Those of a valid test, but for truth values and values scaled in blocks, which the library cannot be given."""
    descriptor = json.loads((folder / "desc.json").read_text())
    compliance = descriptor.get("meta", {}).get("compliance")
    if descriptor.get("expected_failure") or not compliance:
        return
    opened = next(iter(load(str(folder)))).open()
    report = opened if isinstance(opened, Report) else run(opened, engine="numpy")
    for name, file in zip(descriptor["ofm_name"], descriptor["ofm_file"], strict=True):
        entry = compliance["tensors"].get(name)
        if not entry or entry["data_type"] in ("BOOL", "SHAPE") or "scale_tensor_name" in json.dumps(entry):
            continue
        file = file.replace(".npy", PRECISE_SUFFIX)
        precise = read_values(folder / file)
        if precise is None and entry["mode"] == "EXACT":
            dtype, stored = report.case.graph.entry.tensors[name].dtype, report.case.expected.outputs[name]
            assert dtype
            precise = stored.astype(np.float64 if dtype.is_float else dtype.storage)
        if precise is not None:
            yield Output(report, name, compliance, precise, read_values(folder / f"bounds_{file}"))


def both_sides_of_edge(
    accepts: Callable[[Array], bool], at: Callable[[int], Array], near: int, far: int
) -> list[Array]:
    """The last output that passes and the first that fails on the way from `near` to `far`, or the farthest."""
    if accepts(at(far)):
        return [at(far)]
    while abs(far - near) > 1:
        middle = (near + far) // 2
        near, far = (middle, far) if accepts(at(middle)) else (near, middle)
    return [at(near), at(far)]


def float32_at(position: int) -> float:
    """Counts the float32 values upward from zero, and downward."""
    return float(np.copysign(np.array(abs(position), np.int32).view(np.float32), position))


def position_of(value: float) -> int:
    return int(np.copysign(np.array(abs(value), np.float32).view(np.int32), value))


def element_probes(output: Output, accepts: Callable[[Array], bool], element: int) -> Iterator[Array]:
    """The stored output with one element moved: to each edge of what passes, and to special values."""
    stored, dtype = output.stored, output.dtype

    def holding(value: float) -> Array:
        values = stored.copy()
        values.flat[element] = round_float(np.array(value), dtype) if dtype.is_float else value
        return values

    right = stored.flat[element].item()
    if not dtype.is_float:
        for limit in (dtype.min, dtype.max):
            yield from both_sides_of_edge(accepts, holding, right, limit)
        return
    if not np.isnan(right):
        for limit in (-FLOAT32_INFINITY, FLOAT32_INFINITY):
            yield from both_sides_of_edge(accepts, lambda at: holding(float32_at(at)), position_of(right), limit)
    yield from map(holding, (0.0, -right, np.inf, np.nan))


def statistical_probes(output: Output, accepts: Callable[[Array], bool], signs: Array) -> list[Array]:
    """Dot products that are all off by one share of their bounds, at the edge of the limits on the errors together."""
    assert output.bounds is not None
    unit = signs * output.bounds.reshape(signs.shape) * 2.0 ** -(output.dtype.fraction_bits + 1) / 1024

    def moved(steps: int) -> Array:
        return round_float(output.stored + steps * unit, output.dtype).astype(output.dtype.storage)

    return both_sides_of_edge(accepts, moved, 0, 1 << 26)


def probes_of(output: Output, verifier: Verifier, random: np.random.Generator, elements: int) -> Iterator[Array]:
    def accepts(values: Array) -> bool:
        return verifier.accepts(output, values)

    shape, size = output.stored.shape, output.stored.size
    for element in random.choice(size, min(elements, size), replace=False):
        yield from element_probes(output, accepts, element)
    if output.entry["mode"] == "DOT_PRODUCT":
        for signs in (np.ones(shape), random.choice([-1, 1], shape)):
            yield from statistical_probes(output, accepts, signs)


def describe_change(output: Output, probe: Array) -> str:
    changed = np.flatnonzero((probe != output.stored) & ~(np.isnan(probe) & np.isnan(output.stored)))
    if len(changed) != 1:
        return f"{len(changed)} changed values"
    at = changed[0]
    return f"element {at} = {probe.flat[at].item()!r} for {output.precise.flat[at].item()!r}"


@click.command()
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--tools",
    type=click.Path(path_type=Path),
    envvar="OPSCOPE_TOSA_TOOLS",
    required=True,
    help="Arm's tosa_tools package.",
)
@click.option("--version", default="1.0", help="The tests are those of the corpus's folder tosa-VERSION.")
@click.option("--probes", default=20_000, help="Stops after this many.")
@click.option("--elements", default=8, help="How many elements of each output are moved.")
@click.option("--seed", default=1, help="Each seed gives other elements, and another order of tests.")
@click.option("--match", default="", help="Only tests whose path holds this text.")
def main(corpus: Path, tools: Path, version: str, probes: int, elements: int, seed: int, match: str) -> None:
    verifier, random = Verifier(tools), np.random.default_rng(seed)
    folders = sorted(file.parent for file in (corpus / f"tosa-{version}").rglob("desc.json") if match in str(file))
    asked, rejected, differing, left_out = Counter[str](), Counter[str](), Counter[str](), 0
    for output in (output for number in random.permutation(len(folders)) for output in outputs_of(folders[number])):
        mode, test = output.entry["mode"], output.report.case.name
        if not verifier.accepts(output, output.stored):
            print(f"{test}: left out, as Arm's verifier rejects the stored {output.name}")
            left_out += 1
            continue
        # An exact mode has one edge for all its elements, and most tests.
        for probe in probes_of(output, verifier, random, 1 if mode == "EXACT" else elements):
            accepted = verifier.accepts(output, probe)
            verdict = assess(output.report, {output.name: probe}, diagnose=False).verdicts[output.name]
            asked[mode] += 1
            rejected[mode] += int(not accepted)
            if verdict != ("pass" if accepted else "fail"):
                differing[mode] += 1
                print(f"{test}, {mode}: {describe_change(output, probe)}: opscope alone says {verdict}", flush=True)
        if asked.total() >= probes:
            break
    for mode, count in asked.most_common():
        print(f"{mode}: {count:,} probes, of which Arm rejects {rejected[mode]:,}; {differing[mode]:,} differ")
    print(f"{asked.total():,} probes; {differing.total():,} differ; {left_out:,} outputs left out")
    sys.exit(1 if differing or not asked else 0)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
