"""Cuts operators out of a graph, so that they can be run on operands from elsewhere."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import NamedTuple

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.block_scaling import scale_names, without_scale_names
from opscope_engine.ir.case import Block, Graph, Tensor
from opscope_engine.ir.dtypes import Array


class Cut(NamedTuple):
    """Part of a block, as a graph of its own with the same nodes. `scope` + a tensor's name is its former address."""

    graph: Graph
    scope: str

    def inputs(self, values_at: Callable[[str], Array | None]) -> dict[str, Array]:
        """Its inputs by name, from a function of their former addresses."""
        names = self.graph.entry.inputs
        return {name: values for name in names if (values := values_at(self.scope + name)) is not None}


def cut(lowering: Lowering, outputs: Sequence[str], given: Container[str]) -> Cut:
    """The operators that compute `outputs`, back to the `given` tensors and the block's inputs, which become inputs.

    Both are addresses, and the outputs lie in one run of one block. Constants stay constants.
    """
    first = lowering.tensors[outputs[0]]
    block, scope = lowering.graph.blocks[first.block], first.scope
    names = tuple(dict.fromkeys(lowering.tensors[address].tensor.name for address in outputs))
    names = tuple(dict.fromkeys((*names, *scale_names(block, names))))
    nodes = tuple(block.nodes[position] for position in _positions(block, names, lambda name: scope + name in given))
    made = {name for node in nodes for name in node.outputs}
    used = dict.fromkeys((*(name for node in nodes for name in (*node.operands, *node.outputs)), *names))
    inputs = [name for name in used if name not in made and (name in block.inputs or name in block.producers)]
    inputs = [*without_scale_names(block, inputs), *scale_names(block, inputs)]

    def declaration(name: str) -> Tensor:
        """An input has the type and shape that it turned out to have, where the file leaves them open."""
        tensor, bound_value = block.tensors[name], lowering.tensors.get(scope + name)
        if name not in inputs or bound_value is None:
            return tensor
        dtype = tensor.dtype or bound_value.value.dtype
        type_name = tensor.type_name or lowering.dialect.type_name(tensor, dtype)
        return replace(tensor, type_name=type_name, dtype=dtype, shape=bound_value.value.shape)

    tensors = {name: declaration(name) for name in used}
    called = _called_blocks(lowering.graph, [name for node in nodes for name in node.subgraphs])
    if called:  # a called block may read a variable whose first value stands here
        tensors |= {name: tensor for name, tensor in block.tensors.items() if tensor.is_variable}
    entry = Block(lowering.graph.entry.name, tensors, nodes, tuple(inputs), names)
    return Cut(replace(lowering.graph, blocks={entry.name: entry, **called}), scope)


def _positions(block: Block, outputs: Sequence[str], is_given: Callable[[str], bool]) -> list[int]:
    """Of the nodes that the outputs depend on. A variable's value depends on every node that may write it."""
    positions, pending = set[int](), list(outputs)
    while pending:
        name = pending.pop()
        producers = [] if name in block.inputs else block.producers.get(name, [])
        if block.tensors[name].is_variable:
            producers = [*producers, *(position for position, node in enumerate(block.nodes) if node.subgraphs)]
        elif name not in outputs and is_given(name) and any(block.nodes[at].operands for at in producers):
            continue
        for position in set(producers) - positions:
            positions.add(position)
            pending += block.nodes[position].operands
    return sorted(positions)


def _called_blocks(graph: Graph, pending: list[str]) -> dict[str, Block]:
    called: dict[str, Block] = {}
    while pending:
        if (name := pending.pop(0)) in graph.blocks and name not in called:
            called[name] = graph.blocks[name]
            pending += [callee for node in called[name].nodes for callee in node.subgraphs]
    return called
