"""Mutations of a whole formula: one that is equal on paper but overflows or cancels, or another function altogether."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from opscope_engine.explain.diagnosis.formula import Formula, Operation, written
from opscope_engine.explain.diagnosis.functions import FUNCTIONS, Function, Use, x
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import RESULTS, Computation, Place, StepEdit
from opscope_engine.explain.diagnosis.suspect import Suspect, Target
from opscope_engine.ir.dtypes import FLOAT16, FLOAT32, Array, DType
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.elementwise import Elementwise

Summation = Callable[[Array], Array]

_SUMMATIONS: tuple[Summation, ...] = (
    lambda rows: rows.sum(-1),
    lambda rows: rows.cumsum(-1)[..., -1],
    lambda rows: rows.sum(-1, np.float64).astype(rows.dtype),
)
_SHIFTS: dict[str, Callable[[Array], Array]] = {
    "it starts from 0, or a 0 joins it": lambda rows: rows.max(-1, initial=0),
    "none is taken off": lambda rows: np.zeros(()),
    "it is that of the whole tensor": lambda rows: rows.max(keepdims=True).reshape(()),
    "floats are compared by their bits": lambda rows: rows.astype(np.float32).view(np.int32).max(-1).view(np.float32),
    "it is the row's first value": lambda rows: rows[..., 0],
    "it is the first row's": lambda rows: rows.max(-1).flat[0],
    "it leaves out the row's remainder": lambda rows: rows[..., : max(rows.shape[-1] // 4 * 4, 1)].max(-1),
    "it is the minimum": lambda rows: rows.min(-1),
}
_DIFFERS = "which is the same only on paper"


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    if not suspect.result.dtype.is_float and not suspect.uses(p.exp, p.tanh):
        return
    dtypes = (FLOAT16, FLOAT32) if suspect.result.dtype is FLOAT16 else (FLOAT32,)
    yield from _functions(suspect, dtypes)
    for dtype in dtypes if suspect.uses(p.log) and suspect.uses(p.exp) else ():
        cause = f"the logarithm is taken last, of a value that leaves the range of {dtype}"
        yield Mistake(Kind.PRECISION, cause, "", PLAUSIBLE + 0.25, values={RESULTS: partial(_logarithm_last, dtype)})
    yield from _shifted_wrongly(suspect, dtypes)
    for target, dtype in ((target, dtype) for target in suspect.targets for dtype in dtypes):
        if target.step.primitive in (p.multiply, p.divide) and dtype is dtypes[0]:
            yield from _folded(suspect, target, dtype)
        elif p.is_sum(target.step.primitive) and isinstance(target.step.primitive, p.Reduce):
            yield from _in_one_pass(suspect, target, dtype)


def _functions(suspect: Suspect, dtypes: tuple[DType, ...]) -> Iterator[Mistake]:
    """In every use of a function at once, and then in each alone."""
    uses = defaultdict[Function, dict[Place, tuple[int, ...]]](dict)
    found = {target: use for target in suspect.targets if (use := suspect.function_at(target.at))}
    for target, use in found.items():
        if not any(target.at in outer.inner for outer in found.values()):
            uses[use.function][target.place] = use.path
            yield from _step_moved_after(suspect, target, use)
            yield from _addend_moved_after(suspect, target, use)
    for function in (function for function in uses if function.is_activation):
        yield from _applied_once_more(suspect, function)
    for function, paths in uses.items():
        for kind, words, prior, form, dtype in _stand_ins(function, dtypes):
            cause = f"{function.template.format('x')} is computed as {words}"
            edits = {place: partial(_apply, form, dtype, path) for place, path in paths.items()}
            everywhere = {place: edit for place, edit in edits.items() if place.turn is None}
            if len(everywhere) > 1:
                yield Mistake(kind, cause, "in every use", prior, steps=everywhere)
            for target in (target for target in found if target.place in edits):
                detail = f"x is {suspect.formula(found[target].source)}"
                steps, alone = {target.place: edits[target.place]}, 0.5 * (len(everywhere) > 1)
                yield suspect.mistake_at(target, kind, cause, prior + alone, detail, steps=steps)


def _step_moved_after(suspect: Suspect, target: Target, use: Use) -> Iterator[Mistake]:
    """f(a + b) becomes f(a) + b."""

    def edit(c: Computation) -> Array:
        inner = _source_of(use.path, c)
        return inner.on(use.function.forms[0](inner.operands[0]), *inner.operands[1:])

    inner = suspect.steps[use.source]
    if inner.primitive in (p.add, p.subtract, p.multiply) and isinstance(inner.primitive, Elementwise):
        parts = [suspect.formula(index) for index in inner.operands]
        parts[0] = written(use.function.template, parts[:1])
        cause = f"{suspect.formula(target.at)} is computed as {written(inner.primitive.formula, parts)}"
        yield suspect.mistake_at(target, Kind.FORMULA, cause, UNUSUAL - 0.5, steps={target.place: edit})


def _addend_moved_after(suspect: Suspect, target: Target, use: Use) -> Iterator[Mistake]:
    """The same for an earlier term of a longer sum."""

    def edit(path: tuple[int, ...], c: Computation) -> Array:
        total = _source_of(use.path, c)
        addend = c.values[_source_of(path, total).at]
        return np.asarray(use.function.forms[0](c.values[total.at] - addend) + addend)

    for path, addend in _addends(suspect, use.source):
        if len(path) > 1:
            cause = f"{suspect.formula(addend)} is added after {use.function.template.format('x')}, not to x"
            steps = {target.place: partial(edit, path)}
            yield suspect.mistake_at(target, Kind.FORMULA, cause, PLAUSIBLE + 1, steps=steps)


def _addends(suspect: Suspect, at: int, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], int]]:
    if suspect.steps[at].primitive is not p.add:
        yield path, at
        return
    for side, operand in enumerate(suspect.steps[at].operands):
        yield from _addends(suspect, operand, (*path, side))


def _applied_once_more(suspect: Suspect, function: Function) -> Iterator[Mistake]:
    """One of the operator's own activations, on any value that it computes."""
    for target in suspect.targets:
        is_computed = isinstance(target.step.primitive, Elementwise) and target.step.types.result.dtype.is_float
        if is_computed and target.place.turn is None and target.at not in suspect.spelling:
            cause = f"{function.template.format('x')} is also applied to {suspect.formula(target.at)}"
            values = {target.place: function.forms[0]}
            yield suspect.mistake_at(target, Kind.FORMULA, cause, PLAUSIBLE + 1.25, values=values)


