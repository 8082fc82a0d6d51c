"""Types, numbers and constants as MLIR text."""

from math import isfinite, prod
from typing import Any

import numpy as np

from opscope_converters.tosa.mlir.spelling import ELEMENT_TYPES
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir.block_scaling import BLOCK_SIZE, SCALE_TYPE, is_block_scaled, value_type_of
from opscope_engine.ir.case import DeclaredShape, Tensor
from opscope_engine.ir.data import fit_data, try_reshape
from opscope_engine.ir.dtypes import BOOL, FLOAT8_E8M0, INT8, MXINT8, UINT8, UINT16, Array, DType
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.wording import bracketed

# More values than this are written in hex.
_MOST_DECIMALS = 256


def element_text(tensor: Tensor) -> str:
    """A type that TOSA lacks can only have come from MLIR text, and keeps its spelling."""
    name = str(tosa.type_name(tensor, tensor.dtype))
    if tensor.dtype in (UINT8, UINT16):  # from 1.0 it has a signless type's name
        return f"ui{tensor.dtype.bits}"
    return _block_scaled_text(name) if is_block_scaled(name) else ELEMENT_TYPES.get(name, name)


def type_text(tensor: Tensor) -> str:
    if tensor.type_name in tosa.shape_types and tensor.shape is not None and len(tensor.shape) == 1:
        return f"!tosa.shape<{tensor.shape[0]}>"
    return tensor_type_text(tensor)


def tensor_type_text(tensor: Tensor) -> str:
    return f"tensor<{_sizes_text(tensor.name, tensor.shape)}{element_text(tensor)}>"


def dense_text(tensor: Tensor) -> str:
    """A constant's values, with their type."""
    return f"dense<{_values_text(*_constant_values(tensor))}> : {tensor_type_text(tensor)}"


def block_scaled_dense_text(tensor: Tensor, scales: Array) -> str:
    """The type comes first, with the scales inside it, and every element repeats its own type."""
    values, dtype = _constant_values(tensor)
    listed_scales = ", ".join(number_text(scale, FLOAT8_E8M0) for scale in scales.flat)
    element = _block_scaled_text(str(tensor.type_name), f", {{{listed_scales}}}")
    suffix = ELEMENT_TYPES[value_type_of(str(tensor.type_name))]
    if dtype is MXINT8:
        values, dtype, suffix = dtype.to_codes(values).view(np.int8), INT8, "i8"
    elements = _nested_text(values, dtype, f" : {suffix}")
    return f"dense<tensor<{_sizes_text(tensor.name, tensor.shape)}{element}> : {elements}>"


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


def _constant_values(tensor: Tensor) -> tuple[Array, DType]:
    if tensor.data is None or tensor.dtype is None or try_reshape(tensor.data, tensor.shape) is None:
        raise Unsupported(f"the constant {tensor.name} has no data of its shape, which MLIR cannot state")
    return fit_data(tensor.data, tensor), tensor.dtype


def _block_scaled_text(type_name: str, scales: str = "") -> str:
    element = ELEMENT_TYPES[value_type_of(type_name)]
    return f"!tosa.block_scaled<BLOCK_SHAPE_{BLOCK_SIZE}:{ELEMENT_TYPES[SCALE_TYPE]}:{element}{scales}>"


def _sizes_text(name: str, shape: DeclaredShape | None) -> str:
    if shape is None:
        return "*x"
    if any(size is not None and size < 0 for size in shape):
        raise Unsupported(f"{name} is declared {bracketed(shape)}, and MLIR has no negative sizes")
    return "".join(f"{'?' if size is None else size}x" for size in shape)


def _values_text(values: Array, dtype: DType) -> str:
    if values.size == 0:
        return ""
    if dtype is MXINT8:  # MLIR has no literal for one
        return f'"0x{dtype.to_codes(values).tobytes().hex().upper()}"'
    first = values.flat[0]
    if not any(values.strides) or ((values == first) & (np.signbit(values) == np.signbit(first))).all():
        return number_text(first, dtype)
    # Releases of LLVM disagree on whether bools in hex are bits or bytes.
    if prod(values.shape) <= _MOST_DECIMALS or dtype is BOOL:
        return _nested_text(values, dtype)
    stored = np.ascontiguousarray(values, dtype.float_format or dtype.storage).reshape(-1, 1).view(np.uint8)
    codes = stored & np.uint8((1 << dtype.bits) - 1) if dtype.bits < 8 else stored[:, : dtype.bits // 8]
    return f'"0x{codes.tobytes().hex().upper()}"'


def _nested_text(values: Array, dtype: DType, suffix: str = "") -> str:
    if values.ndim == 0:
        return number_text(values, dtype) + suffix
    return bracketed(_nested_text(row, dtype, suffix) for row in values)
