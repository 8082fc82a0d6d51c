"""Writes out the branches and iterations that a run took, as one block without control flow."""

from collections.abc import Container, Mapping
from dataclasses import replace

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.case import Block, Graph, Node, Tensor
from opscope_engine.opdef.operator import Operator


def unroll(lowering: Lowering, given: Container[str]) -> Graph:
    """Its tensors are named by their addresses.

    A tensor that a call only hands on is replaced by its source. If it is `given`, it stays, and a copy of the
    operator that first computed its values makes it.
    """
    names, copies = _names_and_copies(lowering, given)
    tensors, nodes = dict[str, Tensor](), list[Node]()
    for address, (tensor, _, _, scope, _) in lowering.tensors.items():
        if names[address] == address:
            tensors[address] = replace(tensor, name=address, scale=tensor.scale and names[scope + tensor.scale])
    for operator in (operator for operator in lowering.operators if not operator.node.subgraphs):
        nodes.append(node := _renamed(operator, names))
        omitted = [name for name in (*node.operands, *node.outputs) if name not in tensors]
        tensors |= {name: Tensor(name, is_omitted=True) for name in omitted}
        for origin in node.outputs:
            for copy in copies.get(origin, ()):
                outputs = {name: copy if name == origin else f"{name} beside {copy}" for name in node.outputs}
                tensors |= {new: replace(tensors[old], name=new) for old, new in outputs.items()}
                nodes.append(replace(node, outputs=tuple(outputs.values())))

    entry = lowering.graph.entry
    made = {name for node in nodes for name in node.outputs}
    results = tuple(dict.fromkeys(names[name] for name in entry.outputs if names[name] in made))
    block = Block(entry.name, tensors, tuple(nodes), entry.inputs, results)
    return replace(lowering.graph, blocks={entry.name: block})


def can_unroll(lowering: Lowering) -> bool:
    """An address must stand for one value. A variable's does not, nor do those in a block that is called twice."""
    places = {(operator.invocation.scope, operator.invocation.site) for operator in lowering.operators}
    return len(places) == len(lowering.operators) and not any(x.tensor.is_variable for x in lowering.tensors.values())


def _names_and_copies(lowering: Lowering, given: Container[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The tensor that stands for each address, and the given tensors to which each computed one is handed on."""
    names, origins = {address: address for address in lowering.tensors}, dict[str, str]()
    copies = dict[str, list[str]]()
    for address, source in lowering.handed_from.items():
        origin = origins[address] = origins.get(source, source)
        producer = lowering.tensors[origin].producer
        if address in given and producer and producer.arguments:
            copies.setdefault(origin, []).append(address)
        else:
            names[address] = names[source]
    return names, copies


def _renamed(operator: Operator, names: Mapping[str, str]) -> Node:
    def name_of(own: str) -> str:
        address = operator.invocation.scope + own
        return names.get(address, address)

    node = operator.node
    return replace(
        node,
        inputs=tuple(map(name_of, node.inputs)),
        outputs=tuple(map(name_of, node.outputs)),
        named_inputs={slot: name_of(own) for slot, own in node.named_inputs.items()},
    )
