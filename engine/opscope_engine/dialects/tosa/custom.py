"""CUSTOM: an operator that the specification leaves to the backend."""

from opscope_engine.dialects.tosa.base import ANY_RANK, tosa
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.errors import Unsupported
from opscope_engine.opdef.signature import Attribute, Operands, Results
from opscope_engine.tape import Tape, Value


@tosa.operator("CUSTOM", "Does what one backend defines; opscope draws it and cannot run it.")
class Custom(TosaOperator):
    input_list = Operands(type=None, rank=ANY_RANK)
    output_list = Results(type=None, rank=ANY_RANK)
    operator_name = Attribute(str, "", aliases="identifier")
    domain_name = Attribute(str, "", since="0.80")
    in_both_profiles = True

    def lower(self, t: Tape) -> Value:
        name = ".".join(part for part in (self.domain_name, self.operator_name) if part) or "without a name"
        raise Unsupported(f"only its own backend knows what the CUSTOM operator {name} computes")
