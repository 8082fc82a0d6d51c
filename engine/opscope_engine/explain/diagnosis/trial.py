"""Runs a graph as a mistaken backend would, in NumPy, with rules and declared shapes not enforced."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from math import prod

from opscope_engine.execute.cut import Cut, cut
from opscope_engine.execute.lowering import Lowering, lower, with_quirks
from opscope_engine.explain.diagnosis.mistake import Mistake
from opscope_engine.ir.case import Node, Site
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.limits import Limit
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape import NotKnown, Step, Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Deviation

WORK = Limit("OPSCOPE_MAX_DIAGNOSIS_ELEMENTS", 1 << 30, "elements in a diagnosis")
# How a lowering refuses sizes and settings that its rules forbid, since a trial does not enforce those.
DOES_NOT_APPLY = (ValueError, IndexError, ZeroDivisionError, NotKnown, Unsupported)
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


class MeteredTape(Tape):
    """A tape that charges the steps it records and computes to a budget."""

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self.budget = budget

    def record(self, primitive: p.Primitive, operands: Sequence[Value]) -> Value:
        self.budget.spend(_STEP_OVERHEAD)
        return super().record(primitive, operands)

    def enforce_limits(self, indices: Iterable[int]) -> None:
        indices = list(indices)
        super().enforce_limits(indices)
        self.budget.spend(sum(_work(self.steps[index]) for index in indices))


def lower_mistaken(
    truth: Lowering, right: Callable[[str], Array | None], mistakes: Mapping[Site, Mistake], budget: Budget
) -> Lowering:
    """Only the operators that the mistakes can reach. Their other operands have their values from `right`."""
    by_node = {truth.graph.node(site): mistake for site, mistake in mistakes.items()}

    def hook(operator: Operator) -> list[Deviation]:
        mistake = by_node.get(operator.node)
        return with_quirks(operator) if mistake is None else [*_deviations(mistake), *with_quirks(operator)]

    part = _reached_part(truth, by_node)
    return lower(part.graph, part.inputs(right), MeteredTape(budget), hook=hook, enforce=False)


def _deviations(mistake: Mistake) -> list[Deviation]:
    narrow = mistake.ends_in
    if narrow is None:
        return [mistake]
    return [mistake, Deviation(result=lambda x: x.cast(narrow).cast(x.dtype) if x.dtype.is_float else x)]


def _reached_part(truth: Lowering, mistaken: Container[Node]) -> Cut:
    entry = truth.graph.entry
    if len(truth.graph.blocks) > 1 or any(tensor.is_variable for tensor in entry.tensors.values()):
        return Cut(truth.graph, "")
    reached: dict[str, None] = {}
    for node in (operator.node for operator in truth.operators):
        if node in mistaken or any(name in reached for name in node.operands):
            reached |= dict.fromkeys(node.outputs)
    return cut(truth, list(reached), given=entry.tensors)


def _work(step: Step) -> int:
    size, primitive = step.types.result.size, step.primitive
    if isinstance(primitive, p.Conv):
        weights, at_once = step.types.operands[1].shape, _PRODUCTS_TO_AN_ELEMENT if type(primitive) is p.Conv else 1
        taps = prod(weights[1:-1])
        return size * (taps + taps * weights[-1] // at_once) + taps * step.types.operands[0].size
    if isinstance(primitive, p.Pool):
        return size * prod(axis.kernel for axis in primitive.window)
    return max([size, *(operand.size for operand in step.types.operands)])
