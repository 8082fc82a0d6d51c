"""Mutations of an index: a tensor that is read or written in the wrong places."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from math import log2, prod
from typing import Any, NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis import orders
from opscope_engine.explain.diagnosis.mistake import FAR_FETCHED, PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import RESULTS, ValueEdit, with_slots
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.explain.diagnosis.suspect import Suspect, the
from opscope_engine.explain.diagnosis.trial import broken_rules
from opscope_engine.ir.dtypes import Array, DType, Shape
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Value

_REGROUPED = "with channels and groups in the other order"
_MOST_OPERANDS = 4
_MOST_DIVISORS = 4
_LONGEST_MAP = 1 << 14
_IMAGE_ORDERS = {(0, 3, 1, 2): "channels first", (0, 2, 3, 1): "channels last", (0, 2, 1, 3): "height for width"}
_VALUE_CHANGES: dict[str, ValueEdit] = {
    "negated": np.negative,
    "taken without its sign": np.abs,
    "clamped at 0, as by a ReLU": partial(np.maximum, 0),
    "squared": np.square,
}
_INTEGER_CHANGES: dict[str, ValueEdit] = {
    "taken without its lowest bit": lambda x: x >> 1 << 1,
    "halved, rounded and doubled again": lambda x: 2 * np.rint(x / 2),
}
_FLOAT_CHANGES: dict[str, ValueEdit] = {
    "replaced by its reciprocal": np.reciprocal,
    "replaced by its square root": np.sqrt,
    "replaced by its logarithm": np.log,
    "replaced by its exponential": np.exp,
    "rounded to whole numbers": np.rint,
}


class Rearrangement(NamedTuple):
    """`manner` completes "the input is read ..." and "the output is written ..."."""

    kind: Kind
    manner: str
    detail: str
    prior: float
    change: ValueEdit


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    tables = [t for t in suspect.targets if t.step.primitive is None and t.step.types.result.size > 1]
    axes = {x.index: suspect.operator.axes(x) for x in suspect.tensors}
    for number, target in enumerate(t for t in tables if t.at in axes or suspect.name_of(t.at)):
        (dtype, shape), name = target.step.types.result, suspect.name_of(target.at)
        twins = [other for other in tables if other.at in axes and other.step.types.result.shape == shape]
        twins = twins if len(twins) < len(axes) else []  # if all are read so, the output comes out so
        later = 0.5 if number < _MOST_OPERANDS or len(shape) < 3 else 1
        for kind, manner, detail, prior, change in (
            *rearrangements(shape, dtype, axes.get(target.at, ())),
            *(_row_strides(shape) if number < 2 else ()),
        ):
            cause = f"{the(name)} is read {manner}"
            yield suspect.mistake_at(target, kind, cause, prior + later, detail, values={target.place: change})
            if len(twins) > 1 and target is twins[0] and prior <= UNUSUAL:
                cause = f"{listed(the(suspect.name_of(twin.at)) for twin in twins)} are read {manner}"
                yield Mistake(kind, cause, detail, prior + 1, values={twin.place: change for twin in twins})
    for target in suspect.targets:
        if target.step.primitive is None and (name := suspect.name_of(target.at)):
            for words, change in value_changes(target.step.types.result.dtype).items():
                yield suspect.mistake_at(
                    target, Kind.OPERAND, f"{the(name)} is {words}", RARE, values={target.place: change}
                )
            if target.step.types.result.size > 1:
                for number in (0, 1):
                    values = {target.place: partial(np.full_like, fill_value=number)}
                    yield suspect.mistake_at(
                        target, Kind.OPERAND, f"{the(name)} is read as all {number}", UNUSUAL, values=values
                    )
    yield from _in_and_out(suspect)
    yield from _on_other_axes(suspect)


def value_changes(dtype: DType) -> dict[str, ValueEdit]:
    if dtype.bits == 1:
        return {"inverted": np.logical_not}
    return _VALUE_CHANGES | _FLOAT_CHANGES if dtype.is_float else _VALUE_CHANGES | _INTEGER_CHANGES


def rearrangements(shape: Shape, dtype: DType, axes: Sequence[str]) -> Iterator[Rearrangement]:
    for number, order in enumerate(orders.distinct_orders(shape)):
        words, prior = orders.order_in_words(order, axes), orders.prior(number)
        layout = partial(Rearrangement, Kind.LAYOUT, "in another axis order")
        yield layout(words, prior, partial(orders.written_as, order=order))
        yield layout(f"taken for {words}", prior + 0.25, partial(orders.read_as, order=order))
    if dtype.bits in (16, 32, 64):
        swapped = partial(orders.byte_swapped, dtype=dtype)
        yield Rearrangement(Kind.LAYOUT, "with its bytes in the other order", "", PLAUSIBLE + 1, swapped)
    long_axes = [(axis, label) for axis, label in enumerate(axis_labels(axes, len(shape))) if shape[axis] > 1]
    for axis, label in long_axes:
        for manner, detail, prior, indices in _index_maps(shape[axis]):
            kind = Kind.LAYOUT if manner is _REGROUPED else Kind.INDEX
            yield Rearrangement(kind, f"{manner} along {label}", detail, prior, partial(_take, indices, axis))
    for manner, detail, prior, indices in _index_maps(prod(shape)) if len(long_axes) > 1 else ():
        yield Rearrangement(
            Kind.INDEX, f"{manner} as a flat buffer", detail, prior + 0.5, partial(_take, indices, None)
        )


def _index_maps(size: int) -> Iterator[tuple[str, str, float, Array]]:
    """An index beyond the end stands for a zero."""
    if size > _LONGEST_MAP:
        return
    index = np.arange(size)
    yield "in reverse", "", PLAUSIBLE + 1, index[::-1]
    yield "with the index stuck at 0", "the first slice serves for all", PLAUSIBLE + 1, index * 0
    yield "with the index stuck at the end", "the last slice serves for all", UNUSUAL, index * 0 + size - 1
    for step, word in ((1, "late"), (-1, "early")):
        moved, manner = index + step, f"from one place {word}"
        yield manner, "the edge repeats", UNUSUAL, moved.clip(0, size - 1)
        yield manner, "it wraps round", UNUSUAL + 0.25, moved % size
        yield manner, "beyond the edge is 0", UNUSUAL, np.where(moved < 0, size, moved)
    for width in (4, 8, 16):
        whole = size - size % width
        if 0 < whole < size:
            yield "without its remainder", f"0 after {whole} of {size}", RARE, np.where(index < whole, index, size)
    divisors = [n for n in range(2, min(size, 65)) if size % n == 0][:_MOST_DIVISORS]
    for n in dict.fromkeys([*divisors, *(size // n for n in divisors)]):
        grid, prior = index.reshape(n, -1), UNUSUAL + log2(len(divisors)) / 2
        yield _REGROUPED, f"{n} x {size // n}, transposed", prior - 1, grid.T.ravel()
        yield "with its blocks in reverse", f"{n} blocks of {size // n}", prior, grid[::-1].ravel()
        yield "in reverse within each block", f"{n} blocks of {size // n}", prior, grid[:, ::-1].ravel()
        yield "with the first block serving for all", f"{n} blocks of {size // n}", prior, index % (size // n)
        if n in (3, 4):
            for a, b in combinations(range(n), 2):
                order = [{a: b, b: a}.get(block, block) for block in range(n)]
                yield "with two blocks exchanged", f"{a} and {b}, of {n}", prior - 0.5, grid[order].ravel()


def _take(indices: Array, axis: int | None, values: Array) -> Array:
    source = values.ravel() if axis is None else values
    zeros = np.zeros_like(source.take([0], axis or 0))
    return np.concatenate([source, zeros], axis or 0).take(indices, axis or 0).reshape(values.shape)


def _row_strides(shape: Shape) -> Iterator[Rearrangement]:
    for row, stride in orders.row_strides(shape):
        for beyond in ("zero", "wrap", "clip") if stride > row else ("clip",):
            detail, change = f"{stride:,} elements for {row:,}", partial(_read_strided, row, stride, beyond)
            yield Rearrangement(Kind.LAYOUT, "with the wrong row stride", detail, FAR_FETCHED, change)


def _read_strided(row: int, stride: int, beyond: str, values: Array) -> Array:
    """Beyond the buffer lie zeros, its own start, or its last value."""
    buffer = np.append(values, values.dtype.type(0)) if beyond == "zero" else values
    places = orders.strided_places(values.size, row, stride)
    return buffer.take(places, mode="wrap" if beyond == "wrap" else "clip").reshape(values.shape)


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
