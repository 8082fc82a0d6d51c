"""Operands that are dropped, flipped, swapped, or taken in another's scale."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.changes import change_data, replace_with
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import with_slots
from opscope_engine.explain.diagnosis.suspect import Suspect, the
from opscope_engine.explain.diagnosis.trial import broken_rules
from opscope_engine.ir.case import Quantization
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.ports import Argument, Output, Port
from opscope_engine.opdef.signature import OptionalOperand
from opscope_engine.tape.deviation import Change
from opscope_engine.tape.roles import Role

_ZERO_POINTS = (Role.INPUT_ZERO_POINT, Role.OUTPUT_ZERO_POINT)
_MOST_TO_SWAP = 5


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    yield from _by_role(suspect)
    yield from _by_slot(suspect)
    yield from _in_another_scale(suspect)


def _by_role(suspect: Suspect) -> Iterator[Mistake]:
    if any(bias.any() for bias in suspect.values(Role.BIAS)):
        yield Mistake(Kind.OPERAND, "the bias is dropped", roles={Role.BIAS: change_data(np.zeros_like)})
        for cause, change in (
            ("the bias is added twice", lambda bias: 2 * bias),
            ("the bias is subtracted", np.negative),
            ("the first bias serves every channel", partial(_all_like, 0)),
        ):
            yield Mistake(Kind.OPERAND, cause, prior=PLAUSIBLE, roles={Role.BIAS: change_data(change)})
    for weight in suspect.players(Role.WEIGHT)[:1]:
        axes = tuple(axis for axis in range(1, weight.rank - 1) if weight.shape[axis] > 1)
        for flipped in dict.fromkeys([axes, *zip(axes)] if axes else []):
            detail = "" if flipped == axes else f"only along {'DHW'[flipped[0] - weight.rank + 1]}"
            roles = {Role.WEIGHT: change_data(partial(np.flip, axis=flipped))}
            yield Mistake(Kind.OPERAND, "the kernel is flipped", detail, roles=roles)
    scales = suspect.players(Role.SCALE)
    for place, name in ((0, "first"), (-1, "last")) if any(scale.size > 1 for scale in scales) else ():
        cause, one = "per-channel scales are taken as one", change_data(partial(_all_like, place))
        yield Mistake(Kind.OPERAND, cause, f"the {name}", roles={Role.SCALE: one})
        with_zero_points = dict.fromkeys((Role.SCALE, *_ZERO_POINTS), one)
        yield Mistake(Kind.OPERAND, cause, f"the {name}, and its zero point", roles=with_zero_points)
        for turn in range(2) if len(scales) == 2 else ():
            yield Mistake(Kind.OPERAND, cause, f"the {name}, in part", PLAUSIBLE, roles={(Role.SCALE, turn): one})


def _by_slot(suspect: Suspect) -> Iterator[Mistake]:
    operator = suspect.operator
    single = [x for x in suspect.tensors if operator.bound[x.slot] is x]
    for a, b in combinations(single, 2):
        if a.dtype is b.dtype and (len(single) <= _MOST_TO_SWAP or (a.shape == b.shape and single.index(b) < 9)):
            slots = {a.slot: _operand_from(b.slot, a.slot), b.slot: _operand_from(a.slot, b.slot)}
            if a.shape == b.shape or not broken_rules(with_slots(operator, slots)):
                yield Mistake(Kind.OPERAND, "two operands are swapped", f"{a.slot} and {b.slot}", slots=slots)
            for used, lost in ((a, b), (b, a)) if a.shape == b.shape else ():
                cause = f"{used.slot} is read in place of {lost.slot}"
                yield Mistake(
                    Kind.OPERAND, cause, "", PLAUSIBLE + 1.5, slots={lost.slot: _operand_from(used.slot, lost.slot)}
                )
    for slot in dict.fromkeys(x.slot for x in suspect.tensors if x not in single):
        yield Mistake(Kind.OPERAND, "two operands are swapped", f"{slot} in reverse", slots={slot: _reverse(slot)})
    slots_by_name = operator.slots(operator.version)
    optional = [x.slot for x in single[1:] if isinstance(slots_by_name[x.slot], OptionalOperand)]
    for dropped in (*zip(optional), *(combinations(optional, 2) if len(optional) <= _MOST_TO_SWAP else ())):
        slots = dict.fromkeys(dropped, replace_with(None))
        cause = f"{listed(map(the, dropped))} {'is' if len(dropped) == 1 else 'are'} dropped"
        is_legal = partial(lambda slots: not broken_rules(with_slots(operator, slots)), slots)
        yield Mistake(Kind.OPERAND, cause, "", COMMON + len(dropped) / 2, slots=slots, is_legal=is_legal)
    yield from _sets_confused(single)


def _sets_confused(operands: Sequence[Argument]) -> Iterator[Mistake]:
    """Slots such as fw_weights and bw_weights make up sets, of which one may be used for another."""
    sets = defaultdict[str, dict[str, Argument]](dict)
    for x in operands:
        prefix, _, rest = x.slot.partition("_")
        sets[prefix][rest] = x
    for (used, sources), (lost, targets) in permutations(sets.items(), 2):
        pairs = [(sources[rest], x) for rest, x in targets.items() if rest in sources and sources[rest].type == x.type]
        if len(pairs) > 1:
            slots = {b.slot: _operand_from(a.slot, b.slot) for a, b in pairs if not b.tensor.is_variable}
            yield Mistake(
                Kind.OPERAND, f"the {used} operands also serve as the {lost} ones", "", PLAUSIBLE, slots=slots
            )


def _in_another_scale(suspect: Suspect) -> Iterator[Mistake]:
    ports = [port for port in suspect.operator.ports if (q := port.tensor.quantization) and q.axis is None]
    if len(ports) > _MOST_TO_SWAP or len({port.tensor.quantization for port in ports}) < 2:
        return
    for a, b in combinations(ports, 2):
        if a.tensor.dtype is b.tensor.dtype and a.tensor.quantization != b.tensor.quantization:
            yield from _scales_confused(a, b)
    if len({port.tensor.dtype for port in ports}) == 1:
        slots = {port.slot: partial(_requantize, port.slot, None, ports[-1].tensor.quantization) for port in ports}
        cause = "stored values are used as they are, and not brought to the output's scale and zero point"
        yield Mistake(Kind.OPERAND, cause, "", PLAUSIBLE, slots=slots)


def _scales_confused(a: Port, b: Port) -> Iterator[Mistake]:
    for used, lost in ((a, b), (b, a)):
        cause = f"the scale and zero point of {used.slot} also serve for {lost.slot}"
        yield Mistake(Kind.OPERAND, cause, "", PLAUSIBLE + 0.5, slots=_with_quantization_of(used, lost))
        cause = f"the scale of {used.slot} also serves for {lost.slot}"
        yield Mistake(Kind.OPERAND, cause, "", PLAUSIBLE + 0.75, slots=_with_scale_of(used, lost))
    if a.slot != b.slot:
        for noun, borrow in (("scales", _with_scale_of), ("scales and zero points", _with_quantization_of)):
            cause = f"the {noun} of {a.slot} and {b.slot} are exchanged"
            yield Mistake(Kind.OPERAND, cause, "", PLAUSIBLE + 0.5, slots=borrow(a, b) | borrow(b, a))


def _with_quantization_of(used: Port, lost: Port) -> dict[str, Change]:
    return {lost.slot: partial(_requantize, lost.slot, lost.name, used.tensor.quantization)}


def _with_scale_of(used: Port, lost: Port) -> dict[str, Change]:
    assert used.tensor.quantization
    assert lost.tensor.quantization
    quantization = replace(lost.tensor.quantization, scales=used.tensor.quantization.scales)
    return {lost.slot: partial(_requantize, lost.slot, lost.name, quantization)}


def _requantize(slot: str, name: str | None, quantization: Quantization | None, bound: Mapping[str, Any]) -> Any:
    """Declares the slot's tensor of that name, or all of its tensors, with another scale and zero point."""

    def redeclare(port: Port) -> Port:
        tensor = replace(port.tensor, quantization=quantization) if name in (None, port.name) else port.tensor
        return Argument(port, slot, tensor) if isinstance(port, Argument) else Output(slot, tensor)

    return tuple(map(redeclare, bound[slot])) if isinstance(bound[slot], tuple) else redeclare(bound[slot])


def _operand_from(source: str, slot: str) -> Change:
    return lambda bound: Argument(bound[source], slot, bound[source].tensor)


def _reverse(slot: str) -> Change:
    return lambda bound: bound[slot][::-1]


def _all_like(place: int, values: Array) -> Array:
    return np.full_like(values, values.flat[place])
