"""Numbers as a file's parser gives them."""

from typing import Any

import numpy as np

from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable


def number(word: str) -> float:
    """An integer stays one, so that 64 bits survive. Raises ValueError."""
    if word.lower() in ("true", "false"):
        return word.lower() == "true"
    return int(word) if word.lstrip("+-").isdecimal() else float(word)


def numbers(values: Any) -> Array:
    """A number, or lists of numbers nested evenly."""
    try:
        array = np.array(values)
    except ValueError as error:
        raise Unreadable("the data's rows differ in length") from error
    if array.dtype.kind not in "biuf":
        raise Unreadable("the data holds something that is no number, or a number beyond 64 bits")
    # NumPy makes floats of integers that only a uint64 holds, where smaller ones stand among them.
    if array.dtype.kind == "f" and array.size and array.min() >= 0 and array.max() >= 2**63:
        exact = np.array(values, object)
        if all(isinstance(item, int) and item < 2**64 for item in exact.flat):
            return exact.astype(np.uint64)
    return array
