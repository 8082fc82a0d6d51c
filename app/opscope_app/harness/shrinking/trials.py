"""The runs of a backend during one shrinking: counted, limited, and never repeated without a reason."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from opscope_app.harness.backends.backend import Backend
from opscope_app.harness.shrinking.symptom import Symptom, symptom_of
from opscope_engine import Ruling
from opscope_engine.transform.shrink import Specimen


class Stopped(Exception):
    """The search is to end with what it has. The message completes "Stopped ..."."""


@dataclass(frozen=True)
class Limits:
    """When to stop. `is_cancelled` is asked before each run."""

    runs: int | None = None
    seconds: float | None = None
    is_cancelled: Callable[[], bool] = lambda: False


@dataclass(frozen=True)
class Seen:
    """What is kept of a run. A ruling holds tensors, which are too large to keep for every case that is tried."""

    symptom: Symptom | None
    passed: bool


class Trials:
    """A backend, with a count of its runs and a memory of their results. The first run is always allowed."""

    def __init__(self, backend: Backend, origin: str, limits: Limits) -> None:
        self.runs, self._backend, self._origin, self._limits = 0, backend, origin, limits
        self.seen: dict[bytes, Seen] = {}
        self._began = time.monotonic()

    def run(self, specimen: Specimen) -> Ruling:
        if self.runs:
            self._enforce_limits()
        self.runs += 1
        ruling = self._backend.judge(specimen.report, origin=self._origin, diagnose=False, complete=True)
        self.seen[specimen.fingerprint] = Seen(symptom_of(ruling), ruling.passed)
        return ruling

    def _enforce_limits(self) -> None:
        runs, seconds = self._limits.runs, self._limits.seconds
        if runs is not None and self.runs >= runs:
            raise Stopped("at the limit of runs")
        if seconds is not None and time.monotonic() - self._began >= seconds:
            raise Stopped("at the limit of time")
        if self._limits.is_cancelled():
            raise Stopped("on request")
