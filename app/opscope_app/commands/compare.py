"""opscope compare"""

from typing import Annotated

from typer import Exit, Option

from opscope_app.actuals import read_actuals
from opscope_app.commands.options import CaseName, Inputs, Json, TestFile, actual_files, one_report
from opscope_app.terminal import emit, say
from opscope_engine import assess


def compare(
    file: TestFile,
    actual: Annotated[
        list[str],
        Option(metavar="[TENSOR=]PATH", help="A backend's tensor: .npy, .npz, the suite's JSON, raw .bin or text."),
    ],
    case: CaseName = None,
    inputs: Inputs = None,
    json: Json = False,
) -> None:
    """Judge a backend's tensors, and name the mistake that would produce them."""
    files = actual_files(actual)
    entry, report = one_report(file, case, inputs)
    assessment = assess(report, read_actuals(report, files))
    if json:
        emit({"file": entry.file, "case": entry.name, **assessment.record()})
    else:
        say(str(assessment))
    raise Exit(0 if assessment.passed else 1)
