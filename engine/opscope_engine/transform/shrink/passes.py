"""Passes that lower sizes and settings, and the order in which all passes on a case's structure run."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from math import isfinite
from typing import Any, TypeVar

from opscope_engine.transform.shrink.fitting import fits
from opscope_engine.transform.shrink.forms import drop_options, reset_layouts
from opscope_engine.transform.shrink.knobs import Axis, Knob, Place, Setting, axes_of
from opscope_engine.transform.shrink.ranks import drop_axes
from opscope_engine.transform.shrink.retyping import drop_block_scaling
from opscope_engine.transform.shrink.rewriting import Starts
from opscope_engine.transform.shrink.shrinker import Shrinker

K = TypeVar("K", Axis, Setting)

# Faults gather at the widths of vectors and tiles, and just past them.
_RUNGS = sorted({3, *(2**power + extra for power in range(31) for extra in (0, 1))})
_MOST_FITS = 2
_LARGEST_TO_BISECT = 256
_FEW_ELEMENTS = 48


def shrink_structure(shrinker: Shrinker) -> None:
    """Repeats the passes until none finds anything, since one's success may open the way for another."""
    before = None
    while shrinker.best is not before:
        before = shrinker.best
        drop_options(shrinker)
        drop_block_scaling(shrinker)
        reset_settings(shrinker)
        shorten_axes(shrinker)
        lower_settings(shrinker)
        reset_layouts(shrinker)
        drop_axes(shrinker)
        if shrinker.best is before and before.size.elements > _FEW_ELEMENTS:
            shorten_axes(shrinker, joins_twins=False)


def reset_settings(shrinker: Shrinker) -> None:
    """Each to its plainest value, as long as nothing else has to change with it."""
    for key in [setting.key for setting in shrinker.best.settings]:
        setting = _find(shrinker.best.settings, key)
        if setting and (key, setting.value) not in shrinker.stuck:
            alone = (x for value in plain_values(setting) for x in fits(shrinker.best, setting, value, {}, alone=True))
            for found in islice(alone, 1):
                shrinker.consider(found.specimen, _change(setting, found.changes[setting]))


def lower_settings(shrinker: Shrinker) -> None:
    for key in [setting.key for setting in shrinker.best.settings]:
        setting = _find(shrinker.best.settings, key)
        if setting is None or (key, setting.value) in shrinker.stuck:
            continue

        def attempt(value: Any, key: Hashable = key) -> bool:
            return _attempt(shrinker, _find(shrinker.best.settings, key), value, {})

        if not any(map(attempt, plain_values(setting))) and type(setting.value) is int and setting.complexity:
            _lower_integer(setting.value, attempt)
        if left := _find(shrinker.best.settings, key):
            shrinker.stuck.add((key, left.value))


def shorten_axes(shrinker: Shrinker, *, joins_twins: bool = True) -> None:
    """Keeps the part from which the wrong element is computed, or else the first part, or else the last.

    Axes that the wrong element spans go first: a shorter one changes every result, and while there are many results,
    one of them is likely to be wrong still.
    """

    def axes() -> list[Axis]:
        return axes_of(shrinker.best.lowering, shrinker.best.leaves, joins_twins=joins_twins)

    starts = _starts(shrinker)
    for key in [x.key for x in sorted(axes(), key=lambda x: (not starts.keys().isdisjoint(x.places), -x.value))]:

        def keep_focus(size: int, key: Hashable = key) -> bool:
            now = axes()
            return _attempt(shrinker, _find(now, key), size, _starts(shrinker), now)

        def keep_end(size: int, key: Hashable = key) -> bool:
            now = axes()
            return _attempt(shrinker, _find(now, key), size, {at: x.value for x in now for at in x.places}, now)

        for attempt in (keep_focus, keep_end):
            if (axis := _find(axes(), key)) and axis.value > 1:
                is_promising = attempt is keep_focus and (axis.places, axis.value) not in shrinker.stuck
                if is_promising:
                    _descend(axis.value, attempt, _RUNGS)
                elif attempt(axis.value - 1):
                    _descend(axis.value - 1, attempt, _RUNGS)
        if axis := _find(axes(), key):
            shrinker.stuck.add((axis.places, axis.value))


def plain_values(setting: Setting) -> Iterator[Any]:
    """Those that are plainer than its own, the plainest first."""
    own = setting.value
    if own in setting.plainest:
        return
    yield from setting.plainest
    if not isinstance(own, str):
        values = (0, 1, round(own)) if isinstance(own, float) and isfinite(own) else (0, 1)
        for value in map(type(own), dict.fromkeys(values)):
            if value == own:
                return
            if value not in setting.plainest:
                yield value


def _lower_integer(value: int, attempt: Callable[[int], bool]) -> None:
    """A large one, such as a multiplier, is only rounded down to a power of two."""
    sign, size = (1 if value > 0 else -1), abs(value)
    if size > _LARGEST_TO_BISECT:
        attempt(sign << size.bit_length() - 1)
    else:
        _descend(size, lambda smaller: attempt(sign * smaller), (1, 2))


def _descend(value: int, attempt: Callable[[int], bool], rungs: Sequence[int]) -> None:
    """Climbs the rungs until one fails as the case does, and then bisects the gap below it."""
    low, high = 0, value
    for rung in (rung for rung in rungs if rung < value):
        if attempt(rung):
            high = rung
            break
        low = rung
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if attempt(middle) else (middle, high)


def _attempt(
    shrinker: Shrinker, knob: Knob | None, value: Any, starts: Starts, axes: Sequence[Axis] | None = None
) -> bool:
    if knob is None:
        return False
    found = islice(fits(shrinker.best, knob, value, starts, axes), _MOST_FITS)
    return any(shrinker.consider(x.specimen, ", ".join(map(_change, x.changes, x.changes.values()))) for x in found)


def _starts(shrinker: Shrinker) -> Starts:
    """Where the wrong element's sources begin, on each axis that they do not span."""
    starts = {}
    for name, mask in shrinker.sources().items():
        for axis in range(mask.ndim):
            used = mask.any(axis=tuple(other for other in range(mask.ndim) if other != axis))
            if not used.all():
                starts[Place(name, axis)] = int(used.argmax())
    return starts


def _find(knobs: Sequence[K], key: Hashable) -> K | None:
    return next((knob for knob in knobs if knob.key == key), None)


def _change(knob: Knob, value: Any) -> str:
    return f"{knob.name} from {knob.value} to {value}"
