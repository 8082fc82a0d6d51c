"""Collects ONNX nodes without importing onnx, which an invalid graph never needs."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opscope_engine.ir.dtypes import Array, Shape

_BOOL_RESULTS = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "IsNaN", "IsInf"}
# Nodes that the optimiser may remove from between two casts.
_MAY_VANISH = {"Identity", "Reshape", "Transpose", "Expand", "Slice"}

# A NumPy scalar type. mypy takes type[np.generic] for unhashable.
Carrier: TypeAlias = type


class Wire(NamedTuple):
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
        """Adds a node. A number takes the carrier of the first wire; a list becomes an int64 vector."""
        carrier = next(x.carrier for x in inputs if isinstance(x, Wire))
        names = tuple([self._wire(x, carrier).name for x in inputs])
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
        """total = step(total, *items) along the first axis of the sequences, as one loop however long they are."""
        length = self("Squeeze", self("Shape", sequences[0], end=1, gives=np.int64))
        outer, self.nodes = self.nodes, []
        inputs = position, goes_on, total = self.wire(np.int64), self.wire(np.bool_), self.wire(start.carrier)
        outputs = self("Identity", goes_on), step(total, *(self("Gather", x, position) for x in sequences))
        body, self.nodes = OnnxGraph(tuple(self.nodes), inputs, outputs), outer
        return self("Loop", length, self.constant(True, np.bool_), start, body=body, gives=start.carrier)

    def cast(self, x: Wire, carrier: Carrier) -> Wire:
        """onnxruntime merges a chain of casts even with its optimiser off, so a BitCast parts two that lose values."""
        if x.carrier is carrier:
            return x
        loses, has_lost = not _holds(carrier, x.carrier), x in self._lossy_casts
        result = self("Cast", self("BitCast", x, to=x.carrier) if loses and has_lost else x, to=carrier, gives=carrier)
        if loses or has_lost:
            self._lossy_casts.add(result)
        return result

    def bitcast(self, x: Wire, carrier: Carrier) -> Wire:
        return x if x.carrier is carrier else self("BitCast", x, to=carrier, gives=carrier)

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
        """Chooses between bit patterns: onnxruntime's Where loses the sign of zero, and lacks bool and uint64."""
        carrier = next(x.carrier for x in (chosen, otherwise) if isinstance(x, Wire))
        bits = np.int64 if np.dtype(carrier).itemsize == 8 else np.int32
        convert = self.cast if carrier is np.bool_ else self.bitcast
        branches = [convert(self._wire(x, carrier), bits) for x in (chosen, otherwise)]
        return convert(self("Where", condition, *branches, gives=bits), carrier)

    def _wire(self, x: Any, carrier: Carrier) -> Wire:
        return x if isinstance(x, Wire) else self.constant(x, np.int64 if isinstance(x, list) else carrier)


@cache
def _holds(wide: Carrier, narrow: Carrier) -> bool:
    return np.can_cast(narrow, wide) and (narrow is np.bool_ or np.dtype(narrow).itemsize < np.dtype(wide).itemsize)
