"""Tensors in files of their own: .npy, .npz, the TOSA suite's JSON, raw bytes, or numbers as text."""

import io
import re
import zipfile
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from opscope_converters.io.archives import DAMAGE, ZIP_MAGIC
from opscope_converters.io.bit_packing import from_bytes, is_saved_as_bytes
from opscope_converters.io.files import File
from opscope_converters.io.number_lists import listed_numbers, numbers
from opscope_converters.io.relaxed_json import Document, has_key
from opscope_converters.io.text import Text, refuse_lfs_pointer, unwrapped
from opscope_engine.ir import limits
from opscope_engine.ir.data import Printed
from opscope_engine.ir.dtypes import Array, DType, Shape
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.tape.primitives import round_float

NPY_MAGIC = b"\x93NUMPY"


def read_tensor(file: File, dtype: DType | None, name: str = "", shape: Shape | None = None) -> Array:
    """Values as the file has them. `dtype` says what raw bits mean, and `name` picks among the arrays of an .npz.

    Values that come without a shape are given `shape` if they fill it. Numbers as text must.
    """
    data = file.read()
    try:
        refuse_lfs_pointer(data)
        if data.startswith(NPY_MAGIC):
            return _from_bits(_npy(data), dtype, shape)
        if file.name.lower().endswith((".bin", ".raw")) and dtype:
            return _filling(_raw(data, dtype, prod(shape or ())), shape)
        if data.startswith(ZIP_MAGIC):
            return _from_bits(_npz(data, name), dtype, shape)
        text = unwrapped(data)
        if has_key(text, "data", opening="") and "{" in text.body:
            return _filling(_json(Document(text), dtype), shape)
        return _filling(_counted(listed_numbers(text), text, shape), shape)
    except Unreadable as error:
        raise Unreadable(f"{file.name}: {error}") from error


def read_printed(file: File, dtype: DType | None, name: str = "", shape: Shape | None = None) -> Array | Printed:
    return read_tensor(file, dtype, name, shape)


def tensor_names(data: bytes) -> list[str]:
    """None of a file that is no .npz, or is damaged, which reading it reports."""
    with suppress(*DAMAGE), zipfile.ZipFile(io.BytesIO(data if data.startswith(ZIP_MAGIC) else b"")) as archive:
        if all(name.endswith(".npy") for name in archive.namelist()):
            return [name.removesuffix(".npy") for name in archive.namelist()]
    return []


def _filling(values: Array, shape: Shape | None) -> Array:
    return values.reshape(shape) if shape is not None and values.ndim <= 1 and values.size == prod(shape) else values


def _counted(values: Array, text: Text, shape: Shape | None) -> Array:
    if shape is None or values.size == prod(shape):
        return values
    cause = f"it holds {counted(values.size, 'number')}, but the tensor is {bracketed(shape)} and has {prod(shape):,}"
    if values.size > prod(shape) and re.search(r"\d,\d", text.body):
        cause += "; a comma separates two numbers, and is never a decimal point or a thousands mark"
    raise Unreadable(cause)


def _npy(data: bytes) -> Array:
    stream = io.BytesIO(data)
    try:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, is_fortran, dtype = read_header(stream)
    except Exception as error:  # NumPy lets the errors of Python's own parser through
        raise Unreadable(f"the .npy header is damaged: {error}") from error
    if dtype.kind not in "biufV" or dtype.hasobject or dtype.names:
        raise Unreadable(f"it holds {dtype} and not numbers")
    if min(shape, default=0) < 0 or len(data) - stream.tell() < prod(shape) * dtype.itemsize:
        raise Unreadable(f"it is cut short: its header promises the shape {list(shape)}")
    try:
        return np.frombuffer(data, dtype, prod(shape), stream.tell()).reshape(shape, order="F" if is_fortran else "C")
    except (TypeError, ValueError) as error:
        raise Unreadable(f"the .npy header is damaged: no array has the shape {list(shape)}") from error


def _npz(data: bytes, name: str) -> Array:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
            member = members.get(name) if len(members) != 1 else next(iter(members.values()))
            if member is None:
                raise Unreadable(f"it holds the arrays {list(members)}, and none is called {name}")
            limits.FILE_BYTES.enforce(member.file_size, member.filename)
            return _npy(archive.read(member))
    except DAMAGE as error:
        raise Unreadable(f"the .npz is damaged: {error}") from error


def _raw(data: bytes, dtype: DType, count: int) -> Array:
    """Of the tensor's own type, or of a wider one if that gives `count` values which all fit the tensor's."""
    if is_saved_as_bytes(dtype) and len(data) <= max(count, 1):
        return from_bytes(np.frombuffer(data, np.uint8), dtype, (count,))
    element = np.dtype(dtype.float_format or dtype.storage)
    for width in (2, 4, 8):
        if width > element.itemsize and len(data) == width * count:
            wide = np.frombuffer(data, f"<{'f' if dtype.is_float else 'i'}{width}")
            narrow = round_float(wide, dtype) if dtype.is_float else wide.astype(element)
            if np.array_equal(wide, narrow, equal_nan=dtype.is_float):
                return wide
    if len(data) % element.itemsize:
        raise Unreadable(f"{len(data):,} bytes are no whole number of {dtype} values")
    return np.frombuffer(data, element).astype(dtype.storage)


def _from_bits(array: Array, dtype: DType | None, shape: Shape | None = None) -> Array:
    """NumPy has no bf16 or narrower floats, so Arm's tools store their bits: as opaque bytes, or as uint8."""
    if dtype and is_saved_as_bytes(dtype) and array.dtype in (np.uint8, np.dtype("V1")):
        return from_bytes(array, dtype, shape)
    if array.dtype.kind != "V":
        return array
    if dtype is None or not dtype.is_float or 8 * array.itemsize != dtype.bits:
        raise Unreadable(f"its {array.itemsize}-byte elements are no {dtype} values")
    return np.asarray(array.view(dtype.float_format), dtype.storage)


def _json(document: Document, dtype: DType | None) -> Array:
    fields = document.typed(document.value, dict[str, Any])
    array = numbers(fields.get("data"))
    holds_bits = fields.get("type") == "uint8" and is_saved_as_bytes(dtype)
    return _from_bits(array.astype(np.uint8), dtype) if holds_bits else array
