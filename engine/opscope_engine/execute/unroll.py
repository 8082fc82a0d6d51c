"""Writes out the branches and iterations that a run took, as one block without control flow."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import NamedTuple

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.case import Block, Graph, Node, Tensor
from opscope_engine.tape import primitives as p


class Unrolled(NamedTuple):
    """Its tensors are named by their addresses. `sources` gives the tensor that each added input repeats."""

    graph: Graph
    sources: Mapping[str, str]


def unroll(lowering: Lowering, given: Container[str]) -> Unrolled:
    """A call only hands values on, so one value may have several addresses.

    It is computed under the first of them that is `given`. Each later one that is given becomes an input.
    """
    names, sources, declared_at = dict[str, str](), dict[str, str](), dict[str, str]()
    for first, *later in _addresses_by_value(lowering):
        candidates = (first, *later) if lowering.tensors[first].producer else ()
        name = names[first] = next((address for address in candidates if address in given), first)
        declared_at[name] = first
        for address in later:
            if address in given and address != name:
                sources[address], declared_at[address], name = name, address, address
            names[address] = name

    tensors, nodes = dict[str, Tensor](), list[Node]()
    for name, address in declared_at.items():
        tensor, scope = lowering.tensors[address].tensor, lowering.tensors[address].scope
        tensors[name] = replace(tensor, name=name, scale=tensor.scale and names[scope + tensor.scale])
    for operator in (operator for operator in lowering.operators if not operator.node.subgraphs):
        node, scope = operator.node, operator.invocation.scope
        for own in (*node.operands, *node.outputs):
            if (address := scope + own) not in names:
                names[address], tensors[address] = address, Tensor(address, is_omitted=True)
        nodes.append(_renamed(node, scope, names))

    entry = lowering.graph.entry
    made = {name for node in nodes for name in node.outputs}
    outputs = tuple(dict.fromkeys(names[name] for name in entry.outputs if names[name] in made))
    block = Block(entry.name, tensors, tuple(nodes), (*entry.inputs, *sources), outputs)
    return Unrolled(replace(lowering.graph, blocks={entry.name: block}), sources)


def _addresses_by_value(lowering: Lowering) -> list[list[str]]:
    """In the order in which each value is handed on."""
    steps, found = lowering.tape.steps, dict[int, list[str]]()
    calls = {operator.invocation for operator in lowering.operators if operator.node.subgraphs}
    for address, bound_value in lowering.tensors.items():
        index = bound_value.value.index
        while steps[index].owner in calls and steps[index].primitive is p.identity:
            (index,) = steps[index].operands
        found.setdefault(index, []).append(address)
    return list(found.values())


def _renamed(node: Node, scope: str, names: Mapping[str, str]) -> Node:
    return replace(
        node,
        inputs=tuple(names[scope + own] for own in node.inputs),
        outputs=tuple(names[scope + own] for own in node.outputs),
        named_inputs={slot: names[scope + own] for slot, own in node.named_inputs.items()},
    )
