"""Finds a case's files among a backend's outputs for a whole suite."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from opscope_app.harness.actuals import Actual
from opscope_app.harness.saving import case_folders
from opscope_app.harness.walk import Place
from opscope_app.harness.writing import file_name
from opscope_converters import Entry
from opscope_converters.discovery import Collection
from opscope_converters.io.array_formats import tensor_names
from opscope_converters.io.files import File, is_litter, on_disk
from opscope_engine import Case
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import listed

Folder = tuple[str, ...]

# Files that hold several tensors by name.
_BUNDLES = (".npz", ".safetensors")


class Found(NamedTuple):
    """What one folder holds for a case. `inputs` are those of its `input_files` that the test itself lacks."""

    folder: Folder
    tensors: list[Actual]
    inputs: dict[str, File]
    outcome: File | None
    input_files: list[tuple[str, File]]

    @property
    def results(self) -> list[File]:
        return [file for _, file in self.tensors] + ([self.outcome] if self.outcome else [])

    @property
    def files(self) -> list[File]:
        return self.results + [file for _, file in self.input_files]


@dataclass(frozen=True)
class Outputs:
    """A backend's files for one suite. `folder` is where `run --save` puts this suite's tensors, as one of several."""

    actual: Collection
    suite: Collection
    folder: str = ""
    _owners: dict[PurePosixPath, dict[str, list[str]]] = field(default_factory=dict, compare=False, repr=False)

    def of(self, entry: Entry, place: Place, case: Case) -> Found | None:
        """Raises Unreadable where it is in doubt which file is meant, or which test."""
        found = self._first_found(entry, place, case)
        if found and not place.shares_file:
            for file in found.results:
                if len(owners := self._tests_taking(file, place.inner_path.parent)) > 1:
                    raise Unreadable(
                        f"{self.actual.inner_path(file)} is ambiguous, as it fits {listed(owners[:3])} alike; "
                        f"put each test's outputs in a folder of its own, such as {place.inner_path.stem}/"
                    )
        return found

    def expected_path(self, entry: Entry, place: Place, case: Case) -> str:
        """One of the paths at which the first output is looked for."""
        folders = case_folders(place, entry.name)
        folder = folders[0] if place.inner_path.stem == "test" else min(filter(None, folders), key=len)
        name = next(iter(case.graph.entry.outputs), "outcome")
        return "/".join([*filter(None, [self.folder]), *folder, f"{file_name(name)}.*"])

    def _first_found(self, entry: Entry, place: Place, case: Case) -> Found | None:
        stems = _stems(entry, case)
        candidates = (self._find_in(folder, case, stems) for folder in self._folders(entry, place))
        return next((found for found in candidates if found.results), None)

    def _tests_taking(self, file: File, parent: PurePosixPath) -> list[str]:
        """Only tests of one folder can find the same file."""
        if len(self._tests_by_folder[parent]) > 1 and parent not in self._owners:
            self._owners[parent] = owners = defaultdict[str, list[str]](list)
            for entry, place, case in self._lone_cases(self._tests_by_folder[parent]):
                found = self._first_found(entry, place, case)
                for path in {result.path for result in found.results} if found else ():
                    owners[path].append(place.inner_path.name)
        return self._owners.get(parent, {}).get(file.path, [])

    def _lone_cases(self, files: Iterable[File]) -> Iterator[tuple[Entry, Place, Case]]:
        """Those that have a file to themselves. There are none to mistake for each other unless there are two."""
        lone = [(file, entries[0]) for file in files if len(entries := self.suite.entries(file)) == 1]
        for file, entry in lone if len(lone) > 1 else ():
            if isinstance(case := entry.open(), Case):
                yield entry, Place(PurePosixPath(self.suite.inner_path(file)), False), case

    @cached_property
    def _tests_by_folder(self) -> Mapping[PurePosixPath, list[File]]:
        files = defaultdict[PurePosixPath, list[File]](list)
        for file in self.suite.files:
            files[PurePosixPath(self.suite.inner_path(file)).parent].append(file)
        return files

    @cached_property
    def _paths(self) -> list[tuple[PurePosixPath, File]]:
        """Each file by its path, and also without a folder that holds them all, as in an archive."""
        paths, is_wrapped = [], _is_wrapped(self.actual)
        for path, file in _without_litter(self.actual):
            paths.append((path, file))
            if len(path.parts) > 1 and (is_wrapped or path.parts[0] == self.folder):
                paths.append((PurePosixPath(*path.parts[1:]), file))
        return paths

    @cached_property
    def _files_by_stem(self) -> Mapping[str, list[File]]:
        files = defaultdict[str, list[File]](list)
        for path, file in self._paths:
            files["/".join((*path.parent.parts, path.stem))].append(file)
            if path.parent.name == "intermediates":  # as in a job folder
                files["/".join((*path.parent.parts[:-1], unquote(path.stem)))].append(file)
        return files

    @cached_property
    def _files_by_path(self) -> Mapping[str, File]:
        return {str(path): file for path, file in self._paths}

    @cached_property
    def _bundles_by_folder(self) -> Mapping[Folder, list[File]]:
        """A bundle may lie in a case's folder, or stand in its place."""
        files = defaultdict[Folder, list[File]](list)
        for path, file in self._paths:
            if path.suffix in _BUNDLES:
                files[path.parent.parts].append(file)
                files[(*path.parent.parts, path.stem)].append(file)
        return files

    @cached_property
    def _is_suite_wrapped(self) -> bool:
        return _is_wrapped(self.suite)

    def _folders(self, entry: Entry, place: Place) -> Iterator[Folder]:
        """The outputs may mirror the suite from a folder above the one given, so the longest path comes first."""
        parts, inner = PurePath(entry.file).parts, len(place.inner_path.parts)
        for length in range(len(parts), max(inner - self._is_suite_wrapped, 1) - 1, -1):
            for name in filter(None, (entry.name, entry.alias)):
                yield from case_folders(Place(PurePosixPath(*parts[-length:]), place.shares_file), name)

    def _find_in(self, folder: Folder, case: Case, stems: Mapping[str, Sequence[str]]) -> Found:
        def find_all(*names: str) -> list[File]:
            paths = ("/".join(map(spell, (*folder, name))) for name in names for spell in (str, file_name))
            return next(filter(None, map(files_at, paths)), [])

        def files_at(path: str) -> list[File]:
            """A tensor's name may have a dot, so out.1 may be a whole name, and no file of the tensor out."""
            with_endings = [file for file in self._files_by_stem.get(path, ()) if file.name not in stems]
            return with_endings or ([self._files_by_path[path]] if path in self._files_by_path else [])

        def find(*stems: str) -> File | None:
            return _only(find_all(*stems))

        tensors: list[Actual] = [(name, file) for name in stems if (file := find(*stems[name]))]
        lacking = [name for name in case.graph.entry.inputs if name not in case.inputs]
        if "actual" not in stems and (unnamed := find("actual")):
            tensors = [(None, unnamed)]
        taken = [file for _, file in tensors]
        tensors += [(None, bundle) for bundle in self._bundles_in(folder, stems) if bundle not in taken]
        inputs = {name: file for name in lacking if (file := find(name))}
        input_files = [(name, file) for name in case.graph.entry.inputs for file in find_all(name)]
        return Found(folder, tensors, inputs, None if "outcome" in stems else find("outcome"), input_files)

    def _bundles_in(self, folder: Folder, stems: Mapping[str, Sequence[str]]) -> list[File]:
        names = {spell(stem) for choices in stems.values() for stem in choices for spell in (str, file_name)}
        spellings = dict.fromkeys((folder, tuple(map(file_name, folder))))
        bundles = (file for spelling in spellings for file in self._bundles_by_folder.get(spelling, ()))
        return [file for file in bundles if names.intersection(tensor_names(file.read()))]


