"""Mutations of an index: a tensor that is read or written in the wrong places."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from opscope_engine.explain.diagnosis import orders
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.rearrangements import index_slips, rearrangements, take_or_zero, value_changes
from opscope_engine.explain.diagnosis.recording import RESULTS, overwrite, with_slots
from opscope_engine.explain.diagnosis.sizes import (
    ROW_STRIDE,
    bound_in_words,
    bounds_below,
    joined,
    other_strides,
    strided_places,
    strides_of,
)
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.explain.diagnosis.suspect import Suspect, Target, the
from opscope_engine.explain.diagnosis.trial import broken_rules
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.wording import bracketed, listed
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

_MOST_OPERANDS = 4
_IMAGE_ORDERS = {(0, 3, 1, 2): "channels first", (0, 2, 3, 1): "channels last", (0, 2, 1, 3): "height for width"}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for number, target in enumerate(suspect.tables):
        yield from _rearranged(suspect, target, 0.5 if number < _MOST_OPERANDS else 1)
        if number < 2:
            yield from _with_other_strides(suspect, target)
            yield from _in_part(suspect, target)
    for target in suspect.targets:
        if target.step.primitive is None and suspect.name_of(target.at):
            yield from _with_other_values(suspect, target)
    yield from _along_a_shared_axis(suspect)
    yield from _parts_in_another_order(suspect)
    yield from _all_in_another_order(suspect)
    yield from _in_and_out(suspect)
    yield from _on_other_axes(suspect)


def _rearranged(suspect: Suspect, target: Target, later: float) -> Iterator[Mistake]:
    (dtype, shape), operands = target.step.types.result, {x.index for x in suspect.tensors}
    twins = [other for other in suspect.tables if other.at in operands and other.step.types.result.shape == shape]
    twins = twins if len(twins) < len(operands) else []  # if all are read so, the output comes out so
    for kind, manner, detail, prior, change in rearrangements(shape, dtype, suspect.axes_of(target), suspect.sizes):
        cause = f"{the(suspect.name_of(target.at))} is read {manner}"
        yield suspect.mistake_at(target, kind, cause, prior + later, detail, values={target.place: change})
        if len(twins) > 1 and target is twins[0] and prior <= UNUSUAL:
            cause = f"{listed(the(suspect.name_of(twin.at)) for twin in twins)} are read {manner}"
            yield Mistake(kind, cause, detail, prior + 1, values={twin.place: change for twin in twins})


def _along_a_shared_axis(suspect: Suspect) -> Iterator[Mistake]:
    """One index serves the first few operands that have its axis, such as a direction's weights and biases."""
    sharing = defaultdict[tuple[str, int], list[tuple[Target, int]]](list)
    for target in suspect.tables[1:]:
        shape = target.step.types.result.shape
        for axis, label in enumerate(axis_labels(suspect.axes_of(target), len(shape))):
            sharing[label, shape[axis]].append((target, axis))
    for (label, size), holders in sharing.items():
        for group in (holders[:count] for count in range(2, min(len(holders), _MOST_OPERANDS) + 1) if size > 1):
            names = listed(the(suspect.name_of(target.at)) for target, _ in group)
            for manner, detail, prior, indices in index_slips(size, {}):
                values = {target.place: partial(take_or_zero, indices, axis) for target, axis in group}
                yield Mistake(Kind.INDEX, f"{names} are read {manner} along {label}", detail, prior + 1, values=values)


def _all_in_another_order(suspect: Suspect) -> Iterator[Mistake]:
    """One routine prepares every matrix, such as a cell's two weights."""
    for rank in (2, 3):
        group = [
            t
            for t in suspect.tables[1:]
            if t.step.types.result.rank == rank and min(t.step.types.result.shape[-2:]) > 1
        ]
        group = [t for t in group if t.step.types.result.shape[:-1] == group[0].step.types.result.shape[:-1]]
        cause = f"{listed(the(suspect.name_of(target.at)) for target in group)} are read transposed"
        for change in (orders.written_as, orders.read_as) if len(group) > 1 else ():
            values = {target.place: partial(change, order=(*range(rank - 2), rank - 1, rank - 2)) for target in group}
            yield Mistake(Kind.LAYOUT, cause, "", PLAUSIBLE + 0.5, values=values)


