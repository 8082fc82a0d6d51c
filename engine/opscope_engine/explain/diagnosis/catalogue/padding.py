"""Padding that holds the wrong value, counts, or lies on the wrong side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.changes import (
    change_data,
)
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.window import Window
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Change
from opscope_engine.tape.formulas.borders import Border, extend
from opscope_engine.tape.roles import Role

Sides = Callable[[int, int], tuple[int, int]]

WRONG_SIDE = "the wrong side is padded"
_SIDES: dict[str, Sides] = {
    "before and after are exchanged": lambda before, after: (after, before),
    "all of it comes after": lambda before, after: (0, before + after),
    "all of it comes before": lambda before, after: (before + after, 0),
    "it is split evenly": lambda before, after: ((before + after) // 2, (before + after + 1) // 2),
}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    windows = suspect.players(Role.WINDOW)
    if suspect.players(Role.PADDING_FILL):
        yield from _fills(suspect, windows)
        for border in Border:
            cause = "padding repeats the input's own values"
            mistake = Mistake(Kind.PADDING, cause, border, UNUSUAL - 1, rewrite=partial(_pad_by_repeating, border))
            yield mistake
            if windows and suspect.players(Role.DIVISOR):
                roles = {Role.DIVISOR: _fill_with(prod(axis.kernel for axis in windows[0]))}
                yield replace(mistake, detail=f"{border}, and is counted in the average", roles=roles)
    for detail, sides in _SIDES.items():
        for window in windows[:1]:
            moved = [axis.name for axis in window if sides(axis.before, axis.after) != (axis.before, axis.after)]
            for names in [moved, *moved] if len(moved) > 1 else moved:
                where, prior = (f" along {names}", PLAUSIBLE) if len(names) < len(moved) else ("", COMMON)
                roles = {Role.WINDOW: partial(_move_window_padding, sides, names)}
                yield Mistake(Kind.PADDING, WRONG_SIDE, detail + where, prior, roles=roles)
        if not windows and suspect.players(Role.PADDING_FILL):
            yield Mistake(Kind.PADDING, WRONG_SIDE, detail, rewrite=partial(_move_padding, sides))


def _fills(suspect: Suspect, windows: list[Window]) -> Iterator[Mistake]:
    """An average has its zero point taken off before it is padded, or never."""
    fills, quantization = suspect.values(Role.PADDING_FILL), suspect.tensors[0].tensor.quantization
    taken_off = suspect.values(Role.INPUT_ZERO_POINT) if suspect.players(Role.DIVISOR) else []
    zero_point = quantization.zero_point if quantization else 0
    stored_zero = -int(taken_off[0]) if taken_off else 0
    has_zero_point = zero_point or any(zero.any() for zero in suspect.values(Role.INPUT_ZERO_POINT))
    if fills[-1] != stored_zero:
        cause = "padding is filled with 0"
        if has_zero_point and not _selects(suspect):
            cause += " and not the zero point"
        yield Mistake(Kind.PADDING, cause, roles={Role.PADDING_FILL: _fill_with(stored_zero)})
        if len(fills) > 1:
            yield Mistake(Kind.PADDING, cause, roles={(Role.PADDING_FILL, len(fills) - 1): _fill_with(stored_zero)})
    if zero_point and fills[-1] != zero_point:
        yield Mistake(
            Kind.PADDING, "padding is filled with the zero point", roles={Role.PADDING_FILL: _fill_with(zero_point)}
        )
    if windows and suspect.players(Role.DIVISOR):
        cells = _fill_with(prod(axis.kernel for axis in windows[0]))
        for fill in dict.fromkeys([zero_point, 0, stored_zero]):
            detail = "" if fill == zero_point else "as a stored 0, not as the zero point"
            roles = {Role.DIVISOR: cells, Role.PADDING_FILL: _fill_with(fill)}
            yield Mistake(Kind.PADDING, "padding is counted in the average", detail, roles=roles)


def _selects(suspect: Suspect) -> bool:
    return any(isinstance(step.primitive, p.Pool) and step.primitive.combine.selects for step in suspect.steps)


def _fill_with(value: int) -> Change:
    return change_data(lambda old: np.full_like(old, value))


def _move_window_padding(sides: Sides, names: Sequence[str], window: Window) -> Window:
    pads = [sides(axis.before, axis.after) if axis.name in names else (axis.before, axis.after) for axis in window]
    return tuple(replace(axis, before=before, after=after) for axis, (before, after) in zip(window, pads, strict=True))


def _move_padding(sides: Sides, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    return p.Pad(tuple(sides(*pair) for pair in primitive.widths))(*operands) if isinstance(primitive, p.Pad) else None


def _pad_by_repeating(border: Border, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    return extend(operands[0], primitive.widths, border) if isinstance(primitive, p.Pad) else None
