"""Operands that are dropped, flipped, swapped or read in part."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import combinations
from operator import itemgetter
from typing import Any

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.suspect import Suspect, becoming, changing, remade
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, RARE, Kind, Mistake
from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.signature import OptionalOperand
from opscope_engine.tape.deviation import Change
from opscope_engine.tape.roles import Role

_ZERO_POINTS = (Role.INPUT_ZERO_POINT, Role.OUTPUT_ZERO_POINT)
_MOST_TO_SWAP = 5


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    if any(bias.any() for bias in suspect.values(Role.BIAS)):
        yield Mistake(Kind.OPERAND, "the bias is dropped", roles={Role.BIAS: remade(np.zeros_like)})
        for cause, change in (
            ("the bias is added twice", lambda bias: 2 * bias),
            ("the bias is subtracted", np.negative),
            ("the first bias serves every channel", partial(_all_like, 0)),
        ):
            yield Mistake(Kind.OPERAND, cause, prior=PLAUSIBLE, roles={Role.BIAS: remade(change)})
    for weight in suspect.players(Role.WEIGHT)[:1]:
        axes = tuple(axis for axis in range(1, weight.rank - 1) if weight.shape[axis] > 1)
        for flipped in dict.fromkeys([axes, *zip(axes)] if axes else []):
            detail = "" if flipped == axes else f"only along {'DHW'[flipped[0] - weight.rank + 1]}"
            roles = {Role.WEIGHT: remade(partial(np.flip, axis=flipped))}
            yield Mistake(Kind.OPERAND, "the kernel is flipped", detail, roles=roles)
    if any(scale.size > 1 for scale in suspect.players(Role.SCALE)):
        for place, name in ((0, "first"), (-1, "last")):
            cause, one = "per-channel scales are taken as one", remade(partial(_all_like, place))
            yield Mistake(Kind.OPERAND, cause, f"the {name}", roles={Role.SCALE: one})
            roles = dict.fromkeys((Role.SCALE, *_ZERO_POINTS), one)
            yield Mistake(Kind.OPERAND, cause, f"the {name}, and its zero point", roles=roles)
            for turn in range(2) if len(suspect.players(Role.SCALE)) == 2 else ():
                yield Mistake(Kind.OPERAND, cause, f"the {name}, in part", PLAUSIBLE, roles={(Role.SCALE, turn): one})
    yield from _by_slot(suspect)


def _by_slot(suspect: Suspect) -> Iterator[Mistake]:
    operator = suspect.operator
    single = [x for x in suspect.tensors if operator.bound[x.slot] is x]
    for a, b in combinations(single, 2):
        if a.dtype is b.dtype and (len(single) <= _MOST_TO_SWAP or (a.shape == b.shape and single.index(b) < 9)):
            slots: dict[str, Change] = {a.slot: itemgetter(b.slot), b.slot: itemgetter(a.slot)}
            yield Mistake(Kind.OPERAND, "two operands are swapped", f"{a.slot} and {b.slot}", slots=slots)
    for slot in dict.fromkeys(x.slot for x in suspect.tensors if x not in single):
        slots = {slot: partial(_in_reverse, slot)}
        yield Mistake(Kind.OPERAND, "two operands are swapped", f"{slot} in reverse", slots=slots)
    for x in single[1:]:
        if isinstance(operator.slots(operator.version)[x.slot], OptionalOperand) and len(single) <= _MOST_TO_SWAP:
            yield Mistake(Kind.OPERAND, f"the {x.slot} is dropped", prior=COMMON + 0.5, slots={x.slot: becoming(None)})
        if 1 < x.size < single[0].size:
            slots = {x.slot: changing(x.slot, partial(_all_like, 0))}
            yield Mistake(Kind.OPERAND, "one element of an operand serves for all", x.slot, RARE, slots=slots)


def _in_reverse(slot: str, bound: Mapping[str, Any]) -> Any:
    return bound[slot][::-1]


def _all_like(place: int, values: Array) -> Array:
    return np.full_like(values, values.flat[place])
