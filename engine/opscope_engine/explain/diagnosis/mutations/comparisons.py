"""Mutations of the order in which values are ranked, in every step that compares, selects or sorts them."""

from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.mutations.terms import NOUNS, terms_of
from opscope_engine.explain.diagnosis.recording import Computation
from opscope_engine.explain.diagnosis.suspect import Suspect, Target
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.elementwise import Elementwise
from opscope_engine.tape.primitives.narrowing import narrow
from opscope_engine.tape.primitives.ranking import Largest

Key = Callable[[Array], Array]

_COMPARING = (p.maximum, p.minimum, p.greater, p.greater_equal, p.equal)


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    dtype = suspect.tensors[0].dtype
    targets = [
        t for t in suspect.targets if t.place.turn is None and _compares(t, dtype) and t.at not in suspect.spelling
    ]
    if not targets or suspect.uses(p.exp):
        return
    for cause, key, prior in _keys(dtype):
        yield Mistake(Kind.FORMULA, cause, "", prior, steps={t.place: partial(_ranked_by, key) for t in targets})
    for target in targets:
        if isinstance(target.step.primitive, p.Reduce | p.Pool):
            yield from _past_nans(suspect, target, target.step.primitive.combine)


def _compares(target: Target, dtype: DType) -> bool:
    """Whether it ranks the operator's own values, and not indices."""
    primitive, operands = target.step.primitive, target.step.types.operands
    selects = isinstance(primitive, p.Reduce | p.Pool) and primitive.combine.selects
    if not (selects or primitive in _COMPARING or isinstance(primitive, Largest)):
        return False
    return operands[0].dtype is dtype or (dtype.is_float and operands[0].dtype.is_float)


def _keys(dtype: DType) -> Iterator[tuple[str, Key, float]]:
    yield "values are compared by their magnitude", np.abs, UNUSUAL
    if dtype.is_float:
        yield "floats are compared by their bits, as signed integers", _bits, PLAUSIBLE + 0.5
        yield "floats are compared by their bits, as unsigned integers", lambda x: _bits(x) % (1 << 32), UNUSUAL - 1
        cause = "floats are compared in the total order of their bits, where -0 is below 0 and a NaN is a number"
        yield cause, lambda x: np.where(_bits(x) < 0, -1 - _bits(x) % (1 << 31), _bits(x)), PLAUSIBLE + 0.75
        yield "values are compared without their fractions", np.trunc, UNUSUAL
        yield "values are compared in float16", lambda x: x.astype(np.float16), UNUSUAL - 0.5
    elif dtype.bits > 1:
        yield "the values are negated to be compared, which wraps", partial(_after_negation, dtype), PLAUSIBLE + 1
        cause = "integers are compared by sign and magnitude, where the lowest is a zero"
        yield cause, lambda x: np.where(x == dtype.min, 0, x), PLAUSIBLE + 1
        yield "integers are compared in float32", lambda x: x.astype(np.float32), PLAUSIBLE + 0.5
        for bits in (8, 16, 32) if dtype.bits > 8 else (8,):
            for sign, half in (("signed", 1 << bits - 1), ("unsigned", 0)):
                cause = f"integers are compared as {sign} ones of {bits} bits"
                yield cause, partial(_low_bits, bits, half), PLAUSIBLE + 0.5 if bits >= min(dtype.bits, 32) else UNUSUAL


def _bits(x: Array) -> Array:
    return x.astype(np.float32).view(np.int32).astype(np.int64)


def _after_negation(dtype: DType, x: Array) -> Array:
    return -narrow(-x, dtype).astype(np.float64)


def _low_bits(bits: int, half: int, x: Array) -> Array:
    return np.asarray((x.astype(np.int64) + half) % (1 << bits) - half)


def _ranked_by(key: Key, c: Computation) -> Array:
    primitive = c.step.primitive
    if isinstance(primitive, p.Reduce | p.Pool):
        terms, is_maximum = np.array(list(terms_of(c))), primitive.combine is p.Combine.MAX
    elif primitive in (p.maximum, p.minimum):
        terms, is_maximum = np.array(np.broadcast_arrays(*c.operands)), primitive is p.maximum
    elif isinstance(primitive, Elementwise):
        return primitive.numpy_form(*map(key, c.operands))
    else:
        return c.on(key(c.operands[0]))
    best = key(terms).argmax(axis=0) if is_maximum else key(terms).argmin(axis=0)
    return np.asarray(np.take_along_axis(terms, np.asarray(best)[None], 0)[0])


def _past_nans(suspect: Suspect, target: Target, combine: p.Combine) -> Iterator[Mistake]:
    """Every comparison with a NaN is false, so it matters which way round a loop asks."""

    def keep_if_better(best: Array, term: Array) -> Array:
        return np.where(beats(best, term), best, term)

    def take_if_better(best: Array, term: Array) -> Array:
        return np.where(beats(term, best), term, best)

    beats = np.greater if combine is p.Combine.MAX else np.less
    for cause, choose in (
        (f"a NaN displaces the running {NOUNS[combine]}, and is itself displaced by the next value", keep_if_better),
        ("a NaN is skipped unless it comes first", take_if_better),
    ):
        if np.isnan(suspect.recording.values[target.step.operands[0]]).any():
            steps = {target.place: partial(lambda choose, c: reduce(choose, terms_of(c)), choose)}
            yield suspect.mistake_at(target, Kind.NAN, cause, COMMON, steps=steps)
