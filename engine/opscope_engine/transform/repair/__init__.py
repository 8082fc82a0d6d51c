"""The smallest change that makes a broken graph valid: a best-first search over edits."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

from opscope_engine.dialects import dialect_named
from opscope_engine.execute.lowering import Lowering
from opscope_engine.execute.open_sizes import lower_with_chosen_sizes
from opscope_engine.ir.case import Case, Outcome
from opscope_engine.ir.edits import Edit, Redraw, SetAttribute, SetShape, SetType, TensorEdit
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.judge.running import run
from opscope_engine.transform.editing import apply_edits
from opscope_engine.transform.repair.fault import Change
from opscope_engine.transform.repair.proposals import for_findings, for_requirement

__all__ = ["Repair", "can_repair", "repair"]

# The search is bounded by work and not by time, so that it gives the same answer on every machine.
_MOST_CHECKS = 300
_MOST_RUNS = 12
# An edit costs 1. One that touches a tensor with values costs a little more, since the test loses some of them.
_COST_OF_VALUES = 0.25
_COST_OF_A_ROUND = 0.1
# How many more edits a graph is taken to need for each finding. More than 1, so that the search goes deep.
_COST_OF_A_FINDING = 1.2
_MOST_COUNTED_FINDINGS = 3


@dataclass(frozen=True, eq=False)
class Repair:
    """`case` is what the edits make of the broken one. It has been checked and run."""

    edits: tuple[Edit, ...]
    case: Case


@dataclass(order=True)
class _Candidate:
    """It is first queued at its cost, and once it is checked again with an estimate of the cost to come."""

    priority: float
    number: int
    edits: Change = field(compare=False)
    rounds: int = field(compare=False)
    checked: tuple[Case, Lowering] | None = field(default=None, compare=False)


def can_repair(case: Case) -> bool:
    return dialect_named(case.graph.dialect).has_repairs


def repair(case: Case) -> Repair | None:
    """None if the graph breaks no rule or is beyond the search. No name or expectation is looked at."""
    if not can_repair(case) or not (checked := _edit_and_lower(case, ())) or not checked[1].findings:
        return None
    return _Search(case).best()


class _Search:
    def __init__(self, broken: Case) -> None:
        self.broken, self.numbers = broken, count()
        self.queue = [_Candidate(0, next(self.numbers), (), 0)]
        self.seen: set[frozenset[Edit]] = set()

    def best(self) -> Repair | None:
        checks = runs = 0
        while self.queue and runs < _MOST_RUNS:
            candidate = heapq.heappop(self.queue)
            if candidate.checked is None:
                if (checks := checks + 1) <= _MOST_CHECKS:
                    self._check(candidate)
                continue
            case, lowering = candidate.checked
            if not lowering.is_sound:
                self._extend(candidate, for_findings(case, lowering) if checks < _MOST_CHECKS else ())
                continue
            if any(lowering.dialect.excesses(case.graph, lowering.operators)):
                continue
            report, runs = run(case, engine="numpy"), runs + 1
            if report.outcome is Outcome.VALID:
                return Repair(candidate.edits, case)
            self._extend(candidate, for_requirement(case, report.findings))
        return None

    def _check(self, candidate: _Candidate) -> None:
        candidate.checked = _edit_and_lower(self.broken, candidate.edits)
        if candidate.checked:
            candidate.priority += _COST_OF_A_FINDING * min(len(candidate.checked[1].findings), _MOST_COUNTED_FINDINGS)
            heapq.heappush(self.queue, candidate)

    def _extend(self, candidate: _Candidate, changes: Iterable[Change]) -> None:
        for change in filter(None, changes):
            replaced = set(map(_target, change))
            edits = (*(edit for edit in candidate.edits if _target(edit) not in replaced), *change)
            if frozenset(edits) not in self.seen:
                self.seen.add(frozenset(edits))
                cost = sum(map(self._cost, edits)) + _COST_OF_A_ROUND * candidate.rounds
                heapq.heappush(self.queue, _Candidate(cost, next(self.numbers), edits, candidate.rounds + 1))

    def _cost(self, edit: Edit) -> float:
        if not isinstance(edit, SetShape | SetType | Redraw):
            return 1
        block = self.broken.graph.blocks[edit.block]
        tensor = block.tensors.get(edit.tensor)
        return 1 + _COST_OF_VALUES * (edit.tensor in block.inputs or tensor is None or tensor.data is not None)


def _target(edit: Edit) -> tuple[object, ...]:
    """A later edit of the same target takes an earlier one's place."""
    place = edit.tensor if isinstance(edit, TensorEdit) else edit.position
    return type(edit), edit.block, place, edit.name if isinstance(edit, SetAttribute) else None


def _edit_and_lower(broken: Case, edits: Change) -> tuple[Case, Lowering] | None:
    try:
        case = apply_edits(broken, edits)
        return case, lower_with_chosen_sizes(case.graph, case.inputs)[0]
    except (Unreadable, Unsupported):
        return None
