"""The folder in which one case's tensors lie, for `run --save` to write and `triage` to read."""

from collections.abc import Sequence
from pathlib import Path

from opscope_app.harness.walk import Place
from opscope_app.harness.writing import Unwritable, file_name, files_of_test, npy_bytes, refuse_overwrite, write_whole
from opscope_engine import Report


def folders_for(paths: Sequence[str]) -> list[str]:
    """Several paths may hold cases of the same name, so each gets a folder."""
    return [file_name(f"{n}-{Path(path).name}") if len(paths) > 1 else "" for n, path in enumerate(paths, 1)]


def case_folders(place: Place, case: str) -> list[tuple[str, ...]]:
    """Where a case's tensors may lie, as path components. The first is one that no other case has."""
    path, parent = place.inner_path, place.inner_path.parent.parts
    own = [(*parent, stem, case) for stem in dict.fromkeys((path.name, path.stem, path.name.partition(".")[0]))]
    if place.shares_file:
        return own
    # Arm's suites give each test a folder, and call every graph "test".
    return [parent, *own] if path.name in ("test.json", "test.tosa") else [*own, (*parent, path.stem), parent]


def save_tensors(report: Report, root: Path, place: Place, given: Sequence[str]) -> dict[str, str]:
    """Writes the outputs and any synthetic inputs, and returns the outputs' paths. `given` starts with the test."""
    folder = root.joinpath(*map(file_name, case_folders(place, report.case.name)[0]))
    outputs = report.outputs
    synthetic = {name: report.inputs[name] for name in report.synthetic if name in report.inputs and outputs}
    targets = {name: folder / f"{file_name(name)}.npy" for name in synthetic | outputs}
    for target in targets.values():
        if target.exists():
            refuse_overwrite(target, [*given, *files_of_test(Path(given[0]))])
        if target.exists() and Path(given[0]).exists() and folder.samefile(Path(given[0]).parent):
            raise Unwritable(f"{target} lies among the test's own files, and is not overwritten; choose another place")
    for name, values in (synthetic | outputs).items():
        write_whole(targets[name], npy_bytes(values))
    return {name: str(targets[name]) for name in outputs}
