"""Combining the elements along some axes. An axis may count from the end."""

from collections.abc import Callable, Iterable
from math import prod

import numpy as np

from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import FLOAT8_E4M3, FLOAT32, INT64
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Combine
from opscope_engine.tape.roles import Role


def reduce(x: Value, axes: Iterable[int], combine: Combine, *, keep: bool = False, propagate_nan: bool = True) -> Value:
    """With `keep`, the axes stay with size 1. On bool, MAX is "any" and MIN is "all"."""
    gone = sorted({axis % x.rank for axis in axes})
    others = [axis for axis in range(x.rank) if axis not in gone]
    rows = x.transpose((*others, *gone)).reshape((*(x.shape[a] for a in others), prod(x.shape[a] for a in gone)))
    result = selected(p.Reduce(combine), combine, rows, propagate_nan=propagate_nan)
    return result.reshape(1 if axis in gone else size for axis, size in enumerate(x.shape)) if keep else result


def selected(select: Callable[..., Value], combine: Combine, *operands: Value, propagate_nan: bool = True) -> Value:
    """Applies something that takes maxima or minima, in a NaN mode. Where NaNs are ignored, only NaNs give a NaN."""
    t, dtype = operands[0].tape, operands[0].dtype
    if not (dtype.is_float and combine.selects):
        return select(*operands)
    wide = [x.cast(FLOAT32) if dtype is FLOAT8_E4M3 else x for x in operands]  # which has no infinity to start from
    if t.role(Role.NAN_MODE, propagate_nan):
        return select(*wide).cast(dtype)
    neutral, zero = combine.neutral(dtype), t.constant(0, wide[0].dtype)
    result = select(*(p.where(p.is_nan(x), neutral, x) for x in wide))
    has_no_number = p.equal(select(*(p.where(p.is_nan(x), neutral, zero) for x in wide)), neutral)
    return p.where(has_no_number, np.nan, result).cast(dtype)


def extreme(a: Value, b: Value, combine: Combine, *, propagate_nan: bool = True) -> Value:
    """The larger or the smaller of each pair of elements."""
    return selected(p.maximum if combine is Combine.MAX else p.minimum, combine, a, b, propagate_nan=propagate_nan)


def arg_extreme(x: Value, axis: int, combine: Combine, *, last: bool = False, propagate_nan: bool = True) -> Value:
    """The int64 index of the first, or last, largest or smallest element. A NaN that propagates is the extreme."""
    rows, size = x.move_axis(axis, -1), x.shape[axis]
    limits.TENSOR_ELEMENTS.enforce(size, "the axis to search")
    best = reduce(rows, [-1], combine, keep=True, propagate_nan=propagate_nan)
    is_best = p.equal(rows, best)
    if x.dtype.is_float:
        is_best |= p.is_nan(rows) & p.is_nan(best)
    indices = p.where(is_best, x.tape.constant(np.arange(size), INT64), -1 if last else size)
    return p.Reduce(Combine.MAX if last else Combine.MIN)(indices)


def mean(x: Value, axes: Iterable[int], *, keep: bool = False) -> Value:
    gone = {axis % x.rank for axis in axes}
    count = x.tape.constant(prod(x.shape[axis] for axis in gone), x.dtype)
    return reduce(x, gone, Combine.SUM, keep=keep) / count.playing(Role.DIVISOR)


def standardized(x: Value, axes: Iterable[int], epsilon: Value | float) -> Value:
    """Zero mean and unit variance over the axes."""
    axes = tuple(axes)
    centred = x - mean(x, axes, keep=True)
    return centred / p.sqrt(mean(centred * centred, axes, keep=True) + epsilon)


def softmax(x: Value, axis: int) -> Value:
    powers = p.exp(x - reduce(x, [axis], Combine.MAX, keep=True))
    return powers / reduce(powers, [axis], Combine.SUM, keep=True)


def log_sum_exp(x: Value, axes: Iterable[int], *, keep: bool = False) -> Value:
    axes = tuple(axes)
    largest = reduce(x, axes, Combine.MAX, keep=True)
    shift = p.where(abs(largest) < np.inf, largest, 0)
    total = reduce(p.exp(x - shift), axes, Combine.SUM, keep=keep)
    return p.log(total) + shift.reshape(total.shape)
