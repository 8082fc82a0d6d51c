"""Mutations of what is carried along: by a running total, a ranking, or the turns of a loop."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import Computation, Place, StepEdit
from opscope_engine.explain.diagnosis.sizes import VECTOR_WIDTHS, bound_in_words, joined
from opscope_engine.explain.diagnosis.suspect import Suspect, Target, the
from opscope_engine.ir.dtypes import Array
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.ranking import Largest

# A lowering may rank a row from either end, so where that matters there is an edit for each.
_RANKINGS: dict[str, tuple[StepEdit, ...]] = {
    "the smallest values are picked": (lambda c: c.on(-c.operands[0].astype(np.float64)),),
    "equal values come in the other order": (lambda c: _last(c) - c.on(c.operands[0][..., ::-1]),),
    "the picked values come in ascending order": (lambda c: c.on(*c.operands)[..., ::-1],),
    "the first pick fills every place": (lambda c: c.on(*c.operands)[..., :1],),
    "the picked values are left unsorted": (
        lambda c: np.sort(c.on(*c.operands)),
        lambda c: -np.sort(-c.on(*c.operands)),
    ),
    "every pick is the same end of the row": (lambda c: np.asarray(0), lambda c: np.asarray(_last(c))),
    "one end of the row is taken, with no ranking": (
        lambda c: np.arange(c.shape[-1]),
        lambda c: _last(c) - np.arange(c.shape[-1]),
    ),
}
# Each gives the first term of each total, from the totals' indices and a width.
_STARTS: dict[str, Callable[[Array, int], Array]] = {
    "the running total starts again in each block": lambda index, width: index // width * width,
    "the running total takes in only its own block and the one before": lambda index, n: (index // n - 1) * n,
    "the running total reaches back over only a few terms": lambda index, width: index - width + 1,
}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for target in suspect.targets:
        if isinstance(target.step.primitive, Largest):
            for cause, edit in ((cause, edit) for cause, edits in _RANKINGS.items() for edit in edits):
                yield suspect.mistake_at(target, Kind.INDEX, cause, PLAUSIBLE + 1, steps={target.place: edit})
        elif isinstance(target.step.primitive, p.LastWriter):
            cause, steps = "of updates to one place the first stays", {target.place: _first_writer}
            yield suspect.mistake_at(target, Kind.INDEX, cause, PLAUSIBLE, steps=steps)
        elif target.step.primitive is p.cumulative_sum:
            yield from _shorter_totals(suspect, target)
            if target.step.types.result.dtype.is_float:
                cause = "a running total is taken as the whole sum less the other terms in float32, which cancels"
                yield suspect.mistake_at(target, Kind.PRECISION, cause, PLAUSIBLE + 1, steps={target.place: _by_rest})
    if states := _states(suspect):
        yield from _across_turns(suspect, states)


def _first_writer(c: Computation) -> Array:
    writers = c.on(c.operands[0][::-1])
    return np.where(writers < 0, writers, _last(c) - writers)


def _last(c: Computation) -> int:
    return int(c.operands[0].shape[-1]) - 1


def _by_rest(c: Computation) -> Array:
    terms = c.operands[0].astype(np.float32)
    rest = terms[..., ::-1].cumsum(-1)[..., ::-1]
    return np.asarray(rest[..., :1] - rest + terms)


def _shorter_totals(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    def edit(starts: Array, c: Computation) -> Array:
        totals = c.on(*c.operands)
        return np.asarray(totals - np.where(starts > 0, totals[..., (starts - 1).clip(0)], 0))

    count = target.step.types.result.shape[-1]
    for width in (width for width in dict.fromkeys((*VECTOR_WIDTHS, *suspect.sizes.values())) if width < count):
        detail = joined(f"{width} of {count}", bound_in_words(width, count, suspect.sizes))
        for cause, start in _STARTS.items():
            steps = {target.place: partial(edit, start(np.arange(count), width))}
            yield suspect.mistake_at(target, Kind.INDEX, cause, UNUSUAL - 0.5, detail, steps=steps)


def _states(suspect: Suspect) -> dict[int | str, set[Place]]:
    """The lines whose values an earlier line reads on a later turn, and the places that do."""
    lines, first = suspect.recording.tape.lines, {line: at[0] for line, at in suspect.recording.lines.items()}
    found = defaultdict[int | str, set[Place]](set)
    for at in suspect.recording.live:
        for operand in suspect.steps[at].operands:
            is_computed = suspect.origin(operand) == operand and suspect.steps[operand].primitive
            if is_computed and first[lines[operand]] > first[lines[at]] and suspect.uses(p.Conv):
                found[lines[operand]].add(Place(lines[at]))
    return found


def _across_turns(suspect: Suspect, states: dict[int | str, set[Place]]) -> Iterator[Mistake]:
    for line, readers in states.items():
        at = suspect.recording.lines[line][-1]
        size, state = suspect.steps[at].types.result.size, suspect.formula(at)
        cause = "a state is not carried from one step to the next"
        starts = {"0": None} | {the(x.slot): x.index for x in suspect.tensors[1:] if x.size == size}
        for name, start in starts.items():
            steps = dict.fromkeys(readers, partial(_with_state, line, start))
            yield Mistake(Kind.FORMULA, cause, f"{name} is read for {state}", PLAUSIBLE + 1, steps=steps)
        for target in (t for t in suspect.targets if at in t.step.operands and t.place not in readers):
            cause = f"{suspect.formula(target.at)} reads the state from before its update"
            steps = {target.place: partial(_with_earlier_state, line)}
            yield suspect.mistake_at(target, Kind.FORMULA, cause, PLAUSIBLE + 1, steps=steps)
    for target in (t for t in suspect.targets if isinstance(t.step.primitive, p.Conv)):
        cause = "a sum of products is not cleared between steps, and adds to the one before"
        detail = f"the one with {the(suspect.name_of(target.step.operands[1]))}"
        steps = {target.place: partial(_add_to_latest, target.place)}
        yield suspect.mistake_at(target, Kind.FORMULA, cause, UNUSUAL - 0.5, detail, steps=steps)


def _with_state(line: int | str, start: int | None, c: Computation) -> Array:
    def read(index: int) -> Array:
        if c.recording.tape.lines[index] != line:
            return c.values[index]
        return np.zeros_like(c.values[index]) if start is None else c.values[start].reshape(c.values[index].shape)

    return c.on(*map(read, c.step.operands))


def _with_earlier_state(line: int | str, c: Computation) -> Array:
    def read(index: int) -> Array:
        if c.recording.tape.lines[index] != line:
            return c.values[index]
        earlier = c._replace(at=index).latest(Place(line))
        return np.zeros_like(c.values[index]) if earlier is None else earlier

    return c.on(*map(read, c.step.operands))


def _add_to_latest(place: Place, c: Computation) -> Array:
    latest = c.latest(place)
    return c.on(*c.operands) + (0 if latest is None else latest)
