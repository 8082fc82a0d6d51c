"""Types, numbers and constants as MLIR text."""

from math import isfinite, prod
from typing import Any

import numpy as np

from opscope_converters.tosa.mlir.spelling import ELEMENT_TYPES
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir.case import DeclaredShape, Tensor
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import BOOL, Array, DType
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.wording import bracketed

# More values than this are written in hex.
_MOST_DECIMALS = 256


def element_text(tensor: Tensor) -> str:
    """A type that TOSA lacks can only have come from MLIR text, and keeps its spelling."""
    name = str(tosa.type_name(tensor, tensor.dtype))
    return ELEMENT_TYPES.get(name, name)


def type_text(tensor: Tensor) -> str:
    if tensor.type_name in tosa.shape_types and tensor.shape is not None and len(tensor.shape) == 1:
        return f"!tosa.shape<{tensor.shape[0]}>"
    return tensor_type_text(tensor)


def tensor_type_text(tensor: Tensor) -> str:
    return f"tensor<{_sizes_text(tensor.name, tensor.shape)}{element_text(tensor)}>"


def dense_text(tensor: Tensor) -> str:
    """A constant's values, with their type."""
    if tensor.data is None or tensor.dtype is None:
        raise Unsupported(f"the constant {tensor.name} has no data")
    return f"dense<{_values_text(fit_data(tensor.data, tensor), tensor.dtype)}> : {tensor_type_text(tensor)}"


def number_text(value: Any, dtype: DType) -> str:
    if dtype is BOOL:
        return "true" if value else "false"
    if not dtype.is_float:
        return str(int(value))
    if not isfinite(value):
        return "0x" + np.array(value).astype(dtype.float_format).tobytes()[::-1].hex().upper()
    # MLIR reads a decimal as a float64 first, and takes one without a point for an integer.
    shortest = float(str(np.float32(value))) if dtype.bits <= 32 else float(value)
    digits, e, exponent = repr(shortest if dtype.storage(shortest) == value else float(value)).partition("e")
    return f"{digits if '.' in digits else digits + '.0'}{e}{exponent}"


def _sizes_text(name: str, shape: DeclaredShape | None) -> str:
    if shape is None:
        return "*x"
    if any(size is not None and size < 0 for size in shape):
        raise Unsupported(f"{name} is declared {bracketed(shape)}, and MLIR has no negative sizes")
    return "".join(f"{'?' if size is None else size}x" for size in shape)


def _values_text(values: Array, dtype: DType) -> str:
    if values.size == 0:
        return ""
    first = values.flat[0]
    if not any(values.strides) or ((values == first) & (np.signbit(values) == np.signbit(first))).all():
        return number_text(first, dtype)
    # Releases of LLVM disagree on whether bools in hex are bits or bytes.
    if prod(values.shape) <= _MOST_DECIMALS or dtype is BOOL:
        return _nested_text(values, dtype)
    stored = np.ascontiguousarray(values, dtype.float_format or dtype.storage).reshape(-1, 1).view(np.uint8)
    stored = stored & ((1 << dtype.bits) - 1) if dtype.bits < 8 else stored[:, : dtype.bits // 8]
    return f'"0x{stored.tobytes().hex().upper()}"'


def _nested_text(values: Array, dtype: DType) -> str:
    return bracketed(_nested_text(row, dtype) for row in values) if values.ndim else number_text(values, dtype)
