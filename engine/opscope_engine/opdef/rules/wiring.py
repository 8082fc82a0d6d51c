"""Rules on how a block's operators are connected, and the order in which they can run."""

import heapq
from collections.abc import Iterator

from opscope_engine.ir.case import Block, Node, Site
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import listed


def running_order(block: Block) -> list[int]:
    """The file's order, as far as each operator comes after those it depends on. A cycle's members are left out."""
    producers = {name: position for position, node in enumerate(block.nodes) for name in _made(block, node)}
    waits_for = [{producers[name] for name in node.operands if name in producers} for node in block.nodes]
    users: dict[int, list[int]] = {}
    for position, earlier in enumerate(waits_for):
        for producer in earlier:
            users.setdefault(producer, []).append(position)
    ready = [position for position, earlier in enumerate(waits_for) if not earlier]
    order = []
    while ready:
        order.append(position := heapq.heappop(ready))
        for user in users.get(position, ()):
            waits_for[user].remove(position)
            if not waits_for[user]:
                heapq.heappush(ready, user)
    return order


def wiring_findings(block: Block, order: list[int]) -> Iterator[Finding]:
    stored = {name for name, t in block.tensors.items() if t.data is not None or t.is_omitted or t.is_variable}
    made: set[str] = set(block.inputs)
    for position, node in enumerate(block.nodes):
        for name in node.outputs:
            if name in made and not restates_input(block, node) and not is_variable(block, name):
                yield _at(block, position, "TensorMadeTwice", name, "is made twice", "each tensor has one source")
            made.add(name)
    for position, node in enumerate(block.nodes):
        for name in dict.fromkeys(node.operands):
            if name in block.tensors and name not in made and name not in stored:
                needs = "each operand is an input, a constant or an operator's result"
                yield _at(block, position, "TensorNeverMade", name, "is used but never made", needs)
    if stuck := sorted(set(range(len(block.nodes))) - set(order)):
        name = listed(name for position in stuck[:8] for name in block.nodes[position].outputs)
        yield _at(
            block, stuck[0], "Cycle", name, "cannot be made: the graph has a cycle", "no result depends on itself"
        )


def boundary_findings(block: Block) -> Iterator[Finding]:
    made = {*block.inputs, *(name for node in block.nodes for name in node.outputs)}
    for name in (*block.inputs, *block.outputs):
        if name not in block.tensors:
            message, needs = f"{name} is not declared in {block.name}", "a block declares its inputs and outputs"
            yield Finding("UndeclaredTensor", message, needs, f"{name} has no declaration", tensors=(name,))
        elif name not in made and block.tensors[name].data is None and not is_variable(block, name):
            message, needs = f"the output {name} of {block.name} is never made", "some operator makes each output"
            yield Finding("TensorNeverMade", message, needs, f"none makes {name}", tensors=(name,))


def restates_input(block: Block, node: Node) -> bool:
    """A constant whose values were moved out of the file stays in the graph, and is an input as well."""
    return not node.operands and bool(node.outputs) and all(name in block.inputs for name in node.outputs)


def is_variable(block: Block, name: str) -> bool:
    return name in block.tensors and block.tensors[name].is_variable


def _made(block: Block, node: Node) -> list[str]:
    """Variables are read and written in the file's order."""
    return [name for name in node.outputs if name not in block.inputs and not is_variable(block, name)]


def _at(block: Block, position: int, rule: str, name: str, problem: str, needs: str) -> Finding:
    message = f"{name} {problem}"
    op = block.nodes[position].op
    return Finding(rule, message, needs, here=message, tensors=(name,), op=op, site=Site(block.name, position))
