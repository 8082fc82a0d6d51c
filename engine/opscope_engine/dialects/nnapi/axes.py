"""Rules on axes and their sizes."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects.nnapi.conditions import size_rule
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import differing
from opscope_engine.opdef.rules.values import within


def axis_in_range(name: str, axes: int | Sequence[int], rank: int, *, from_end: bool = True) -> list[Finding]:
    """With `from_end`, a negative axis counts back from the last. A list, since later rules hang on its being empty."""
    if rank == 0:
        message = f"{name} must name an axis, but the tensor has none"
        return [Finding("AxisOutOfRange", message, "rank >= 1", "rank = 0", attributes=(name,))]
    return list(within(name, axes, -rank if from_end else 0, rank - 1, rule="AxisOutOfRange"))


def one_for_each_axis(x: Argument, *lists: Argument) -> list[Finding]:
    needs = f"{x.rank}, the rank of {x.slot}"
    return [finding for operand in lists for finding in size_rule(operand, 0, operand.shape[0] == x.rank, needs)]


def divisible(x: Argument, axis: int, divisor: int, name: str) -> Iterator[Finding]:
    """Stays quiet about a divisor that is not positive, which is a fault of its own."""
    if divisor > 0:
        yield from size_rule(x, axis % x.rank, x.shape[axis] % divisor == 0, f"a multiple of {name} = {divisor}")


def same_shape(operands: Sequence[Argument], *, but: int | None = None) -> Iterator[Finding]:
    """The sizes are equal on every axis `but` one."""

    def sizes_to_compare(operand: Argument) -> list[int | None]:
        return [None if axis == but else size for axis, size in enumerate(operand.shape)]

    first = operands[0]
    for odd in [operand for operand in operands if sizes_to_compare(operand) != sizes_to_compare(first)][:1]:
        rows = tuple(LineupRow(called(x), x.shape, differing(sizes_to_compare(x), first.shape)) for x in operands)
        yield Finding(
            "OperandShapeMismatch",
            f"{called(first)} is {bracketed(first.shape)} but {called(odd)} is {bracketed(odd.shape)}",
            needs="the operands have the same shape" + ("" if but is None else f", but for axis {but}"),
            here=f"{bracketed(first.shape)} against {bracketed(odd.shape)}",
            tensors=(first.name, odd.name),
            picture=LineupPicture(rows),
        )
