"""Values that operators overwrite.

A file marks a tensor as a variable, with its first value as its data. Any operator may then read or write it, and
Arm's tools write IDENTITY for both; these operators are the specification's names for the same.
"""

from collections.abc import Sequence

from opscope_engine.dialects.tosa.base import ANY_RANK, tosa
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.signature import Operand, Result, Results, Row, TypeTable
from opscope_engine.tape import NotKnown, Tape, Value

_STORABLE = TypeTable("T", "INT8|FP16|FP32", Row("BOOL|INT16|INT32|BF16", until="0.80"))


@tosa.operator("VARIABLE", "Declares a variable, which keeps its value until it is written.", since="0.80")
class Variable(TosaOperator):
    variable = Results(rank=ANY_RANK)
    types = _STORABLE

    def lower(self, t: Tape) -> Sequence[Value]:
        if any(output.name not in self.context.variables for output in self.variable):
            raise NotKnown
        return [self.context.variables[output.name] for output in self.variable]


class Access(TosaOperator):
    input1 = Operand(rank=ANY_RANK)
    output1 = Result(type=None, rank=ANY_RANK)
    types = _STORABLE

    @property
    def is_declared(self) -> bool:
        raise NotImplementedError

    def lower(self, t: Tape) -> Value | Sequence[Value]:
        source, target = self.input1.tensor, self.output1.tensor
        here = " to ".join(f"{x.name} ({x.type_name} {bracketed(x.shape or ())})" for x in (source, target))
        if not self.is_declared:
            message, needs = f"{self.name} names no variable", "the variable is declared"
            return self.unpredictable(t, "VariableNotDeclared", message=message, needs=needs, here=here)
        if source.dtype is not target.dtype or not self.output1.admits(self.input1.shape):
            message, needs = f"a value is copied from {here}", "a variable and its value have one type and shape"
            return self.unpredictable(t, "VariableMismatch", message=message, needs=needs, here=here)
        return self.input1


@tosa.operator("VARIABLE_READ", "Gives a variable's present value.", since="0.80")
class VariableRead(Access):
    @property
    def is_declared(self) -> bool:
        return self.input1.tensor.is_variable


@tosa.operator("VARIABLE_WRITE", "Gives a variable a new value.", since="0.80")
class VariableWrite(Access):
    @property
    def is_declared(self) -> bool:
        return self.output1.tensor.is_variable
