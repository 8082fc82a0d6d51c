"""Mistakes that real backends are known to make. Each gives a good name and a prior to a change of roles or slots.

None of them names an operator: they go by its roles, primitives, attributes and operands.
"""

from collections.abc import Iterator

from opscope_engine.explain.diagnosis.catalogue import (
    attribute,
    block_scaling,
    coordinates,
    nan,
    operand,
    overflow,
    padding,
    rounding,
    zero_point,
)
from opscope_engine.explain.diagnosis.mistake import Mistake
from opscope_engine.explain.diagnosis.suspect import Suspect

# Where two mistakes are equally likely and give the same values, the earlier kind is the more specific.
_KINDS = (padding, zero_point, rounding, overflow, nan, coordinates, block_scaling, operand, attribute)


def known_mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for kind in _KINDS:
        yield from kind.mistakes(suspect)
