"""Changes of declared shapes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from math import prod

from opscope_engine.execute.lowering import lower
from opscope_engine.ir.dtypes import Shape
from opscope_engine.ir.edits import SetShape
from opscope_engine.ir.errors import Unsupported
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Port
from opscope_engine.tape import NotKnown
from opscope_engine.transform.repair.fault import Change, Fault


def shape_changes(fault: Fault, operator: Operator) -> Iterator[Change]:
    with suppress(NotKnown):
        for shapes in _proposals(fault, operator):
            changed = {port.name: shape for port, shape in shapes.items() if shape != port.sizes}
            yield tuple(SetShape(fault.site.block, name, shape) for name, shape in changed.items())


def _proposals(fault: Fault, operator: Operator) -> Iterator[Mapping[Port, Shape]]:
    misranked = {port: rank for port in operator.ports if (rank := _nearest_rank(operator, port)) != port.rank}
    if misranked:
        for reranked in _RERANKINGS:
            yield _agreeing(operator, {port: reranked(port.shape, rank) for port, rank in misranked.items()})
        return
    yield _computed(fault, operator)
    blamed = [port for port in operator.ports if port.name in fault.finding.tensors]
    for port in blamed:
        yield _agreeing(operator, {port: port.shape})
        for other in blamed:
            yield from ({port: shape} for shape in _likened(port.shape, other.shape, operator.bound.get("axis")))
            yield from _all_likened(blamed, operator, other)
    if not fault.finding.fix:
        yield {port: _halved(port.shape, operator.axes(port)) for port in blamed}


def _nearest_rank(operator: Operator, port: Port) -> int:
    low, high = operator.ranks(port) or (port.rank, port.rank)
    return min(max(port.rank, low), high)


def _without_ones(shape: Shape, rank: int) -> Shape:
    """Keeps every element: it drops axes of size 1 and then merges the first axes, or it puts ones in front."""
    sizes = list(shape)
    while len(sizes) > rank and 1 in sizes:
        sizes.remove(1)
    extra = len(sizes) - rank
    return (
        () if rank == 0 else (prod(sizes[: extra + 1]), *sizes[extra + 1 :]) if extra > 0 else (1,) * -extra + (*sizes,)
    )


_RERANKINGS: Sequence[Callable[[Shape, int], Shape]] = (
    _without_ones,
    lambda shape, rank: (*shape, *(1,) * rank)[:rank],
    lambda shape, rank: (*(1,) * rank, *shape)[len(shape) :],
)


def _agreeing(operator: Operator, shapes: Mapping[Port, Shape]) -> dict[Port, Shape]:
    """Gives each named axis the size that it has in the other tensors, or failing that in the first of these."""
    sizes: dict[str, int] = {}
    for port in sorted(operator.ports, key=lambda port: port in shapes):
        for axis, size in zip(operator.axes(port), shapes.get(port, port.shape), strict=False):
            sizes.setdefault(axis, int(axis) if axis.isdecimal() else max(size, 1))
    return {port: tuple(sizes[axis] for axis in operator.axes(port)) or shape for port, shape in shapes.items()}


def _computed(fault: Fault, operator: Operator) -> dict[Port, Shape]:
    """The results' shapes as the lowering gives them when no rule stops it, which nothing promises that it can."""
    with suppress(ArithmeticError, LookupError, ValueError, Unsupported):
        lowering = lower(fault.case.graph, fault.case.inputs, enforce=False)
        made = {x.tensor.name: x.value.shape for x in lowering.tensors.values() if x.block == fault.site.block}
        return {output: made[output.name] for output in operator.outputs if min(made[output.name], default=1) > 0}
    return {}


def _likened(shape: Shape, model: Shape, free_axis: int | None) -> Iterator[Shape]:
    """Ways to make a shape fit another. It may differ on the operator's axis, and perhaps broadcast."""
    for reranked in _RERANKINGS:
        pairs = list(enumerate(zip(reranked(shape, len(model)), model, strict=True)))
        yield tuple(size if 1 in (size, wanted) else wanted for _, (size, wanted) in pairs)
        yield tuple(size if axis == free_axis else wanted for axis, (size, wanted) in pairs)


def _all_likened(blamed: Sequence[Port], operator: Operator, model: Port) -> Iterator[dict[Port, Shape]]:
    """The members of a list of operands, brought into line at once."""
    members = [port for port in operator.arguments if port.slot == model.slot]
    if len(members) > len(blamed):
        axis = operator.bound.get("axis")
        yield {port: list(_likened(port.shape, model.shape, axis))[1] for port in members}


def _halved(shape: Shape, axes: Sequence[str]) -> Shape:
    """Brings an image's sides down to powers of two or, where they are those already, halves the longest."""
    sides = [axis for axis, name in enumerate(axes) if name.endswith(("H", "W")) and shape[axis] > 1]
    rounded = tuple(1 << size.bit_length() - 1 if axis in sides else size for axis, size in enumerate(shape))
    longest = max(sides, key=shape.__getitem__, default=None)
    return rounded if rounded != shape else tuple(n // 2 if axis == longest else n for axis, n in enumerate(shape))
