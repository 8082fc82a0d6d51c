"""opscope run"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import click

from opscope_app.cli import options, suite_options
from opscope_app.cli.options import input_files
from opscope_app.cli.suite_options import check_report_target
from opscope_app.cli.terminal import emit, progress_bar, say, say_totals, stop
from opscope_app.harness.lines import Line, RunJob
from opscope_app.harness.saving import folders_for
from opscope_app.harness.scheduling import results_of
from opscope_app.harness.walk import Shard, Walk
from opscope_app.present.reports.plain import explanation
from opscope_converters.discovery import Collection, load
from opscope_engine.execute.runtimes.execution import Engine
from opscope_engine.ir.wording import counted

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
@click.option("--intermediates", is_flag=True, help="With --save, write every tensor that an operator computes.")
@options.jobs
@suite_options.shard
@suite_options.junit
@options.timeout
def run(
    paths: Sequence[str],
    json: bool,
    case: str | None,
    engine: str,
    inputs: Sequence[str],
    seed: int,
    save: Path | None,
    intermediates: bool,
    jobs: int | None,
    shard: Shard,
    junit: Path | None,
    timeout: float | None,
) -> None:
    """Check and run test cases, and judge each against what its file expects."""
    if intermediates and not save:
        raise click.UsageError("--intermediates goes with --save DIR")
    files = input_files(inputs)
    statuses, exit_status = Counter[str](), 0
    if junit:
        from opscope_app.present.reports.junit import JunitReport

        check_report_target(junit, "a JUnit report", b"<testsuite", [*paths, *(file.path for file in files.values())])
        junit_report = JunitReport()

    def lines() -> Iterator[Line]:
        nonlocal exit_status
        for path, folder in zip(paths, folders_for(paths), strict=True):
            job = RunJob(engine, seed, files, save and save / folder, intermediates)
            walk = Walk(Collection.at(path), job, case, shard)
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
        if line.intermediates:
            saved.append(f"Saved there too: {counted(len(line.intermediates), 'intermediate tensor')}")
        for row in (*([] if is_plain_pass else [f"{line.summary}."]), *explanation(line), *notes, *saved):
            say(f"{'':12}{row}")
    say_totals(statuses)
