"""The folder in which one case's files lie, for `run --save` and `triage --keep` to write and `triage` to read."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from opscope_app.harness.walk import Place
from opscope_app.harness.writing import Unwritable, file_name, files_of_test, npy_bytes, refuse_overwrite, write_whole
from opscope_converters.formats import FORMATS
from opscope_engine import Report
from opscope_engine.ir.dtypes import Array


def folders_for(paths: Sequence[str]) -> list[str]:
    """Several paths may hold cases of the same name, so each gets a folder."""
    return [file_name(f"{n}-{Path(path).name}") if len(paths) > 1 else "" for n, path in enumerate(paths, 1)]


def case_folders(place: Place, case: str) -> list[tuple[str, ...]]:
    """Where a case's tensors may lie, as path components. The first is one that no other case has."""
    path, parent = place.inner_path, place.inner_path.parent.parts
    own = [(*parent, stem, case) for stem in dict.fromkeys((path.name, path.stem, path.name.partition(".")[0]))]
    if place.shares_file:
        return own
    if any(format.has_folder_to_itself(path.name) for format in FORMATS):
        return [parent, *own]
    return [*own, (*parent, path.stem), parent]


def new_job_folder(root: Path, place: Place, case: str) -> Path:
    """Makes an empty folder for a case's job. One that an earlier run kept stays, and the new one gets a number."""
    *parents, name = map(file_name, case_folders(place, case)[0] or [case])
    folders = (root.joinpath(*parents, f"{name}-{number}" if number > 1 else name) for number in count(1))
    while True:
        try:
            (folder := next(folders)).mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise Unwritable(f"{folder} cannot be made: {error.strerror}") from error
        return folder


def save_tensors(
    report: Report, root: Path, place: Place, given: Sequence[str], *, intermediates: bool = False
) -> dict[str, str]:
    """Writes the outputs and any synthetic inputs, and returns the paths of what was computed.

    `given` has the files that must not be overwritten, and starts with the test.
    """
    folder = root.joinpath(*map(file_name, case_folders(place, report.case.name)[0]))
    computed = report.outputs
    if intermediates and computed:
        computed = _intermediates(report) | computed
    synthetic = {name: report.inputs[name] for name in report.synthetic if name in report.inputs and computed}
    targets = {name: folder / f"{file_name(name)}.npy" for name in synthetic | computed}
    if existing := [target for target in targets.values() if target.exists()]:
        test = Path(given[0])
        inputs = [*map(Path, given), *files_of_test(test)]
        for target in existing:
            refuse_overwrite(target, inputs)
        if test.exists() and folder.samefile(test.parent):
            raise Unwritable(
                f"{existing[0]} lies among the test's own files, and is not overwritten; choose another place"
            )
    for name, values in (synthetic | computed).items():
        write_whole(targets[name], npy_bytes(values))
    return {name: str(targets[name]) for name in computed}


def _intermediates(report: Report) -> dict[str, Array]:
    """What the operators compute, by address. Constants are the test's own."""
    tensors = report.lowering.tensors if report.lowering else {}
    made = (address for address, bound in tensors.items() if bound.producer and bound.producer.node.operands)
    return {address: values for address in made if (values := report.values(address)) is not None}
