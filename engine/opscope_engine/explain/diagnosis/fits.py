"""Mistakes in storing a result. They are fitted to the backend's tensor, with no need to run anything."""

from collections.abc import Iterator, Sequence
from math import log2
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis import orders
from opscope_engine.explain.diagnosis.evidence import Evidence, bits_to_choose
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, RARE, Kind, Mistake
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.ir.wording import bracketed, counted, listed
from opscope_engine.opdef.tolerance import distance

OUTPUT_ORDER = "the output is written in another axis order"
NEVER_WRITTEN = "the output is never written"
TAIL_NEVER_WRITTEN = "the end of the output is never written"
SLICE_NEVER_WRITTEN = "a channel or slice of the output is never written"


class Fit(NamedTuple):
    """`among` marks the elements that it predicts, if that is not all."""

    mistake: Mistake
    predicted: Array
    among: Mask | None = None


def fits(evidence: Evidence, axes: Sequence[str]) -> Iterator[Fit]:
    if evidence.actual.size != evidence.right.size or not evidence.right.size:
        return
    if not evidence.is_misshapen:
        yield from _unwritten(evidence, axes)
    yield from _axis_orders(evidence, axes)
    if not evidence.is_misshapen:
        yield from _byte_order(evidence)
        yield from _row_strides(evidence)


def _axis_orders(evidence: Evidence, axes: Sequence[str]) -> Iterator[Fit]:
    right, shape = evidence.right, evidence.actual.shape
    candidates = orders.axis_orders(right.ndim) if evidence.is_misshapen else orders.distinct_orders(right.shape)
    for number, order in enumerate(candidates):
        prior = orders.prior(number)
        mistake = Mistake(Kind.LAYOUT, OUTPUT_ORDER, orders.order_in_words(order, axes), prior)
        yield Fit(mistake, right.transpose(order))
        if not evidence.is_misshapen:
            detail = f"taken for {mistake.detail}, and put back"
            yield Fit(Mistake(Kind.LAYOUT, OUTPUT_ORDER, detail, prior + 2), orders.read_as(right, order))
    if evidence.is_misshapen:
        yield Fit(
            Mistake(Kind.LAYOUT, "the output is given another shape", bracketed(shape), RARE), right.reshape(shape)
        )


def _byte_order(evidence: Evidence) -> Iterator[Fit]:
    """A float's last bits, which a backend may have otherwise, become its first."""
    if evidence.dtype.bits >= 16:
        predicted, restored = (orders.byte_swapped(x, evidence.dtype) for x in (evidence.right, evidence.actual))
        if evidence.dtype.is_float:
            is_near = np.isclose(
                restored, evidence.right, rtol=256 * 2.0 ** -max(evidence.dtype.fraction_bits, 15), atol=0
            )
            predicted = np.where(is_near, evidence.actual, predicted)
        yield Fit(Mistake(Kind.LAYOUT, "the output's bytes are in the other order", prior=PLAUSIBLE), predicted)


def _row_strides(evidence: Evidence) -> Iterator[Fit]:
    """What lies between the rows, or beyond the buffer, is anyone's guess."""
    right, size = evidence.right.ravel(), evidence.right.size
    for row, stride in orders.row_strides(evidence.right.shape):
        places = orders.strided_places(size, row, stride)
        inside = np.flatnonzero(places < size)
        detail = f"{stride:,} elements for {row:,}; values in the gaps are left out"
        for verb, sources, targets in (("written", inside, places[inside]), ("read back", places[inside], inside)):
            predicted, among = right.copy(), np.zeros(size, bool)
            predicted[targets], among[targets] = right[sources], True
            if among.sum() >= max(2 * row, size / 8):
                mistake = Mistake(Kind.LAYOUT, f"the output is {verb} with the wrong row stride", detail, 2 * RARE)
                yield Fit(mistake, predicted.reshape(evidence.right.shape), among)


def _unwritten(evidence: Evidence, axes: Sequence[str]) -> Iterator[Fit]:
    """Choosing the region to fit the errors takes back evidence, and so does choosing a filler other than zero."""
    actual, wrong = evidence.actual, evidence.comparison.mismatches
    places = np.flatnonzero(wrong)
    if not places.size or (places.size < 2 <= actual.size):
        return
    filler = actual.flat[places[0]]
    is_filler = distance(np.asarray(filler), actual) == 0
    if not is_filler[wrong].all():
        return
    prior = COMMON / 2 if filler == 0 else PLAUSIBLE + evidence.gains(actual, places).max()

    def fit(cause: str, detail: str, choices: float) -> Fit:
        mistake = Mistake(Kind.UNWRITTEN, cause, f"{detail} {filler}", prior + choices)
        return Fit(mistake, np.where(wrong | (is_filler & (cause == NEVER_WRITTEN)), actual, evidence.right))

    if is_filler.all():
        yield fit(NEVER_WRITTEN, "every value is", 0)
        return
    first, last, choices = int(places[0]), int(places[-1]), log2(actual.size)
    if is_filler.flat[first:].all():
        yield fit(TAIL_NEVER_WRITTEN, f"the last {actual.size - first:,} values are", choices)
    elif is_filler.flat[first : last + 1].all():
        yield fit("a run of the output is never written", f"values {first:,} to {last:,} are", 2 * choices + RARE)
    for axis, label in enumerate(axis_labels(axes, actual.ndim) if actual.ndim > 1 else ()):
        indices = np.flatnonzero(np.moveaxis(wrong, axis, 0).reshape(actual.shape[axis], -1).any(axis=1))
        if is_filler.take(indices, axis).all() and places.size >= 2 * len(indices):
            named = f"index {listed(indices)}" if len(indices) <= 4 else counted(len(indices), "slice")
            choices = PLAUSIBLE + bits_to_choose(len(indices), actual.shape[axis])
            yield fit(SLICE_NEVER_WRITTEN, f"at {named} of {label}, every value is", choices)
