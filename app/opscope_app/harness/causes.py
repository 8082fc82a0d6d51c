"""Groups a backend's failures by their causes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from opscope_app.harness.traits import what_separates
from opscope_app.harness.triage import NOT_JUDGED, TriageLine
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.judge.outcomes import UNEXPLAINED, Cause, gist


@dataclass(frozen=True)
class Group:
    """Cases with one cause. `kind` is that cause's, or the status of cases that were not judged.

    `distinction` is a sentence on what sets them apart from the passing cases of their operators, if anything does.
    """

    title: str
    kind: str
    members: tuple[TriageLine, ...]
    distinction: str | None = None

    @property
    def smallest(self) -> TriageLine:
        return min(self.members, key=lambda line: line.size)

    @property
    def is_failure(self) -> bool:
        return self.kind not in NOT_JUDGED


def settle_in_turn(lines: Iterable[TriageLine]) -> Iterator[TriageLine]:
    """The lines in their order, with the fewest causes. From the first whose cause others may decide, they wait."""
    seen, passed_on = list[TriageLine](), 0
    try:
        for line in lines:
            seen.append(line)
            is_open = len({each.cause for each in line.possible_causes}) > (1 if line.diagnoses else 0)
            if passed_on == len(seen) - 1 and not is_open:
                passed_on += 1
                yield line
    except KeyboardInterrupt:  # what was judged is not lost
        yield from with_fewest_causes(seen)[passed_on:]
        raise
    yield from with_fewest_causes(seen)[passed_on:]


def with_fewest_causes(lines: Iterable[TriageLine]) -> list[TriageLine]:
    """Gives each failure the cause that explains the most cases, of those that give its values.

    Only a cause that some case has convincingly counts, and it then also takes cases too small to prove it alone.
    """
    settled = list(lines)
    proven = {_cause_of(diagnosis) for line in settled for diagnosis in line.diagnoses}
    options = {number: _options(line, proven) for number, line in enumerate(settled) if line.cause}
    while options := {number: each for number, each in options.items() if each}:
        count = Counter(cause for each in options.values() for cause in each)
        firsts = Counter(settled[number].cause for number in options)
        cause = max(count, key=lambda cause: (count[cause], firsts[cause]))
        for number in [number for number, each in options.items() if cause in each]:
            settled[number] = _with_cause(settled[number], options.pop(number)[cause])
    return settled


def _options(line: TriageLine, proven: set[Cause]) -> dict[Cause, Diagnosis]:
    found: dict[Cause, Diagnosis] = {}
    for diagnosis in (*line.diagnoses, *line.possible_causes):
        if _cause_of(diagnosis) in proven:
            found.setdefault(_cause_of(diagnosis), diagnosis)
    return found


def _cause_of(diagnosis: Diagnosis) -> Cause:
    return Cause(diagnosis.kind, diagnosis.cause[:1].upper() + diagnosis.cause[1:])


def _with_cause(line: TriageLine, diagnosis: Diagnosis) -> TriageLine:
    if line.cause == _cause_of(diagnosis):
        return line
    diagnoses = (diagnosis, *(other for other in line.diagnoses if other.cause != diagnosis.cause))
    return replace(
        line,
        cause=_cause_of(diagnosis),
        summary=diagnosis.message.removesuffix("."),
        explanation=f"{line.explanation}\n  suite    Other cases speak for this cause: {diagnosis.message}",
        diagnoses=diagnoses,
        assessed={**line.assessed, "diagnoses": [vars(each) for each in diagnoses]},
    )


def grouped(lines: Iterable[TriageLine]) -> list[Group]:
    """The failures, largest group first; then the cases that were not judged, or only in part."""
    lines = with_fewest_causes(lines)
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
    passing = [line for line in lines if line.status == "pass"]
    groups = [
        Group(cause.title, cause.kind, tuple(group), _distinction(group, passing)) for cause, group in members.items()
    ]
    return sorted(groups, key=lambda group: (not group.is_failure, -len(group.members), group.kind, group.title))


def _distinction(members: Sequence[TriageLine], passing: Sequence[TriageLine]) -> str | None:
    """A case stands for the operator that it blames, or else for one that all have in common."""
    if not all(line.traits and line.cause for line in members):
        return None
    blamed = [(line.diagnoses[0].operator if line.diagnoses else None) or line.first_divergence for line in members]
    shared = [op for op in members[0].traits if all(op in line.traits for line in members)]
    choices = [list(map(str, blamed))] if all(blamed) else []
    for operators in choices + [[op for _ in members] for op in shared]:
        failing = [line.traits.get(op, ()) for line, op in zip(members, operators, strict=True)]
        others = [traits for line in passing for op, traits in line.traits.items() if op in operators]
        if clause := what_separates(failing, others):
            names = listed(dict.fromkeys(operators))
            return f"Only where {clause}: that is so in none of the {len(others):,} passing uses of {names}."
    return None


def headline(lines: Sequence[TriageLine]) -> str:
    """Such as "212 failures, 3 causes". Failures without a known cause are counted apart."""
    causes = Counter(line.cause for line in with_fewest_causes(lines) if line.cause)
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
