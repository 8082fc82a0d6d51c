"""Rules that compare shapes."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from opscope_engine.ir.dtypes import Shape
from opscope_engine.ir.edits import SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, listed
from opscope_engine.opdef.ports import Argument, Output, Port
from opscope_engine.opdef.rules.declared import called


def differing(sizes: Sequence[object], wanted: Sequence[object]) -> tuple[int, ...]:
    """The positions in `sizes` that are given and are not as wanted."""
    pairs = zip_longest(sizes, wanted, fillvalue=-1)
    return tuple(axis for axis, (size, other) in enumerate(pairs) if size not in (None, other) and axis < len(sizes))


def has_shape(output: Output, shape: Shape, *, rule: str, needs: str, given: Sequence[Port] = ()) -> Iterator[Finding]:
    """The declared shape is the computed one. `needs` says how that is computed from the `given` tensors."""
    if output.sizes is None or output.admits(shape):
        return
    rows = (
        *(LineupRow(called(port), port.sizes or ()) for port in given),
        LineupRow("computed", shape),
        LineupRow(f"declared ({output.name})", output.sizes, differing(output.sizes, shape)),
    )
    open_axes = {axis for axis, size in enumerate(output.sizes) if size is None and len(shape) == output.rank}
    yield Finding(
        rule,
        f"{called(output)} is declared {bracketed(output.sizes)} but comes out as {bracketed(shape)}",
        needs=f"shape({output.slot}) = {needs}",
        here=f"{bracketed(output.sizes)} is not {bracketed(shape)}",
        tensors=(output.name,),
        fix=(SetShape.here(output.name, tuple(None if at in open_axes else n for at, n in enumerate(shape))),),
        picture=LineupPicture(rows),
    )


def same_rank(ports: Sequence[Port], *, rule: str) -> Iterator[Finding]:
    known = [port for port in ports if port.sizes is not None]
    if len({port.rank for port in known}) > 1:
        lowest = min(port.rank for port in known)
        odd = next(port for port in known if port.rank != known[0].rank)
        rows = tuple(LineupRow(called(port), port.sizes or (), tuple(range(lowest, port.rank))) for port in known)
        yield Finding(
            rule,
            f"{called(known[0])} has rank {known[0].rank} but {called(odd)} has rank {odd.rank}",
            needs=" = ".join(f"rank({port.slot})" for port in known),
            here=", ".join(f"rank({port.slot}) = {port.rank}" for port in known),
            tensors=(known[0].name, odd.name),
            picture=LineupPicture(rows),
        )


def broadcastable(operands: Sequence[Argument], *, rule: str, keep: int = 0) -> Iterator[Finding]:
    """Counted from the last axis, sizes are equal or 1. The last `keep` axes are left out, as a matrix product does."""
    for back in range(keep + 1, max(operand.rank for operand in operands) + 1):
        sized = [operand for operand in operands if operand.rank >= back and operand.shape[-back] != 1]
        if len({operand.shape[-back] for operand in sized}) > 1:
            rows = tuple(
                LineupRow(called(operand), operand.shape, (operand.rank - back,) if operand in sized else ())
                for operand in operands
            )
            yield Finding(
                rule,
                f"the shapes {listed(bracketed(operand.shape) for operand in operands)} do not broadcast",
                needs="on each axis, the operands' sizes are equal or 1",
                here=f"on axis {sized[0].rank - back} they are {listed(operand.shape[-back] for operand in sized)}",
                tensors=tuple(operand.name for operand in sized),
                picture=LineupPicture(rows, align_right=True),
            )
            return
