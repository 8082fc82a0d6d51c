"""Writes a TOSA case as Arm's tools take one: the graph as flatc's JSON, a desc.json, and tensors as .npy."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from opscope_converters.tosa.numbering import numbering
from opscope_engine.dialects import dialect_named
from opscope_engine.execute.lowering import lower
from opscope_engine.execute.synthetic import synthesize
from opscope_engine.ir.case import Block, Case, Graph, Node, Outcome, Tensor
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import BFLOAT16, FLOAT8_E5M2, FLOAT32, INT4, INT48, INT64, Array, DType
from opscope_engine.ir.errors import Unsupported
from opscope_engine.opdef.signature import REQUIRED

_VERSIONS = {"0.40": (0, 40, 0, False), "0.60": (0, 60, 0, False), "0.80": (0, 80, 1, False), "1.0": (1, 0, 2, True)}
_RETURN_CODES = {Outcome.UNPREDICTABLE: 1, Outcome.ERROR: 2}

# An attribute table is named after its operator, as in ArithmeticRightShiftAttribute, but for these.
_TABLES = {"ARGMAX": "ArgMax", "FFT2D": "FFT2d", "RFFT2D": "RFFT2d", "MATMUL": "MatMul", "INTDIV": "IntDiv"}
_TABLES_BEFORE_1_0 = _TABLES | {
    **dict.fromkeys(("AVG_POOL2D", "MAX_POOL2D"), "Pool"),
    **dict.fromkeys(("CONV2D", "CONV3D", "DEPTHWISE_CONV2D"), "Conv"),
    "TRANSPOSE_CONV2D": "TransposeConv",
    "FFT2D": "FFT",
    "RFFT2D": "RFFT",
}
_ABSENT: Mapping[str, Any] = {"i": 0, "f": 0.0, "b": False, "s": "", "I": (), "H": (), "B": ()}


def case_files(case: Case, graph_name: str = "test.json", prefix: str = "") -> dict[str, bytes]:
    """The files by their names, of which all but the graph's start with `prefix`.

    Inputs that the case lacks are made up as a run with seed 0 does. Expected outputs are written where it has them.
    """
    graph, expected, entry = case.graph, case.expected, case.graph.entry
    if graph.dialect != "tosa":
        raise Unsupported("only a TOSA graph can be written as a TOSA test")
    inputs = {**synthesize(lower(graph, case.inputs), 0, case.input_ranges), **case.inputs}
    input_files = {name: f"{prefix}input-{number}.npy" for number, name in enumerate(entry.inputs)}
    expected_files = {name: f"{prefix}expected-{number}.npy" for number, name in enumerate(entry.outputs)}
    descriptor: dict[str, Any] = {
        "tosa_file": graph_name,
        "ifm_name": entry.inputs,
        "ifm_file": [input_files[name] for name in entry.inputs],
        "ofm_name": entry.outputs,
        "ofm_file": [f"{prefix}result-{number}.npy" for number in range(len(entry.outputs))],
        "expected_failure": expected.outcome in _RETURN_CODES,
    }
    if expected.outcome in _RETURN_CODES:
        descriptor["expected_return_code"] = _RETURN_CODES[expected.outcome]
    if expected.rule:
        descriptor["test_details"] = {"ERRORIF": expected.rule}
    if expected.outputs:
        descriptor["expected_result_file"] = [expected_files[name] for name in entry.outputs]
        descriptor |= {"meta": {"compliance": rules}} if (rules := case.judging.get("compliance")) else {}
    tensors = {
        files[name]: _npy(values, entry.tensors[name], graph.version)
        for files, given in ((input_files, inputs), (expected_files, expected.outputs))
        for name, values in given.items()
    }
    return {graph_name: _json(_graph(graph)), f"{prefix}desc.json": _json(descriptor), **tensors}


def _graph(graph: Graph) -> dict[str, Any]:
    version = dict(zip(("_major", "_minor", "_patch", "_draft"), _VERSIONS[graph.version], strict=True))
    blocks = [_block(block, graph.version) for block in graph.blocks.values()]
    if graph.version == "0.40":
        return {"version": version, "blocks": blocks}
    regions = [[block] for block in blocks] if graph.version >= "1.0" else [blocks]
    return {"version": version, "regions": [{"name": region[0]["name"], "blocks": region} for region in regions]}


def _block(block: Block, version: str) -> dict[str, Any]:
    shapes = [tensor for tensor in block.tensors.values() if tensor.type_name == "SHAPE" and version >= "1.0"]
    record = {
        "name": block.name,
        "operators": [_operator(node, block, version) for node in block.nodes],
        "tensors": [_tensor(tensor, version) for tensor in block.tensors.values() if tensor not in shapes],
        "inputs": block.inputs,
        "outputs": block.outputs,
    }
    listed = [{"name": x.name, "rank": (x.shape or (0,))[0], "data": _data(x, version)} for x in shapes]
    return record | {"shapes": listed} if version >= "1.0" else record


def _tensor(tensor: Tensor, version: str) -> dict[str, Any]:
    type_name = "FLOAT" if version == "0.40" and tensor.dtype is FLOAT32 else tensor.type_name
    shape = [-1 if size is None else size for size in tensor.shape or ()]
    record: dict[str, Any] = {"name": tensor.name, "shape": shape, "type": type_name}
    if tensor.data is not None:
        record["data"] = _data(tensor, version)
    if tensor.is_variable:
        record |= {"variable": True, "variable_name": tensor.name}
    return record | {"is_unranked": True} if tensor.shape is None else record


def _operator(node: Node, block: Block, version: str) -> dict[str, Any]:
    fields = dict(field.split(":") for field in numbering(version).attributes.get(node.op, "").split())
    if node.op == "CAST":  # its one field came after 1.0
        fields = {}
    tables = _TABLES if version >= "1.0" else _TABLES_BEFORE_1_0
    table = tables.get(node.op, "".join(word.capitalize() for word in node.op.split("_")))
    record: dict[str, Any] = {"op": node.op}
    if fields or version >= "1.0":
        record["attribute_type"] = f"{'Axis' if version != '1.0' and 'axis' in fields else table}Attribute"
        record["attribute"] = {name: _attribute(node, block, version, name, kind) for name, kind in fields.items()}
    return record | {"inputs": node.inputs, "outputs": node.outputs}


def _attribute(node: Node, block: Block, version: str, field: str, kind: str) -> Any:
    """Every field is written, since Arm's readers expect each list to be there."""
    operator = dialect_named("tosa").operators.get(node.op)
    slot = next((s for s in (operator.slots(version).values() if operator else ()) if field in s.spellings), None)
    given = [node.attributes.get(spelling) for spelling in (slot.spellings if slot else (field,))]
    default = slot.default if slot and slot.default is not REQUIRED else None
    value = next(each for each in (*given, default, _ABSENT.get(kind, "UNKNOWN")) if each is not None)
    if kind == "B" and not isinstance(value, list | tuple):
        dtypes = (block.tensors[name].dtype for name in (*node.inputs, *node.outputs) if name in block.tensors)
        dtype = (None if field.endswith("_fp") else next(dtypes, None)) or FLOAT32
        number = fit_data(np.array(float(value) if isinstance(value, str) else value), Tensor(field, dtype=dtype))
        return list(_packed(number, dtype, version).ljust(8 if version >= "1.0" else 0, b"\0"))
    # JSON has no infinity, and flatc reads a number from a string.
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def _data(tensor: Tensor, version: str) -> list[int]:
    return [] if tensor.data is None or tensor.dtype is None else list(_packed(tensor.data, tensor.dtype, version))


