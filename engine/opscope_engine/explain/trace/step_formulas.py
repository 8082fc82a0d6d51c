"""What each kind of primitive did to make one element."""

import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from opscope_engine.explain.trace.elements import Cell, Cells, Term
from opscope_engine.explain.trace.formatting import as_later_term, fill_template, join_terms, number
from opscope_engine.explain.trace.index_maps import terms
from opscope_engine.ir.dtypes import BOOL, Array
from opscope_engine.ir.wording import counted
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Combine, Overflow, Rounding
from opscope_engine.tape.primitives.elementwise import Elementwise
from opscope_engine.tape.roles import Role

Line = tuple[str, str]

_LABELS = {vars(p)[name]: name.replace("_", " ") for name in p.__all__ if isinstance(vars(p)[name], Elementwise)}
_COMBINATIONS = {
    Combine.SUM: ("sum", "{}", " + "),
    Combine.PRODUCT: ("product", "{}", " * "),
    Combine.MAX: ("maximum", "max({})", ", "),
    Combine.MIN: ("minimum", "min({})", ", "),
}


@dataclass(frozen=True)
class StepFormula:
    """The formula of one step at one element: a `template` with a field for each of the `parts`.

    `notes` are lines that go before its own. Where `is_in_notes`, they have shown the sum, and it gives the result.
    """

    label: str
    template: str
    parts: tuple[Term, ...] = ()
    remark: str = ""
    notes: tuple[Line, ...] = ()
    is_in_notes: bool = False


