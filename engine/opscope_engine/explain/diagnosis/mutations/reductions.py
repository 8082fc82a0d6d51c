"""Mutations of a step that combines many terms: the total starts wrong, runs on, or is taken out of order."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.mutations.terms import NOUNS, noun_for
from opscope_engine.explain.diagnosis.rearrangements import rearrangements
from opscope_engine.explain.diagnosis.recording import RESULTS, Computation, Place, StepEdit, ValueEdit
from opscope_engine.explain.diagnosis.suspect import Suspect, Target
from opscope_engine.ir.dtypes import FLOAT32, Array
from opscope_engine.tape import Step
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Combine
from opscope_engine.tape.primitives.elementwise import Elementwise
from opscope_engine.tape.roles import Role


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for target in suspect.targets:
        primitive = target.step.primitive
        if isinstance(primitive, p.Reduce | p.Pool | p.Conv) or primitive is p.cumulative_sum:
            yield from _never_reset(suspect, target)
            if p.is_sum(primitive) and target.step.types.result.size >= suspect.result.size:
                cause, values = "the sum is never computed, and stays 0", {target.place: np.zeros_like}
                yield suspect.mistake_at(target, Kind.FORMULA, cause, PLAUSIBLE + 0.5, values=values)
        if isinstance(primitive, p.Reduce | p.Pool):
            yield from _combined_otherwise(suspect, target, primitive)
        yield from _out_of_order(suspect, target)
        if isinstance(primitive, p.Conv) and primitive.groups > 1:
            cause = "every group, or batch of matrices, reads the first one's"
            for side, operand in enumerate(("input", "weights")):
                steps = {target.place: partial(_first_group_for_all, side, primitive.groups)}
                yield suspect.mistake_at(target, Kind.INDEX, f"{cause} {operand}", PLAUSIBLE + 1, steps=steps)
            depth = target.step.types.operands[1].shape[-1]
            for step in {target.step.types.result.shape[-1] // primitive.groups, 1, depth + -depth % 4} - {depth}:
                cause, steps = (
                    "each group's input starts at the wrong channel",
                    {target.place: partial(_groups_apart, step)},
                )
                yield suspect.mistake_at(target, Kind.INDEX, cause, UNUSUAL, f"{step} apart, not {depth}", steps=steps)
            cause = "output channel k reads the input's group k mod the number of groups"
            steps = {target.place: partial(_groups_in_turn, primitive.groups)}
            yield suspect.mistake_at(target, Kind.INDEX, cause, PLAUSIBLE + 1, steps=steps)
    yield from _over_more_axes(suspect)
    yield from _from_other_rows(suspect)


def _over_more_axes(suspect: Suspect) -> Iterator[Mistake]:
    """Every reduction of the operator also takes in some of the axes that it should keep."""
    targets = [t for t in suspect.targets if isinstance(t.step.primitive, p.Reduce) and t.place.turn is None]
    rank = min((target.step.types.result.rank for target in targets), default=0)
    groups = {f"the kept axes from number {start} on": tuple(range(start, rank)) for start in range(1, rank)}
    groups |= {f"kept axis {axis}": (axis,) for axis in range(rank - 1)} | {"the whole tensor": tuple(range(rank))}
    for detail, axes in groups.items() if rank else ():
        steps = {target.place: partial(_reduce_further, axes) for target in targets}
        cause = f"the {noun_for(targets[-1])} runs over more axes than it should"
        yield Mistake(Kind.INDEX, cause, f"also over {detail}", PLAUSIBLE + 1, steps=steps)


def _from_other_rows(suspect: Suspect) -> Iterator[Mistake]:
    """A statistic that is spread over its row again, such as a mean, is taken from another row."""
    targets = [t for t in suspect.targets if isinstance(t.step.primitive, p.Reduce) and t.place.turn is None]
    targets = [t for t in targets if 1 < t.step.types.result.size < suspect.result.size]
    for group in (targets, *([target] for target in targets)) if len(targets) > 1 else [[each] for each in targets]:
        (dtype, shape), is_all = group[-1].step.types.result, len(group) == len(targets)
        subject = "each row's statistics are" if len(group) > 1 else f"each row's {suspect.formula(group[0].at)} is"
        for kind, manner, detail, prior, change in rearrangements(shape, dtype, (), {}):
            if prior <= UNUSUAL and "bytes" not in manner:
                values = {target.place: change for target in group}
                yield Mistake(kind, f"{subject} read {manner}", detail, prior + 1 - is_all / 2, values=values)


def _reduce_further(axes: tuple[int, ...], c: Computation) -> Array:
    assert isinstance(c.step.primitive, p.Reduce)
    return np.asarray(c.step.primitive.combine.ufunc.reduce(c.on(*c.operands), axes, keepdims=True))


def _groups_apart(step: int, c: Computation) -> Array:
    x, weight, x_zero, weight_zero = c.operands
    channels = np.add.outer(np.arange(x.shape[-1] // weight.shape[-1]) * step, np.arange(weight.shape[-1])).ravel()
    return c.on(
        np.where(channels < x.shape[-1], x.take(channels, -1, mode="clip"), x_zero), weight, x_zero, weight_zero
    )


def _groups_in_turn(groups: int, c: Computation) -> Array:
    x, weight, *zero_points = c.operands
    order = np.arange(len(weight)).reshape(-1, groups).T.ravel()
    return c.on(x, weight[order], *zero_points)[..., np.argsort(order)]


def _combined_otherwise(suspect: Suspect, target: Target, primitive: p.Reduce | p.Pool) -> Iterator[Mistake]:
    noun, combine = noun_for(target), primitive.combine
    for other in (other for other in Combine if other is not combine):
        sibling = p.Pool(other, primitive.window) if isinstance(primitive, p.Pool) else p.Reduce(other)
        edit = partial(lambda sibling, c: sibling.numpy(c.step.types, *c.operands), sibling)
        cause = f"a {NOUNS[other]} is taken in place of the {noun}"
        yield suspect.mistake_at(target, Kind.FORMULA, cause, UNUSUAL, steps={target.place: edit})
    is_averaged = any(suspect.role_of(other.at) is Role.DIVISOR for other in suspect.targets)
    for count in suspect.values(Role.DIVISOR)[:1] if combine is Combine.SUM and not is_averaged else ():
        cause, edit = "a mean is taken in place of the sum", partial(lambda count, c: c.on(*c.operands) / count, count)
        yield suspect.mistake_at(target, Kind.FORMULA, cause, PLAUSIBLE + 1, steps={target.place: edit})
    dtype = target.step.types.result.dtype
    starts = {"0": 0, "1": 1} | ({"the smallest positive float": FLOAT32.smallest_normal} if dtype.is_float else {})
    for words, start in starts.items():
        if start != combine.neutral(dtype):
            values: dict[Place, ValueEdit] = {target.place: partial(combine.ufunc, start)}
            if suspect.finds_index:  # which stays at its first value where nothing beats the start
                values[RESULTS] = partial(_first_where_none, target.step.types.operands[0].shape[-1])
            cause, prior = f"the {noun} starts from {words}", RARE if start == 1 else PLAUSIBLE + bool(start) / 4
            detail = "" if start else "or a 0 joins it, as from a spare lane"
            yield suspect.mistake_at(target, Kind.FORMULA, cause, prior, detail, values=values)


def _first_where_none(count: int, index: Array) -> Array:
    return np.where((index < 0) | (index >= count), 0, index)


def _out_of_order(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    """A function of one value changes places with a reduction."""
    if not target.step.operands:
        return
    inner, outer = suspect.steps[suspect.origin(target.step.operands[0])], target.step
    for total, single in ((inner, outer), (outer, inner)):
        is_single = isinstance(single.primitive, Elementwise) and len(set(single.operands)) == 1
        if is_single and isinstance(total.primitive, p.Reduce | p.Pool):
            assert isinstance(single.primitive, Elementwise)
            function, noun = single.primitive.formula.replace("{}", "x"), NOUNS[total.primitive.combine]
            cause = f"{function} is taken of " + (f"each term, not of the {noun}" if total is inner else f"the {noun}")
            yield suspect.mistake_at(target, Kind.FORMULA, cause, UNUSUAL, steps={target.place: _exchange(inner)})


def _exchange(inner: Step) -> StepEdit:
    def outer_first(c: Computation) -> Array:
        total = c.on(c.traced(0, lambda single: single.operands[0]))
        return inner.evaluate([total for _ in inner.operands])

    def inner_last(c: Computation) -> Array:
        return c.traced(0, lambda total: total.on(c.on(*(total.operands[0] for _ in c.operands))))

    return outer_first if isinstance(inner.primitive, Elementwise) else inner_last


def _accumulate(ufunc: np.ufunc, axis: int, totals: Array) -> Array:
    """Beside another mistake, there may be just one total."""
    return ufunc.accumulate(np.atleast_1d(totals), axis)


def _carry_over_rows(totals: Array) -> Array:
    ends = totals[..., -1]
    return np.asarray(totals + (ends.cumsum().reshape(ends.shape) - ends)[..., None])


def _never_reset(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    ufunc, shape = getattr(target.step.primitive, "combine", Combine.SUM).ufunc, target.step.types.result.shape
    changes: dict[str, ValueEdit] = {
        f"along axis {axis}": partial(_accumulate, ufunc, axis) for axis, n in enumerate(shape) if n > 1
    }
    if target.step.primitive is p.cumulative_sum:
        changes = {"from each row to the next": _carry_over_rows}
    else:
        changes["from each result to the next"] = lambda x: ufunc.accumulate(x.ravel()).reshape(x.shape)
    for detail, change in changes.items():
        cause = f"the {noun_for(target)} is not reset, and runs on"
        yield suspect.mistake_at(target, Kind.FORMULA, cause, UNUSUAL, detail, values={target.place: change})


def _first_group_for_all(side: int, groups: int, c: Computation) -> Array:
    operands, axis = c.operands, (-1, 0)[side]
    operands[side] = np.concatenate([np.split(operands[side], groups, axis)[0] for _ in range(groups)], axis)
    return c.on(*operands)