def unmatched_files(actual: Collection, used: Iterable[str]) -> list[PurePosixPath]:
    """Those of a backend's files, by their inner paths, that no case took."""
    taken = set(used)
    return [path for path, file in _without_litter(actual) if file.path not in taken]


def _stems(entry: Entry, case: Case) -> dict[str, list[str]]:
    """What the file of each computed tensor may be called."""
    block = case.graph.entry
    computed = [name for node in block.nodes if node.operands for name in node.outputs]
    aliases = {name: tensor.aliases for name, tensor in block.tensors.items()}
    stems = {name: [name, *aliases.get(name, ())] for name in (*computed, *block.outputs)}
    for name, file in entry.output_files().items():
        stems.get(name, []).append(PurePosixPath(file).stem)
    taken = {*block.tensors, *(stem for choices in stems.values() for stem in choices)}
    for position, name in enumerate(block.outputs):
        if f"output-{position}" not in taken:
            stems[name].append(f"output-{position}")
    return stems


def _only(files: Sequence[File]) -> File | None:
    if len(files) > 1:
        raise Unreadable(f"both {files[0].name} and {files[1].name} are there for one tensor; keep one of them")
    return files[0] if files else None


def _without_litter(collection: Collection) -> Iterator[tuple[PurePosixPath, File]]:
    for file in collection.files:
        if not is_litter(path := collection.inner_path(file)):
            yield PurePosixPath(path), file


def _is_wrapped(collection: Collection) -> bool:
    """Whether it is an archive or an upload of one folder."""
    tops = {path.parts[0] if len(path.parts) > 1 else None for path, _ in _without_litter(collection)}
    return len(tops) == 1 and None not in tops and collection.files[0] != on_disk(collection.files[0].path)
