"""Encodes a TOSA graph as a .tosa flatbuffer."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from flatbuffers import Builder
from flatbuffers import number_types as flags

from opscope_converters.tosa.graph_writer import graph_record
from opscope_converters.tosa.numbering import numbering
from opscope_engine.ir.case import Graph
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.versions import Version

_SCALARS = {"i": (flags.Int32Flags, int), "f": (flags.Float32Flags, float), "b": (flags.BoolFlags, bool)}
_VECTORS = {"I": "<i4", "H": "<i2"}
_DATA_ALIGNMENT = 8
_VARIABLE_NAME_POSITION = 6

# From 1.0, each operator has an attribute table of its own, with the operator's number.
_TABLES_BEFORE_1_0 = """NONE Pool Conv TransposeConv Pad Axis Reshape Slice Tile Resize Clamp Rescale Mul
ArithmeticRightShift CondIf WhileLoop Transpose Table MatMul FullyConnected Negate Custom FFT RFFT"""


class _Scalar(NamedTuple):
    """A field that lies in its table. Any other is an int: the offset of what it points at."""

    type: Any
    value: Any


def graph_flatbuffer(graph: Graph) -> bytes:
    return _Encoder(graph.version).graph(graph_record(graph))


class _Encoder:
    """The state of one encoding. Fields go by their position in their table."""

    def __init__(self, version: Version) -> None:
        self.version, self.names, self.builder = version, numbering(version), Builder(1024)

    def graph(self, record: Mapping[str, Any]) -> bytes:
        version = self.table(self.fields(record["version"], "_major:i _minor:i _patch:i _draft:b"))
        children = [self.block(block) for block in record.get("blocks", ())]
        for region in record.get("regions", ()):
            blocks = self.vector([self.block(block) for block in region["blocks"]])
            children.append(self.table([self.string(region["name"]), blocks]))
        self.builder.Finish(self.table([version, self.vector(children)]), b"TOSA")
        return bytes(self.builder.Output())

    def block(self, record: Mapping[str, Any]) -> int:
        fields = [
            self.string(record["name"]),
            self.vector([self.operator(operator) for operator in record["operators"]]),
            self.vector([self.tensor(tensor) for tensor in record["tensors"]]),
            self.strings(record["inputs"]),
            self.strings(record["outputs"]),
        ]
        if "shapes" in record:
            fields.append(self.vector([self.table(self.fields(x, "name:s rank:i data:B")) for x in record["shapes"]]))
        return self.table(fields)

    def tensor(self, record: Mapping[str, Any]) -> int:
        fields = self.fields(record, self.names.tensor)
        if "variable_name" in record and len(fields) > _VARIABLE_NAME_POSITION:
            fields[_VARIABLE_NAME_POSITION] = self.string(record["variable_name"])
        return self.table(fields)

    def operator(self, record: Mapping[str, Any]) -> int:
        op, table_type, attribute = self.names.enums["op"].index(record["op"]), None, None
        if "attribute" in record:
            attribute = self.table(self.fields(record["attribute"], self.names.attributes.get(record["op"], "")))
            table = record["attribute_type"].removesuffix("Attribute")
            number = op if self.version >= "1.0" else _TABLES_BEFORE_1_0.split().index(table)
            table_type = _Scalar(flags.Uint8Flags, number)
        inputs, outputs = self.strings(record["inputs"]), self.strings(record["outputs"])
        return self.table([_Scalar(flags.Uint32Flags, op), table_type, attribute, inputs, outputs])

    def fields(self, record: Mapping[str, Any], layout: str) -> list[_Scalar | int | None]:
        named = (field.partition(":") for field in layout.split())
        return [self.field(name, kind, record[name]) if name in record else None for name, _, kind in named]

    def field(self, name: str, kind: str, value: Any) -> _Scalar | int:
        try:
            if kind in self.names.enums:
                number = value if isinstance(value, int) else self.names.enums[kind].index(value)
                return _Scalar(flags.Uint32Flags, number)
            if kind in _SCALARS:
                scalar_type, convert = _SCALARS[kind]
                flags.enforce_number(convert(value), scalar_type)
                return _Scalar(scalar_type, convert(value))
            if kind in _VECTORS:
                return int(self.builder.CreateNumpyVector(np.array(value, _VECTORS[kind]).ravel()))
            if kind == "B":
                self.builder.Prep(_DATA_ALIGNMENT, len(value))
                return int(self.builder.CreateByteVector(bytes(value)))
            return self.string(value)
        except (OverflowError, TypeError, ValueError) as error:
            raise Unsupported(f"a .tosa file cannot hold {name} = {str(value)[:80]}") from error

    def table(self, fields: Sequence[_Scalar | int | None]) -> int:
        self.builder.StartObject(len(fields))
        for position, field in enumerate(fields):
            if isinstance(field, _Scalar):
                self.builder.PrependSlot(field.type, position, field.value, None)
            elif field is not None:
                self.builder.PrependUOffsetTRelativeSlot(position, field, 0)
        return int(self.builder.EndObject())

    def vector(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return int(self.builder.EndVector())

    def string(self, text: str) -> int:
        return int(self.builder.CreateString(text, errors="replace"))

    def strings(self, texts: Sequence[str]) -> int:
        return self.vector([self.string(text) for text in texts])
