"""Runs one operator again on a tape of its own: in float64, on other operands, or with other deviations."""

from collections.abc import Sequence
from typing import Any

from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Invocation, Tape
from opscope_engine.tape.deviation import Deviation


def operand_values(operator: Operator) -> list[Array]:
    return [argument.tape.evaluate(argument) for argument in operator.arguments]


def precise_results(operator: Operator, operands: Sequence[Array] | None = None, **attributes: Any) -> list[Array]:
    """What the operator gives in float64, for error bounds."""
    return rerun(operator.rebound(attributes), Tape(precise=True), operator.deviations, operands)


def rerun(
    operator: Operator, tape: Tape, deviations: Sequence[Deviation], operands: Sequence[Array] | None = None
) -> list[Array]:
    """The results of an operator that calls no block: on its own operands, or on others of their shapes."""
    tape.owner = Invocation(operator.node.op, operator.invocation.site)
    given = dict(zip(operator.arguments, operand_values(operator) if operands is None else operands, strict=True))

    def move(bound: Any) -> Any:
        if isinstance(bound, Argument):
            data = given[bound] if bound in given else bound.tape.evaluate(bound)
            return Argument(tape.leaf(bound.type, data), bound.slot, bound.tensor)
        return tuple(map(move, bound)) if isinstance(bound, tuple) else bound

    twin = type(operator)(operator.node, tape.owner, operator.context)
    twin.bound = {name: move(bound) for name, bound in operator.bound.items()}
    twin.arguments = [move(argument) for argument in operator.arguments]
    twin.outputs, twin.type_row = operator.outputs, operator.type_row
    return [value.tape.evaluate(value) for value in twin.record(tape, deviations)]
