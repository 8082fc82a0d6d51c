"""What operators share that work element by element."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects.tosa.base import ANY_RANK, FLOATS
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.rules.shapes import broadcastable, has_shape, same_rank
from opscope_engine.opdef.signature import Attribute, Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p


class Unary(TosaOperator):
    input1 = Operand(rank=ANY_RANK)
    output = Result(rank=ANY_RANK)


class FloatFunction(Unary):
    types = TypeTable("T", FLOATS)
    # Where the function is finite, if that is not everywhere.
    domain: Range | None = None

    def function(self, x: Value) -> Value:
        raise NotImplementedError

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return self.domain

    def lower(self, t: Tape) -> Value:
        return self.function(self.widened(self.input1)).cast(self.output.dtype)


class Binary(TosaOperator):
    """The operands have one rank, and broadcast along axes of size 1."""

    input1 = Operand(rank=ANY_RANK)
    input2 = Operand(rank=ANY_RANK)
    output = Result(rank=ANY_RANK)

    @property
    def broadcast(self) -> Sequence[Argument]:
        return self.input1, self.input2

    def ranks(self, port: Port) -> tuple[int, int] | None:
        return (0, 0) if port.tensor.type_name == "SHAPE" else super().ranks(port)

    def findings(self) -> Iterator[Finding]:
        yield from same_rank([*self.broadcast, self.output], rule="RankMismatch")

    def shape_findings(self) -> Iterator[Finding]:
        if any(same_rank([*self.broadcast, self.output], rule="RankMismatch")):
            return
        rule = "BroadcastShapesMismatch" if self.since("0.80") else "DimensionMismatch"
        yield from (clashes := list(broadcastable(self.broadcast, rule=rule)))
        if not clashes:
            shape = p.broadcast_shapes(*(argument.shape for argument in self.broadcast))
            needs = "the operands' shapes, broadcast"
            yield from has_shape(self.output, shape, rule="DimensionMismatch", needs=needs, given=self.broadcast)


class ChoosesNans(TosaOperator):
    """Before 1.0, a NaN always propagates."""

    nan_mode = Attribute(str, "PROPAGATE", since="1.0")

    @property
    def propagates_nan(self) -> bool:
        return self.nan_mode != "IGNORE"

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        if self.arguments[0].dtype.is_float and self.nan_mode not in ("PROPAGATE", "IGNORE"):
            yield Finding(
                "WrongAttribute",
                f"nan_mode is {self.nan_mode} but must be PROPAGATE or IGNORE",
                needs="nan_mode is PROPAGATE or IGNORE with float data",
                here=f"nan_mode = {self.nan_mode}",
                attributes=("nan_mode",),
                fix=(SetAttribute.here("nan_mode", "PROPAGATE"),),
            )
