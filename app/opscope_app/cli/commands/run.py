"""opscope run"""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import click
from click import BadParameter

from opscope_app.cli import options
from opscope_app.cli.options import input_files
from opscope_app.cli.terminal import emit, progress_bar, say, say_totals, stop
from opscope_app.harness.lines import Line, RunJob
from opscope_app.harness.saving import folders_for
from opscope_app.harness.scheduling import results_of
from opscope_app.harness.walk import Shard, Walk
from opscope_app.harness.writing import Unwritable, refuse_overwrite
from opscope_app.present.reports.plain import explanation
from opscope_converters.discovery import Collection, load
from opscope_engine.execute.runtimes.execution import Engine

# A longer run lists only the cases that need attention.
_SHORT_RUN = 100


@click.command()
@options.paths
@options.json
@options.case
@click.option("--engine", type=click.Choice([*map(str, Engine)]), default="both", help="What computes the result.")
@options.inputs
@options.seed
@click.option("--save", type=options.PATH, metavar="DIR", help="Write the computed outputs here, as .npy.")
@options.jobs
@click.option("--shard", default="1/1", metavar="I/N", help="Run only the I-th of N parts, counting from 1.")
@click.option("--junit", type=options.PATH, metavar="FILE", help="Also write a JUnit XML report.")
@options.timeout
def run(
    paths: Sequence[str],
    json: bool,
    case: str | None,
    engine: str,
    inputs: Sequence[str],
    seed: int,
    save: Path | None,
    jobs: int | None,
    shard: str,
    junit: Path | None,
    timeout: float | None,
) -> None:
    """Check and run test cases, and judge each against what its file expects."""
    files, part = input_files(inputs), _shard(shard)
    statuses, exit_status = Counter[str](), 0
    if junit:
        from opscope_app.present.reports.junit import JunitReport

        refuse_overwrite(junit, [*paths, *(file.path for file in files.values())])
        _refuse_other_than_a_report(junit)
        junit_report = JunitReport()

    def lines() -> Iterator[Line]:
        nonlocal exit_status
        for path, folder in zip(paths, folders_for(paths), strict=True):
            walk = Walk(Collection.at(path), RunJob(engine, seed, files, save and save / folder), case, part)
            with progress_bar(len(walk.collection.files) > _SHORT_RUN) as progress:
                for line in results_of(walk, jobs, timeout, progress):
                    statuses[line.status] += 1
                    exit_status = max(exit_status, line.exit_status)
                    if junit:
                        junit_report.add(line)
                    yield line

    if json:
        for line in lines():
            emit(line.record())
    else:
        _print(lines(), statuses)
    if junit:
        junit_report.write(junit)
    if not statuses and case is not None and not any(entry.answers_to(case) for path in paths for entry in load(path)):
        stop(f"no case is called {case!r}")
    sys.exit(exit_status)


def _refuse_other_than_a_report(junit: Path) -> None:
    """Any file of a suite may be an input, so only an earlier report is replaced."""
    if junit.is_file():
        with junit.open("rb") as stream:
            start = stream.read(200)
        if start and b"<testsuite" not in start:
            raise Unwritable(f"{junit} holds something other than a JUnit report, and is not overwritten")


def _shard(text: str) -> Shard:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadParameter(f"{text!r} is not I/N with I from 1 to N", param_hint="--shard")
    return Shard(int(match[1]), int(match[2]))


def _print(lines: Iterator[Line], statuses: Counter[str]) -> None:
    first = list(islice(lines, _SHORT_RUN + 1))
    is_short, file = len(first) <= _SHORT_RUN, None
    for line in chain(first, lines):
        if not (is_short or line.exit_status or line.engines_agree is False):
            continue
        if line.file != file:
            say(file := line.file)
        is_plain_pass = line.status == "pass" and not line.findings and len(first) > 1
        say(line.case, status=line.status)
        notes = line.notes if len(first) == 1 else ()
        saved = [f"{name} is saved as {path}" for name, path in (line.outputs or {}).items()]
        for row in (*([] if is_plain_pass else [f"{line.summary}."]), *explanation(line), *notes, *saved):
            say(f"{'':12}{row}")
    say_totals(statuses)
