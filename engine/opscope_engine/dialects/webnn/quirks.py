"""What the web-platform-tests expect against the WebNN specification."""

import math

from opscope_engine.dialects.webnn.activations import Clamp
from opscope_engine.dialects.webnn.base import webnn
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape.deviation import Change, Deviation


@webnn.quirk("truncated-bounds", "truncates a fractional bound on integers instead of rounding it")
def truncated_bounds(operator: Operator) -> Deviation | None:
    if not isinstance(operator, Clamp) or operator.input.dtype.is_float:
        return None
    bounds = {"minValue": operator.minValue, "maxValue": operator.maxValue}
    fractional = [name for name, bound in bounds.items() if isinstance(bound, float) and 0 < bound % 1 < 1]
    return Deviation(slots={name: _truncation_of(name) for name in fractional}) if fractional else None


def _truncation_of(slot: str) -> Change:
    return lambda bound: math.trunc(bound[slot])
