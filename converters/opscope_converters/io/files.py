"""Files, wherever they are kept. One never reaches another outside its own folder, and all can go to a worker."""

import os
import posixpath
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Protocol

from opscope_engine.ir import limits
from opscope_engine.ir.errors import Unreadable

Reader = Callable[[], bytes]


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
    path: str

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
        folder, inner = os.path.dirname(self.path), _inside(name)
        neighbour = os.path.join(folder, inner)
        if not os.path.isfile(neighbour):
            return None
        may_leave = "/" in inner or os.path.islink(neighbour)
        if may_leave and not Path(neighbour).resolve().is_relative_to(Path(folder).resolve()):
            raise Unreadable(f"{name} is a link that leads out of the test's folder")
        return DiskFile(neighbour)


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
        neighbour = posixpath.normpath(posixpath.join(posixpath.dirname(self.member), _inside(name)))
        return HeldFile(self.readers, neighbour, self.prefix) if neighbour in self.readers else None


def on_disk(path: str) -> File:
    return DiskFile(path)


def holding(name: str, data: bytes) -> File:
    return HeldFile({name: partial(bytes, data)}, name)


def in_folder(folder: str) -> Iterator[File]:
    """Every regular file below a folder, in a stable order. Links to folders are not followed."""
    for parent, folders, names in os.walk(folder):
        folders.sort()
        paths = (os.path.join(parent, name) for name in sorted(names))
        yield from (DiskFile(path) for path in paths if os.path.isfile(path))


def in_memory(readers: Mapping[str, Reader], prefix: str = "") -> Iterator[File]:
    """In the order of a folder's."""
    members = sorted(readers, key=lambda path: (path.split("/")[:-1], path))
    return (HeldFile(readers, member, prefix) for member in members)


def is_litter(path: str) -> bool:
    """Whether a file is one that a file manager leaves behind."""
    *folders, name = path.split("/")
    return "__MACOSX" in folders or name.startswith("._") or name in (".DS_Store", "Thumbs.db")


def _inside(name: str) -> str:
    parts = name.replace("\\", "/").split("/")
    if ".." in parts or not parts[0] or ":" in parts[0] or "\0" in name:
        raise Unreadable(f"the file name {name!r} leads out of the test's folder")
    return "/".join(parts)
