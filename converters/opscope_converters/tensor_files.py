"""Tensors in files of their own: .npy, .npz, the TOSA suite's JSON, raw bytes, or numbers as text."""

import io
import re
import zipfile
from math import prod
from typing import Any

import numpy as np

from opscope_converters.files import File
from opscope_converters.relaxed_json import Document, has_key
from opscope_converters.text import Text, unwrapped
from opscope_engine import limits
from opscope_engine.dtypes import FLOAT8_E5M2, Array, DType
from opscope_engine.errors import Unreadable

NPY_MAGIC = b"\x93NUMPY"
_WORD = re.compile(r"[^\s,;()\[\]{}]+")


def read_tensor(file: File, dtype: DType | None, name: str = "") -> Array:
    """Values as the file has them. `dtype` says what raw bits mean, and `name` picks among the arrays of an .npz."""
    data = file.read()
    try:
        if data.startswith(NPY_MAGIC):
            return _from_bits(_npy(data), dtype)
        if data.startswith(b"PK"):
            return _from_bits(_npz(data, name), dtype)
        if file.name.lower().endswith((".bin", ".raw")) and dtype:
            return _raw(data, dtype)
        text = unwrapped(data)
        return _json(Document(text), dtype) if has_key(text, "data", opening="") else _words(text)
    except Unreadable as error:
        raise Unreadable(f"{file.name}: {error}") from error


def numbers(values: Any) -> Array:
    """A number, or lists of numbers nested evenly."""
    try:
        array = np.array(values)
    except ValueError as error:
        raise Unreadable("the data's rows differ in length") from error
    if array.dtype.kind not in "biuf":
        raise Unreadable("the data holds something that is no number, or a number beyond 64 bits")
    # NumPy makes floats of integers that only a uint64 holds, where smaller ones stand among them.
    if array.dtype.kind == "f" and array.size and array.min() >= 0 and array.max() >= 2**63:
        exact = np.array(values, object)
        if all(isinstance(item, int) and item < 2**64 for item in exact.flat):
            return exact.astype(np.uint64)
    return array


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
    return np.frombuffer(data, dtype, prod(shape), stream.tell()).reshape(shape, order="F" if is_fortran else "C")


def _npz(data: bytes, name: str) -> Array:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
            member = members.get(name) if len(members) != 1 else next(iter(members.values()))
            if member is None:
                raise Unreadable(f"it holds the arrays {list(members)}, and none is called {name}")
            limits.FILE_BYTES.enforce(member.file_size, member.filename)
            return _npy(archive.read(member))
    except zipfile.BadZipFile as error:
        raise Unreadable(f"the .npz is damaged: {error}") from error


def _raw(data: bytes, dtype: DType) -> Array:
    element = np.dtype(dtype.float_format or dtype.storage)
    if len(data) % element.itemsize:
        raise Unreadable(f"{len(data):,} bytes are no whole number of {dtype} values")
    return np.frombuffer(data, element).astype(dtype.storage)


def _from_bits(array: Array, dtype: DType | None) -> Array:
    """NumPy has no bf16 or fp8, so Arm's tools store their bits: as opaque bytes, or for e5m2 as uint8."""
    if array.dtype.kind != "V" and not (dtype is FLOAT8_E5M2 and array.dtype == np.uint8):
        return array
    if dtype is None or not dtype.is_float or 8 * array.itemsize != dtype.bits:
        raise Unreadable(f"its {array.itemsize}-byte elements are no {dtype} values")
    return np.asarray(array.view(dtype.float_format), dtype.storage)


def _json(document: Document, dtype: DType | None) -> Array:
    fields = document.typed(document.value, dict[str, Any])
    array = numbers(fields.get("data"))
    return (
        _from_bits(array.astype(np.uint8), dtype) if fields.get("type") == "uint8" and dtype is FLOAT8_E5M2 else array
    )


def _words(text: Text) -> Array:
    values: list[float] = []
    for word in _WORD.finditer(text.body):
        try:
            values.append(number(word[0]))
        except ValueError:
            raise text.error(word.start(), f"{word[0][:40]!r} is no number") from None
    if not values:
        raise Unreadable("it holds no numbers")
    return numbers(values)


def number(word: str) -> float:
    """An integer stays one, so that 64 bits survive. Raises ValueError."""
    if word.lower() in ("true", "false"):
        return word.lower() == "true"
    return int(word) if word.lstrip("+-").isdecimal() else float(word)
