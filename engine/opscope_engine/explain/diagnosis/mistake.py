"""A backend's mistake: its words, how likely it is, and what it changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from opscope_engine.explain.diagnosis.recording import Place, StepEdit, ValueEdit
from opscope_engine.ir.case import Site
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.tape.deviation import Deviation

# Priors, as the bits of evidence that a mistake needs beyond the usual. Of two that fit equally, the lower comes first.
TELLING, COMMON, PLAUSIBLE, UNUSUAL, RARE, FAR_FETCHED = -2.0, 1.0, 2.0, 4.0, 5.0, 8.0
BITS_FOR_ANY_NUMBER = 32.0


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
    INDEX = "index"
    GRAPH = "graph"
    FORMULA = "formula"


@dataclass(frozen=True, eq=False)
class Mistake(Deviation):
    """One thing done wrongly. `cause` completes "All values match if ...", and `detail` has this case's numbers.

    The parts of a Deviation need the operator to be lowered again. These do not, and so cost far less:
    `reads` takes an operand, by its number, from the tensor at another address.
    `steps` computes steps in another way, and `values` changes what they give.
    `stored` changes the first wrong tensor as the user got it. It belongs to no operator, and so has no `site`.
    """

    kind: Kind
    cause: str
    detail: str = ""
    prior: float = COMMON
    fitted: float = 0  # the bits that were spent on choosing its numbers to suit the data
    site: Site | None = None
    reads: Mapping[int, str] = field(default_factory=dict)
    steps: Mapping[Place, StepEdit] = field(default_factory=dict)
    values: Mapping[Place, ValueEdit] = field(default_factory=dict)
    stored: ValueEdit | None = None
    among: Mask | None = None  # the elements that `stored` predicts, if that is not all
    twin: "Mistake | None" = None  # it finds other values beyond a buffer; where the two differ, nothing is claimed
    is_legal: Callable[[], bool] = lambda: True  # whether its `slots` keep the rules; asked only if it is tried
    is_never_alone: bool = False  # in one operator it equals another mistake, so it is only tried in several at once

    def at(self, site: Site) -> "Mistake":
        """Far quicker than `replace`, which counts where a graph has thousands of mistakes."""
        placed = object.__new__(Mistake)
        placed.__dict__.update(self.__dict__, site=site)
        return placed

    @property
    def needs_lowering(self) -> bool:
        return bool(self.slots or self.lower or self.roles or self.rewrite or self.result)


# Mistakes that are made together: the same one in several operators, or two different ones.
Hypothesis = tuple[Mistake, ...]
# Gives the first wrong tensor as it would be with a mistake, or None where that cannot be made.
Predict = Callable[[Mistake], Array | None]
