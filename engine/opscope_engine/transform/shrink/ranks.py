"""The pass that lowers the ranks of tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np

from opscope_engine.ir.case import Case
from opscope_engine.ir.dtypes import Array
from opscope_engine.transform.editing.operators import with_node
from opscope_engine.transform.shrink.fitting import fit
from opscope_engine.transform.shrink.knobs import Setting
from opscope_engine.transform.shrink.rewriting import with_leaves, with_tensors
from opscope_engine.transform.shrink.shrinker import Shrinker
from opscope_engine.transform.shrink.specimen import Specimen

_MOST_READINGS = 8


def drop_axes(shrinker: Shrinker) -> None:
    """An axis of size 1 leaves the operands whose rank is free, and the lists that have items for each axis."""
    for back in range(max((values.ndim for values in _free_operands(shrinker.best).values()), default=0), 0, -1):
        for case in _without_axis(shrinker.best, back):
            if candidate := fit(shrinker.best, case):
                shrinker.consider(candidate, "drop an axis of size 1")
                break


def _free_operands(specimen: Specimen) -> dict[str, Array]:
    free = (x.name for operator in specimen.operators.values() for x in operator.arguments if not operator.axes(x))
    return {name: specimen.data[name] for name in free if name in specimen.data}


def _without_axis(specimen: Specimen, back: int) -> Iterator[Case]:
    """`back` counts from the last axis. Signatures do not say which numbers are axes, so each reading is offered."""
    operands = {name: values for name, values in _free_operands(specimen).items() if values.ndim >= back}
    rank = max((values.ndim for values in operands.values()), default=0)
    if specimen.is_invalid or rank < 2 or any(values.shape[-back] != 1 for values in operands.values()):
        return
    case = with_leaves(specimen.case, {name: values.squeeze(-back) for name, values in operands.items()})
    for name in operands:
        tensor = case.graph.entry.tensors[name]
        if (scaling := tensor.quantization) and scaling.axis and scaling.axis > operands[name].ndim - back:
            case = with_tensors(case, {name: replace(tensor, quantization=replace(scaling, axis=scaling.axis - 1))})
    lists: dict[Any, list[Setting]] = {}
    for setting in specimen.settings:
        if type(setting.value) is int and setting.slot:
            lists.setdefault((setting.site, setting.attribute, setting.tensor), []).append(setting)
    readings = [_readings(settings, rank, rank - back) for settings in lists.values()]
    for chosen in islice(product(*readings), _MOST_READINGS):
        changed = case
        for settings, items in zip(lists.values(), chosen, strict=True):
            changed = _with_list(specimen, changed, settings[0], items)
        yield changed


def _readings(settings: Sequence[Setting], rank: int, axis: int) -> list[list[int]]:
    """What a list may be once an axis is gone: as a list of axes, as one or two items for each axis, or as it is."""
    items, readings = [setting.value for setting in settings], []
    if all(-rank <= item < rank for item in items) and len(set(items)) == len(items):
        others = [item for item in items if item % rank != axis]
        renumbered = [x - 1 if x > axis else x + 1 if -rank <= x < axis - rank else x for x in others]
        if others and renumbered != items:
            readings.append(renumbered)
    if len(items) in (rank, 2 * rank):
        each = len(items) // rank
        readings.append([*items[: axis * each], *items[(axis + 1) * each :]])
    return [*readings, items]


def _with_list(specimen: Specimen, case: Case, first: Setting, items: list[int]) -> Case:
    if first.tensor is not None:
        old = specimen.leaves[first.tensor]
        if old.ndim > 1 and len(items) % old[0].size:
            return case
        return with_leaves(case, {first.tensor: np.array(items, old.dtype).reshape((-1, *old.shape[1:])[: old.ndim])})
    assert first.site
    assert first.attribute
    value = items[0] if first.item is None else items
    return with_node(case, first.site, attributes={**case.graph.node(first.site).attributes, first.attribute: value})
