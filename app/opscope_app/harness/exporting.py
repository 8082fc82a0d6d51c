"""Saves a case as a test in its own dialect, without harm to any other file."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from opscope_app.harness.writing import Unwritable, files_of_test, refuse_overwrite, write_whole
from opscope_converters.formats import writer_for, writers_of
from opscope_engine import Case, Report
from opscope_engine.ir.case import Expectation, Outcome
from opscope_engine.ir.errors import Unsupported


def case_as_run(report: Report, *, has_other_inputs: bool = False) -> Case:
    """The case with the inputs that its run used. Where the file expects nothing of those, it expects the run's result.

    `has_other_inputs` says that the user replaced some of the file's inputs.
    """
    case, expected = report.case, report.case.expected
    has_own_inputs = not (has_other_inputs or report.synthetic)
    states_a_result = bool(expected.outputs) or expected.outcome is Outcome.UNPREDICTABLE
    if expected.outcome is Outcome.ERROR or (states_a_result and has_own_inputs):
        return replace(case, inputs=report.inputs)
    has_run = report.outcome in (Outcome.VALID, Outcome.ERROR, Outcome.UNPREDICTABLE)
    outputs = report.outputs if report.outcome is Outcome.VALID else {}
    computed = Expectation(report.outcome if has_run else None, outputs=outputs, is_computed=True)
    return replace(case, inputs=report.inputs, expected=computed)


def save_test(
    case: Case,
    out: Path,
    *,
    source: str | None = None,
    inputs: Iterable[str] = (),
    may_replace: bool = False,
    any_ending: bool = False,
) -> list[Path]:
    """Writes the test and returns its files, the graph's first. Raises Unwritable or Unsupported before it writes any.

    `out` is a file, whose ending chooses the format, or a folder. `source` is the test that the case came from: neither
    its files nor `inputs` are overwritten. Nor is another test, but for one at `out` itself if `may_replace` is set.
    With `any_ending`, an ending that names no format gets the dialect's first.
    """
    default = writer_for(case)
    target = out / default.file_name if out.is_dir() or not out.suffix else out
    try:
        format = writer_for(case, target.name)
    except Unsupported as error:
        if not any_ending:
            raise Unwritable(str(error)) from error
        format = default
    originals = files_of_test(Path(source)) if source else []
    protected: list[str | Path] = [*originals, *inputs]
    refuse_overwrite(target, protected)
    prefix = _prefix(target, originals)
    files = {target.with_name(name): data for name, data in format.write(case, target.name, prefix).items()}
    replaceable = files_of_test(target) if may_replace and target.exists() else []
    for path in files:
        refuse_overwrite(path, protected)
    if taken := [path for path in _differing(files) if path not in replaceable]:
        shared = _files_in_other_formats(case, target, prefix)
        if strangers := [path for path in taken if path not in shared]:
            raise Unwritable(f"{strangers[0]} belongs to another test, and is not overwritten; choose another folder")
    for path, data in files.items():
        if path not in taken:
            write_whole(path, data)
    return list(files)


def _prefix(target: Path, originals: list[Path]) -> str:
    """In the original's folder, the new files must not be taken for its own."""
    if not (originals and originals[0].is_file() and target.parent.is_dir()):
        return ""
    if not target.parent.samefile(originals[0].parent):
        return ""
    if target.stem == originals[0].stem:
        raise Unwritable(f"{target} would be taken for the same test as {originals[0].name}; choose another name")
    return f"{target.stem}-" if len(originals) > 1 else ""


def _differing(files: Mapping[Path, bytes]) -> list[Path]:
    """Those that are there already, as something else."""
    return [path for path, data in files.items() if path.exists() and not (path.is_file() and _holds(path, data))]


def _holds(path: Path, data: bytes) -> bool:
    try:
        return path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError as error:
        raise Unwritable(f"{path} cannot be written: {error.strerror}") from error


def _files_in_other_formats(case: Case, target: Path, prefix: str) -> set[Path]:
    """The files of this very test, where it was saved before under the same name with another ending."""
    found = set[Path]()
    for format in writers_of(case):
        twin = target.with_suffix(Path(format.file_name).suffix)
        if twin != target and twin.is_file():
            with suppress(Unsupported):
                files = {twin.with_name(name): data for name, data in format.write(case, twin.name, prefix).items()}
                if not _differing(files):
                    found |= set(files)
    return found
