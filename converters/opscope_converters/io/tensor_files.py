"""Tensors in files of their own. The kind of a file is told from its content."""

import re
from math import prod
from typing import Any

import numpy as np

from opscope_converters.io.array_formats import (
    NPY_MAGIC,
    is_pickle,
    is_safetensors,
    read_npy,
    read_npz,
    read_onnx_tensor,
    read_safetensors,
)
from opscope_converters.io.files import File
from opscope_converters.io.magic import ZIP_MAGIC, is_archive
from opscope_converters.io.number_lists import numbers
from opscope_converters.io.raw_bytes import byte_counts, raw_values, reinterpret_bits
from opscope_converters.io.relaxed_json import Document, has_key
from opscope_converters.io.text import Text, is_text, refuse_lfs_pointer, unwrapped
from opscope_engine.ir import limits
from opscope_engine.ir.case import Tensor
from opscope_engine.ir.data import Printed
from opscope_engine.ir.dtypes import Array, DType, Shape
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import bracketed

_RAW_ENDINGS = (".bin", ".raw")
_TEXT_ENDINGS = (".txt", ".csv", ".tsv", ".json", ".log", ".h", ".c", ".hex", ".mlir")
_SUITE_DATA = re.compile(r"""data["']?\s*+:\s*+(?!\{|\w+Array)""")
_OTHER_FORMATS = {b"\x89HDF\r\n": "an HDF5 file", b"MATLAB 5": "a MATLAB file", b"\x89PNG\r\n": "a picture"}


def read_tensor(file: File, dtype: DType | None, name: str = "", shape: Shape | None = None) -> Array:
    """Values as the file has them. `dtype` says what raw bits mean, and `name` picks among several tensors.

    A shape that the file states is kept, right or wrong. Values that come without one are given `shape` if they fill
    it. Numbers as text must.
    """
    return np.asarray(read_printed(file, dtype, name, shape))


def read_declared(file: File, tensor: Tensor) -> Array:
    """As `read_tensor`, for a tensor whose declared shape may be open or absurd."""
    sizes = tuple(size for size in tensor.shape or () if size is not None and size >= 0)
    is_known = sizes == tensor.shape and len(sizes) <= limits.NESTING.value
    return read_tensor(file, tensor.dtype, tensor.name, sizes if is_known else None)


def read_printed(file: File, dtype: DType | None, name: str = "", shape: Shape | None = None) -> Array | Printed:
    """As `read_tensor`, but floats that were printed with too few digits come with their uncertainty."""
    data = file.read()
    try:
        refuse_lfs_pointer(data)
        if data.startswith(NPY_MAGIC):
            return reinterpret_bits(read_npy(data), dtype, shape)
        if is_safetensors(data):
            return read_safetensors(data, name)
        if is_pickle(data):
            raise Unreadable(
                "this is a pickle, as torch.save writes, and loading one can run any code; "
                "save the tensor with numpy.save(path, tensor.numpy(force=True)), or as .safetensors"
            )
        if data.startswith(ZIP_MAGIC):
            return reinterpret_bits(read_npz(data, name), dtype, shape)
        return _without_signature(data, file.name.lower(), dtype, name, shape)
    except Unreadable as error:
        raise Unreadable(f"{file.name}: {error}") from error


def _without_signature(
    data: bytes, file_name: str, dtype: DType | None, name: str, shape: Shape | None
) -> Array | Printed:
    """Text, raw bytes or an ONNX tensor. A few raw bytes can look like text, so their count has a say."""
    fills = dtype is not None and shape is not None and len(data) in byte_counts(dtype, prod(shape))
    is_called_raw = file_name.endswith(_RAW_ENDINGS)
    may_be_raw = is_called_raw or (fills and not file_name.endswith(_TEXT_ENDINGS))
    looks_raw = is_called_raw or (may_be_raw and not data.startswith(b"\xff\xfe") and b"\0" in data)
    if is_text(data) and not (fills and looks_raw):
        try:
            return _from_text(unwrapped(data), file_name, dtype, name, shape)
        except Unreadable:
            if not is_called_raw and (not may_be_raw or re.fullmatch(rb"[\s -~]*\d[\s -~]*", data[:200])):
                raise
    may_be_onnx = file_name.endswith(".pb") or (data.startswith((b"\x08", b"\x10")) and not may_be_raw)
    if may_be_onnx and (values := read_onnx_tensor(data)) is not None:
        return values
    if dtype is None or not (is_called_raw or fills or shape is None):
        raise Unreadable(_unknown_bytes(data, file_name, dtype, shape))
    return _filling(raw_values(data, dtype, prod(shape or ())), shape)


def _unknown_bytes(data: bytes, file_name: str, dtype: DType | None, shape: Shape | None) -> str:
    if kind := next((kind for magic, kind in _OTHER_FORMATS.items() if data.startswith(magic)), None):
        return f"this is {kind}, which opscope does not read; save the tensor as .npy"
    if is_archive(data):
        return "it is compressed; unpack it first"
    if file_name.endswith(".pb"):
        return "this is no ONNX TensorProto, or it is cut short"
    if dtype is None or shape is None:
        return "it holds raw bytes, and the tensor's type is not known"
    needed = byte_counts(dtype, prod(shape))[0]
    return (
        f"it is no text, and as raw values its {len(data):,} bytes are not the {needed:,} of {dtype} {bracketed(shape)}"
    )


def _from_text(text: Text, file_name: str, dtype: DType | None, name: str, shape: Shape | None) -> Array | Printed:
    if (values := _from_suite_json(text, dtype)) is not None:
        return _filling(values, shape)
    from opscope_converters.io.printouts.reading import read_printout  # a plain run need not compile its grammar

    return read_printout(text, file_name, dtype, name, shape)


def _from_suite_json(text: Text, dtype: DType | None) -> Array | None:
    """Arm's {"type": ..., "data": ...}, which has all its digits. None for any other text."""
    is_typed = "{" in text.body and has_key(text, "type", opening="") and _SUITE_DATA.search(text.body)
    if not is_typed or has_key(text, "shape", "dims", opening=""):
        return None
    document = Document(text)
    fields = document.typed(document.value, dict[str, Any])
    if "data" not in fields:
        return None
    values = numbers(fields["data"])
    holds_bits = fields.get("type") == "uint8" and dtype is not None and dtype.is_float
    return reinterpret_bits(values.astype(np.uint8), dtype) if holds_bits else values


def _filling(values: Array, shape: Shape | None) -> Array:
    return values.reshape(shape) if shape is not None and values.ndim <= 1 and values.size == prod(shape) else values
