"""Decodes a .tosa flatbuffer into the same plain data that its JSON form parses to."""

import struct
from typing import Any

from flatbuffers import number_types as flags
from flatbuffers.table import Table

from opscope_converters.tosa.numbering import Numbering, numbering
from opscope_converters.tosa.versions import DRAFT, version_of
from opscope_engine.ir.errors import Unreadable

_SCALARS = {"i": flags.Int32Flags, "f": flags.Float32Flags, "b": flags.BoolFlags, "u": flags.Uint64Flags}
_VECTORS = {"I": flags.Int32Flags, "H": flags.Int16Flags}
_RELEASE = "_major:i _minor:i"
_MOST_FIELDS = 16


def decoded(data: bytes) -> dict[str, Any]:
    try:
        return _Decoder(data).graph()
    except (struct.error, IndexError, TypeError, ValueError) as error:
        raise Unreadable("the .tosa file is damaged or cut short: an offset in it leads nowhere") from error


class _Decoder:
    """Fields go by their position in their table."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.names = Numbering({}, {}, "")
        self.is_draft = False
        # Offsets may point at the same bytes again and again; a sound file is read about once.
        self.budget = 4 * len(data)

    def graph(self) -> dict[str, Any]:
        root = Table(self.data, Table(self.data, 0).Indirect(0))
        children, stated = self.tables(root, 1), self.table(root, 0)
        # 0.40 and 0.60 leave their version out, as it is the default. Only a block has a third field.
        has_regions = not any(_offset(child, 2) for child in children)
        major = self.field(stated, 0, "i") if stated else 0
        minor = self.field(stated, 1, "i") if stated and (major or _offset(stated, 1)) else 60 if has_regions else 40
        version, _ = version_of(major, minor)
        self.names, self.is_draft = numbering(version), version >= DRAFT
        graph: dict[str, Any] = {"version": {"_major": major, "_minor": minor}}
        if not has_regions:
            return graph | {"blocks": [self.block(child) for child in children]}
        regions = [self.record(r, "name:s") | {"blocks": list(map(self.block, self.tables(r, 1)))} for r in children]
        return graph | {"regions": regions} | (self.releases(root) if major else {})

    def releases(self, root: Table) -> dict[str, Any]:
        """Which tools wrote the file, and which it takes to read it."""
        found: dict[str, Any] = {}
        if writer := self.table(root, 2):
            found["software_version"] = self.record(writer, _RELEASE)
        if compatibility := self.table(root, 3):
            found["compatibility"] = self.record(compatibility, "- features:u")
            if reader := self.table(compatibility, 0):
                found["compatibility"]["min_reader_version"] = self.record(reader, _RELEASE)
        return found

    def block(self, table: Table) -> dict[str, Any]:
        shapes = [self.record(shape, "name:s rank:i data:B") for shape in self.tables(table, 5)]
        return {
            **self.record(table, "name:s"),
            "operators": [self.operator(operator) for operator in self.tables(table, 1)],
            "tensors": [self.record(t, self.names.tensor) for t in self.tables(table, 2)],
            "inputs": self.strings(table, 3),
            "outputs": self.strings(table, 4),
            **({"shapes": shapes} if shapes else {}),
        }

    def operator(self, table: Table) -> dict[str, Any]:
        op, attribute = self.field(table, 0, "op"), self.table(table, 2)
        fields = {"attribute": self.attribute(attribute, self.names.attributes.get(op, ""))} if attribute else {}
        return {"op": op, **fields, "inputs": self.strings(table, 3), "outputs": self.strings(table, 4)}

    def attribute(self, table: Table, fields: str) -> dict[str, Any]:
        """A field that a later schema adds has no name here, and goes by its position."""
        positions = range(len(fields.split()), _MOST_FIELDS if self.is_draft else 0)
        return self.record(table, fields) | {f"number {at}": "unknown" for at in positions if _offset(table, at)}

    def record(self, table: Table, fields: str) -> dict[str, Any]:
        named = {position: field.split(":") for position, field in enumerate(fields.split()) if field != "-"}
        values = {name: self.field(table, position, kind) for position, (name, kind) in named.items()}
        return {name: value for name, value in values.items() if value is not None}

    def field(self, table: Table, position: int, kind: str) -> Any:
        offset = _offset(table, position)
        if kind in _SCALARS:
            return table.Get(_SCALARS[kind], table.Pos + offset) if offset else _SCALARS[kind].py_type()
        if kind in self.names.enums:
            number, names = self.field(table, position, "i"), self.names.enums[kind]
            return names[number] if 0 <= number < len(names) else number
        if not offset:
            return None
        start, length = table.Vector(offset), self.length(table, offset)
        if kind in _VECTORS:
            return table.GetVectorAsNumpy(_VECTORS[kind], offset).tolist()
        content = memoryview(self.data)[start : start + length]
        return content if kind == "B" else str(content, "utf-8", "replace")

    def table(self, table: Table, position: int) -> Table | None:
        offset = _offset(table, position)
        return Table(self.data, table.Indirect(table.Pos + offset)) if offset else None

    def tables(self, table: Table, position: int) -> list[Table]:
        return [Table(self.data, table.Indirect(item)) for item in self.items(table, position)]

    def strings(self, table: Table, position: int) -> list[str]:
        strings = []
        for item in self.items(table, position):
            self.length(table, item - table.Pos)
            strings.append(table.String(item).decode(errors="replace"))
        return strings

    def items(self, table: Table, position: int) -> range:
        if not (offset := _offset(table, position)):
            return range(0)
        return range(table.Vector(offset), table.Vector(offset) + 4 * self.length(table, offset), 4)

    def length(self, table: Table, offset: int) -> int:
        length: int = table.VectorLen(offset)
        self.budget -= length + 1
        if self.budget < 0 or table.Vector(offset) + length > len(self.data):
            raise IndexError
        return length


def _offset(table: Table, position: int) -> int:
    """As Table.Offset, in a fifth of its time. It is most of what decoding a network costs."""
    vtable = table.Pos - struct.unpack_from("<i", table.Bytes, table.Pos)[0]
    if vtable < 0:
        raise IndexError
    (size,), entry = struct.unpack_from("<H", table.Bytes, vtable), 4 + 2 * position
    return int(struct.unpack_from("<H", table.Bytes, vtable + entry)[0]) if entry < size else 0
