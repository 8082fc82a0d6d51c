"""An earlier triage, and what has changed since."""

import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

import msgspec

from opscope_app.harness.triage import TriageLine
from opscope_converters.io.files import File
from opscope_converters.io.text import decode
from opscope_engine.ir.errors import Unreadable
from opscope_engine.judge.outcomes import UNEXPLAINED

NEW, FIXED, CHANGED, SAME = "new", "fixed", "changed", "same"


class _Group(msgspec.Struct):
    kind: str
    title: str


class _Diagnosis(msgspec.Struct):
    kind: str


class _Earlier(msgspec.Struct):
    """A line of `triage --json`. The first release wrote no digest."""

    file: str
    case: str
    verdict: str
    group: _Group | None
    outcome: str | None = None
    backend_outcome: str | None = None
    mismatched: int = 0
    diagnoses: list[_Diagnosis] = []
    output_digest: str | None = None

    @property
    def status(self) -> str:
        return self.outcome if self.outcome in ("unreadable", "unsupported") else self.verdict


class Baseline:
    """The lines of an earlier `triage --json`, which may have had the suite in another place."""

    def __init__(self, file: File) -> None:
        self._lines = defaultdict[tuple[str, str], list[_Earlier]](list)
        for number, text in enumerate(io.StringIO(decode(file.read()), newline=None), 1):
            if text.lstrip().startswith("{"):  # a log may have a title, or the backend's own lines, round them
                try:
                    line = msgspec.json.decode(text.encode(errors="replace"), type=_Earlier, strict=False)
                except msgspec.DecodeError as error:
                    raise Unreadable(f"{file.path}: line {number} is no line of `triage --json` ({error})") from error
                self._lines[_parts(line.file)[-1], line.case].append(line)
        if not self._lines:
            raise Unreadable(
                f"{file.path} holds no lines of `triage --json`. If this run's output goes there too, "
                "the shell has emptied it: write the new lines to another file"
            )

    def change_of(self, line: TriageLine, other_suites: Sequence[str] = ()) -> str:
        """`other_suites` are the run's other paths, whose cases may have the same names."""
        earlier = self._find(line, other_suites)
        if earlier is None:
            return NEW if line.is_failure else SAME
        if earlier.status == line.status:
            return SAME if line.status != "fail" or _is_same_failure(earlier, line) else CHANGED
        if line.status == "pass":
            return CHANGED if earlier.status == "skipped" else FIXED
        return NEW if line.is_failure and earlier.status in ("pass", "skipped", "missing") else CHANGED

    def cases_not_run(self, lines: Iterable[TriageLine], other_suites: Sequence[str] = ()) -> list[str]:
        """Those of its cases that none of the lines stands for."""
        found = {(earlier.file, earlier.case) for line in lines if (earlier := self._find(line, other_suites))}
        known = {(earlier.file, earlier.case) for namesakes in self._lines.values() for earlier in namesakes}
        return [f"{file}, {case}" for file, case in sorted(known - found)]

    def _find(self, line: TriageLine, other_suites: Sequence[str]) -> _Earlier | None:
        """The line whose path ends most like this one's, and at least in its path within the suite."""
        parts, inner = _parts(line.file), len(_parts(line.inner_path))
        others = [other for other in map(_parts, other_suites) if parts[: len(other)] != other]
        best, most = None, 0
        for earlier in self._lines.get((parts[-1], line.case), ()):
            theirs = _parts(earlier.file)
            shared = _shared_tail(parts, theirs)
            is_elsewhere = any(theirs[: len(other)] == other for other in others)
            if not is_elsewhere and shared >= max(min(inner, len(theirs)), most):
                best, most = earlier, shared
        return best


def _is_same_failure(earlier: _Earlier, line: TriageLine) -> bool:
    """The same wrong values are the same failure however they are explained, and so are others of the same cause."""
    if earlier.group is None or line.cause is None or earlier.backend_outcome != line.claimed:
        return False
    if line.digest and earlier.output_digest == line.digest:
        return True
    is_same_cause = (earlier.group.kind, earlier.group.title) == line.cause
    if not line.assessed:  # a first release's title says nothing of the backend's message
        return is_same_cause or (earlier.group.kind == "rejected" and line.cause.title.startswith(earlier.group.title))
    if is_same_cause and line.cause.kind != UNEXPLAINED:
        return True
    kinds = {diagnosis.kind for diagnosis in earlier.diagnoses}
    may_be_same_cause = not kinds or any(diagnosis.kind in kinds for diagnosis in line.diagnoses)
    return not earlier.output_digest and earlier.mismatched == line.assessed["mismatched"] and may_be_same_cause


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.replace("\\", "/")).parts or ("",)


def _shared_tail(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = list(zip(reversed(first), reversed(second), strict=False))
    return next((count for count, (one, other) in enumerate(pairs) if one != other), len(pairs))
