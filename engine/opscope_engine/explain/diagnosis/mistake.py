"""The words in which the catalogue describes a backend's mistake."""

from dataclasses import dataclass
from enum import StrEnum

from opscope_engine.ir.dtypes import DType
from opscope_engine.tape.deviation import Deviation

# Priors, as the bits of evidence that a mistake needs beyond the usual. Of two that fit equally, the lower comes first.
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
class Mistake(Deviation):
    """One operator done wrongly. `cause` completes "All values match if ...", and `detail` has this case's numbers.

    `ends_in` is a narrow type to which the backend then rounds its result.
    """

    kind: Kind
    cause: str
    detail: str = ""
    prior: float = COMMON
    ends_in: DType | None = None
    is_never_alone: bool = False  # in one operator it equals another mistake, so it is only tried in several at once
