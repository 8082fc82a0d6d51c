"""The words in which the catalogue describes a backend's mistake."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from opscope_engine.ir.dtypes import DType
from opscope_engine.tape import Value
from opscope_engine.tape.primitives import Primitive

Change = Callable[[Any], Any]
# Gives what a backend computes in place of one primitive, or None to leave it.
Rewrite = Callable[[Primitive, Sequence[Value]], Value | None]

# How many bits of evidence a mistake needs beyond the usual. Of two that fit equally, the less doubtful comes first.
TELLING, COMMON, PLAUSIBLE, RARE = -2.0, 1.0, 2.0, 5.0


class Kind(StrEnum):
    ROUNDING = "rounding"
    LAYOUT = "layout"
    PADDING = "padding"
    PRECISION = "precision"
    COORDINATES = "coordinates"
    OVERFLOW = "overflow"
    ATTRIBUTE = "attribute"
    NAN = "nan"
    UNWRITTEN = "unwritten"
    ZERO_POINT = "zero-point"
    OPERAND = "operand"


@dataclass(frozen=True, eq=False)
class Mistake:
    """One operator done wrongly. `cause` completes "All values match if ...", and `detail` has this case's numbers.

    `roles` changes what plays a role: under the key `role` each time, and under `(role, n)` only the n-th time.
    `slots` gives new operands and attributes, each from all the bound ones.
    `result` changes each result. `ends_in` is a narrow type to which the backend then rounds that result.
    """

    kind: Kind
    cause: str
    detail: str = ""
    doubt: float = COMMON
    roles: Mapping[Any, Change] = field(default_factory=dict)
    slots: Mapping[str, Change] = field(default_factory=dict)
    rewrite: Rewrite | None = None
    result: Callable[[Value], Value] | None = None
    ends_in: DType | None = None
    is_never_alone: bool = False  # in one operator it equals another mistake, so it is only tried in several at once
