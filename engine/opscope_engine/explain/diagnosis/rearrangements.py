"""The ways in which a tensor's elements change places, or its values change, when it is read or written wrongly."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from math import log2, prod
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis import orders
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, UNUSUAL, Kind
from opscope_engine.explain.diagnosis.recording import ValueEdit
from opscope_engine.explain.diagnosis.sizes import Sizes, bound_in_words, joined
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, INT16, INT32, INT64, Array, DType, Shape

_REGROUPED = "with channels and groups in the other order"
_OTHER_TYPES = (FLOAT32, FLOAT16, BFLOAT16, INT64, INT32, INT16, INT8)
_MOST_DIVISORS = 4
_LONGEST_MAP = 1 << 14
_VALUE_CHANGES: dict[str, ValueEdit] = {
    "negated": np.negative,
    "taken without its sign": np.abs,
    "clamped at 0, as by a ReLU": partial(np.maximum, 0),
    "squared": np.square,
    "kept in one bit, and so taken mod 2": lambda x: x % 2,
    "held in a bool": lambda x: x != 0,
}
_INTEGER_CHANGES: dict[str, ValueEdit] = {
    "halved, as by one shift too many": lambda x: x >> 1,
    "doubled, as by one shift too few": lambda x: x << 1,
    "taken without its lowest bit": lambda x: x >> 1 << 1,
    "taken without its two lowest bits": lambda x: x >> 2 << 2,
    "taken without its three lowest bits": lambda x: x >> 3 << 3,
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


def value_changes(dtype: DType) -> dict[str, ValueEdit]:
    if dtype.bits == 1:
        return {"inverted": np.logical_not}
    return _VALUE_CHANGES | _FLOAT_CHANGES if dtype.is_float else _VALUE_CHANGES | _INTEGER_CHANGES


def rearrangements(shape: Shape, dtype: DType, axes: Sequence[str], sizes: Sizes) -> Iterator[Rearrangement]:
    for number, order in enumerate(orders.distinct_orders(shape)):
        words, prior = orders.order_in_words(order, axes), orders.prior(number)
        layout = partial(Rearrangement, Kind.LAYOUT, "in another axis order")
        yield layout(words, prior, partial(orders.written_as, order=order))
        yield layout(f"taken for {words}", prior + 0.25, partial(orders.read_as, order=order))
    if dtype.bits in (16, 32, 64):
        swapped = partial(orders.byte_swapped, dtype=dtype)
        yield Rearrangement(Kind.LAYOUT, "with its bytes in the other order", "", PLAUSIBLE + 1, swapped)
    for other in _OTHER_TYPES if dtype.fills_storage or dtype is BFLOAT16 or dtype.bits == 1 else ():
        if other is not dtype and (other.is_float or dtype.is_float or other.bits != dtype.bits):
            manner, prior = f"with its bytes taken for {other}", RARE - (other.is_float == dtype.is_float)
            yield Rearrangement(Kind.LAYOUT, manner, f"they are {dtype}", prior, partial(_retyped, dtype, other))
            manner = f"with bytes of {other}"
            yield Rearrangement(Kind.LAYOUT, manner, f"taken for {dtype}", prior, partial(_retyped, other, dtype))
    long_axes = [(axis, label) for axis, label in enumerate(axis_labels(axes, len(shape))) if shape[axis] > 1]
    for axis, label in long_axes:
        for manner, detail, prior, indices in index_slips(shape[axis], sizes):
            kind = Kind.LAYOUT if manner is _REGROUPED else Kind.INDEX
            yield Rearrangement(kind, f"{manner} along {label}", detail, prior, partial(take_or_zero, indices, axis))
        for width in (n for n in (4, 8) if n < shape[axis] and shape[axis] % n == 0 and len(long_axes) > 1):
            for change, detail in ((orders.read_as, "taken for packs"), (orders.written_as, "it lies in packs")):
                manner, packed = f"in a layout that is packed along {label}", partial(_packed, change, axis, width)
                yield Rearrangement(Kind.LAYOUT, manner, f"{detail} of {width}", UNUSUAL, packed)
    for manner, detail, prior, indices in index_slips(prod(shape), {}) if len(long_axes) > 1 else ():
        yield Rearrangement(
            Kind.INDEX, f"{manner} as a flat buffer", detail, prior + 0.5, partial(take_or_zero, indices, None)
        )


def _retyped(written: DType, read: DType, values: Array) -> Array:
    """A buffer that is written in one type, and read in another. Beyond its end lie zeros."""
    source, target = (np.dtype(dtype.float_format or dtype.storage) for dtype in (written, read))
    data = values.astype(source).tobytes().ljust(values.size * target.itemsize, b"\0")
    return (
        np.frombuffer(data, np.uint8 if read.bits == 1 else target, values.size)
        .astype(values.dtype)
        .reshape(values.shape)
    )


def _packed(change: Callable[[Array, orders.Order], Array], axis: int, width: int, values: Array) -> Array:
    """A pack's lanes come last. Where the axis does already, the packs come before the other axes, but for a batch."""
    split, rank = values.reshape(*values.shape[:axis], -1, width, *values.shape[axis + 1 :]), values.ndim
    order = [*range(axis + 1), *range(axis + 2, rank + 1), axis + 1]
    if axis == rank - 1:
        order.insert(int(rank > 2), order.pop(axis))
    return change(split, tuple(order)).reshape(values.shape)


def index_slips(size: int, sizes: Sizes) -> Iterator[tuple[str, str, float, Array]]:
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
    for bits in (bits for bits in (8, 16) if size > 1 << bits):
        yield f"with an index that is held in {bits} bits", "it wraps", UNUSUAL, index % (1 << bits)
    for bound in (bound for bound in dict.fromkeys(sizes.values()) if bound < size):
        detail = joined(f"after {bound} of {size}", bound_in_words(bound, size, sizes))
        yield "with an index that stops short", detail, RARE, index.clip(0, bound - 1)
        yield "with an index that wraps round early", detail, RARE, index % bound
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


def take_or_zero(indices: Array, axis: int | None, values: Array) -> Array:
    source = values.ravel() if axis is None else values
    zeros = np.zeros_like(source.take([0], axis or 0))
    return np.concatenate([source, zeros], axis or 0).take(indices, axis or 0).reshape(values.shape)
