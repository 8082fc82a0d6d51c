"""A broken rule, explained."""

from dataclasses import dataclass, replace

from opscope_engine.ir.case import Site
from opscope_engine.ir.edits import Edit
from opscope_engine.ir.window import WindowAxis


@dataclass(frozen=True)
class WindowPicture:
    """A kernel stepping along each axis of a padded input, against the output size that is declared."""

    axes: tuple[WindowAxis, ...]
    declared: tuple[int | None, ...]


@dataclass(frozen=True)
class LineupRow:
    """A row of sizes, types or list items. `wrong` holds the positions of those at fault."""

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
    """A rule that a graph breaks.

    `message` completes "Rejected: ..."; `needs` is the requirement, and `here` the same with the case's numbers.
    A rule leaves `op`, `site` and `line` to the checker.
    `element` is set where one element breaks a REQUIRE.
    """

    rule: str
    message: str
    needs: str
    here: str
    tensors: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    fix: tuple[Edit, ...] = ()
    picture: Picture | None = None
    element: tuple[int, ...] | None = None
    op: str = ""
    site: Site | None = None
    line: int | None = None

    def at(self, op: str, site: Site) -> "Finding":
        return replace(self, op=op, site=site, fix=tuple(edit.at(site) for edit in self.fix))


class Broken(Exception):
    """Raised by a lowering that meets a fault which no rule can foresee, such as a loop that never ends."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding
