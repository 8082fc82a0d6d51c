"""What a failure needs. Each claim rests on an experiment: the small case with one thing changed, which passed."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from opscope_engine.ir.dtypes import Array, DType, Mask
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.signature import Scalar
from opscope_engine.transform.shrink.fitting import Fit, fit, fits
from opscope_engine.transform.shrink.forms import options_of, with_layout
from opscope_engine.transform.shrink.knobs import Axis, Knob, Setting
from opscope_engine.transform.shrink.passes import plain_values
from opscope_engine.transform.shrink.retyping import main_type, with_other_type
from opscope_engine.transform.shrink.rewriting import with_changes
from opscope_engine.transform.shrink.specimen import Specimen
from opscope_engine.transform.shrink.values import with_values

# True for a case that passes, False for one that fails as the small case does, and None for anything else.
Passes = Callable[[Specimen], bool | None]

_AXIS_WORDS = {
    "IC": "input channels",
    "OC": "output channels",
    "IH": "input rows",
    "IW": "input columns",
    "KH": "kernel rows",
    "KW": "kernel columns",
}


class Need(NamedTuple):
    """A condition that completes "only with ...", and the experiments that show it."""

    condition: str
    evidence: str


def find_needs(specimen: Specimen, passes: Passes) -> Iterator[Need]:
    """Of its settings, sizes and optional operands. A need that only drags another along is left out."""
    knobs: list[Knob] = [*specimen.settings, *specimen.axes]
    lower = {knob: found for knob in knobs if (found := _next_below(specimen, knob))}
    needed = set[Knob]()
    for knob in sorted(lower, key=lambda knob: len(lower[knob].changes)):
        lowered = [x for x, value in lower[knob].changes.items() if not isinstance(x, Axis) or value < x.value]
        if needed.isdisjoint(lowered) and (need := _need_of(specimen, knob, lower[knob], passes)):
            needed.add(knob)
            yield need
    for option in {option.condition: option for option in options_of(specimen)}.values():
        if (without := fit(specimen, option.case)) and passes(without):
            yield Need(option.condition, f"It passes without {option.name}.")


def find_value_needs(specimen: Specimen, passes: Passes) -> Iterator[Need]:
    """Of its type, and of the kinds of value that are left once the values are as plain as they can be."""
    retyped = with_other_type(specimen)
    if retyped and _has_same_values(retyped, specimen) and passes(retyped):
        yield Need(f"the type {main_type(specimen)}", f"It passes with {main_type(retyped)} and the same values.")
    for name, values in specimen.data.items():
        bound_value = specimen.lowering.tensors[name]
        users = (x.slot for each in specimen.lowering.operator_at.values() for x in each.arguments if x.name == name)
        title = next(users, name) if specimen.size.operators == 1 else name
        for kind, mask, others, instead in _odd_values(values, bound_value.value.dtype):
            changed = with_values(specimen, {name: np.where(mask, others, values)}) if mask.any() else None
            if changed and changed.is_like(specimen) and passes(changed):
                yield Need(f"{kind} in {title}", f"It passes with {instead} instead.")
                break


def _has_same_values(specimen: Specimen, model: Specimen) -> bool:
    return all(np.array_equal(values, model.leaves[name], equal_nan=True) for name, values in specimen.leaves.items())


def _odd_values(values: Array, dtype: DType) -> Iterator[tuple[str, Mask, Any, str]]:
    """A kind of value, where it is, and what to put there instead. The narrower kinds come first."""
    if dtype.is_float:
        yield "NaN", np.isnan(values), 1, "1"
        yield "an infinity", np.isinf(values), np.sign(values), "1 of that sign"
        yield "a subnormal value", (values != 0) & (np.abs(values) < dtype.smallest_normal), 1, "1"
    elif dtype.is_integer:
        if dtype.is_signed:
            yield f"the value {dtype.min}", values == dtype.min, dtype.min + 1, str(dtype.min + 1)
        yield f"the value {dtype.max}", values == dtype.max, dtype.max - 1, str(dtype.max - 1)
    if dtype.has_sign:
        yield "a negative value", values < 0, np.abs(values), "its magnitude"
    sizes = np.abs(np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0))
    if (largest := sizes.max(initial=0)) > 1:
        smaller = values / 2 if dtype.is_float else values // 2
        yield f"a value as large as {values.flat[sizes.argmax()]!s}", sizes > largest / 2, smaller, "half of it"


def _next_below(specimen: Specimen, knob: Knob) -> Fit | None:
    """The nearest valid case in which the knob is plainer, with as little else changed as can be."""
    if isinstance(knob, Axis):
        values: list[Any] = [size for size in (knob.value - 1, knob.value - 2, knob.value // 2) if size > 0]
    elif _is_quantity(knob) and knob.complexity and knob.value:
        values = [knob.value - (1 if knob.value > 0 else -1), *plain_values(knob)]
    else:
        values = list(plain_values(knob))
        if values and (turned := with_layout(specimen, knob, values[0])):
            return Fit(turned, {knob: values[0]})
    found = (x for value in dict.fromkeys(values) for x in _least_changed(specimen, knob, value))
    return next((x for x in found if x.specimen.oddities <= specimen.oddities), None)


def _least_changed(specimen: Specimen, knob: Knob, value: Any) -> Iterator[Fit]:
    """Where less padding needs more input, that blurs the experiment less than a smaller kernel would."""
    yield from fits(specimen, knob, value, {}, alone=True)
    for axis in specimen.axes if isinstance(knob, Setting) else ():
        changes = {knob: value, axis: axis.value + 1}
        if found := fit(specimen, with_changes(specimen, changes, {})):
            yield Fit(found, changes)
    yield from fits(specimen, knob, value, {})


def _is_quantity(knob: Knob) -> bool:
    """Whether one more and one less mean something, as they do not for a code or a flag."""
    is_code = isinstance(knob, Setting) and isinstance(knob.slot, Scalar) and bool(knob.slot.meanings)
    return type(knob.value) is int and not is_code


def _need_of(specimen: Specimen, knob: Knob, below: Fit, passes: Passes) -> Need | None:
    """A setting may have stayed large only to keep the error clear, so its plainest value is tried too."""
    if passes(below.specimen):
        return _bound(specimen, knob, below, passes) if _passes_at_the_end(specimen, knob, below, passes) else None
    values = plain_values(knob) if isinstance(knob, Setting) else ()
    plain = next((x for value in values for x in fits(specimen, knob, value, {}, alone=True)), None)
    if plain and passes(plain.specimen):
        return Need(
            f"{knob.name} other than {_written(knob, plain.changes[knob])}", f"It passes with {_values(plain)}."
        )
    return None


def _passes_at_the_end(specimen: Specimen, knob: Knob, below: Fit, passes: Passes) -> bool:
    """The start of an axis may pass only because the one value that matters lies at its end."""
    if not isinstance(knob, Axis):
        return True
    ends = {place: axis.value for axis in specimen.axes for place in axis.places}
    at_the_end = fit(specimen, with_changes(specimen, below.changes, ends))
    return at_the_end is None or passes(at_the_end) is not False


def _bound(specimen: Specimen, knob: Knob, below: Fit, passes: Passes) -> Need:
    """Whether the knob must have just its value or may have a greater one, given that it passes `below`."""
    own, passing = knob.value, below.changes[knob]
    evidence = f"It passes with {_values(below)}"
    if not _is_quantity(knob) or own == 0:
        return Need(f"{knob.name} = {_written(knob, own)}", f"{evidence}.")
    step = 1 if own > 0 else -1
    beyond = (own + step, own + 2 * step, 2 * own)
    found = (x for alone in (True, False) for value in beyond for x in fits(specimen, knob, value, {}, alone=alone))
    above = next(found, None)
    does_pass = passes(above.specimen) if above else None
    words = _AXIS_WORDS.get(knob.name) if isinstance(knob, Axis) else None
    exactly = f"{own} {words}" if words else f"{knob.name} = {own}"
    if above is None or does_pass is None:
        return Need(exactly, f"{evidence}.")
    if does_pass:
        return Need(exactly, f"{evidence}, and with {_values(above)}.")
    sign = ">" if own > 0 else "<"
    bound = f"{knob.name} {sign} {passing}" if passing == own - step else f"{knob.name} {sign}= {own}"
    bound = f"{own} or more {words}" if words else bound
    return Need(bound, f"{evidence}, and fails with {knob.name} = {own} and {above.changes[knob]}.")


def _values(found: Fit) -> str:
    return listed(f"{knob.name} = {_written(knob, value)}" for knob, value in found.changes.items())


def _written(knob: Knob, value: Any) -> str:
    if isinstance(knob, Setting) and isinstance(knob.slot, Scalar) and value in knob.slot.meanings:
        return knob.slot.meanings[value]
    if isinstance(value, float):
        return f"{value:.7g}"
    return str(value).lower() if isinstance(value, bool) else str(value)
