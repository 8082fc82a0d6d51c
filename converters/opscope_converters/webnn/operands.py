"""Operands as both forms write them: a shape, a type and data."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from msgspec import Struct

from opscope_converters.tensor_files import number, numbers
from opscope_engine import limits
from opscope_engine.case import Block, Case, Expectation, Graph, Node, Outcome, Source, Tensor
from opscope_engine.data import reshaped
from opscope_engine.dialect import dialect_named
from opscope_engine.dialects.webnn.base import webnn
from opscope_engine.dtypes import Array, DType, Shape
from opscope_engine.errors import Unreadable, Unsupported
from opscope_engine.primitives import round_float
from opscope_engine.signature import InputSlot


class OperandRecord(Struct):
    type: str
    data: Any = None
    shape: tuple[int, ...] | None = None
    name: str = ""
    constant: bool = False


class CaseBuilder:
    """A result's shape and type are part of what the test expects, so the graph leaves them open.

    Its errors say nothing of a place, which is for the reader of each form to add.
    """

    def __init__(self, version: str) -> None:
        self.version = version
        self.tensors: dict[str, Tensor] = {}
        self._input_names: list[str] = []
        self._inputs: dict[str, Array] = {}
        self._expected: dict[str, Array] = {}
        self._expected_types: dict[str, DType] = {}

    def add_input(self, name: str, record: OperandRecord, source: Source) -> str:
        dtype, values = _read(record)
        shape = record.shape if record.shape is not None or values is None else values.shape
        is_constant = record.constant and values is not None
        self._declare(Tensor(name, record.type, dtype, shape, values if is_constant else None, source=source))
        if not is_constant:
            self._input_names.append(name)
            self._inputs |= {} if values is None else {name: values}
        return name

    def add_result(self, name: str, source: Source | None) -> str:
        self._declare(Tensor(name, source=source))
        return name

    def expect(self, name: str, record: OperandRecord) -> None:
        dtype, values = _read(record)
        if values is not None:
            self._expected[name], self._expected_types[name] = values, dtype

    def case(self, name: str, nodes: Sequence[Node], outputs: Sequence[str], notes: tuple[str, ...]) -> Case:
        block = Block("main", self.tensors, tuple(nodes), tuple(self._input_names), tuple(outputs))
        expected = Expectation(Outcome.VALID, outputs=self._expected, output_types=self._expected_types)
        return Case(name, Graph("webnn", self.version, {"main": block}), self._inputs, expected, notes=notes)

    def takes_operand(self, op: str, option: str) -> bool:
        operator = operators().get(op)
        return operator is not None and isinstance(operator.slots(self.version).get(option), InputSlot)

    def _declare(self, tensor: Tensor) -> None:
        if tensor.name in self.tensors:
            raise Unreadable(f"a second operand is called {tensor.name}")
        self.tensors[tensor.name] = tensor


def operators() -> Mapping[str, Any]:
    return dialect_named("webnn").operators


def _read(record: OperandRecord) -> tuple[DType, Array | None]:
    if record.type not in webnn.types:
        raise Unreadable(f"{record.type} is no WebNN data type")
    dtype = webnn.types[record.type]
    return dtype, None if record.data is None else _values(record.data, dtype, record.shape)


def _values(data: Any, dtype: DType, shape: Shape | None) -> Array:
    """One number fills the tensor, and is not expanded until it is run. So is a list that repeats one number."""
    if isinstance(data, np.ndarray):
        array = np.broadcast_to(_converted([data.item(0)], dtype), data.shape)
    elif isinstance(data, list) or min(shape or (), default=0) < 0:
        array = _converted(data if isinstance(data, list) else [data], dtype)
    else:
        limits.NESTING.enforce(len(shape or ()), "a tensor's rank")
        if prod(max(size, 1) for size in shape or ()) >= 2**56:
            raise Unsupported(f"a tensor of shape {list(shape or ())} cannot be held")
        return np.broadcast_to(_converted([data], dtype)[0], shape or ())
    shaped = reshaped(array, shape)
    return array if shaped is None else shaped


def _converted(items: list[Any], dtype: DType) -> Array:
    """64-bit integers may be written as strings."""
    try:
        items = [number(item) if isinstance(item, str) else item for item in items]
        if dtype.is_float:
            items = [float(item) if isinstance(item, int) else item for item in items]
    except (ValueError, OverflowError) as error:
        raise Unreadable(f"the data holds something that is no number ({error})") from error
    if None in items:
        raise Unreadable(f"the data has no value at index {items.index(None)}")
    array = numbers(items)
    return round_float(array, dtype).astype(dtype.storage) if dtype.is_float else array
