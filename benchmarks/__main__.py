"""Runs the chosen parts and prints their rows as a Markdown table."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pytest

from benchmarks.parts import PARTS, Bench, Row

PEER_HELP = "The native tosa_reference_model, in tosa_tools/bin of the tosa-tools wheel."


@click.command()
@click.option("--peer", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path), help=PEER_HELP)
@click.option("--part", type=click.Choice(PARTS), multiple=True, help="May be repeated. By default, all.")
def main(peer: Path | None, part: Sequence[str]) -> None:
    """Exits with 1 if a figure misses what it must reach, or could not be measured."""
    holds = True
    print("| work | measured | must | aim | detail |\n|---|---|---|---|---|")
    with TemporaryDirectory(prefix="opscope-benchmarks-") as scratch:
        # An installed program has its bytecode, so each part warms up before it times a process.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command line has it, and as the peer runs
        for name in part or PARTS:
            (folder := Path(scratch, name)).mkdir()
            try:
                for row in import_module(f"benchmarks.{name}").measure(Bench(folder, peer)):
                    holds &= row.reaches(row.must)
                    print(_line(row), flush=True)
            except pytest.skip.Exception as lack:
                holds = False
                print(f"| {name} | not measured | | | {lack} |", flush=True)
    sys.exit(0 if holds else 1)


def _line(row: Row) -> str:
    def target(value: float | None) -> str:
        bound = "≥" if row.more_is_better else "≤"
        return "" if value is None else f"{bound} {value:g}" + ("" if row.reaches(value) else " (missed)")

    measured = f"{float(f'{row.measured:.3g}'):g} {row.unit}"
    return f"| {row.work} | {measured} | {target(row.must)} | {target(row.aim)} | {row.detail} |"


if __name__ == "__main__":
    main()
