"""opscope triage"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from opscope_app.cli import options, suite_options
from opscope_app.cli.suite_options import check_report_target
from opscope_app.cli.terminal import emit, progress_bar, say, say_totals, stop, warn
from opscope_app.harness.backends.backend import Backend
from opscope_app.harness.backends.specs import open_backend
from opscope_app.harness.baseline import Baseline
from opscope_app.harness.causes import grouped, headline, settle_in_turn
from opscope_app.harness.outputs import Outputs
from opscope_app.harness.saving import folders_for
from opscope_app.harness.scheduling import results_of
from opscope_app.harness.triage import LiveTriageJob, Triage, TriageJob, TriageLine, exit_status
from opscope_app.harness.walk import WHOLE, Shard, Walk
from opscope_app.harness.writing import write_whole
from opscope_app.present.reports.triage_text import change_rows, group_rows, not_run_rows, search_rows
from opscope_converters import load
from opscope_converters.discovery import Collection
from opscope_converters.io.files import on_disk
from opscope_engine.ir.wording import counted


@click.command()
@options.paths
@click.option("--actual", metavar="DIR", help="The backend's outputs, in folders like the suite's.")
@options.backend()
@options.python
@options.seed
@click.option("--keep", type=options.PATH, metavar="DIR", help="Keep the backend's job folders here.")
@options.supports
@click.option("--baseline", metavar="FILE", help="An earlier `triage --json`. Only new and changed failures exit 1.")
@options.complete
@options.atol
@options.rtol
@options.ulp
@options.json
@suite_options.junit
@click.option("--html", type=options.PATH, metavar="FILE", help="Also write one page with every group and case.")
@options.case
@suite_options.shard
@options.jobs
@options.timeout
def triage(
    paths: Sequence[str],
    actual: str | None,
    backend: str | None,
    python: str | None,
    seed: int,
    keep: Path | None,
    supports: frozenset[str] | None,
    baseline: str | None,
    json: bool,
    junit: Path | None,
    html: Path | None,
    case: str | None,
    shard: Shard,
    jobs: int | None,
    timeout: float | None,
    **judging: Any,
) -> None:
    """Judge a backend on a whole suite, and group its failures by cause."""
    if (actual is None) == (backend is None):
        raise click.UsageError("give either --actual DIR or --backend SPEC")
    if actual is not None and (keep or python):
        raise click.UsageError("--keep and --python go with --backend")
    _check_targets(paths, baseline, keep, junit, html)
    earlier = None if baseline is None else Baseline(on_disk(baseline))
    source = _open_outputs(str(actual)) if backend is None else open_backend(backend, timeout=timeout, python=python)
    live = source if isinstance(source, Backend) else None
    if live:
        live.start()  # one that cannot be loaded is said once, and not for each case
        click.get_current_context().call_on_close(live.close)

    def job_for(suite: Collection, folder: str) -> Triage:
        if isinstance(source, Collection):
            return TriageJob(Outputs(source, suite, folder), options=judging, supports=supports)
        completely = judging | {"complete": True}  # a live backend was asked for every output
        return LiveTriageJob(source, seed, keep and keep / folder, options=completely, supports=supports)

    def judge_all() -> Iterator[TriageLine]:
        for suite, folder in zip(map(Collection.at, paths), folders_for(paths), strict=True):
            walk = Walk(suite, job_for(suite, folder), case, shard, live)
            with progress_bar(live is not None or len(suite.files) > 1) as progress:
                yield from results_of(walk, jobs, None if live else timeout, progress)

    lines = list[TriageLine]()
    for settled in settle_in_turn(judge_all()):
        lines.append(line := replace(settled, change=earlier.change_of(settled, paths)) if earlier else settled)
        if json:
            emit(line.record())
    if not lines and case is not None and not any(entry.answers_to(case) for path in paths for entry in load(path)):
        stop(f"no case is called {case!r}")
    is_whole = case is None and shard == WHOLE
    remarks = list(search_rows(lines, source, is_whole=is_whole)) if isinstance(source, Collection) else []
    if earlier and is_whole:
        remarks += not_run_rows(earlier.cases_not_run(lines, paths))
    if not json:
        _print(lines, remarks)
    elif lines and not any(line.is_judged for line in lines):
        warn("\n".join(["nothing was judged.", *remarks]))
    elif remarks:
        warn("\n".join(remarks))
    _write_reports(lines, junit, html, f"{' '.join(paths)} on {backend or actual}", remarks)
    sys.exit(exit_status(lines))


def _open_outputs(actual: str) -> Collection:
    outputs = Collection.at(actual)
    if outputs.problem or outputs.is_lone:
        stop(str(outputs.problem or f"{actual} is no folder or archive; for one tensor, use `opscope compare`"))
    return outputs


def _check_targets(
    paths: Sequence[str], baseline: str | None, keep: Path | None, junit: Path | None, html: Path | None
) -> None:
    """Before the run, which may take all night."""
    inputs = [*paths, *filter(None, [baseline])]
    if junit and junit == html:
        raise click.UsageError("--junit and --html name the same file")
    if junit:
        check_report_target(junit, "a JUnit report", b"<testsuite", inputs)
    if html:
        check_report_target(html, "a triage's page", b"<title>opscope triage", inputs)
    if keep and any(keep.resolve().is_relative_to(Path(path).resolve()) for path in paths):
        stop(f"{keep} lies within the suite, where the next run would take its jobs for tests; choose another place")


def _print(lines: Sequence[TriageLine], remarks: Sequence[str]) -> None:
    if lines:
        say(headline(lines))
    for group in grouped(lines):
        say()
        say(f"{group.title} ({counted(len(group.members), 'case')})", status=group.kind)
        for row in group_rows(group):
            say(f"{'':12}{row}")
    for rows in filter(None, (remarks, list(change_rows(lines)))):
        say("\n".join(["", *rows]))
    say()
    say_totals(Counter(line.status for line in lines))


def _write_reports(
    lines: Sequence[TriageLine], junit: Path | None, html: Path | None, subject: str, remarks: Sequence[str]
) -> None:
    if junit:
        from opscope_app.present.reports.junit import JunitReport  # like the next, slow to import

        report = JunitReport()
        for line in lines:
            report.add_triaged(line)
        report.write(junit)
    if html:
        from opscope_app.present.reports.triage_page import triage_page

        write_whole(html, triage_page(lines, subject, remarks))
