"""Reading and writing rows that a tensor of indices names."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.tosa.base import BLOCK_SCALED, FLOATS, FP8, INTEGERS, PLAIN_1_1, tosa
from opscope_engine.dialects.tosa.blocks import MovesValues
from opscope_engine.ir.dtypes import BOOL, INT64, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Operand, Result, Row, Scales, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.indexing import counting, gather, scatter


class Indexed(MovesValues):
    types = TypeTable(
        "T index",
        f"{INTEGERS}|{FLOATS} INT32",
        Row(f"{FP8}|BOOL INT32", since="1.0"),
        Row(f"{PLAIN_1_1}|{BLOCK_SCALED} INT32|INT64", since="1.1"),
    )

    def notes(self) -> Iterator[str]:
        if self.version == "1.0" and self.arguments[0].dtype is BOOL:
            yield f"As in Arm's 1.0 results, and against the specification, {self.name} takes BOOL data."


@tosa.operator("GATHER", "Picks rows of each batch by their indices.")
class Gather(Indexed):
    values = Operand("N K C")
    indices = Operand("N W", "index")
    output = Result("N W C")
    values_scale = Scales("values", since="1.1")
    output_scale = Scales("output", since="1.1")
    moved = ("values",)

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0, self.values.shape[1] - 1) if argument is self.indices else None

    def move(self, t: Tape) -> Value:
        return gather(self.values, row_places(self.values, self.indices))


@tosa.operator("ROW_GATHER", "Picks a run of rows of each batch at each index.", since="1.1")
class RowGather(Gather):
    row_count = Operand("1", "INT32")
    output = Result("N R C")

    def shape_findings(self) -> Iterator[Finding]:
        for count in self.row_count.ints()[:1]:
            yield from within("row_count", count, 1, rule="RowCountSmallerOne")

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        count = self.output.shape[1] // self.indices.shape[1]
        if argument is self.row_count:
            return count, count
        return (0, max(self.values.shape[1] - count, 0)) if argument is self.indices else None

    def move(self, t: Tape) -> Value:
        (batches, picks), (count,) = self.indices.shape, self.row_count.ints()
        t.require_within(self.indices, 0, self.values.shape[1] - count, "IndexOutOfRange", "the index")
        rows = self.indices.cast(INT64).reshape((batches, picks, 1)) + counting(t, (count,), 0)
        rows = rows.reshape((batches, picks * count))
        return gather(self.values, (counting(t, rows.shape, 0), rows))


@tosa.operator("SCATTER", "Overwrites the rows of each batch that the indices name.")
class Scatter(Indexed):
    values_in = Operand("N K C")
    indices = Operand("N W", "index")
    input = Operand("N W C")
    values_out = Result("N K C")
    values_in_scale = Scales("values_in", since="1.1")
    input_scale = Scales("input", since="1.1")
    values_out_scale = Scales("values_out", since="1.1")
    moved = ("values_in", "input")

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        if argument is not self.indices:
            return None
        (batches, writes), rows = argument.shape, self.values_in.shape[1]
        return np.stack([random.choice(rows, writes, replace=writes > rows) for _ in range(batches)])

    def move(self, t: Tape) -> Value:
        places = row_places(self.values_in, self.indices)
        own = counting(t, self.indices.shape, 1).broadcast_to(self.indices.shape)
        last = gather(scatter(t.constant(0).broadcast_to(self.values_in.shape[:2]), places, own), places)
        t.require(
            p.equal(own, last),
            "IndexRepeated",
            message="the index {index} comes again at position {last} of its batch",
            needs="no row is written twice",
            here="positions {own} and {last} both write row {index}",
            index=self.indices,
            own=own,
            last=last,
        )
        return scatter(self.values_in, places, self.input)


def row_places(values: Value, indices: Value) -> tuple[Value, Value]:
    """The batch and the row of each index."""
    values.tape.require_within(indices, 0, values.shape[1] - 1, "IndexOutOfRange", "the index")
    return counting(values.tape, indices.shape, 0), indices
