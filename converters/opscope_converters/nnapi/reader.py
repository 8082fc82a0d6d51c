"""Reads each `get_test_model` function of a file into a Case. Fields go by name, and any may be absent."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

import msgspec
import numpy as np

from opscope_converters.entry import Entry
from opscope_converters.files import File
from opscope_converters.nnapi.initializer import Fields, Parser
from opscope_converters.tensor_files import numbers
from opscope_converters.text import Text, removal_notes
from opscope_engine.case import Block, Case, Expectation, Graph, Node, Outcome, Quantization, Source, Tensor
from opscope_engine.data import reshaped
from opscope_engine.dialects.nnapi.base import nnapi
from opscope_engine.dtypes import Array
from opscope_engine.errors import Unreadable
from opscope_engine.primitives import round_float

T = TypeVar("T")

_FUNCTION = re.compile(r"TestModel\s*&\s*(\w+)\s*\(\s*\)\s*\{")
_MODEL = re.compile(r"TestModel\s+\w+\s*=?\s*(?=\{)")
_REGISTRATION = re.compile(r'\.\s*add\s*\(\s*"([^"\n]*)"')
_CONSTANT, _INPUT = ("CONSTANT_COPY", "CONSTANT_REFERENCE", "SUBGRAPH"), ("MODEL_INPUT", "SUBGRAPH_INPUT")


def recognises(text: Text) -> bool:
    return _FUNCTION.search(text.body) is not None


def entries(file: File, text: Text) -> Iterator[Entry]:
    functions = list(_FUNCTION.finditer(text.body))
    ends = [*(function.start() for function in functions[1:]), len(text.body)]
    for function, end in zip(functions, ends, strict=True):
        registration = _REGISTRATION.search(text.body, max(function.end(), end - 2000), end)
        read = partial(_case, text, function[1], function.end(), end)
        yield Entry(file.path, function[1], "nnapi", read, registration[1] if registration else None)


def _case(text: Text, name: str, start: int, end: int) -> Case:
    opening = _MODEL.search(text.body, start, end)
    model = Parser(text, opening.end(), end).value() if opening else None
    if not isinstance(model, Fields):
        raise text.error(start, f"{name} holds no TestModel initialiser")
    return _ModelReader(text, model).case(name)


class _ModelReader:
    def __init__(self, text: Text, model: Fields) -> None:
        self.text, self.model = text, model
        self.main = model["main"] if isinstance(model.get("main"), Fields) else model
        referenced = self.records(model, "referenced")
        labels = ["main", *(subgraph.label for subgraph in referenced)]
        self.subgraphs = {"main": self.main}
        for number, subgraph in enumerate(referenced):
            is_telling = subgraph.label.isidentifier() and labels.count(subgraph.label) == 1
            self.subgraphs[subgraph.label if is_telling else f"subgraph-{number}"] = subgraph

    def case(self, name: str) -> Case:
        graph = Graph("nnapi", "", {name: self.block(name, subgraph) for name, subgraph in self.subgraphs.items()})
        entry = graph.entry
        operands = dict(zip(entry.tensors, self.records(self.main, "operands"), strict=True))
        inputs, outputs = {}, {}
        for tensor in (entry.tensors[name] for name in entry.inputs if name in operands):
            data = self.data(operands[tensor.name], tensor)
            if data.size or 0 in (tensor.shape or ()):
                inputs[tensor.name] = data
        for tensor in (entry.tensors[name] for name in entry.outputs if name in operands):
            outputs[tensor.name] = self.data(operands[tensor.name], tensor)
        ignored = frozenset(name for name in outputs if self.field(operands[name], "isIgnored", bool, False))
        fails = self.field(self.model, "expectFailure", bool, False)
        judging = {
            "relaxed": self.field(self.model, "isRelaxed", bool, False),
            "multinomial": self.field(self.model, "expectedMultinomialDistributionTolerance", float, 0.0),
        }
        expected = Expectation(Outcome.ERROR) if fails else Expectation(Outcome.VALID, outputs=outputs, ignored=ignored)
        return Case(name, graph, inputs, expected, judging=judging, notes=removal_notes(self.text.removed))

    def block(self, name: str, subgraph: Fields) -> Block:
        operands = self.records(subgraph, "operands")
        tensors = {
            _name(n): self.tensor(_name(n), operand, subgraph is self.main) for n, operand in enumerate(operands)
        }
        nodes = []
        for operation in self.records(subgraph, "operations"):
            inputs = self.names(operation, "inputs")
            called = tuple(block for n in inputs if n in tensors and (block := tensors[n].subgraph))
            op, outputs = self.field(operation, "type", str, "UNKNOWN"), self.names(operation, "outputs")
            nodes.append(Node(op, inputs, outputs, subgraphs=called, source=self.source(operation)))
        inputs = tuple(n for n in self.names(subgraph, "inputIndexes") if n not in tensors or not tensors[n].is_omitted)
        return Block(name, tensors, tuple(nodes), inputs, self.names(subgraph, "outputIndexes"))

    def tensor(self, name: str, operand: Fields, is_in_main: bool) -> Tensor:
        type_name, lifetime = self.field(operand, "type", str, ""), self.field(operand, "lifetime", str, "")
        if type_name not in nnapi.types:
            raise self.text.error(operand.start, f"{name} has the unknown type {type_name or '(none)'}")
        sizes, values = self.field(operand, "dimensions", list[int], []), operand.get("data") or []
        is_tensor, is_constant = type_name.startswith("TENSOR_"), lifetime in _CONSTANT
        has_values = is_constant or (lifetime in _INPUT and is_in_main)
        # A size of 0 is truly zero in a tensor that comes with no values, and otherwise unknown. No sizes at all
        # leave the rank unknown, unless a lone value shows that it is 0.
        if is_tensor and not sizes and not (has_values and len(self.numbers(operand)) == 1):
            shape = None
        else:
            shape = tuple(size if size or (has_values and not values) else None for size in sizes)
        is_omitted = lifetime == "NO_VALUE" or (has_values and not values and (is_constant or not sizes or 0 in sizes))
        tensor = Tensor(name, type_name, nnapi.types[type_name], shape)
        return Tensor(
            name,
            type_name,
            tensor.dtype,
            shape,
            data=self.data(operand, tensor) if is_constant and not is_omitted else None,
            quantization=self.quantization(operand, type_name),
            label=operand.label,
            subgraph=self.subgraph(operand) if type_name == "SUBGRAPH" else None,
            is_omitted=is_omitted and not (len(sizes) > 1 and 0 in sizes and any(sizes)),
            source=self.source(operand),
        )

    def quantization(self, operand: Fields, type_name: str) -> Quantization | None:
        scale, zero_point = self.field(operand, "scale", float, 0.0), self.field(operand, "zeroPoint", int, 0)
        channels = operand.get("channelQuant")
        if type_name.endswith("PER_CHANNEL") and isinstance(channels, Fields):
            scales = self.field(channels, "scales", list[float], []) or [0.0]
            return Quantization(_as_float32(scales), zero_point, self.field(channels, "channelDim", int, 0))
        return Quantization(_as_float32([scale]), zero_point) if scale or zero_point or "QUANT" in type_name else None

    def subgraph(self, operand: Fields) -> str:
        names, indices = list(self.subgraphs)[1:], self.field(operand, "data", list[int], [])
        if len(indices) != 1 or not 0 <= indices[0] < len(names):
            raise self.text.error(
                operand.start, f"this operand names subgraph {indices}, of {len(names)} that there are"
            )
        return names[indices[0]]

    def data(self, operand: Fields, tensor: Tensor) -> Array:
        data = self.numbers(operand)
        if tensor.dtype and tensor.dtype.is_float:
            # The literals are float32 even where the operand is float16.
            data = round_float(round_float(data, nnapi.types["FLOAT32"]), tensor.dtype).astype(tensor.dtype.storage)
        shaped = None if tensor.shape and None in tensor.shape else reshaped(data, tensor.shape)
        return data if shaped is None else shaped

    def numbers(self, operand: Fields) -> Array:
        try:
            return numbers(operand.get("data") or np.empty(0, np.int32)).ravel()
        except Unreadable as error:
            raise self.text.error(operand.start, str(error)) from error

    def names(self, record: Fields, key: str) -> tuple[str, ...]:
        return tuple(map(_name, self.field(record, key, list[int], [])))

    def records(self, record: Fields, key: str) -> list[Fields]:
        items = record.get(key, [])
        if not isinstance(items, list) or not all(isinstance(item, Fields) for item in items):
            raise self.text.error(record.start, f".{key} must be a list of records with named fields")
        return items

    def field(self, record: Fields, key: str, kind: type[T], default: T) -> T:
        try:
            return msgspec.convert(record.get(key, default), kind, strict=False)
        except msgspec.ValidationError as error:
            raise self.text.error(record.start, f".{key}: {str(error).replace('`', '')}") from error

    def source(self, record: Fields) -> Source:
        return partial(self.text.excerpt, record.start, record.end - 1, "cpp")


def _name(index: Any) -> str:
    return f"operand-{index}"


def _as_float32(scales: list[float]) -> tuple[float, ...]:
    return tuple(round_float(np.array(scales), nnapi.types["FLOAT32"]).tolist())
