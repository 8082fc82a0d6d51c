"""What goes wrong in real backends. Each module is one kind, and lists the mistakes that an operator can make.

None of them names an operator: they go by its roles, primitives, attributes and operands.
"""

from collections.abc import Iterator

from opscope_engine.explain.diagnosis.catalogue import (
    attribute,
    coordinates,
    layout,
    nan,
    operand,
    overflow,
    padding,
    precision,
    rounding,
    unwritten,
    zero_point,
)
from opscope_engine.explain.diagnosis.catalogue.suspect import Suspect
from opscope_engine.explain.diagnosis.mistake import Mistake
from opscope_engine.opdef.operator import Operator

# Where two mistakes are equally likely and give the same values, the earlier kind is the more specific.
KINDS = (zero_point, rounding, overflow, padding, nan, coordinates, operand, attribute, precision, layout, unwritten)


def mistakes_of(operator: Operator, *, is_observed: bool = False) -> Iterator[Mistake]:
    """If its result `is_observed`, mistakes in storing that are left to be fitted."""
    suspect = Suspect(operator, is_observed)
    for kind in KINDS:
        yield from kind.mistakes(suspect)
