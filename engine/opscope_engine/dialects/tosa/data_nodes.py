"""Operators that bring data into a graph, or pass it on."""

from opscope_engine.dialects.tosa.base import ANY_RANK, BLOCK_SCALED, FLOATS, MX_VALUES, tosa
from opscope_engine.dialects.tosa.blocks import MovesValues
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.block_scaling import SCALE_TYPE
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import TensorType
from opscope_engine.ir.errors import Unreadable
from opscope_engine.opdef.ports import Output
from opscope_engine.opdef.signature import Operand, Result, Row, Scales, TypeTable
from opscope_engine.tape import Tape, Value

_EVERY_TYPE = TypeTable(
    "T",
    f"BOOL|INT4|INT8|INT16|INT32|INT48|{FLOATS}",
    Row("UINT8|UINT16|SHAPE", until="0.80"),
    Row("FP8E4M3|FP8E5M2", since="1.0"),
    Row(f"INT64|{MX_VALUES}|{SCALE_TYPE}|{BLOCK_SCALED}", since="1.1"),
)


class Constant(TosaOperator):
    output: Result
    in_both_profiles = True

    def lower(self, t: Tape) -> list[Value]:
        return [_leaf(t, output) for output in self.outputs]


def _leaf(t: Tape, output: Output) -> Value:
    if output.tensor.data is None:
        raise Unreadable(f"the constant {output.name} has no data")
    return t.leaf(TensorType(output.dtype, output.shape), fit_data(output.tensor.data, output.tensor))


@tosa.operator("CONST", "Holds a constant tensor.")
class Const(Constant):
    output = Result(rank=ANY_RANK)
    output_scale = Scales("output", since="1.1")
    types = _EVERY_TYPE


@tosa.operator("CONST_SHAPE", "Holds a constant list of sizes.", since="1.0")
class ConstShape(Constant):
    output = Result(type="SHAPE", rank=1)


@tosa.operator("IDENTITY", "Passes a tensor on unchanged.")
class Identity(MovesValues):
    input1 = Operand(rank=ANY_RANK)
    output = Result(rank=ANY_RANK)
    input1_scale = Scales("input1", since="1.1")
    output_scale = Scales("output", since="1.1")
    types = _EVERY_TYPE
    in_both_profiles = True

    def move(self, t: Tape) -> Value:
        return self.input1