def _source_of(path: tuple[int, ...], c: Computation) -> Computation:
    for side in path:
        c = c.source(side)
    return c


def _stand_ins(function: Function, dtypes: tuple[DType, ...]) -> Iterator[tuple[Kind, str, float, Formula, DType]]:
    prior = PLAUSIBLE if function.is_activation or len(function.forms) == 1 else UNUSUAL - 0.75
    for dtype in dtypes:
        for form in function.forms:
            if form.words != function.template.format("x") or " " in form.words:
                yield Kind.PRECISION, f"{form.words} in {dtype}, {_DIFFERS}", prior, form, dtype
        for form in function.approximations:
            yield Kind.FORMULA, f"the approximation {form.words}", PLAUSIBLE + 0.25, form, dtype
    if function.is_activation:
        for other in (other for other in FUNCTIONS if other.is_activation and other is not function):
            yield Kind.FORMULA, other.template.format("x"), UNUSUAL - 0.5, other.forms[0], FLOAT32
        yield Kind.FORMULA, "x", UNUSUAL - 0.5, x, FLOAT32
        shifted = Operation(function.template, function.forms[0])(x + 1)
        yield Kind.FORMULA, shifted.words, UNUSUAL - 0.75, shifted, FLOAT32


def _apply(form: Formula, dtype: DType, path: tuple[int, ...], c: Computation) -> Array:
    return form(c.values[_source_of(path, c).at].astype(dtype.storage))


