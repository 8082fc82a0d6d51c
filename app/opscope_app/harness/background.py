"""A walk over a collection that goes on while the page is in use."""

import threading
from contextlib import closing
from typing import Generic, TypeVar

from opscope_app.harness.scheduling import results_of
from opscope_app.harness.walk import Walk

T = TypeVar("T")


class Background(Generic[T]):
    """A walk in a thread of its own. `results` grows as it goes."""

    def __init__(self, walk: Walk[T]) -> None:
        self.results: list[T] = []
        self.share_done = 0.0
        self.is_stopped = False
        self._thread = threading.Thread(target=self._collect, args=(walk,), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def wait(self, seconds: float) -> "Background[T]":
        self._thread.join(seconds)
        return self

    def stop(self) -> None:
        self.is_stopped = self.is_running

    def _collect(self, walk: Walk[T]) -> None:
        with closing(results_of(walk, progress=self._note_progress)) as results:
            for result in results:
                self.results.append(result)
                if self.is_stopped:
                    return

    def _note_progress(self, done: float, total: int) -> None:
        self.share_done = done / total
