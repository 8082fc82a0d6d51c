"""A tensor's values from their bits."""

import numpy as np

from opscope_converters.io.bit_packing import from_bytes, is_saved_as_bytes
from opscope_engine.ir.dtypes import Array, DType, Shape
from opscope_engine.ir.errors import Unreadable

_WIDTHS = (2, 4, 8)


def byte_width(dtype: DType) -> int:
    return max(dtype.bits // 8, 1) if dtype.is_float else np.dtype(dtype.storage).itemsize


def byte_counts(dtype: DType, count: int) -> list[int]:
    """How long `count` raw values may be: in their own type, in a wider one, or packed."""
    own = byte_width(dtype)
    packed = [-(-count * dtype.bits // 8)] if dtype.is_float else []
    return [*(width * count for width in (own, *_WIDTHS) if width >= own), *packed]


def raw_values(data: bytes, dtype: DType, count: int) -> Array:
    """Little-endian values of the tensor's type, or of a wider one if that gives `count` which the tensor can hold."""
    own = byte_width(dtype)
    for width in _WIDTHS:
        if width > own and len(data) == width * count:
            if dtype.is_float:
                return np.frombuffer(data, f"<f{width}")
            for wide in (np.frombuffer(data, f"<i{width}"), np.frombuffer(data, f"<f{width}")):
                with np.errstate(invalid="ignore"):
                    if ((dtype.min <= wide) & (wide <= dtype.max) & (wide == np.trunc(wide))).all():
                        return wide.astype(dtype.storage)
    if len(data) % own:
        raise Unreadable(f"{len(data):,} bytes are no whole number of {dtype} values")
    if is_saved_as_bytes(dtype):
        return from_bytes(np.frombuffer(data, np.uint8), dtype, (count,))
    return dtype.from_codes(np.frombuffer(data, f"<u{own}")) if dtype.is_float else np.frombuffer(data, dtype.storage)


def reinterpret_bits(array: Array, dtype: DType | None, shape: Shape | None = None) -> Array:
    """NumPy has no bf16 or narrower floats, and C no fp16, so files hold their bits: as bytes, or unsigned integers."""
    if dtype and dtype.is_float:
        if is_saved_as_bytes(dtype) and array.dtype in (np.uint8, np.dtype("V1")):
            return from_bytes(array, dtype, shape)
        holds_bits = array.dtype.kind == "V" or (array.dtype.kind == "u" and dtype.bits <= 16)
        if holds_bits and 8 * array.itemsize == dtype.bits:
            return dtype.from_codes(array)
    if array.dtype.kind == "V":
        raise Unreadable(f"its {array.itemsize}-byte elements are no {dtype} values")
    return array
