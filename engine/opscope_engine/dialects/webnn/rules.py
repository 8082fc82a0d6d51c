"""Validation steps that several WebNN operators have."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import prod

from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import INT32, Shape
from opscope_engine.ir.edits import SetAttribute, SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.ports import Argument, Output
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import differing
from opscope_engine.opdef.rules.values import within

MOST_TENSORS = 8192


def first(findings: Iterable[Finding]) -> Iterator[Finding]:
    """For steps of which each counts on those before it. The later ones are not even asked."""
    return islice(findings, 1)


def valid_shape(
    subject: str, shape: Sequence[int], *, tensors: tuple[str, ...] = (), attributes: tuple[str, ...] = ()
) -> Iterator[Finding]:
    limits.NESTING.enforce(len(shape), f"the rank of {subject}")
    empty = tuple(axis for axis, size in enumerate(shape) if size < 1)
    if empty or prod(shape) > INT32.max:
        problem = "every size must be at least 1" if empty else f"a tensor holds at most {INT32.max:,} elements"
        yield Finding(
            "InvalidDimension",
            f"{subject} has the shape {bracketed(shape)} but {problem}",
            needs=f"every size >= 1, and their product <= {INT32.max}",
            here=f"axis {empty[0]} has size {shape[empty[0]]}" if empty else f"their product is {prod(shape)}",
            tensors=tensors,
            attributes=attributes,
            picture=LineupPicture((LineupRow(subject, tuple(shape), empty),)),
        )


def axes_of(x: Argument, name: str, axes: int | Sequence[int]) -> Iterator[Finding]:
    """Each is an axis of x, and none comes twice."""
    items = (axes,) if isinstance(axes, int) else tuple(axes)
    shown = str(axes) if isinstance(axes, int) else bracketed(axes)
    uses = Counter(items)
    outside = tuple(place for place, axis in enumerate(items) if not 0 <= axis < x.rank)
    repeated = tuple(place for place, axis in enumerate(items) if uses[axis] > 1)
    if not (outside or repeated):
        return
    picture = LineupPicture((LineupRow(called(x), x.shape), LineupRow(name, items, outside or repeated)))
    if outside:
        from_front = tuple(axis + x.rank if axis < 0 else axis for axis in items)
        can_fix = len(set(from_front) & set(range(x.rank))) == len(items)
        yield Finding(
            "AxisOutOfRange",
            f"{name} is {shown} but {called(x)} has rank {x.rank}, and so no axis {items[outside[0]]}",
            needs=f"0 <= {name} < rank({x.slot})",
            here=f"{name} = {shown}, rank({bracketed(x.shape)}) = {x.rank}",
            tensors=(x.name,),
            attributes=(name,),
            fix=(SetAttribute.here(name, from_front[0] if isinstance(axes, int) else from_front),) if can_fix else (),
            picture=picture,
        )
    else:
        message, needs = f"{name} is {shown}, which names axis {items[repeated[0]]} twice", "no axis comes twice"
        yield Finding("AxisRepeated", message, needs, f"{name} = {shown}", attributes=(name,), picture=picture)


def one_for_each_axis(x: Argument, name: str, values: Sequence[int], *, at_least: int) -> Iterator[Finding]:
    if len(values) == x.rank:
        yield from within(name, values, at_least, rule="ValueOutOfRange")
        return
    rows = (LineupRow(called(x), x.shape), LineupRow(name, tuple(values), tuple(range(x.rank, len(values)))))
    yield Finding(
        "LengthMismatch",
        f"{name} has {counted(len(values), 'value')} but {called(x)} has rank {x.rank}",
        needs=f"length({name}) = rank({x.slot})",
        here=f"length({bracketed(values)}) = {len(values)}, rank({bracketed(x.shape)}) = {x.rank}",
        tensors=(x.name,),
        attributes=(name,),
        picture=LineupPicture(rows),
    )


def rank_at_least(x: Argument, lowest: int) -> Iterator[Finding]:
    if x.rank < lowest:
        yield Finding(
            "WrongRank",
            f"{called(x)} has rank {x.rank} but needs rank {lowest} or more",
            needs=f"rank({x.slot}) >= {lowest}",
            here=f"rank({bracketed(x.shape)}) = {x.rank}",
            tensors=(x.name,),
            picture=LineupPicture((LineupRow(called(x), x.shape), LineupRow("needs", ("any",) * lowest))),
        )


def shape_rule(x: Argument | None, shape: Shape, needs: str) -> Iterator[Finding]:
    """`needs` says where the shape comes from."""
    if x is not None and x.shape != shape:
        yield Finding(
            "OperandShapeMismatch",
            f"{called(x)} has the shape {bracketed(x.shape)} but needs {bracketed(shape)}",
            needs=f"shape({x.slot}) = {needs}",
            here=f"{bracketed(x.shape)} is not {bracketed(shape)}",
            tensors=(x.name,),
            fix=(SetShape.here(x.name, shape),),
            picture=LineupPicture(
                (LineupRow(called(x), x.shape, differing(x.shape, shape)), LineupRow("needs", shape))
            ),
        )


def stretches_to(x: Argument, target: str, shape: Shape, *, in_blocks: bool = False) -> Iterator[Finding]:
    """Counted from the last axis, each size of x is the target's or 1; or `in_blocks`, divides the target's."""
    surplus = x.rank - len(shape)

    def fits(size: int, wanted: int) -> bool:
        return size > 0 and wanted % size == 0 if in_blocks else size in (1, wanted)

    if wrong := tuple(a for a, size in enumerate(x.shape) if a < surplus or not fits(size, shape[a - surplus])):
        axis, relation = wrong[0], "divides" if in_blocks else "is 1 or equals"
        against = "has no counterpart" if axis < surplus else f"is {x.shape[axis]} against {shape[axis - surplus]}"
        yield Finding(
            "BlockSizeMismatch" if in_blocks else "BroadcastShapesMismatch",
            f"{called(x)}, {bracketed(x.shape)}, cannot be stretched to {target}, {bracketed(shape)}",
            needs=f"counted from the last axis, each size of {x.slot} {relation} that of {target}",
            here=f"axis {axis} of {x.slot} {against}",
            tensors=(x.name,),
            picture=LineupPicture((LineupRow(called(x), x.shape, wrong), LineupRow(target, shape)), align_right=True),
        )


def names_results(outputs: Sequence[Output], count: int, reason: str) -> Iterator[Finding]:
    """A graph may leave the last results of a list unnamed, but cannot name more than there are."""
    if not 1 <= len(outputs) <= count:
        names = tuple(output.name for output in outputs)
        yield Finding(
            "WrongOutputList",
            f"the graph names {counted(len(outputs), 'result')} but {reason} gives {count}",
            needs=f"1 <= number of outputs <= {count}",
            here=f"outputs = {bracketed(names)}",
            tensors=names[count:],
        )
