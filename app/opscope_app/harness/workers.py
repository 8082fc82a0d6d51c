"""Worker processes. A batch of files that kills or hangs its worker is gone through again, a case at a time."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from functools import lru_cache
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, TypeVar

from pebble import ProcessExpired, ProcessPool

from opscope_app.harness.walk import Batch, Place, Walk
from opscope_converters import Entry
from opscope_engine.ir.errors import Unsupported

T = TypeVar("T")

_LOST = (ProcessExpired, TimeoutError)
_LARGEST_BATCH = 32
# Finished batches wait for their turn, so this bounds the memory of a run.
_BATCHES_AHEAD = 64

_walk: Walk[Any]


def in_workers(walk: Walk[T], jobs: int, timeout: float) -> Iterator[Batch[T]]:
    total = len(walk.collection.files)
    size = min(max(total // (100 * jobs), 1), _LARGEST_BATCH)
    pool = ProcessPool(jobs, initializer=_adopt, initargs=(walk,), context=multiprocessing.get_context("spawn"))
    batches = (range(start, min(start + size, total)) for start in range(0, total, size))
    scheduled = ((files, pool.schedule(_run_files, (files,), timeout=timeout)) for files in batches)
    try:
        pending = deque(islice(scheduled, _BATCHES_AHEAD))
        while pending:
            files, future = pending.popleft()
            try:
                yield future.result()
            except _LOST:
                yield from (_case_by_case(walk, pool, number, timeout) for number in files)
            pending.extend(islice(scheduled, 1))
    finally:
        pool.stop()
        pool.join()


def _case_by_case(walk: Walk[T], pool: ProcessPool, number: int, timeout: float) -> Batch[T]:
    file = walk.collection.files[number]

    def lost(error: Exception, name: str, format: str | None, place: Place) -> T:
        cause = (
            f"took longer than {timeout:g} s (--timeout)" if isinstance(error, TimeoutError) else "crashed its worker"
        )
        return walk.job(Entry.failing(file.path, name, Unsupported(f"this case {cause}"), format), place)

    def outcome(future: Future[T], *case: Any) -> T:
        try:
            return future.result()
        except _LOST as error:
            return lost(error, *case)

    try:
        listing = pool.schedule(_list_cases, (number,), timeout=timeout).result()
    except _LOST as error:
        place = Place(PurePosixPath(walk.collection.inner_path(file)), False)
        return Batch([lost(error, file.name, None, place)], True, number + 1)
    futures = [pool.schedule(_run_case, (number, at), timeout=timeout) for at, _ in enumerate(listing.results)]
    results = [outcome(future, *case) for future, case in zip(futures, listing.results, strict=True)]
    return Batch(results, listing.has_cases, number + 1)


def _adopt(walk: Walk[Any]) -> None:
    global _walk
    _walk = walk
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run_files(numbers: range) -> Batch[Any]:
    results, has_cases = list[Any](), False
    for batch in map(_walk.lazily, numbers):
        results += batch.results
        has_cases |= batch.has_cases
    return Batch(results, has_cases, numbers.stop)


def _list_cases(number: int) -> Batch[tuple[str, str | None, Place]]:
    batch = _cases(number)
    return Batch([(entry.name, entry.format, place) for entry, place in batch.results], batch.has_cases, number + 1)


def _run_case(number: int, position: int) -> Any:
    return _walk.job(*list(_cases(number).results)[position])


@lru_cache(maxsize=1)
def _cases(number: int) -> Batch[tuple[Entry, Place]]:
    entries = _walk.collection.entries(_walk.collection.files[number])
    return Batch(_walk.chosen(number, entries), bool(entries), number + 1)
