"""Solves for the number that the backend used in place of a constant, or of a whole class of an operand's values."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import isclose, isfinite
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.classes import CLASSES
from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.fits.numbers import names_for, numbers_of
from opscope_engine.explain.diagnosis.formula import number_in_words
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, UNUSUAL, Kind, Mistake, Predict
from opscope_engine.explain.diagnosis.mutations.terms import noun_for
from opscope_engine.explain.diagnosis.recording import Computation
from opscope_engine.explain.diagnosis.suspect import Suspect, Target, the
from opscope_engine.ir.dtypes import FLOAT32, FLOAT64, Array, DType
from opscope_engine.ir.wording import listed
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

_ITERATIONS = 12
_SHARE_EXPLAINED = 0.25
_MOST_VALUES = 512
_GUARDED = (p.sqrt, p.divide, p.log, p.exp, p.tanh)


class Unknown(NamedTuple):
    """A mistake with a number left open. It takes that number, its words, and the bits that naming it costs."""

    mistake: Callable[[float, str, float], Mistake]
    start: float
    dtype: DType


def mistakes(suspect: Suspect, predict: Predict, evidence: Evidence) -> Iterator[Mistake]:
    known = numbers_of(suspect)
    for unknown in _unknowns(suspect, evidence):
        if (number := _solve(unknown, predict, evidence)) is not None:
            for value, words, bits in names_for(number, known):
                if unknown.dtype.is_float or value.is_integer():
                    yield unknown.mistake(value, words, bits)
    yield from _other_whole_numbers(suspect)


def _other_whole_numbers(suspect: Suspect) -> Iterator[Mistake]:
    """A size, a mask or an exponent cannot be solved for, since the values do not follow it smoothly."""
    for target in suspect.targets if suspect.uses(p.Take, p.LastWriter, p.bitwise_and, p.shift_right, p.power) else ():
        data = target.step.data
        if data is not None and data.size == 1 and (right := float(data.item())) % 1 == 0 and 1 < right < 2**31:
            others = {
                number: f"{number:.0f}" for number in (right - 1, right + 1, right // 2, 2 * right, 2 * right + 1, 1)
            }
            if right in suspect.sizes.values():
                others |= {size: f"{size}, which is {name}" for name, size in suspect.sizes.items() if size != right}
            yield from (_other_constant(suspect, target, right, number, words, 3) for number, words in others.items())


def _unknowns(suspect: Suspect, evidence: Evidence) -> Iterator[Unknown]:
    wrong_values, counts = np.unique(evidence.actual[evidence.wrong], return_counts=True)
    commonest = float(wrong_values[counts.argmax()]) if counts.size else 0
    for target in suspect.targets:
        (dtype, _), values = target.step.types.result, suspect.recording.values[target.at]
        if dtype.bits == 1 or not values.size:
            continue
        if target.step.primitive is None and (values == values.flat[0]).all():
            start = float(values.flat[0])
            yield Unknown(partial(_other_constant, suspect, target, start), start if isfinite(start) else 0, dtype)
        if target.step.primitive is p.divide and target.step.types.operands[1].size > 1:
            yield Unknown(partial(_one_divisor, suspect, target), 2, dtype)
        if p.is_sum(target.step.primitive) or (target.place.line == "operand" and values.size > 1):
            yield Unknown(partial(_scaled, suspect, target), 1, FLOAT64)
        if (
            isinstance(target.step.primitive, p.Reduce | p.Pool)
            and target.step.primitive.combine is not p.Combine.PRODUCT
        ):
            combine = target.step.primitive.combine
            if not combine.selects:
                yield Unknown(partial(_other_start, suspect, target, combine), 0, dtype)
            elif FLOAT32.smallest_normal < abs(commonest) < np.inf:  # the starts nearer 0 have names
                yield Unknown(partial(_other_start, suspect, target, combine), commonest, dtype)
        if target.step.primitive in (p.sqrt, p.divide, p.log) and dtype.is_float:
            sizes = np.abs(suspect.recording.values[target.step.operands[-1]])
            if sizes.size > 1 and np.isfinite(least := sizes[sizes > 0].min(initial=np.inf)):
                yield Unknown(partial(_guarded, suspect, target), float(least), dtype)
        if target.step.primitive in _GUARDED and dtype.is_float and target.at not in suspect.spelling:
            yield from _limits(suspect, target)
        if target.step.primitive in (p.add, p.subtract) and dtype.is_float:
            for side in (side for side, x in enumerate(target.step.types.operands) if x.size > 1):
                yield Unknown(partial(_term_scaled, suspect, target, side), 1, dtype)
        if isinstance(target.step.primitive, p.Conv) and dtype.is_integer:
            source = target.step.types.operands[0].dtype
            for sides in (1, 2) if suspect.players(Role.WINDOW) else ():
                yield Unknown(
                    partial(_padded_class_misread, target, sides), _likely_misreading("negative", source), source
                )
    for targets in suspect.operand_groups:
        values, dtype = suspect.recording.values[targets[0].at], targets[0].step.types.result.dtype
        for name, is_member in CLASSES.items():
            if dtype.bits > 1 and is_member(values).any() and not is_member(values).all():
                yield Unknown(partial(_class_misread, suspect, targets, name), _likely_misreading(name, dtype), dtype)


def _limits(suspect: Suspect, target: Target) -> Iterator[Unknown]:
    """A function's operand is clamped first, to keep it from an overflow or from 0. Each starts amid its values."""

    def limited(words: str, clamp: Callable[[Array, float], Array], number: float, name: str, bits: float) -> Mistake:
        cause = f"{suspect.formula(target.step.operands[-1])} is clamped {words} in {suspect.formula(target.at)}"
        steps = {target.place: lambda c: c.on(*c.operands[:-1], clamp(c.operands[-1], number))}
        return Mistake(Kind.OVERFLOW, cause, f"at {name}", UNUSUAL - 0.5, bits, steps=steps)

    x = suspect.recording.values[target.step.operands[-1]]
    if (x := x[np.isfinite(x)]).size > 1:
        middle, dtype = float(np.median(x)), target.step.types.result.dtype
        yield Unknown(partial(limited, "from below", np.maximum), middle, dtype)
        yield Unknown(partial(limited, "from above", np.minimum), middle, dtype)
        yield Unknown(partial(limited, "on both sides", lambda x, n: x.clip(-n, n)), float(np.median(abs(x))), dtype)


