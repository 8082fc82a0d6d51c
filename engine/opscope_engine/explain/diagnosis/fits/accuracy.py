"""Tells lost accuracy from wrong logic, where no trial reproduces the values bit for bit.

The sign of a narrow format is that the wrong values end in more zero bits than chance would give them.
That of an approximation is that neighbouring inputs have like errors.
"""

from collections.abc import Iterator
from itertools import chain, islice
from math import log2

import numpy as np

from opscope_engine.explain.diagnosis.budget import is_huge
from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.mistake import Kind
from opscope_engine.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, Array
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.tape.primitives import round_float

_BITS_NEEDED, _VALUES_NEEDED, _SPARE_BITS = 16, 3, 3
_POINTS_NEEDED, _ROUGHEST = 16, 1 / 8
_STEPS_OF_ERROR, _COARSEST_GRID = 8, 2.0**-6


def lost_accuracy(evidence: Evidence, function_of: Array | None) -> tuple[Diagnosis, ...]:
    """`function_of` is the one input of which each value is a curved function, if there is one."""
    if evidence.is_misshapen or evidence.dtype.bits < 16 or is_huge(evidence.actual.size):
        return ()
    approximations = () if function_of is None else _approximation(evidence, function_of)
    return tuple(islice(chain(_few_digits(evidence), approximations), 1))


def _approximation(evidence: Evidence, x: Array) -> Iterator[Diagnosis]:
    x, places = np.unique(x[evidence.wrong], return_index=True)
    actual, right = (values[evidence.wrong][places].astype(np.float64) for values in (evidence.actual, evidence.right))
    if len(x) < _POINTS_NEEDED or not np.isfinite(errors := actual - right).all():
        return
    scale = np.maximum(np.abs(right), np.quantile(np.abs(right), 0.75))
    if not (np.abs(errors) < _ROUGHEST * scale).all():
        return
    ranks = (errors / scale).argsort().argsort()
    likeness = max(float(np.corrcoef(ranks[1:], ranks[:-1])[0, 1]), 0)  # of neighbours' errors
    if -len(x) / 2 * log2(1.001 - likeness**2) >= _BITS_NEEDED:
        cause = "the function is only approximated, by a coarse formula or table, or one with a wrong coefficient"
        worst = np.abs(errors).argmax()
        message = f"The error follows the input smoothly, up to {abs(errors[worst]):.2g} at {x[worst]:.4g}: {cause}."
        yield Diagnosis(str(Kind.PRECISION), message, cause)


def _few_digits(evidence: Evidence) -> Iterator[Diagnosis]:
    is_finite = np.isfinite(evidence.actual) & np.isfinite(evidence.right)
    actual, right = (x[is_finite].astype(np.float64) for x in (evidence.actual, evidence.right))
    errors, differs = np.abs(actual - right), actual != right
    if not differs.any() or not is_finite[evidence.wrong].all():
        return
    own = np.abs(actual) * 2.0**-evidence.dtype.fraction_bits if evidence.dtype.is_float else np.ones(actual.shape)
    own = np.maximum(own, _lowest_bits(right))
    informative = differs & (actual != 0)

    def is_telling(spacing: Array | float) -> bool:
        spare_bits = np.log2(np.maximum(spacing / np.maximum(own, 1e-300), 1))[informative]
        distinct = spare_bits[np.unique(actual[informative], return_index=True)[1]]
        return bool(distinct.sum() >= _BITS_NEEDED and np.count_nonzero(distinct) >= _VALUES_NEEDED)

    binades = np.ldexp(0.5, np.frexp(actual)[1])
    unit = float((_lowest_bits(actual) / binades)[actual != 0].min(initial=1))  # the last fraction bit that is used
    bits = round(-log2(unit))
    narrow = next((dtype for dtype in (BFLOAT16, FLOAT16, FLOAT32) if dtype.fraction_bits == bits), None)
    is_short = evidence.dtype.is_float and bits <= evidence.dtype.fraction_bits - _SPARE_BITS and unit <= _COARSEST_GRID
    allowed = _STEPS_OF_ERROR * unit * np.maximum(np.abs(right), np.sqrt(np.mean(right**2)))
    fits = (round_float(actual, narrow) == actual).all() if narrow else is_short
    if fits and (errors <= allowed).all() and is_telling(binades * unit):
        held = str(narrow) if narrow else f"{bits} bits of fraction"
        cause = f"accuracy is lost because the work is done in {held}"
        message = f"Every value fits {held}, and is within a few such steps of the right one: {cause}."
        yield Diagnosis(str(Kind.PRECISION), message, cause)
        return
    wrong = evidence.wrong[is_finite]
    if evidence.dtype.is_float and actual[wrong].any():
        grid = float(_lowest_bits(actual[wrong & (actual != 0)]).min())
        is_fine = grid <= _COARSEST_GRID and errors.max() <= min(_STEPS_OF_ERROR * grid, np.abs(right).max() / 32)
        if is_fine and is_telling(np.where(actual % grid == 0, grid, 0)):
            cause = "accuracy is lost to a fixed absolute error, as in an approximation or a difference of larger terms"
            message = (
                f"Every wrong value is a multiple of 2^{log2(grid):.0f} and no value is off by more than "
                f"{errors.max():.2g}, which is much for a small one: {cause}."
            )
            yield Diagnosis(str(Kind.PRECISION), message, cause)


def _lowest_bits(values: Array) -> Array:
    """The largest power of two that divides each value."""
    fraction, exponent = np.frexp(np.abs(values))
    digits = (fraction * 2.0**53).astype(np.int64)
    return np.asarray(np.ldexp((digits & -digits).astype(np.float64), exponent - 53))
