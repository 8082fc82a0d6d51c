"""The six sets of test data for dot products, which Appendix A of the TOSA specification defines.

Where the specification leaves the precision open, or Arm's tests differ from it, this gives the bits of Arm's tests.
"""

import ctypes
from collections.abc import Iterable
from math import sqrt

import numpy as np

from opscope_converters.tosa.recipes import Recipe
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.dtypes import FLOAT8_E4M3, FLOAT8_E8M0, Array, DType, Shape
from opscope_engine.ir.rounding import Rounding, round_float

_DATA, _WEIGHTS, _BIAS = range(3)
_SEED = 0x705A5E75


def dot_product_data(recipe: Recipe, others: Iterable[Recipe]) -> Array | None:
    """None for another kind of recipe, or one that the specification does not cover."""
    if recipe.generator != "DOT_PRODUCT" or (type := recipe.type) is None or not type.dtype.is_float:
        return None
    is_scale = type.dtype is FLOAT8_E8M0
    source = next((other for other in others if _is_scaled_by(other, recipe)), None) if is_scale else recipe
    if source is None or source.type is None or (values := _real_values(source, source.type.shape)) is None:
        return None
    if _is_block_scaled(source) and values.size % BLOCK_SIZE == 0:
        scaled, scales = _scale_blocks(values, source.type.dtype)
        values = scales if is_scale else scaled
    if values.size != type.size:
        return None
    return type.dtype.from_codes(type.dtype.to_codes(round_float(values, type.dtype))).reshape(type.shape)


def _has_scale_operands(recipe: Recipe) -> bool:
    return recipe.op.endswith("_BLOCK_SCALED")


def _role(recipe: Recipe) -> int:
    return recipe.input_pos // 2 if _has_scale_operands(recipe) else recipe.input_pos


def _is_block_scaled(recipe: Recipe) -> bool:
    return bool(recipe.block_scaled_type) or (_has_scale_operands(recipe) and _role(recipe) != _BIAS)


def _is_scaled_by(values: Recipe, scales: Recipe) -> bool:
    is_float = values.type is not None and values.type.dtype.is_float and values.data_type != scales.data_type
    return is_float and values.generator == scales.generator and _role(values) == _role(scales)


def _real_values(recipe: Recipe, shape: Shape) -> Array | None:
    info, role = recipe.dot_product_info, _role(recipe)
    window, bound = _window(recipe, shape), _largest_factor(recipe)
    if window is None or bound is None or info.number not in range(6) or not 0 < info.length < 2**31:
        return None
    taps = _taps(shape, window)
    if recipe.op == "FFT2D":  # the imaginary part carries on where the real part ends
        return _test_set(info.number, _DATA, info.length, bound, taps, start=role * taps.size)
    return _test_set(info.number, role, info.length, bound, taps)


def _test_set(number: int, role: int, length: int, bound: np.float32, taps: Array, start: int = 0) -> Array:
    """One operand of dot products of `length` terms, in float32. `taps` has each element's place among the terms."""

    def draws(stream: int, each: int = 1) -> Array:
        return _uniform(3 * number + stream, each * (start + taps.size))[each * start :].reshape(taps.size, each).T

    def either(condition: Array, chosen: Array | float, other: Array | float) -> Array:
        return np.where(condition, chosen, other).astype(np.float32)

    if role == _BIAS and number != 1:
        return np.zeros(taps.size, np.float32)
    match number:
        case 0:
            return either((draws(0)[0] < 0) == (role == _DATA), 0, draws(1)[0])
        case 1:
            sign, offset = draws(role, 2)
            scale = bound * bound / np.float32(length + 1) if role == _BIAS else bound / np.sqrt(np.float64(length + 1))
            return np.asarray((scale * (either(sign < 0, -0.75, 0.75) + 0.25 * offset)).astype(np.float32))
        case 2:
            return either(taps == 0, 1, draws(role)[0] / np.sqrt(np.float64(length)))
        case 3:
            exponent, factor = draws(role, 2)
            return either(taps == 0, either(exponent < 0, -16, 16), _expf(2 * exponent) * factor)
        case 4:
            is_zero = (draws(0)[0] < 0) == (role == _DATA)
            large = either(is_zero, 0, bound / np.sqrt(np.float64(length)) * draws(1)[0])
            return either(taps == length // 2, either(is_zero, -0.5, 0.5), large)
    # The specification divides by sqrt(length) here.
    return np.asarray(bound / np.sqrt(np.float64(length + 1)) * draws(role)[0], np.float32)


def _uniform(stream: int, count: int) -> Array:
    """Between -1 and 1. The states of r -> r * m + 1 are sums of the powers of m, modulo 2^32."""
    multiplier = (8 * stream + 1) * _SEED % 2**32
    powers = np.cumprod(np.full(count, multiplier, np.uint32), dtype=np.uint32)
    states = np.cumsum(powers, dtype=np.uint32) + np.uint32(1)
    magnitudes = (states & 0x7FFFFFFF).astype(np.float32) / np.float32(0x7FFFFFFF)
    return np.where(states >> 31, -magnitudes, magnitudes)


def _expf(x: Array) -> Array:
    """The C library's, as in Arm's tests. Its last bit is neither NumPy's nor always the nearest."""
    expf = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float)(("expf", ctypes.CDLL(None)))
    return np.fromiter(map(expf, x.tolist()), np.float32)


