"""A backend that opscope runs: a command, or a Python function in a process of its own."""

import re
import shutil
import signal
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from opscope_app.harness.backends.job import FORMS, JobFolder
from opscope_app.harness.backends.supervisor import Event, Supervisor
from opscope_engine import Answer, Report, Ruling, assess_answer, run
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.judge.outcomes import BackendOutcome

_HOST = Path(__file__).with_name("host.py")
_PLACEHOLDER = re.compile(r"\{(" + "|".join(FORMS) + r")\}")
# A short limit for each case must not keep a large library from loading.
_LEAST_SECONDS_TO_LOAD = 60.0


class Backend(ABC):
    """Something that runs cases, one at a time. `name` is how the user gave it, and `timeout` is for each case.

    Its processes start when they are first needed, also after `close` and in a copy that went to a worker.
    """

    def __init__(self, name: str, timeout: float) -> None:
        self.name, self.timeout = name, timeout
        self._lock, self._running = threading.RLock(), list[Supervisor]()

    def judge(self, report: Report, *, origin: str = "", folder: Path | None = None, **options: Any) -> Ruling:
        """Runs the case, and judges the answer. `options` are the keywords of `assess`."""
        report = with_known_inputs(report)
        if report.outcome in (Outcome.UNREADABLE, Outcome.UNSUPPORTED):  # nothing could be said of any answer
            return assess_answer(report, Answer())
        return assess_answer(report, self.run(report, origin=origin, folder=folder), **options)

    def run(self, report: Report, *, origin: str = "", folder: Path | None = None) -> Answer:
        """Runs the report's case on the report's inputs. Whatever the backend does wrong is in the answer.

        `origin` is the case's file. `folder` is an empty one to use for the job, which is then kept.
        """
        with self._lock:
            supervisor = self._supervisor()
            job_folder = folder.absolute() if folder else Path(tempfile.mkdtemp(dir=supervisor.scratch))
            try:
                return self._answer(supervisor, JobFolder(job_folder, report, origin))
            except BaseException:  # such as Ctrl-C, which leaves the backend in the middle of a case
                self.close()
                raise
            finally:
                if folder is None:
                    shutil.rmtree(job_folder, ignore_errors=True)

    def start(self) -> Self:
        """Raises Unreadable for a backend that cannot be loaded, which `run` would do later."""
        with self._lock:
            self._supervisor()
        return self

    def close(self) -> None:
        """Ends all of its processes."""
        with self._lock:
            while self._running:
                self._running.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_lock", "_running")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock(), _running=[])

    def _supervisor(self) -> Supervisor:
        if self._running and not self._running[0].is_alive:
            self.close()
        if not self._running:
            self._running.append(Supervisor())
            self._load(self._running[0])
        return self._running[0]

    def _answer(self, supervisor: Supervisor, job: JobFolder) -> Answer:
        try:
            ending = self._execute(supervisor, job)
        except Unsupported as error:
            return Answer(outcome=BackendOutcome.UNSUPPORTED, message=str(error))
        printed = supervisor.take_output().replace(f"{job.folder}/", "").replace(str(job.folder), "{folder}")
        if "timeout" in ending:
            answer = Answer({}, BackendOutcome.TIMEOUT, printed, f"it was stopped after {self.timeout:g} s (--timeout)")
        else:
            answer = _what_is_left(job, ending, printed)
        if self._is_spent(ending):
            self.close()
        return answer

    @abstractmethod
    def _load(self, supervisor: Supervisor) -> None: ...

    @abstractmethod
    def _execute(self, supervisor: Supervisor, job: JobFolder) -> Event:
        """Gives the event with which the case ends."""

    @abstractmethod
    def _is_spent(self, ending: Event) -> bool:
        """Whether the next case needs new processes."""


class Command(Backend):
    """A program that is started for each case."""

    def __init__(self, name: str, timeout: float, words: Sequence[str]) -> None:
        super().__init__(name, timeout)
        self._words = words

    def _load(self, supervisor: Supervisor) -> None:
        """There is nothing to keep loaded."""

    def _execute(self, supervisor: Supervisor, job: JobFolder) -> Event:
        files = job.files({form for word in self._words for form in _PLACEHOLDER.findall(word)})
        supervisor.start([_PLACEHOLDER.sub(lambda named: str(files[named[1]]), word) for word in self._words])
        return supervisor.next_event(time.monotonic() + self.timeout)

    def _is_spent(self, ending: Event) -> bool:
        return "timeout" in ending


class Function(Backend):
    """A Python function in `source`, a file or a module. It stays loaded until it takes its process down, or hangs."""

    def __init__(self, name: str, timeout: float, python: str, source: str, function: str) -> None:
        super().__init__(name, timeout)
        self._python, self._source, self._function = python, source, function

    def _load(self, supervisor: Supervisor) -> None:
        words = [self._python, "-u", str(_HOST), str(supervisor.channel), self._source, self._function]
        supervisor.start(words, shares_channel=True)
        event = supervisor.next_event(time.monotonic() + max(self.timeout, _LEAST_SECONDS_TO_LOAD))
        last_words = supervisor.take_output().rpartition("\n")[2]
        if "loaded" not in event:
            self.close()
            cause = "it takes too long" if "timeout" in event else last_words or _exit_text(event["exit"])
            raise Unreadable(f"the backend {self.name} cannot be loaded: {cause}")

    def _execute(self, supervisor: Supervisor, job: JobFolder) -> Event:
        deadline = time.monotonic() + self.timeout
        supervisor.send({"folder": str(job.folder)})
        while form := (event := supervisor.next_event(deadline)).get("write"):
            began = time.monotonic()
            try:
                supervisor.send({"path": str(job.files([form])[form])})
            except Unsupported as error:
                supervisor.send({"refusal": str(error)})
            deadline += time.monotonic() - began  # that time was opscope's
        return event

    def _is_spent(self, ending: Event) -> bool:
        return "timeout" in ending or "exit" in ending


def with_known_inputs(report: Report) -> Report:
    """A live backend is given the synthetic inputs too, so it is judged on them, and not by the file's values."""
    if report.synthetic and report.outcome in (Outcome.VALID, Outcome.UNPREDICTABLE):
        case = replace(report.case, expected=replace(report.case.expected, outputs={}))
        return replace(run(case, inputs=report.inputs), has_drawn_inputs=True)
    return report


def _what_is_left(job: JobFolder, ending: Event, printed: str) -> Answer:
    claim = job.claim()
    if claim and claim.outcome != BackendOutcome.VALID:
        return replace(claim, message=(claim.message or printed).replace(f"{job.folder}/", ""))
    if "raised" in ending:
        return Answer({}, BackendOutcome.CRASHED, printed, "an exception")
    if status := ending.get("exit") or ending.get("program_exit"):
        return Answer({}, BackendOutcome.CRASHED, printed, _exit_text(status))
    if problem := ending.get("problem") or (claim and claim.problem):
        return Answer(message=printed, problem=problem)
    try:
        return Answer(job.tensors(), message=printed)
    except Unreadable as error:
        return Answer(message=printed, problem=str(error))


def _exit_text(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return signal.Signals(-status).name if -status in set(signal.Signals) else f"signal {-status}"
