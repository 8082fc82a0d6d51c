"""Edits of an operator's attributes and operand lists."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from opscope_engine.dialects import dialect_named
from opscope_engine.execute.open_sizes import lower_with_chosen_sizes
from opscope_engine.ir.case import Block, Case, Node, Site, Tensor
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.signature import Attribute, InputSlot, Parameter, Scalar
from opscope_engine.transform.editing.tensors import is_input, numbers, with_block, with_values


def with_node(case: Case, site: Site, **changes: Any) -> Case:
    block = case.graph.blocks[site.block]
    nodes = [replace(node, **changes) if at == site.position else node for at, node in enumerate(block.nodes)]
    return with_block(case, replace(block, nodes=tuple(nodes)))


def with_attribute(case: Case, site: Site, name: str, value: Any) -> Case:
    node, version = case.graph.node(site), case.graph.version
    operator = dialect_named(case.graph.dialect).operators.get(node.op)
    slots = [s for s in operator.slots(version).values() if isinstance(s, Attribute | InputSlot)] if operator else []
    slot = next((slot for slot in slots if name in slot.spellings), None)
    if isinstance(slot, InputSlot) and slot.is_operand_in(version):
        return _with_operand(case, site, slot.name, value)
    if slot is None and name not in node.attributes:
        known = [slot.name for slot in slots if isinstance(slot, Attribute | Parameter | Scalar)]
        raise Unreadable(f"{node.op} has no attribute {name}" + (f"; it has {listed(known)}" if known else ""))
    key = next((spelling for spelling in (slot.spellings if slot else ()) if spelling in node.attributes), name)
    attributes = {**node.attributes, key: list(value) if isinstance(value, tuple) else value}
    subgraphs = tuple(str(value) if block == node.attributes.get(key) else block for block in node.subgraphs)
    kept = {key: given for key, given in attributes.items() if given is not None}
    return with_node(case, site, attributes=kept, subgraphs=subgraphs)


def _with_operand(case: Case, site: Site, slot: str, value: Any) -> Case:
    """One number fills the operand, and a list of another length makes it a vector of that length."""
    node, block = case.graph.node(site), case.graph.blocks[site.block]
    operator = lower_with_chosen_sizes(case.graph, case.inputs)[0].operator_at.get(site)
    arguments = [argument for argument in operator.arguments if argument.slot == slot] if operator else []
    if operator is None or len(arguments) != 1:
        raise Unreadable(f"this {node.op} has no one operand for {slot}, so that cannot be set")
    (argument,), tensor = arguments, arguments[0].tensor
    if tensor.data is None and not is_input(case, block, tensor):
        raise Unreadable(f"{slot} is {tensor.name}, which is computed, so its values cannot be set")
    values = numbers(value, tensor)
    if values.ndim == 0:
        values = np.broadcast_to(values, argument.shape)
    elif values.size != argument.size:
        tensor = replace(tensor, shape=values.shape)
    if sum(other.operands.count(tensor.name) for other in block.nodes) > 1:
        earlier = [other.name for other in operator.arguments[: operator.arguments.index(argument)]]
        case, tensor = _with_own_copy(case, site, tensor, earlier.count(tensor.name))
    return with_values(case, case.graph.blocks[site.block], tensor, values)


def _with_own_copy(case: Case, site: Site, shared: Tensor, occurrence: int) -> tuple[Case, Tensor]:
    """Parts one use of a tensor from the others. New operators go last, so that no site moves."""
    block, node = case.graph.blocks[site.block], case.graph.node(site)
    name = next(name for number in count(2) if (name := f"{shared.name}-{number}") not in block.tensors)
    operands = list(node.operands)
    operands[[at for at, operand in enumerate(operands) if operand == shared.name][occurrence]] = name
    named = dict(zip(node.named_inputs, operands[len(node.inputs) :], strict=True))
    case = with_node(case, site, inputs=tuple(operands[: len(node.inputs)]), named_inputs=named)
    block = case.graph.blocks[site.block]
    if is_input(case, block, shared):
        block = replace(block, inputs=(*block.inputs, name))
    else:
        block = replace(block, nodes=(*block.nodes, *_producers(block, shared.name, name)))
    return with_block(case, block), replace(shared, name=name)


def _producers(block: Block, original: str, copy: str) -> list[Node]:
    return [replace(node, outputs=(copy,)) for node in block.nodes if node.outputs == (original,)]
