"""Which operators may have caused the first wrong tensor, and which tensor would narrow them down."""

from collections.abc import Sequence
from typing import NamedTuple

from opscope_engine.ir.wording import listed
from opscope_engine.judge.given import judgeable
from opscope_engine.judge.layers import Layer
from opscope_engine.judge.report import Verdict
from opscope_engine.judge.stretch import Stretch

_MOST_NAMED = 4


class Suspects(NamedTuple):
    """The operators before `tensor`, back to the given ones. `midpoint` depends on `before_midpoint` of them."""

    tensor: str
    operators: tuple[str, ...]
    midpoint: str | None = None
    before_midpoint: int = 0

    @property
    def are_few(self) -> bool:
        return len(self.operators) <= _MOST_NAMED

    @property
    def advice(self) -> str:
        if self.midpoint is None:
            return ""
        return f"Dump {self.midpoint} next: it depends on {self.before_midpoint} of the {len(self.operators)}."

    def __str__(self) -> str:
        if len(self.operators) == 1:
            return f"{self.operators[0]} is the first operator to go wrong."
        names = f" ({listed(self.operators, 'or')})" if self.are_few else ""
        stretch = f"a stretch of {len(self.operators)} operators{names}"
        return f"The fault lies in {stretch} before {self.tensor}. {self.advice}".strip()


def suspects_of(layers: Sequence[Layer]) -> Suspects | None:
    """For the first layer that fails, or else the first that is unchecked."""
    doubtful = [layer for layer in layers if layer.part and layer.verdict is not Verdict.PASS]
    doubtful.sort(key=lambda layer: layer.verdict is not Verdict.FAIL)
    if not doubtful or (part := doubtful[0].part) is None:
        return None
    first, lowering = doubtful[0], judgeable(part)
    if first.is_handed_on:
        return Suspects(first.tensor, (first.op,))
    right = [layer.tensor for layer in layers if layer.part is part and layer.verdict is Verdict.PASS]
    stretch = Stretch(lowering, [first.tensor], starts=right)
    operators = stretch.operators
    # One fault lies before every tensor that it spoils. Where no operator does, there are several.
    for other in (layer for layer in doubtful[1:] if layer.part is part and layer.verdict is first.verdict):
        before = set(Stretch(lowering, [other.tensor]).operators)
        operators = [operator for operator in operators if operator in before] or operators
    names = tuple(operator.name for operator in operators) or (first.op,)
    return Suspects(first.tensor, names, *(stretch.midpoint(operators) or ()))
