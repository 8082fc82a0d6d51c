"""Padding that repeats the tensor's own elements. Padding with one value is `layout.pad`."""

from collections.abc import Sequence
from enum import StrEnum

from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p


class Border(StrEnum):
    """Each comment shows abc with two cells on either side."""

    EDGE = "edge"  # aa abc cc
    REFLECT = "reflect"  # cb abc ba
    SYMMETRIC = "symmetric"  # ba abc cb

    def reach(self, size: int) -> int | None:
        """The widest padding that an axis of this size can supply, if there is a limit."""
        return {Border.EDGE: None if size else 0, Border.REFLECT: max(size - 1, 0), Border.SYMMETRIC: size}[self]


def extend(x: Value, widths: Sequence[Sequence[int]], border: Border) -> Value:
    """`widths` gives the cells before and after each axis. Beyond a mirror's reach, the last cell reached repeats."""
    for axis, (size, (before, after)) in enumerate(zip(x.shape, widths, strict=True)):
        if before or after:
            places = positions(x.tape, before + size + after) - before
            if border is not Border.EDGE:
                twice = int(border is Border.SYMMETRIC)
                mirrored = p.where(places < 0, -twice - places, 2 * (size - 1) + twice - places)
                places = p.where((places >= 0) & (places < size), places, mirrored)
            x = p.Take(axis)(x, places)
    return x


def positions(t: Tape, count: int) -> Value:
    """0, 1, ... count - 1 as int64. It is a running total, so that recording it costs nothing however long it is."""
    return p.cumulative_sum(t.constant(1).broadcast_to([count])) - 1
