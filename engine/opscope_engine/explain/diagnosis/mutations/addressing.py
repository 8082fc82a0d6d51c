"""Mutations of an index: a tensor that is read or written in the wrong places, and a step that moves values wrongly."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from math import log2
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis import orders
from opscope_engine.explain.diagnosis.mistake import FAR_FETCHED, PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import RESULTS, Computation, ValueEdit
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.explain.diagnosis.suspect import Suspect, Target, the
from opscope_engine.ir.dtypes import Array, DType, Shape
from opscope_engine.tape import primitives as p

_REGROUPED = "with channels and groups in the other order"
_MOST_OPERANDS = 4
_MOST_DIVISORS = 4
_IMAGE_ORDERS = {(0, 3, 1, 2): "channels first", (0, 2, 3, 1): "channels last", (0, 2, 1, 3): "height for width"}
_VALUE_CHANGES: dict[str, ValueEdit] = {
    "negated": np.negative,
    "taken without its sign": np.abs,
    "clamped at 0, as by a ReLU": partial(np.maximum, 0),
    "squared": np.square,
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
        later = 0.5 if number < _MOST_OPERANDS else 2
        for kind, manner, detail, prior, change in (
            *rearrangements(shape, dtype, axes.get(target.at, ())),
            *(_row_strides(shape) if number < 2 else ()),
        ):
            cause = f"{the(name)} is read {manner}"
            yield suspect.mistake_at(target, kind, cause, prior + later, detail, values={target.place: change})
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
        yield from _moved_otherwise(suspect, target)
    yield from _in_and_out(suspect)


def value_changes(dtype: DType) -> dict[str, ValueEdit]:
    if dtype.bits == 1:
        return {"inverted": np.logical_not}
    return _VALUE_CHANGES | _FLOAT_CHANGES if dtype.is_float else _VALUE_CHANGES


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
    for manner, detail, prior, indices in _index_maps(int(np.prod(shape))) if len(long_axes) > 1 else ():
        yield Rearrangement(
            Kind.INDEX, f"{manner} as a flat buffer", detail, prior + 0.5, partial(_take, indices, None)
        )


def _index_maps(size: int) -> Iterator[tuple[str, str, float, Array]]:
    """An index beyond the end stands for a zero."""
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
                yield "with two blocks exchanged", f"{a} and {b}, of {n}", prior + 1, grid[order].ravel()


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


def _moved_otherwise(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    primitive, operands = target.step.primitive, target.step.types.operands
    mistake = partial(suspect.mistake_at, target, Kind.INDEX)
    if isinstance(primitive, p.Transpose) and len(primitive.order) > 4:  # it splits axes, which no operand shows
        for order in orders.distinct_orders(operands[0].shape):
            edit = partial(lambda order, c: c.operands[0].transpose(order).reshape(c.shape), order)
            detail = (
                f"the split axes {list(operands[0].shape)} go in the order {list(order)}, not {list(primitive.order)}"
            )
            yield mistake(
                "blocks and channels are interleaved in another order", UNUSUAL, detail, steps={target.place: edit}
            )
        for axis in range(len(primitive.order) - 2):
            for order in ((1, 2, 0), (2, 0, 1), (1, 0, 2), (0, 2, 1)):
                edit = partial(_split_otherwise, axis, order)
                detail = (
                    f"axes {axis} to {axis + 2} of the split {list(operands[0].shape)} lie in the order {list(order)}"
                )
                yield mistake(
                    "blocks and channels are interleaved in another order",
                    PLAUSIBLE + 1,
                    detail,
                    steps={target.place: edit},
                )
    if isinstance(primitive, p.Take):
        for words, change in _INDEX_CHANGES.items():
            yield mistake(words, UNUSUAL - 0.5, steps={target.place: partial(_take_otherwise, primitive.axis, change)})
    if isinstance(primitive, p.Concat) and len(operands) > 1:
        name = suspect.formula(target.step.operands[0])
        steps = {target.place: lambda c: c.on(*c.operands[::-1])}
        yield mistake(
            "parts are joined in the reverse order", UNUSUAL, "" if name == "..." else f"{name} last", steps=steps
        )
        steps = {target.place: lambda c: np.concatenate(c.operands, None).reshape(c.shape)}
        yield mistake("parts are joined as flat buffers, one after the other", UNUSUAL - 0.5, steps=steps)
    if isinstance(primitive, p.Slice):
        for axis, picked in enumerate(primitive.ranges):
            size = operands[0].shape[axis]
            for words, start, step in (
                ("a slice's start is ignored", 0, picked.step),
                ("a slice's step is ignored", picked.start, 1),
                ("a slice starts one place late", picked.start + 1, picked.step),
                ("a slice starts one place early", picked.start - 1, picked.step),
            ):
                if len(picked) < size and (start, step) != (picked.start, picked.step):
                    edit = partial(_slice_otherwise, axis, start - picked.start, step)
                    yield mistake(words, UNUSUAL + 0.5, f"on axis {axis}", steps={target.place: edit})


_INDEX_CHANGES = {
    "an index is one too high": lambda index, size: index + 1,
    "an index is one too low": lambda index, size: index - 1,
    "an index out of range wraps round, and is not clamped": lambda index, size: index % size,
    "an index out of range reads 0": lambda index, size: np.where((index < 0) | (index >= size), -(1 << 62), index),
    "an index counts from the other end": lambda index, size: size - 1 - index,
}


def _take_otherwise(axis: int, change, c: Computation) -> Array:  # type: ignore[no-untyped-def]
    x, index = c.operands
    index = change(index.astype(np.int64), x.shape[axis])
    is_zero = (index == -(1 << 62)).reshape((*index.shape, *(1 for _ in x.shape[axis + 1 :])))
    return np.where(is_zero, x.dtype.type(0), c.on(x, index))


def _slice_otherwise(axis: int, offset: int, step: int, c: Computation) -> Array:
    assert isinstance(c.step.primitive, p.Slice)
    x, picks = c.operands[0], [np.array(picked) for picked in c.step.primitive.ranges]
    picks[axis] = (picks[axis][0] + offset + step * np.arange(len(picks[axis]))).clip(0, x.shape[axis] - 1)
    return np.asarray(x[np.ix_(*picks)])


def _split_otherwise(axis: int, order: tuple[int, ...], c: Computation) -> Array:
    x = c.operands[0]
    return c.on(orders.read_as(x, (*range(axis), *(axis + n for n in order), *range(axis + 3, x.ndim))))
