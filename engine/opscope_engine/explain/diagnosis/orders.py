"""The other orders in which a tensor's elements may lie in memory."""

from collections.abc import Sequence
from itertools import combinations, permutations
from math import log2

import numpy as np

from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.ir.dtypes import Array, DType, Shape

Order = tuple[int, ...]


def axis_orders(rank: int) -> list[Order]:
    """Every other order up to rank 4. Beyond that: one axis moved, two exchanged, or all reversed. Likeliest first."""
    axes = tuple(range(rank))
    usual = [(0, rank - 1, *axes[1:-1]), (0, *axes[2:], 1)] if rank > 2 else []
    swaps = [tuple({a: b, b: a}.get(axis, axis) for axis in axes) for a, b in combinations(axes, 2)]
    moves = [(*(rest := axes[:a] + axes[a + 1 :])[:b], a, *rest[b:]) for a in axes for b in axes]
    orders = dict.fromkeys([*usual, *swaps, axes[::-1], *moves, *(permutations(axes) if rank <= 4 else ())])
    return [order for order in orders if order != axes]


def distinct_orders(shape: Shape) -> list[Order]:
    """One for each way of moving the elements. Axes of size 1 move none."""
    found = {tuple(axis for axis in range(len(shape)) if shape[axis] > 1): tuple(range(len(shape)))}
    for order in axis_orders(len(shape)):
        found.setdefault(tuple(axis for axis in order if shape[axis] > 1), order)
    return list(found.values())[1:]


def prior(number: int) -> float:
    """For the n-th order that is tried: the more there are, the less one match means."""
    return PLAUSIBLE + 0.25 + log2(1 + number) / 2


def byte_swapped(values: Array, dtype: DType) -> Array:
    element = np.dtype(dtype.float_format or dtype.storage)
    return values.astype(element).view(f"u{element.itemsize}").byteswap().view(element).astype(dtype.storage)


def written_as(values: Array, order: Order) -> Array:
    """A buffer that is filled in another axis order, and read in the declared one."""
    return values.transpose(order).reshape(values.shape)


def read_as(values: Array, order: Order) -> Array:
    """The reverse of `written_as`."""
    return values.reshape([values.shape[axis] for axis in order]).transpose(np.argsort(order))


def order_in_words(order: Order, names: Sequence[str]) -> str:
    labels = axis_labels(names, len(order))
    if labels != list(names):
        return f"axes {', '.join(map(str, order))}"
    return f"{' '.join(labels[axis] for axis in order)} for {' '.join(labels)}"
