"""Lets a command go on, or end, when a piece of work takes too long."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

# A signal that reaches another thread does not wake this one, which alone can handle it.
_SECONDS_TO_NOTICE_A_SIGNAL = 0.05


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

        thread = threading.Thread(target=carry_out, daemon=True)
        thread.start()
        while thread.is_alive() and monotonic() < self._end:
            thread.join(_SECONDS_TO_NOTICE_A_SIGNAL)
        return future.result(0)
