"""Reads a TOSA graph file into a Case."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from math import prod
from pathlib import PurePosixPath
from typing import Any

import msgspec

from opscope_converters.entry import Entry
from opscope_converters.io.files import File
from opscope_converters.io.relaxed_json import Document, KeyPath, has_key
from opscope_converters.io.text import Text, removal_notes
from opscope_converters.tosa.binary import decoded
from opscope_converters.tosa.constants import unpack, unpack_number
from opscope_converters.tosa.descriptor import described, descriptor_beside, named_expectation
from opscope_converters.tosa.later_drafts import later_release, not_in, refuse_later_attributes, refuse_later_features
from opscope_converters.tosa.numbering import TYPES_1_1
from opscope_converters.tosa.records import BlockRecord, GraphRecord, OperatorRecord, TensorRecord
from opscope_converters.tosa.versions import DRAFT, version_of
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir.block_scaling import BLOCK_SIZE, SCALE_TYPE, block_scaled_type, with_scales
from opscope_engine.ir.case import Block, Case, Graph, Node, Source, Tensor
from opscope_engine.ir.dtypes import FLOAT8_E8M0, FLOAT32
from opscope_engine.ir.errors import Unreadable

_SUITE_PATH = re.compile(r"([\w.-]+)[/\\]test\.(?:json|tosa)\b|(\w*ERRORIF_[\w.-]+)")
_SUBGRAPH_ATTRIBUTE = re.compile(r"(then|else|cond|body)_(branch|graph)")
_PACKED_FLOATS = dict.fromkeys(("min_fp", "max_fp", "pad_const_fp"), FLOAT32)
_BLOCK_SIZES = {"UNKNOWN": 0, "BLOCK_SIZE_1": 1, "BLOCK_SIZE_32": 32}


def is_binary(data: bytes) -> bool:
    return data[4:8] == b"TOSA" and data[3] == 0


def recognises(text: Text) -> bool:
    has_blocks = has_key(text, "blocks", "regions") and has_key(text, "operators", "tensors")
    return has_blocks or has_key(text, "_major", opening="")


def entries(file: File, text: Text) -> Iterator[Entry]:
    document = Document(text)
    titled = _SUITE_PATH.search(document.before)
    name = (titled[1] or titled[2]) if titled else _name_of(file)

    def read() -> Case:
        graph = _GraphReader(document.typed(document.value, GraphRecord), document.source, document.error)
        return _case(name, file, graph, removal_notes(document.removed))

    yield Entry(file.path, name, "tosa", read)


def binary_entry(file: File, data: bytes) -> Entry:
    def read() -> Case:
        value = decoded(data)
        rendered = cache(partial(_as_json, value))

        def source(path: KeyPath) -> Source:
            return lambda: rendered().source(path)()

        try:
            record = msgspec.convert(value, GraphRecord)
        except msgspec.ValidationError as error:
            raise Unreadable(f"the .tosa file is damaged: {error}") from error
        return _case(_name_of(file), file, _GraphReader(record, source, lambda path, cause: Unreadable(cause)), ())

    return Entry(file.path, _name_of(file), "tosa", read)


def _as_json(value: Any) -> Document:
    """A binary file has no lines, so its source is shown as the relaxed JSON that it stands for."""
    import json5

    def shortened(data: memoryview) -> list[object]:
        return [*data[:32], *([f"{len(data) - 32:,} more bytes"] if len(data) > 32 else [])]

    return Document(Text(json5.dumps(value, indent=2, default=shortened, trailing_commas=False)))


def _name_of(file: File) -> str:
    """Arm's suites call every graph test.json or test.tosa, and name its folder."""
    stem = PurePosixPath(file.name).stem
    return file.folder_name if file.folder_name and (stem == "test" or "ERRORIF_" in file.folder_name) else stem


def _case(name: str, file: File, reader: "_GraphReader", notes: tuple[str, ...]) -> Case:
    case = Case(name, reader.graph(), expected=named_expectation(name), notes=(*notes, *reader.notes))
    descriptor = descriptor_beside(file)
    return described(case, descriptor, file) if descriptor else case


