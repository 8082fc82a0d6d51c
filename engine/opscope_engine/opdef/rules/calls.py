"""The lists of tensors that a call to another block has to match."""

from collections.abc import Sequence
from typing import NamedTuple

from opscope_engine.ir.case import Block, Tensor


class TensorList(NamedTuple):
    label: str
    tensors: Sequence[Tensor]

    def first(self, count: int) -> "TensorList":
        return TensorList(self.label, self.tensors[:count])


def inputs_of(block: Block) -> TensorList:
    return TensorList(f"the inputs of {block.name}", _declared(block, block.inputs))


def outputs_of(block: Block) -> TensorList:
    return TensorList(f"the outputs of {block.name}", _declared(block, block.outputs))


def _declared(block: Block, names: Sequence[str]) -> list[Tensor]:
    return [block.tensors.get(name, Tensor(name)) for name in names]
