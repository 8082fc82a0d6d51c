"""Where in a tensor its mismatches lie."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.tolerance import Comparison

_SPATIAL = {prefix + axis for prefix in ("", "I", "O") for axis in "DHW"}


class Share(NamedTuple):
    mismatched: int
    total: int


@dataclass(frozen=True, eq=False)
class ErrorSums:
    """`by_axis` counts the mismatches at each index of each axis. The border is an image's outermost pixels."""

    by_axis: Mapping[str, Array]
    border: Share | None = None
    interior: Share | None = None


def axis_labels(names: Sequence[str], rank: int) -> list[str]:
    is_named = len(set(names)) == len(names) == rank
    return list(names) if is_named else [f"axis {axis}" for axis in range(rank)]


def error_sums(comparison: Comparison, axes_names: Sequence[str] = ()) -> ErrorSums:
    wrong = comparison.mismatches
    labels, axes = axis_labels(axes_names, wrong.ndim), range(wrong.ndim)
    by_axis = {labels[axis]: wrong.sum(tuple(other for other in axes if other != axis)) for axis in axes}
    if wrong.ndim < 4 or _SPATIAL.isdisjoint(labels):
        return ErrorSums(by_axis)
    is_flat = [label not in _SPATIAL or size == 1 for label, size in zip(labels, wrong.shape, strict=True)]
    inner = wrong[tuple(slice(None) if flat else slice(1, -1) for flat in is_flat)]
    interior = Share(int(np.count_nonzero(inner)), inner.size)
    return ErrorSums(by_axis, Share(comparison.mismatched - interior.mismatched, wrong.size - inner.size), interior)
