"""The right values in the wrong places."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from opscope_engine.explain.diagnosis import orders
from opscope_engine.explain.diagnosis.catalogue.suspect import Suspect, remade
from opscope_engine.explain.diagnosis.fits import OUTPUT_ORDER
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, Kind, Mistake
from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

_MOST_OPERANDS = 3
_IMAGE_ORDERS = {(0, 3, 1, 2): "channels first", (0, 2, 3, 1): "channels last", (0, 2, 1, 3): "height for width"}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    operator, first = suspect.operator, suspect.tensors[0]
    for x in {x.slot: x for x in suspect.tensors[:_MOST_OPERANDS]}.values():
        yield from _misread(suspect, x)
    for groups in {step.primitive.groups for step in suspect.steps if isinstance(step.primitive, p.Conv)} - {1}:
        cause, regrouped = "the weights' channels and groups are read in the other order", partial(_regrouped, groups)
        for channels_first in (True, False):
            yield Mistake(
                Kind.LAYOUT, cause, "", PLAUSIBLE, roles={Role.WEIGHT: remade(partial(regrouped, channels_first))}
            )
    if not suspect.is_observed:
        for number, order in enumerate(orders.distinct_orders(suspect.result.shape)):
            detail = orders.order_in_words(order, operator.axes(operator.outputs[0]))
            result = remade(partial(orders.written_as, order=order))
            yield Mistake(Kind.LAYOUT, OUTPUT_ORDER, detail, orders.prior(number), result=result)
    for order, detail in _IMAGE_ORDERS.items() if first.rank == suspect.result.rank == 4 else ():
        cause = "the input and the output are both taken in another axis order"
        for reading, writing in ((orders.read_as, orders.written_as), (orders.written_as, orders.read_as)):
            slots = suspect.on_data(partial(reading, order=order), [first])
            yield Mistake(
                Kind.LAYOUT, cause, detail, PLAUSIBLE, slots=slots, result=remade(partial(writing, order=order))
            )


def _misread(suspect: Suspect, x: Argument) -> Iterator[Mistake]:
    cause, axes = f"the {x.slot} is read in another axis order", suspect.operator.axes(x)
    for number, order in enumerate(orders.distinct_orders(x.shape)):
        words, prior = orders.order_in_words(order, axes), orders.prior(number) + 0.5
        changes = {words: orders.read_as, f"rearranged to {words}": orders.written_as}
        if sum(axis != place for place, axis in enumerate(order)) == 2:
            changes[f"transposed to {words}"] = lambda values, order: values.transpose(order)
        for detail, change in changes.items():
            yield Mistake(Kind.LAYOUT, cause, detail, prior, slots=suspect.on_data(partial(change, order=order), [x]))
    if x.dtype.bits >= 16:
        slots = suspect.on_data(partial(orders.byte_swapped, dtype=x.dtype), [x])
        yield Mistake(Kind.LAYOUT, f"the {x.slot}'s bytes are read in the other order", prior=RARE, slots=slots)
    for row, stride in orders.row_strides(x.shape) if x is suspect.tensors[0] else ():
        for beyond in ("zero", "wrap", "clip") if stride > row else ("clip",):
            cause, detail = f"the {x.slot} is read with the wrong row stride", f"{stride:,} elements for {row:,}"
            slots = suspect.on_data(partial(_strided, row, stride, beyond), [x])
            yield Mistake(Kind.LAYOUT, cause, detail, 2 * RARE, slots=slots)


def _regrouped(groups: int, channels_first: bool, weight: Array) -> Array:
    grid = weight.reshape(*((-1, groups) if channels_first else (groups, -1)), *weight.shape[1:])
    return grid.swapaxes(0, 1).reshape(weight.shape)


def _strided(row: int, stride: int, beyond: str, values: Array) -> Array:
    """Beyond the buffer lie zeros, its own start, or its last value."""
    buffer = np.append(values, values.dtype.type(0)) if beyond == "zero" else values
    places = orders.strided_places(values.size, row, stride)
    return buffer.take(places, mode="wrap" if beyond == "wrap" else "clip").reshape(values.shape)
