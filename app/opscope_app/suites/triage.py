"""Judges a backend's outputs for a whole suite, and groups its failures by their causes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from pathlib import PurePath, PurePosixPath
from typing import Any, NamedTuple

from opscope_app.actuals import Actual, read_actuals
from opscope_app.suites.saving import case_folders
from opscope_app.suites.walk import Place
from opscope_app.tensors import run_with_files
from opscope_app.writing import file_name
from opscope_converters import Entry
from opscope_converters.discovery import Collection
from opscope_converters.files import File, on_disk
from opscope_converters.text import decode
from opscope_converters.tosa.descriptor import descriptor_beside
from opscope_engine import Case, Report, assess
from opscope_engine.case import Outcome
from opscope_engine.diagnosis import Diagnosis
from opscope_engine.errors import Unreadable, Unsupported
from opscope_engine.sentence import verdict_sentence
from opscope_engine.wording import counted

ACCEPTED, REJECTED, UNEXPLAINED = "accepted", "rejected", "unexplained"
# The statuses of cases that were not judged, each with the title of their group.
_NOT_JUDGED = {
    "unreadable": "The test or its output cannot be read",
    "unsupported": "opscope cannot run the test",
    "unchecked": "The inputs that the backend ran on are not known",
    "missing": "The backend left no output",
}
# In the order of Arm's return codes.
_OUTCOMES = (Outcome.VALID, Outcome.UNPREDICTABLE, Outcome.ERROR)


class Cause(NamedTuple):
    kind: str
    title: str


@dataclass(frozen=True)
class TriageLine:
    """`size` counts the case's elements. `actual` has the addresses and paths of the backend's tensors.

    `outcome` is what opscope makes of the graph, where it ran, and `claimed` what the backend made of it.
    """

    file: str
    case: str
    verdict: str = "unchecked"
    summary: str = ""
    size: int = 0
    outcome: Outcome | None = None
    claimed: Outcome | None = None
    rule: str | None = None
    cause: Cause | None = None
    first_divergence: str | None = None
    diagnoses: tuple[Diagnosis, ...] = ()
    absent: tuple[str, ...] = ()
    actual: tuple[tuple[str | None, str], ...] = ()
    assessed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def status(self) -> str:
        return str(self.outcome if self.outcome in (Outcome.UNREADABLE, Outcome.UNSUPPORTED) else self.verdict)

    @property
    def exit_status(self) -> int:
        return {"unreadable": 2, "unsupported": 1, "fail": 1}.get(self.status, 0)

    def record(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "case": self.case,
            "verdict": self.verdict,
            "mismatched": 0,
            "total": 0,
            "first_divergence": None,
            "diagnoses": [],
            **self.assessed,
            "outcome": self.outcome,
            "backend_outcome": self.claimed,
            "rule": self.rule,
            "group": self.cause._asdict() if self.cause else None,
            "missing_outputs": self.absent,
            "message": self.summary,
        }


class _Found(NamedTuple):
    """What one folder holds for a case. `inputs` are those that the test itself lacks."""

    tensors: list[Actual]
    inputs: dict[str, File]
    outcome: File | None


@dataclass(frozen=True)
class TriageJob:
    """`suite` is the collection that is walked. Without it, a test's desc.json is looked for on disk."""

    actual: Collection
    suite: Collection | None = None

    def __call__(self, entry: Entry, place: Place) -> TriageLine:
        line, case = TriageLine(entry.file, entry.name), entry.open()
        if isinstance(case, Report):
            return replace(line, outcome=case.outcome, summary=verdict_sentence(case))
        size = sum(prod(n or 1 for n in tensor.shape or ()) for tensor in case.graph.entry.tensors.values())
        stems = self._stems(entry, case)
        held = (self._found(folder, case, stems) for folder in self._folders(entry, place))
        found = next((found for found in held if found.tensors or found.outcome), None)
        if found is None:
            return replace(line, verdict="missing", summary=_NOT_JUDGED["missing"], size=size)
        line = replace(line, size=size, actual=tuple((address, file.path) for address, file in found.tensors))
        try:
            report = run_with_files(replace(entry, read=lambda: case), found.inputs)
            return _judged(line, report, found)
        except Unreadable as error:
            return replace(line, outcome=Outcome.UNREADABLE, summary=f"Cannot be read: {error}")
        except Unsupported as error:
            return replace(line, outcome=Outcome.UNSUPPORTED, summary=f"Cannot be run: {error}")

    @cached_property
    def _files(self) -> dict[str, File]:
        """By their paths without the extension, and also without a folder that holds them all, as in an archive."""
        paths = {PurePosixPath(self.actual.inner_path(file)): file for file in reversed(self.actual.files)}
        spellings = [slice(1, None), slice(None)] if _is_wrapped(self.actual) else [slice(None)]
        return {"/".join((*p.parent.parts, p.stem)[part]): file for part in spellings for p, file in paths.items()}

    @cached_property
    def _tests(self) -> dict[str, File]:
        return {file.path: file for file in self.suite.files} if self.suite else {}

    @cached_property
    def _is_suite_wrapped(self) -> bool:
        return self.suite is not None and _is_wrapped(self.suite)

    def _folders(self, entry: Entry, place: Place) -> Iterator[tuple[str, ...]]:
        """The outputs may mirror the suite from a folder above the one given, so the longest path comes first."""
        parts, inner = PurePath(entry.file).parts, len(place.inner_path.parts)
        for length in range(len(parts), max(inner - self._is_suite_wrapped, 1) - 1, -1):
            for name in filter(None, (entry.name, entry.alias)):
                yield from case_folders(Place(PurePosixPath(*parts[-length:]), place.shares_file), name)

    def _stems(self, entry: Entry, case: Case) -> dict[str, list[str]]:
        """What the file of each computed tensor may be called."""
        block = case.graph.entry
        computed = [name for node in block.nodes if node.operands for name in node.outputs]
        stems = {name: [name] for name in (*computed, *block.outputs)}
        if entry.format == "tosa" and (desc := descriptor_beside(self._tests.get(entry.file) or on_disk(entry.file))):
            for files in (desc.ofm_file, desc.expected_result_file):
                for name, file in zip(desc.ofm_name, files, strict=False):
                    stems.get(name, []).append(PurePosixPath(file).stem)
        return stems

    def _found(self, folder: Sequence[str], case: Case, stems: Mapping[str, Sequence[str]]) -> _Found:
        def find(*stems: str) -> File | None:
            paths = ("/".join(map(spelt, (*folder, stem))) for stem in stems for spelt in (str, file_name))
            return next((self._files[path] for path in paths if path in self._files), None)

        tensors: list[Actual] = [(name, file) for name in stems if (file := find(*stems[name]))]
        lacking = [name for name in case.graph.entry.inputs if name not in case.inputs]
        if "actual" not in stems and (unnamed := find("actual")):
            tensors = [(None, unnamed)]
        inputs = {name: file for name in lacking if (file := find(name))}
        return _Found(tensors, inputs, None if "outcome" in stems else find("outcome"))


