"""Decodes what MLIR says of elements: their types, single numbers, and constants in decimal or hex."""

import re
from collections.abc import Mapping
from math import prod

import numpy as np

from opscope_converters.tosa.mlir.spelling import ELEMENT_TYPES
from opscope_converters.tosa.mlir.syntax import Dense, Malformed, Number, Type
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir import dtypes as dt
from opscope_engine.ir import limits
from opscope_engine.ir.block_scaling import BLOCK_SIZE, SCALE_TYPE, block_scaled_type, scale_shape
from opscope_engine.ir.dtypes import Array, DType, Shape
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.rounding import round_float
from opscope_engine.ir.wording import bracketed, counted

_TYPE_NAMES = {element: name for name, element in ELEMENT_TYPES.items()} | {"!tosa.mxint8": "MXINT8"}
_BLOCK_FORMAT = f"BLOCK_SHAPE_{BLOCK_SIZE}:{ELEMENT_TYPES[SCALE_TYPE]}"
# A type that TOSA lacks keeps MLIR's name, which no operator accepts, and gets a stand-in so that the rules are asked.
_STAND_INS = {"f64": dt.FLOAT64, "ui4": dt.UINT4, "ui32": dt.UINT32, "ui64": dt.UINT64}
_OTHER_TYPE = re.compile(r"(?P<integer>u?i\d+)|f\d\w*|tf32|(?:complex|memref|vector|tuple)<.*|!\w+\.\w+", re.DOTALL)
_ALIAS = re.compile(r"![\w$]+")
_TYPE_SUFFIX = re.compile(r":\s*[\w!.]+")
_AS_BLANKS = str.maketrans("[],", "   ")
_ALIGNMENT_DIGITS = 8


def element_type(type: Type) -> tuple[str, DType | None]:
    """TOSA's name for a type's elements, and how they are held."""
    element = re.sub(r"^si(?=\d)", "i", type.element)
    name = _TYPE_NAMES.get(element, element)
    if _ALIAS.fullmatch(element):
        raise Unsupported(f"the text does not say what the type {element} is; add its line, {element} = ...")
    if type.block_format:
        if type.block_format != _BLOCK_FORMAT or block_scaled_type(name) not in tosa.types:
            raise Unsupported(f"opscope knows no block-scaled type {type.block_format}:{element}")
        name = block_scaled_type(name)
    if element not in _TYPE_NAMES and (other := _OTHER_TYPE.fullmatch(element)):
        return name, _STAND_INS.get(element, dt.INT64 if other["integer"] else dt.FLOAT32)
    return name, tosa.dtype_named(name) if element in _TYPE_NAMES else None


def number_value(number: Number, offset: int) -> int | float:
    """A float is rounded to its type. An integer stays as it is written, for the rules to judge."""
    _, dtype = element_type(Type(number.element))
    try:
        if dtype and dtype.is_float:
            return float(_floats([number.text], dtype)[0])
        is_whole = "x" in number.text or number.text.lstrip("+-").isdecimal()
        return _integer(number.text) if is_whole else float(number.text)
    except (ValueError, OverflowError) as error:
        raise Malformed(offset, f"{number.text[:40]} is no {number.element or 'number'}") from error


def dense_values(dense: Dense, resources: Mapping[str, str]) -> Array | None:
    """None where the values were left out: by the printer, as it does with large ones, or by hand."""
    name, dtype = element_type(dense.type)
    text = dense.elements
    if dense.resource is not None:
        if dense.resource not in resources:
            return None
        text = '"0x' + resources[dense.resource][3 + _ALIGNMENT_DIGITS :]
    if dtype is None or "..." in text or "\N{HORIZONTAL ELLIPSIS}" in text or "elided" in text:
        return None
    if name not in tosa.types and name not in _STAND_INS:
        return np.broadcast_to(dtype.storage(0), _static_shape(dense))  # never computed with: its type is a finding
    try:
        shape = _static_shape(dense)
        values = _from_hex(text, dtype, prod(shape)) if text.startswith('"') else _from_decimals(text, dtype)
    except (ValueError, OverflowError) as error:
        raise Malformed(
            dense.offset, f"this constant holds something other than {dense.type.element} values"
        ) from error
    return _shaped(values, shape, dense.offset)


