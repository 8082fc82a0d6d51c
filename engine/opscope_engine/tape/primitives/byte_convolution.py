"""The fast ONNX form of an integer Conv.

It gives onnxruntime unsigned bytes on both sides. Mixed signs saturate on some processors, and signed ones are slow.
"""

from math import prod

import numpy as np

from opscope_engine.ir.dtypes import INT32, DType, Shape, TensorType
from opscope_engine.ir.window import Window
from opscope_engine.tape.primitives.base import Types
from opscope_engine.tape.primitives.wires import Circuit, Wire

_MOST_PRODUCTS = INT32.max // 255**2
# With fewer filters in a group, ConvInteger spends its time copying patches and not multiplying them.
_ENOUGH_FILTERS = 16
_TALL_KERNEL = 7


def fits_bytes(x: TensorType, weight: TensorType, x_zero: TensorType, weight_zero: TensorType) -> bool:
    return (
        x.dtype is x_zero.dtype
        and weight.dtype is weight_zero.dtype
        and x.dtype.bits <= 16
        and weight.dtype.bits <= 8
        and prod(weight.shape[1:]) <= _MOST_PRODUCTS
    )


def emit_in_bytes(g: Circuit, window: Window, groups: int, types: Types, *operands: Wire) -> Wire:
    """The exact sums. A 16-bit input is convolved one byte at a time."""
    x, weight, x_zero, weight_zero = (
        _bytes(g, wire, type.dtype) for wire, type in zip(operands, types.operands, strict=True)
    )
    low, *high = (
        _convolved(g, window, groups, types, plane, weight[0], zero, weight_zero[0])
        for plane, zero in zip(x, x_zero, strict=True)
    )
    return g("Add", g.cast(low, np.int64), g("Mul", g.cast(high[0], np.int64), 256)) if high else low


def _bytes(g: Circuit, x: Wire, dtype: DType) -> list[Wire]:
    """The bytes, low one first, of x moved up to be unsigned. Its zero point moves with it."""
    x = g("Sub", x, -128 if dtype.bits <= 8 else dtype.min) if dtype.is_signed else x
    planes = [x] if dtype.bits <= 8 else [g("BitwiseAnd", x, 255), g("Div", x, 256)]
    return [g.cast(plane, np.uint8) for plane in planes]


def _convolved(g: Circuit, window: Window, groups: int, types: Types, x: Wire, weight: Wire, *zeros: Wire) -> Wire:
    x_shape, weight_shape = types.operands[0].shape, types.operands[1].shape
    batch, height, *rest, channels = types.result.shape
    if groups == 1 and all(axis.kernel == axis.stride == 1 for axis in window):  # the channels can stay last
        matrix = g("Transpose", g.reshape(weight, (channels, x_shape[-1])))
        return g("MatMulInteger", x, matrix, *zeros, gives=np.int32)

    x, weight = _channels_first(g, x, x_shape), _channels_first(g, weight, weight_shape)
    strides, dilations = [axis.stride for axis in window], [axis.dilation for axis in window]
    rows = min(_ENOUGH_FILTERS * groups // channels, height)
    if rows < 2 or window[0].kernel < _TALL_KERNEL or strides[0] * dilations[0] > 1:
        total = g("ConvInteger", x, weight, *zeros, strides=strides, dilations=dilations, group=groups, gives=np.int32)
        return g.transpose(total, (batch, channels, height, *rest), (0, *range(2, len(window) + 2), 1))

    # Each filter becomes several, shifted down a row at a time, which give as many output rows at one position.
    bands, strides[0] = -(-height // rows), rows
    weight = _shifted_copies(g, weight, zeros[1], weight_shape, rows)
    pads = [0] * len(window) + [bands * rows - height] + [0] * len(rest)
    total = g(
        "ConvInteger", x, weight, *zeros, strides=strides, dilations=dilations, pads=pads, group=groups, gives=np.int32
    )
    shape = (batch, channels, rows, bands, prod(rest))
    total = g.transpose(g.reshape(total, shape), shape, (0, 3, 2, 4, 1))
    return g.slice(g.reshape(total, (batch, bands * rows, *rest, channels)), 1, slice(0, height))


def _channels_first(g: Circuit, x: Wire, shape: Shape) -> Wire:
    return g.transpose(x, shape, (0, len(shape) - 1, *range(1, len(shape) - 1)))


def _shifted_copies(g: Circuit, weight: Wire, zero: Wire, shape: Shape, copies: int) -> Wire:
    filters, kernel, *rest, depth = shape
    taller = kernel + copies - 1
    padded = g("Pad", weight, [copies - 1, copies - 1], zero, [2])
    cells = np.arange(taller) + np.arange(copies)[::-1, None]
    shifted = g("Gather", padded, g.constant(cells, np.int64), axis=2)
    spread = (filters, depth, copies, taller * prod(rest))
    shifted = g.transpose(g.reshape(shifted, spread), spread, (0, 2, 1, 3))
    return g.reshape(shifted, (filters * copies, depth, taller, *rest))