def _with_other_values(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    subject, mistake = the(suspect.name_of(target.at)), partial(suspect.mistake_at, target, Kind.OPERAND)
    for words, change in value_changes(target.step.types.result.dtype).items():
        yield mistake(f"{subject} is {words}", RARE, values={target.place: change})
    for number in (0, 1) if target.step.types.result.size > 1 else ():
        values = {target.place: partial(np.full_like, fill_value=number)}
        yield mistake(f"{subject} is read as all {number}", UNUSUAL, values=values)


def _with_other_strides(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    def read(strides: list[int], beyond: float, values: Array) -> Array:
        buffer = np.append(values, values.dtype.type(beyond))
        return np.asarray(buffer.take(strided_places(values.shape, strides), mode="clip"))

    def store(strides: list[int], values: Array) -> Array:
        places, buffer = strided_places(values.shape, strides), np.zeros(values.size, values.dtype)
        buffer[places[places < values.size]] = values[places < values.size]
        return buffer.reshape(values.shape)

    dtype, shape = target.step.types.result
    for manner, detail, strides in other_strides(shape, suspect.axes_of(target), suspect.sizes):
        mistake = partial(Mistake, Kind.LAYOUT, f"{the(suspect.name_of(target.at))} is read {manner}", detail, RARE)
        twin = mistake(values={target.place: partial(read, strides, np.nan if dtype.is_float else dtype.max)})
        yield mistake(values={target.place: partial(read, strides, 0)}, twin=twin, fitted=1)
        if strides[-1] == 1 and strides[0] > strides_of(shape)[0] and manner == ROW_STRIDE:
            cause = f"{the(suspect.name_of(target.at))} is stored in padded rows, and read as if they were packed"
            yield Mistake(Kind.LAYOUT, cause, detail, RARE, 1, values={target.place: partial(store, strides)})


def _in_part(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    """A bound on an index is too low, and what lies beyond it counts as nothing."""
    shape, zero_points = target.step.types.result.shape, (Role.INPUT_ZERO_POINT, Role.WEIGHT_ZERO_POINT)
    fills = {0: "0"} | ({1: "1"} if suspect.uses(p.Conv, p.multiply) and target is not suspect.tables[0] else {})
    for zero in suspect.values(zero_points[target is not suspect.tables[0]])[:1]:
        fills.setdefault(int(zero.flat[0]), "the zero point")
    for label, size, index in zip(
        axis_labels(suspect.axes_of(target), len(shape)), shape, np.indices(shape, sparse=True), strict=True
    ):
        for bound, (fill, words) in ((b, item) for b in bounds_below(size, suspect.sizes) for item in fills.items()):
            cause = f"the end of {the(suspect.name_of(target.at))} along {label} is taken as {words}"
            detail = joined(f"from index {bound} of {size} on", bound_in_words(bound, size, suspect.sizes))
            yield Mistake(
                Kind.INDEX, cause, detail, RARE - 0.25, values={target.place: overwrite(index >= bound, fill)}
            )


def _parts_in_another_order(suspect: Suspect) -> Iterator[Mistake]:
    """Of an operand that the operator cuts into a few equal parts, such as one for each gate."""

    def reorder(order: tuple[int, ...], axis: int, values: Array) -> Array:
        parts = np.split(values, len(order), axis)
        return np.concatenate([parts[number] for number in order], axis)

    cuts: dict[Target, tuple[int, int]] = {}
    for at, step in enumerate(suspect.steps):
        for target in (t for t in suspect.tables if isinstance(step.primitive, p.Slice) and t.at == suspect.origin(at)):
            whole, part = step.types.operands[0].shape, step.types.result.shape
            for axis in range(-min(len(whole), target.step.types.result.rank), 0):
                if whole[axis] in (3 * part[axis], 4 * part[axis]) and part[axis] > 1:
                    cuts[target] = axis, whole[axis] // part[axis]
    alike = ([target for target in cuts if cuts[target][1] == count] for count in (3, 4))
    for group in (*([target] for target in cuts), *(group for group in alike if len(group) > 1)):
        count, names = cuts[group[0]][1], listed(the(suspect.name_of(target.at)) for target in group)
        for order in list(permutations(range(count)))[1:]:
            moved = sum(number != place for place, number in enumerate(order))
            values = {target.place: partial(reorder, order, cuts[target][0]) for target in group}
            cause = f"the {count} parts of {names} are read in another order"
            yield Mistake(Kind.LAYOUT, cause, bracketed(order), PLAUSIBLE + (moved - 1.5) / 1.5, values=values)


def _in_and_out(suspect: Suspect) -> Iterator[Mistake]:
    first, cause = suspect.tensors[0], "the input and the output are both taken in another axis order"
    for order, detail in _IMAGE_ORDERS.items() if first.rank == suspect.result.rank == 4 else ():
        for reading, writing in ((orders.read_as, orders.written_as), (orders.written_as, orders.read_as)):
            values = {suspect.place_of(first): partial(reading, order=order), RESULTS: partial(writing, order=order)}
            yield Mistake(Kind.LAYOUT, cause, detail, PLAUSIBLE, values=values)


def _on_other_axes(suspect: Suspect) -> Iterator[Mistake]:
    """The operator does its work, but takes some axes for others."""
    first = suspect.tensors[0]
    if (
        first.shape != suspect.result.shape
        or suspect.operator.bound[first.slot] is not first
        or len(suspect.tensors) > 1
    ):
        return
    for order in orders.distinct_orders(first.shape)[:24]:
        slots = {first.slot: partial(_transpose_operand, first.slot, order)}
        yield Mistake(
            Kind.INDEX,
            f"{suspect.operator.name} works on other axes",
            f"it takes them in the order {list(order)}",
            UNUSUAL - 0.5,
            slots=slots,
            result=partial(Value.transpose, order=np.argsort(order).tolist()),
            is_legal=partial(lambda slots: not broken_rules(with_slots(suspect.operator, slots)), slots),
        )


def _transpose_operand(slot: str, order: orders.Order, bound: Mapping[str, Any]) -> Argument:
    return Argument(bound[slot].transpose(order), slot, bound[slot].tensor)
