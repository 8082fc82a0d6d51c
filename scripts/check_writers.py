"""Writes every TOSA case of the corpus in each form, reads it again, and lists those that are then another case.

python -m scripts.check_writers --arm
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from opscope_app.harness.exporting import case_as_run
from opscope_converters import load
from opscope_engine.ir.errors import Unsupported
from tests.converters.tosa.round_trip import NAMES, contents, rewritten
from tests.shared import arm_tools, corpus, index

SETS = ("tosa-0.40", "tosa-0.60", "tosa-0.80", "tosa-1.0", "tosa-1.1", "tosa-mlir")


def arm_accepts(graph: Path) -> bool:
    command = [arm_tools() / "bin/tosa_reference_model", "--test_desc", graph.with_name("desc.json")]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


@click.command()
@click.argument("sets", nargs=-1, type=click.Choice(SETS))
@click.option("--every", default=1, help="Takes only every N-th case.")
@click.option("--arm", is_flag=True, help="Also runs each valid .tosa from 1.0 on with Arm's reference model.")
def main(sets: tuple[str, ...], every: int, arm: bool) -> None:
    tally = Counter[tuple[str, str]]()
    for name in sets or SETS:
        for line in index(name)[::every]:
            report = next(load(corpus(name) / line["path"])).run(engine="numpy")
            case = case_as_run(report)
            for file_name in NAMES:
                with tempfile.TemporaryDirectory() as folder:
                    try:
                        is_same = contents(rewritten(case, Path(folder), file_name)) == contents(case)
                        result = "the same" if is_same else "DIFFERENT"
                    except Unsupported:
                        result = "REFUSED" if report.outcome == "valid" else "an invalid graph that it cannot state"
                    results = [result]
                    if arm and file_name == "test.tosa" and report.outcome == "valid" and case.graph.version >= "1.0":
                        results.append("run by Arm" if arm_accepts(Path(folder) / file_name) else "REJECTED BY ARM")
                for result in results:
                    tally[file_name, result] += 1
                    if result.isupper():
                        print(f"{name}/{line['path']} as {file_name}: {result}", flush=True)
    for (file_name, result), count in sorted(tally.items()):
        print(f"{file_name}: {count:,} {result}")
    sys.exit(any(result.isupper() for _, result in tally))


if __name__ == "__main__":
    main()
