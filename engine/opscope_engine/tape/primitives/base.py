"""What every primitive has: a result type, a NumPy form, an ONNX form, and the sources of an element."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from msgspec import Struct, StructMeta

from opscope_engine.ir.dtypes import BOOL, Array, Mask, Shape, TensorType
from opscope_engine.tape.primitives.wires import Circuit, Wire

if TYPE_CHECKING:
    from opscope_engine.tape.tape import Value

_NUMBERS = (int, float, np.generic)


class Types(NamedTuple):
    result: TensorType
    operands: tuple[TensorType, ...]


class _AbstractStructMeta(StructMeta, ABCMeta):
    pass


class Primitive(Struct, metaclass=_AbstractStructMeta, frozen=True):
    """Calling a primitive records it on its operands' tape.

    Both forms take and give values in their type's carrier, and neither is asked for an empty result. They must
    give some result for any operand values, and the same one: a REQUIRE is only looked at after the run.
    """

    # False where the order of a sum or a maths library may move a float's last bit.
    is_exact = True

    def __call__(self, *operands: Value | float) -> Value:
        """A plain number takes the type of the last operand that is not a condition."""
        values: list[Any] = [operand for operand in operands if not isinstance(operand, _NUMBERS)]
        tape = values[0].tape
        if len(values) < len(operands):
            dtype = next((value.dtype for value in reversed(values) if value.dtype is not BOOL), BOOL)
            values = [tape.constant(x, dtype) if isinstance(x, _NUMBERS) else x for x in operands]
        recorded: Value = tape.record(self, values)
        return recorded

    @abstractmethod
    def result(self, *operands: TensorType) -> TensorType: ...

    @abstractmethod
    def numpy(self, types: Types, *operands: Array) -> Array: ...

    @abstractmethod
    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire: ...

    @abstractmethod
    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        """For each operand, the elements on which the `wanted` elements of the result depend."""


class Pointwise(Primitive, frozen=True):
    """Each result element comes from the operands' elements at the same place, after broadcasting."""

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        return [unbroadcast(wanted, operand.shape) for operand in operands]


def broadcast_shapes(*shapes: Shape) -> Shape:
    """Like NumPy's, but for shapes of any size: a graph too large to run is still lowered."""
    if len(distinct := set(shapes) - {()}) <= 1:
        return distinct.pop() if distinct else ()
    rank = max(map(len, shapes))
    columns = [set(sizes) - {1} for sizes in zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)]
    if any(len(sizes) > 1 for sizes in columns):
        raise ValueError(f"shapes {shapes} do not broadcast")
    return tuple(min(sizes, default=1) for sizes in columns)


def unbroadcast(wanted: Mask, shape: Shape) -> Mask:
    padded = (1,) * (wanted.ndim - len(shape)) + shape
    spread = tuple(axis for axis, size in enumerate(padded) if size == 1)
    return np.asarray(wanted.any(axis=spread, keepdims=True)).reshape(shape)


def one_dtype(*operands: TensorType) -> None:
    if any(operand.dtype is not operands[0].dtype for operand in operands):
        raise TypeError(f"operands of types {[operand.dtype for operand in operands]} need a cast")
