"""Mutations of an elementwise step: skipped, done twice, done out of order, on other operands, or by a sibling."""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import TypeVar

import numpy as np

from opscope_engine.explain.diagnosis.formula import written
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.mutations.siblings import OPPOSITES, siblings_of
from opscope_engine.explain.diagnosis.recording import Computation, Place, StepEdit
from opscope_engine.explain.diagnosis.suspect import Suspect, Target, likeness, the
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.elementwise import Elementwise
from opscope_engine.tape.primitives.narrowing import narrow

T = TypeVar("T")
_MOST_OTHER_OPERANDS = 6
_TINY = 1e-4
_COMMUTATIVE = (p.add, p.multiply, p.maximum, p.minimum, p.equal, p.bitwise_and, p.bitwise_or, p.bitwise_xor)
_BRANCH_FREE: dict[str, Callable[[Array, Array], Array]] = {
    "max({}, {})": np.maximum,
    "min({}, {})": np.minimum,
    "max({}, 0) + min({}, 0)": lambda a, b: np.maximum(a, 0) + np.minimum(b, 0),
}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for target in suspect.targets:
        if isinstance(target.step.primitive, Elementwise):
            yield from _ElementwiseStep(suspect, target, target.step.primitive).mistakes()
        elif target.step.primitive is p.where:
            yield from _choices(suspect, target)
        if isinstance(target.step.primitive, Elementwise) or target.step.primitive is p.where:
            yield from _broadcasts(suspect, target)
    if suspect.uses(p.Reduce):
        yield from _statistics_on_another_axis(suspect)
    for one, other in OPPOSITES:
        opposite = {one: partial(_apply, other.numpy_form), other: partial(_apply, one.numpy_form)}
        steps = {t.place: edit for t in suspect.targets for old, edit in opposite.items() if t.step.primitive is old}
        if suspect.uses(one) and suspect.uses(other):
            cause = f"{one.formula} and {other.formula} are exchanged throughout".format(*"abab")
            yield Mistake(Kind.FORMULA, cause, "", PLAUSIBLE + 0.5, steps=steps)


class _ElementwiseStep:
    def __init__(self, suspect: Suspect, target: Target, primitive: Elementwise) -> None:
        self.suspect, self.target, self.step, self.primitive = suspect, target, target.step, primitive
        self.operands = [suspect.formula(index) for index in target.step.operands]
        self.formula = written(primitive.formula, self.operands)

    def mistakes(self) -> Iterator[Mistake]:
        for formula, function, prior, kind in siblings_of(self.primitive, self.step.types.operands[0].dtype):
            yield self._computed_as(written(formula, self.operands), partial(_apply, function), prior, kind)
        if len(self.operands) == 2 and self.primitive not in _COMMUTATIVE:
            formula = written(self.primitive.formula, self.operands[::-1])
            yield self._computed_as(formula, lambda c: c.on(*c.operands[::-1]), UNUSUAL)
        if self._keeps_a_divisor_from_zero():
            cause, steps = f"the guard against 0 in {self.formula} is left out", {self.target.place: partial(_skip, 0)}
            yield Mistake(Kind.NAN, cause, "", PLAUSIBLE, steps=steps)
        for side in range(len(self.operands)):
            yield from self._with_other_operands(side)
            if not self.primitive.compares:
                is_main = self.step.types.operands[side].shape == self.step.types.result.shape
                prior = UNUSUAL - 0.75 + side / 4 if is_main else RARE + 1
                yield self._computed_as(self.operands[side], partial(_skip, side), prior)
                yield self._computed_as(self._with(side, self.formula), partial(_repeat, side), prior + 1)
                yield from self._out_of_order(side)

    def _keeps_a_divisor_from_zero(self) -> bool:
        least = self.suspect.recording.values[self.step.operands[-1]]
        is_floor = self.primitive is p.maximum and least.size == 1 and 0 < least.item() <= _TINY
        return is_floor and self.suspect.uses(p.divide)

    def _computed_as(self, formula: str, edit: StepEdit, prior: float, kind: Kind = Kind.FORMULA) -> Mistake:
        if kind is Kind.FORMULA:
            kind = self.suspect.kind_of(self.step.operands)
        cause = f"{self.formula} is computed as {formula}"
        return self.suspect.mistake_at(self.target, kind, cause, prior, steps={self.target.place: edit})

    def _with(self, side: int, formula: str) -> str:
        return written(self.primitive.formula, _replaced(self.operands, side, formula))

    def _with_other_operands(self, side: int) -> Iterator[Mistake]:
        """Any earlier value that would fit, the nearest first."""
        suspect, wanted = self.suspect, self.step.types.operands[side]
        others = {suspect.origin(self.step.operands[side]): None}
        for other in suspect.values_by_type[likeness(wanted)]:
            if other.at < self.target.at and (origin := suspect.origin(other.at)) not in others:
                others[origin] = None
                edit = partial(_read_elsewhere, side, other.place)
                yield self._computed_as(self._with(side, suspect.formula(origin)), edit, RARE + len(others) / 8)
                if side and self.step.operands[0] == self.step.operands[1]:
                    formula = written(self.primitive.formula, [suspect.formula(origin)] * 2)
                    yield self._computed_as(formula, partial(_read_twice, other.place), UNUSUAL)
                if len(others) > _MOST_OTHER_OPERANDS:
                    return

    def _out_of_order(self, side: int) -> Iterator[Mistake]:
        """This step is done first, and the one that made its operand after it."""
        earlier = self.suspect.steps[self.step.operands[side]]
        if not isinstance(earlier.primitive, Elementwise) or earlier.primitive.compares:
            return
        inner = [self.suspect.formula(index) for index in earlier.operands]
        for inner_side in range(len(inner)):
            formula = written(
                earlier.primitive.formula, _replaced(inner, inner_side, self._with(side, inner[inner_side]))
            )
            yield self._computed_as(formula, partial(_swap_with_source, side, inner_side), UNUSUAL + 0.5)


