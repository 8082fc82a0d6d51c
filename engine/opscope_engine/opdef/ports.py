"""An operator's view of the tensors that it takes and makes."""

import numpy as np
from msgspec import Struct

from opscope_engine.ir.case import DeclaredShape, Tensor
from opscope_engine.ir.dtypes import Array, DType, Shape
from opscope_engine.tape import NotKnown, Value


class Argument(Value):
    """An operand: a Value that also knows its slot and its declaration."""

    def __init__(self, value: Value, slot: str, tensor: Tensor) -> None:
        super().__init__(value.tape, value.index)
        self.slot, self.tensor, self.name = slot, tensor, tensor.name
        self.sizes: DeclaredShape | None = self.shape

    def read(self) -> Array:
        return self.tape.read(self)

    def ints(self) -> tuple[int, ...]:
        return whole_numbers(self.read())


def whole_numbers(values: Array) -> tuple[int, ...]:
    """An infinity or a NaN comes from an operand of the wrong type, and leaves the rules on its values quiet."""
    if not np.isfinite(values).all():
        raise NotKnown
    return tuple(int(item) for item in values.flat)


class Output(Struct, frozen=True, eq=False):
    """A result as it is declared. Asking for what the file leaves open raises NotKnown; `sizes` never does."""

    slot: str
    tensor: Tensor

    @property
    def name(self) -> str:
        return self.tensor.name

    @property
    def sizes(self) -> DeclaredShape | None:
        return self.tensor.shape

    @property
    def dtype(self) -> DType:
        if self.tensor.dtype is None:
            raise NotKnown
        return self.tensor.dtype

    @property
    def shape(self) -> Shape:
        if self.sizes is None or None in self.sizes:
            raise NotKnown
        return tuple(size or 0 for size in self.sizes)

    @property
    def rank(self) -> int:
        if self.sizes is None:
            raise NotKnown
        return len(self.sizes)

    def admits(self, shape: Shape) -> bool:
        return self.sizes is None or (
            len(self.sizes) == len(shape) and all(a in (None, b) for a, b in zip(self.sizes, shape, strict=True))
        )


Port = Argument | Output
