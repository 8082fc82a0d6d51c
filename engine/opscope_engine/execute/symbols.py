"""The symbol table of a walk: which value on the tape each tensor's name stands for."""

from msgspec import Struct

from opscope_engine.ir.case import Block
from opscope_engine.opdef.dialect import BoundValue
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape import Value


class Frame(Struct, frozen=True):
    """One run of a block. `scope` starts its tensors' addresses, and a value is None where even its type is unknown."""

    block: Block
    scope: str = ""
    depth: int = 1
    values: dict[str, Value | None] = {}

    def callee(self, block: Block, iteration: int | None) -> "Frame":
        scope = f"{self.scope}{block.name}/" if iteration is None else f"{self.scope}{block.name}/{iteration}/"
        return Frame(block, scope, self.depth + 1)


class Symbols(Struct, frozen=True):
    """The tensors of every frame by their addresses, and the variables, which all frames share, by their names."""

    tensors: dict[str, BoundValue] = {}
    variables: dict[str, Value] = {}

    def define(self, frame: Frame, name: str, value: Value | None, producer: Operator | None = None) -> None:
        frame.values[name] = value
        if value is not None:
            tensor = frame.block.tensors[name]
            if tensor.is_variable:
                self.variables[name] = value
            self.tensors[frame.scope + name] = BoundValue(tensor, value, frame.block.name, frame.scope, producer)
