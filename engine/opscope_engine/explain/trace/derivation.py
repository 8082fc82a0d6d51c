"""The arithmetic of one element, told in order and at a bounded length."""

from collections.abc import Iterator, Mapping

import numpy as np

from opscope_engine.explain.trace.dependencies import reached
from opscope_engine.explain.trace.elements import Cell, Cells, Term
from opscope_engine.explain.trace.formatting import filled
from opscope_engine.explain.trace.index_maps import deciding
from opscope_engine.explain.trace.step_formulas import Line, Working, briefly, working
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.window import Window
from opscope_engine.ir.wording import counted, crossed, listed
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

_MOST_WORKINGS = 24
_MOST_CHOICES = 6
_MOST_REGIONS = 8
# A part of the formula that would be longer is given by its value.
_LONGEST_PART = 200


class Narration:
    """Of a long computation, the steps nearest to the result are told."""

    def __init__(self, cells: Cells, result: Cell) -> None:
        self.cells, self.result = cells, cells.term(*result)
        self._workings: dict[Cell, Working] = {}
        self._told: set[Cell] = set()
        self._choices_left, self._is_cut = _MOST_CHOICES, False
        pending = [self.result.cell]
        for cell in pending:
            if cells.is_computed(cell.step) and cell not in self._workings:
                if len(self._workings) == _MOST_WORKINGS:
                    self._is_cut = True
                    break
                self._workings[cell] = working(cells, cell)
                pending += [part.cell for part in self._workings[cell].parts]

    def formula(self) -> str:
        cell, expressions = self.result.cell, dict[Cell, str]()
        for made, how in sorted(self._workings.items()):
            texts = [(expressions.get(part.cell, ""), self.cells.number(part.cell)) for part in how.parts]
            expressions[made] = filled(how.template, [t if 0 < len(t) <= _LONGEST_PART else v for t, v in texts])
        return f"{expressions.get(cell) or self._origin()} = {self.cells.number(cell)}"

    def lines(self, sources: Mapping[int, Array]) -> Iterator[Line]:
        """`sources` are the places that are needed in the operands."""
        if window := self.cells.player(Role.WINDOW):
            yield "window", _described(window)
        if self._is_cut or any(places.size > 1 for places in sources.values()):
            yield "reads", self._regions(sources)
        if self._is_cut:
            yield "earlier", f"only the last {_MOST_WORKINGS} steps of a longer computation are shown"
        yield from self._tell(self.result)
        if self.result.cell not in self._workings:
            yield "result", self.formula()

    def _origin(self) -> str:
        name, owner = self.cells.name(self.result.cell), self.cells.workings.owner
        if self.result.role is Role.PADDING_FILL:
            return f"padding, copied from {name}" if name else "padding"
        if name:
            return f"copied from {name}"
        return f"computed as a whole ({owner.fallback})" if owner and owner.fallback else "a constant of the operator"

    def _regions(self, sources: Mapping[int, Array]) -> str:
        regions = [self.cells.region(index, places) for index, places in list(sources.items())[:_MOST_REGIONS]]
        rest = len(sources) - len(regions)
        return listed([*regions, counted(rest, "more tensor")] if rest else regions)

    def _tell(self, term: Term) -> Iterator[Line]:
        if term.cell in self._workings and term.cell not in self._told:
            self._told.add(term.cell)
            how = self._workings[term.cell]
            for part in how.parts:
                yield from self._tell(part)
            yield from how.notes
            yield how.label, self._equation(term.cell, how)
        for choice in term.choices[-1:]:
            if choice not in self._told and self._choices_left:
                self._told.add(choice)
                for line in self._choice(choice, term.cell):
                    self._choices_left -= 1
                    yield line

    def _equation(self, cell: Cell, how: Working) -> str:
        """Names, then numbers, then the result."""
        if how.is_in_notes:
            return f"{self.cells.number(cell)}, {how.remark}"
        numbers = [self.cells.number(part.cell) for part in how.parts]
        names = [self.cells.name(part.cell) or text for part, text in zip(how.parts, numbers, strict=True)]
        sides = dict.fromkeys([filled(how.template, names), filled(how.template, numbers), self.cells.number(cell)])
        return " = ".join(sides) + (f" ({how.remark})" if how.remark else "")

    def _choice(self, choice: Cell, chosen: Cell) -> Iterator[Line]:
        """Says nothing of a choice that is the same for any operands, or that only looks out for a NaN."""
        cells, step = self.cells, self.cells.steps[choice.step]
        decision = deciding(step, np.array([choice.place]))
        assert decision
        found = reached(cells.workings, dict([decision]), cells.names)
        deciders = {index: places for index, places in found.items() if index in cells.names}
        is_about_nan = any(cells.steps[index].primitive is p.is_nan for index in found if index not in cells.names)
        if not deciders or (is_about_nan and not np.isnan(cells.value(choice))):
            return
        reason, taken = cells.term(decision[0], decision[1][0]).cell, cells.name(chosen) or cells.number(chosen)
        if step.primitive is p.where:
            condition = cells.name(reason) or briefly(cells, reason)
            yield "choice", f"{condition} is {cells.number(reason)}, so {taken} is taken"
        else:
            (first, places), *others = deciders.items()
            value = f" = {cells.number(Cell(first, places[0]))}" if places.size == 1 and not others else ""
            yield "lookup", f"{taken} is picked by {self._regions(deciders)}{value}"


def _described(window: Window) -> str:
    parts = [f"a kernel of {crossed(a.kernel for a in window)}", f"stride {crossed(a.stride for a in window)}"]
    if any(axis.dilation > 1 for axis in window):
        parts.append(f"dilation {crossed(axis.dilation for axis in window)}")
    parts += [f"{a.name} padded by {a.before} and {a.after}" for a in window if a.before or a.after]
    return ", ".join(parts)
