"""Functions applied to each element. Those of several steps expect float64, so that the caller rounds once."""

from opscope_engine import primitives as p
from opscope_engine.roles import Role
from opscope_engine.tape import Value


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
