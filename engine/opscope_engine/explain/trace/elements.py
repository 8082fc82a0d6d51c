"""Single elements of an operator's steps: their values, their names, and what they are copies of."""

from typing import Any, NamedTuple

import numpy as np

from opscope_engine.explain.trace.formatting import element, number, region
from opscope_engine.explain.trace.index_maps import beside, deciding, moves
from opscope_engine.explain.trace.operator_steps import Workings
from opscope_engine.ir.dtypes import BOOL, Array, DType, Mask
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow
from opscope_engine.tape.roles import Role


class Cell(NamedTuple):
    step: int
    place: int


class Term(NamedTuple):
    """A cell that is given or computed, with the role and the choices that were met on the way back to it."""

    cell: Cell
    role: Role | None = None
    choices: tuple[Cell, ...] = ()


class Cells:
    def __init__(self, workings: Workings, operator: Operator, addresses: dict[int, str]) -> None:
        self.workings, self.steps, self.roles = workings, workings.steps, operator.invocation.roles
        attributes = {x.index: x.slot for x in operator.bound.values() if isinstance(x, Argument)}
        self.names = attributes | addresses
        self._players = {player.index: role for role, player in reversed(self.roles) if isinstance(player, Value)}

    def player(self, role: Role) -> Any:
        return next((player for played, player in self.roles if played is role), None)

    def value(self, cell: Cell) -> Any:
        return self.workings.at(cell.step, np.array([cell.place]))[0].item()

    def dtype(self, cell: Cell) -> DType:
        return self.steps[cell.step].types.result.dtype

    def number(self, cell: Cell) -> str:
        return number(self.value(cell))

    def name(self, cell: Cell) -> str | None:
        name = self.names.get(cell.step)
        return name and element(name, cell.place, self.steps[cell.step].types.result.shape)

    def region(self, index: int, places: Array) -> str:
        return region(self.names[index], places, self.steps[index].types.result.shape)

    def is_computed(self, index: int) -> bool:
        return index not in self.names and self.workings.is_own(index)

    def term(self, index: int, place: Any) -> Term:
        """Looks through the steps that only move the element, or change its type and not its value."""
        cell, role, choices = Cell(index, int(place)), self._players.get(index), list[Cell]()
        while self.is_computed(cell.step):
            step, places = self.steps[cell.step], np.array([cell.place])
            if (copies := moves(step, places, self.workings.at)) is not None:
                choices += [cell] if deciding(step, places) else []
                cell = next(Cell(copy.step, int(copy.places[0])) for copy in copies if copy.places.size)
            elif isinstance(step.primitive, p.Cast) and self._changes_nothing(cell, step.primitive):
                cell = Cell(step.operands[0], cell.place)
            else:
                break
            role = role or self._players.get(cell.step)
        return Term(cell, role, tuple(choices))

    def is_padding(self, index: int, places: Array) -> Mask:
        """Which of a step's places hold padding, or a product with it."""
        step, found = self.steps[index], np.zeros(places.shape, bool)
        if not (self.is_computed(index) and places.size):
            return found
        if isinstance(step.primitive, p.Cast) or step.primitive is p.multiply:
            return self.is_padding(step.operands[0], beside(step, places)[0])
        for position, copy in enumerate(moves(step, places, self.workings.at) or ()):
            is_fill = isinstance(step.primitive, p.Pad) and position == 1
            found[copy.filled] = is_fill or self.is_padding(copy.step, copy.places)
        return found

    def _changes_nothing(self, cell: Cell, cast: p.Cast) -> bool:
        """Saturation is told even where it leaves the value, as it is part of the operator's formula."""
        source = Cell(self.steps[cell.step].operands[0], cell.place)
        before, after, dtype = self.value(source), self.value(cell), self.dtype(source)
        is_same = before == after or (before != before and after != after)
        could_saturate = cast.overflow is Overflow.SATURATE and dtype.is_integer and dtype.max > cast.dtype.max
        return is_same and not could_saturate and (dtype is BOOL) == (cast.dtype is BOOL)