def _choices(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    condition, chosen, otherwise = (suspect.formula(index) for index in target.step.operands)
    # A guard, such as one against an infinity, is often missing, but how a backend would spell it is unknown.
    is_guard = not any(suspect.name_of(index) for index in target.step.operands[1:])
    is_choice = target.step.types.result.dtype.is_float and not is_guard
    if is_choice:
        cause = (
            "the choice is made by c * a + (1 - c) * b, so that an infinity or a NaN in the other branch gets through"
        )
        yield suspect.mistake_at(target, Kind.NAN, cause, PLAUSIBLE + 0.5, steps={target.place: _blend})
    is_plain = is_choice and "..." not in chosen + otherwise
    for formula, function in _BRANCH_FREE.items() if is_plain else ():
        cause = f"the choice on {condition} is computed as {formula.format(chosen, otherwise)}"
        steps = {target.place: partial(lambda function, c: function(*c.operands[1:]), function)}
        yield suspect.mistake_at(target, Kind.FORMULA, cause, PLAUSIBLE + 0.5, steps=steps)
    if_left_out = PLAUSIBLE + 1 if is_guard else UNUSUAL
    edits: list[tuple[str, StepEdit, float]] = [
        (f"the choice on {condition} is made the other way round", _choose_the_other, UNUSUAL),
        (f"the test {condition} is left out, and always holds", partial(_skip, 1), if_left_out),
        (f"the test {condition} is left out, and never holds", partial(_skip, 2), if_left_out),
    ]
    for cause, edit, prior in edits:
        mistake = partial(suspect.mistake_at, target, Kind.FORMULA, cause, prior, steps={target.place: edit})
        yield mistake(detail=f"between {chosen} and {otherwise}" if "..." not in chosen + otherwise else "")


def _broadcasts(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    """A smaller operand is laid over the result by another rule: one of its values serves for a run of elements."""
    shape = target.step.types.result.shape
    for side, operand in enumerate(target.step.types.operands):
        name = suspect.name_of(target.step.operands[side])
        if not name or not 1 < operand.size < prod(shape):
            continue
        runs = {prod(shape[axis + 1 :]): f"along axis {axis}" for axis in range(len(shape)) if shape[axis] > 1}
        runs.setdefault(prod(shape) // operand.size, "each value repeated")
        for run, words in runs.items():
            edit = partial(_lay_in_runs, side, run)
            detail = f"{words}: element i takes its value number {'i' if run == 1 else f'i / {run}'} mod {operand.size}"
            cause = f"{the(name)} is broadcast along the wrong axis"
            yield suspect.mistake_at(target, Kind.INDEX, cause, PLAUSIBLE - 0.25, detail, steps={target.place: edit})


def _statistics_on_another_axis(suspect: Suspect) -> Iterator[Mistake]:
    """A reduction that drops its axis leaves values that broadcast from the last axis."""
    steps: dict[Place, StepEdit] = {}
    for target in (target for target in suspect.targets if isinstance(target.step.primitive, Elementwise)):
        for side, operand in enumerate(target.step.types.operands):
            is_statistic = not suspect.name_of(target.step.operands[side])
            if is_statistic and 1 < operand.size < target.step.types.result.size:
                steps[target.place] = partial(_lay_in_runs, side, 1)
    if steps:
        cause = "each row's statistics lose their axis, and are broadcast along another"
        yield Mistake(Kind.INDEX, cause, "", PLAUSIBLE + 1, steps=steps)


def _replaced(items: list[T], place: int, item: T) -> list[T]:
    return [*items[:place], item, *items[place + 1 :]]


def _apply(function: Callable[..., Array], c: Computation) -> Array:
    return narrow(np.asarray(function(*c.operands)), c.dtype)


def _choose_the_other(c: Computation) -> Array:
    return c.on(~c.operands[0], *c.operands[1:])


def _blend(c: Computation) -> Array:
    condition, chosen, otherwise = c.operands
    return np.asarray(condition * chosen + ~condition * otherwise)


def _skip(side: int, c: Computation) -> Array:
    return c.operands[side]


def _repeat(side: int, c: Computation) -> Array:
    return c.on(*_replaced(c.operands, side, c.on(*c.operands)))


def _read_elsewhere(side: int, place: Place, c: Computation) -> Array:
    other, own = c.latest(place), c.operands[side]
    return c.on(*_replaced(c.operands, side, own if other is None else other.astype(own.dtype)))


def _read_twice(place: Place, c: Computation) -> Array:
    other = c.latest(place)
    return c.on(*c.operands) if other is None else c.on(other, other)


def _swap_with_source(side: int, inner_side: int, c: Computation) -> Array:
    """In a loop's first turn, the source may be of another kind."""
    source = c.source(side)
    if not isinstance(source.step.primitive, Elementwise) or inner_side >= len(source.operands):
        return c.on(*c.operands)
    first = c.on(*_replaced(c.operands, side, source.operands[inner_side]))
    return source.on(*_replaced(source.operands, inner_side, first))


def _lay_in_runs(side: int, run: int, c: Computation) -> Array:
    return c.on(*_replaced(c.operands, side, _in_runs(c.operands[side], run, c.shape)))


def _in_runs(values: Array, run: int, shape: Shape) -> Array:
    return np.asarray(values.take(np.arange(prod(shape)) // run, mode="wrap").reshape(shape))
