"""Applies a function to large arrays a piece at a time, so that its temporaries stay small."""

from collections.abc import Callable

import numpy as np

from opscope_engine.ir.dtypes import Array

_CHUNK = 1 << 16


def in_chunks(function: Callable[..., tuple[Array, ...]], *arguments: Array | float) -> tuple[Array, ...]:
    """The results of a function that works element by element on arguments which broadcast."""
    if np.broadcast(*arguments).size <= _CHUNK:
        return function(*map(np.asarray, arguments))
    arrays = np.broadcast_arrays(*arguments)
    flat, results = [array.reshape(-1) for array in arrays], list[Array]()
    for start in range(0, arrays[0].size, _CHUNK):
        part = slice(start, start + _CHUNK)
        pieces = function(*(array[part] for array in flat))
        results = results or [np.empty(arrays[0].size, piece.dtype) for piece in pieces]
        for result, piece in zip(results, pieces, strict=True):
            result[part] = piece
    return tuple(result.reshape(arrays[0].shape) for result in results)
