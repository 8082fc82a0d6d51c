"""Makes a Case of one TestModel."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from opscope_converters.io.number_lists import numbers
from opscope_converters.io.text import Text, removal_notes
from opscope_converters.nnapi.initializer import Fields
from opscope_converters.nnapi.records import ChannelQuant, Model, Operand, Operation, Subgraph, members, typed
from opscope_engine.dialects.nnapi.base import Q8_PER_CHANNEL, nnapi
from opscope_engine.dialects.nnapi.operand_types import SCALARS
from opscope_engine.dialects.nnapi.tolerance import FIRST_FORM
from opscope_engine.ir.case import Block, Case, Expectation, Graph, Node, Outcome, Quantization, Source, Tensor
from opscope_engine.ir.data import try_reshape
from opscope_engine.ir.dtypes import FLOAT32, Array
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.versions import Version
from opscope_engine.tape.primitives import round_float

_CONSTANT = ("CONSTANT_COPY", "CONSTANT_REFERENCE", "SUBGRAPH")


def case_of(text: Text, name: str, fields: Fields) -> Case:
    model = typed(text, fields, Model)
    referenced = members(text, fields, model.referenced, "referenced")
    names = _subgraph_names([subgraph.label for subgraph in referenced])
    main = _SubgraphReader(text, "main", model.main if isinstance(model.main, Fields) else fields, names)
    others = [_SubgraphReader(text, *named, names) for named in zip(names, referenced, strict=True)]
    # The first generated files, of August 2019, are flat and cannot mark a failure.
    version = "" if fields.keys() & {"main", "expectFailure"} else FIRST_FORM
    if re.fullmatch("[0-9]{4}", fields.marks.get("version", "")):
        version = fields.marks["version"]
    graph = Graph("nnapi", Version(version), {reader.name: reader.block() for reader in (main, *others)})

    outputs = main.values(graph.entry.outputs)
    ignored = frozenset(name for name, operand in main.operands.items() if operand.is_ignored and name in main.outputs)
    outcome = None if fields.marks.get("outcome") == "none" else Outcome.VALID
    expected = Expectation(outcome, outputs=outputs, ignored=ignored)
    if model.expect_failure:
        expected = Expectation(Outcome.ERROR)
    return Case(
        name,
        graph,
        main.values(graph.entry.inputs),
        replace(expected, is_computed=fields.marks.get("expected") == "computed"),
        judging={"relaxed": model.is_relaxed, "multinomial": model.expected_multinomial_distribution_tolerance},
        notes=removal_notes(text.removed),
    )


def _subgraph_names(labels: list[str]) -> list[str]:
    """A subgraph goes by its comment, where that tells it from the others."""
    taken = ["main", *labels]
    return [
        label if label.isidentifier() and taken.count(label) == 1 else f"subgraph-{number}"
        for number, label in enumerate(labels)
    ]


class _SubgraphReader:
    def __init__(self, text: Text, name: str, fields: Fields, referenced: list[str]) -> None:
        self.text, self.name, self.referenced = text, name, referenced
        subgraph = typed(text, fields, Subgraph)
        self.operations = members(text, fields, subgraph.operations, "operations")
        places = members(text, fields, subgraph.operands, "operands")
        self.names = _operand_names(places)
        self.places = dict(zip(self.names, places, strict=True))
        self.operands = {name: typed(text, place, Operand) for name, place in self.places.items()}
        self.inputs = self._boundary(subgraph.input_indexes, "_INPUT")
        self.outputs = self._boundary(subgraph.output_indexes, "_OUTPUT")

    def block(self) -> Block:
        tensors = {name: self._tensor(name) for name in self.operands}
        nodes = []
        for fields in self.operations:
            operation = typed(self.text, fields, Operation)
            inputs, outputs = tuple(map(self._name, operation.inputs)), tuple(map(self._name, operation.outputs))
            called = tuple(block for name in inputs if name in tensors and (block := tensors[name].subgraph))
            nodes.append(Node(operation.type, inputs, outputs, subgraphs=called, source=self._source(fields)))
        fed = tuple(name for name in self.inputs if name not in tensors or not tensors[name].is_omitted)
        return Block(self.name, tensors, tuple(nodes), fed, self.outputs)

    def values(self, names: tuple[str, ...]) -> dict[str, Array]:
        return {n: self._data(n) for n in names if n in self.operands and self.operands[n].data is not None}

    def _name(self, index: int) -> str:
        if 0 <= index < len(self.names):
            return self.names[index]
        return f"undeclared-{index}" if operand_name(index) in self.places else operand_name(index)

    def _boundary(self, indexes: list[int] | None, lifetime: str) -> tuple[str, ...]:
        if indexes is None:
            return tuple(name for name, operand in self.operands.items() if operand.lifetime.endswith(lifetime))
        return tuple(map(self._name, indexes))

    def _tensor(self, name: str) -> Tensor:
        operand, place = self.operands[name], self.places[name]
        if operand.type not in nnapi.types:
            raise self.text.error(place.start, f"{name} has the unknown type {operand.type or '(none)'}")
        # NNAPI cannot declare a tensor empty or of rank 0: a size of 0 and a missing list both mean "not known yet".
        has_rank = operand.dimensions or operand.type in SCALARS
        is_omitted = self._is_omitted(name)
        return Tensor(
            name,
            operand.type,
            nnapi.types[operand.type],
            tuple(size or None for size in operand.dimensions) if has_rank else None,
            data=self._data(name) if self._is_constant(name) and not is_omitted else None,
            quantization=_quantization(operand),
            label=place.label,
            subgraph=self._callee(name) if operand.type == "SUBGRAPH" else None,
            is_omitted=is_omitted,
            source=self._source(place),
        )

    def _is_constant(self, name: str) -> bool:
        operand = self.operands[name]
        if operand.lifetime:
            return operand.lifetime in _CONSTANT
        return bool(operand.data) and name not in self.inputs and name not in self.outputs

    def _is_omitted(self, name: str) -> bool:
        """The harness hands an empty buffer to NNAPI as a null pointer, whatever dimensions the operand declares."""
        operand = self.operands[name]
        has_buffer = self._is_constant(name) or (self.name == "main" and name in self.inputs)
        is_null = has_buffer and operand.data == [] and self.places[name].marks.get("data") != "empty"
        return operand.lifetime == "NO_VALUE" or is_null

    def _data(self, name: str) -> Array:
        """In the declared shape if it fits that, and else flat."""
        operand = self.operands[name]
        dtype = nnapi.types[operand.type]
        try:
            data = numbers(operand.data).ravel() if operand.data else np.empty(0, dtype.storage)
        except Unreadable as error:
            raise self.text.error(self.places[name].start, str(error)) from error
        if dtype.is_float:
            # The literals are float32 even where the operand is float16.
            data = round_float(round_float(data, FLOAT32), dtype).astype(dtype.storage)
        is_unranked = not operand.dimensions and operand.type not in SCALARS
        shaped = None if is_unranked else try_reshape(data, tuple(operand.dimensions))
        return data if shaped is None else shaped

    def _callee(self, name: str) -> str:
        indexes = self.operands[name].data or []
        if len(indexes) != 1 or indexes[0] not in range(len(self.referenced)):
            cause = f"{name} must name one of the {len(self.referenced)} referenced subgraphs, but holds {indexes[:8]}"
            raise self.text.error(self.places[name].start, cause)
        return self.referenced[int(indexes[0])]

    def _source(self, fields: Fields) -> Source:
        return partial(self.text.excerpt, fields.start, fields.end - 1, "cpp")


def operand_name(index: int) -> str:
    return f"operand-{index}"


def _operand_names(operands: list[Fields]) -> list[str]:
    """Each goes by its place, unless it was cut from a larger graph and is marked with the name that it had there."""
    by_place = [operand_name(index) for index in range(len(operands))]
    marked = [operand.marks.get("name", name) for operand, name in zip(operands, by_place, strict=True)]
    return marked if len(set(marked)) == len(marked) else by_place


def _quantization(operand: Operand) -> Quantization | None:
    channels = operand.channel_quant
    if operand.type == Q8_PER_CHANNEL and isinstance(channels, ChannelQuant):
        return Quantization(_as_float32(channels.scales or [0.0]), operand.zero_point, channels.channel_dim)
    if operand.scale or operand.zero_point or operand.type in nnapi.quantized_types:
        return Quantization(_as_float32([operand.scale]), operand.zero_point)
    return None


def _as_float32(scales: list[float]) -> tuple[float, ...]:
    return tuple(round_float(np.array(scales), FLOAT32).tolist())
