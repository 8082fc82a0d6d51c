"""The arithmetic of one element, in order and at a bounded length."""

from collections.abc import Iterator, Mapping

import numpy as np

from opscope_engine.explain.trace.dependencies import needed_offsets
from opscope_engine.explain.trace.elements import Cell, Cells, Term
from opscope_engine.explain.trace.formatting import fill_template
from opscope_engine.explain.trace.index_maps import selector_of
from opscope_engine.explain.trace.step_formulas import Line, StepFormula, brief_formula, step_formula
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.window import Window
from opscope_engine.ir.wording import counted, crossed, listed
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

_MOST_FORMULAS = 24
_MOST_CHOICES = 6
_MOST_REGIONS = 8
# A part of the formula that would be longer is given by its value.
_LONGEST_PART = 200


class Derivation:
    """The lines that explain one element. Of a long computation, they show the steps nearest to the result."""

    def __init__(self, cells: Cells, result: Cell) -> None:
        self.cells, self.result = cells, cells.term(*result)
        self._formulas: dict[Cell, StepFormula] = {}
        self._explained: set[Cell] = set()
        self._choices_left, self._is_cut = _MOST_CHOICES, False
        pending = [self.result.cell]
        for cell in pending:
            if cells.is_computed(cell.step) and cell not in self._formulas:
                if len(self._formulas) == _MOST_FORMULAS:
                    self._is_cut = True
                    break
                self._formulas[cell] = step_formula(cells, cell)
                pending += [part.cell for part in self._formulas[cell].parts]

    def formula(self) -> str:
        cell, expressions = self.result.cell, dict[Cell, str]()
        for made, how in sorted(self._formulas.items()):
            texts = [(expressions.get(part.cell, ""), self.cells.number(part.cell)) for part in how.parts]
            expressions[made] = fill_template(how.template, [t if 0 < len(t) <= _LONGEST_PART else v for t, v in texts])
        return f"{expressions.get(cell) or self._origin()} = {self.cells.number(cell)}"

    def lines(self, sources: Mapping[int, Array]) -> Iterator[Line]:
        """`sources` are the offsets that are needed in the operands."""
        if window := self.cells.with_role(Role.WINDOW):
            yield "window", _describe_window(window)
        if self._is_cut or any(offsets.size > 1 for offsets in sources.values()):
            yield "reads", self._regions(sources)
        if self._is_cut:
            yield "earlier", f"only the last {_MOST_FORMULAS} steps of a longer computation are shown"
        yield from self._explain(self.result)
        if self.result.cell not in self._formulas:
            yield "result", self.formula()

    def _origin(self) -> str:
        name, owner = self.cells.name(self.result.cell), self.cells.operator_steps.owner
        if self.result.role is Role.PADDING_FILL:
            return f"padding, copied from {name}" if name else "padding"
        if name:
            return f"copied from {name}"
        return f"computed as a whole ({owner.fallback})" if owner and owner.fallback else "a constant of the operator"

    def _regions(self, sources: Mapping[int, Array]) -> str:
        regions = [self.cells.region(index, offsets) for index, offsets in list(sources.items())[:_MOST_REGIONS]]
        rest = len(sources) - len(regions)
        return listed([*regions, counted(rest, "more tensor")] if rest else regions)

    def _explain(self, term: Term) -> Iterator[Line]:
        if term.cell in self._formulas and term.cell not in self._explained:
            self._explained.add(term.cell)
            how = self._formulas[term.cell]
            for part in how.parts:
                yield from self._explain(part)
            yield from how.notes
            yield how.label, self._equation(term.cell, how)
        for choice in term.choices[-1:]:
            if choice not in self._explained and self._choices_left:
                self._explained.add(choice)
                for line in self._choice(choice, term.cell):
                    self._choices_left -= 1
                    yield line

    def _equation(self, cell: Cell, how: StepFormula) -> str:
        """Names, then numbers, then the result."""
        if how.is_in_notes:
            return f"{self.cells.number(cell)}, {how.remark}"
        numbers = [self.cells.number(part.cell) for part in how.parts]
        names = [self.cells.name(part.cell) or text for part, text in zip(how.parts, numbers, strict=True)]
        sides = dict.fromkeys(
            [fill_template(how.template, names), fill_template(how.template, numbers), self.cells.number(cell)]
        )
        return " = ".join(sides) + (f" ({how.remark})" if how.remark else "")

    def _choice(self, choice: Cell, chosen: Cell) -> Iterator[Line]:
        """Says nothing of a choice that is the same for any operands, or that only looks out for a NaN."""
        cells, step = self.cells, self.cells.steps[choice.step]
        decision = selector_of(step, np.array([choice.offset]))
        assert decision
        found = needed_offsets(cells.operator_steps, dict([decision]), cells.names)
        deciders = {index: offsets for index, offsets in found.items() if index in cells.names}
        is_about_nan = any(cells.steps[index].primitive is p.is_nan for index in found if index not in cells.names)
        if not deciders or (is_about_nan and not np.isnan(cells.value(choice))):
            return
        reason, taken = cells.term(decision[0], decision[1][0]).cell, cells.name(chosen) or cells.number(chosen)
        if step.primitive is p.where:
            condition = cells.name(reason) or brief_formula(cells, reason)
            yield "choice", f"{condition} is {cells.number(reason)}, so {taken} is taken"
        else:
            (first, offsets), *others = deciders.items()
            value = f" = {cells.number(Cell(first, offsets[0]))}" if offsets.size == 1 and not others else ""
            yield "lookup", f"{taken} is picked by {self._regions(deciders)}{value}"


def _describe_window(window: Window) -> str:
    parts = [f"a kernel of {crossed(a.kernel for a in window)}", f"stride {crossed(a.stride for a in window)}"]
    if any(axis.dilation > 1 for axis in window):
        parts.append(f"dilation {crossed(axis.dilation for axis in window)}")
    parts += [f"{a.name} padded by {a.before} and {a.after}" for a in window if a.before or a.after]
    return ", ".join(parts)
