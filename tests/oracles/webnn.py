"""WebNN's operators as scalar loops that can be read against the specification."""

import math
from itertools import product

import numpy as np


def filled(shape, element):
    return np.array([element(*index) for index in np.ndindex(*shape)]).reshape(shape)


def conv2d(x, weight, padding, strides, dilations, groups):
    """NCHW by OIHW."""
    filters, depth, *kernel = weight.shape
    sizes = [
        (x.shape[2 + a] + padding[2 * a] + padding[2 * a + 1] - (kernel[a] - 1) * dilations[a] - 1) // strides[a] + 1
        for a in (0, 1)
    ]

    def element(n, o, y, z):
        total = 0.0
        for c, i, j in np.ndindex(depth, *kernel):
            row, column = y * strides[0] + i * dilations[0] - padding[0], z * strides[1] + j * dilations[1] - padding[2]
            if 0 <= row < x.shape[2] and 0 <= column < x.shape[3]:
                total += x[n, o // (filters // groups) * depth + c, row, column] * weight[o, c, i, j]
        return total

    return filled((len(x), filters, *sizes), element)


def conv_transpose2d(x, weight, padding, strides, dilations, groups, sizes):
    """NCHW by IOHW."""
    channels, filters = weight.shape[:2]
    result = np.zeros((len(x), filters * groups, *sizes))
    for (n, c, y, z), (o, i, j) in product(np.ndindex(*x.shape), np.ndindex(*weight.shape[1:])):
        row, column = y * strides[0] + i * dilations[0] - padding[0], z * strides[1] + j * dilations[1] - padding[2]
        if 0 <= row < sizes[0] and 0 <= column < sizes[1]:
            result[n, c // (channels // groups) * filters + o, row, column] += x[n, c, y, z] * weight[c, o, i, j]
    return result


def pool2d(x, combine, window, padding, strides, dilations, sizes):
    def element(n, c, y, z):
        rows = [y * strides[0] + i * dilations[0] - padding[0] for i in range(window[0])]
        columns = [z * strides[1] + j * dilations[1] - padding[2] for j in range(window[1])]
        return combine(
            [x[n, c, i, j] for i, j in product(rows, columns) if 0 <= i < x.shape[2] and 0 <= j < x.shape[3]]
        )

    return filled((*x.shape[:2], *sizes), element)


def resample2d(x, shape, mode):
    def element(*index):
        places = [
            min(max((i + 0.5) * old / new - 0.5, 0), old - 1) for i, old, new in zip(index, x.shape, shape, strict=True)
        ]
        if mode == "nearest-neighbor":
            return x[tuple(math.ceil(place - 0.5) for place in places)]
        neighbours = [((math.floor(place), 1 - place % 1), (math.ceil(place), place % 1)) for place in places]
        return sum(x[tuple(i for i, _ in corner)] * math.prod(w for _, w in corner) for corner in product(*neighbours))

    return filled(shape, element)


def pad(x, before, after, mode):
    def source(i, size):
        if mode == "edge" or 0 <= i < size:
            return min(max(i, 0), size - 1)
        if mode == "reflection":
            return -i if i < 0 else 2 * size - 2 - i
        return -i - 1 if i < 0 else 2 * size - 1 - i

    shape = [sum(parts) for parts in zip(before, x.shape, after, strict=True)]
    return filled(shape, lambda *at: x[tuple(source(i - b, n) for i, b, n in zip(at, before, x.shape, strict=True))])


def clamped(index, size):
    index = min(max(int(index), -size), size - 1)
    return index + size if index < 0 else index


def scatter_elements(x, indices, updates, axis):
    result = x.copy()
    for at in np.ndindex(*indices.shape):
        result[(*at[:axis], clamped(indices[at], x.shape[axis]), *at[axis + 1 :])] = updates[at]
    return result


def scatter_nd(x, indices, updates):
    result = x.copy()
    for at in np.ndindex(*indices.shape[:-1]):
        result[tuple(map(clamped, indices[at], x.shape))] = updates[at]
    return result


def cumulative_sum(x, axis, exclusive, backwards):
    def element(*at):
        others = range(at[axis] + exclusive, x.shape[axis]) if backwards else range(at[axis] + 1 - exclusive)
        return sum(x[(*at[:axis], i, *at[axis + 1 :])] for i in others)

    return filled(x.shape, element)


def block_of(parameter, x, at):
    return parameter[tuple(i // (size // blocks) for i, size, blocks in zip(at, x.shape, parameter.shape, strict=True))]


def quantize(x, scale, zero, low, high):
    return filled(
        x.shape, lambda *at: min(max(round(x[at] / block_of(scale, x, at)) + block_of(zero, x, at), low), high)
    )


def dequantize(x, scale, zero):
    return filled(x.shape, lambda *at: (x[at] - block_of(zero, x, at)) * block_of(scale, x, at))


def layer_normalization(x, axes, scale, bias, epsilon):
    def element(*at):
        peers = [x[i] for i in np.ndindex(*x.shape) if all(i[a] == at[a] for a in range(x.ndim) if a not in axes)]
        mean = sum(peers) / len(peers)
        variance = sum((peer - mean) ** 2 for peer in peers) / len(peers)
        feature = tuple(at[axis] for axis in axes)
        return (x[at] - mean) / math.sqrt(variance + epsilon) * scale[feature] + bias[feature]

    return filled(x.shape, element)


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def _weighed(vector, weight, bias, row):
    return sum(a * b for a, b in zip(vector, weight[row], strict=True)) + bias[row]


def gru_step(x, states, w, r, wb, rb, *, layout, reset_after):
    """For one member of the batch."""
    (h,), size = states, len(states[0])
    rows = {gate: range(n * size, (n + 1) * size) for n, gate in enumerate(layout)}
    z, reset = ([sigmoid(_weighed(x, w, wb, k) + _weighed(h, r, rb, k)) for k in rows[gate]] for gate in "zr")
    faded = [a * b for a, b in zip(reset, h, strict=True)]
    new = [
        math.tanh(
            _weighed(x, w, wb, k) + (reset[u] * _weighed(h, r, rb, k) if reset_after else _weighed(faded, r, rb, k))
        )
        for u, k in enumerate(rows["n"])
    ]
    return [[z[u] * h[u] + (1 - z[u]) * new[u] for u in range(size)]]


def lstm_step(x, states, w, r, wb, rb, peepholes, *, layout):
    (h, c), size = states, len(states[0])

    def gate(letter, u):
        k = layout.index(letter) * size + u
        total = _weighed(x, w, wb, k) + _weighed(h, r, rb, k)
        return math.tanh(total) if letter == "g" else sigmoid(total + peepholes["iof".index(letter) * size + u] * c[u])

    cell = [gate("f", u) * c[u] + gate("i", u) * gate("g", u) for u in range(size)]
    return [[gate("o", u) * math.tanh(cell[u]) for u in range(size)], cell]


def recur(step, x, initial, parameters, direction):
    """Each last state, and then the sequence of hidden states."""
    last, sequence = [np.zeros_like(state) for state in initial], np.zeros((len(x), *initial[0].shape))
    for d, n in np.ndindex(*initial[0].shape[:2]):
        states = [state[d, n] for state in initial]
        for time in reversed(range(len(x))) if d == 1 or direction == "backward" else range(len(x)):
            states = step(x[time, n], states, *(parameter[d] for parameter in parameters))
            sequence[time, d, n] = states[0]
        for result, state in zip(last, states, strict=True):
            result[d, n] = state
    return [*last, sequence]