def _packed(values: Array, dtype: DType, version: str) -> bytes:
    flat = np.asarray(values).ravel()
    if dtype is INT4:
        nibbles = np.pad(flat.astype(np.uint8) & 0xF, (0, flat.size % 2))
        return bytes(nibbles[0::2] | nibbles[1::2] << 4)
    if dtype is INT48 or (dtype is INT64 and version != "1.0"):
        return flat.astype("<i8").view(np.uint8).reshape(-1, 8)[:, :6].tobytes()
    is_widened = dtype is BFLOAT16 and version != "1.0"
    return flat.astype(np.float32 if is_widened else dtype.float_format or dtype.storage).tobytes()


def _npy(values: Array, tensor: Tensor, version: str) -> bytes:
    """Each version has its own ways with the types that NumPy lacks, and the early ones with narrow integers."""
    if dtype := tensor.dtype:
        values = values.astype(dtype.storage) if np.shape(values) != tensor.shape else fit_data(values, tensor)
        if version >= "1.0" and dtype.is_float:
            values = values.astype(dtype.float_format)
            values = values.view(np.uint8) if dtype is FLOAT8_E5M2 else values
        elif version in ("0.40", "0.60") and dtype.is_integer and dtype.bits < 32:
            values = values.astype(np.int32)
    stream = io.BytesIO()
    np.save(stream, np.asarray(values, order="C"), allow_pickle=False)
    return stream.getvalue()


def _json(value: Any) -> bytes:
    return (_laid_out(value, "") + "\n").encode()


def _laid_out(value: Any, indent: str) -> str:
    """Indented, but with each list of plain values on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        rows = [f"{inner}{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value)
