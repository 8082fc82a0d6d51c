"""Reads the JSON form of 2024, in which each case is one operator that only the case's name tells."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from opscope_converters.entry import Entry
from opscope_converters.files import File
from opscope_converters.relaxed_json import Document, KeyPath, has_key
from opscope_converters.text import Text, removal_notes
from opscope_converters.webnn.operands import dtype_named, values_of
from opscope_engine.case import Block, Case, Expectation, Graph, Node, Outcome, Tensor
from opscope_engine.dtypes import Array, DType
from opscope_engine.errors import Unreadable

_OPERATORS = frozenset(
    """abs add argMax argMin averagePool2d batchNormalization cast ceil clamp concat constant conv2d convTranspose2d
    cos cumulativeSum dequantizeLinear div elu equal erf exp expand floor gather gatherElements gatherND gelu gemm
    greater greaterOrEqual gru gruCell hardSigmoid hardSwish identity instanceNormalization isInfinite isNaN
    l2Pool2d layerNormalization leakyRelu lesser lesserOrEqual linear log logicalAnd logicalNot logicalOr logicalXor
    lstm lstmCell matmul max maxPool2d min mul neg notEqual pad pow prelu quantizeLinear reciprocal reduceL1
    reduceL2 reduceLogSum reduceLogSumExp reduceMax reduceMean reduceMin reduceProduct reduceSum reduceSumSquare
    relu resample2d reshape reverse roundEven scatterElements scatterND sigmoid sign sin slice softmax softplus
    softsign split sqrt sub tan tanh tile transpose triangular where""".split()
)


class OperandRecord(Struct):
    type: str
    data: Any = None
    shape: tuple[int, ...] | None = None
    name: str = ""
    constant: bool = False


class TestRecord(Struct):
    name: str
    inputs: dict[str, Any] | list[Any]
    expected: dict[str, Any] | list[Any] = []
    options: dict[str, Any] = {}


class FileRecord(Struct):
    tests: list[Any]


def recognises(text: Text) -> bool:
    return has_key(text, "tests") and has_key(text, "inputs", opening="")


def entries(file: File, text: Text) -> Iterator[Entry]:
    document = Document(text)
    for number, test in enumerate(document.typed(document.value, FileRecord).tests):
        name = test.get("name") if isinstance(test, dict) else None
        read = partial(_case, document, test, ("tests", number))
        yield Entry(file.path, name if isinstance(name, str) else f"test {number + 1}", "webnn", read)


def _case(document: Document, fields: Any, path: KeyPath) -> Case:
    test = document.typed(fields, TestRecord, path)
    words = re.findall(r"\w+", test.name)
    op = next((word for word in words if word in _OPERATORS), None)
    if op is None:
        raise document.error((*path, "name"), f"no word of {test.name!r} names a WebNN operator")
    operands = _Operands(document)
    given = test.inputs.items() if isinstance(test.inputs, dict) else enumerate(test.inputs)
    inputs = tuple(operands.input(key, value, (*path, "inputs", key)) for key, value in given)
    attributes = {key: value for key, value in fields.items() if key not in TestRecord.__struct_fields__}
    named = {}
    for key, value in test.options.items():
        if isinstance(value, dict) and "data" in value:
            named[key] = operands.input(key, {"constant": True, **value}, (*path, "options", key))
        else:
            attributes[key] = value
    if isinstance(test.expected, dict):
        outputs = [operands.output("output", test.expected, (*path, "expected"))]
    else:
        outputs = [operands.output(f"output{n}", item, (*path, "expected", n)) for n, item in enumerate(test.expected)]
    if not outputs:
        operands.tensors["output"] = Tensor("output")
    node = Node(op, inputs, tuple(outputs or ["output"]), attributes, named, source=document.source(path))
    block = Block("main", operands.tensors, (node,), tuple(operands.input_names), node.outputs)
    expected = Expectation(Outcome.VALID, outputs=operands.expected, output_types=operands.expected_types)
    graph = Graph("webnn", "2024", {"main": block})
    return Case(test.name, graph, operands.inputs, expected, notes=removal_notes(document.removed))


class _Operands:
    """A result's shape and type are part of what the test expects, so the graph leaves them open."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.tensors: dict[str, Tensor] = {}
        self.input_names: list[str] = []
        self.inputs: dict[str, Array] = {}
        self.expected: dict[str, Array] = {}
        self.expected_types: dict[str, DType] = {}

    def input(self, key: str | int, fields: Any, path: KeyPath) -> str:
        record, dtype, values = self._read(fields, path)
        name = self._unused(key if isinstance(key, str) else record.name or f"input{key}", path)
        shape = record.shape if record.shape is not None or values is None else values.shape
        is_constant = record.constant and values is not None
        data = values if is_constant else None
        self.tensors[name] = Tensor(name, record.type, dtype, shape, data, source=self.document.source(path))
        if not is_constant:
            self.input_names.append(name)
            self.inputs |= {} if values is None else {name: values}
        return name

    def output(self, default_name: str, fields: Any, path: KeyPath) -> str:
        record, dtype, values = self._read(fields, path)
        name = self._unused(record.name or default_name, path)
        self.tensors[name] = Tensor(name, source=self.document.source(path))
        if values is not None:
            self.expected[name], self.expected_types[name] = values, dtype
        return name

    def _read(self, fields: Any, path: KeyPath) -> tuple[OperandRecord, DType, Array | None]:
        record = self.document.typed(fields, OperandRecord, path)
        try:
            dtype = dtype_named(record.type)
            return record, dtype, None if record.data is None else values_of(record.data, dtype, record.shape)
        except Unreadable as error:
            raise self.document.error(path, str(error)) from error

    def _unused(self, name: str, path: KeyPath) -> str:
        if name in self.tensors:
            raise self.document.error(path, f"a second operand is called {name}")
        return name
