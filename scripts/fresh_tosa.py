"""Makes fresh TOSA cases with Arm's tosa-tools package, and compares opscope with Arm's model and verifier on them.

tosa-tools pins old versions of NumPy and ml_dtypes, so install it in a virtual environment of its own:

    python -m venv arm && arm/bin/pip install tosa-tools
    python scripts/fresh_tosa.py --tools arm/bin --version 1.1 --seed 7
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from opscope_converters import load
from opscope_converters.io.bit_packing import to_npy_elements
from opscope_engine import Report, assess, run
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.rounding import round_float
from opscope_engine.judge.judging import Judge
from opscope_engine.judge.report import Verdict
from opscope_engine.judge.sentence import verdict_sentence

OUTCOMES = {0: Outcome.VALID, 1: Outcome.UNPREDICTABLE, 2: Outcome.ERROR}
WITHOUT_CASES = {"CONST_SHAPE", "CUSTOM", "VARIABLE", "VARIABLE_READ", "VARIABLE_WRITE"}
# The modes whose bounds 1.1 adds or changes. Its casts to blocks are probed too.
PROBED_MODES = ("FROM_BLOCK", "REDUCE_PRODUCT", "DOT_PRODUCT")

# Some tensors that are judged together, by their names: one, or values and then their scales.
Results = Mapping[str, Array]


@dataclass(frozen=True)
class Tools:
    python: Path
    package: Path

    @staticmethod
    def find(folder: Path | None) -> "Tools":
        generator = shutil.which("tosa_verif_build_tests", path=folder)
        if generator is None:
            raise click.BadParameter(f"tosa_verif_build_tests is not in {folder or 'PATH'}", param_hint="--tools")
        python = Path(generator).resolve().parent / "python"
        asked = [str(python), "-c", "import tosa_tools; print(tosa_tools.__path__[0])"]
        return Tools(python, Path(subprocess.check_output(asked, text=True).strip()))

    def generate(
        self, ops: Sequence[str], version: str, seed: int, counts: tuple[int, int], folder: Path
    ) -> list[Path]:
        library = next((self.package / "tosa_reference_model").glob("libtosa_reference_generate_lib.*"))
        arguments = map(str, (version, library, folder, seed, *counts, *ops))
        subprocess.run([self.python, Path(__file__).with_name("draw_tosa_tests.py"), *arguments], check=True)
        return sorted(descriptor.parent for descriptor in folder.rglob("desc.json"))

    def run_native(self, program: str, case: Path, *options: str | Path) -> int:
        """With no PATH, since the model starts a debugger on an error if it finds one."""
        command = [self.package / "bin" / program, "--test_desc", case / "desc.json", *options]
        return subprocess.run(command, capture_output=True, env={"PATH": "", "OMP_NUM_THREADS": "1"}).returncode

    def run_model(self, case: Path, *options: str | Path) -> Outcome | None:
        settings = ("--tosa_level", "EIGHTK", "--operator_fbs", self.package / "bin" / "tosa.fbs")
        return OUTCOMES.get(self.run_native("tosa_reference_model", case, *settings, *options))


class Verifier:
    """Arm's verifier, for one valid case."""

    def __init__(self, tools: Tools, case: Path, report: Report) -> None:
        self.tools, self.case, self.tensors = tools, case, report.case.graph.entry.tensors
        descriptor = json.loads((case / "desc.json").read_text())
        self.modes = descriptor.get("meta", {}).get("compliance", {}).get("tensors", {})
        self.files = dict(zip(descriptor["ofm_name"], descriptor["ofm_file"], strict=True))
        for name, file in list(self.files.items()):
            if scale := self.tensors[name].scale:
                self.files[scale] = f"{file.removesuffix('.npy')}_scale.npy"
        (case / "precise").mkdir()
        tools.run_model(case, "--precise_mode=1", "--output_dir", case / "precise")

    def groups(self, outputs: Results) -> Iterator[Results]:
        scales = {name: mode.get("scale_tensor_name") for name, mode in self.modes.items()}
        for name in (name for name in self.modes if name not in scales.values()):
            yield {each: outputs[each] for each in (name, scales[name]) if each}

    def accepts(self, results: Results) -> bool:
        first = next(iter(results))
        for name, values in results.items():
            dtype = self.tensors[name].dtype
            stored = to_npy_elements(values, dtype) if dtype and dtype.is_float else values
            np.save(self.case / f"given-{self.files[name]}", stored)
        options: list[str | Path] = ["--ofm_name", first]
        for option, prefix in (("--imp_result_file", "given-"), ("--ref_result_file", "precise/")):
            options += [option, ",".join(str(self.case / (prefix + self.files[name])) for name in results)]
        if (bounds := self.case / "precise" / f"bounds_{self.files[first]}").exists():
            options += ["--bnd_result_file", bounds]
        return self.tools.run_native("tosa_verify", self.case, *options) == 0


