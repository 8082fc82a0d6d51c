"""Describes errors without explaining them: where they lie, how large they are, and what the wrong values equal."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.regions import bits_to_choose, indices_in_words
from opscope_engine.explain.diagnosis.sums import error_sums
from opscope_engine.ir.chunks import in_chunks
from opscope_engine.ir.dtypes import BFLOAT16, FLOAT16, Array, DType
from opscope_engine.ir.wording import bracketed, counted, listed
from opscope_engine.tape.primitives import round_float

# Fewer values than this show a regularity by chance, and so does one that has fewer bits for it.
_ENOUGH, _ENOUGH_BITS = 4, 10
_ALIKE = 1e-4


def pattern_of(evidence: Evidence) -> Iterator[str]:
    comparison = evidence.comparison
    actual, reference = comparison.actual, comparison.reference
    if actual.shape != reference.shape:
        count = "as many" if actual.size == reference.size else f"{actual.size:,}"
        yield f"The shape {bracketed(actual.shape)} holds {count} values, where {bracketed(reference.shape)} is right."
    elif not comparison.mismatched:
        yield f"Each value alone is within tolerance, but {comparison.problem}."
    else:
        yield _places(evidence)
        yield from _sizes(evidence)
        yield from _inputs_hit(evidence)
        yield from _wrong_values(evidence)
    yield from _all_values(evidence)


def _places(evidence: Evidence) -> str:
    comparison = evidence.comparison
    count, total, places = comparison.mismatched, comparison.total, np.flatnonzero(comparison.mismatches)
    if count == 1:
        return f"Only the value at {bracketed(comparison.first_mismatch)} is wrong."
    if count == total:
        return "Every value is wrong."
    sums, found = error_sums(comparison, evidence.axes), []
    if count >= _ENOUGH and places[-1] - places[0] + 1 == count:
        last = "the end" if places[-1] == total - 1 else f"{places[-1]:,}"
        found.append(f"in one run, from element {places[0]:,} to {last}")
    if sums.interior and not sums.interior.mismatched and count * sums.interior.total >= _ENOUGH * total:
        found.append("on the border")
    for label, counts in sums.by_axis.items():
        indices = np.flatnonzero(counts)
        is_telling = count * np.log2(len(counts) / len(indices)) >= bits_to_choose(len(indices), len(counts)) + 2
        if is_telling and (len(indices) <= 6 or np.ptp(indices) + 1 == len(indices)):
            found.append(f"at {indices_in_words(indices)} of {label}")
    where = f", all {listed(found)}" if found else ""
    return f"{count:,} of {counted(total, 'value')} are wrong{where}."


def _sizes(evidence: Evidence) -> Iterator[str]:
    comparison, dtype = evidence.comparison, evidence.dtype
    actual, reference = (x[evidence.comparison.mismatches] for x in (comparison.actual, comparison.reference))
    errors = _differences(actual, reference)
    if special := int(np.count_nonzero(~np.isfinite(errors))):
        yield f"{counted(special, 'error')} {'is' if special == 1 else 'are'} over a NaN or an infinity."
    elif not errors.any():
        yield "Only the sign of a zero is wrong."
    elif dtype.bits == 1:
        if actual.size > 1 and len(np.unique(actual)) == 1:
            yield f"Every wrong value is {str(bool(actual[0])).lower()}."
    elif _are_alike(errors, dtype.is_float) and (dtype.is_float or abs(errors[0]) < 2**52):
        yield f"The error is {'constant: ' if errors.size > 1 else ''}{errors[0]:+.{4 if dtype.is_float else 20}g}."
    elif not dtype.is_float and np.abs(errors).max() == 1:
        yield "Every error is one step, up or down."
    else:
        lean = "all too high" if errors.min() > 0 else "all too low" if errors.max() < 0 else "in both directions"
        sizes, unit = np.abs(errors), " steps" if dtype.is_integer else ""
        yield f"The errors vary from {sizes.min():.6g} to {sizes.max():.6g}{unit}, {lean}."
        yield from _relation(evidence)


def _relation(evidence: Evidence) -> Iterator[str]:
    """An error or a ratio that is the same everywhere, or for each index of an axis."""
    comparison, is_float = evidence.comparison, evidence.dtype.is_float
    errors = _differences(comparison.actual, comparison.reference)
    ratios = comparison.actual.astype(np.float64) / comparison.reference
    wrong = ratios[evidence.comparison.mismatches]
    if wrong.size >= _ENOUGH and _are_alike(wrong, True) and wrong[0] and abs(wrong[0] - 1) > 0.01:
        yield f"Each wrong value is {wrong[0]:.4g} times the right one."
        return
    for axis, label in enumerate(error_sums(comparison, evidence.axes).by_axis):
        for subject, values in (("error", errors), ("ratio to the right value", ratios)):
            rows = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)
            spread = np.abs(rows - (values is ratios)).max(axis=1) * _ALIKE if is_float or values is ratios else 0
            if (
                rows.shape[1] >= _ENOUGH
                and len(np.unique(rows[:, 0])) > 1
                and np.isfinite(rows).all()
                and (np.ptp(rows, axis=1) <= spread).all()
            ):
                listing = ", ".join(f"{value:.4g}" for value in rows[:6, 0]) + (", ..." if len(rows) > 6 else "")
                yield f"The {subject} is constant for each index of {label}: {listing}."
                return


def _inputs_hit(evidence: Evidence) -> Iterator[str]:
    """Whether the wrong values lie in a narrow range of an operand's values, or of the right ones."""
    wrong, count = evidence.comparison.mismatches, int(evidence.comparison.mismatches.sum())
    sources = {name: x for name, x in evidence.operands.items() if x.shape == wrong.shape} or {
        "right value": evidence.right
    }
    for name, x in sources.items():
        low, high = x[wrong].min(), x[wrong].max()
        inside = int(np.count_nonzero((x >= low) & (x <= high)))
        if count >= _ENOUGH and inside and count * np.log2(x.size / inside) >= _ENOUGH_BITS + np.log2(x.size):
            span = f"is {low:.7g}" if low == high else f"lies from {low:.7g} to {high:.7g}"
            yield f"Values are wrong only where the {name} {span}: at {count:,} of the {inside:,} places where it does."


