"""Does one job on every case of a collection, in a stable order, in this process or in workers."""

import os
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Generic, NamedTuple, TypeVar

from opscope_converters import Entry
from opscope_converters.discovery import Collection

T = TypeVar("T")
Progress = Callable[[int, int], None]

DEFAULT_TIMEOUT = 120.0
# Starting workers takes about as long as this much work does.
_FILES_WORTH_WORKERS = 100
_MOST_DEFAULT_WORKERS = 8


class Place(NamedTuple):
    """Where a case lies: its file's path within the collection, and whether that file holds other cases."""

    inner_path: PurePosixPath
    shares_file: bool


class Shard(NamedTuple):
    number: int = 1
    of: int = 1

    def holds(self, file: str, position: int) -> bool:
        """Depends on no more of the path than is the same on every machine."""
        tail = "/".join(file.replace("\\", "/").split("/")[-2:])
        return (zlib.crc32(tail.encode(errors="replace")) + position) % self.of == self.number - 1


WHOLE = Shard()


@dataclass(frozen=True)
class Walk(Generic[T]):
    """`job` must be fit to pickle."""

    collection: Collection
    job: Callable[[Entry, Place], T]
    case: str | None = None
    shard: Shard = WHOLE

    def results(
        self, jobs: int | None = None, timeout: float | None = None, progress: Progress = lambda done, total: None
    ) -> Generator[T, None, None]:
        """With one job and no timeout, no worker is started."""
        total, is_empty = len(self.collection.files), True
        if jobs is None:
            jobs = min(os.cpu_count() or 1, _MOST_DEFAULT_WORKERS) if total > _FILES_WORTH_WORKERS else 1
        if jobs == 1 and timeout is None:
            batches: Iterator[Batch[T]] = (self.lazily(number) for number in range(total))
        else:
            from opscope_app.harness.workers import in_workers

            batches = in_workers(self, jobs, timeout or DEFAULT_TIMEOUT)
        for batch in batches:
            is_empty &= not batch.has_cases
            yield from batch.results
            progress(batch.files_done, total)
        if is_empty and self.shard.number == 1:
            yield self.job(self.collection.nothing(), Place(PurePosixPath(), False))

    def lazily(self, number: int) -> "Batch[T]":
        entries = self.collection.entries(self.collection.files[number])
        return Batch((self.job(*chosen) for chosen in self.chosen(number, entries)), bool(entries), number + 1)

    def chosen(self, number: int, entries: Sequence[Entry]) -> list[tuple[Entry, Place]]:
        file = self.collection.files[number]
        place = Place(PurePosixPath(self.collection.inner_path(file)), len(entries) > 1)
        return [
            (entry, place)
            for position, entry in enumerate(entries)
            if entry.answers_to(self.case) and self.shard.holds(file.path, position)
        ]


@dataclass(frozen=True)
class Batch(Generic[T]):
    results: Iterator[T] | list[T]
    has_cases: bool
    files_done: int
