"""Binary files that state their own types and shapes: .npy, .npz, .safetensors and ONNX's .pb."""

import io
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from math import prod
from typing import Any, TypeVar

import ml_dtypes
import msgspec
import numpy as np

from opscope_converters.io.magic import ZIP_MAGIC
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable

T = TypeVar("T")

NPY_MAGIC = b"\x93NUMPY"
_SAFETENSORS_TYPES: dict[str, Any] = {
    **{f"{kind.upper()}{8 * size}": f"<{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8)},
    "BOOL": np.bool_,
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
}


def tensor_names(data: bytes) -> list[str]:
    """The names in an .npz or a .safetensors file. A damaged one has none, and reading it says why."""
    if is_safetensors(data):
        with suppress(msgspec.DecodeError, UnicodeError):
            return [name for name in msgspec.json.decode(data[8 : _header_end(data)]) if name != "__metadata__"]
    members = _zip_members(data)
    return [name.removesuffix(".npy") for name in members] if all(name.endswith(".npy") for name in members) else []


def is_pickle(data: bytes) -> bool:
    """PyTorch saves a zip with a pickle in it."""
    is_bare = data[:3] in (b"\x80\x02\x8a", b"\x80\x02c", b"\x80\x03c", b"\x80\x04\x95", b"\x80\x05\x95")
    return is_bare or any(name.endswith("data.pkl") for name in _zip_members(data))


def is_safetensors(data: bytes) -> bool:
    return data[4:10] == b'\0\0\0\0{"'


def read_npy(data: bytes) -> Array:
    stream = io.BytesIO(data)
    try:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):  # NumPy asks for a header from Python 2 to be saved anew
            shape, is_fortran, dtype = read_header(stream)
    except Exception as error:  # NumPy lets the errors of Python's own parser through
        raise Unreadable(f"the .npy header is damaged: {error}") from error
    if dtype.hasobject:
        raise Unreadable("it holds pickled Python objects, which opscope never loads; save one array of numbers")
    if dtype.kind not in "biufV" or dtype.names:
        raise Unreadable(f"it holds {dtype} and not numbers")
    if min(shape, default=0) < 0 or len(data) - stream.tell() < prod(shape) * dtype.itemsize:
        raise Unreadable(f"it is cut short: its header promises the shape {list(shape)}")
    try:
        return np.frombuffer(data, dtype, prod(shape), stream.tell()).reshape(shape, order="F" if is_fortran else "C")
    except (TypeError, ValueError) as error:
        raise Unreadable(f"the .npy header is damaged: no array has the shape {list(shape)}") from error


def read_npz(data: bytes, name: str) -> Array:
    from opscope_converters.io.archives import DAMAGE, open_zip

    try:
        with open_zip(data) as archive:
            member = _choose({info.filename.removesuffix(".npy"): info for info in archive.infolist()}, name)
            limits.FILE_BYTES.enforce(member.file_size, member.filename)
            return read_npy(archive.read(member))
    except DAMAGE as error:
        raise Unreadable(f"the .npz is damaged: {error}") from error


def read_safetensors(data: bytes, name: str) -> Array:
    tensor = _choose(_deserialize(data), name)
    if tensor["dtype"] not in _SAFETENSORS_TYPES:
        raise Unreadable(f"opscope does not read {tensor['dtype']} values from this format; save them as float32")
    limits.NESTING.enforce(len(tensor["shape"]), "its shape")
    return _in_plain_type(np.frombuffer(tensor["data"], _SAFETENSORS_TYPES[tensor["dtype"]]).reshape(tensor["shape"]))


def read_onnx_tensor(data: bytes) -> Array | None:
    """None if the bytes are no TensorProto."""
    import onnx  # a plain run need not load it
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    try:
        tensor = onnx.load_tensor_from_string(data)
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            raise Unreadable("this ONNX tensor keeps its values in another file; give that file, as raw bytes")
        values = onnx.numpy_helper.to_array(tensor)
    except (DecodeError, KeyError, TypeError, ValueError):
        return None
    if values.dtype.kind not in "biufV":
        raise Unreadable(f"it holds {values.dtype} and not real numbers")
    return _in_plain_type(values)


@lru_cache(maxsize=1)
def _deserialize(data: bytes) -> dict[str, Any]:
    """Remembered, since the tensors of one file are asked for one by one."""
    import safetensors  # a plain run need not load it

    try:
        return dict(safetensors.deserialize(data))  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise Unreadable(f"the .safetensors file is damaged or cut short: {error}") from error


def _header_end(data: bytes) -> int:
    return 8 + int.from_bytes(data[:8], "little")


def _zip_members(data: bytes) -> list[str]:
    if data.startswith(ZIP_MAGIC):
        from opscope_converters.io.archives import DAMAGE, open_zip

        with suppress(*DAMAGE), open_zip(data) as archive:
            return archive.namelist()
    return []


def _choose(members: Mapping[str, T], name: str) -> T:
    if len(members) == 1:
        return next(iter(members.values()))
    if name not in members:
        raise Unreadable(f"it holds the arrays {list(members)[:20]}, and none is called {name}")
    return members[name]


def _in_plain_type(values: Array) -> Array:
    return values if values.dtype.isbuiltin == 1 else values.astype(np.float32)
