"""Gives the wrong values as a function of the right ones, or of the input at the same place."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import isclose, log2

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.fits.constants import CLASSES
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.mutations.addressing import value_changes
from opscope_engine.explain.diagnosis.recording import overwrite
from opscope_engine.explain.diagnosis.suspect import number_in_words
from opscope_engine.ir.dtypes import Array, Mask

_ENOUGH, _MOST_CLASSES = 2, 3
_BITS_FOR_AN_OUTCOME = 2


def mistakes(evidence: Evidence, operands: Mapping[str, Array], numbers: Mapping[str, float]) -> Iterator[Mistake]:
    """`operands` are those of the tensor's producer, by their slots. `numbers` are the case's own, by their names."""
    if evidence.is_misshapen or not evidence.wrong.any():
        return
    for words, change in value_changes(evidence.dtype).items():
        yield Mistake(Kind.FORMULA, f"the result is {words}", "", UNUSUAL - 0.5, stored=change)
    if evidence.wrong.sum() < _ENOUGH or evidence.dtype.bits == 1:
        return
    yield from _clamped(evidence)
    yield from _scaled_or_shifted(evidence, numbers)
    shape = evidence.right.shape
    for name, x in operands.items():
        fits = x.ndim <= len(shape) and all(a in (1, b) for a, b in zip(x.shape[::-1], shape[::-1], strict=False))
        if fits and x.dtype != bool:
            yield from _by_input(evidence, name, np.broadcast_to(x, shape), PLAUSIBLE + 1.5)
    yield from _by_input(evidence, "result", evidence.right, RARE + 0.5)


def _clamped(evidence: Evidence) -> Iterator[Mistake]:
    actual, right = evidence.actual[evidence.wrong], evidence.right[evidence.wrong]
    low, high = (np.unique(actual[side]) for side in (actual > right, actual < right))
    if len(low) <= 1 and len(high) <= 1 and (low.size or high.size) and np.isfinite([*low, *high]).all():
        bounds = (low[0] if low.size else None, high[0] if high.size else None)
        words = " and ".join(f"{side} at {x[0]:.7g}" for side, x in (("below", low), ("above", high)) if x.size)
        if not evidence.wrong.all() and np.unique(actual, return_counts=True)[1].min() > _ENOUGH:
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


def _by_input(evidence: Evidence, name: str, x: Array, prior: float) -> Iterator[Mistake]:
    """A class of inputs, all of which give something simple."""
    actual, wrong = evidence.actual, evidence.wrong
    outcomes = {"itself": x, "the right result with the other sign": 0 - evidence.right.astype(np.float64)}
    outcomes |= {"one too much": evidence.right + 1.0, "one too little": evidence.right - 1.0}
    if len(np.unique(actual[wrong])) == 1:
        outcomes = {number_in_words(actual[wrong][0].item()): actual[wrong][0]}
    elif not np.isfinite(actual[wrong]).any():
        outcomes = {"an infinity or a NaN": np.where(np.isfinite(actual), np.inf, actual)}
    overflows = not np.isfinite(actual[wrong]).any()
    for members, detail, bits, is_member in _classes_holding(x, wrong)[:_MOST_CLASSES]:
        for outcome, values in outcomes.items():
            kind = Kind.OVERFLOW if overflows and detail else Kind.FORMULA
            cause = f"every {members.format(name)} gives {outcome}"
            if kind is Kind.OVERFLOW:
                cause = f"a step overflows, so that {cause}"
            stored = overwrite(is_member, values)
            yield Mistake(kind, cause, detail, prior, bits + (0 if overflows else _BITS_FOR_AN_OUTCOME), stored=stored)


def _classes_holding(x: Array, wrong: Mask) -> list[tuple[str, str, float, Mask]]:
    """Simple classes of inputs that hold every wrong element, but not every element. The narrowest first."""
    classes = [(f"{name} {{}}", "", 0.0, is_member(x)) for name, is_member in CLASSES.items()]
    classes.append(("{} that is a NaN", "", 0.0, np.isnan(x)))
    if x.dtype.kind == "f":
        fraction = np.abs(x.astype(np.float64)) % 2
        classes += [("whole {}", "", 1.0, fraction % 1 == 0), ("{} that is a tie", "", 1.0, fraction % 1 == 0.5)]
        classes += [("odd whole {}", "", 2.0, fraction == 1), ("even whole {}", "", 2.0, fraction == 0)]
    hit, size, bits = x[wrong].astype(np.float64), np.abs(x.astype(np.float64)), log2(x.size)
    if np.isfinite(hit).all():
        is_finite, least, most = np.isfinite(x), np.abs(hit).min(), np.abs(hit).max()
        classes += [
            ("large {}", f"from {hit.min():.6g} up", bits, is_finite & (x >= hit.min())),
            ("low {}", f"from {hit.max():.6g} down", bits, is_finite & (x <= hit.max())),
            ("{} of large magnitude", f"from {least:.6g} up", bits + 0.5, is_finite & (size >= least)),
            ("{} near zero", f"up to {most:.6g}", bits + 0.5, size <= most),
        ]
    distinct = {each[3].tobytes(): each for each in reversed(classes) if each[3][wrong].all() and not each[3].all()}
    return sorted(distinct.values(), key=lambda each: int(each[3].sum()))
