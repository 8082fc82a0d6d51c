"""Runs pointwise steps on a large tensor one band at a time, so that their temporaries stay small and in the cache."""

from collections.abc import Callable, Mapping, Sequence
from math import prod

import numpy as np

from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.tape import Tape
from opscope_engine.tape.primitives.base import Pointwise

_BAND_ELEMENTS = 1 << 17


def shape_to_cut(tape: Tape, indices: Sequence[int]) -> Shape | None:
    """The steps' large shape, if they treat it element by element and all else is the same for every band."""
    steps = [tape.steps[index] for index in indices]
    shape = max((step.types.result.shape for step in steps), key=prod)
    if prod(shape) <= _BAND_ELEMENTS:
        return None
    inner_rank = len(shape) - _first_long_axis(shape) - 1
    for step in steps:
        shapes = {type.shape for type in (step.types.result, *step.types.operands)}
        if shape in shapes and not isinstance(step.primitive, Pointwise):
            return None
        if any(prod(other[: max(len(other) - inner_rank, 0)]) > 1 for other in shapes - {shape}):
            return None
    return shape


def in_bands(
    run: Callable[[Mapping[str, Array]], Sequence[Array]],
    inputs: Mapping[str, Array],
    shape: Shape,
    results: Sequence[Shape],
) -> list[Array]:
    """Cuts the inputs of that shape, and joins the results of that shape."""
    axis = _first_long_axis(shape)
    height = max(_BAND_ELEMENTS // prod(shape[axis + 1 :]), 1)
    joined: list[Array] = []
    for start in range(0, shape[axis], height):
        band = (*(slice(None),) * axis, slice(start, start + height))
        parts = run({name: x[band] if x.shape == shape else x for name, x in inputs.items()})
        joined = joined or [np.empty(whole, part.dtype) for whole, part in zip(results, parts, strict=True)]
        for result, part in zip(joined, parts, strict=True):
            result[band if result.shape == shape else ...] = part
    return joined


def _first_long_axis(shape: Shape) -> int:
    return next(axis for axis, size in enumerate(shape) if size > 1)