def _wrong_values(evidence: Evidence) -> Iterator[str]:
    wrong, actual = evidence.comparison.mismatches, evidence.actual[evidence.comparison.mismatches]
    distinct = np.unique(actual)
    if actual.size < _ENOUGH or evidence.dtype.bits == 1 or len(np.unique(evidence.actual)) == 1:
        return
    if len(distinct) == 1:
        yield f"Every wrong value is {distinct[0]}."
        return
    for name, x in evidence.operands.items():
        if x.shape == wrong.shape and np.array_equal(x[wrong], actual):
            yield f"Every wrong value equals the {name} at its place."
            return
    if not _is_reordering(evidence) and evidence.dtype.bits > 8 and len(distinct) >= _ENOUGH:
        for name, x in {"right output": evidence.right, **evidence.operands}.items():
            few = distinct[:: len(distinct) // _ENOUGH]  # go first, as looking for all sorts a large tensor
            if all(value in x for value in few) and np.isin(distinct, x).all():
                yield f"Every wrong value occurs somewhere in the {name}."
                return


def _all_values(evidence: Evidence) -> Iterator[str]:
    actual, reference, dtype = evidence.actual, evidence.comparison.reference, evidence.dtype
    if actual.size < _ENOUGH:
        return
    if (actual == actual.flat[0]).all():
        is_limit = actual.flat[0] in (dtype.min, dtype.max) and dtype.bits > 1
        yield f"Every value is {actual.flat[0]}{', a limit of the type' if is_limit else ''}."
    elif _is_reordering(evidence) and not np.array_equal(actual.ravel(), reference.ravel()):
        yield "These are the right values, in other places."
    elif dtype.is_float:
        for narrow in (BFLOAT16, FLOAT16):
            if _fits(actual, narrow) and not _fits(reference, narrow):
                yield f"Every value fits {narrow}, and some right ones do not."
                return


def _is_reordering(evidence: Evidence) -> bool:
    return np.array_equal(np.sort(evidence.actual, None), np.sort(evidence.comparison.reference, None))


def _differences(actual: Array, reference: Array) -> Array:
    """Integers beyond 2^53 may differ by less than a float64 shows."""
    errors = actual.astype(np.float64) - reference
    if actual.dtype.kind in "iu" and reference.dtype.kind in "iu":
        return np.where(np.abs(errors) < 2**52, actual.astype(np.int64) - reference.astype(np.int64), errors)
    return np.asarray(errors)


def _are_alike(values: Array, is_float: bool) -> bool:
    return bool(np.isfinite(values).all() and np.ptp(values) <= (_ALIKE * np.abs(values).max() if is_float else 0))


def _fits(values: Array, dtype: DType) -> bool:
    (fits,) = in_chunks(lambda x: ((round_float(x, dtype) == x) | (x != x),), values)
    return bool(fits.all())
