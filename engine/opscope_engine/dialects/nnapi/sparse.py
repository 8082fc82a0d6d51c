"""Sparse tensors.

One is a tree with a level for each axis, and one more for each axis that is cut into blocks. A dense level gives each
entry above it every coordinate. A compressed level lists coordinates, and cuts the list into one segment for each entry
above it. The leaves are the stored values.
"""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from opscope_engine.dialects.nnapi.base import FLOATS, I32, QUANT8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import OmissibleOperands, every, indices_below, size_rule
from opscope_engine.dialects.nnapi.lookup import bisect
from opscope_engine.dialects.nnapi.quantization import is_quantized, quantization_of, same_quantization
from opscope_engine.ir.dtypes import INT64
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Operand, OptionalOperand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.indexing import counting, scatter
from opscope_engine.tape.roles import Role


class Level(NamedTuple):
    axis: int
    size: int
    is_compressed: bool
    segments: Argument | None
    indices: Argument | None


@nnapi.operator("DENSIFY", "Spreads the stored values of a sparse tensor over a dense one.")
class Densify(NnapiOperator):
    values = Operand("value")
    traversal_order = Operand("level", I32)
    block_map = OptionalOperand("blocked_axis", I32)
    formats = Operand("level", I32)
    sizes = Operand("level", I32)
    metadata = OmissibleOperands(type=I32, rank=1)
    output = Result()
    types = TypeTable(
        "T", f"{FLOATS}|{QUANT8}|{I32}|TENSOR_BOOL8|TENSOR_QUANT8_SYMM|TENSOR_QUANT16_SYMM|TENSOR_QUANT16_ASYMM"
    )

    @property
    def blocked_axes(self) -> tuple[int, ...]:
        return () if self.block_map is None else self.block_map.ints()

    @property
    def rank(self) -> int:
        return self.traversal_order.size - len(self.blocked_axes)

    def levels(self) -> list[Level]:
        given = {argument.name: argument for argument in self.metadata or ()}
        metadata = [given.get(name) for name in self.node.inputs[5:]]
        axes = (*range(self.rank), *self.blocked_axes)
        described = zip(self.traversal_order.ints(), self.sizes.ints(), self.formats.ints(), strict=True)
        return [
            Level(axes[place], size, bool(format), *metadata[2 * number : 2 * number + 2])
            for number, (place, size, format) in enumerate(described)
        ]

    def shape_findings(self) -> Iterator[Finding]:
        yield from same_quantization(self.values, self.output)
        count, given = self.traversal_order.size, len(self.node.inputs)
        if given != 5 + 2 * count:
            message = f"DENSIFY has {counted(given, 'input')} but with {counted(count, 'level')} needs {5 + 2 * count}"
            needs = "5 inputs, then the segments and the indices of each level"
            yield Finding("WrongInputList", message, needs, f"inputs = {bracketed(self.node.inputs)}")
        elif self.formats.size == self.sizes.size == count:
            yield from list(self.layout_findings()) or self.tree_findings()

    def layout_findings(self) -> Iterator[Finding]:
        order, formats, sizes = self.traversal_order.ints(), self.formats.read(), self.sizes.read()
        if [*sorted(order[: self.rank]), *sorted(order[self.rank :])] != list(range(len(order))):
            here = f"traversal_order = {bracketed(order)}"
            needs = "traversal_order names each axis once, and then each blocked axis once"
            yield Finding("InvalidPermutation", f"{here} is no order of the axes and then the blocks", needs, here)
        if self.block_map is not None:
            yield from indices_below(self.block_map, max(self.rank, 0), "axes")
        is_known, needs = np.isin(formats, (0, 1)), "each format is 0 (DENSE) or 1 (SPARSE_CSR)"
        yield from every(self.formats, is_known, "is no format", rule="UnknownCode", needs=needs)
        yield from every(self.sizes, sizes > 0, "is not positive", rule="ParameterNotPositive", needs="sizes > 0")

    def tree_findings(self) -> Iterator[Finding]:
        entries = 1
        for number, (_, size, is_compressed, segments, indices) in enumerate(self.levels()):
            if not is_compressed:
                entries *= size
                continue
            if segments is None or indices is None:
                message = f"level {number} is SPARSE_CSR but lacks its segments or its indices"
                yield Finding("WrongInputList", message, "a compressed level has both", "one is omitted")
                return
            if findings := list(_segment_findings(segments, entries, indices)):
                yield from findings
                return
            yield from indices_below(indices, size, f"coordinates of level {number}")
            entries = int(segments.tape.evaluate(segments)[entries])
        yield from size_rule(self.values, 0, self.values.size >= entries, f"at least {entries}, one for each leaf")

    def lower(self, t: Tape) -> Value:
        t.enforce_limits([self.values.index])
        levels = self.levels()
        shape = [prod(level.size for level in levels if level.axis == axis) for axis in range(self.rank)]
        strides = [prod(shape[axis + 1 :]) for axis in range(self.rank)]
        zero = t.constant(
            quantization_of(self.values).zero_point if is_quantized(self.values) else 0, self.values.dtype
        )
        # One spare cell takes the values that are no leaves of the tree.
        dense = zero.playing(Role.PADDING_FILL).broadcast_to([prod(shape) + 1])
        t.enforce_limits([dense.index])
        entries, places = counting(t, self.values.shape, 0), t.constant(0)
        for level in reversed(levels):
            entries, coordinates = _ascend(level, entries)
            places += coordinates * strides[level.axis]
            strides[level.axis] *= level.size
        places = p.where(p.equal(entries, 0), places, prod(shape))
        return scatter(dense, [places], self.values)[:-1].reshape(shape)


def _ascend(level: Level, entries: Value) -> tuple[Value, Value]:
    """The parents of a level's entries, and the entries' coordinates."""
    _, size, is_compressed, segments, indices = level
    if not is_compressed or segments is None or indices is None:
        parents = entries / size
        return parents, entries - parents * size
    parents = bisect(entries.tape, segments.size - 1, lambda at: p.Take(0)(segments, at + 1).cast(INT64) <= entries)
    return parents, p.Take(0)(indices, entries).cast(INT64) if indices.size else entries


def _segment_findings(segments: Argument, parents: int, indices: Argument) -> Iterator[Finding]:
    if segments.size <= parents:
        yield from size_rule(segments, 0, False, f"{parents + 1}, one more than the entries of the level above")
        return
    bounds = segments.tape.evaluate(segments)
    holds = np.append(bounds[0] == 0, (bounds[1:] >= bounds[:-1]) & (bounds[1:] <= indices.size))
    needs = f"the segments' bounds start at 0, never fall, and stay within the {indices.size} indices"
    yield from every(segments, holds, "is no bound of a segment", rule="SegmentsOutOfOrder", needs=needs)
