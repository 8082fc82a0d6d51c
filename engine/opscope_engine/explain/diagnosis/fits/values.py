"""Gives the wrong values as a function of the right ones, or of the input at the same place."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import isclose, log2

import numpy as np

from opscope_engine.explain.diagnosis.classes import classes_around
from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.formula import Formula, number_in_words
from opscope_engine.explain.diagnosis.functions import FUNCTIONS
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.rearrangements import value_changes
from opscope_engine.explain.diagnosis.recording import overwrite
from opscope_engine.explain.diagnosis.regions import Region
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.ir.dtypes import Array

_ENOUGH = 2
_BITS_FOR_AN_OUTCOME = 2


def mistakes(evidence: Evidence, operands: Mapping[str, Array], numbers: Mapping[str, float]) -> Iterator[Mistake]:
    """`operands` are those of the tensor's producer, by their slots. `numbers` are the case's own, by their names."""
    if evidence.is_misshapen or not evidence.wrong.any():
        return
    for words, change in value_changes(evidence.dtype).items():
        yield Mistake(Kind.FORMULA, f"the result is {words}", "", UNUSUAL, stored=change)
    yield from _shared_along_an_axis(evidence)
    yield from _functions_of_an_input(evidence, operands)
    for members in classes_around(evidence.wrong, operands):
        yield from _by_class(evidence, members, PLAUSIBLE + 1.5)
    if evidence.wrong.sum() < _ENOUGH or evidence.dtype.bits == 1:
        return
    yield from _clamped(evidence)
    yield from _scaled_or_shifted(evidence, numbers)
    for members in classes_around(evidence.wrong, {"result": evidence.right}):
        yield from _by_class(evidence, members, RARE + 1)


def _shared_along_an_axis(evidence: Evidence) -> Iterator[Mistake]:
    def share(function: np.ufunc, axis: int, values: Array) -> Array:
        return np.broadcast_to(function.reduce(values, axis, keepdims=True), values.shape)

    nouns = ("conjunction", "disjunction") if evidence.dtype.bits == 1 else ("minimum", "maximum")
    for axis, label in enumerate(axis_labels(evidence.axes, evidence.right.ndim)):
        for noun, function in (*zip(nouns, (np.minimum, np.maximum), strict=True), ("sum", np.add)):
            cause = f"the results along {label} are combined, and each gets their {noun}"
            yield Mistake(Kind.INDEX, cause, "", RARE, stored=partial(share, function, axis))


def _functions_of_an_input(evidence: Evidence, operands: Mapping[str, Array]) -> Iterator[Mistake]:
    """An optimiser may take several operators for a function that it knows."""
    for name, x in operands.items():
        if x.shape == evidence.right.shape and x.dtype.kind == "f" and evidence.dtype.is_float:
            for function in FUNCTIONS:
                for form in (function.forms[0], *function.approximations):
                    words = function.template.format("x") if form is function.forms[0] else form.words
                    cause, stored = f"{words} is computed in its place", partial(_apply, form, x)
                    yield Mistake(Kind.FORMULA, cause, f"x is {name}" if name != "x" else "", RARE + 1, stored=stored)


def _apply(form: Formula, x: Array, _: Array) -> Array:
    return form(x.astype(np.float64))


def _clamped(evidence: Evidence) -> Iterator[Mistake]:
    actual, right = evidence.actual[evidence.wrong], evidence.right[evidence.wrong]
    low, high = (np.unique(actual[side]) for side in (actual > right, actual < right))
    if len(low) <= 1 and len(high) <= 1 and (low.size or high.size) and np.isfinite([*low, *high]).all():
        bounds = (low[0] if low.size else None, high[0] if high.size else None)
        words = " and ".join(f"{side} at {x[0]:.7g}" for side, x in (("below", low), ("above", high)) if x.size)
        is_varied = len(np.unique(right)) > 1  # or else one constant merely stands for another
        if is_varied and not evidence.wrong.all() and np.unique(actual, return_counts=True)[1].min() > _ENOUGH:
            stored = partial(np.clip, min=bounds[0], max=bounds[1])
            yield Mistake(
                Kind.OVERFLOW,
                "the result is clamped where it should not be",
                words,
                UNUSUAL,
                log2(actual.size),
                stored=stored,
            )


def _scaled_or_shifted(evidence: Evidence, numbers: Mapping[str, float]) -> Iterator[Mistake]:
    """Only by a number that the case itself names. Any other is a pattern, and no cause."""
    actual, right = (x[evidence.wrong].astype(np.float64) for x in (evidence.actual, evidence.right))
    ratio, offset = float(np.median(actual / right)), float(np.median(actual - right))
    for name, number in numbers.items():
        words = f"{number_in_words(number)}, which is {name}"
        if isclose(number, ratio, rel_tol=0.02):
            stored = partial(_multiply, number, evidence)
            yield Mistake(Kind.FORMULA, "the result is multiplied by a factor", words, RARE + 1, stored=stored)
        if isclose(number, offset, rel_tol=0.02) and " 1" not in name:
            stored = partial(np.add, number)
            yield Mistake(Kind.FORMULA, "a number is added to the result", words, RARE + 1, stored=stored)


def _multiply(factor: float, evidence: Evidence, values: Array) -> Array:
    product = values.astype(np.float64) * factor
    return product if evidence.dtype.is_float else np.rint(product).clip(evidence.dtype.min, evidence.dtype.max)


def _by_class(evidence: Evidence, members: Region, prior: float) -> Iterator[Mistake]:
    """A class of values, all of which give something simple."""
    actual, right, wrong = evidence.actual, evidence.right.astype(np.float64), evidence.wrong
    outcomes = {
        "the right result with the other sign": 0 - right,
        "one too much": right + 1,
        "one too little": right - 1,
    }
    if len(np.unique(actual[wrong])) == 1:
        outcomes = {number_in_words(actual[wrong][0].item()): actual[wrong][0]}
    elif not np.isfinite(actual[wrong]).any():
        outcomes = {"an infinity or a NaN": np.where(np.isfinite(actual), np.inf, actual)}
    is_special = not np.isfinite(actual[wrong]).any()
    for outcome, values in outcomes.items():
        kind, cause = Kind.FORMULA, f"every {members.noun} gives {outcome}"
        if is_special and members.is_far_out:
            kind, cause = Kind.OVERFLOW, f"a step overflows, so that {cause}"
        bits = members.bits + (0 if is_special else _BITS_FOR_AN_OUTCOME)
        yield Mistake(kind, cause, members.detail, prior, bits, stored=overwrite(members.mask, values))
