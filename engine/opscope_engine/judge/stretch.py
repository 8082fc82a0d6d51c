"""The part of a lowered graph that some tensors depend on."""

from collections.abc import Iterable
from functools import cached_property

from opscope_engine.execute.lowering import Lowering
from opscope_engine.opdef.operator import Operator


class Stretch:
    """The steps and operators that lead to some tensors, from the graph's inputs or from the `starts`."""

    def __init__(self, lowering: Lowering, addresses: Iterable[str], starts: Iterable[str] = ()) -> None:
        self.lowering = lowering
        self.ends = {address: lowering.tensors[address].value.index for address in addresses}
        reached, pending = set[int](), list(self.ends.values())
        stops = {lowering.tensors[address].value.index for address in starts} - set(pending)
        while pending:
            if (index := pending.pop()) not in reached and index not in stops:
                reached.add(index)
                pending += lowering.tape.steps[index].operands
        self.steps = sorted(reached)

    @cached_property
    def operators(self) -> list[Operator]:
        """Those that compute, in running order. Constants, branches and loops only hand values on."""
        owners = {self.lowering.tape.steps[index].owner for index in self.steps}
        return [o for o in self.lowering.operators if o.invocation in owners and o.arguments and not o.node.subgraphs]

    def depth(self, counted: Iterable[int]) -> int:
        """The most operators on one path that own one of the `counted` steps."""
        steps, depths = self.lowering.tape.steps, dict[int, int]()
        owners = {steps[index].owner for index in counted}
        for index in self.steps:
            owner = steps[index].owner
            entered = [
                depths.get(x, 0) + (owner in owners and steps[x].owner is not owner) for x in steps[index].operands
            ]
            depths[index] = max(entered, default=0)
        return max(depths.values())

    def midpoint(self, suspects: Iterable[Operator]) -> tuple[str, int] | None:
        """The tensor that depends on nearest to half of the suspects, and on how many of them."""
        bits = {operator.invocation: 1 << number for number, operator in enumerate(suspects)}
        steps, before = self.lowering.tape.steps, dict[int, int]()
        for index in self.steps:
            before[index] = bits.get(owner, 0) if (owner := steps[index].owner) else 0
            for operand in steps[index].operands:
                before[index] |= before.get(operand, 0)
        tensors = self.lowering.tensors.items()
        counts = [(address, before.get(each.value.index, 0).bit_count()) for address, each in tensors]
        inner = [(address, count) for address, count in counts if 0 < count < len(bits)]
        return min(inner, key=lambda candidate: abs(2 * candidate[1] - len(bits)), default=None)
