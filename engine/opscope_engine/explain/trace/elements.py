"""Single elements of an operator's steps: their values, their names, and what they are copies of."""

from typing import Any, NamedTuple

import numpy as np

from opscope_engine.explain.trace.formatting import element, number, region
from opscope_engine.explain.trace.index_maps import broadcast_offsets, moves, selector_of
from opscope_engine.explain.trace.operator_steps import OperatorSteps
from opscope_engine.ir.dtypes import BOOL, Array, DType, Mask
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow
from opscope_engine.tape.roles import Role

_FIRST_TERMS = 6


class Cell(NamedTuple):
    """One element of one step."""

    step: int
    offset: int


class Term(NamedTuple):
    """A cell that is given or computed, with the role and the choices that were met on the way back to it."""

    cell: Cell
    role: Role | None = None
    choices: tuple[Cell, ...] = ()


class Cells:
    """The elements of one operator's steps, with their values and the names that a user knows them by."""

    def __init__(
        self, operator_steps: OperatorSteps, operator: Operator, addresses: dict[int, str], most_terms: int
    ) -> None:
        self.most_terms, self.hides_terms = most_terms, False
        self.operator_steps, self.steps, self.roles = operator_steps, operator_steps.steps, operator.invocation.roles
        attributes = {x.index: x.slot for x in operator.bound.values() if isinstance(x, Argument)}
        self.names = attributes | addresses
        self._role_of_step = {value.index: role for role, value in reversed(self.roles) if isinstance(value, Value)}

    def with_role(self, role: Role) -> Any:
        return next((value for its_role, value in self.roles if its_role is role), None)

    def value(self, cell: Cell) -> Any:
        return self.operator_steps.at(cell.step, np.array([cell.offset]))[0].item()

    def dtype(self, cell: Cell) -> DType:
        return self.steps[cell.step].types.result.dtype

    def number(self, cell: Cell) -> str:
        return number(self.value(cell))

    def name(self, cell: Cell) -> str | None:
        name = self.names.get(cell.step)
        return name and element(name, cell.offset, self.steps[cell.step].types.result.shape)

    def region(self, index: int, offsets: Array) -> str:
        return region(self.names[index], offsets, self.steps[index].types.result.shape)

    def shown_positions(self, positions: Array) -> list[int]:
        """Those that a list of terms keeps: all, or of a long one the first few and the last."""
        if len(positions) <= self.most_terms:
            return list(positions)
        self.hides_terms = True
        return [*positions[:_FIRST_TERMS], positions[-1]]

    def is_computed(self, index: int) -> bool:
        return index not in self.names and self.operator_steps.is_own(index)

    def term(self, index: int, offset: Any) -> Term:
        """Looks through the steps that only move the element, or change its type and not its value."""
        cell, role, choices = Cell(index, int(offset)), self._role_of_step.get(index), list[Cell]()
        while self.is_computed(cell.step):
            step, offsets = self.steps[cell.step], np.array([cell.offset])
            if (copies := moves(step, offsets, self.operator_steps.at)) is not None:
                choices += [cell] if selector_of(step, offsets) else []
                cell = next(Cell(copy.step, int(copy.offsets[0])) for copy in copies if copy.offsets.size)
            elif isinstance(step.primitive, p.Cast) and self._changes_nothing(cell, step.primitive):
                cell = Cell(step.operands[0], cell.offset)
            else:
                break
            role = role or self._role_of_step.get(cell.step)
        return Term(cell, role, tuple(choices))

    def is_padding(self, index: int, offsets: Array) -> Mask:
        """Which of a step's offsets hold padding, or a product with it."""
        step, found = self.steps[index], np.zeros(offsets.shape, bool)
        if not (self.is_computed(index) and offsets.size):
            return found
        if isinstance(step.primitive, p.Cast) or step.primitive is p.multiply:
            return self.is_padding(step.operands[0], broadcast_offsets(step, offsets)[0])
        for position, copy in enumerate(moves(step, offsets, self.operator_steps.at) or ()):
            is_fill = isinstance(step.primitive, p.Pad) and position == 1
            found[copy.mask] = is_fill or self.is_padding(copy.step, copy.offsets)
        return found

    def _changes_nothing(self, cell: Cell, cast: p.Cast) -> bool:
        """Saturation is shown even where it leaves the value, as it is part of the operator's formula."""
        source = Cell(self.steps[cell.step].operands[0], cell.offset)
        before, after, dtype = self.value(source), self.value(cell), self.dtype(source)
        is_same = before == after or (before != before and after != after)
        could_saturate = cast.overflow is Overflow.SATURATE and dtype.is_integer and dtype.max > cast.dtype.max
        return is_same and not could_saturate and (dtype is BOOL) == (cast.dtype is BOOL)
