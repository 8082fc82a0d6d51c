"""TOSA's sliding windows and resampling as scalar loops, independent of the primitives. Images are NHWC."""

import numpy as np


def convolution(x, weight, shape, pad, stride, dilation, groups=1):
    result, depth = np.zeros(shape, x.dtype), weight.shape[-1]
    for n, *position, channel in np.ndindex(*shape):
        first = channel // (shape[-1] // groups) * depth
        for *tap, c in np.ndindex(*weight.shape[1:]):
            at = np.multiply(position, stride) + np.multiply(tap, dilation) - pad[0::2]
            if (at >= 0).all() and (at < x.shape[1:-1]).all():
                result[n, *position, channel] += x[n, *at, first + c] * weight[channel, *tap, c]
    return result


def transposed_convolution(x, weight, shape, out_pad, stride):
    result = np.zeros(shape, x.dtype)
    for n, row, column, c in np.ndindex(*x.shape):
        for channel, ky, kx in np.ndindex(*weight.shape[:3]):
            y, z = row * stride[0] + ky + out_pad[0], column * stride[1] + kx + out_pad[2]
            if 0 <= y < shape[1] and 0 <= z < shape[2]:
                result[n, y, z, channel] += x[n, row, column, c] * weight[channel, ky, kx, c]
    return result


def pool(combine, x, shape, kernel, pad, stride):
    result = np.zeros(shape, x.dtype)
    for n, row, column, c in np.ndindex(*shape):
        top, left = row * stride[0] - pad[0], column * stride[1] - pad[2]
        result[n, row, column, c] = combine(x[n, max(top, 0) : top + kernel[0], max(left, 0) : left + kernel[1], c])
    return result


def fixed_point_mean(cells):
    bits = (cells.size - 1).bit_length()
    multiplier = (((1 << 30) + 1) << bits) // cells.size
    return (int(cells.sum()) * multiplier + (1 << (29 + bits))) >> (30 + bits)


def bilinear(x, shape, scale, offset):
    """Scaled up by both numerators."""

    def around(pixel, axis):
        whole, rest = divmod(pixel * scale[2 * axis + 1] + offset[axis], scale[2 * axis])
        return (max(whole, 0), scale[2 * axis] - rest), (min(whole + 1, x.shape[1 + axis] - 1), rest)

    result = np.zeros(shape, x.dtype)
    for n, row, column, c in np.ndindex(*shape):
        result[n, row, column, c] = sum(x[n, y, z, c] * a * b for y, a in around(row, 0) for z, b in around(column, 1))
    return result