def _shifted_wrongly(suspect: Suspect, dtypes: tuple[DType, ...]) -> Iterator[Mistake]:
    """Any number may be taken off before exp, on paper. So a wrong one shows only as an overflow or an underflow."""
    maxima = (t for t in suspect.targets if t.step.primitive == p.Reduce(p.Combine.MAX) and suspect.uses(p.exp))
    for target, dtype in ((target, dtype) for target in maxima for dtype in dtypes):
        floats = (t.place for t in suspect.targets if t.step.types.result.dtype.is_float and t.at > target.at)
        values = dict.fromkeys(floats, partial(p.round_float, dtype=dtype))
        cause = f"the maximum that is taken off before exp is missing or wrong, so that exp leaves the range of {dtype}"
        for number, (detail, shift) in enumerate(_SHIFTS.items()):
            steps = {target.place: partial(lambda shift, c: shift(c.operands[0]), shift)}
            yield Mistake(Kind.OVERFLOW, cause, f"as when {detail}", PLAUSIBLE + number / 8, steps=steps, values=values)


def _logarithm_last(dtype: DType, result: Array) -> Array:
    return np.asarray(np.log(np.exp(result.astype(np.float64)).astype(dtype.storage)))


def _in_one_pass(suspect: Suspect, target: Target, dtype: DType) -> Iterator[Mistake]:
    """A sum of squared differences from a mean."""
    square = suspect.steps[suspect.origin(target.step.operands[0])]
    if square.primitive is not p.multiply or {suspect.steps[n].primitive for n in square.operands} != {p.subtract}:
        return
    cause = f"the variance is computed as mean(x * x) - mean(x) * mean(x) in {dtype}, which cancels"
    sums = [t.place for t in suspect.targets if isinstance(t.step.primitive, p.Reduce) and t.at < target.at]
    values = _rounded_before(suspect, target, dtype)
    for summation in _SUMMATIONS:
        steps: dict[Place, StepEdit] = dict.fromkeys(sums, partial(_add_up, summation, dtype))
        for least in (-np.inf, 0):
            variance = {target.place: partial(_difference_of_means, summation, dtype, least)}
            yield Mistake(Kind.PRECISION, cause, "", PLAUSIBLE, steps=steps | variance, values=values)
            yield Mistake(Kind.PRECISION, cause, "", PLAUSIBLE, steps=variance)


def _add_up(summation: Summation, dtype: DType, c: Computation) -> Array:
    return summation(np.ascontiguousarray(c.operands[0], dtype.storage))


def _difference_of_means(summation: Summation, dtype: DType, least: float, c: Computation) -> Array:
    rows = np.ascontiguousarray(c.traced(0, lambda square: square.source(0).operands[0]), dtype.storage)
    count = rows.shape[-1]
    variance = summation(rows * rows) / count - np.square(summation(rows) / count)
    return np.asarray(np.maximum(variance, least).astype(np.float64) * count)


def _rounded_before(suspect: Suspect, target: Target, dtype: DType) -> dict[Place, Callable[[Array], Array]]:
    earlier = (t.place for t in suspect.targets if t.at < target.at and t.step.types.result.dtype.is_float)
    return dict.fromkeys(earlier, partial(p.round_float, dtype=dtype))


def _folded(suspect: Suspect, target: Target, dtype: DType) -> Iterator[Mistake]:
    """A compiler turns (a - b) / c into a * s - b * s, with s worked out ahead."""
    inner = suspect.steps[target.step.operands[0]]
    if inner.primitive not in (p.add, p.subtract):
        return
    a, b, factor = (suspect.formula(index) for index in (*inner.operands, target.step.operands[1]))
    sign = "+" if inner.primitive is p.add else "-"
    cause = f"accuracy is lost to cancellation: the formula is folded to {a} * s {sign} {b} * s in {dtype}"
    detail = f"s = 1 / {factor}" if target.step.primitive is p.divide else f"s = {factor}"
    values = _rounded_before(suspect, target, dtype)
    for is_fused in (False, True):
        steps = {target.place: partial(_distribute, dtype, is_fused)}
        yield Mistake(Kind.PRECISION, cause, detail, PLAUSIBLE + 1, steps=steps, values=values)


def _distribute(dtype: DType, is_fused: bool, c: Computation) -> Array:
    def rounded(x: Array) -> Array:
        return p.round_float(x, dtype).astype(np.float64)

    source = c.source(0)
    if source.step.primitive not in (p.add, p.subtract):
        return c.on(*c.operands)
    a, b = source.operands
    factor = rounded(c.on(np.ones((), a.dtype), c.operands[1]))
    return rounded(source.on(a * factor if is_fused else rounded(a * factor), rounded(b * factor)))
