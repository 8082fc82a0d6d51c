"""Files, wherever they are kept. One never reaches another outside what the user opened, and all can go to a worker."""

import os
import posixpath
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Protocol

from opscope_engine.ir import limits
from opscope_engine.ir.errors import Unreadable

Reader = Callable[[], bytes]


class OutOfReach(Unreadable):
    """A test names a file outside what the user opened."""


class File(Hashable, Protocol):
    @property
    def path(self) -> str:
        """What the user is shown."""

    @property
    def name(self) -> str: ...

    @property
    def folder_name(self) -> str: ...

    def read(self) -> bytes: ...

    def beside(self, name: str) -> "File | None":
        """Finds a file by a name relative to this one's folder."""


@dataclass(frozen=True, slots=True)
class DiskFile:
    """A file on disk. `root` is the folder that the user opened, if that is not the file's own."""

    path: str
    root: str | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return os.path.basename(self.path.rstrip("/"))

    @property
    def folder_name(self) -> str:
        return os.path.basename(os.path.dirname(os.path.abspath(self.path)))

    def read(self) -> bytes:
        try:
            with open(self.path, "rb") as stream:
                size = os.fstat(stream.fileno()).st_size
                limits.FILE_BYTES.enforce(size, self.name)
                data = stream.read() if size else stream.read(limits.FILE_BYTES.value + 1)  # a pipe states no size
        except (OSError, ValueError) as error:
            raise Unreadable(f"{self.path}: {getattr(error, 'strerror', error)}") from error
        limits.FILE_BYTES.enforce(len(data), self.name)
        return data

    def beside(self, name: str) -> File | None:
        folder, relative = os.path.dirname(self.path), _with_slashes(name)
        neighbour = os.path.join(folder, relative)
        if "/" in relative or os.path.islink(neighbour):
            target, allowed = Path(os.path.realpath(neighbour)), Path(os.path.realpath(self.root or folder))
            if not target.is_relative_to(allowed):
                common = os.path.commonpath([target, allowed])
                raise OutOfReach(f"{name} leads out of the folder that you opened; open {common} instead")
        return DiskFile(neighbour, self.root) if os.path.isfile(neighbour) else None


@dataclass(frozen=True, slots=True, eq=False)
class HeldFile:
    """One of the files of an upload or an archive. `readers` has them all, by their paths within it."""

    readers: Mapping[str, Reader]
    member: str
    prefix: str = ""

    @property
    def path(self) -> str:
        return self.prefix + self.member

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name

    @property
    def folder_name(self) -> str:
        return PurePosixPath(self.member).parent.name

    def read(self) -> bytes:
        return self.readers[self.member]()

    def beside(self, name: str) -> File | None:
        neighbour = posixpath.normpath(posixpath.join(posixpath.dirname(self.member), _with_slashes(name)))
        if neighbour.startswith(("../", "/")) and "/" in _with_slashes(name):
            raise OutOfReach(f"{name} leads out of the files that you opened; pack the folder that holds both")
        return HeldFile(self.readers, neighbour, self.prefix) if neighbour in self.readers else None


def on_disk(path: str) -> File:
    return DiskFile(path)


def holding(name: str, data: bytes) -> File:
    return HeldFile({name: partial(bytes, data)}, name)


def in_folder(folder: str) -> Iterator[File]:
    """Every file below a folder, in a stable order. What cannot be entered is a file that says why when it is read."""
    return _walk(folder, folder, [Path(os.path.realpath(folder))])


def _walk(folder: str, root: str, walked: list[Path]) -> Iterator[File]:
    """A linked folder counts as opened, unless its files are among those of the `walked` folders."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (os.path.isdir(entry), entry.name))
    except OSError as error:
        yield _unreachable(folder, f"this folder cannot be read: {error.strerror}")
        return
    for entry in entries:
        if not entry.is_symlink():
            if entry.is_dir():
                yield from _walk(entry.path, root, walked)
            elif entry.is_file():
                yield DiskFile(entry.path, root)
        elif os.path.isfile(entry):
            yield DiskFile(entry.path, root)
        elif not os.path.exists(entry):
            yield _unreachable(entry.path, f"this link leads to {os.readlink(entry)}, which cannot be reached")
        elif os.path.isdir(entry) and not any(map((target := Path(os.path.realpath(entry))).is_relative_to, walked)):
            if walked[0].is_relative_to(target):
                yield _unreachable(entry.path, f"this link leads up to {target}, and is not followed")
            else:
                walked.append(target)
                yield from _walk(entry.path, entry.path, walked)


def _unreachable(path: str, reason: str) -> File:
    return HeldFile({path: partial(_refuse, reason)}, path)


def _refuse(reason: str) -> bytes:
    raise Unreadable(reason)


def in_memory(readers: Mapping[str, Reader], prefix: str = "") -> Iterator[File]:
    """In the order of a folder's."""
    members = sorted(readers, key=lambda path: (path.split("/")[:-1], path))
    return (HeldFile(readers, member, prefix) for member in members)


def is_litter(path: str) -> bool:
    """Whether a file is one that a file manager leaves behind."""
    *folders, name = path.split("/")
    return "__MACOSX" in folders or name.startswith(("._", ".#")) or name in (".DS_Store", "Thumbs.db")


def _with_slashes(name: str) -> str:
    if "\0" in name:
        raise Unreadable(f"{name!r} is no file name")
    return name.replace("\\", "/")
