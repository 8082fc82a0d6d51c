"""An operand as the vectors write it: a shape, a type and data."""

from math import prod
from typing import Any

import numpy as np

from opscope_converters.tensor_files import number, numbers
from opscope_engine.data import reshaped
from opscope_engine.dialects.webnn.base import webnn
from opscope_engine.dtypes import Array, DType, Shape
from opscope_engine.errors import Unreadable, Unsupported
from opscope_engine.primitives import round_float


def dtype_named(name: str) -> DType:
    if name not in webnn.types:
        raise Unreadable(f"{name} is no WebNN data type")
    return webnn.types[name]


def values_of(data: Any, dtype: DType, shape: Shape | None) -> Array:
    """One number fills the tensor, and is not expanded until it is run. 64-bit integers are written as strings."""
    try:
        listed = [number(x) if isinstance(x, str) else x for x in (data if isinstance(data, list) else [data])]
    except ValueError as error:
        raise Unreadable(f"the data holds something that is no number ({error})") from error
    array = numbers(listed)
    if dtype.is_float:
        array = round_float(array, dtype).astype(dtype.storage)
    if not isinstance(data, list) and min(shape or (), default=0) >= 0:
        if prod(shape or ()) >= 2**56 or len(shape or ()) > 32:
            raise Unsupported(f"a tensor of shape {list(shape or ())} cannot be held")
        return np.broadcast_to(array[0], shape or ())
    shaped = reshaped(array, shape)
    return array if shaped is None else shaped
