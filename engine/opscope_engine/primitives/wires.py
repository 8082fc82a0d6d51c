"""Collects ONNX nodes without importing onnx, which an invalid graph never needs."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from opscope_engine.dtypes import Array

_BOOL_RESULTS = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "IsNaN", "IsInf"}


class Wire(NamedTuple):
    """An ONNX tensor."""

    name: str
    carrier: type[np.generic]


class OnnxNode(NamedTuple):
    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]


class Circuit:
    def __init__(self) -> None:
        self.nodes: list[OnnxNode] = []
        self.constants: dict[str, Array] = {}
        self._constant_wires: dict[object, Wire] = {}

    def __call__(self, op: str, *inputs: Any, gives: type[np.generic] | None = None, **attributes: Any) -> Wire:
        """Adds a node. A number takes the carrier of the first wire; a list becomes an int64 vector."""
        carrier = next(x.carrier for x in inputs if isinstance(x, Wire))
        names = tuple(self._wire(x, carrier).name for x in inputs)
        result = Wire(f"n{len(self.nodes)}", gives or (np.bool_ if op in _BOOL_RESULTS else carrier))
        self.nodes.append(OnnxNode(op, names, (result.name,), attributes))
        return result

    def constant(self, data: Any, carrier: type[np.generic]) -> Wire:
        array = np.asarray(data, carrier)
        key = (carrier, array.shape, array.tobytes())
        if key not in self._constant_wires:
            self._constant_wires[key] = wire = Wire(f"k{len(self.constants)}", carrier)
            self.constants[wire.name] = array
        return self._constant_wires[key]

    def cast(self, x: Wire, carrier: type[np.generic]) -> Wire:
        return x if x.carrier is carrier else self("Cast", x, to=carrier, gives=carrier)

    def bitcast(self, x: Wire, carrier: type[np.generic]) -> Wire:
        return x if x.carrier is carrier else self("BitCast", x, to=carrier, gives=carrier)

    def reshape(self, x: Wire, shape: Iterable[int]) -> Wire:
        return self("Reshape", x, list(shape), allowzero=1)

    def transpose(self, x: Wire, order: Iterable[int]) -> Wire:
        return self("Transpose", x, perm=list(order))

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

    def _wire(self, x: Any, carrier: type[np.generic]) -> Wire:
        return x if isinstance(x, Wire) else self.constant(x, np.int64 if isinstance(x, list) else carrier)
