"""What a diagnosis lays over every lowering: steps that a backend takes one by one are spelled out."""

from collections.abc import Sequence

import numpy as np

from opscope_engine.ir.dtypes import INT64
from opscope_engine.ir.window import Window
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Deviation
from opscope_engine.tape.primitives import Rounding
from opscope_engine.tape.primitives.elementwise import Elementwise
from opscope_engine.tape.roles import Role


def _spell_out_scaling(primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    """A backend scales by a product, a rounding term and a shift, and may get any one of them wrong."""
    if not isinstance(primitive, p.Rescale) or primitive.rounding not in (Rounding.NEAREST_UP, Rounding.DOUBLE):
        return None
    value, multiplier, shift = (x.cast(INT64) for x in operands)
    shift = _held_shift(shift)
    term = _double_term(value, shift) if primitive.rounding is Rounding.DOUBLE else _single_term(shift)
    return (value * multiplier + term) >> shift


def _refuse_a_window_that_cannot_step(window: Window) -> Window:
    if not all(axis.can_step for axis in window):
        raise ValueError("a kernel, a stride or a dilation is below 1")
    return window


class Derived(Elementwise, frozen=True):
    """A part of a step that is spelled out for a diagnosis. Its formula is only a name, and it is never mutated."""


_held_shift = Derived("shift", lambda shift: np.clip(shift, 1, 62), "")
_single_term = Derived("rounding term", lambda shift: 1 << shift - 1, "")
_double_term = Derived(
    "rounding term", lambda x, shift: (1 << shift - 1) + (shift > 31) * np.where(x < 0, -1 << 30, 1 << 30), ""
)
SPELLED_OUT = Deviation(rewrite=_spell_out_scaling, roles={Role.WINDOW: _refuse_a_window_that_cannot_step})
