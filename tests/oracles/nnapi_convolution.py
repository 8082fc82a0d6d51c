"""A quantised convolution in scalar loops, with the two roundings of a fixed-point driver."""

import math

import numpy as np


def requantized(total, scale):
    fraction, exponent = math.frexp(scale)
    high = ((total << max(exponent, 0)) * math.floor(fraction * 2**31 + 0.5) + 2**30) >> 31
    shift = max(-exponent, 0)
    return int(math.copysign((abs(high) + (1 << shift >> 1)) >> shift, high))


def convolution(x, weight, bias, scales, pads, strides, dilations):
    """Operands have their zero points taken off, and so has the result. Pairs give the height first."""
    channels, *kernel, depth = weight.shape
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    sizes = [(x.shape[1 + n] + sum(pads[n]) - spans[n]) // strides[n] + 1 for n in (0, 1)]
    result = np.zeros((len(x), *sizes, channels), int)
    for batch, row, column, channel in np.ndindex(result.shape):
        total, first = int(bias[channel]), channel * (x.shape[3] // depth) // channels * depth
        for down, across, deep in np.ndindex(weight.shape[1:]):
            y = row * strides[0] + down * dilations[0] - pads[0][0]
            z = column * strides[1] + across * dilations[1] - pads[1][0]
            if 0 <= y < x.shape[1] and 0 <= z < x.shape[2]:
                total += int(x[batch, y, z, first + deep] * weight[channel, down, across, deep])
        result[batch, row, column, channel] = requantized(total, scales[channel])
    return result
