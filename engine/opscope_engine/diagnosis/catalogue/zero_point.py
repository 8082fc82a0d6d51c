"""Zero points ignored, negated, swapped or extended with the wrong sign."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from opscope_engine.diagnosis.catalogue.suspect import Suspect, integers
from opscope_engine.diagnosis.mistake import COMMON, PLAUSIBLE, TELLING, Kind, Mistake
from opscope_engine.dtypes import Array
from opscope_engine.roles import Role

_ROLES = (Role.INPUT_ZERO_POINT, Role.WEIGHT_ZERO_POINT, Role.OUTPUT_ZERO_POINT)
_ORDINALS = ("first", "second", "third", "fourth")


class ZeroPoint(NamedTuple):
    name: str
    key: tuple[Role, int]
    value: Array


def _sign_extended(zero: Array) -> Array:
    return np.select([zero >> 7 == 1, zero >> 15 == 1], [zero - (1 << 8), zero - (1 << 16)], zero)


_CHANGES = (
    ("ignored", np.zeros_like, COMMON),
    ("negated", np.negative, COMMON),
    ("sign-extended", _sign_extended, TELLING),
    ("read as unsigned", lambda zero: np.where(zero < 0, zero & 0xFF, zero), COMMON),
)


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for mistake in _mistakes(list(_zero_points(suspect))):
        yield mistake
        if suspect.players(Role.WEIGHT) and (fills := suspect.values(Role.PADDING_FILL)):
            roles = {**mistake.roles, Role.PADDING_FILL: integers(fills[0])}
            yield replace(mistake, detail="padding still holds the right one", doubt=PLAUSIBLE, roles=roles)


def _zero_points(suspect: Suspect) -> Iterator[ZeroPoint]:
    for role in _ROLES:
        values = suspect.values(role) if all(x.dtype.is_integer for x in suspect.players(role)) else []
        for turn, (ordinal, value) in enumerate(zip(_ORDINALS, values, strict=False)):
            yield ZeroPoint(f"{ordinal} {role}" if len(values) > 1 else str(role), (role, turn), value.astype(np.int64))


def _mistakes(zero_points: list[ZeroPoint]) -> Iterator[Mistake]:
    for verb, change, doubt in _CHANGES:
        changed = [zero for zero in zero_points if (change(zero.value) != zero.value).any()]
        for zero in changed:
            roles = {zero.key: integers(change(zero.value))}
            yield Mistake(Kind.ZERO_POINT, f"the {zero.name} is {verb}", doubt=doubt, roles=roles)
        of_operands = [zero for zero in changed if zero.key[0] is not Role.OUTPUT_ZERO_POINT]
        for name, group in (("every zero point", changed), ("each operand's zero point", of_operands)):
            if len(group) > 1 and (group is changed or len(group) < len(changed)):
                roles = {zero.key: integers(change(zero.value)) for zero in group}
                yield Mistake(Kind.ZERO_POINT, f"{name} is {verb}", doubt=doubt, roles=roles)
    for a, b in combinations(zero_points, 2):
        if not np.array_equal(a.value, b.value):
            cause = f"the {a.name} and the {b.name} are swapped"
            yield Mistake(Kind.ZERO_POINT, cause, roles={a.key: integers(b.value), b.key: integers(a.value)})
            for used, lost in ((a, b), (b, a)):
                cause = f"the {used.name} also serves as the {lost.name}"
                yield Mistake(Kind.ZERO_POINT, cause, doubt=PLAUSIBLE, roles={lost.key: integers(used.value)})
