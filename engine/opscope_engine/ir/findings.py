"""A broken rule, explained."""

from dataclasses import dataclass
from typing import Any

from opscope_engine.ir.case import Site
from opscope_engine.ir.dtypes import Shape
from opscope_engine.ir.window import WindowAxis
from opscope_engine.ir.wording import bracketed


@dataclass(frozen=True)
class SetShape:
    tensor: str
    shape: Shape

    def __str__(self) -> str:
        return f"declare {self.tensor} as {bracketed(self.shape)}"


@dataclass(frozen=True)
class SetType:
    tensor: str
    type_name: str

    def __str__(self) -> str:
        return f"declare {self.tensor} as {self.type_name}"


@dataclass(frozen=True)
class SetParameter:
    """Changes an attribute, or the values of the operand that stands for it."""

    name: str
    value: Any

    def __str__(self) -> str:
        return f"set {self.name} to {bracketed(self.value) if isinstance(self.value, tuple) else self.value}"


Edit = SetShape | SetType | SetParameter


@dataclass(frozen=True)
class WindowPicture:
    """A kernel stepping along each axis of a padded input, against the output size that is declared."""

    axes: tuple[WindowAxis, ...]
    declared: tuple[int | None, ...]


@dataclass(frozen=True)
class LineupRow:
    """`cells` are sizes, types or list items; `wrong` holds the positions of those at fault."""

    label: str
    cells: tuple[object, ...]
    wrong: tuple[int, ...] = ()
    axes: tuple[str, ...] = ()


@dataclass(frozen=True)
class LineupPicture:
    """Rows to compare column by column."""

    rows: tuple[LineupRow, ...]
    align_right: bool = False


Picture = WindowPicture | LineupPicture


@dataclass(frozen=True)
class Finding:
    """`message` completes "Rejected: ..."; `needs` is the requirement, and `here` the same with the case's numbers.

    A rule leaves `op` and `site` to the checker. `element` is set where one element breaks a REQUIRE.
    """

    rule: str
    message: str
    needs: str
    here: str
    tensors: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    mend: tuple[Edit, ...] = ()
    picture: Picture | None = None
    element: tuple[int, ...] | None = None
    op: str = ""
    site: Site | None = None


class Broken(Exception):
    """Raised by a lowering that meets a fault which no rule can foresee, such as a loop that never ends."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding
