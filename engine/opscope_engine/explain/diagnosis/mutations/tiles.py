"""Mutations of how an axis is cut into vectors or tiles: spare lanes take part, or each tile is on its own."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.changes import change_data, data_of, with_data
from opscope_engine.explain.diagnosis.mistake import UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import RESULTS
from opscope_engine.explain.diagnosis.sizes import rows_run_on
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.explain.diagnosis.trial import Trials
from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

_WIDTHS, _MOST_TILES = (4, 8, 16, 32), 8


def mistakes(suspect: Suspect, operator: Operator, trials: Trials) -> Iterator[Mistake]:
    """`operator` is the suspect as it stands in the graph."""
    first = suspect.tensors[0]
    if suspect.operator.bound[first.slot] is not first or len(suspect.recording.results) > 1:
        return
    for axis, label in enumerate(axis_labels(suspect.operator.axes(first), first.rank)):
        size = first.shape[axis]
        if suspect.uses(p.Reduce) and size > 1:
            yield from _with_spare_lanes(suspect, axis, label)
        if suspect.uses(p.Reduce, p.Pool, p.Pad) and suspect.result.shape[axis : axis + 1] == (size,):
            for width in (n for n in dict.fromkeys((*_WIDTHS, size // 2)) if 1 < n < size <= _MOST_TILES * n):
                cause = f"{operator.name} is done on each tile along {label} alone, blind to the others"
                values = {RESULTS: partial(_tile_by_tile, operator, trials, axis, width)}
                yield Mistake(Kind.INDEX, cause, f"in tiles of {width}", UNUSUAL + 0.5, values=values)
        elif suspect.uses(p.Reduce) and suspect.result.size < first.size and suspect.result.dtype is first.dtype:
            for width in (n for n in dict.fromkeys((*_WIDTHS, size // 2, 1)) if 0 < n < size <= _MOST_TILES * n):
                for words, again in (("reduced in the same way again", True), ("added up", False)):
                    cause = f"{operator.name} is done in tiles along {label}, whose results are {words}"
                    values = {RESULTS: partial(_in_two_stages, operator, trials, axis, width, again)}
                    yield Mistake(Kind.FORMULA, cause, f"in tiles of {width}", UNUSUAL + 0.5, values=values)


def _with_spare_lanes(suspect: Suspect, axis: int, label: str) -> Iterator[Mistake]:
    def crop(result: Value) -> Value:
        return result[tuple(map(slice, suspect.result.shape))]

    first, *others = suspect.tensors
    size, cause = first.shape[axis], "the zeros that pad the input to whole vectors are taken as part of it"
    for spare in sorted({-size % width for width in _WIDTHS} - {0}):
        slots = {first.slot: partial(_pad, first.slot, axis, spare)}
        slots |= {x.slot: partial(_pad, x.slot, 0, spare) for x in others if x.shape == (size,)}
        detail = f"{label} has {size + spare} elements for {size}"
        yield Mistake(Kind.PADDING, cause, detail, UNUSUAL, slots=slots, result=crop)
        if axis == first.rank - 1 and first.size > size and not others:
            unmasked = "the last vector of each row is not masked, and takes in the start of the next row"
            mistake = partial(Mistake, Kind.INDEX, unmasked, detail, UNUSUAL, result=crop)
            low, high = ({first.slot: partial(_run_on, first.slot, spare, end)} for end in (np.min, np.max))
            yield mistake(slots=low, twin=mistake(slots=high))
        for count in suspect.values(Role.DIVISOR)[:1]:
            roles = {Role.DIVISOR: change_data(partial(np.full_like, fill_value=count))}
            detail = f"{detail}, though they are not counted"
            yield Mistake(Kind.PADDING, cause, detail, UNUSUAL, slots=slots, roles=roles, result=crop)


def _pad(slot: str, axis: int, spare: int, bound: Mapping[str, Any]) -> Argument:
    x = bound[slot]
    return Argument(p.Pad(tuple((0, spare * (other == axis)) for other in range(x.rank)))(x, 0), slot, x.tensor)


def _run_on(slot: str, spare: int, beyond: Callable[[Array], Any], bound: Mapping[str, Any]) -> Value:
    x, data = bound[slot], data_of(bound[slot])
    return with_data(x, rows_run_on(data, x.shape[-1] + spare, beyond(data)))


def _tile_by_tile(operator: Operator, trials: Trials, axis: int, width: int, _: Array) -> Array:
    x = trials.right_operands(operator)[0]
    tiles = np.split(x, range(width, x.shape[axis], width), axis)
    return np.concatenate([trials.results_of(operator, {0: tile})[0] for tile in tiles], axis)


def _in_two_stages(operator: Operator, trials: Trials, axis: int, width: int, again: bool, right: Array) -> Array:
    def reduced(x: Array) -> Array:
        return trials.results_of(operator, {0: x})[0]

    x = trials.right_operands(operator)[0]
    parts = [reduced(tile) for tile in np.split(x, range(width, x.shape[axis], width), axis)]
    if not again:
        return np.asarray(np.sum(parts, axis=0).reshape(right.shape))
    kept = [size if reduced(x.take([0], a)).size < right.size else 1 for a, size in enumerate(x.shape)]
    return reduced(np.concatenate([part.reshape(kept) for part in parts], axis)).reshape(right.shape)
