"""opscope compare"""

import sys
from collections.abc import Sequence

import click

from opscope_app.cli import options
from opscope_app.cli.options import actual_files, one_report
from opscope_app.cli.terminal import emit, say
from opscope_app.harness.actuals import read_actuals
from opscope_engine import assess


@click.command()
@options.file
@options.actual(required=True)
@options.case
@options.inputs
@options.json
def compare(file: str, actual: Sequence[str], case: str | None, inputs: Sequence[str], json: bool) -> None:
    """Judge a backend's tensors, and name the mistake that would produce them."""
    files = actual_files(actual)
    entry, report = one_report(file, case, inputs, json=json)
    assessment = assess(report, read_actuals(report, files))
    if json:
        emit({"file": entry.file, "case": entry.name, **assessment.record()})
    else:
        say(str(assessment))
    sys.exit(0 if assessment.passed else 1)
