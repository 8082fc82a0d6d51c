from opscope_engine.ir.dtypes import FLOAT32, INT8
from opscope_engine.opdef.dialect import Dialect
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.signature import Attribute, Operand, Result
from opscope_engine.opdef.tolerance import EXACT
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role

toy = Dialect("Toy", types={"real": FLOAT32, "byte": INT8}, tolerance=lambda tensor: EXACT)


@toy.operator("amplify", "Multiplies by a gain, and rounds to a byte.")
class Amplify(Operator):
    signal = Operand("N", "real")
    gain = Attribute(float)
    level = Result("N", "byte")

    def lower(self, t):
        return (self.signal * self.gain).cast(INT8, t.role(Role.ROUNDING, Rounding.NEAREST_EVEN), Overflow.SATURATE)
