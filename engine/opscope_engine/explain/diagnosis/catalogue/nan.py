"""NaNs and negative zeros."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.changes import (
    data_of,
    edit_operands,
    replace_with,
)
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, TELLING, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import RESULTS, overwrite
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import Array
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

_SKIPPED = "a NaN is skipped where it should propagate"
_LEADING = "a NaN is skipped unless it comes first"


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    floats = [x for x in suspect.tensors if x.dtype.is_float]
    if any(np.isnan(data_of(x)).any() for x in floats):
        yield from _over_nans(suspect)
    if any((np.signbit(data_of(x)) & (data_of(x) == 0)).any() for x in floats):
        values = edit_operands(suspect, lambda x: x + 0, floats)
        yield Mistake(Kind.NAN, "an operand's negative zero loses its sign", values=values)
    if suspect.result.dtype.is_float:
        yield Mistake(Kind.NAN, "the result's negative zero loses its sign", values={RESULTS: lambda x: x + 0})
        flipped = {RESULTS: lambda x: np.where(x == 0, -x, x)}
        yield Mistake(Kind.NAN, "a zero result has the other sign", prior=PLAUSIBLE, values=flipped)


def _over_nans(suspect: Suspect) -> Iterator[Mistake]:
    floats, modes = [x for x in suspect.tensors if x.dtype.is_float], suspect.players(Role.NAN_MODE)
    for propagates in set(modes):
        cause = _SKIPPED if propagates else "a NaN propagates where it should be skipped"
        yield Mistake(Kind.NAN, cause, prior=TELLING, roles={Role.NAN_MODE: replace_with(not propagates)})
    propagating = {Role.NAN_MODE: replace_with(True)}
    if suspect.uses(p.maximum, p.minimum):
        yield Mistake(Kind.NAN, _SKIPPED, rewrite=partial(_skip_nans, (0, 1)))
        for side, name in enumerate(("first", "second")):
            cause = f"a NaN is skipped only as the {name} operand of a comparison"
            yield Mistake(Kind.NAN, cause, roles=propagating, rewrite=partial(_skip_nans, (side,)))
    for number in (0, -np.inf, np.inf, 1):
        values = edit_operands(suspect, partial(_nan_as, number), floats)
        yield Mistake(Kind.NAN, "a NaN is taken for a number", f"{number}", PLAUSIBLE, values=values)
    if suspect.result.dtype.is_integer and not modes and suspect.result.shape == floats[0].shape:
        for limit in (suspect.result.dtype.min, suspect.result.dtype.max):
            is_nan = np.isnan(data_of(floats[0]))
            values = {RESULTS: overwrite(is_nan, limit)}
            yield Mistake(Kind.NAN, "a NaN becomes a limit of the integer type", f"{limit}", values=values)
    for axis in range(floats[0].rank) if modes else ():
        for cause, kept in (("the last NaN wins", _last), ("the first NaN wins", _first), (_LEADING, _leading)):
            for loser in (-np.inf, np.inf):
                values = edit_operands(suspect, partial(_keep_some_nans, kept, axis, loser), floats[:1])
                yield Mistake(Kind.NAN, cause, roles=propagating, values=values)


def _nan_as(number: float, x: Array) -> Array:
    return np.where(np.isnan(x), number, x)


def _first(is_nan: Array) -> Array:
    return np.asarray(is_nan.cumsum(-1) == 1)


def _last(is_nan: Array) -> Array:
    return _first(is_nan[..., ::-1])[..., ::-1]


def _leading(is_nan: Array) -> Array:
    return np.broadcast_to(np.arange(is_nan.shape[-1]) == 0, is_nan.shape)


def _keep_some_nans(kept: Callable[[Array], Array], axis: int, loser: float, x: Array) -> Array:
    """Only some NaNs along an axis stay. The others become a number that cannot win."""
    stays = np.moveaxis(kept(np.moveaxis(np.isnan(x), axis, -1)), -1, axis)
    return np.where(stays, x, _nan_as(loser, x))


def _skip_nans(sides: Sequence[int], primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    if primitive not in (p.maximum, p.minimum) or not operands[0].dtype.is_float:
        return None
    result = primitive(*operands)
    for side in sides:
        result = p.where(p.is_nan(operands[side]), operands[1 - side], result)
    return result
