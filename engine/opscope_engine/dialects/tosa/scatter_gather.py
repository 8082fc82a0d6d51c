"""Reading and writing rows that a tensor of indices names."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.tosa.base import FLOATS, INTEGERS, tosa
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.dtypes import BOOL, Array
from opscope_engine.opdef.operator import Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Operand, Result, Row, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.indexing import counting, gather, scatter


class Indexed(TosaOperator):
    types = TypeTable("T", f"{INTEGERS}|{FLOATS}", Row("FP8E4M3|FP8E5M2|BOOL", since="1.0"))

    def notes(self) -> Iterator[str]:
        if self.version == "1.0" and self.arguments[0].dtype is BOOL:
            yield f"As in Arm's 1.0 results, and against the specification, {self.name} takes BOOL data."


@tosa.operator("GATHER", "Picks rows of each batch by their indices.")
class Gather(Indexed):
    values = Operand("N K C")
    indices = Operand("N W", "INT32")
    output = Result("N W C")

    def suggest(self, argument: Argument, random: np.random.Generator) -> Range | None:
        return (0, self.values.shape[1] - 1) if argument is self.indices else None

    def lower(self, t: Tape) -> Value:
        return gather(self.values, row_places(self.values, self.indices))


@tosa.operator("SCATTER", "Overwrites the rows of each batch that the indices name.")
class Scatter(Indexed):
    values_in = Operand("N K C")
    indices = Operand("N W", "INT32")
    input = Operand("N W C")
    values_out = Result("N K C")

    def suggest(self, argument: Argument, random: np.random.Generator) -> Array | None:
        if argument is not self.indices:
            return None
        (batches, writes), rows = argument.shape, self.values_in.shape[1]
        return np.stack([random.choice(rows, writes, replace=writes > rows) for _ in range(batches)])

    def lower(self, t: Tape) -> Value:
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