def _likely_misreading(name: str, dtype: DType) -> float:
    """A small negative integer that is taken for an unsigned one saturates."""
    return dtype.max if name == "negative" and dtype.is_integer and dtype.bits <= 16 else 0


def _other_constant(suspect: Suspect, target: Target, right: float, number: float, words: str, bits: float) -> Mistake:
    name, kind = suspect.name_of(target.at), suspect.kind_of([target.at])
    if name in suspect.operator.slots(suspect.operator.version) and kind is Kind.FORMULA:
        kind = Kind.ATTRIBUTE
    cause, detail = f"{name} has another value", f"{words}; {number_in_words(right)} is right"
    if not name:
        users = [t.at for t in suspect.targets if target.at in map(suspect.origin, t.step.operands)]
        user = next((index for index in users if suspect.origin(index) == index), None)
        cause = "a constant has another value" if user is None else f"the constant in {suspect.formula(user)} is wrong"
    values = {target.place: partial(np.full_like, fill_value=number)}
    return suspect.mistake_at(target, kind, cause, PLAUSIBLE + 0.5, detail, values=values, fitted=bits)


def _other_start(
    suspect: Suspect, target: Target, combine: p.Combine, number: float, words: str, bits: float
) -> Mistake:
    cause = f"the {noun_for(target)} starts from, or takes in, another number"
    prior = PLAUSIBLE if combine.selects else UNUSUAL - 1
    values = {target.place: lambda x: combine.ufunc(x, np.float64(number).astype(x.dtype))}
    return suspect.mistake_at(target, Kind.FORMULA, cause, prior, words, values=values, fitted=bits)


def _class_misread(
    suspect: Suspect, targets: Sequence[Target], name: str, number: float, words: str, bits: float
) -> Mistake:
    subject = listed(the(suspect.name_of(target.at)) for target in targets)
    values = {target.place: partial(_replace_class, name, number) for target in targets}
    cause = f"every {name} value of {subject} is read as {words}"
    return Mistake(Kind.OPERAND, cause, "", UNUSUAL - 1, bits, values=values)


