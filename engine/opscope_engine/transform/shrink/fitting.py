"""Makes a changed case valid again, by the checker's findings and the lowering's own shapes. No backend is asked."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from math import gcd, prod
from typing import Any, NamedTuple

import numpy as np

from opscope_engine.execute.lowering import Lowering, lower
from opscope_engine.ir.case import Case, Outcome
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.edits import Edit, SetAttribute, SetShape
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Range
from opscope_engine.tape import NotKnown
from opscope_engine.transform.editing import apply_edits
from opscope_engine.transform.shrink.knobs import Axis, Knob, Setting
from opscope_engine.transform.shrink.rewriting import (
    Changes,
    Starts,
    declared_like,
    with_changes,
    with_leaves,
    with_tensors,
)
from opscope_engine.transform.shrink.specimen import Specimen, shapes_in

_MOST_CHECKS = 40
_MOST_FIXES = 4
_MOST_GROWTH = 16
# Nothing promises that an operator can be lowered where its rules were silenced by a result of unknown shape.
_CANNOT_LOWER = (ArithmeticError, LookupError, TypeError, ValueError, Unreadable, Unsupported)


class Fit(NamedTuple):
    """A valid case, and all the changes that made it."""

    specimen: Specimen
    changes: Changes


def fits(
    base: Specimen, knob: Knob, value: Any, starts: Starts, axes: Sequence[Axis] | None = None, *, alone: bool = False
) -> Iterator[Fit]:
    """Cases in which the knob has this value, the nearest first. Unless it goes `alone`, others follow as they must."""
    others: list[Knob] = [*(axes or base.axes), *(x for x in base.settings if type(x.value) is int)]
    numbers, seen, found = count(), set[frozenset[Any]](), list[Changes]()
    queue: list[tuple[float, int, Changes, list[str]]] = [(0, next(numbers), {knob: value}, [])]
    for _ in range(1 if alone else _MOST_CHECKS):
        if not queue:
            return
        cost, _, changes, earlier_faults = heapq.heappop(queue)
        if any(fit.keys() <= changes.keys() for fit in found):
            continue
        case, faults = _settle(base, changes, starts)
        if case and (specimen := run_like(base, case)):
            found.append(changes)
            yield Fit(specimen, changes)
            continue
        messages = [fault.message + fault.here for fault in faults]
        if type(value) is not int or type(knob.value) is not int or (messages and messages == earlier_faults):
            continue
        if value == 0 and faults and _is_alone_to_blame(knob, others, faults[0]):  # as a stride of 0 is
            return
        for extra, followers in _followers(knob, value, [x for x in others if x not in changes], faults):
            wider = {**changes, **followers}
            if (key := frozenset(wider.items())) not in seen:
                seen.add(key)
                heapq.heappush(queue, (cost + extra + len(faults) / 4, next(numbers), wider, messages))


def fit(base: Specimen, case: Case) -> Specimen | None:
    """The case with the results' shapes that it now has, if that is all it takes."""
    with suppress(*_CANNOT_LOWER):
        case, lowering = _with_result_shapes(base, case)
        return None if _faults(base, lowering) else run_like(base, case)
    return None


def run_like(base: Specimen, case: Case) -> Specimen | None:
    """Indices that no longer meet their operator's requirements are drawn anew."""
    specimen = Specimen.of(case)
    if specimen and specimen.report.outcome is Outcome.UNPREDICTABLE and not specimen.is_like(base):
        drawn = {name: x for name, x in _suggestions(specimen.lowering).items() if isinstance(x, np.ndarray)}
        drawn = {name: x.astype(specimen.leaves[name].dtype) for name, x in drawn.items() if name in specimen.leaves}
        specimen = Specimen.of(with_leaves(case, drawn)) if drawn else None
    return specimen if specimen and specimen.is_like(base) else None


def _settle(base: Specimen, changes: Changes, starts: Starts) -> tuple[Case | None, list[Finding]]:
    """The changed case if it breaks no new rule, and else the findings."""
    with suppress(*_CANNOT_LOWER):
        case, lowering = _with_result_shapes(base, with_changes(base, changes, starts))
        if faults := _faults(base, lowering):
            return None, faults
        if sum(map(prod, shapes_in(lowering))) <= _MOST_GROWTH * base.size.elements:
            return case, []
    return None, []


def _faults(base: Specimen, lowering: Lowering) -> list[Finding]:
    return [finding for finding in lowering.findings if not (base.is_invalid and finding.rule in base.rules)]


