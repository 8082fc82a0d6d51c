"""opscope compare"""

import os
from typing import Annotated

from typer import BadParameter, Exit, Option

from opscope_app.actuals import Actual, read_actuals
from opscope_app.commands.options import CaseName, Inputs, Json, TestFile, one_report
from opscope_app.terminal import emit, say
from opscope_converters.files import on_disk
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
    files = [_actual(text) for text in actual]
    entry, report = one_report(file, case, inputs)
    assessment = assess(report, read_actuals(report, files))
    if json:
        emit({"file": entry.file, "case": entry.name, **assessment.record()})
    else:
        say(str(assessment))
    raise Exit(0 if assessment.passed else 1)


def _actual(text: str) -> Actual:
    address, separator, path = text.partition("=")
    if not separator or os.path.exists(text):  # noqa: PTH110 - Path.exists raises for a name that is too long
        return None, on_disk(text)
    if not address or not path:
        raise BadParameter(f"{text!r} is neither PATH nor TENSOR=PATH", param_hint="--actual")
    return address, on_disk(path)
