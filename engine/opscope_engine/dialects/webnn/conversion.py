"""Operators that change a tensor's type."""

from opscope_engine.dialects.webnn.base import ANY, webnn
from opscope_engine.dialects.webnn.tolerance import Budget, WebnnOperator
from opscope_engine.dtypes import DType
from opscope_engine.primitives import Overflow, Rounding
from opscope_engine.roles import Role
from opscope_engine.signature import Attribute, Operand, Result
from opscope_engine.tape import Tape, Value


@webnn.operator("cast", "Converts each element to another type: floats are truncated to integers, and integers wrap.")
class Cast(WebnnOperator):
    input = Operand(type=ANY)
    output = Result(type=None)
    type = Attribute(str, choices=" ".join(webnn.types), aliases="dataType")

    def lower(self, t: Tape) -> Value:
        dtype = webnn.types[self.type]
        # A float beyond an integer type is left to the implementation; this one saturates.
        to_whole = self.input.dtype.is_float and dtype.is_integer
        rounding = t.role(Role.ROUNDING, Rounding.TOWARD_ZERO if to_whole else Rounding.NEAREST_EVEN)
        return self.input.cast(dtype, rounding, t.role(Role.OVERFLOW, Overflow.SATURATE if to_whole else Overflow.WRAP))

    def budget(self, dtype: DType) -> Budget:
        return Budget(1)
