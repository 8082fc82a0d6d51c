"""Settings that are ignored, misread or read in another order."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, permutations
from math import prod
from typing import Any, NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.changes import (
    edit_operands,
    replace_with,
)
from opscope_engine.explain.diagnosis.catalogue.padding import WRONG_SIDE
from opscope_engine.explain.diagnosis.catalogue.settings import Setting, settings_of
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.mutations.windows import keep_positions, keep_spread
from opscope_engine.explain.diagnosis.recording import RESULTS, with_slots
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.explain.diagnosis.trial import broken_rules
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.ir.findings import WindowPicture
from opscope_engine.ir.window import WindowAxis
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.signature import REQUIRED, Meaning
from opscope_engine.tape import Value
from opscope_engine.tape.roles import Role

_USUAL = COMMON + 0.25
_SWAPPED = "height and width are swapped"
_LIST_SLIPS: dict[str, Callable[[tuple[Any, ...]], tuple[Any, ...]]] = {
    "{} are read in reverse": lambda items: items[::-1],
    "the first values of {} serve for all": lambda items: tuple(items[0] for _ in items),
    "{} are read one place on": lambda items: (*items[1:], items[0]),
    "{} are read one place back": lambda items: (items[-1], *items[:-1]),
}


class Misreading(NamedTuple):
    cause: str
    value: Any
    prior: float = _USUAL
    kind: Kind = Kind.ATTRIBUTE


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    settings, windows = settings_of(suspect), suspect.players(Role.WINDOW)
    for misreading in (*_misread(settings, suspect.tensors[0].rank), *_in_pairs(settings)):
        mistake = replace(misreading, is_legal=cache(partial(_is_legal, suspect, misreading)))
        yield mistake
        for refit in (keep_positions, keep_spread) if windows and not _is_code(mistake, settings) else ():
            roles = {Role.WINDOW: partial(refit, windows[0])}
            yield replace(mistake, detail=f"{mistake.detail}, in the declared output size", roles=roles)
    for low, high in dict.fromkeys(suspect.players(Role.CLAMP)):
        for name, bounds in (("clamp", (None, None)), ("lower bound", (None, high)), ("upper bound", (low, None))):
            if bounds != (low, high) and (name == "clamp" or None not in (low, high)):
                yield Mistake(
                    Kind.ATTRIBUTE, f"the {name} is ignored", "", PLAUSIBLE, roles={Role.CLAMP: replace_with(bounds)}
                )
    for axis in (setting.value for setting in settings if setting.means is Meaning.AXIS and suspect.finds_index):
        first = suspect.tensors[0]
        values = edit_operands(suspect, partial(np.flip, axis=axis), [first])
        result = partial(_count_back, first.shape[axis])
        yield Mistake(Kind.ATTRIBUTE, "the last of equal values wins", prior=PLAUSIBLE, values=values, result=result)
        yield Mistake(Kind.INDEX, "the index counts from 1", "", COMMON, values={RESULTS: lambda index: index + 1})
        values = {RESULTS: partial(_flat_index, first.shape, axis)}
        yield Mistake(Kind.INDEX, "the index counts over the whole tensor", "", PLAUSIBLE, values=values)


def _is_legal(suspect: Suspect, mistake: Mistake) -> bool:
    """A backend slides a window that does not come out even all the same, and clamps to bounds that cross."""
    operator = suspect.operator
    if suspect.players(Role.CLAMP) and len(mistake.slots) == 2 and len(operator.arguments) == 1:
        return True
    for finding in broken_rules(with_slots(operator, mistake.slots)):
        if not isinstance(finding.picture, WindowPicture) or not all(map(_can_slide, finding.picture.axes)):
            return False
    return True


def _can_slide(axis: WindowAxis) -> bool:
    return axis.can_step and min(axis.before, axis.after) >= 0


def _misread(settings: list[Setting], rank: int) -> Iterator[Mistake]:
    for setting in settings:
        seen = {(setting.value, kind) for kind in Kind}
        for cause, value, prior, kind in (*_misreadings(setting, rank), *_small_values(setting)):
            if (value, kind) not in seen:
                seen.add((value, kind))
                detail = f"{setting.in_words(value)} for {setting.in_words(setting.value)}"
                if setting.value is None:
                    detail = f"{setting.in_words(value)}, where the file leaves it out"
                detail = detail if setting.name in cause else f"{setting.name} is {detail}"
                yield Mistake(kind, cause, detail, prior, slots=setting.set_to(value))


def _misreadings(setting: Setting, rank: int) -> Iterator[Misreading]:
    name, value = setting.name, setting.value
    ignored = f"{name} is ignored"
    if setting.means in (Meaning.AXIS, Meaning.AXES):
        yield from _other_axes(value, rank, as_list=setting.means is Meaning.AXES or isinstance(value, tuple))
    if setting.default is not REQUIRED:
        yield Misreading(ignored, setting.default)
    if isinstance(value, bool):
        yield Misreading(ignored if value else f"{name} is taken as set", not value)
    elif setting.choices:
        for choice, meaning in setting.choices.items():
            yield Misreading(ignored if meaning == "NONE" else f"{name} is taken for another", choice)
    elif isinstance(value, int | float):
        if isinstance(value, int) and value > 1 and setting.means is not Meaning.AXIS:
            yield Misreading(f"{name} is halved", value // 2, PLAUSIBLE + 0.2)
            yield Misreading(f"{name} is doubled", 2 * value, PLAUSIBLE + 1)
        for neutral in (1, 0):
            yield Misreading(f"{name} is ignored, or taken as {neutral}", type(value)(neutral), PLAUSIBLE + 0.25)
        yield Misreading(f"{name} has the wrong sign", -value, RARE)
    elif isinstance(value, tuple) and value:
        yield from _other_lists(setting)


def _small_values(setting: Setting) -> Iterator[Misreading]:
    """Any small value, or one next to the right one. Floats are fitted to the data instead."""
    name, value = setting.name, setting.value
    if value is None:
        for number in (1, 2, 0, 3):
            guess = tuple(number for _ in setting.parts) if setting.parts else number
            if setting.accepts(guess):
                yield Misreading(f"{name} has another default", guess, PLAUSIBLE + abs(number - 1) / 2)
    elif type(value) is int and not setting.choices:
        yield from (Misreading(f"{name} is off by one", value + step, PLAUSIBLE + 1.25) for step in (-1, 1))
        yield from (Misreading(f"{name} has another value", number, UNUSUAL) for number in (2, 3, 4))
    elif isinstance(value, tuple) and value and all(type(item) is int for item in value):
        for step in (-1, 1):
            yield Misreading(f"{name} is off by one", tuple(item + step for item in value), PLAUSIBLE + 1.25)
        for place, item in enumerate(value[:8]):
            for other in (0, 1, item - 1, item + 1, -item):
                changed = (*value[:place], other, *value[place + 1 :])
                cause = f"one value of {name} is {'ignored' if other == int(not setting.is_padding) else 'wrong'}"
                yield Misreading(cause, changed, UNUSUAL)
        for shorter in (value[:1], value[-1:], value[1:], value[:-1]) if not setting.parts else ():
            yield Misreading(f"only part of {name} is used", shorter, PLAUSIBLE + 1)


def _other_axes(value: Any, rank: int, *, as_list: bool) -> Iterator[Misreading]:
    cause, axes = "the wrong axis is used", range(rank)
    if not as_list:
        yield from (Misreading(cause, axis) for axis in axes if value is None or axis != value % rank)
    elif rank:
        given = tuple(axis % rank for axis in value or ())
        moved = [tuple((axis + step) % rank for axis in given) for step in axes]
        others = [*zip(axes), *moved, tuple(rank - 1 - axis for axis in given), tuple(axes)]
        others += [tuple(axis for axis in axes if axis not in given), *(tuple(axes[start:]) for start in axes)]
        yield from (Misreading(cause, other) for other in others if other and set(other) != set(given))


def _other_lists(setting: Setting) -> Iterator[Misreading]:
    name, items, count = setting.name, setting.value, len(setting.value)
    reordered, is_padding = f"{name} is read in another order", setting.is_padding
    if all(isinstance(item, int | float) for item in items):
        for neutral in (0,) if is_padding else (1, 0):
            yield Misreading(f"{name} is ignored", tuple(neutral for _ in items))
    if sorted(items) == list(range(count)):
        yield Misreading(f"{name} is ignored", tuple(range(count)))
        yield Misreading(f"{name} is applied in reverse", tuple(np.argsort(items).tolist()))
    if count % 2 == 0 and count > 2:
        pairs, half = list(zip(items[::2], items[1::2], strict=True)), count // 2
        if is_padding:
            yield Misreading(WRONG_SIDE, sum((pair[::-1] for pair in pairs), ()), kind=Kind.PADDING)
        yield Misreading(reordered, items[::2] + items[1::2])
        yield Misreading(reordered, sum(zip(items[:half], items[half:], strict=True), ()))
        yield Misreading(reordered, sum(pairs[::-1], ()))
        for order in permutations(pairs) if is_padding and not setting.parts and half <= 4 else ():
            yield Misreading(f"{name} is applied to other axes", sum(order, ()), PLAUSIBLE + 1)
    yield Misreading(reordered, items[::-1])
    if (swapped := _height_for_width(setting)) is not None:
        yield Misreading(_SWAPPED, swapped, COMMON if len(setting.slots) > 1 else PLAUSIBLE, Kind.LAYOUT)
    yield from (Misreading(reordered, order, RARE) for order in (permutations(items) if count <= 4 else ()))
    for item in items[:4]:
        yield Misreading(f"one value of {name} serves for all", tuple(item for _ in items), PLAUSIBLE)
    if is_padding and count % 2 == 0:
        yield Misreading(f"{name} is taken as symmetric", tuple(np.repeat(items[::2], 2).tolist()), PLAUSIBLE)
    for place in range(count) if setting.parts and not is_padding else ():
        yield Misreading(f"{name} is ignored along one axis", (*items[:place], 1, *items[place + 1 :]), PLAUSIBLE)


def _height_for_width(setting: Setting) -> tuple[Any, ...] | None:
    items, last = setting.value, setting.parts[-1:]
    if not isinstance(items, tuple) or last not in (("right",), ("w",), ("x",), ("width",)):
        return None
    width = 2 if last == ("right",) else 1
    return items[: -2 * width] + items[-width:] + items[-2 * width : -width]


def _in_pairs(settings: list[Setting]) -> Iterator[Mistake]:
    """Mistakes over more than one setting."""
    swapped = [(s, other) for s in settings if (other := _height_for_width(s)) not in (None, s.value)]
    if len(swapped) > 1:
        slots = {slot: change for s, other in swapped for slot, change in s.set_to(other).items()}
        yield Mistake(Kind.LAYOUT, _SWAPPED, "in every attribute", slots=slots)
    given = [s for s in settings if s.default is not REQUIRED and s.value != s.default]
    if len(given) > 1:
        slots = {slot: change for s in given for slot, change in s.set_to(s.default).items()}
        yield Mistake(
            Kind.ATTRIBUTE, "every option is ignored", listed(s.name for s in given), PLAUSIBLE + 0.1, slots=slots
        )
    lists = [s for s in settings if isinstance(s.value, tuple) and len(s.value) > 1]
    for words, change in _LIST_SLIPS.items():
        for group in (g for count in (2, 3) for g in combinations(lists[:4], count)):
            if all(len(s.value) == len(group[0].value) and change(s.value) != s.value for s in group):
                slots = {slot: new for s in group for slot, new in s.set_to(change(s.value)).items()}
                cause = words.format(listed(s.name for s in group))
                yield Mistake(Kind.ATTRIBUTE, cause, "", PLAUSIBLE + 0.5, slots=slots)
    for number, a in enumerate(settings):
        for b in settings[number + 1 :]:
            is_alike = type(a.value) is type(b.value) and np.shape(a.value) == np.shape(b.value)
            if is_alike and a.value != b.value and isinstance(a.value, tuple | float | int) and len(settings) < 9:
                slots, detail = a.set_to(b.value) | b.set_to(a.value), f"{a.name} and {b.name}"
                if a.is_padding and b.is_padding:
                    yield Mistake(Kind.PADDING, WRONG_SIDE, f"{detail} are exchanged", slots=slots)
                elif {a.name, b.name} in ({"height", "width"}, {"height_scale", "width_scale"}):
                    yield Mistake(Kind.LAYOUT, _SWAPPED, detail, slots=slots)
                else:
                    yield Mistake(Kind.ATTRIBUTE, "two attributes are swapped", detail, PLAUSIBLE + 0.5, slots=slots)
                for used, lost in ((a, b), (b, a)):
                    cause = f"{used.name} also serves as {lost.name}"
                    yield Mistake(Kind.ATTRIBUTE, cause, "", PLAUSIBLE + 0.75, slots=lost.set_to(used.value))


def _is_code(mistake: Mistake, settings: list[Setting]) -> bool:
    """Whether it changes only flags and enumerations, and so no size of a window."""
    return not any(isinstance(s.value, tuple) and s.slots[0] in mistake.slots for s in settings)


def _flat_index(shape: Shape, axis: int, index: Array) -> Array:
    serials = np.moveaxis(np.arange(prod(shape)).reshape(shape), axis, -1)
    return np.asarray(np.take_along_axis(serials.reshape(*index.shape, -1), index[..., None], -1)[..., 0])


def _count_back(size: int, index: Value) -> Value:
    return size - 1 - index
