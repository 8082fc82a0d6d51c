"""Convolutions and matrix products.

Images are [batch, *spatial, channel]; weights are [output channel, *kernel, channel in its group].
"""

from collections.abc import Callable
from dataclasses import replace
from math import prod

import numpy as np

from opscope_engine import primitives as p
from opscope_engine.dtypes import FLOAT64, INT32, INT64, DType
from opscope_engine.formulas.layout import interleave, pad, reverse
from opscope_engine.roles import Role
from opscope_engine.tape import Value
from opscope_engine.window import Window, WindowAxis

ZeroPoints = tuple[Value | int, Value | int]
# Adds up products of shape [batch, *spatial, output channel, *kernel, channel in its group].
Summation = Callable[[Value], Value]


def padded_for(x: Value, window: Window, fill: Value | float) -> tuple[Value, Window]:
    """The padded image, and the same window over it with no padding left."""
    x = pad(x, [(0, 0), *((axis.before, axis.after) for axis in window), (0, 0)], fill)
    return x, tuple(
        replace(axis, size=size, before=0, after=0) for axis, size in zip(window, x.shape[1:], strict=False)
    )


def convolve(
    x: Value,
    weight: Value,
    window: Window,
    *,
    accumulator: DType,
    zero_points: ZeroPoints = (0, 0),
    groups: int = 1,
    summation: Summation | None = None,
) -> Value:
    """The sums of products, without a bias. Padding counts as the input's zero point, and so adds nothing.

    An integer sum comes back exact: as an int32 where the types prove that it fits, and else as an int64.
    A float sum is rounded once, to the accumulator, unless a `summation` says in what order to round.
    """
    return _contracted(x, weight, x.tape.role(Role.WINDOW, window), accumulator, zero_points, groups, summation)


def convolve_transposed(
    x: Value,
    weight: Value,
    window: Window,
    *,
    accumulator: DType,
    zero_points: ZeroPoints = (0, 0),
    groups: int = 1,
    summation: Summation | None = None,
) -> Value:
    """Spreads each input cell over a kernel's worth of output, with sums as `convolve` gives them.

    Here the stride steps through the output, and `before` and `after` crop it: negative ones add cells.
    """
    window = x.tape.role(Role.WINDOW, window)
    spread = tuple(
        replace(
            a, size=(a.size - 1) * a.stride + 1, stride=1, before=a.extent - 1 - a.before, after=a.extent - 1 - a.after
        )
        for a in window
    )
    flipped, gaps = reverse(weight, range(1, len(window) + 1)), tuple(axis.stride for axis in window)
    return _contracted(x, flipped, spread, accumulator, zero_points, groups, summation, gaps)


def matmul(
    a: Value, b: Value, *, accumulator: DType, zero_points: ZeroPoints = (0, 0), summation: Summation | None = None
) -> Value:
    """[..., M, K] by [..., K, N], with the leading axes broadcast and sums as `convolve` gives them."""
    batch, (rows, depth), columns = p.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2:], b.shape[-1]
    count = prod(batch)
    if count * rows * columns == 0:
        return a.tape.constant(np.zeros((*batch, rows, columns)), accumulator)
    # Each pair of matrices is one group of a convolution whose kernel has one cell.
    x = a.broadcast_to((*batch, rows, depth)).move_axis(-2, 0).reshape((1, rows, count * depth))
    weight = b.broadcast_to((*batch, depth, columns)).move_axis(-1, -2).reshape((count * columns, 1, depth))
    total = _contracted(x, weight, (WindowAxis("W", rows, 1),), accumulator, zero_points, count, summation)
    return total.reshape((rows, *batch, columns)).move_axis(0, -2)


def dense(
    x: Value,
    weight: Value,
    *,
    accumulator: DType = FLOAT64,
    zero_points: ZeroPoints = (0, 0),
    summation: Summation | None = None,
) -> Value:
    """[batch, feature] by [unit, feature]."""
    return matmul(x, weight.transpose((1, 0)), accumulator=accumulator, zero_points=zero_points, summation=summation)


def _contracted(
    x: Value,
    weight: Value,
    window: Window,
    accumulator: DType,
    zero_points: ZeroPoints,
    groups: int,
    summation: Summation | None,
    input_strides: tuple[int, ...] = (),
) -> Value:
    accumulator, weight = x.tape.role(Role.ACCUMULATOR, accumulator), weight.playing(Role.WEIGHT)
    x_zero = _zero_point(zero_points[0], x).playing(Role.INPUT_ZERO_POINT)
    weight_zero = _zero_point(zero_points[1], weight).playing(Role.WEIGHT_ZERO_POINT)
    x = x.cast(x_zero.dtype)  # an experiment may make a zero point too wide for the input's type
    for axis, stride in enumerate(input_strides, 1):
        x = interleave(x, axis, stride, x_zero)
    x, window = padded_for(x, window, x_zero)
    if summation:
        return summation(_products(x.cast(accumulator), weight.cast(accumulator), window, groups))
    if accumulator.bits >= 32 and accumulator.is_integer:
        accumulator = INT32 if p.largest_sum(x.type, weight.type, x_zero.type, weight_zero.type) <= INT32.max else INT64
    return p.Conv(window, groups, accumulator)(x, weight, x_zero, weight_zero)


def _zero_point(zero: Value | int, values: Value) -> Value:
    return zero.reshape(()).cast(values.dtype) if isinstance(zero, Value) else values.tape.constant(zero, values.dtype)


def _products(x: Value, weight: Value, window: Window, groups: int) -> Value:
    rank, batch, (channels, *kernel, depth) = len(window), x.shape[0], weight.shape
    for number, axis in enumerate(window):
        cells = np.arange(axis.positions)[:, None] * axis.stride + np.arange(axis.kernel) * axis.dilation
        x = p.Take(1 + 2 * number)(x, x.tape.constant(cells))
    x = x.reshape((*x.shape[:-1], groups, 1, depth))
    last = 2 * rank + 1
    x = x.transpose((0, *range(1, last, 2), last, last + 1, *range(2, last, 2), last + 2))
    products = x * weight.reshape((groups, channels // groups, *kernel, depth))
    return products.reshape((batch, *(axis.positions for axis in window), *weight.shape))
