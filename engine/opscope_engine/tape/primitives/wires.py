"""Collects ONNX nodes without importing onnx, which an invalid graph never needs."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from opscope_engine.ir.dtypes import Array, DType, Shape

_BOOL_RESULTS = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "IsNaN", "IsInf"}
# Nodes that the optimiser may remove from between two casts.
_MAY_VANISH = {"Identity", "Reshape", "Transpose", "Expand", "Slice"}

# A NumPy scalar type. mypy takes type[np.generic] for unhashable.
Carrier: TypeAlias = type


class Wire(Struct, frozen=True):
    """An ONNX tensor."""

    name: str
    carrier: Carrier


class OnnxNode(NamedTuple):
    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: tuple[tuple[str, Any], ...]


class OnnxGraph(NamedTuple):
    """Hashable, and free of shapes and values, so that one session serves every case of the same structure."""

    nodes: tuple[OnnxNode, ...]
    inputs: tuple[Wire, ...]
    outputs: tuple[Wire, ...]


class Circuit:
    """Every name that it makes up starts with `prefix`."""

    def __init__(self, prefix: str = "t") -> None:
        self.nodes: list[OnnxNode] = []
        self.constants: dict[Wire, Array] = {}
        self._lossy_casts: set[Wire] = set()
        self._names = (f"{prefix}{number}" for number in count())

    def __call__(self, op: str, *inputs: Any, gives: Carrier | None = None, **attributes: Any) -> Wire:
        """Adds a node. A number takes the carrier of the first wire, which is one of the first two inputs.

        A list becomes an int64 vector.
        """
        carrier = (inputs[0] if isinstance(inputs[0], Wire) else inputs[1]).carrier
        names = tuple([x.name if isinstance(x, Wire) else self._wire(x, carrier).name for x in inputs])
        result = self.wire(gives or (np.bool_ if op in _BOOL_RESULTS else carrier))
        settings = tuple([(name, tuple(x) if isinstance(x, list) else x) for name, x in attributes.items()])
        self.nodes.append(OnnxNode(op, names, (result.name,), settings))
        if op in _MAY_VANISH and inputs[0] in self._lossy_casts:
            self._lossy_casts.add(result)
        return result

    def wire(self, carrier: Carrier) -> Wire:
        return Wire(next(self._names), carrier)

    def constant(self, data: Any, carrier: Carrier) -> Wire:
        wire = self.wire(carrier)
        self.constants[wire] = np.asarray(data, carrier, order="C")
        return wire

    def full(self, shape: Iterable[int], fill: float, carrier: Carrier) -> Wire:
        return self("Expand", self.constant(fill, carrier), list(shape))

    def fold(self, step: Callable[..., Wire], start: Wire, *sequences: Wire) -> Wire:
        """total = step(total, *items) along the first axis of the sequences, as one loop however long they are.

        `start` has the total's shape, since OpenVINO loads no loop in which a rank changes.
        """
        length = self("Squeeze", self("Shape", sequences[0], end=1, gives=np.int64))
        outer, self.nodes = self.nodes, []
        inputs = position, goes_on, total = self.wire(np.int64), self.wire(np.bool_), self.wire(start.carrier)
        outputs = self("Identity", goes_on), step(total, *(self("Gather", x, position) for x in sequences))
        body, self.nodes = OnnxGraph(tuple(self.nodes), inputs, outputs), outer
        return self("Loop", length, self.constant(True, np.bool_), start, body=body, gives=start.carrier)

    def cast(self, x: Wire, carrier: Carrier) -> Wire:
        """onnxruntime merges a chain of casts even with its optimiser off, so a Max parts two that lose values."""
        if x.carrier is carrier:
            return x
        loses, has_lost = not _holds(carrier, x.carrier), x in self._lossy_casts
        result = self("Cast", self("Max", x, x) if loses and has_lost else x, to=carrier, gives=carrier)
        if loses or has_lost:
            self._lossy_casts.add(result)
        return result

    def wrap(self, x: Wire, dtype: DType) -> Wire:
        """Keeps the low bits of an integer."""
        if dtype.fills_storage:
            return self.cast(self.cast(x, dtype.storage), dtype.carrier)
        return self.mask(x, dtype)

    def mask(self, x: Wire, dtype: DType) -> Wire:
        """Wraps by arithmetic in which nothing overflows."""
        low_bits = self("BitwiseAnd", self.cast(x, dtype.carrier), (1 << dtype.bits) - 1)
        return self("Add", self("BitwiseXor", low_bits, -dtype.min), dtype.min) if dtype.is_signed else low_bits

    def shift_left(self, x: Wire, amount: Wire | int) -> Wire:
        """BitShift takes signed types only from opset 28, and is then three times slower."""
        wide, amount = (self.cast(self._wire(each, np.uint64), np.uint64) for each in (x, amount))
        return self.cast(self("BitShift", wide, amount, direction="LEFT"), x.carrier)

    def shift_right(self, x: Wire, amount: Wire | int, nudge: Wire | None = None) -> Wire:
        """A signed value is moved up by 2^63 to be shifted as an unsigned one, and then moved back.

        An int64 may get a `nudge` added first, in the same pass over its elements.
        """
        amount = self.cast(self._wire(amount, np.uint64), np.uint64)
        if x.carrier is np.uint64:
            return self("BitShift", x, amount, direction="RIGHT")
        if nudge is None:
            raised = self.cast(self("BitwiseXor", self.cast(x, np.int64), -1 << 63), np.uint64)
        else:
            raised = self.cast(self("Add", x, self("BitwiseXor", nudge, -1 << 63)), np.uint64)
        shifted, offset = (self("BitShift", each, amount, direction="RIGHT") for each in (raised, 1 << 63))
        return self.cast(self("Sub", self.cast(shifted, np.int64), self.cast(offset, np.int64)), x.carrier)

    def reshape(self, x: Wire, shape: Iterable[int]) -> Wire:
        return self("Reshape", x, list(shape), allowzero=1)

    def transpose(self, x: Wire, shape: Shape, order: Iterable[int]) -> Wire:
        """Leaves axes of size 1 out, since onnxruntime is up to 25 times faster when only one axis moves."""
        order = list(order)
        long = [axis for axis in order if shape[axis] != 1]
        if long != sorted(long):
            if len(long) == len(order):
                return self("Transpose", x, perm=order)
            x = self.reshape(x, (size for size in shape if size != 1))
            x = self("Transpose", x, perm=[sorted(long).index(axis) for axis in long])
        return self.reshape(x, (shape[axis] for axis in order))

    def slice(self, x: Wire, first_axis: int, *parts: slice) -> Wire:
        axes = list(range(first_axis, first_axis + len(parts)))
        return self("Slice", x, [s.start for s in parts], [s.stop for s in parts], axes, [s.step or 1 for s in parts])

    def where(self, condition: Wire, chosen: Wire | float, otherwise: Wire | float) -> Wire:
        """onnxruntime's Where lacks bool and uint64, and turns a -0 of its first branch into 0."""
        carrier = next(x.carrier for x in (chosen, otherwise) if isinstance(x, Wire))
        a, b = (self._wire(x, carrier) for x in (chosen, otherwise))
        if carrier in (np.bool_, np.uint64):
            return self.cast(self.where(condition, self.cast(a, np.int64), self.cast(b, np.int64)), carrier)
        if issubclass(carrier, np.integer) or not isinstance(chosen, Wire):
            return self("Where", condition, a, b, gives=carrier)
        return self("Mul", self.where(self("Not", condition), 1, a), self.where(condition, 1, b))

    def _wire(self, x: Any, carrier: Carrier) -> Wire:
        return x if isinstance(x, Wire) else self.constant(x, np.int64 if isinstance(x, list) else carrier)


class CautiousCircuit(Circuit):
    """A circuit for onnxruntime before 1.32, whose Min, Max and Clip go wrong on int64 values beyond 32 bits."""

    def __call__(self, op: str, *inputs: Any, gives: Carrier | None = None, **attributes: Any) -> Wire:
        x, *others = inputs
        if op not in ("Min", "Max", "Clip") or x.carrier is not np.int64:
            return super().__call__(op, *inputs, gives=gives, **attributes)
        if op == "Clip":
            return self("Min", self("Max", x, others[0]), others[1])
        return self.where(self("Less" if op == "Min" else "Greater", x, others[0]), x, others[0])


@cache
def _holds(wide: Carrier, narrow: Carrier) -> bool:
    return np.can_cast(narrow, wide) and (narrow is np.bool_ or np.dtype(narrow).itemsize < np.dtype(wide).itemsize)
