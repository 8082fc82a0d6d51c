"""Zero points ignored, negated, swapped or extended with the wrong sign."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from operator import add
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.changes import (
    replace_with_integers,
)
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, TELLING, Kind, Mistake
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.case import Quantization
from opscope_engine.ir.dtypes import Array
from opscope_engine.tape.roles import Role

_ROLES = (Role.INPUT_ZERO_POINT, Role.WEIGHT_ZERO_POINT, Role.OUTPUT_ZERO_POINT)
_ORDINALS = ("first", "second", "third", "fourth")


class ZeroPoint(NamedTuple):
    name: str
    key: tuple[Role, int]
    value: Array


def _sign_extend(zero: Array) -> Array:
    return np.select([zero >> 7 == 1, zero >> 15 == 1], [zero - (1 << 8), zero - (1 << 16)], zero)


_CHANGES = (
    ("ignored", np.zeros_like, COMMON),
    ("negated", np.negative, COMMON),
    ("sign-extended", _sign_extend, TELLING),
    ("read as unsigned", lambda zero: np.where(zero < 0, zero & 0xFF, zero), COMMON),
)


class Misuse(NamedTuple):
    """`values` has what takes each zero point's place."""

    cause: str
    values: dict[tuple[Role, int], Array]
    prior: float = COMMON
    is_never_alone: bool = False


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    if suspect.players(Role.CLAMP) and (quantization := suspect.operator.outputs[0].tensor.quantization):
        yield from _bounds_on_another_scale(suspect, quantization)
    for cause, values, prior, is_never_alone in _misuses(list(_zero_points(suspect))):
        roles = {key: replace_with_integers(value) for key, value in values.items()}
        mistake = Mistake(Kind.ZERO_POINT, cause, prior=prior, roles=roles, is_never_alone=is_never_alone)
        yield mistake
        if suspect.players(Role.WEIGHT) and (fills := suspect.values(Role.PADDING_FILL)):
            padded = {**mistake.roles, Role.PADDING_FILL: replace_with_integers(fills[0])}
            yield replace(mistake, detail="padding still holds the right one", prior=PLAUSIBLE, roles=padded)
        if (zero := values.get((Role.OUTPUT_ZERO_POINT, 0))) is not None and suspect.players(Role.CLAMP):
            step = int(zero.flat[0]) - int(suspect.values(Role.OUTPUT_ZERO_POINT)[0].flat[0])
            moved = partial(_change_bounds, partial(add, step))
            yield replace(mistake, detail="in the activation's limits too", roles={**mistake.roles, Role.CLAMP: moved})


def _bounds_on_another_scale(suspect: Suspect, own: Quantization) -> Iterator[Mistake]:
    """A clamp that comes before the output's zero point is on real numbers, and any other on stored ones."""
    played = [role for role, _ in suspect.operator.invocation.roles]
    is_real = Role.OUTPUT_ZERO_POINT in played[played.index(Role.CLAMP) :]

    def convert(scale: float, zero: int, bound: float) -> float:
        stored = round((bound if is_real else (bound - own.zero_point) * own.scales[0]) / scale) + zero
        return (stored - own.zero_point) * own.scales[0] if is_real else stored

    scales = {"are not quantised": (1.0, 0), "lack the zero point": (own.scales[0], 0)}
    scales["lack the scale"] = 1.0, own.zero_point
    if source := suspect.tensors[0].tensor.quantization:
        scales["are quantised as the input is"] = source.scales[0], source.zero_point
    for words, (scale, zero) in scales.items():
        roles = {Role.CLAMP: partial(_change_bounds, partial(convert, scale, zero))}
        yield Mistake(Kind.ZERO_POINT, f"the activation's bounds {words}", "", PLAUSIBLE, roles=roles)


def _change_bounds(change: Callable[[float], float], bounds: tuple[float | None, ...]) -> tuple[float | None, ...]:
    return tuple(None if bound is None else change(bound) for bound in bounds)


def _zero_points(suspect: Suspect) -> Iterator[ZeroPoint]:
    for role in _ROLES:
        values = suspect.values(role) if all(x.dtype.is_integer for x in suspect.players(role)) else []
        for turn, (ordinal, value) in enumerate(zip(_ORDINALS, values, strict=False)):
            yield ZeroPoint(f"{ordinal} {role}" if len(values) > 1 else str(role), (role, turn), value.astype(np.int64))


def _misuses(zero_points: list[ZeroPoint]) -> Iterator[Misuse]:
    for verb, change, prior in _CHANGES:
        changed = [zero for zero in zero_points if (change(zero.value) != zero.value).any()]
        for zero in changed:
            yield Misuse(f"the {zero.name} is {verb}", {zero.key: change(zero.value)}, prior)
        if every := {zero.key: change(zero.value) for zero in changed}:
            yield Misuse(f"every zero point is {verb}", every, prior, is_never_alone=len(every) == 1)
        of_operands = {key: value for key, value in every.items() if key[0] is not Role.OUTPUT_ZERO_POINT}
        if 1 < len(of_operands) < len(every):
            yield Misuse(f"each operand's zero point is {verb}", of_operands, prior)
    for a, b in combinations(zero_points, 2):
        if not np.array_equal(a.value, b.value):
            yield Misuse(f"the {a.name} and the {b.name} are swapped", {a.key: b.value, b.key: a.value})
            if b.key[0] is Role.OUTPUT_ZERO_POINT and a.key[0] is Role.INPUT_ZERO_POINT:
                cause = f"the {b.name} is added before the scaling, and not after it"
                yield Misuse(cause, {a.key: a.value - b.value, b.key: 0 * b.value}, PLAUSIBLE + 0.5)
            for used, lost in ((a, b), (b, a)):
                yield Misuse(f"the {used.name} also serves as the {lost.name}", {lost.key: used.value}, PLAUSIBLE)