def _is_wrapped(collection: Collection) -> bool:
    """Whether it is an archive or an upload of one folder."""
    tops = {collection.inner_path(file).partition("/")[:2] for file in collection.files}
    return len(tops) == 1 and tops.pop()[1] == "/" and collection.files[0] != on_disk(collection.files[0].path)


def _judged(line: TriageLine, report: Report, found: _Found) -> TriageLine:
    """A backend that leaves outputs and no word on the graph has accepted it."""
    if report.outcome in (Outcome.UNREADABLE, Outcome.UNSUPPORTED):
        return replace(line, outcome=report.outcome, summary=verdict_sentence(report))
    claimed = _claimed(found.outcome) if found.outcome else Outcome.VALID
    line = replace(line, outcome=report.outcome, claimed=claimed)
    if report.outcome is Outcome.ERROR:
        finding = report.findings[0]
        if claimed is Outcome.ERROR:
            return replace(line, verdict="pass", summary=f"Rightly rejected: {finding.message}", rule=finding.rule)
        cause = Cause(ACCEPTED, f"A graph that breaks {finding.rule} is accepted")
        summary = f"The backend does not reject it, though {finding.message}"
        return replace(line, verdict="fail", summary=summary, rule=finding.rule, cause=cause)
    if report.outcome is Outcome.UNPREDICTABLE and not report.synthetic:
        return replace(line, verdict="pass", summary=f"Any result is allowed, as {report.findings[0].message}")
    if claimed is Outcome.ERROR or (claimed is Outcome.UNPREDICTABLE and not report.synthetic):
        summary = f"The backend's outcome is {claimed}, but the graph breaks no rule"
        return replace(line, verdict="fail", summary=summary, cause=Cause(REJECTED, "A valid graph is rejected"))
    if not found.tensors:
        return replace(line, verdict="missing", summary=_NOT_JUDGED["missing"])
    if report.synthetic:
        return replace(line, summary=f"The test has no values for {report.synthetic[0]}; put them beside the outputs")
    return _assessed(line, report, found.tensors)