def step_formula(cells: Cells, cell: Cell) -> StepFormula:
    step = cells.steps[cell.step]
    rows = [row[0] for row in terms(step, np.array([cell.offset])) or ()]
    match step.primitive:
        case p.Conv():
            return _products(cells, cell, rows)
        case p.Reduce(combine) | p.Pool(combine):
            return _position(cells, cell, combine) or _combination(cells, cell, combine, rows[0])
    parts = tuple(cells.term(operand, row[0]) for operand, row in zip(step.operands, rows, strict=False))
    match step.primitive:
        case Elementwise() as function:
            return StepFormula(_label(cells, function, parts), function.formula, parts)
        case p.Cast() as cast:
            return _conversion(cells, cell, cast, parts[0])
        case p.Rescale(rounding):
            return _scaling(cells, rounding, parts)
        case p.cumulative_sum:
            length = step.types.result.shape[-1]
            return _combination(cells, cell, Combine.SUM, np.arange(cell.offset // length * length, cell.offset + 1))
    words = re.findall("[A-Z][a-z]*", type(step.primitive).__name__)
    return StepFormula(" ".join(words).lower(), "_".join(words).lower() + "(...)")


def brief_formula(cells: Cells, cell: Cell) -> str:
    """The last thing that was done to make a cell, with numbers, where that is a plain function."""
    if cells.is_computed(cell.step) and isinstance(cells.steps[cell.step].primitive, Elementwise):
        last = step_formula(cells, cell)
        return fill_template(last.template, [cells.number(part.cell) for part in last.parts])
    return cells.number(cell)


def _label(cells: Cells, function: Elementwise, parts: tuple[Term, ...]) -> str:
    if function in (p.maximum, p.minimum) and cells.with_role(Role.CLAMP) not in (None, (None, None)):
        return "clamp"
    roles = [part.role for part in reversed(parts) if part.role not in (None, Role.WEIGHT, Role.PADDING_FILL)]
    return str(roles[0]) if roles else _LABELS.get(function, "compute")


def _scaling(cells: Cells, rounding: Rounding, parts: tuple[Term, ...]) -> StepFormula:
    x, multiplier, shift = (int(cells.value(part.cell)) for part in parts)
    scale = Fraction(multiplier, 1 << min(max(shift, 1), 62))
    notes = [("scale", f"{x} * {multiplier} / 2^{shift} = {number(float(x * scale))}")]
    if scale and cells.with_role(Role.DIVISOR) is not None:
        notes.insert(0, ("divisor", f"{round(1 / scale)}, whose reciprocal is held as {multiplier} / 2^{shift}"))
    if rounding in (Rounding.NEAREST_UP, Rounding.DOUBLE):
        term = f"2^{shift - 1}"
        if rounding is Rounding.DOUBLE and shift > 31:
            term += " - 2^30" if x < 0 else " + 2^30"
        notes.append(("rounding term", f"{term} is added to the product before the shift"))
    return StepFormula("rounding", "round({} * {} / 2^{})", parts, f"rounded {rounding}", tuple(notes), True)


def _conversion(cells: Cells, cell: Cell, cast: p.Cast, part: Term) -> StepFormula:
    source, target = cells.steps[cell.step].types.operands[0].dtype, cells.dtype(cell)
    if target is BOOL or source is BOOL:
        return StepFormula("conversion", "{} != 0" if target is BOOL else f"{target}({{}})", (part,))
    if target.is_float:
        return StepFormula("rounding", f"{target}({{}})", (part,), f"rounded {cast.rounding}")
    limits, saturates = f"{target.min}, {target.max}", cast.overflow is Overflow.SATURATE
    if source.is_float:
        is_beyond = saturates and not target.min <= cells.value(part.cell) <= target.max
        template = f"clamp(round({{}}), {limits})" if is_beyond else "round({})"
        return StepFormula("rounding", template, (part,), f"rounded {cast.rounding}")
    if saturates:
        return StepFormula("clamp", f"clamp({{}}, {limits})", (part,), f"the range of {target}")
    return StepFormula("wrap", f"{target}({{}})", (part,), f"the low {target.bits} bits")


def _combination(cells: Cells, cell: Cell, combine: Combine, offsets: Array) -> StepFormula:
    label, template, separator = _COMBINATIONS[combine]
    step = cells.steps[cell.step]
    kept, notes = _without_padding(cells, cell, offsets)
    parts = [cells.term(step.operands[0], offsets[position]) for position in cells.shown_positions(kept)]
    order = ", rounded after each addition" if step.primitive is p.sum_in_order else ""
    remark = f"{counted(len(kept), 'term')} in {cells.dtype(cell)}{order}"
    if len(parts) == 1:
        return StepFormula(label, template, tuple(parts), remark, notes)
    texts = [brief_formula(cells, part.cell) for part in parts]
    listing = join_terms(texts if separator == ", " else [*map(as_later_term, texts)], len(kept), separator)
    return StepFormula(label, template.format(listing) if texts else cells.number(cell), (), remark, notes)


def _position(cells: Cells, cell: Cell, combine: Combine) -> StepFormula | None:
    """The least or greatest of the indices at which a row has its extreme."""
    choice = cells.steps[cells.steps[cell.step].operands[0]]
    if choice.primitive is not p.where or any(cells.steps[index].primitive for index in choice.operands[1:]):
        return None
    size = cells.steps[cell.step].types.result.size
    extremes = [
        index
        for index in cells.operator_steps.upstream([choice.operands[0]])
        if cells.is_computed(index) and isinstance(cells.steps[index].primitive, p.Reduce)
    ]
    if not extremes or cells.steps[min(extremes)].types.result.size != size or cells.dtype(cell).is_float:
        return None
    end = "first" if combine is Combine.MIN else "last"
    return StepFormula("position", f"{end}_index_of({{}})", (cells.term(min(extremes), cell.offset),))


def _products(cells: Cells, cell: Cell, rows: list[Array]) -> StepFormula:
    operands = cells.steps[cell.step].operands
    zero_points = [cells.value(Cell(operand, 0)) for operand in operands[2:]]

    def factor(side: int, position: int) -> str:
        text = _with_block_scale(cells, Cell(operands[side], rows[side][position]))
        return fill_template("{} - {}", [text, number(zero_points[side])]) if zero_points[side] else text

    kept, notes = _without_padding(cells, cell, rows[0])
    products = [
        fill_template("{} * {}", [factor(0, position), factor(1, position)]) for position in cells.shown_positions(kept)
    ]
    listing = join_terms(products, len(kept), " + ") or "0"
    for zero_point, subject in zip(zero_points, ("input", "weight"), strict=True):
        if zero_point:
            notes += ((f"{subject} zero point", f"{number(zero_point)} is taken from each {subject}"),)
    if cells.with_role(Role.BLOCK_SCALE) is not None:
        notes += ((str(Role.BLOCK_SCALE), "a factor in brackets is a stored value times the scale of its block"),)
    remark = f"the sum of {counted(len(kept), 'product')} in {cells.with_role(Role.ACCUMULATOR) or cells.dtype(cell)}"
    return StepFormula("accumulator", listing, (), remark, (*notes, ("products", listing)), is_in_notes=True)


def _with_block_scale(cells: Cells, cell: Cell) -> str:
    """A number, or where it comes from a block-scaled tensor, its value times its scale."""
    if cells.with_role(Role.BLOCK_SCALE) is not None:
        product = cells.term(*cell).cell
        if cells.is_computed(product.step) and cells.steps[product.step].primitive is p.multiply:
            return brief_formula(cells, product)
    return cells.number(cell)


def _without_padding(cells: Cells, cell: Cell, offsets: Array) -> tuple[Array, tuple[Line, ...]]:
    """The positions of the terms that count. Padding times an infinite weight does: it makes the sum a NaN."""
    if not cells.with_role(Role.WINDOW):
        return np.arange(len(offsets)), ()
    is_padding, is_nan = cells.is_padding(cells.steps[cell.step].operands[0], offsets), np.isnan(cells.value(cell))
    count = int(is_padding.sum())
    text = f"{count:,} of the window's {counted(len(offsets), 'term')} {'lies' if count == 1 else 'lie'} in padding"
    note = ("padding", text + ("" if is_nan else ", which has no effect"))
    return np.flatnonzero(~is_padding | is_nan), (note,) if count else ()
