"""opscope triage"""

import sys
from collections import Counter
from collections.abc import Sequence

import click

from opscope_app.cli import options
from opscope_app.cli.terminal import emit, progress_bar, say, say_totals, stop
from opscope_app.harness.causes import grouped, headline
from opscope_app.harness.outputs import Outputs
from opscope_app.harness.saving import folders_for
from opscope_app.harness.scheduling import results_of
from opscope_app.harness.triage import TriageJob, TriageLine
from opscope_app.harness.walk import Walk
from opscope_converters.discovery import Collection
from opscope_engine.ir.wording import counted

_MOST_LISTED = 10


@click.command()
@options.paths
@click.option("--actual", required=True, metavar="DIR", help="The backend's outputs, in folders like the suite's.")
@options.json
@options.case
@options.jobs
@options.timeout
def triage(
    paths: Sequence[str], actual: str, json: bool, case: str | None, jobs: int | None, timeout: float | None
) -> None:
    """Judge a backend's outputs for a whole suite, and group its failures by cause."""
    outputs, lines = Collection.at(actual), list[TriageLine]()
    if outputs.problem or outputs.is_lone:
        stop(str(outputs.problem or f"{actual} is no folder or archive; for one tensor, use `opscope compare`"))
    for suite, folder in zip(map(Collection.at, paths), folders_for(paths), strict=True):
        with progress_bar(len(suite.files) > 1) as progress:
            walk = Walk(suite, TriageJob(Outputs(outputs, suite, folder)), case)
            for line in results_of(walk, jobs, timeout, progress):
                lines.append(line)
                if json:
                    emit(line.record())
    if not lines:
        stop(f"no case is called {case!r}")
    if not json:
        _print(lines)
    sys.exit(max(line.exit_status for line in lines))


def _print(lines: Sequence[TriageLine]) -> None:
    say(headline(lines))
    for group in grouped(lines):
        say()
        say(f"{group.title} ({counted(len(group.members), 'case')})", status=group.kind)
        for line in [group.smallest] if group.is_failure else group.members[:_MOST_LISTED]:
            say(f"{'':12}{'smallest: ' * group.is_failure}{line.file}, {line.case}")
            if group.kind != "missing":
                say(f"{'':14}{line.summary}.")
        if not group.is_failure and len(group.members) > _MOST_LISTED:
            say(f"{'':12}and {len(group.members) - _MOST_LISTED:,} more, which --json lists")
    say()
    say_totals(Counter(line.status for line in lines))