def _assessed(line: TriageLine, report: Report, files: Sequence[Actual]) -> TriageLine:
    tensors = read_actuals(report, files)
    assessment = assess(report, tensors)
    line = replace(
        line,
        verdict=str(assessment.verdict),
        summary=assessment.summary.removesuffix("."),
        first_divergence=assessment.first_divergence,
        diagnoses=assessment.diagnoses,
        absent=tuple(name for name in report.outputs if name not in {*tensors, *report.case.expected.ignored}),
        assessed=assessment.record(),
    )
    if assessment.diagnoses:
        best = assessment.diagnoses[0]
        cause = Cause(best.kind, best.cause[0].upper() + best.cause[1:])
        return replace(line, summary=best.message.removesuffix("."), cause=cause)
    unknown = Cause(UNEXPLAINED, f"No known cause, in {assessment.first_divergence or assessment.first_wrong}")
    return line if assessment.passed else replace(line, cause=unknown)


def _claimed(file: File) -> Outcome:
    word = decode(file.read()).strip().lower()
    for code, outcome in enumerate(_OUTCOMES):
        if word in (outcome, str(code)):
            return outcome
    raise Unreadable(f"{file.name} says {word[:40]!r}, and not valid, unpredictable or error (or 0, 1 or 2)")


@dataclass(frozen=True)
class Group:
    """`kind` is a diagnosis's, one of the three above, or the status of cases that were not judged."""

    title: str
    kind: str
    members: tuple[TriageLine, ...]

    @property
    def smallest(self) -> TriageLine:
        return min(self.members, key=lambda line: line.size)

    @property
    def is_failure(self) -> bool:
        return self.kind not in _NOT_JUDGED


def grouped(lines: Iterable[TriageLine]) -> list[Group]:
    """The failures, largest group first; then the cases that were not judged, or only in part."""
    members = defaultdict[Cause, list[TriageLine]](list)
    for line in lines:
        if line.cause:
            members[line.cause].append(line)
        elif line.status in _NOT_JUDGED:
            members[Cause(line.status, _NOT_JUDGED[line.status])].append(line)
        elif line.absent:
            members[Cause("missing", "The backend left only some of the outputs, which are right")].append(line)
    groups = [Group(cause.title, cause.kind, tuple(held)) for cause, held in members.items()]
    return sorted(groups, key=lambda group: (not group.is_failure, -len(group.members), group.kind, group.title))


def headline(lines: Sequence[TriageLine]) -> str:
    """Such as "212 failures, 3 causes". Failures without a known cause are counted apart."""
    causes = Counter(line.cause for line in lines if line.cause)
    known = [cause for cause in causes if cause.kind != UNEXPLAINED]
    unexplained = causes.total() - sum(causes[cause] for cause in known)
    if not causes:
        return "No failures"
    rest = f", {unexplained:,} with no known cause" * bool(unexplained)
    return counted(causes.total(), "failure") + f", {counted(len(known), 'cause')}" * bool(known) + rest
