"""Floats that NumPy lacks, as files hold their bits. Those of under eight bits are packed from the lowest bit up."""

from math import prod

import numpy as np

from opscope_engine.ir.dtypes import FLOAT8_E5M2, FLOAT8_E8M0, MXINT8, Array, DType, Shape


def is_saved_as_bytes(dtype: DType | None) -> bool:
    """Whether an array of bytes holds this type's bits, as in Arm's .npy files, and not its values."""
    return dtype is not None and dtype.is_float and (dtype.bits < 8 or dtype in (FLOAT8_E5M2, FLOAT8_E8M0, MXINT8))


def from_bytes(array: Array, dtype: DType, shape: Shape | None = None) -> Array:
    """Narrow values are packed along the last axis, unless there is a byte for each element of `shape`."""
    codes = array.view(np.uint8)
    is_packed = dtype.bits < 8 and array.dtype.kind != "V" and (shape is None or array.size != prod(shape))
    return dtype.from_codes(unpack_codes(codes, dtype.bits) if is_packed else codes)


def to_npy_elements(values: Array, dtype: DType) -> Array:
    """A float tensor as Arm's tools save it from 1.0 on."""
    if dtype.bits < 8:
        return pack_codes(dtype.to_codes(values), dtype.bits)
    return dtype.to_codes(values) if dtype in (FLOAT8_E5M2, MXINT8) else values.astype(dtype.float_format)


def unpack_codes(packed: Array, bits: int) -> Array:
    """All the whole codes along the last axis of some bytes, each in a byte of its own."""
    stream = np.unpackbits(np.atleast_1d(packed), axis=-1, bitorder="little")
    count = stream.shape[-1] // bits
    codes = stream[..., : count * bits].reshape(*stream.shape[:-1], count, bits)
    return np.packbits(codes, axis=-1, bitorder="little")[..., 0]


def pack_codes(codes: Array, bits: int) -> Array:
    """Along the last axis, whose last byte is filled with zeros."""
    codes = np.atleast_1d(codes)
    stream = np.unpackbits(codes[..., None], axis=-1, count=bits, bitorder="little")
    return np.packbits(stream.reshape(*codes.shape[:-1], codes.shape[-1] * bits), axis=-1, bitorder="little")
