"""Carries out a walk, in this process or in workers."""

import os
from collections.abc import Callable, Generator, Iterator
from pathlib import PurePosixPath
from typing import TypeVar

from opscope_app.harness.walk import Batch, Place, Walk

T = TypeVar("T")
Progress = Callable[[int, int], None]

DEFAULT_TIMEOUT = 120.0
# Starting workers takes about as long as this much work does.
_FILES_WORTH_WORKERS = 100
_MOST_DEFAULT_WORKERS = 8


def results_of(
    walk: Walk[T], jobs: int | None = None, timeout: float | None = None, progress: Progress = lambda done, total: None
) -> Generator[T, None, None]:
    """With one job and no timeout, no worker is started."""
    total, is_empty = len(walk.collection.files), True
    if jobs is None:
        jobs = min(os.cpu_count() or 1, _MOST_DEFAULT_WORKERS) if total > _FILES_WORTH_WORKERS else 1
    if jobs == 1 and timeout is None:
        batches: Iterator[Batch[T]] = (walk.lazily(number) for number in range(total))
    else:
        from opscope_app.harness.workers import in_workers  # a short run need not load multiprocessing

        batches = in_workers(walk, jobs, timeout or DEFAULT_TIMEOUT)
    for batch in batches:
        is_empty &= not batch.has_cases
        yield from batch.results
        progress(batch.files_done, total)
    if is_empty and walk.shard.number == 1:
        yield walk.job(walk.collection.nothing(), Place(PurePosixPath(), False))
