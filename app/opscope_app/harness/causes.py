"""Groups a backend's failures by their causes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from opscope_app.harness.triage import NOT_JUDGED, TriageLine
from opscope_engine.ir.wording import counted
from opscope_engine.judge.outcomes import UNEXPLAINED, Cause, gist


@dataclass(frozen=True)
class Group:
    """Cases with one cause. `kind` is that cause's, or the status of cases that were not judged."""

    title: str
    kind: str
    members: tuple[TriageLine, ...]

    @property
    def smallest(self) -> TriageLine:
        return min(self.members, key=lambda line: line.size)

    @property
    def is_failure(self) -> bool:
        return self.kind not in NOT_JUDGED


def grouped(lines: Iterable[TriageLine]) -> list[Group]:
    """The failures, largest group first; then the cases that were not judged, or only in part."""
    members = defaultdict[Cause, list[TriageLine]](list)
    skip_titles: dict[str, str] = {}
    for line in lines:
        if line.cause:
            members[line.cause].append(line)
        elif line.status == "skipped":
            members[Cause("skipped", skip_titles.setdefault(gist(line.summary, line.case), line.summary))].append(line)
        elif line.status == "missing" and line.is_judged:
            members[Cause("missing", "The backend left only some of the outputs, which are right")].append(line)
        elif line.status in NOT_JUDGED:
            members[Cause(line.status, NOT_JUDGED[line.status])].append(line)
    groups = [Group(cause.title, cause.kind, tuple(group)) for cause, group in members.items()]
    return sorted(groups, key=lambda group: (not group.is_failure, -len(group.members), group.kind, group.title))


def headline(lines: Sequence[TriageLine]) -> str:
    """Such as "212 failures, 3 causes". Failures without a known cause are counted apart."""
    causes = Counter(line.cause for line in lines if line.cause)
    known = [cause for cause in causes if cause.kind != UNEXPLAINED]
    unexplained = causes.total() - sum(causes[cause] for cause in known)
    if not causes:
        return _headline_without_failures(lines)
    parts = [counted(causes.total(), "failure")]
    if known:
        parts.append(counted(len(known), "cause"))
    if unexplained:
        parts.append(f"{unexplained:,} with no known cause")
    return ", ".join(parts)


def _headline_without_failures(lines: Sequence[TriageLine]) -> str:
    """Says "No failures" only where every case was seen."""
    passes = sum(line.status == "pass" for line in lines)
    if not any(line.is_judged for line in lines):
        return "Nothing was judged"
    if passes == len(lines):
        return "No failures"
    return f"{passes:,} of {counted(len(lines), 'case')} passed, and the rest could not be judged in full"
