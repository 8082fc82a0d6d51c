"""Block scales that are left out, misread or taken from another block, and narrow values that are unpacked wrongly."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.changes import change_data
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, Kind, Mistake
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import FLOAT6_E2M3, FLOAT6_E3M2, FLOAT8_E8M0, MXINT8, Array, DType
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape.deviation import Change

_OTHER_FP6 = {FLOAT6_E2M3: FLOAT6_E3M2, FLOAT6_E3M2: FLOAT6_E2M3}
_OF_SCALES: Sequence[tuple[str, Callable[[Array], Array], float]] = (
    ("the block scales are ignored", np.ones_like, COMMON),
    ("values are divided by their block scales", np.reciprocal, PLAUSIBLE),
    ("the block scales are read with the exponent bias 126, not 127", lambda scales: scales * 2, COMMON),
    ("the block scales are read with the exponent bias 128, not 127", lambda scales: scales / 2, COMMON),
    ("the first block's scale serves its whole row", lambda x: np.broadcast_to(x[..., :1], x.shape), COMMON),
    ("the block scales are read with their axes in reverse order", lambda x: x.T.reshape(x.shape), PLAUSIBLE),
)


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    operands = suspect.tensors
    scales = [x for x in operands if x.dtype is FLOAT8_E8M0]
    for cause, change, prior in _OF_SCALES:
        yield from _in_all_or_one(scales, Kind.OPERAND, cause, change, prior)
    nibbles = [x for x in operands if x.dtype.is_float and x.dtype.bits == 4 and x.size % 2 == 0]
    yield from _in_all_or_one(nibbles, Kind.LAYOUT, "the two values in a byte are read in reverse", _swap_pairs, COMMON)
    fractions = [x for x in operands if x.dtype is MXINT8]
    cause = "MXINT8 values are taken as whole numbers, without their factor 1/64"
    yield from _in_all_or_one(fractions, Kind.OPERAND, cause, lambda values: values * 64, COMMON)
    for dtype, other in _OTHER_FP6.items():
        misread, cause = [x for x in operands if x.dtype is dtype], f"{dtype} bits are read as {other}"
        yield from _in_all_or_one(misread, Kind.PRECISION, cause, partial(_read_as, dtype, other), COMMON)


def _in_all_or_one(
    operands: Sequence[Argument], kind: Kind, cause: str, change: Callable[[Array], Array], prior: float
) -> Iterator[Mistake]:
    slots = {x.slot: _in_slot(x.slot, change) for x in operands}
    if slots:
        yield Mistake(kind, cause, prior=prior, slots=slots)
    for slot in slots if len(slots) > 1 else ():
        yield Mistake(kind, cause, f"only in {slot}", prior + 0.5, slots={slot: slots[slot]})


def _in_slot(slot: str, change: Callable[[Array], Array]) -> Change:
    def changed(bound: Mapping[str, Any]) -> Any:
        given = bound[slot]
        return tuple(map(change_data(change), given)) if isinstance(given, tuple) else change_data(change)(given)

    return changed


def _swap_pairs(values: Array) -> Array:
    return values.reshape(-1, 2)[:, ::-1].reshape(values.shape)


def _read_as(dtype: DType, other: DType, values: Array) -> Array:
    return other.from_codes(dtype.to_codes(values))