def _padded_class_misread(target: Target, sides: int, number: float, words: str, bits: float) -> Mistake:
    def edit(c: Computation) -> Array:
        return c.on(*(_replace_class("negative", number, x) for x in c.operands[:sides]), *c.operands[sides:])

    cause = f"every negative value of the {'input' if sides == 1 else 'input and the weight'} is read as {words}"
    return Mistake(Kind.OPERAND, cause, "padding too", UNUSUAL - 0.5, bits, steps={target.place: edit})


def _replace_class(name: str, number: float, values: Array) -> Array:
    return np.where(CLASSES[name](values), np.float64(number).astype(values.dtype), values)


def _one_divisor(suspect: Suspect, target: Target, number: float, words: str, bits: float) -> Mistake:
    cause = f"{suspect.formula(target.at)} always divides by one number"
    steps = {target.place: lambda c: c.on(c.operands[0], np.asarray(number, c.operands[0].dtype))}
    return Mistake(Kind.FORMULA, cause, words, UNUSUAL, bits, steps=steps)


def _scaled(suspect: Suspect, target: Target, number: float, words: str, bits: float) -> Mistake:
    cause = f"{suspect.formula(target.at)} is multiplied by a factor"
    prior = UNUSUAL + (1 if target.step.primitive else 1.5)
    return Mistake(Kind.FORMULA, cause, words, prior, bits, values={target.place: lambda x: x * number})


def _term_scaled(suspect: Suspect, target: Target, side: int, number: float, words: str, bits: float) -> Mistake:
    def edit(c: Computation) -> Array:
        return c.on(*(x * x.dtype.type(number) if n == side else x for n, x in enumerate(c.operands)))

    cause = f"{suspect.formula(target.step.operands[side])} is multiplied by a factor in {suspect.formula(target.at)}"
    return Mistake(Kind.FORMULA, cause, words, UNUSUAL + 0.5, bits, steps={target.place: edit})


def _guarded(suspect: Suspect, target: Target, number: float, words: str, bits: float) -> Mistake:
    """By an epsilon against zero, which the specification does not have."""
    operand = suspect.formula(target.step.operands[-1])
    steps = {target.place: lambda c: c.on(*c.operands[:-1], c.operands[-1] + number)}
    cause = f"a number is added to {operand} in {suspect.formula(target.at)}"
    return Mistake(Kind.FORMULA, cause, words, UNUSUAL, bits, steps=steps)


def _solve(unknown: Unknown, predict: Predict, evidence: Evidence) -> float | None:
    """By the secant method, on the wrong values. It stops once a step would take away little of their error."""
    places = np.flatnonzero(evidence.wrong & np.isfinite(evidence.actual))[:_MOST_VALUES]
    actual = evidence.actual.flat[places].astype(np.float64)

    def values_at(number: float) -> Array:
        predicted = predict(unknown.mistake(number, "", 0))
        return np.full(len(places), np.nan) if predicted is None else predicted.flat[places].astype(np.float64)

    def held(number: float) -> float:
        return number if unknown.dtype.is_float else float(round(np.nan_to_num(number).clip(-(2**30), 2**30)))

    number, values = unknown.start, values_at(unknown.start)
    if len(places) and evidence.are_equal(values, actual).all():
        return number
    ratios = actual / values
    if number and ratios.size and np.ptp(ratios) < abs(ratios[0]) / 100:
        for other in (held(number * float(np.median(ratios)) ** power) for power in (1, -1, 2, -2)):
            if np.allclose(values_at(other), actual, min(abs(ratios[0] - 1) / 4, 0.01), 0):
                return other
    small = (abs(number) / 8 or 0.25) if unknown.dtype.is_float else 1
    for step in (small, -16 * small, 16 * small):  # a small step may vanish in rounding, or behind a clamp
        other, other_values = number + step, values_at(number + step)
        if 2 * np.count_nonzero(np.isfinite(other_values - values) & (other_values != values)) > len(places):
            break
    else:
        return None
    for _ in range(_ITERATIONS):
        usable = np.isfinite(other_values - values) & np.isfinite(actual - values)
        change, error = (other_values - values)[usable], (actual - values)[usable]
        if not (change @ error) ** 2 > _SHARE_EXPLAINED * (change @ change) * (error @ error):
            break
        better = held(number + (other - number) * float(change @ error / (change @ change)))
        if not isfinite(better) or isclose(better, number, rel_tol=1e-6):
            break
        if better <= 0 < number and not np.isfinite(values_at(better)).all():  # such as under a root
            better = number / 4
        other, other_values, number, values = number, values, better, values_at(better)
    return number
