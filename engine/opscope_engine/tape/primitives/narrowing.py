"""Bringing a wide result into its type: wrapping, and the ONNX forms of wrapping and rounding."""

import math
from enum import StrEnum

import numpy as np

from opscope_engine.ir.dtypes import FLOAT16, FLOAT64, Array, DType
from opscope_engine.ir.rounding import Rounding, round_float
from opscope_engine.tape.primitives.wires import Circuit, Wire


class Overflow(StrEnum):
    """For a float, WRAP means what its format does: infinity, else NaN, else its largest value."""

    WRAP = "wrap"
    SATURATE = "saturate"


def emit_round_whole(g: Circuit, x: Wire, rounding: Rounding) -> Wire:
    if rounding is Rounding.NEAREST_EVEN:
        return g("Round", x)
    floor = g("Floor", x)
    if rounding is Rounding.DOWN:
        return floor
    ceiling, is_negative = g("Ceil", x), g("Less", x, 0)
    if rounding is Rounding.TOWARD_ZERO:
        return g.where(is_negative, ceiling, floor)
    half_up = g.where(g("GreaterOrEqual", g("Sub", x, floor), 0.5), ceiling, floor)
    if rounding is Rounding.NEAREST_UP:
        return half_up
    return g.where(is_negative, g.where(g("GreaterOrEqual", g("Sub", ceiling, x), 0.5), floor, ceiling), half_up)


def emit_binade(g: Circuit, x: Wire) -> Wire:
    """The largest power of two that a magnitude reaches, within float64's normal range."""
    size = g("Clip", g("Abs", x), FLOAT64.smallest_normal, FLOAT64.max)
    nearest = g("Pow", 2, g("Min", g("Round", g("Div", g("Log", size), math.log(2))), 1023))
    return g("Div", nearest, g("Add", g.cast(g("Greater", nearest, size), np.float64), 1))


def emit_round_float(g: Circuit, x: Wire, dtype: DType, rounding: Rounding = Rounding.NEAREST_EVEN) -> Wire:
    if (rounding is Rounding.NEAREST_EVEN and dtype.fills_carrier) or dtype.bits == 64:
        return g.cast(x, dtype.carrier)
    if rounding is Rounding.NEAREST_EVEN and dtype is FLOAT16 and x.carrier is np.float32:
        return g.cast(g.cast(x, np.float16), np.float32)
    # onnxruntime's own casts round a float64 twice, and get fp8's overflow wrong.
    x = g.cast(x, np.float64)
    spacing = g("Mul", g("Max", emit_binade(g, x), dtype.smallest_normal), 2.0**-dtype.fraction_bits)
    rounded = g("Mul", emit_round_whole(g, g("Div", x, spacing), rounding), spacing)
    if not dtype.has_nan:
        return g.cast(g("Clip", g.where(g("IsNaN", rounded), 0, rounded), dtype.min, dtype.max), dtype.carrier)
    if not dtype.has_sign:
        rounded = g.where(g("Less", x, 0), np.nan, g.where(g("Less", rounded, dtype.min), dtype.min, rounded))
    beyond = g("Mul", rounded, np.inf if dtype.has_infinity else np.nan)
    return g.cast(g.where(g("Greater", g("Abs", rounded), dtype.max), beyond, rounded), dtype.carrier)


def narrow(x: Array, dtype: DType) -> Array:
    """Rounds a float to nearest; keeps an integer's low bits."""
    if dtype.is_float:
        return round_float(x, dtype)
    if dtype.fills_storage:
        return np.asarray(x).astype(dtype.storage, copy=False).astype(dtype.carrier, copy=False)
    x = np.asarray(x).astype(dtype.carrier, copy=False)
    return np.asarray(((x - dtype.min) & ((1 << dtype.bits) - 1)) + dtype.min)


def emit_narrow(g: Circuit, x: Wire, dtype: DType) -> Wire:
    return emit_round_float(g, x, dtype) if dtype.is_float else g.wrap(x, dtype)
