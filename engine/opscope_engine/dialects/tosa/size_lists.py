"""Lists of sizes that an operator of 1.1 takes as shape operands, where an older one has attributes."""

from typing import Any

from opscope_engine.opdef.ports import whole_numbers
from opscope_engine.opdef.signature import InputSlot
from opscope_engine.tape import NotKnown, Value


class SizeList(InputSlot[tuple[int, ...]]):
    """A shape operand that is read as a tuple. One of the wrong length is a finding, and its sizes are not known."""

    def __init__(self, length: int, **marks: Any) -> None:
        super().__init__(str(length), "SHAPE", **marks)
        self.length = length

    def __get__(self, operator: Any, owner: type) -> tuple[int, ...]:
        given = operator.bound[self.name]
        sizes = whole_numbers(given.tape.read(given)) if isinstance(given, Value) else tuple(given)
        if len(sizes) != self.length:
            raise NotKnown
        return sizes