def _largest_factor(recipe: Recipe) -> np.float32 | None:
    """The largest value of the factor's type whose square the result's holds, rounded down to the other factor's."""
    info = recipe.dot_product_info
    result = tosa.dtype_named(info.out_type or info.acc_type)
    own = result if _is_block_scaled(recipe) else tosa.dtype_named(recipe.data_type)
    other = tosa.dtype_named(info.other_data_type) if info.other_data_type and not _has_scale_operands(recipe) else own
    if not (own and other and result and other.is_float and result.is_float):
        return None
    limit = np.array(sqrt(result.max))
    for dtype in (own, other):
        limit = round_float(np.minimum(limit, dtype.max), dtype, Rounding.TOWARD_ZERO)
    return np.float32(limit.item())


def _window(recipe: Recipe, shape: Shape) -> dict[int, int] | None:
    """The axes along which one dot product runs, with its extent on each."""
    info, role, last = recipe.dot_product_info, _role(recipe), len(shape) - 1
    if role not in (_DATA, _WEIGHTS) or not shape:
        return {} if role == _BIAS else None
    match recipe.op.removesuffix("_BLOCK_SCALED").removesuffix("_ADAPTIVE"):
        case "CONV2D" | "CONV3D" | "TRANSPOSE_CONV2D" | "AVG_POOL2D":
            window = dict(enumerate((*info.kernel, shape[last]), 1))
        case "DEPTHWISE_CONV2D":
            window = dict(enumerate(info.kernel, 1 if role == _DATA else 0))
        case "MATMUL" if role == _WEIGHTS and last > 0:
            window = {last - 1: shape[last - 1]}
        case "MATMUL" | "MATMUL_T":
            window = {last: shape[last]}
        case "FFT2D" | "RFFT2D":
            window = dict(enumerate(shape[1:], 1))
        case "REDUCE_SUM" if 0 <= info.axis <= last:
            window = {info.axis: shape[info.axis]}
        case _:
            return None
    return window if all(axis <= last and 0 < extent < 2**31 for axis, extent in window.items()) else None


def _taps(shape: Shape, window: dict[int, int]) -> Array:
    """Each element's row-major place in a window that repeats over the tensor."""
    indices, taps = np.indices(shape, sparse=True), np.zeros((), np.int64)
    for axis, extent in window.items():
        taps = taps * extent + indices[axis] % extent
    return np.broadcast_to(taps, shape).ravel()


def _scale_blocks(values: Array, dtype: DType) -> tuple[Array, Array]:
    """The values divided by their blocks' scales, and the scales, as a cast to blocks chooses them."""
    blocks = values.reshape(-1, BLOCK_SIZE).astype(np.float64)
    overflow = dtype.max + 2.0 ** (np.floor(np.log2(dtype.max)) - dtype.fraction_bits - 1)
    with np.errstate(divide="ignore"):
        needed = np.log2(np.abs(blocks).max(axis=1, keepdims=True) / overflow)
    exponents = np.ceil(needed) if dtype is FLOAT8_E4M3 else np.floor(needed) + 1
    scales = np.clip(2.0**exponents, FLOAT8_E8M0.min, FLOAT8_E8M0.max)
    return (blocks / scales).ravel(), scales.ravel()
