"""The bytes of a constant, as a graph file packs them."""

import numpy as np

from opscope_converters.io.bit_packing import pack_codes, unpack_codes
from opscope_engine.ir.dtypes import BFLOAT16, BOOL, INT48, INT64, Array, DType
from opscope_engine.ir.versions import Version

_ALIGNMENT = 8


def unpack(data: bytes, dtype: DType, count: int, version: Version) -> Array:
    """All the whole values in `data`, less what only fills the last byte or the alignment beyond `count` values."""
    bits = _packed_bits(dtype, version)
    needed = -(-count * bits // 8)
    is_padded = count >= 0 and len(data) in (needed, needed + -needed % _ALIGNMENT)
    raw = np.frombuffer(data, np.uint8)
    if dtype.is_float and bits <= 8:
        values = dtype.from_codes(raw if bits == 8 else unpack_codes(raw, bits))
    elif bits == 4:
        values = np.stack([raw << 4, raw], axis=1).ravel().view(np.int8) >> 4
    elif bits == 48:
        sixes = raw[: len(raw) // 6 * 6].reshape(-1, 6)
        values = np.pad(sixes, [(0, 0), (2, 0)]).view("<i8").ravel() >> 16
    elif dtype is BOOL:
        values = raw != 0
    else:
        element = np.dtype(np.float32 if bits == 32 and dtype.is_float else dtype.float_format or dtype.storage)
        values = np.frombuffer(data, element, len(data) // element.itemsize).astype(dtype.storage, copy=False)
    return np.asarray(values[:count] if is_padded else values)


def pack(values: Array, dtype: DType, version: Version) -> bytes:
    """The bytes from which `unpack` gives the values back."""
    flat, bits = np.asarray(values).ravel(), _packed_bits(dtype, version)
    if bits <= 8 and dtype is not BOOL:
        codes = dtype.to_codes(flat) if dtype.is_float else flat.astype(np.uint8)
        return (codes if bits == 8 else pack_codes(codes, bits)).tobytes()
    if bits == 48:
        return flat.astype("<i8").view(np.uint8).reshape(-1, 8)[:, :6].tobytes()
    return flat.astype(np.float32 if bits == 32 and dtype.is_float else dtype.float_format or dtype.storage).tobytes()


def unpack_number(given: object, dtype: DType, version: Version) -> object:
    """An attribute that holds the bytes of one number, perhaps padded. Anything else is left for the rules to judge."""
    if not (isinstance(given, list) and all(isinstance(byte, int) and 0 <= byte <= 255 for byte in given)):
        return given
    if not given:
        return None
    values = unpack(bytes(given), dtype, 1, version)
    return values[0].item() if values.size else given


def _packed_bits(dtype: DType, version: Version) -> int:
    if version < "1.0" and dtype in (BFLOAT16, INT64):
        return 32 if dtype is BFLOAT16 else INT48.bits
    return 8 if dtype is BOOL else dtype.bits
