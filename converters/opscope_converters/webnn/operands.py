"""Operands as both forms write them: a shape, a type and data."""

from collections.abc import Mapping, Sequence
from math import isfinite, prod
from typing import Any

import numpy as np
from msgspec import Struct

from opscope_converters.io.number_lists import number, numbers
from opscope_engine.dialects import dialect_named
from opscope_engine.dialects.webnn.base import webnn
from opscope_engine.ir import limits
from opscope_engine.ir.case import Block, Case, Expectation, Graph, Node, Outcome, Source, Tensor
from opscope_engine.ir.data import try_reshape
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.versions import Version
from opscope_engine.opdef.signature import InputSlot
from opscope_engine.tape.primitives import round_float

# The parameters that follow the operands. Arguments are passed by position, whatever their keys in the file say.
PARAMETERS = {
    op: parameters.split()
    for ops, parameters in {
        "argMax argMin concat cumulativeSum softmax": "axis",
        "cast": "type",
        "expand reshape": "newShape",
        "gru lstm": "steps hiddenSize",
        "gruCell lstmCell": "hiddenSize",
        "pad": "beginningPadding endingPadding",
        "slice": "starts sizes",
        "split": "splits",
        "tile": "repetitions",
    }.items()
    for op in ops.split()
}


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
        self._notes: list[str] = []
        self._inputs: dict[str, Array] = {}
        self._expected: dict[str, Array] = {}
        self._expected_types: dict[str, DType] = {}

    def add_input(self, name: str, record: OperandRecord, source: Source) -> str:
        dtype, values = _dtype(record), None
        if record.data is not None:
            values = _in_shape(self._wrap_integers(name, _numbers(record.data, dtype), dtype), record)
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
        dtype = _dtype(record)
        if record.data is not None:
            self._expected[name], self._expected_types[name] = _in_shape(_numbers(record.data, dtype), record), dtype

    def case(self, name: str, nodes: Sequence[Node], outputs: Sequence[str], notes: tuple[str, ...]) -> Case:
        block = Block("main", self.tensors, tuple(nodes), tuple(self._input_names), tuple(outputs))
        expected = Expectation(Outcome.VALID, outputs=self._expected, output_types=self._expected_types)
        graph = Graph("webnn", Version(self.version), {"main": block})
        return Case(name, graph, self._inputs, expected, notes=(*notes, *self._notes))

    def takes_operand(self, op: str, option: str) -> bool:
        operator = operators().get(op)
        return operator is not None and isinstance(operator.slots(self.version).get(option), InputSlot)

    def _wrap_integers(self, name: str, values: Array, dtype: DType) -> Array:
        if dtype.is_float or not (misfits := (stored := _as_stored(values, dtype)) != values).any():
            return values
        index = misfits.argmax()
        self._notes.append(
            f"{name} holds {values[index]}, which is no {dtype}. As in a browser, it becomes {stored[index]}."
        )
        return stored

    def _declare(self, tensor: Tensor) -> None:
        if tensor.name in self.tensors:
            raise Unreadable(f"a second operand is called {tensor.name}")
        self.tensors[tensor.name] = tensor


def operators() -> Mapping[str, Any]:
    return dialect_named("webnn").operators


def _dtype(record: OperandRecord) -> DType:
    if record.type not in webnn.types:
        raise Unreadable(f"{record.type} is no WebNN data type")
    return webnn.types[record.type]


def _numbers(data: Any, dtype: DType) -> Array:
    """The numbers that are written out: just one where it fills the tensor. 64-bit integers may be strings."""
    items = data if isinstance(data, list) else [data.item(0) if isinstance(data, np.ndarray) else data]
    if not all(isinstance(item, int | float | str) for item in items):
        raise Unreadable("the data has a hole, or holds something that is no number")
    try:
        items = [number(item) if isinstance(item, str) else item for item in items]
        return (
            round_float(np.array(items, np.float64), dtype).astype(dtype.storage) if dtype.is_float else numbers(items)
        )
    except (ValueError, OverflowError) as error:
        raise Unreadable(f"the data holds something that is no number ({error})") from error


def _as_stored(values: Array, dtype: DType) -> Array:
    """What a typed array makes of numbers that its integer type lacks: it truncates them, and keeps the low bits."""
    whole = (int(value) if isfinite(value) else 0 for value in values.tolist())
    return np.array([(value - dtype.min) % (1 << dtype.bits) + dtype.min for value in whole], dtype.storage)


def _in_shape(values: Array, record: OperandRecord) -> Array:
    """A tensor that one number fills is not expanded until it is run."""
    shape = record.shape or ()
    if isinstance(record.data, list | np.ndarray) or min(shape, default=0) < 0:
        flat = np.broadcast_to(values, record.data.shape) if isinstance(record.data, np.ndarray) else values
        shaped = try_reshape(flat, shape)
        return flat if shaped is None else shaped
    limits.NESTING.enforce(len(shape), "a tensor's rank")
    if prod(max(size, 1) for size in shape) >= 2**56:
        raise Unsupported(f"a tensor of shape {list(shape)} cannot be held")
    return np.broadcast_to(values[0], shape)
