"""Finds the cases in a path. A file's format is told from its content, never from its name."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from opscope_converters.entry import Entry, uniquely_named
from opscope_converters.formats import FORMATS
from opscope_converters.io.archives import is_archive, unpacked
from opscope_converters.io.array_formats import NPY_MAGIC
from opscope_converters.io.files import DiskFile, File, holding, in_folder, on_disk
from opscope_converters.io.text import LFS_POINTER, Content, refuse_lfs_pointer
from opscope_engine.ir.errors import Unreadable, Unsupported


def load(path: str | os.PathLike[str]) -> Iterator[Entry]:
    """The cases of a test file, a folder or an archive, in a stable order. What cannot be read is an entry too."""
    return iter(Collection.at(os.fspath(path)))


@dataclass(frozen=True, eq=False)
class Collection:
    """The files behind one path. A lone file that is no test is reported; among others, it is passed over."""

    path: str
    files: tuple[File, ...]
    is_lone: bool = False
    problem: Unreadable | Unsupported | None = None

    @staticmethod
    def at(path: str) -> "Collection":
        is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        if is_folder:
            return Collection(path, tuple(in_folder(path)))
        return Collection._in_archive(path) or Collection.of(on_disk(path))

    @staticmethod
    def _in_archive(path: str) -> "Collection | None":
        """A member goes by the path that `run` prints for it."""
        holder = next((parent for parent in Path(path).parents if os.path.isfile(parent)), None)  # noqa: PTH113
        members = Collection.of(on_disk(str(holder))).files if holder else ()
        found = tuple(file for file in members if Path(file.path) == Path(path))
        return Collection(path, found, is_lone=True) if found else None

    @staticmethod
    def of(file: File) -> "Collection":
        try:
            data = file.read()
            if is_archive(data):
                return Collection(file.path, tuple(unpacked(file, data)))
        except (Unreadable, Unsupported) as error:
            return Collection(file.path, (), problem=error)
        # A pipe can be read only once.
        is_pipe = isinstance(file, DiskFile) and not Path(file.path).is_file()
        return Collection(file.path, (holding(file.path, data) if is_pipe else file,), is_lone=True)

    def __iter__(self) -> Iterator[Entry]:
        entries = (entry for file in self.files for entry in self.entries(file))
        yield next(entries, None) or self.nothing()
        yield from entries

    def entries(self, file: File) -> list[Entry]:
        if not self.is_lone and file.name.endswith(".npy"):  # most of a suite's bytes, which need not be read twice
            return []
        try:
            content = Content(file.read())
            found = self._entries(file, content)
            if found is None and (self.is_lone or _stands_for_a_test(file, content)):
                _refuse(content)
            return found or []
        except (Unreadable, Unsupported) as error:
            return [Entry.failing(file.path, file.name, error)]

    def _entries(self, file: File, content: Content) -> list[Entry] | None:
        """None for a file in which no format finds a case."""
        if content.data.startswith(NPY_MAGIC) or is_archive(content.data):
            return None
        format = next((format for format in FORMATS if format.recognises(content)), None)
        if format is None:
            return None
        if not self.is_lone and format.is_twin(file):
            return []
        try:
            entries = uniquely_named(format.entries(file, content))
            return [replace(entry, output_files=partial(format.output_files, file)) for entry in entries] or None
        except (Unreadable, Unsupported) as error:
            return [Entry.failing(file.path, file.name, error, format.dialect)]

    def nothing(self) -> Entry:
        """Stands for a collection in which no case was found."""
        problem = self.problem or Unreadable("it holds no TOSA, NNAPI or WebNN test")
        return Entry.failing(self.path, Path(self.path).name, problem)

    def inner_path(self, file: File) -> str:
        return file.name if self.is_lone else file.path.removeprefix(self.path).replace(os.sep, "/").lstrip("/")


def _stands_for_a_test(file: File, content: Content) -> bool:
    """To pass over a graph that is empty, or a file that was never fetched, would lose a test in silence."""
    is_unfetched = content.data.startswith(LFS_POINTER) and file.name.endswith((".cpp", ".js", ".tosa"))
    return is_unfetched or any(format.claims(file) for format in FORMATS)


def _refuse(content: Content) -> NoReturn:
    refuse_lfs_pointer(content.data)
    if not content.text.body.strip():
        raise Unreadable("the file is empty")
    if content.data.startswith(NPY_MAGIC):
        raise Unreadable("this is a NumPy tensor and not a test; open the graph file that it belongs to")
    refusal = next(filter(None, (format.refusal(content) for format in FORMATS)), None)
    raise Unreadable(refusal or "this is no TOSA graph, NNAPI generated test or WebNN test file")