def dense_scales(dense: Dense) -> Array | None:
    """The scales of a block-scaled constant."""
    if not dense.type.scales:
        return None
    shape = scale_shape(_static_shape(dense))
    return dense_values(Dense(dense.offset, Type(ELEMENT_TYPES[SCALE_TYPE], shape), dense.type.scales), {})


def _static_shape(dense: Dense) -> Shape:
    if dense.type.shape is None or None in dense.type.shape:
        raise Malformed(dense.offset, "a constant's type must give all its sizes")
    shape = tuple(size or 0 for size in dense.type.shape)
    limits.NESTING.enforce(len(shape), "the rank of a constant")
    limits.TENSOR_ELEMENTS.enforce(prod(size or 1 for size in shape), f"a constant of shape {bracketed(shape)}")
    return shape


def _shaped(values: Array, shape: Shape, offset: int) -> Array:
    if values.size == prod(shape):
        return values.reshape(shape)
    if values.size != 1:
        raise Malformed(offset, f"this constant has {counted(values.size, 'value')} but is declared {bracketed(shape)}")
    return np.broadcast_to(values[0], shape)


def _from_hex(literal: str, dtype: DType, count: int) -> Array:
    """Each element fills whole bytes. Only bools were bits, in older releases."""
    data = np.frombuffer(bytes.fromhex(literal.strip('"').removeprefix("0x")), np.uint8)
    if dtype is dt.BOOL:
        if data.size == count or data.tolist() in ([0], [255]):
            return np.asarray(data != 0)
        bits = np.unpackbits(data, bitorder="little") != 0
        return np.asarray(bits[:count] if data.size == -(-count // 8) else data != 0)
    width = -(-dtype.bits // 8)
    if width == 6:
        data, width = np.pad(data.reshape(-1, 6), [(0, 0), (0, 2)]).ravel(), 8
    codes = data.view(f"<u{width}")
    return dtype.from_codes(codes) if dtype.is_float else _from_bits(codes, dtype)


def _from_decimals(text: str, dtype: DType) -> Array:
    words = (_TYPE_SUFFIX.sub("", text) if ":" in text else text).translate(_AS_BLANKS).split()
    if dtype is dt.BOOL:
        return np.array([word == "true" if word in ("true", "false") else _integer(word) != 0 for word in words], bool)
    if dtype is dt.MXINT8:  # written as its bits
        return dtype.from_codes(_integers(words, dt.INT8).view(np.uint8))
    return _floats(words, dtype) if dtype.is_float else _integers(words, dtype)


def _floats(words: list[str], dtype: DType) -> Array:
    """A word in hex gives the bits, as for a NaN."""
    in_hex = [position for position, word in enumerate(words) if "x" in word]
    decimals = ["0" if "x" in word else word for word in words] if in_hex else words
    values = round_float(np.fromiter(map(float, decimals), np.float64, len(words)), dtype).astype(dtype.storage)
    codes = np.array([int(words[position], 16) for position in in_hex], f"u{-(-dtype.bits // 8)}")
    values[in_hex] = dtype.from_codes(codes)
    return values


def _integers(words: list[str], dtype: DType) -> Array:
    """A signless integer may be written as either of the two numbers that its bits stand for."""
    values = list(map(_integer, words))
    if values and not -(1 << (dtype.bits - 1)) <= min(values) <= max(values) < 1 << dtype.bits:
        raise OverflowError
    mask = (1 << dtype.bits) - 1
    return _from_bits(np.array([value & mask for value in values], np.uint64), dtype)


def _integer(word: str) -> int:
    return int(word, 16 if "x" in word else 10)


def _from_bits(codes: Array, dtype: DType) -> Array:
    spare = 8 * np.dtype(dtype.storage).itemsize - dtype.bits
    return np.asarray((codes.astype(dtype.storage) << spare) >> spare)
