"""Decodes a .tosa flatbuffer into the same plain data that its JSON form parses to."""

import struct
from functools import cache
from typing import Any, NamedTuple

from opscope_converters.tosa.numbering import Numbering, numbering
from opscope_converters.tosa.versions import DRAFT, version_of
from opscope_engine.ir.errors import Unreadable

_SCALARS = {"i": "<i", "f": "<f", "b": "<?", "u": "<Q"}
_VECTORS = {"I": "i", "H": "h"}
_RELEASE = "_major:i _minor:i"
_MOST_FIELDS = 16


def decoded(data: bytes) -> dict[str, Any]:
    try:
        return _Decoder(data).graph()
    except (struct.error, IndexError, TypeError, ValueError) as error:
        raise Unreadable("the .tosa file is damaged or cut short: an offset in it leads nowhere") from error


class Table(NamedTuple):
    """Where a table starts, and the offsets of its fields from there. An offset of 0 marks a field that is left out."""

    start: int
    offsets: tuple[int, ...]


class _Decoder:
    """Fields go by their position in their table. The flatbuffers package's own reader takes over twice as long."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.names = Numbering({}, {}, "")
        self.is_draft = False
        # Offsets may point at the same bytes again and again; a sound file is read about once.
        self.budget = 4 * len(data)

    def graph(self) -> dict[str, Any]:
        root = self.table_at(0)
        children, stated = self.tables(root, 1), self.table(root, 0)
        # 0.40 and 0.60 leave their version out, as it is the default. Only a block has a third field.
        has_regions = not any(child.offsets[2] for child in children)
        major = self.field(stated, 0, "i") if stated else 0
        minor = self.field(stated, 1, "i") if stated and (major or stated.offsets[1]) else 60 if has_regions else 40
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
        return self.record(table, fields) | {f"number {at}": "unknown" for at in positions if table.offsets[at]}

    def record(self, table: Table, fields: str) -> dict[str, Any]:
        return {name: x for at, name, kind in _parse_fields(fields) if (x := self.field(table, at, kind)) is not None}

    def field(self, table: Table, position: int, kind: str) -> Any:
        offset = table.offsets[position]
        if kind in _SCALARS:
            source, start = (self.data, table.start + offset) if offset else (bytes(8), 0)
            return struct.unpack_from(_SCALARS[kind], source, start)[0]
        if kind in self.names.enums:
            number, names = self.field(table, position, "i"), self.names.enums[kind]
            return names[number] if 0 <= number < len(names) else number
        if not offset:
            return None
        start, length = self.vector_at(table.start + offset)
        if kind in _VECTORS:
            return list(struct.unpack_from(f"<{length}{_VECTORS[kind]}", self.data, start))
        content = memoryview(self.data)[start : start + length]
        return content if kind == "B" else str(content, "utf-8", "replace")

    def table(self, table: Table, position: int) -> Table | None:
        offset = table.offsets[position]
        return self.table_at(table.start + offset) if offset else None

    def tables(self, table: Table, position: int) -> list[Table]:
        return list(map(self.table_at, self.pointers(table, position)))

    def strings(self, table: Table, position: int) -> list[str]:
        places = map(self.vector_at, self.pointers(table, position))
        return [self.data[start : start + length].decode(errors="replace") for start, length in places]

    def pointers(self, table: Table, position: int) -> range:
        offset = table.offsets[position]
        start, length = self.vector_at(table.start + offset) if offset else (0, 0)
        return range(start, start + 4 * length, 4)

    def table_at(self, pointer: int) -> Table:
        start = pointer + struct.unpack_from("<I", self.data, pointer)[0]
        vtable = start - struct.unpack_from("<i", self.data, start)[0]
        if vtable < 0:
            raise IndexError
        count = min(max(struct.unpack_from("<H", self.data, vtable)[0] // 2 - 2, 0), _MOST_FIELDS)
        return Table(start, struct.unpack_from(f"<{count}H", self.data, vtable + 4) + (0,) * (_MOST_FIELDS - count))

    def vector_at(self, pointer: int) -> tuple[int, int]:
        """Where its items start, and their number."""
        header = pointer + struct.unpack_from("<I", self.data, pointer)[0]
        (length,) = struct.unpack_from("<I", self.data, header)
        self.budget -= length + 1
        if self.budget < 0 or header + 4 + length > len(self.data):
            raise IndexError
        return header + 4, length


@cache
def _parse_fields(fields: str) -> list[tuple[int, str, str]]:
    """Each field's position, name and kind, from a list such as "name:s - rank:i"."""
    parts = (field.partition(":") for field in fields.split())
    return [(position, name, kind) for position, (name, _, kind) in enumerate(parts) if kind]
