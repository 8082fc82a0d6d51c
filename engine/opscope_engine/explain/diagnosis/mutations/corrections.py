"""Mutations of a sum of products that is multiplied out, with the zero points taken off afterwards."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.mutations.terms import loops_of
from opscope_engine.explain.diagnosis.recording import Computation
from opscope_engine.explain.diagnosis.suspect import Suspect, Target
from opscope_engine.ir.dtypes import Array
from opscope_engine.tape import primitives as p

# (x - a) * (w - b) is x * w - a * w - x * b + a * b. Each correction says which of its factors are zero points.
_CORRECTIONS = {
    (True, False): "the input's zero point times the sum of the weights",
    (False, True): "the weight's zero point times the sum of the inputs",
    (True, True): "the product of the zero points times the number of terms",
}
_FACTORS = {"is left out": 0, "has the wrong sign": -1, "is applied twice": 2}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for target in (target for target in suspect.targets if isinstance(target.step.primitive, p.Conv)):
        has_zero = [bool(suspect.recording.values[index]) for index in target.step.operands[2:]]
        for sides, name in _CORRECTIONS.items():
            if all(has for has, is_needed in zip(has_zero, sides, strict=True) if is_needed):
                yield from _miscounted(suspect, target, sides, f"the correction by {name}")


def _miscounted(suspect: Suspect, target: Target, sides: tuple[bool, bool], subject: str) -> Iterator[Mistake]:
    def mistake(words: str, detail: str, prior: float, counts: Array | int) -> Mistake:
        steps = {target.place: partial(_with_correction, sides, counts)}
        return suspect.mistake_at(target, Kind.ZERO_POINT, f"{subject} {words}", prior, detail, steps=steps)

    for words, factor in _FACTORS.items():
        yield mistake(words, "", PLAUSIBLE + 0.5, factor)
    for words, detail, counts, prior in loops_of(target, suspect.sizes):
        yield mistake(words, detail, max(prior + 0.5, UNUSUAL), counts)
    shape = target.step.types.operands[1].shape
    for width in (4, 8, 16) if all(sides) else ():
        if spare := -shape[-1] % width:
            counts = 1 + spare * (np.arange(shape[-1]) == 0)
            yield mistake("counts padding", f"{shape[-1] + spare} for {shape[-1]}", UNUSUAL, counts)


def _with_correction(sides: tuple[bool, bool], counts: Array | int, c: Computation) -> Array:
    """`counts` says how often each term goes into the correction."""
    x, weight, x_zero, weight_zero = (operand.astype(np.int64) for operand in c.operands)
    first = np.broadcast_to(-x_zero, x.shape) if sides[0] else x
    second = np.broadcast_to(-weight_zero, weight.shape) if sides[1] else weight
    return np.asarray(c.on(*c.operands) + c.on(first, second * (np.asarray(counts, int) - 1), 0 * x_zero, 0 * x_zero))
