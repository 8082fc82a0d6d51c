"""Lets a command go on, or end, when a piece of work takes too long."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic
from typing import TypeVar

T = TypeVar("T")


class Deadline:
    """A time limit for several pieces of work together."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._end = seconds, monotonic() + seconds

    def call(self, work: Callable[[], T]) -> T:
        """Raises TimeoutError. The work runs in a thread that ends with the process, since it cannot be interrupted."""
        future = Future[T]()

        def carry_out() -> None:
            try:
                future.set_result(work())
            except BaseException as error:  # handed to the caller
                future.set_exception(error)

        threading.Thread(target=carry_out, daemon=True).start()
        return future.result(max(self._end - monotonic(), 0))
