"""Results that stay zero, in an operator whose own output the user has not given."""

from collections.abc import Iterator
from functools import partial
from math import log2

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.suspect import Suspect, remade
from opscope_engine.explain.diagnosis.fits import NEVER_WRITTEN, SLICE_NEVER_WRITTEN, TAIL_NEVER_WRITTEN
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, Kind, Mistake
from opscope_engine.ir.dtypes import Array

_MOST_CHANNELS = 32


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    if suspect.is_observed:
        return
    yield Mistake(Kind.UNWRITTEN, NEVER_WRITTEN, "every value is 0", PLAUSIBLE, result=remade(np.zeros_like))
    shape, names = suspect.result.shape, suspect.operator.axes(suspect.operator.outputs[0])
    axis = next((axis for axis, name in enumerate(names) if name in ("C", "OC")), len(shape) - 1)
    for channel in range(shape[axis])[-_MOST_CHANNELS:] if len(shape) > 1 and shape[axis] > 1 else ():
        result, prior = remade(partial(_without_channel, axis, channel)), RARE + log2(shape[axis])
        yield Mistake(Kind.UNWRITTEN, SLICE_NEVER_WRITTEN, f"channel {channel} is 0", prior, result=result)


def tail_from(start: int, size: int) -> Mistake:
    result = remade(lambda x: np.where(np.arange(x.size).reshape(x.shape) < start, x, x.dtype.type(0)))
    detail = f"about the last {size - start:,} values are 0"
    return Mistake(Kind.UNWRITTEN, TAIL_NEVER_WRITTEN, detail, RARE + log2(size), result=result)


def _without_channel(axis: int, channel: int, values: Array) -> Array:
    values = values.copy()
    np.moveaxis(values, axis, 0)[channel] = 0
    return values