def _with_result_shapes(base: Specimen, case: Case) -> tuple[Case, Lowering]:
    """Lowers with the results' shapes left open. An operator that needs them gets those that its findings propose."""
    if not base.is_invalid:
        block = case.graph.entry
        results = [block.tensors[x] for node in block.nodes if node.operands for x in node.outputs]
        with suppress(*_CANNOT_LOWER):
            opened = with_tensors(case, {x.name: replace(x, shape=None) for x in results if not x.is_variable})
            lowering = lower(opened.graph, opened.inputs)
            if lowering.findings and not _indices_within_range(base, lowering):
                return case, lowering
            made = lowering.tensors
            shapes = {x: declared_like(x.shape, made[x.name].value.shape) for x in results if x.name in made}
            case = with_tensors(case, {x.name: replace(x, shape=shape) for x, shape in shapes.items()})
    lowering = lower(case.graph, case.inputs)
    if indices := _indices_within_range(base, lowering):
        case = with_leaves(case, indices)
        lowering = lower(case.graph, case.inputs)
    for _ in range(_MOST_FIXES):
        faults = _faults(base, lowering)
        if not (faults and faults[0].fix and all(_restates_result(base, edit) for edit in faults[0].fix)):
            break
        case = apply_edits(case, faults[0].fix)
        lowering = lower(case.graph, case.inputs)
    return case, lowering


def _restates_result(base: Specimen, edit: Edit) -> bool:
    """Whether a fix only says what shape a result has, in its declaration or in a list that repeats that."""
    if isinstance(edit, SetAttribute) and edit.block == base.block.name:
        node = base.case.graph.node(edit.site)
        shapes = [list(base.block.tensors[name].shape or ()) for name in node.outputs if name in base.block.tensors]
        return isinstance(given := node.attributes.get(edit.name), list | tuple) and list(given) in shapes
    return isinstance(edit, SetShape) and edit.tensor not in base.leaves


def _indices_within_range(base: Specimen, lowering: Lowering) -> dict[str, Array]:
    """Integers that kept below the limit which their operator suggests keep below the new one."""
    before, clipped = _suggestions(base.lowering), {}
    for name, now in _suggestions(lowering).items():
        was = before.get(name)
        if name in base.leaves and isinstance(was, tuple) and isinstance(now, tuple) and now[1] < was[1]:
            old, value = base.leaves[name], lowering.tensors[name].value
            if old.size and old.max() <= was[1]:
                lowest = -now[1] - 1 if old.min() >= -was[1] - 1 else None  # some count from the end
                clipped[name] = np.asarray(np.clip(value.tape.evaluate(value), lowest, now[1]), old.dtype)
    return clipped


def _suggestions(lowering: Lowering) -> dict[str, Range | Array | None]:
    found = {}
    for site, operator in lowering.operator_at.items():
        for argument in operator.arguments if site.block == lowering.graph.entry.name else ():
            if argument.dtype.is_integer and argument.is_known:
                with suppress(NotKnown, *_CANNOT_LOWER):
                    found[argument.name] = operator.suggest(argument, np.random.default_rng(0))
    return found


def _followers(
    leader: Knob, value: int, knobs: Sequence[Knob], faults: Sequence[Finding]
) -> Iterator[tuple[float, Changes]]:
    """Changes that may restore what the leader broke, each with a cost. Knobs that a finding blames cost less."""
    blamed = [knob for knob in knobs if faults and _is_blamed(knob, faults[0])]
    for cost, follow in enumerate((_same, _in_proportion, _by_as_much, _within, _one, _zero), 1):
        moves = {knob: follow(leader.value, value, knob.value) for knob in knobs}
        moves = {knob: new for knob, new in moves.items() if _can_move(knob, new, grows=value > leader.value)}
        for knob, new in moves.items():
            yield cost / 2 + (0 if knob in blamed else 1), {knob: new}
        for group in (blamed, [knob for knob in knobs if isinstance(knob, Axis)], knobs):
            if together := {knob: moves[knob] for knob in group if knob in moves}:
                yield cost / 2 + 0.75, together


def _is_blamed(knob: Knob, fault: Finding) -> bool:
    if isinstance(knob, Axis):
        return any(place.tensor in fault.tensors for place in knob.places)
    is_named = knob.slot is not None and knob.slot.name in fault.attributes
    return is_named or knob.tensor in fault.tensors or knob.quantized in fault.tensors


def _is_alone_to_blame(knob: Knob, others: Sequence[Knob], fault: Finding) -> bool:
    slots = {x.slot if isinstance(x, Setting) else None for x in others if _is_blamed(x, fault)}
    return isinstance(knob, Setting) and slots == {knob.slot}


def _can_move(knob: Knob, new: int, *, grows: bool) -> bool:
    is_along = new > knob.value if grows else abs(new) < abs(knob.value)
    return is_along and (new > 0 or not isinstance(knob, Axis))


# How a knob that has the value `own` may follow a leader that goes from `old` to `new`.
def _same(old: int, new: int, own: int) -> int:
    return new if own == old else own


def _in_proportion(old: int, new: int, own: int) -> int:
    if old <= 0 or new <= 0:
        return own
    return own * new // old if own * new % old == 0 else own // gcd(own, old // gcd(old, new))


def _by_as_much(old: int, new: int, own: int) -> int:
    return own - (old - new)


def _within(old: int, new: int, own: int) -> int:
    return new if own > new else own - 1


def _one(old: int, new: int, own: int) -> int:
    return 1


def _zero(old: int, new: int, own: int) -> int:
    return 0
