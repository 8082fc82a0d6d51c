"""opscope compare"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

import click

from opscope_app.cli import options
from opscope_app.cli.deadline import Deadline
from opscope_app.cli.options import actual_files, one_report
from opscope_app.cli.terminal import emit, progress_bar, say, stop
from opscope_app.harness.actuals import Matching, match_actuals
from opscope_app.harness.backends.job import read_outcome
from opscope_app.harness.backends.specs import open_backend
from opscope_app.harness.scheduling import DEFAULT_TIMEOUT
from opscope_app.harness.triage import TriageLine, exit_status
from opscope_engine import Assessment, assess_answer
from opscope_engine.explain.assess import explain
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.assessing import judge_backend
from opscope_engine.judge.outcomes import BackendOutcome
from opscope_engine.judge.user_tolerance import UserRule

_MOST_LISTED = 8


@click.command()
@options.file
@options.actual()
@options.backend()
@options.python
@options.seed
@options.supports
@options.by_position
@options.case
@options.inputs
@options.complete
@options.atol
@options.rtol
@options.ulp
@click.option("--no-probes", is_flag=True, help="Run the backend only once, and not again to settle the cause.")
@click.option(
    "--separating-test", type=options.PATH, metavar="DIR", help="Write a test that tells several causes apart."
)
@options.timeout
@options.json
def compare(
    file: str,
    actual: Sequence[str],
    backend: str | None,
    python: str | None,
    seed: int,
    supports: frozenset[str] | None,
    by_position: bool,
    case: str | None,
    inputs: Sequence[str],
    complete: bool,
    atol: float | None,
    rtol: float | None,
    ulp: float | None,
    no_probes: bool,
    separating_test: Path | None,
    timeout: float | None,
    json: bool,
) -> None:
    """Judge a backend's tensors, and name the mistake that would produce them."""
    if bool(actual) == (backend is not None):
        raise click.UsageError("give either --actual [TENSOR=]PATH or --backend SPEC")
    if backend is not None and separating_test:
        raise click.UsageError("--separating-test goes with --actual; a --backend is asked directly")
    if backend is None and supports is not None:
        raise click.UsageError("--supports goes with --backend")
    if backend is not None:
        with open_backend(backend, timeout=timeout, python=python) as live:
            entry, report = one_report(file, case, inputs, seed, json=json)
            line = TriageLine(entry.file, entry.name, needs_all_outputs=True)
            if skipped := line.as_skipped(report, supports):
                _finish_with_ruling(skipped, f"{skipped.summary}.", json)
            ruling = live.judge(report, origin=entry.file, complete=True, atol=atol, rtol=rtol, ulp=ulp)
            if not (ruling.passed or no_probes):
                from opscope_app.harness.probing import with_probes  # which brings the whole diagnosis with it

                ruling = with_probes(ruling, live)
        _finish_with_ruling(line.with_ruling(report, ruling), str(ruling), json)
    files, deadline = actual_files(actual), Deadline(timeout or DEFAULT_TIMEOUT)
    try:
        with progress_bar(True) as progress:
            entry, report = deadline.call(partial(one_report, file, case, inputs, json=json))
            matching = deadline.call(partial(match_actuals, report, files, entry, by_position=by_position))
            if matching.outcome and (answer := read_outcome(matching.outcome)).outcome != BackendOutcome.VALID:
                ruling = assess_answer(report, answer)
                _finish_with_ruling(TriageLine(entry.file, entry.name).with_ruling(report, ruling), str(ruling), json)
            if not matching.tensors:
                stop("\n".join(_leftovers(matching)) or f"{listed(actual)} holds no tensor file")
            rule = UserRule(atol, rtol, ulp)
            assessment = deadline.call(partial(judge_backend, report, matching.tensors, complete, rule, progress))
            assessment = _diagnose_in_time(assessment, deadline)
    except TimeoutError:
        stop(f"this case took longer than {deadline.seconds:g} s (--timeout)", 1)
    assessment = replace(assessment, notes=(*matching.notes, *assessment.notes))
    if separating_test:
        from opscope_app.harness.probing import save_separating_test

        assessment = replace(
            assessment, notes=(save_separating_test(assessment, separating_test, file), *assessment.notes)
        )
    if json:
        leftovers = {"unmatched": matching.unmatched, "proposed": matching.proposed}
        emit({"file": entry.file, "case": entry.name, **assessment.record(), **leftovers})
    else:
        say("\n".join([str(assessment), *_leftovers(matching)]))
    sys.exit(0 if assessment.passed else 1)


def _finish_with_ruling(line: TriageLine, text: str, json: bool) -> NoReturn:
    if json:
        emit(line.record())
    else:
        say(text)
    sys.exit(exit_status([line]))


def _diagnose_in_time(assessment: Assessment, deadline: Deadline) -> Assessment:
    try:
        return deadline.call(partial(explain, assessment))
    except TimeoutError:
        note = f"The search for a cause was stopped after {deadline.seconds:g} s (--timeout)."
        return replace(assessment, notes=(note, *assessment.notes))


def _leftovers(matching: Matching) -> list[str]:
    if not matching.unmatched:
        return []
    lines = [f"No tensor is named like {counted(len(matching.unmatched), 'file')}:"]
    for name in matching.unmatched[:_MOST_LISTED]:
        lines.append(f"  {name}, which may be {matching.proposed[name]}" if name in matching.proposed else f"  {name}")
    if len(matching.unmatched) > _MOST_LISTED:
        lines.append(f"  and {len(matching.unmatched) - _MOST_LISTED:,} more, which --json lists")
    if matching.proposed:
        lines.append("Those matches go by shape and position. Confirm them with --by-position, or give TENSOR=PATH.")
    return lines
