"""Files, wherever they are kept. One never reaches another outside its own folder."""

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from opscope_engine import limits
from opscope_engine.errors import Unreadable

Reader = Callable[[], bytes]


@dataclass(frozen=True)
class File:
    """`path` is what the user is shown. `beside` finds a file by a name relative to this one's folder."""

    path: str
    read: Reader
    beside: Callable[[str], "File | None"] = lambda name: None
    folder_name: str = ""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path.replace("\\", "/")).name


def on_disk(path: str) -> File:
    folder = Path(path).absolute().parent

    def beside(name: str) -> File | None:
        neighbour = folder / _inside(name)
        if not neighbour.is_file():
            return None
        if not neighbour.resolve().is_relative_to(folder.resolve()):
            raise Unreadable(f"{name} is a link that leads out of the test's folder")
        return on_disk(str(Path(path).parent / name))

    return File(path, partial(_read, Path(path)), beside, folder.resolve().name)


def in_folder(folder: str) -> Iterator[File]:
    """Every regular file below a folder, in a stable order. Links to folders are not followed."""
    for parent, folders, names in os.walk(folder):
        folders.sort()
        paths = (os.path.join(parent, name) for name in sorted(names))  # noqa: PTH118 - keeps the folder as given
        yield from (on_disk(path) for path in paths if Path(path).is_file())


def in_memory(readers: Mapping[str, Reader], prefix: str = "") -> Iterator[File]:
    """The files of an upload or an archive, by their paths within it."""

    def file(path: str) -> File:
        def beside(name: str) -> File | None:
            neighbour = posixpath.normpath(posixpath.join(posixpath.dirname(path), _inside(name)))
            return file(neighbour) if neighbour in readers else None

        return File(prefix + path, readers[path], beside, PurePosixPath(path).parent.name)

    return map(file, sorted(readers, key=lambda path: (PurePosixPath(path).parent.parts, path)))


def _inside(name: str) -> str:
    parts = name.replace("\\", "/").split("/")
    if ".." in parts or not parts[0] or ":" in parts[0] or "\0" in name:
        raise Unreadable(f"the file name {name!r} leads out of the test's folder")
    return name


def _read(path: Path) -> bytes:
    try:
        limits.FILE_BYTES.enforce(path.stat().st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(f"{path}: {error.strerror}") from error
