"""How MLIR spells TOSA's types, the names of values, and strings. The reader and the printer share it."""

import re

ELEMENT_TYPES = {
    "BOOL": "i1",
    "INT4": "i4",
    "INT8": "i8",
    "INT16": "i16",
    "INT32": "i32",
    "INT48": "i48",
    "INT64": "i64",
    "UINT8": "ui8",
    "UINT16": "ui16",
    "MXINT8": "mxi8",
    "FP4E2M1": "f4E2M1FN",
    "FP6E2M3": "f6E2M3FN",
    "FP6E3M2": "f6E3M2FN",
    "FP8E4M3": "f8E4M3FN",
    "FP8E5M2": "f8E5M2",
    "FP8UE8M0": "f8E8M0FNU",
    "FP16": "f16",
    "BF16": "bf16",
    "FP32": "f32",
    "SHAPE": "index",
}
ENUM_VALUES = {"NEAREST": "NEAREST_NEIGHBOR"}

# Before 1.0, zero points were the fields of one attribute, `quantization_info`: its kind, and their present names.
_CONVOLUTION = ("conv_quant", {"input_zp": "input_zp", "weight_zp": "weight_zp"})
QUANTIZATION_INFO = {
    **dict.fromkeys(("CONV2D", "CONV3D", "DEPTHWISE_CONV2D", "TRANSPOSE_CONV2D", "FULLY_CONNECTED"), _CONVOLUTION),
    "MATMUL": ("matmul_quant", {"a_zp": "a_zp", "b_zp": "b_zp"}),
    "AVG_POOL2D": ("unary_quant", {"input_zp": "input_zp", "output_zp": "output_zp"}),
    "NEGATE": ("unary_quant", {"input_zp": "input1_zp", "output_zp": "output_zp"}),
}
# Before 1.0, these attributes were constant operands in MLIR.
FORMER_OPERANDS = {"TRANSPOSE": "perms", "PAD": "padding", "TABLE": "table"}
FORMER_NAMES = {"output_shape": "out_shape", "accum_dtype": "acc_type"}

_NUMBERED = re.compile(r"%\d+")


def value_name(tensor_name: str, repeat: int = 0) -> str:
    """The SSA name for a tensor. What MLIR does not allow is `$` and its hex code; `$$2` marks a repeated name."""
    if _NUMBERED.fullmatch(tensor_name) and not repeat:
        return tensor_name
    encoded = re.sub(rb"^\d|[^\w.-]", lambda found: b"$%02X" % found[0][0], tensor_name.encode(errors="replace"))
    return f"%{encoded.decode()}$${repeat}" if repeat or not encoded else f"%{encoded.decode()}"


def tensor_name(value_name: str) -> str:
    """The name that an SSA value goes by: without its `%`, unless it is a number."""
    if value_name[1].isdigit():
        return value_name
    bare = re.sub(r"\$\$\d+$", "", value_name[1:]).encode()
    return re.sub(rb"\$([0-9A-F]{2})", lambda found: bytes.fromhex(found[1].decode()), bare).decode(errors="replace")


def string_literal(data: str | bytes) -> str:
    raw = data.encode(errors="replace") if isinstance(data, str) else data
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%02X" % found[0][0], raw).decode() + '"'


def string_bytes(literal: str) -> bytes:
    def character(escape: re.Match[bytes]) -> bytes:
        return bytes.fromhex(escape[1].decode()) if escape[1] else {b"n": b"\n", b"t": b"\t"}.get(escape[2], escape[2])

    return re.sub(rb"\\(?:([0-9A-Fa-f]{2})|(.))", character, literal[1:-1].encode(errors="replace"))
