"""Describes errors without explaining them."""

from collections.abc import Iterator, Sequence

import numpy as np

from opscope_engine.explain.diagnosis.sums import error_sums
from opscope_engine.ir.dtypes import BFLOAT16, FLOAT16, Array, DType
from opscope_engine.ir.wording import bracketed, counted, listed
from opscope_engine.opdef.dialect import BoundValue
from opscope_engine.opdef.tolerance import Comparison
from opscope_engine.tape.primitives import round_float

# Fewer values than this show a regularity by chance.
_ENOUGH = 4


def axes_of(bound_value: BoundValue) -> tuple[str, ...]:
    ports = (
        [port for port in bound_value.producer.outputs if port.name == bound_value.tensor.name]
        if bound_value.producer
        else []
    )
    return bound_value.producer.axes(ports[0]) if bound_value.producer and ports else ()


def pattern_of(comparison: Comparison, bound_value: BoundValue) -> Iterator[str]:
    actual, reference = comparison.actual, comparison.reference
    if actual.shape != reference.shape:
        count = "as many" if actual.size == reference.size else f"{actual.size:,}"
        yield f"The shape {bracketed(actual.shape)} holds {count} values, where {bracketed(reference.shape)} is right."
    elif not comparison.mismatched:
        yield f"Each value alone is within tolerance, but {comparison.problem}."
    else:
        yield from _places(comparison, axes_of(bound_value))
        yield from _sizes(comparison, axes_of(bound_value), bound_value.value.dtype)
    yield from _values(actual, reference, bound_value.value.dtype)


def _places(comparison: Comparison, axes: Sequence[str]) -> Iterator[str]:
    count, total, places = comparison.mismatched, comparison.total, np.flatnonzero(comparison.mismatches)
    if count == 1:
        yield f"Only the value at {bracketed(comparison.first_mismatch)} is wrong."
        return
    if count == total:
        yield "Every value is wrong."
        return
    sums, found = error_sums(comparison, axes), []
    if count >= _ENOUGH and places[-1] - places[0] + 1 == count:
        found.append(
            f"in one run, from element {places[0]:,} to {'the end' if places[-1] == total - 1 else places[-1]}"
        )
    if sums.interior and not sums.interior.mismatched and count * sums.interior.total >= _ENOUGH * total:
        found.append("on the border")
    for label, counts in sums.by_axis.items():
        indices = np.flatnonzero(counts)
        if len(indices) <= min(len(counts) / 2, count / 2, 6):
            found.append(f"at {'index' if len(indices) == 1 else 'indices'} {listed(indices)} of {label}")
    where = f"all {listed(found)}" if found else "scattered over the tensor"
    yield f"{count:,} of {counted(total, 'value')} are wrong, {where}."


def _sizes(comparison: Comparison, axes: Sequence[str], dtype: DType) -> Iterator[str]:
    wrong = comparison.mismatches
    actual, reference = (x[wrong].astype(np.float64) for x in (comparison.actual, comparison.reference))
    errors = actual - reference
    if special := int(np.count_nonzero(~np.isfinite(errors))):
        yield f"{counted(special, 'error')} {'is' if special == 1 else 'are'} over a NaN or an infinity."
        return
    sizes = np.abs(errors)
    if _are_alike(errors, dtype):
        yield f"The error is {'constant: ' * (errors.size > 1)}{errors[0]:+.6g}."
    elif not dtype.is_float and sizes.max() == 1:
        yield "Every error is one step, up or down."
    else:
        lean = "all too high" if errors.min() > 0 else "all too low" if errors.max() < 0 else "in both directions"
        yield f"The errors vary from {sizes.min():.6g} to {sizes.max():.6g}{' steps' * dtype.is_integer}, {lean}."
        if errors.size >= _ENOUGH and reference.all() and _are_alike(actual / reference, FLOAT16) and actual.any():
            if abs((ratio := actual[0] / reference[0]) - 1) > 0.01:
                yield f"Each wrong value is {ratio:.4g} times the right one."
        elif label := _constant_along(comparison, axes, dtype):
            yield f"The error is constant for each index of {label}."


def _are_alike(errors: Array, dtype: DType) -> bool:
    return bool(np.ptp(errors) <= dtype.is_float * 1e-3 * np.abs(errors).max())


def _constant_along(comparison: Comparison, axes: Sequence[str], dtype: DType) -> str | None:
    errors = comparison.actual.astype(np.float64) - comparison.reference
    for axis, label in enumerate(error_sums(comparison, axes).by_axis):
        rows = np.moveaxis(errors, axis, 0).reshape(errors.shape[axis], -1)
        if rows.shape[1] >= _ENOUGH and np.ptp(rows, axis=1).max() <= dtype.is_float * 1e-3 * np.abs(errors).max():
            return label
    return None


def _values(actual: Array, reference: Array, dtype: DType) -> Iterator[str]:
    if actual.size < _ENOUGH:
        return
    if (actual == actual.flat[0]).all():
        limit = ", a limit of the type" * (actual.flat[0] in (dtype.min, dtype.max) and dtype.bits > 1)
        yield f"Every value is {actual.flat[0]}{limit}."
    elif np.array_equal(np.sort(actual, None), np.sort(reference, None)):
        yield "These are the right values, in other places."
    elif dtype.is_float:
        for narrow in (BFLOAT16, FLOAT16):
            if _fits(actual, narrow) and not _fits(reference, narrow):
                yield f"Every value fits {narrow}, and the right ones do not."
                return


def _fits(values: Array, dtype: DType) -> bool:
    return np.array_equal(round_float(values, dtype), values, equal_nan=True)
