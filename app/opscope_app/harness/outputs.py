"""Finds a case's files among a backend's outputs for a whole suite."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath, PurePosixPath
from typing import NamedTuple

from opscope_app.harness.actuals import Actual
from opscope_app.harness.saving import case_folders
from opscope_app.harness.walk import Place
from opscope_app.harness.writing import file_name
from opscope_converters import Entry
from opscope_converters.discovery import Collection
from opscope_converters.formats import format_of
from opscope_converters.io.files import File, on_disk
from opscope_engine import Case
from opscope_engine.ir.errors import Unreadable


class Found(NamedTuple):
    """What one folder holds for a case. `inputs` are those that the test itself lacks."""

    tensors: list[Actual]
    inputs: dict[str, File]
    outcome: File | None


@dataclass(frozen=True)
class Outputs:
    """`folder` is where `run --save` puts this suite's tensors, as one of several."""

    actual: Collection
    suite: Collection
    folder: str = ""

    def of(self, entry: Entry, place: Place, case: Case) -> Found | None:
        stems = self._stems(entry, case)
        held = (self._found(folder, case, stems) for folder in self._folders(entry, place))
        return next((found for found in held if found.tensors or found.outcome), None)

    @cached_property
    def _files(self) -> dict[str, list[File]]:
        """By their paths without the extension, and also without a folder that holds them all, as in an archive."""
        files, is_wrapped = defaultdict[str, list[File]](list), _is_wrapped(self.actual)
        for file in self.actual.files:
            path = PurePosixPath(self.actual.inner_path(file))
            parts = (*path.parent.parts, path.stem)
            for skipped in (0, 1) if is_wrapped or parts[0] == self.folder else (0,):
                files["/".join(parts[skipped:])].append(file)
        return files

    @cached_property
    def _tests(self) -> dict[str, File]:
        return {file.path: file for file in self.suite.files}

    @cached_property
    def _is_suite_wrapped(self) -> bool:
        return _is_wrapped(self.suite)

    def _folders(self, entry: Entry, place: Place) -> Iterator[tuple[str, ...]]:
        """The outputs may mirror the suite from a folder above the one given, so the longest path comes first."""
        parts, inner = PurePath(entry.file).parts, len(place.inner_path.parts)
        for length in range(len(parts), max(inner - self._is_suite_wrapped, 1) - 1, -1):
            for name in filter(None, (entry.name, entry.alias)):
                yield from case_folders(Place(PurePosixPath(*parts[-length:]), place.shares_file), name)

    def _stems(self, entry: Entry, case: Case) -> dict[str, list[str]]:
        """What the file of each computed tensor may be called."""
        block = case.graph.entry
        computed = [name for node in block.nodes if node.operands for name in node.outputs]
        stems = {name: [name] for name in (*computed, *block.outputs)}
        if format := format_of(entry.format):
            for name, file in format.output_files(self._tests[entry.file]).items():
                stems.get(name, []).append(PurePosixPath(file).stem)
        return stems

    def _found(self, folder: Sequence[str], case: Case, stems: Mapping[str, Sequence[str]]) -> Found:
        def find(*stems: str) -> File | None:
            paths = ("/".join(map(spelt, (*folder, stem))) for stem in stems for spelt in (str, file_name))
            found = next((self._files[path] for path in paths if path in self._files), [])
            if len(found) > 1:
                raise Unreadable(f"both {found[0].name} and {found[1].name} are there for one tensor; keep one of them")
            return found[0] if found else None

        tensors: list[Actual] = [(name, file) for name in stems if (file := find(*stems[name]))]
        lacking = [name for name in case.graph.entry.inputs if name not in case.inputs]
        if "actual" not in stems and (unnamed := find("actual")):
            tensors = [(None, unnamed)]
        inputs = {name: file for name in lacking if (file := find(name))}
        return Found(tensors, inputs, None if "outcome" in stems else find("outcome"))


def _is_wrapped(collection: Collection) -> bool:
    """Whether it is an archive or an upload of one folder."""
    tops = {collection.inner_path(file).partition("/")[:2] for file in collection.files}
    return len(tops) == 1 and tops.pop()[1] == "/" and collection.files[0] != on_disk(collection.files[0].path)
