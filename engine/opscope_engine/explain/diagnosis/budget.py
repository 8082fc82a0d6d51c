"""How much work a diagnosis may do. It counts elements and not time, so that every machine gives the same answer."""

from math import prod

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.limits import Limit
from opscope_engine.tape import Step
from opscope_engine.tape import primitives as p

WORK = Limit("OPSCOPE_MAX_DIAGNOSIS_ELEMENTS", 1 << 30, "elements in a diagnosis")
# What a call into NumPy and the Python round it cost whatever the size, in elements.
OVERHEAD = 3_200
_PRODUCTS_TO_AN_ELEMENT = 16
_FEWEST_PASSES = 256
_STEPS_FOR_FULL_WORK, _LEAST_SHARE, _OPERATORS_IN_A_NETWORK = 150, 0.55, 8


class Exhausted(Exception):
    """A trial needs more work than is left."""


class Budget:
    """The work that is left, starting from a share of the limit."""

    def __init__(self, share: float = 1) -> None:
        self.left = int(WORK.value * share)

    def spend(self, elements: int) -> None:
        if elements > self.left:
            raise Exhausted
        self.left -= elements


def is_huge(size: int) -> bool:
    """Whether the limit allows too few trials on a tensor to be worth the memory that they take."""
    return size > WORK.value // _FEWEST_PASSES


def share_for(lowering: Lowering) -> float:
    """Of the limit. Only a network or a recurrent operator gets more than the least, by its number of steps."""
    steps = lowering.tape.steps
    products = sum(type(step.primitive) is p.Conv for step in steps)
    is_long = (
        products > 1 or sum(bool(operator.arguments) for operator in lowering.operators) >= _OPERATORS_IN_A_NETWORK
    )
    return min(max(is_long * len(steps) / _STEPS_FOR_FULL_WORK, _LEAST_SHARE), 1)


def work_of(step: Step) -> int:
    size, primitive = step.types.result.size, step.primitive
    if type(primitive) is p.Conv:
        weights = step.types.operands[1].shape
        each_tap = size + size * weights[-1] // _PRODUCTS_TO_AN_ELEMENT + step.types.operands[0].size
        return prod(weights[1:-1]) * (2 * OVERHEAD + each_tap) + 8 * OVERHEAD
    if type(primitive) is p.Pool:
        return (OVERHEAD + step.types.operands[0].size) * sum(axis.kernel for axis in primitive.window)
    if primitive is p.identity or type(primitive) in (p.Reshape, p.Transpose, p.Slice):
        return OVERHEAD
    elements = max([size, *(operand.size for operand in step.types.operands)])
    is_slow = type(primitive) in (p.Cast, p.Rescale) or (primitive and not primitive.is_exact)
    return (3 if is_slow else 1) * (OVERHEAD + elements)