def differences(tools: Tools, case: Path, tally: Counter[str]) -> Iterator[str]:
    """The model leaves its results in the case's folder, where opscope then finds them as the expected ones."""
    reference = tools.run_model(case)
    opened = next(iter(load(str(case / "test.tosa")))).open()
    report = opened if isinstance(opened, Report) else run(opened)
    tally[f"{reference or 'crashing'} for the model"] += 1
    if report.outcome is not reference:
        yield f"the model says {reference or 'nothing, and crashes'}; opscope: {verdict_sentence(report)}"
    elif report.disagreements:
        yield "onnxruntime and NumPy disagree"
    elif reference is not report.case.expected.outcome:
        tally["where the model and opscope agree, against the generator"] += 1
    elif reference is Outcome.VALID:
        tally["wholly on onnxruntime"] += report.engine == "onnxruntime"
        yield from differences_in_values(Verifier(tools, case, report), report, tally)
    elif report.verdict is not Verdict.PASS:
        yield verdict_sentence(report)
    else:
        tally["with the named rule first"] += report.findings[0].rule == report.case.expected.rule


def differences_in_values(verifier: Verifier, report: Report, tally: Counter[str]) -> Iterator[str]:
    if report.verdict is not Verdict.PASS:
        if report.comparisons and not all(map(verifier.accepts, verifier.groups(report.case.expected.outputs))):
            tally["where the model's own result fails, for Arm's verifier as for opscope"] += 1
        else:
            yield verdict_sentence(report)
        return
    for results in verifier.groups(report.outputs):
        name = next(iter(results))
        mode = verifier.modes[name]["mode"]
        if not verifier.accepts(results):
            yield f"Arm's verifier rejects opscope's {name}"
        elif report.case.graph.version >= "1.1" and (mode in PROBED_MODES or (mode == "ULP" and len(results) == 2)):
            for description, probe in probes(report, results, random.Random(verifier.case.name)):
                is_accepted = assess(report, probe, diagnose=False).verdict != "fail"
                tally[f"probes that opscope {'accepts' if is_accepted else 'rejects'}"] += 1
                if is_accepted != verifier.accepts(probe):
                    yield f"only {'opscope' if is_accepted else 'the verifier'} accepts {name} with {description}"


def probes(report: Report, right: Results, choose: random.Random) -> Iterator[tuple[str, Results]]:
    """Results in which one element is the last that opscope accepts or the first that it does not, and cruder ones."""
    (name, values), *scales = right.items()
    dtype, place = report.case.graph.entry.tensors[name].dtype, choose.randrange(values.size)
    assert dtype
    for scale_name, exact in scales:
        for factor in (0.25, 0.5, 2, 4, np.nan):
            scale = with_element(exact, place // BLOCK_SIZE, exact.flat[place // BLOCK_SIZE] * factor)
            scale = round_float(scale, report.case.graph.entry.tensors[scale_name].dtype or dtype)
            with np.errstate(all="ignore"):
                rescaled = round_float(values * np.repeat(exact / scale, BLOCK_SIZE, axis=-1), dtype)
            yield f"a scale times {factor}", {name: rescaled, scale_name: scale}
    halved = np.where(np.arange(values.size).reshape(values.shape) < values.size // 2, values, 0)
    yield "its second half zero", {**right, name: halved}
    edges = [edge for side in (dtype.min, dtype.max) for edge in around_edge(report, name, place, dtype, side)]
    for value in (*edges, *round_float(np.array([0, np.nan, np.inf, -np.inf]), dtype)):
        yield f"{value} at {place}", {**right, name: with_element(values, place, value)}


def around_edge(report: Report, name: str, place: int, dtype: DType, side: float) -> tuple[float, ...]:
    """Two neighbouring values toward `side`, of which opscope accepts only the first. It bisects."""
    tolerance, right = Judge(report).tolerance(name), report.outputs[name]
    inside, outside = float(right.flat[place]), side
    while (middle := float(round_float(np.array((inside + outside) / 2), dtype))) not in (inside, outside):
        if not np.isfinite(middle):
            return ()
        if tolerance.compare(right, with_element(right, place, middle)).passed:
            inside = middle
        else:
            outside = middle
    return inside, outside


def with_element(values: Array, place: int, value: float) -> Array:
    changed = np.array(values)
    changed.flat[place] = value
    return changed


@click.command()
@click.option("--tools", type=click.Path(path_type=Path), help="The folder of tosa-tools' commands, if not on PATH.")
@click.option("--version", type=click.Choice(["1.0", "1.1"]), default="1.0", help="1.1 is the tools' draft.")
@click.option("--seed", default=1, help="Each seed gives other cases.")
@click.option("--each", default=16, help="At most this many valid cases an operator, and half as many ERRORIF ones.")
@click.option("--op", multiple=True, help="Only this operator; may be repeated.")
@click.option("--keep", type=click.Path(path_type=Path), help="Copies the cases that differ into this folder.")
def main(tools: Path | None, version: str, seed: int, each: int, op: tuple[str, ...], keep: Path | None) -> None:
    arm, tally, differing = Tools.find(tools), Counter[str](), 0
    known = {name for name, cls in dialect_named("tosa").operators.items() if version in cls.versions}
    with tempfile.TemporaryDirectory() as folder:
        cases = arm.generate(op or sorted(known - WITHOUT_CASES), version, seed, (each, -(-each // 2)), Path(folder))
        for case in cases:
            if found := list(differences(arm, case, tally)):
                differing += 1
                print("\n".join(f"{case.name}: {difference}" for difference in found), flush=True)
                if keep:
                    shutil.copytree(case, keep / case.name, dirs_exist_ok=True)
    counts = ", ".join(f"{count:,} {what}" for what, count in tally.most_common())
    print(f"{len(cases):,} cases: {counts}; {differing:,} differ")
    sys.exit(1 if differing or not cases else 0)


if __name__ == "__main__":
    main()
