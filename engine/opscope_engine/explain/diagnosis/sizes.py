"""A case's sizes, by which the bounds and strides that a backend used get their names."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

import numpy as np

from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.operator import Operator

Sizes = Mapping[str, int]

VECTOR_WIDTHS = (2, 4, 8, 16, 32, 64, 128, 256)
ROW_STRIDE = "with the wrong row stride"
_MOST_TENSORS = 3


def sizes_of(operator: Operator, result: Shape, result_axes: Sequence[str]) -> dict[str, int]:
    """Of the axes of the first operands and of the result."""
    tensors = [(x.slot, x.shape, operator.axes(x)) for x in operator.arguments[:_MOST_TENSORS]]
    found: dict[str, int] = {}
    for name, shape, axes in (*tensors, ("the output", result, result_axes)):
        for label, size in zip(axis_labels(axes, len(shape)), shape, strict=True):
            if size > 1:
                found.setdefault(f"the size of {label}" + ("" if label in axes else f" of {name}"), size)
    return found


def bounds_below(size: int, sizes: Sizes) -> list[int]:
    """Where a loop over so many elements may stop by mistake."""
    bounds = (*(size - size % width for width in VECTOR_WIDTHS[1:4]), *sizes.values(), size // 2, size - 1)
    return [bound for bound in dict.fromkeys(bounds) if 0 < bound < size]


def bound_in_words(bound: int, size: int, sizes: Sizes) -> str:
    """What else in the case is this number, which stands in for `size`. Empty where nothing is."""
    names = [name for name, other in sizes.items() if other == bound][:2]
    names += [f"{size} rounded down to a multiple of {n}" for n in VECTOR_WIDTHS if size - size % n == bound][-1:]
    names += [f"{size} rounded up to a multiple of {n}" for n in VECTOR_WIDTHS if size + -size % n == bound][-1:]
    names += [f"half of {size}"] if 2 * bound == size else []
    return f"{bound} is {listed(names)}" if names and bound > 1 else ""


def strides_of(shape: Shape) -> list[int]:
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]


def other_strides(shape: Shape, axes: Sequence[str], sizes: Sizes) -> Iterator[tuple[str, str, list[int]]]:
    """The strides that a slip in an address gives, each after its manner and its detail."""
    own, labels, seen = strides_of(shape), axis_labels(axes, len(shape)), set[tuple[int, ...]]()
    long_axes = [axis for axis, size in enumerate(shape) if size > 1]

    def is_new(strides: list[int]) -> bool:
        count = len(seen)
        seen.add(tuple(strides[axis] for axis in long_axes))
        return len(seen) > count

    is_new(own)
    for axis in range(long_axes[0] + 1, len(shape)) if long_axes else ():
        size, aligned = shape[axis], (shape[axis] + -shape[axis] % width for width in VECTOR_WIDTHS[:6])
        for other in (*sizes.values(), *aligned, size + 1, size - 1, size + 2, 2 * size):
            if other and is_new(strides := strides_of((*shape[:axis], other, *shape[axis + 1 :]))):
                detail = f"as if {labels[axis]} had {other} elements, not {size}"
                yield ROW_STRIDE, joined(detail, bound_in_words(other, size, sizes)), strides
    for axis in long_axes:
        aligned = (own[axis] + -own[axis] % width for width in VECTOR_WIDTHS[:6] if own[axis] > 1 or width < 8)
        for other in (1, *own, *sizes.values(), *aligned, own[axis] + 1):
            outer = [stride // own[axis] * other for stride in own[:axis]]
            for strides in ([*outer, other, *own[axis + 1 :]], [*own[:axis], other, *own[axis + 1 :]]):
                if is_new(strides):
                    detail = joined(f"{other} for {own[axis]}", bound_in_words(other, own[axis], sizes))
                    yield f"with the wrong stride along {labels[axis]}", detail, strides


def strided_places(shape: Shape, strides: Sequence[int]) -> Array:
    """Where each element lies in a buffer."""
    steps = (index * stride for index, stride in zip(np.indices(shape, sparse=True), strides, strict=True))
    return np.asarray(sum(steps))


def rows_run_on(values: Array, length: int, beyond: float) -> Array:
    """Each row, read on through memory to a greater length. `beyond` is what lies after the buffer."""
    places = np.arange(0, values.size, values.shape[-1]).reshape(*values.shape[:-1], 1) + np.arange(length)
    return np.asarray(np.append(values, beyond).take(places, mode="clip").astype(values.dtype))


def joined(*details: str) -> str:
    return "; ".join(filter(None, details))
