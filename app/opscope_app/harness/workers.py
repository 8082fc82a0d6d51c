"""Worker processes. A batch of files that kills or hangs its worker is gone through again, a case at a time."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from functools import lru_cache
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, Generic, NamedTuple, TypeVar

from pebble import ProcessExpired, ProcessPool

from opscope_app.harness.walk import Batch, Place, Walk
from opscope_converters import Entry
from opscope_engine.ir.errors import Unsupported

T = TypeVar("T")

_LOST = (ProcessExpired, TimeoutError)
_LARGEST_BATCH = 32
# Finished work waits for its turn, so this bounds the memory of a run.
_TASKS_AHEAD = 64

_walk: Walk[Any]


class _Label(NamedTuple):
    """What is known of a case without opening it."""

    name: str
    format: str | None
    place: Place


def in_workers(walk: Walk[T], jobs: int, timeout: float) -> Generator[Batch[T], None, None]:
    pool = ProcessPool(jobs, initializer=_adopt, initargs=(walk,), context=multiprocessing.get_context("spawn"))
    try:
        if walk.backend:  # it runs no case twice, and has a time limit of its own
            yield from _Dispatcher(walk, pool, timeout + walk.backend.timeout).by_cases()
        else:
            yield from _Dispatcher(walk, pool, timeout).by_files(jobs)
    finally:
        pool.stop()
        pool.join()


class _Dispatcher(Generic[T]):
    """The side of a pool that hands out a walk's work, and gathers the results in order."""

    def __init__(self, walk: Walk[T], pool: ProcessPool, timeout: float) -> None:
        self.walk, self.pool, self.timeout, self.total = walk, pool, timeout, len(walk.collection.files)

    def by_files(self, jobs: int) -> Iterator[Batch[T]]:
        size = min(max(self.total // (100 * jobs), 1), _LARGEST_BATCH)
        batches = (range(start, min(start + size, self.total)) for start in range(0, self.total, size))
        for files, future in _read_ahead((files, self._schedule(_run_files, files)) for files in batches):
            try:
                yield future.result()
            except _LOST:
                yield from map(self._retry, files)

    def by_cases(self) -> Iterator[Batch[T]]:
        return _read_ahead(self._start_cases(number, _labels(self.walk, number)) for number in range(self.total))

    def _retry(self, number: int) -> Batch[T]:
        try:
            return self._start_cases(number, self._schedule(_list_cases, number).result())
        except _LOST as error:
            file = self.walk.collection.files[number]
            place = Place(PurePosixPath(self.walk.collection.inner_path(file)), False)
            return Batch([self._report_loss(error, number, _Label(file.name, None, place))], True, number + 1)

    def _start_cases(self, number: int, listing: Batch[_Label]) -> Batch[T]:
        started = [(label, self._schedule(_run_case, number, at)) for at, label in enumerate(listing.results)]
        results = (self._await(future, number, label) for label, future in started)
        return Batch(results, listing.has_cases, number + 1, len(started))

    def _await(self, future: Future[T], number: int, label: _Label) -> T:
        try:
            return future.result()
        except _LOST as error:
            return self._report_loss(error, number, label)

    def _report_loss(self, error: Exception, number: int, label: _Label) -> T:
        is_late = isinstance(error, TimeoutError)
        cause = f"took longer than {self.timeout:g} s (--timeout)" if is_late else "crashed its worker"
        path = self.walk.collection.files[number].path
        entry = Entry.failing(path, label.name, Unsupported(f"this case {cause}"), label.format)
        return self.walk.job(entry, label.place)

    def _schedule(self, task: Any, *arguments: Any) -> Future[Any]:
        future: Future[Any] = self.pool.schedule(task, arguments, timeout=self.timeout)
        return future


def _read_ahead(items: Iterator[T]) -> Iterator[T]:
    pending = deque(islice(items, _TASKS_AHEAD))
    while pending:
        yield pending.popleft()
        pending.extend(islice(items, 1))


def _labels(walk: Walk[Any], number: int) -> Batch[_Label]:
    cases = _cases(walk, number)
    labels = [_Label(entry.name, entry.format, place) for entry, place in cases.results]
    return Batch(labels, cases.has_cases, number + 1)


def _cases(walk: Walk[Any], number: int) -> Batch[tuple[Entry, Place]]:
    entries = walk.collection.entries(walk.collection.files[number])
    return Batch(walk.chosen(number, entries), bool(entries), number + 1)


def _adopt(walk: Walk[Any]) -> None:
    global _walk
    _walk = walk
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if walk.backend:
        signal.signal(signal.SIGTERM, _close_and_exit)


def _close_and_exit(number: int, frame: object) -> None:
    """The pool waits for its workers to end, and so for the backend's processes too."""
    _walk.close()
    os._exit(0)


def _run_files(numbers: range) -> Batch[Any]:
    results, has_cases = list[Any](), False
    for batch in map(_walk.batch, numbers):
        results += batch.results
        has_cases |= batch.has_cases
    return Batch(results, has_cases, numbers.stop)


def _list_cases(number: int) -> Batch[_Label]:
    return _labels(_walk, number)


def _run_case(number: int, position: int) -> Any:
    return _walk.job(*_latest_cases(number)[position])


@lru_cache(maxsize=1)
def _latest_cases(number: int) -> list[tuple[Entry, Place]]:
    return list(_cases(_walk, number).results)
