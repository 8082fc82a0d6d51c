"""Makes fresh TOSA 1.0 cases with Arm's tosa-tools package, and compares opscope with Arm's reference model on them.

tosa-tools pins old versions of NumPy and ml_dtypes, so install it in a virtual environment of its own:

    python -m venv arm && arm/bin/pip install tosa-tools
    python scripts/fresh_tosa.py --tools arm/bin --seed 7
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from opscope_converters import load
from opscope_engine import Report, run
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.dtypes import FLOAT8_E5M2, Array, DType
from opscope_engine.judge.report import Verdict
from opscope_engine.judge.sentence import verdict_sentence

OUTCOMES = {0: Outcome.VALID, 1: Outcome.UNPREDICTABLE, 2: Outcome.ERROR}
WITHOUT_CASES = {"CONST_SHAPE", "CUSTOM", "VARIABLE", "VARIABLE_READ", "VARIABLE_WRITE"}
# Left to itself, the generator also uses the extensions of later versions.
EXTENSIONS = [
    f"tosa-ext-{name}"
    for name in "bf16 controlflow doubleround dynamic fft fp8e4m3 fp8e5m2 inexactround int16 int4 variable".split()
]
# The generator lists every combination of attributes before it selects among them, so these keep it quick.
SMALL = "--tensor-dim-range 1,9 --max-batch-size 2 --max-resize-output-dim 64 --num-rand-permutations 3".split()


@dataclass(frozen=True)
class Tools:
    generator: Path
    package: Path

    @staticmethod
    def found(folder: Path | None) -> "Tools":
        generator = shutil.which("tosa_verif_build_tests", path=folder)
        if generator is None:
            raise click.BadParameter(f"tosa_verif_build_tests is not in {folder or 'PATH'}", param_hint="--tools")
        python = Path(generator).resolve().parent / "python"
        asked = [python, "-c", "import tosa_tools; print(tosa_tools.__path__[0])"]
        return Tools(Path(generator), Path(subprocess.check_output(asked, text=True).strip()))

    def generate(self, op: str, kind: str, seed: int, folder: Path) -> list[Path]:
        library = next((self.package / "tosa_reference_model").glob("libtosa_reference_generate_lib.*"))
        chosen = ["--filter", rf"^{op.lower()}(_\d.*|_const|_binary)?$", "--test-type", kind, "--seed", str(seed)]
        selection = ["--test-selection-criteria", "default", "--maximum-tests", "2"]
        command = [self.generator, "--tosa-version", "1.0", "--generate-lib-path", library, "-o", folder]
        subprocess.run(
            [*command, *chosen, *selection, *SMALL, "--extension", *EXTENSIONS], capture_output=True, check=True
        )
        return sorted(descriptor.parent for descriptor in folder.rglob("desc.json"))

    def native(self, program: str, case: Path, *options: str | Path) -> int:
        """With no PATH, since the model starts a debugger on an error if it finds one."""
        command = [self.package / "bin" / program, "--test_desc", case / "desc.json", *options]
        return subprocess.run(command, capture_output=True, env={"PATH": "", "OMP_NUM_THREADS": "1"}).returncode

    def model(self, case: Path, *options: str | Path) -> Outcome | None:
        schema = self.package / "bin" / "tosa.fbs"
        code = self.native("tosa_reference_model", case, "--tosa_level", "EIGHTK", "--operator_fbs", schema, *options)
        return OUTCOMES.get(code)


def differences(tools: Tools, case: Path, tally: Counter[str]) -> Iterator[str]:
    """The model leaves its results in the case's folder, where opscope then finds them as the expected ones."""
    reference = tools.model(case)
    opened = next(iter(load(str(case / "test.tosa")))).open()
    report = opened if isinstance(opened, Report) else run(opened)
    tally[f"{reference or 'crashing'} for the model"] += 1
    if report.outcome is not reference:
        yield f"the model says {reference or 'nothing, and crashes'}; opscope: {verdict_sentence(report)}"
    elif report.disagreements:
        yield "onnxruntime and NumPy disagree"
    elif reference is Outcome.VALID and report.verdict is Verdict.FAIL and any(rejected(tools, case, None)):
        tally["where the model's own result fails, for Arm's verifier as for opscope"] += 1
    elif reference is not Outcome.UNPREDICTABLE and report.verdict is not Verdict.PASS:
        yield verdict_sentence(report)
    elif reference is Outcome.VALID:
        yield from (f"Arm's verifier rejects opscope's {name}" for name in rejected(tools, case, report))
    elif reference is Outcome.ERROR:
        tally["with the named rule first"] += report.findings[0].rule == report.case.expected.rule


def rejected(tools: Tools, case: Path, report: Report | None) -> Iterator[str]:
    """The outputs that Arm's verifier rejects: opscope's, or without a report the model's own."""
    descriptor: dict[str, Any] = json.loads((case / "desc.json").read_text())
    precise = case / "precise"
    precise.mkdir(exist_ok=True)
    tools.model(case, "--precise_mode=1", "--output_dir", precise)
    for name, file in zip(descriptor["ofm_name"], descriptor["ofm_file"], strict=True):
        result, bounds = case / (f"opscope-{file}" if report else file), precise / f"bounds_{file}"
        if report:
            np.save(result, as_stored(report.outputs[name], report.case.graph.entry.tensors[name].dtype))
        options = ["--ofm_name", name, "--imp_result_file", result, "--ref_result_file", precise / file]
        if tools.native("tosa_verify", case, *options, *(["--bnd_result_file", bounds] if bounds.exists() else [])):
            yield name


def as_stored(values: Array, dtype: DType | None) -> Array:
    if dtype is None or not dtype.is_float:
        return values
    narrow = values.astype(dtype.float_format)
    return narrow.view(np.uint8) if dtype is FLOAT8_E5M2 else narrow


@click.command()
@click.option("--tools", type=click.Path(path_type=Path), help="The folder of tosa-tools' commands, if not on PATH.")
@click.option("--seed", default=1, help="Each seed gives other cases.")
@click.option("--each", default=50, help="At most this many valid, and as many ERRORIF, cases an operator.")
@click.option("--op", multiple=True, help="Only this operator; may be repeated.")
@click.option("--keep", type=click.Path(path_type=Path), help="Copies the cases that differ into this folder.")
def main(tools: Path | None, seed: int, each: int, op: tuple[str, ...], keep: Path | None) -> None:
    arm, tally = Tools.found(tools), Counter[str]()
    known = [name for name, cls in dialect_named("tosa").operators.items() if "1.0" in cls.versions]
    for name in op or sorted(set(known) - WITHOUT_CASES):
        for kind in ("positive", "negative"):
            with tempfile.TemporaryDirectory() as folder:
                cases = arm.generate(name, kind, seed, Path(folder))
                for case in random.Random(seed).sample(cases, min(each, len(cases))):
                    found = list(differences(arm, case, tally))
                    tally.update(["cases", *["cases differ"] * bool(found)])
                    for difference in found:
                        print(f"{case.name}: {difference}", flush=True)
                    if found and keep:
                        shutil.copytree(case, keep / case.name, dirs_exist_ok=True)
        click.echo(f"{name}: {tally['cases']:,} cases so far", err=True)
    differing = tally.pop("cases differ", 0)
    print(", ".join(f"{count:,} {what}" for what, count in tally.most_common()) + f"; {differing:,} differ")
    sys.exit(1 if differing or not tally["cases"] else 0)


if __name__ == "__main__":
    main()
