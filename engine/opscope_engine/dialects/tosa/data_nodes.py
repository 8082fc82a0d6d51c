"""Operators that bring data into a graph, or pass it on."""

from opscope_engine.dialects.tosa.base import ANY_RANK, FLOATS, tosa
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import TensorType
from opscope_engine.ir.errors import Unreadable
from opscope_engine.opdef.signature import Operand, Result, Row, TypeTable
from opscope_engine.tape import Tape, Value

_EVERY_TYPE = TypeTable(
    "T",
    f"BOOL|INT4|INT8|INT16|INT32|INT48|{FLOATS}",
    Row("UINT8|UINT16|SHAPE", until="0.80"),
    Row("FP8E4M3|FP8E5M2", since="1.0"),
)


class Constant(TosaOperator):
    output: Result
    in_both_profiles = True

    def lower(self, t: Tape) -> Value:
        tensor = self.output.tensor
        if tensor.data is None:
            raise Unreadable(f"the constant {tensor.name} has no data")
        return t.leaf(TensorType(self.output.dtype, self.output.shape), fit_data(tensor.data, tensor))


@tosa.operator("CONST", "Holds a constant tensor.")
class Const(Constant):
    output = Result(rank=ANY_RANK)
    types = _EVERY_TYPE


@tosa.operator("CONST_SHAPE", "Holds a constant list of sizes.", since="1.0")
class ConstShape(Constant):
    output = Result(type="SHAPE", rank=1)


@tosa.operator("IDENTITY", "Passes a tensor on unchanged.")
class Identity(TosaOperator):
    input1 = Operand(rank=ANY_RANK)
    output = Result(rank=ANY_RANK)
    types = _EVERY_TYPE
    in_both_profiles = True

    def lower(self, t: Tape) -> Value:
        return self.input1
