"""Finds the cases in a path. A file's format is told from its content, never from its name."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from opscope_converters.archives import is_archive, unpacked
from opscope_converters.entry import Entry, uniquely_named
from opscope_converters.files import File, in_folder, on_disk
from opscope_converters.nnapi import reader as nnapi
from opscope_converters.relaxed_json import Document
from opscope_converters.tensor_files import NPY_MAGIC
from opscope_converters.text import unwrapped
from opscope_converters.tosa import reader as tosa
from opscope_converters.webnn import reader as webnn
from opscope_engine.errors import Unreadable, Unsupported

_TEXT_READERS = {"nnapi": nnapi, "tosa": tosa, "webnn": webnn}


def load(path: str | os.PathLike[str]) -> Iterator[Entry]:
    """The cases of a test file, a folder or an archive, in a stable order. What cannot be read is an entry too."""
    given = os.fspath(path)
    return among(in_folder(given), given) if Path(given).is_dir() else in_file(on_disk(given))


def in_file(file: File) -> Iterator[Entry]:
    """A file that the user named: if it is no test, that is reported."""
    try:
        data = file.read()
        if is_archive(data):
            return among(unpacked(file, data), file.path)
        return iter(_entries(file, data) or [Entry.failing(file.path, file.name, _why_no_test(data))])
    except (Unreadable, Unsupported) as error:
        return iter([Entry.failing(file.path, file.name, error)])


def among(files: Iterable[File], collection: str) -> Iterator[Entry]:
    """Files that are no tests are passed over, unless all are."""
    is_empty = True
    for file in files:
        try:
            data = file.read()
            entries = [] if _has_json_twin(file, data) else _entries(file, data)
        except (Unreadable, Unsupported) as error:
            entries = [Entry.failing(file.path, file.name, error)]
        is_empty &= not entries
        yield from entries
    if is_empty:
        yield Entry.failing(collection, Path(collection).name, Unreadable("it holds no TOSA, NNAPI or WebNN test"))


def _entries(file: File, data: bytes) -> list[Entry]:
    if tosa.is_binary(data):
        return [tosa.binary_entry(file, data)]
    if data.startswith(NPY_MAGIC) or is_archive(data):
        return []
    text = unwrapped(data)
    for format, reader in _TEXT_READERS.items():
        if reader.recognises(text):
            try:
                return list(uniquely_named(reader.entries(file, text)))
            except (Unreadable, Unsupported) as error:
                return [Entry.failing(file.path, file.name, error, format)]
    return []


def _has_json_twin(file: File, data: bytes) -> bool:
    twin = file.beside(f"{PurePosixPath(file.name).stem}.json") if tosa.is_binary(data) else None
    return twin is not None and twin.name != file.name and tosa.recognises(unwrapped(twin.read()))


def _why_no_test(data: bytes) -> Unreadable:
    text = unwrapped(data)
    start = text.body.lstrip()
    if not start:
        return Unreadable("the file is empty")
    if start.startswith("version https://git-lfs"):
        return Unreadable("this is a Git LFS pointer and not the file itself; run `git lfs pull`")
    if data.startswith(NPY_MAGIC):
        return Unreadable("this is a NumPy tensor and not a test; open the graph file that it belongs to")
    if start.startswith("{") and "tosa_file" in Document(text).value:
        return Unreadable("this is a TOSA test's descriptor; open its folder, or the graph file beside it")
    return Unreadable("this is no TOSA graph, NNAPI generated test or WebNN test file")
