"""Fits the numbers that a file or a user gives to a tensor's declaration."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from opscope_engine.ir.case import DeclaredShape, Tensor
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.rounding import round_float
from opscope_engine.ir.wording import bracketed, counted, first_index


@dataclass(frozen=True, eq=False)
class Printed:
    """Floats that were read from text. Each may be `uncertainty` away from the value that was printed."""

    values: Array
    uncertainty: Array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.values, dtype)


def as_numbers(given: ArrayLike, name: str) -> Array:
    """An array of a plain NumPy type, from whatever a program passes for a tensor."""
    try:
        values = np.asarray(given)
        values = values.astype(np.float32) if values.dtype.kind == "V" else values  # as ml_dtypes' types are
    except (TypeError, ValueError) as error:
        raise Unreadable(f"the values for {name} are no array of numbers") from error
    if values.dtype.kind not in "biuf":
        raise Unreadable(f"the values for {name} are {values.dtype} and not numbers")
    return values


def fit_data(data: Array, tensor: Tensor) -> Array:
    """The data in the tensor's shape and storage type. Integers are taken by value, and floats are rounded."""
    shaped = try_reshape(data, tensor.shape)
    if shaped is None:
        held = counted(data.size, "value") if data.ndim < 2 else f"values of shape {bracketed(data.shape)}"
        raise Unreadable(f"{tensor.name} is declared {bracketed(tensor.shape or ())} but its data holds {held}")
    if tensor.dtype is None:
        raise Unreadable(f"{tensor.name} has data but no type")
    # A tensor filled from one number stays one number until it is run.
    distinct = shaped[tuple(slice(None) if stride else slice(1) for stride in shaped.strides)]
    return np.broadcast_to(_converted(np.asarray(distinct), tensor.dtype, tensor.name), shaped.shape)


def try_reshape(data: Array, shape: DeclaredShape | None) -> Array | None:
    """Accepts the same shape, give or take axes of size 1, or a flat list of the right length."""
    if shape is None:
        return data
    if None in shape:
        rest = data.size // max(prod(size for size in shape if size is not None), 1)
        shape = data.shape if len(shape) == data.ndim > 1 else tuple(rest if n is None else n for n in shape)
    sizes = tuple(size or 0 for size in shape)
    if min(sizes, default=0) < 0 or prod(sizes) != data.size or len(sizes) > 32:
        return None
    is_same = [size for size in sizes if size != 1] == [size for size in data.shape if size != 1]
    return data.reshape(sizes) if is_same or data.ndim <= 1 or data.size == 0 else None


def _converted(data: Array, dtype: DType, name: str) -> Array:
    if dtype.is_float:
        return round_float(data, dtype).astype(dtype.storage, copy=False)
    if data.dtype == dtype.storage and dtype.fills_storage:
        return data
    with np.errstate(invalid="ignore", over="ignore"):
        stored = data.astype(dtype.storage, copy=False)
        misfits = np.asarray((stored != data) | (data < dtype.min) | (data > dtype.max))
    if misfits.any():
        index = first_index(misfits)
        raise Unreadable(f"{name}{bracketed(index)} is {data[index]}, which is no {dtype} value")
    return stored
