"""One job for every case of a collection, in a stable order."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Generic, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from opscope_converters import Entry
from opscope_converters.discovery import Collection

T = TypeVar("T")


class Place(NamedTuple):
    """The position of a case: its file's path within the collection, and whether that file holds other cases."""

    inner_path: PurePosixPath
    shares_file: bool


class Shard(NamedTuple):
    """One of several parts of a collection, counting from 1."""

    number: int = 1
    of: int = 1

    def holds(self, file: str, position: int) -> bool:
        """Depends on no more of the path than is the same on every machine."""
        tail = "/".join(file.replace("\\", "/").split("/")[-2:])
        return (zlib.crc32(tail.encode(errors="replace")) + position) % self.of == self.number - 1


WHOLE = Shard()


class Closable(Protocol):
    """Something with processes of its own, which may take `timeout` seconds over a case."""

    timeout: float

    def close(self) -> None: ...


class Walk(Struct, Generic[T], frozen=True):
    """A job and the cases that it is to be done on. `job` must be fit to pickle.

    `backend` is the one that the job runs, if any, for whoever carries out the walk to allow for and to close.
    """

    collection: Collection
    job: Callable[[Entry, Place], T]
    case: str | None = None
    shard: Shard = WHOLE
    backend: Closable | None = None

    def batch(self, number: int) -> "Batch[T]":
        entries = self.collection.entries(self.collection.files[number])
        chosen = self.chosen(number, entries)
        return Batch((self.job(*case) for case in chosen), bool(entries), number + 1, len(chosen))

    def chosen(self, number: int, entries: Sequence[Entry]) -> list[tuple[Entry, Place]]:
        file = self.collection.files[number]
        place = Place(PurePosixPath(self.collection.inner_path(file)), len(entries) > 1)
        is_bad_path = self.collection.is_lone and all(entry.is_failure for entry in entries)  # every shard says so
        return [
            (entry, place)
            for position, entry in enumerate(entries)
            if entry.answers_to(self.case) and (is_bad_path or self.shard.holds(file.path, position))
        ]

    def close(self) -> None:
        if self.backend:
            self.backend.close()


class Batch(Struct, Generic[T], frozen=True):
    """Some results of a walk. `has_cases` counts those too that another shard or another name would choose.

    `pending` is the number of results where they are one file's, and come one by one.
    """

    results: Iterator[T] | list[T]
    has_cases: bool
    files_done: int
    pending: int = 0
