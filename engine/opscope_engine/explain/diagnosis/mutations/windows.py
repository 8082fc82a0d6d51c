"""Mutations of a sliding window's geometry, however the dialect spells it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from opscope_engine.explain.diagnosis.budget import work_of
from opscope_engine.explain.diagnosis.catalogue.changes import change_data
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import Computation
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.window import Window, WindowAxis
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Change
from opscope_engine.tape.roles import Role

Move = Callable[[Window], Window]
_FIELDS = {"padding": ("before", "after"), "stride": ("stride",), "dilation": ("dilation",)}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for right in suspect.players(Role.WINDOW)[:1]:
        for kind, cause, detail, prior, move in _moves(right):
            if move(right) != right:
                for refit in (keep_positions, keep_spread) if suspect.uses(p.Conv) else (keep_positions,):
                    roles = {Role.WINDOW: partial(_move_and_refit, move, refit)}
                    yield Mistake(kind, cause, detail, prior, roles=roles)
        yield from _the_other_convolution(suspect)
        is_strided = any(axis.stride > 1 for axis in right)
        for target in (
            target for target in suspect.targets if isinstance(target.step.primitive, p.Conv) and is_strided
        ):
            for order in (1, -1):
                cause, steps = (
                    "where kernels overlap, one overwrites the others",
                    {target.place: partial(_overwrite, order)},
                )
                yield Mistake(Kind.INDEX, cause, "", UNUSUAL, steps=steps)
        for cause, change in _PADDINGS.items():
            roles = {Role.WINDOW: partial(_pad_both_sides, change)}
            yield Mistake(Kind.PADDING, cause, "and the output's size follows", PLAUSIBLE + 0.5, roles=roles)


def _the_other_convolution(suspect: Suspect) -> Iterator[Mistake]:
    """With a stride of 1, gathering and scattering differ in the kernel's direction and in what padding means."""
    cause, move = "it gathers where it should scatter, or the reverse", partial(_pad_before, _complement)
    flip = change_data(lambda weight: np.flip(weight, tuple(range(1, weight.ndim - 1))))
    for refit in (keep_positions, keep_spread) if suspect.uses(p.Conv) else ():
        roles: dict[Role, Change] = {Role.WINDOW: partial(_move_and_refit, move, refit), Role.WEIGHT: flip}
        yield Mistake(Kind.INDEX, cause, "a convolution and a transposed one are confused", PLAUSIBLE + 1, roles=roles)


def _overwrite(order: int, c: Computation) -> Array:
    """Each result keeps what one kernel cell gives it: the last that meets the input, and not padding."""
    (x, weight, x_zero, weight_zero), result = c.operands, np.zeros(c.shape)
    for cell in list(np.ndindex(weight.shape[1:-1]))[::order]:
        c.recording.budget.spend(work_of(c.step))
        alone = np.full_like(weight, weight_zero)
        alone[:, *cell] = weight[:, *cell]
        part = c.on(x, alone, x_zero, weight_zero)
        result = np.where(part != 0, part, result)
    return result


def _complement(axis: WindowAxis) -> int:
    return axis.extent - 1 - axis.before


def keep_positions(right: Window, window: Window) -> Window:
    """A backend that loops over the declared output pads or crops the input's end to suit."""
    return tuple(
        replace(axis, after=axis.after - axis.travel + (model.positions - 1) * axis.stride)
        for axis, model in zip(window, right, strict=True)
    )


def keep_spread(right: Window, window: Window) -> Window:
    """The same, where the window steps through the output."""

    def spread(axis: WindowAxis) -> int:
        return (axis.size - 1) * axis.stride + axis.extent - axis.before - axis.after

    return tuple(replace(a, after=a.after + spread(a) - spread(model)) for a, model in zip(window, right, strict=True))


def _moves(right: Window) -> Iterator[tuple[Kind, str, str, float, Move]]:
    for name, fields in _FIELDS.items() if len(right) > 1 else ():
        yield Kind.LAYOUT, "height and width are swapped", f"in the {name}", PLAUSIBLE + 0.25, partial(_swap, fields)
        for used, lost in ((-2, -1), (-1, -2)):
            cause = f"the {name} along {right[used].name} also serves along {right[lost].name}"
            yield Kind.ATTRIBUTE, cause, "", PLAUSIBLE + 0.5, partial(_borrow, fields, used, lost)
    for cause, change in _PADDINGS.items():
        yield Kind.PADDING, cause, "", PLAUSIBLE + 0.5, partial(_pad_before, change)
    far = [tuple(n for _ in right[-2:]) for n in (3, -3, 4, -4)]
    for shifts in (*product((0, 1, -1, 2, -2), repeat=min(len(right), 2)), *far):
        moves = zip(right[-2:], shifts, strict=True)
        detail = " and ".join(f"{abs(n)} {'early' if n > 0 else 'late'} along {axis.name}" for axis, n in moves if n)
        prior = UNUSUAL - 1 + sum(map(abs, shifts)) / 4
        yield Kind.PADDING, "the windows start in the wrong place", detail, prior, partial(_shift, shifts)


_PADDINGS: dict[str, Callable[[WindowAxis], int]] = {
    "padding is ignored": lambda axis: 0,
    "the padding is taken as half the kernel": lambda axis: axis.extent // 2,
    "the padding is worked out without the dilation": lambda axis: replace(axis, dilation=1).padded_to_same().before,
    "the padding is applied twice": lambda axis: 2 * axis.before,
    "the padding is taken as the kernel less 1, less the padding": _complement,
    "the padding has the wrong sign": lambda axis: -axis.before,
}


def _move_and_refit(move: Move, refit: Callable[[Window, Window], Window], window: Window) -> Window:
    return refit(window, move(window))


def _borrow(fields: tuple[str, ...], used: int, lost: int, window: Window) -> Window:
    axes = list(window)
    axes[lost] = replace(window[lost], **{field: getattr(window[used], field) for field in fields})
    return tuple(axes)


def _swap(fields: tuple[str, ...], window: Window) -> Window:
    return (*_borrow(fields, -1, -2, window)[:-1], _borrow(fields, -2, -1, window)[-1])


def _pad_before(change: Callable[[WindowAxis], int], window: Window) -> Window:
    return tuple(replace(axis, before=change(axis)) for axis in window)


def _pad_both_sides(change: Callable[[WindowAxis], int], window: Window) -> Window:
    return tuple(replace(axis, before=change(axis), after=change(axis)) for axis in window)


def _shift(shifts: tuple[int, ...], window: Window) -> Window:
    moved = (replace(axis, before=axis.before + n) for axis, n in zip(window[-2:], shifts, strict=True))
    return (*window[:-2], *moved)
