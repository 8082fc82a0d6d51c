"""Finds the cases in a path. A file's format is told from its content, never from its name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NoReturn

from opscope_converters.entry import Entry, uniquely_named
from opscope_converters.formats import FORMATS
from opscope_converters.io.array_formats import NPY_MAGIC
from opscope_converters.io.files import DiskFile, File, holding, in_folder, is_litter, on_disk
from opscope_converters.io.foreign import advice_for_ending, foreign_file_refusal
from opscope_converters.io.magic import is_archive
from opscope_converters.io.text import LFS_POINTER, Content, is_text, refuse_lfs_pointer
from opscope_engine.ir.errors import Unreadable, Unsupported

_TEST_ENDINGS = (".tosa", ".example.cpp", ".https.any.js")
_ARCHIVE_NAME = re.compile(r"\.(?:zip|tar|tar\.\w+|t[gx]z|tbz2)$")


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
                from opscope_converters.io.archives import unpack

                return Collection(file.path, tuple(unpack(file, data)))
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
        # Tensors are most of a suite's bytes, and need not be read twice.
        if not self.is_lone and (file.name.endswith((".npy", ".npz")) or is_litter(self.inner_path(file))):
            return []
        try:
            content = Content(file.read())
            found = self._entries(file, content)
            if found is None and (self.is_lone or _stands_for_a_test(file, content)):
                _refuse(file, content)
            if found is None and (loss := self._lost_test(file, content)):
                raise Unreadable(loss)
            return found or []
        except (Unreadable, Unsupported) as error:
            return [Entry.failing(file.path, file.name, error)]

    def _lost_test(self, file: File, content: Content) -> str | None:
        """Why a file that is no test shows that one would be passed over."""
        if is_archive(content.data):
            return _inner_archive_refusal(file, content)
        if loss := next(filter(None, (format.missing_test(file, content) for format in FORMATS)), None):
            others = (other for other in self._folders[os.path.dirname(file.path)] if other != file)  # noqa: PTH120
            return None if any(map(_is_test, others)) else loss
        return None

    @cached_property
    def _folders(self) -> dict[str, list[File]]:
        folders = defaultdict[str, list[File]](list)
        for file in self.files:
            folders[os.path.dirname(file.path)].append(file)  # noqa: PTH120 - pathlib is slow on a whole suite
        return folders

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
        named = (f"; {file.name}: {advice}" for file in self.files if (advice := advice_for_ending(file.name)))
        problem = self.problem or Unreadable(f"it holds no TOSA, NNAPI or WebNN test{next(named, '')}")
        return Entry.failing(self.path, Path(self.path).name, problem)

    def inner_path(self, file: File) -> str:
        return file.name if self.is_lone else file.path.removeprefix(self.path).replace(os.sep, "/").lstrip("/")


def _stands_for_a_test(file: File, content: Content) -> bool:
    """To pass over a test that is empty, cut short or was never fetched would lose it in silence."""
    is_unfetched = content.data.startswith(LFS_POINTER) and file.name.endswith((".cpp", ".js", ".mlir"))
    is_broken = file.name.endswith((".json", ".mlir")) and (not content.data.strip() or _is_cut_short(content))
    is_named_so = file.name.endswith(_TEST_ENDINGS)
    return is_unfetched or is_broken or is_named_so or any(format.claims(file) for format in FORMATS)


def _is_cut_short(content: Content) -> bool:
    data = content.data
    return not data.rstrip().endswith((b"}", b"]")) and data.count(b"{") > data.count(b"}")


def _is_test(file: File) -> bool:
    try:
        content = Content(file.read())
    except (Unreadable, Unsupported):
        return False
    return not content.data.startswith(NPY_MAGIC) and any(format.recognises(content) for format in FORMATS)


def _inner_archive_refusal(file: File, content: Content) -> str | None:
    """An archive of something else, such as a backend's outputs, may lie among the tests."""
    inner = Collection.of(holding(file.path, content.data))
    if inner.problem:
        return str(inner.problem) if _ARCHIVE_NAME.search(file.name) else None
    if any(_ARCHIVE_NAME.search(member.name) or _is_test(member) for member in inner.files):
        return "this archive lies among other files, so its tests were not run; open it by itself, or unpack it"
    return None


def _refuse(file: File, content: Content) -> NoReturn:
    refuse_lfs_pointer(content.data)
    if not content.text.body.strip():
        raise Unreadable("the file is empty")
    if content.data.startswith(NPY_MAGIC):
        raise Unreadable("this is a NumPy tensor and not a test; open the graph file that it belongs to")
    if refusal := foreign_file_refusal(file.name, content):
        raise Unreadable(refusal)
    refusal = next(filter(None, (format.refusal(content) for format in FORMATS)), None)
    if refusal is None and is_text(content.data) and _is_cut_short(content):
        refusal = "the file is cut short: a brace is never closed, and no whole test comes before its end"
    raise Unreadable(refusal or "this is no TOSA graph, NNAPI generated test or WebNN test file")
