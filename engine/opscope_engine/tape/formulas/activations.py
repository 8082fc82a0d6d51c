"""Functions applied to each element. Those of several steps expect float64, so that the caller rounds once."""

import math

from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role


def clamp(x: Value, low: float | None, high: float | None) -> Value:
    """A bound of None does not apply. A NaN stays."""
    low, high = x.tape.role(Role.CLAMP, (low, high))
    x = x if low is None else p.maximum(x, low)
    return x if high is None else p.minimum(x, high)


def sigmoid(x: Value) -> Value:
    return 1 / (1 + p.exp(-x))


def elu(x: Value, alpha: Value | float) -> Value:
    # exp(x) - 1 cancels to nothing near zero, and this equal form does not.
    half = p.tanh(x / 2)
    return p.where(x > 0, x, alpha * (2 * half / (1 - half)))


def hard_swish(x: Value) -> Value:
    return x * p.minimum(p.maximum(x + 3, 0), 6) / 6


def leaky(x: Value, slope: Value | float) -> Value:
    return p.where(x >= 0, x, x * slope)


def hard_sigmoid(x: Value, alpha: float, beta: float) -> Value:
    return p.minimum(p.maximum(alpha * x + beta, 0), 1)


def softsign(x: Value) -> Value:
    return x / (1 + abs(x))


def softplus(x: Value) -> Value:
    # log(1 + exp(x)) overflows for a large x, and for a very negative one the 1 swallows the rest.
    small = p.exp(-abs(x))
    return p.maximum(x, 0) + p.where(small < 1e-8, small, p.log(1 + small))


def gelu(x: Value) -> Value:
    # 1 + erf cancels to nothing in the left tail, where Laplace's continued fraction gives the same probability.
    fraction = distance = -x
    for term in range(12, 0, -1):
        fraction = distance + term / fraction
    tail = p.exp(x * x / -2) / (math.sqrt(2 * math.pi) * fraction)
    return x * p.where(x < -5, tail, (1 + p.erf(x / math.sqrt(2))) / 2)