class _GraphReader:
    def __init__(
        self, record: GraphRecord, source: Callable[[KeyPath], Source], error: Callable[[KeyPath, str], Unreadable]
    ) -> None:
        self.record, self.source, self.error = record, source, error
        stated = record.version
        default_minor = 0 if stated.major else 60 if record.regions else 40
        self.version, self.notes = version_of(stated.major, default_minor if stated.minor is None else stated.minor)

    def graph(self) -> Graph:
        refuse_later_features(self.record, self.version)
        placed: list[tuple[str, BlockRecord, KeyPath]] = [
            (block.name, block, ("blocks", b)) for b, block in enumerate(self.record.blocks)
        ]
        for r, region in enumerate(self.record.regions):
            # From 1.0, control flow names regions, each of which has one block.
            by_region = self.version >= "1.0" and len(region.blocks) == 1
            for b, block in enumerate(region.blocks):
                placed.append((region.name if by_region else block.name, block, ("regions", r, "blocks", b)))
        if not placed:
            raise self.error((), "the graph has no blocks")
        blocks: dict[str, Block] = {}
        for name, block, path in sorted(placed, key=lambda item: item[0] != "main"):
            if name in blocks:
                raise self.error(path, f"a second block is called {name}")
            blocks[name] = self.block(name, block, path)
        writer = later_release(self.record.software_version) if self.version >= DRAFT else None
        return Graph("tosa", self.version, blocks, later_draft=writer)

    def block(self, name: str, block: BlockRecord, path: KeyPath) -> Block:
        # Arm's generator writes one stray value into a shape that has none.
        shapes = [TensorRecord(x.name, [x.rank], "SHAPE", x.data if x.rank else []) for x in block.shapes]
        tensors: dict[str, Tensor] = {}
        for key, records in (("tensors", block.tensors), ("shapes", shapes)):
            for number, record in enumerate(records):
                if record.name in tensors:
                    raise self.error((*path, key, number), f"a second tensor is called {record.name}")
                tensors[record.name] = self.tensor(record, (*path, key, number))
        nodes = tuple(
            self.node(record, tensors, (*path, "operators", number)) for number, record in enumerate(block.operators)
        )
        inferred = [name for node in nodes if node.op == "RESHAPE" for name in node.outputs if name in tensors]
        for open_name in tensors if self.version >= "1.1" else inferred if self.version == "0.80" else ():
            tensors[open_name] = _with_open_sizes(tensors[open_name])
        scale_data = {
            record.name: unpack(bytes(record.scale_data), FLOAT8_E8M0, prod(record.shape) // BLOCK_SIZE, self.version)
            for record in block.tensors
            if record.scale_data
        }
        return with_scales(Block(name, tensors, nodes, tuple(block.inputs), tuple(block.outputs)), scale_data)

    def tensor(self, record: TensorRecord, path: KeyPath) -> Tensor:
        type_name = self.type_name(record)
        dtype = tosa.dtype_named(type_name)
        if dtype is None or (type_name in TYPES_1_1.split() and self.version < DRAFT):
            refusal = not_in(self.version, f"{record.name} has the type {type_name}")
            may_be_later = dtype or self.notes or (self.version >= DRAFT and type_name != "UNKNOWN")
            raise refusal if may_be_later else self.error((*path, "type"), str(refusal))
        count = prod(record.shape)
        data = unpack(bytes(record.data), dtype, count, self.version) if record.data or count == 0 else None
        shape, source = None if record.is_unranked else tuple(record.shape), self.source(path)
        return Tensor(record.name, type_name, dtype, shape, data, is_variable=record.variable, source=source)

    def type_name(self, record: TensorRecord) -> str:
        if record.scale_type in ("UNKNOWN", 0):
            return str(record.type)
        if self.version < DRAFT:
            raise not_in(self.version, f"{record.name} is scaled in blocks")
        if record.scale_type != SCALE_TYPE:
            raise not_in(self.version, f"{record.name} has scales of the type {record.scale_type}")
        if record.block_shape not in (BLOCK_SIZE, f"BLOCK_SHAPE_{BLOCK_SIZE}"):
            raise not_in(self.version, f"{record.name} has the block shape {record.block_shape}")
        return block_scaled_type(str(record.type))

    def node(self, record: OperatorRecord, tensors: Mapping[str, Tensor], path: KeyPath) -> Node:
        attributes = {k: list(v) if isinstance(v, memoryview) else v for k, v in record.attribute.items()}
        refuse_later_attributes(str(record.op), attributes, self.version)
        if isinstance(size := attributes.get("block_size"), str):
            if size not in _BLOCK_SIZES:
                raise not_in(self.version, f"{record.op} has the block_size {size}")
            attributes["block_size"] = _BLOCK_SIZES[size]
        dtype = next((tensors[name].dtype for name in (*record.inputs, *record.outputs) if name in tensors), None)
        for key, packed_as in (_PACKED_FLOATS | {"min_val": dtype, "max_val": dtype}).items():
            if key in attributes and packed_as:
                attributes[key] = unpack_number(attributes[key], packed_as, self.version)
        subgraphs = tuple(str(value) for key, value in attributes.items() if _SUBGRAPH_ATTRIBUTE.fullmatch(key))
        inputs, outputs = tuple(record.inputs), tuple(record.outputs)
        return Node(str(record.op), inputs, outputs, attributes, subgraphs=subgraphs, source=self.source(path))


def _with_open_sizes(tensor: Tensor) -> Tensor:
    """A size of -1 is left for the operator, or for the data, to decide."""
    if tensor.shape is None or -1 not in tensor.shape:
        return tensor
    return replace(tensor, shape=tuple(None if size == -1 else size for size in tensor.shape))
