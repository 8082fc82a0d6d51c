"""Writes the small test, what the backend made of it, and the bug report."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from opscope_app.harness.backends.job import OUTCOME_FILE
from opscope_app.harness.exporting import case_as_run, save_test
from opscope_app.harness.shrinking.result import Shrunk
from opscope_app.harness.writing import Unwritable, file_name, npy_bytes, write_whole
from opscope_converters.formats import writers_of
from opscope_engine import Case
from opscope_engine.judge.outcomes import BackendOutcome

REPORT_FILE = "report.md"
ACTUAL_FOLDER = "backend"


class Saved(NamedTuple):
    """The graph's file, the folder with the backend's answer, and the bug report."""

    test: Path
    actual: Path
    report: Path


def refuse_used_folder(folder: Path) -> None:
    """Asked before the search, so that no work is lost for want of a place."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise Unwritable(f"{folder} is no empty folder, and nothing is overwritten; choose another")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Unwritable(f"{folder} cannot be written: {error.strerror}") from error


def save_shrunk(shrunk: Shrunk, folder: Path, origin: str, write_report: Callable[[Shrunk, str], str]) -> Saved:
    """The test keeps the form of `origin`. `write_report` is given the test's file name, and returns Markdown."""
    refuse_used_folder(folder)
    case = case_as_run(shrunk.report)
    test = save_test(case, folder / _test_name(case, origin))[0]
    answer, actual = shrunk.ruling.answer, folder / ACTUAL_FOLDER
    for name, values in answer.tensors.items():
        write_whole(actual / f"{file_name(name)}.npy", npy_bytes(np.asarray(values)))
    if answer.outcome in (BackendOutcome.CRASHED, BackendOutcome.TIMEOUT) or answer.problem:
        write_whole(actual / "message.log", _text([answer.problem, answer.message]))
    elif not answer.tensors:
        write_whole(actual / OUTCOME_FILE, _text([answer.outcome, answer.message]))
    write_whole(folder / REPORT_FILE, _text([write_report(shrunk, test.name)]))
    return Saved(test, actual, folder / REPORT_FILE)


def _test_name(case: Case, origin: str) -> str:
    names = [format.file_name for format in writers_of(case)]
    return next((name for name in names if Path(name).suffix == Path(origin).suffix), names[0])


def _text(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines if line).encode(errors="backslashreplace")
