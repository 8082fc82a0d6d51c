"""erf in float64, which neither NumPy nor onnxruntime has."""

import math

import numpy as np

from opscope_engine.ir.dtypes import Array
from opscope_engine.tape.primitives.wires import Circuit, Wire

# Below 1: the Taylor coefficients of erf(x) / x in x^2, highest first.
_SERIES = [2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in reversed(range(19))]
# From 1 on: erfc(x) = x exp(-x^2) / pi * integral of exp(-t^2) / (t^2 + x^2), by the trapezoid rule with this step.
_STEP = 0.5
_SQUARES = [(k * _STEP) ** 2 for k in reversed(range(14))]
_WEIGHTS = [(2 if square else 1) * _STEP / math.pi * math.exp(-square) for square in _SQUARES]
_REACHES_ONE = 6


def error_function(x: Array) -> Array:
    return np.fromiter(map(math.erf, x.flat), np.float64, x.size).reshape(x.shape)


def emit_error_function(g: Circuit, x: Wire) -> Wire:
    size = g("Min", g("Abs", x), _REACHES_ONE)
    square, zero = g("Mul", size, size), g("Mul", size, 0)
    series, squares, weights = (g.constant(column, np.float64) for column in (_SERIES, _SQUARES, _WEIGHTS))

    integral = g.fold(lambda total, t2, w: g("Add", total, g("Div", w, g("Add", square, t2))), zero, squares, weights)
    # What the rule misses of the integrand's poles.
    poles = g("Div", 2, g("Sub", g("Exp", g("Mul", size, 2 * math.pi / _STEP)), 1))
    complement = g("Sub", g("Mul", g("Mul", size, g("Exp", g("Neg", square))), integral), poles)
    large = g("Mul", g("Sign", x), g("Sub", 1, complement))
    small = g("Mul", x, g.fold(lambda total, term: g("Add", g("Mul", total, square), term), zero, series))
    return g.where(g("Less", size, 1), small, large)
