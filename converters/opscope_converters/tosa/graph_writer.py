"""A TOSA graph as the tables of Arm's schema, and those as the strict JSON that flatc reads."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from opscope_converters.tosa.constants import pack
from opscope_converters.tosa.numbering import numbering
from opscope_engine.dialects import dialect_named
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir.block_scaling import BLOCK_SIZE, SCALE_TYPE, is_block_scaled, value_type_of, without_scales
from opscope_engine.ir.case import Block, Graph, Node, Tensor
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import FLOAT8_E8M0, FLOAT32, Array, DType
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.rounding import round_float
from opscope_engine.ir.versions import Version
from opscope_engine.opdef.signature import REQUIRED

# Major, minor, patch, and whether it is a draft.
RELEASES = {
    "0.40": (0, 40, 0, False),
    "0.60": (0, 60, 0, False),
    "0.80": (0, 80, 1, False),
    "1.0": (1, 0, 2, True),
    "1.1": (1, 1, 0, True),
}

# An attribute table is named after its operator, as in ArithmeticRightShiftAttribute, but for these words.
_WORDS = {
    "ARGMAX": "ArgMax",
    "ARGMIN": "ArgMin",
    "FFT2D": "FFT2d",
    "RFFT2D": "RFFT2d",
    "MATMUL": "MatMul",
    "INTDIV": "IntDiv",
}
_TABLES_BEFORE_1_0 = {
    **dict.fromkeys(("AVG_POOL2D", "MAX_POOL2D"), "Pool"),
    **dict.fromkeys(("CONV2D", "CONV3D", "DEPTHWISE_CONV2D"), "Conv"),
    "TRANSPOSE_CONV2D": "TransposeConv",
    "FFT2D": "FFT",
    "RFFT2D": "RFFT",
}
_ABSENT: Mapping[str, Any] = {"i": 0, "f": 0.0, "b": False, "s": "", "I": (), "H": (), "B": ()}


def graph_json(graph: Graph) -> bytes:
    return json_bytes(graph_record(graph))


def graph_record(graph: Graph) -> dict[str, Any]:
    version = dict(zip(("_major", "_minor", "_patch", "_draft"), RELEASES[graph.version], strict=True))
    blocks = [_block(block, graph.version) for block in graph.blocks.values()]
    if graph.version == "0.40":
        return {"version": version, "blocks": blocks}
    regions = [[block] for block in blocks] if graph.version >= "1.0" else [blocks]
    return {"version": version, "regions": [{"name": region[0]["name"], "blocks": region} for region in regions]}


def attribute_kinds(op: str, version: Version) -> dict[str, str]:
    """The fields of an operator's attribute table, each with its kind as `numbering` spells it."""
    if op == "CAST" and version < "1.1":  # its one field came later
        return {}
    return dict(field.split(":") for field in numbering(version).attributes.get(op, "").split())


def attribute_value(node: Node, version: Version, field: str, kind: str) -> Any:
    """What the node gives for a field under any of its names, or else the default."""
    operator = dialect_named("tosa").operators.get(node.op)
    slot = next((s for s in (operator.slots(version).values() if operator else ()) if field in s.spellings), None)
    given = [node.attributes.get(spelling) for spelling in (slot.spellings if slot else (field,))]
    default = slot.default if slot and slot.default is not REQUIRED else None
    return next(each for each in (*given, default, _ABSENT.get(kind, "UNKNOWN")) if each is not None)


def number_type(node: Node, block: Block, field: str) -> DType:
    """The type of an attribute that holds one element of the operator's data, such as a limit of CLAMP."""
    dtypes = (block.tensors[name].dtype for name in (*node.inputs, *node.outputs) if name in block.tensors)
    return (None if field.endswith("_fp") else next(dtypes, None)) or FLOAT32


def json_bytes(value: Any) -> bytes:
    return (_json_text(value, "") + "\n").encode()


def _block(block: Block, version: Version) -> dict[str, Any]:
    block, scale_data = without_scales(block)
    shapes = {name: x for name, x in block.tensors.items() if x.type_name in tosa.shape_types and version >= "1.0"}
    record = {
        "name": block.name,
        "operators": [_operator(node, block, version) for node in block.nodes],
        "tensors": [
            _tensor(x, scale_data.get(name), version) for name, x in block.tensors.items() if name not in shapes
        ],
        "inputs": block.inputs,
        "outputs": block.outputs,
    }
    listed = [{"name": x.name, "rank": (x.shape or (0,))[0], "data": _data(x, version)} for x in shapes.values()]
    return record | {"shapes": listed} if version >= "1.0" else record


def _tensor(tensor: Tensor, scales: Array | None, version: Version) -> dict[str, Any]:
    type_name = (
        "FLOAT"
        if version == "0.40" and tensor.dtype is FLOAT32
        else value_type_of(str(tosa.type_name(tensor, tensor.dtype)))
    )
    if type_name not in numbering(version).enums["type"]:
        raise Unsupported(f"{tensor.name} has the type {type_name}, which a TOSA {version} file cannot hold")
    shape = [-1 if size is None else size for size in tensor.shape or ()]
    record: dict[str, Any] = {"name": tensor.name, "shape": shape, "type": type_name}
    if tensor.data is not None:
        record["data"] = _data(tensor, version)
    if is_block_scaled(tensor.type_name):
        record |= {"scale_type": SCALE_TYPE, "block_shape": BLOCK_SIZE}
    if scales is not None:
        record["scale_data"] = pack(scales, FLOAT8_E8M0, version)
    if tensor.is_variable:
        record |= {"variable": True, "variable_name": tensor.name}
    return record | {"is_unranked": True} if tensor.shape is None else record


def _operator(node: Node, block: Block, version: Version) -> dict[str, Any]:
    if node.op not in numbering(version).enums["op"]:
        raise Unsupported(f"a TOSA {version} file cannot hold the operator {node.op}")
    kinds = attribute_kinds(node.op, version)
    record: dict[str, Any] = {"op": node.op}
    if kinds or version >= "1.0":
        table = "".join(_WORDS.get(word, word.capitalize()) for word in node.op.split("_"))
        if version < "1.0":
            table = "Axis" if "axis" in kinds else _TABLES_BEFORE_1_0.get(node.op, table)
        record["attribute_type"] = f"{table}Attribute"
        # Every field is written, since Arm's readers expect each list to be there.
        record["attribute"] = {name: _field(node, block, version, name, kind) for name, kind in kinds.items()}
    return record | {"inputs": node.inputs, "outputs": node.outputs}


def _field(node: Node, block: Block, version: Version, field: str, kind: str) -> Any:
    value = attribute_value(node, version, field, kind)
    if kind == "B" and not isinstance(value, list | tuple):
        dtype = number_type(node, block, field)
        number = fit_data(np.array(float(value) if isinstance(value, str) else value), Tensor(field, dtype=dtype))
        return pack(number, dtype, version).ljust(8 if version >= "1.0" else 0, b"\0")
    if kind == "f" and isinstance(value, float):
        value = float(str(round_float(np.array(value), FLOAT32)))
    # JSON has no infinity, and flatc reads a number from a string.
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def _data(tensor: Tensor, version: Version) -> bytes:
    return b"" if tensor.data is None or tensor.dtype is None else pack(tensor.data, tensor.dtype, version)


def _json_text(value: Any, indent: str) -> str:
    """Indented, but with each list of plain values on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        rows = [f"{inner}{json.dumps(key)}: {_json_text(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _json_text(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(list(value) if isinstance(value, bytes) else value)
