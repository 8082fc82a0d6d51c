"""Carries out a walk, in this process or in workers."""

import os
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import PurePosixPath
from typing import TypeVar

from opscope_app.harness.walk import Batch, Place, Walk

T = TypeVar("T")
# Is told how many files are done, of how many.
Progress = Callable[[float, int], None]

DEFAULT_TIMEOUT = 120.0
# Starting workers takes about as long as this much work does.
_FILES_WORTH_WORKERS = 100
_MOST_DEFAULT_WORKERS = 8


def results_of(
    walk: Walk[T], jobs: int | None = None, timeout: float | None = None, progress: Progress = lambda done, total: None
) -> Generator[T, None, None]:
    """With one job and no timeout, no worker is started."""
    total, is_empty = len(walk.collection.files), True
    with closing(walk), closing(_batches(walk, jobs or _default_jobs(walk), timeout)) as batches:
        for batch in batches:
            is_empty &= not batch.has_cases
            for done, result in enumerate(batch.results, 1):
                yield result
                if done < batch.pending:
                    progress(batch.files_done - 1 + done / batch.pending, total)
            progress(batch.files_done, total)
        if is_empty:
            yield walk.job(walk.collection.nothing(), Place(PurePosixPath(), False))


def _default_jobs(walk: Walk[T]) -> int:
    """A backend may be one device, so it gets several cases at once only if the user says so."""
    if walk.backend or len(walk.collection.files) <= _FILES_WORTH_WORKERS:
        return 1
    return min(os.cpu_count() or 1, _MOST_DEFAULT_WORKERS)


def _batches(walk: Walk[T], jobs: int, timeout: float | None) -> Generator[Batch[T], None, None]:
    if jobs == 1 and timeout is None:
        return (walk.batch(number) for number in range(len(walk.collection.files)))
    from opscope_app.harness.workers import in_workers  # a short run need not load multiprocessing

    walk.close()  # each worker starts a backend of its own
    return in_workers(walk, jobs, timeout or DEFAULT_TIMEOUT)
