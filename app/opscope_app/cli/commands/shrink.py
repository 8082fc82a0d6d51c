"""opscope shrink"""

import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from opscope_app.cli import options
from opscope_app.cli.options import one_report
from opscope_app.cli.terminal import emit, say, stop
from opscope_app.harness import shrinking
from opscope_app.harness.backends.specs import open_backend
from opscope_app.harness.shrinking.saving import refuse_used_folder, save_shrunk
from opscope_app.present.reports.bug_report import bug_report, failure_lines, need_lines, outline, size_text


@click.command()
@options.file
@options.backend(required=True)
@click.option("-o", "--out", type=options.PATH, required=True, metavar="DIR", help="A new or empty folder.")
@options.python
@options.case
@options.inputs
@options.seed
@options.timeout
@click.option("--max-runs", type=click.IntRange(1), default=1000, metavar="N", help="Stop after N runs [1000].")
@click.option("--max-seconds", type=click.FloatRange(0), metavar="SECONDS", help="Start no run after this time.")
@options.json
def shrink(
    file: str,
    backend: str,
    out: Path,
    python: str | None,
    case: str | None,
    inputs: Sequence[str],
    seed: int,
    timeout: float | None,
    max_runs: int,
    max_seconds: float | None,
    json: bool,
) -> None:
    """Cut a case that a backend fails down to one operator and a few numbers, and say what the failure needs."""
    with open_backend(backend, timeout=timeout, python=python) as live:
        entry, report = one_report(file, case, inputs, seed, json=json)
        refuse_used_folder(out)
        limits, on_step = shrinking.Limits(max_runs, max_seconds), (lambda step: None) if json else _say_step
        try:
            shrunk = shrinking.shrink(report, live, origin=entry.file, limits=limits, on_step=on_step)
        except shrinking.DoesNotFail as error:
            if json:
                verdict = {"verdict": str(error.ruling.verdict), "summary": error.ruling.summary}
                emit({"file": entry.file, "case": entry.name, "path": None, "runs": error.runs, **verdict})
            stop(str(error), 1)
    saved = save_shrunk(shrunk, out, entry.file, bug_report)
    if json:
        paths = {"path": str(saved.test), "actual": str(saved.actual), "report": str(saved.report)}
        emit({"file": entry.file, "case": entry.name, **paths, **shrunk.record()})
    else:
        written = f"Wrote {saved.test}, with the backend's answer in {saved.actual} and a report in {saved.report}."
        say("\n".join([*outline(shrunk), *failure_lines(shrunk), *need_lines(shrunk), written]))
    if shrunk.is_interrupted:
        sys.exit(128 + signal.SIGINT)


def _say_step(step: shrinking.Step) -> None:
    say(f"run {step.runs:>4}  {size_text(step.size):<34}  {step.change}")
