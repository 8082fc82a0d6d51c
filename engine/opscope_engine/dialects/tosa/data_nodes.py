"""Operators that bring data into a graph."""

from opscope_engine.data import fitted
from opscope_engine.dialects.tosa.base import ANY_RANK, FLOATS, TosaOperator, tosa
from opscope_engine.dtypes import TensorType
from opscope_engine.errors import Unreadable
from opscope_engine.signature import Result, Row, TypeTable
from opscope_engine.tape import Tape, Value


@tosa.operator("CONST", "Holds a constant tensor.")
class Const(TosaOperator):
    output = Result(rank=ANY_RANK)
    types = TypeTable(
        "T",
        f"BOOL|INT4|INT8|INT16|INT32|INT48|{FLOATS}",
        Row("UINT8|UINT16|SHAPE", until="0.80"),
        Row("FP8E4M3|FP8E5M2", since="1.0"),
    )

    def lower(self, t: Tape) -> Value:
        tensor = self.output.tensor
        if tensor.data is None:
            raise Unreadable(f"the constant {tensor.name} has no data")
        return t.leaf(TensorType(self.output.dtype, self.output.shape), fitted(tensor.data, tensor))
