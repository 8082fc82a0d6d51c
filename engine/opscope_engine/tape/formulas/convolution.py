"""Convolutions and matrix products.

Images are [batch, *spatial, channel]; weights are [output channel, *kernel, channel in its group].
"""

from collections.abc import Callable
from dataclasses import replace
from math import prod

import numpy as np

from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import BOOL, FLOAT64, INT32, INT64, DType
from opscope_engine.ir.window import Window, WindowAxis
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.layout import interleave, pad, reverse
from opscope_engine.tape.formulas.reduction import reduce
from opscope_engine.tape.roles import Role

ZeroPoints = tuple[Value | int, Value | int]
# Adds up products of shape [batch, *spatial, output channel, *kernel, channel in its group].
Summation = Callable[[Value], Value]


def padded_for(x: Value, window: Window, fill: Value | float) -> tuple[Value, Window]:
    """The padded image, and the same window over it with no padding left."""
    x = pad(x, [(0, 0), *((axis.before, axis.after) for axis in window), (0, 0)], fill)
    return x, tuple(
        replace(axis, size=size, before=0, after=0) for axis, size in zip(window, x.shape[1:], strict=False)
    )


def patches(x: Value, window: Window) -> Value:
    """The cells under each position of the kernel in a padded image, as [batch, *spatial, *kernel, channel]."""
    for number, axis in enumerate(window):
        x = p.Take(1 + 2 * number)(x, x.tape.constant(axis.cells))
    last = x.rank - 1
    return x.transpose((0, *range(1, last, 2), *range(2, last, 2), last))


def convolve(
    x: Value,
    weight: Value,
    window: Window,
    *,
    accumulator: DType,
    zero_points: ZeroPoints = (0, 0),
    groups: int = 1,
    summation: Summation | None = None,
    skips_padding: bool = False,
) -> Value:
    """The sums of products, without a bias. Padding counts as the input's zero point, and so adds nothing.

    An integer sum comes back exact: as an int32 where the types prove that it fits, and else as an int64.
    A float sum is rounded once, to the accumulator, unless a `summation` says in what order to round.
    With `skips_padding`, a weight that is infinite or NaN adds nothing either where it meets padding.
    """
    window = x.tape.role(Role.WINDOW, window)
    if skips_padding:
        summation = _skipping_padding(summation, x, window)
    return _contracted(x, weight, window, accumulator, zero_points, groups, summation)


def convolve_transposed(
    x: Value,
    weight: Value,
    window: Window,
    *,
    accumulator: DType,
    zero_points: ZeroPoints = (0, 0),
    groups: int = 1,
    summation: Summation | None = None,
    skips_padding: bool = False,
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
    if skips_padding:
        summation = _skipping_padding(summation, x, spread, gaps)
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
    x, window = padded_for(_spread(x, input_strides, x_zero), window, x_zero)
    if summation:
        return summation(_products(x.cast(accumulator), weight.cast(accumulator), window, groups))
    if accumulator.bits >= 32 and accumulator.is_integer:
        accumulator = INT32 if p.largest_sum(x.type, weight.type, x_zero.type, weight_zero.type) <= INT32.max else INT64
    return p.Conv(window, groups, accumulator)(x, weight, x_zero, weight_zero)


def _zero_point(zero: Value | int, values: Value) -> Value:
    return zero.reshape(()).cast(values.dtype) if isinstance(zero, Value) else values.tape.constant(zero, values.dtype)


def _spread(x: Value, strides: tuple[int, ...], fill: Value) -> Value:
    for axis, stride in enumerate(strides, 1):
        x = interleave(x, axis, stride, fill)
    return x


def _products(x: Value, weight: Value, window: Window, groups: int) -> Value:
    (channels, *kernel, depth), places = weight.shape, (x.shape[0], *(axis.positions for axis in window))
    cells = patches(x, window).reshape((*places, *kernel, groups, depth)).move_axis(-2, len(places))
    cells = cells.reshape((*places, groups, 1, *kernel, depth))
    return (cells * weight.reshape((groups, channels // groups, *kernel, depth))).reshape((*places, *weight.shape))


def _skipping_padding(
    summation: Summation | None, x: Value, window: Window, gaps: tuple[int, ...] = ()
) -> Summation | None:
    rank, inside = len(window), np.ones((), bool)
    for number, (axis, gap) in enumerate(zip(window, gaps or (1,) * rank, strict=True)):
        limits.TENSOR_ELEMENTS.enforce(inside.size * axis.positions * axis.kernel, "this convolution")
        cells = axis.cells - axis.before
        shape = [1] * (2 * rank + 2)
        shape[number], shape[rank + 1 + number] = cells.shape
        inside = inside & ((cells >= 0) & (cells < axis.size) & (cells % gap == 0)).reshape(shape)

    def add_up(products: Value) -> Value:
        kept = p.where(x.tape.constant(inside, BOOL), products, 0)
        return summation(kept) if summation else reduce(kept, range(rank + 2, kept.rank), p.Combine.SUM)

    return summation if inside.all() else add_up
