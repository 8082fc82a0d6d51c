"""Groups a backend's failures by their causes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from opscope_app.harness.triage import NOT_JUDGED, UNEXPLAINED, Cause, TriageLine
from opscope_engine.ir.wording import counted


@dataclass(frozen=True)
class Group:
    """`kind` is a diagnosis's, accepted, rejected or unexplained, or the status of cases that were not judged."""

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
    for line in lines:
        if line.cause:
            members[line.cause].append(line)
        elif line.absent:
            members[Cause("missing", "The backend left only some of the outputs, which are right")].append(line)
        elif line.status in NOT_JUDGED:
            members[Cause(line.status, NOT_JUDGED[line.status])].append(line)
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
