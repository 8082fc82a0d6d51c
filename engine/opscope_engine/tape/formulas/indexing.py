"""Reading and writing at places that a tensor of indices names. A plain gather along one axis is `p.Take`."""

from collections.abc import Sequence
from math import prod

import numpy as np

from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import INT64, Shape
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p


def counting(t: Tape, shape: Shape, axis: int) -> Value:
    """The coordinate of each element along one axis, shaped to broadcast."""
    limits.TENSOR_ELEMENTS.enforce(shape[axis], f"a tensor of shape {list(shape)}")
    return t.constant(np.arange(shape[axis]).reshape([-1 if number == axis else 1 for number in range(len(shape))]))


def gather(x: Value, coordinates: Sequence[Value]) -> Value:
    """x[c0, c1, ...] as in NumPy: the coordinates broadcast together and replace the leading axes."""
    return p.Take(0)(_rows(x, len(coordinates)), _places(x, coordinates))


def scatter(x: Value, coordinates: Sequence[Value], updates: Value) -> Value:
    """A copy of x after x[c0, c1, ...] = updates. Where a place is named twice, the last update stays."""
    rows, places = _rows(x, len(coordinates)), _places(x, coordinates)
    if places.size == 0 or x.size == 0:
        return x
    writers = p.LastWriter(rows.shape[0])(places.reshape([places.size]))
    written = p.Take(0)(updates.reshape((places.size, *rows.shape[1:])), writers)
    is_written = (writers >= 0).reshape((writers.size, *(1,) * (rows.rank - 1)))
    return p.where(is_written, written, rows).reshape(x.shape)


def _rows(x: Value, leading: int) -> Value:
    return x.reshape((prod(x.shape[:leading]), *x.shape[leading:]))


def _places(x: Value, coordinates: Sequence[Value]) -> Value:
    places = coordinates[0].cast(INT64)
    for size, coordinate in zip(x.shape[1:], coordinates[1:], strict=False):
        places = places * size + coordinate.cast(INT64)
    return places
