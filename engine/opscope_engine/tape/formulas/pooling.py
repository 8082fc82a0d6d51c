"""Pools over images of shape [batch, *spatial, channel]. Padding is no part of any window."""

from collections.abc import Callable
from functools import reduce
from math import prod

import numpy as np

from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import INT64, Array
from opscope_engine.ir.window import Window, WindowAxis
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.convolution import padded_for, patches
from opscope_engine.tape.formulas.reduction import selected
from opscope_engine.tape.primitives import Combine
from opscope_engine.tape.roles import Role


def max_pool(x: Value, window: Window, *, propagate_nan: bool = True) -> Value:
    window = x.tape.role(Role.WINDOW, window)
    return selected(lambda x: _pooled(x, window, Combine.MAX), Combine.MAX, x, propagate_nan=propagate_nan)


def sum_pool(x: Value, window: Window, summation: Callable[[Value], Value] | None = None) -> tuple[Value, Value]:
    """Each window's sum in the type of x, and as an int64 of shape [*spatial, 1] how many input cells it covers.

    A `summation` adds up cells of shape [batch, *spatial, channel, *kernel] in an order of its own.
    """
    window = x.tape.role(Role.WINDOW, window)
    limits.TENSOR_ELEMENTS.enforce(prod(axis.positions for axis in window), "this pool's result")
    counts = reduce(np.multiply.outer, map(_covered, window))
    if summation:
        total = summation(patches(*padded_for(x, window, 0)).move_axis(-1, len(window) + 1))
    else:
        total = _pooled(x, window, Combine.SUM)
    return total, x.tape.constant(counts[..., None], INT64).playing(Role.DIVISOR)


def average_pool(x: Value, window: Window) -> Value:
    """For floats. A window that covers only padding gives 0."""
    total, count = sum_pool(x, window)
    return total / p.maximum(count, 1).cast(total.dtype)


def _pooled(x: Value, window: Window, combine: Combine) -> Value:
    x, window = padded_for(x, window, combine.neutral(x.dtype))
    return p.Pool(combine, window)(x)


def _covered(axis: WindowAxis) -> Array:
    cells = axis.cells - axis.before
    return np.asarray(((cells >= 0) & (cells < axis.size)).sum(axis=1))
