"""Runs a graph as a mistaken backend would, in NumPy, with rules and declared shapes not enforced."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from typing import TypeVar

from opscope_engine.execute.lowering import Lowering
from opscope_engine.explain.diagnosis.mistake import Mistake
from opscope_engine.ir.case import Block, Site, Tensor
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.limits import Limit
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape import Step, Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

T = TypeVar("T")

WORK = Limit("OPSCOPE_MAX_DIAGNOSIS_ELEMENTS", 1 << 30, "elements in a diagnosis")
# What recording and running a step costs whatever its size, in elements.
_STEP_OVERHEAD = 10_000
_PRODUCTS_TO_AN_ELEMENT = 16


class Exhausted(Exception):
    """A trial needs more work than is left."""


class Budget:
    """Counts work and not time, so that a diagnosis is the same on every machine."""

    def __init__(self) -> None:
        self.left = WORK.value

    def spend(self, elements: int) -> None:
        if elements > self.left:
            raise Exhausted
        self.left -= elements


class MistakenTape(Tape):
    """Records the current operator with its `mistake`."""

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self.budget = budget
        self.mistake: Mistake | None = None

    def role(self, role: Role, player: T) -> T:
        if self.mistake and self.owner:
            turn = sum(played is role for played, _ in self.owner.roles)
            if change := self.mistake.roles.get((role, turn)) or self.mistake.roles.get(role):
                player = self.faithfully(lambda: change(player))
        return super().role(role, player)

    def record(self, primitive: p.Primitive, operands: Sequence[Value]) -> Value:
        self.budget.spend(_STEP_OVERHEAD)
        rewrite = self.mistake and self.mistake.rewrite
        rewritten = self.faithfully(lambda: rewrite(primitive, operands)) if rewrite else None
        return super().record(primitive, operands) if rewritten is None else rewritten

    def faithfully(self, record: Callable[[], T]) -> T:
        """The steps that make up a mistake are not subject to it."""
        mistake, self.mistake = self.mistake, None
        recorded = record()
        self.mistake = mistake
        return recorded

    def enforce_limits(self, indices: Iterable[int]) -> None:
        indices = list(indices)
        super().enforce_limits(indices)
        self.budget.spend(sum(_work(self.steps[index]) for index in indices))


class Trial(Lowering):
    """Whatever the mistakes cannot reach is not computed again, but has its values from `right`."""

    def __init__(
        self, truth: Lowering, right: Callable[[str], Array], mistakes: Mapping[Site, Mistake], budget: Budget
    ) -> None:
        self._tape = MistakenTape(budget)
        super().__init__(truth.graph, self._tape, enforce=False)
        self.truth, self.right, self.mistakes = truth, right, mistakes
        self._reached: set[str] = set()
        self._walk_graph({})

    def _leaves(self, block: Block, inputs: Mapping[str, Array]) -> dict[str, Value | None]:
        return {name: self._unchanged(block.tensors[name]) for name in block.inputs if name in block.tensors}

    def _unchanged(self, tensor: Tensor) -> Value | None:
        placed = self.truth.tensors.get(tensor.name)
        if placed is None or not placed.value.is_known:
            return None
        return self.tape.leaf(placed.value.type, self.right(tensor.name))

    def _visit(self, block: Block, position: int, values: dict[str, Value | None]) -> None:
        node = block.nodes[position]
        is_plain = block is self.graph.entry and not node.subgraphs and not self.truth.variables
        if is_plain and Site(block.name, position) not in self.mistakes and self._reached.isdisjoint(node.operands):
            for name in node.outputs:
                self._place(block, values, name, self._unchanged(block.tensors[name]))
        else:
            self._reached.update(node.outputs)
            super()._visit(block, position, values)

    def _lower(self, operator: Operator) -> list[Value]:
        mistake = self.mistakes.get(operator.invocation.site)
        if mistake is None:
            return super()._lower(operator)
        changed = {slot: change(operator.bound) for slot, change in mistake.slots.items()}
        operator.bound |= changed
        operator.arguments = [
            changed[x.slot] if isinstance(changed.get(x.slot), Value) else x for x in operator.arguments
        ]
        self._tape.mistake = mistake
        try:
            results = super()._lower(operator)
        finally:
            self._tape.mistake = None
        results = list(map(mistake.result, results)) if mistake.result else results
        return [x.cast(mistake.ends_in).cast(x.dtype) if mistake.ends_in and x.dtype.is_float else x for x in results]


def _work(step: Step) -> int:
    size, primitive = step.types.result.size, step.primitive
    if isinstance(primitive, p.Conv):
        weights, at_once = step.types.operands[1].shape, _PRODUCTS_TO_AN_ELEMENT if type(primitive) is p.Conv else 1
        taps = prod(weights[1:-1])
        return size * (taps + taps * weights[-1] // at_once) + taps * step.types.operands[0].size
    if isinstance(primitive, p.Pool):
        return size * prod(axis.kernel for axis in primitive.window)
    return max([size, *(operand.size for operand in step.types.operands)])
