"""Runs one operator again in float64, for error bounds."""

from collections.abc import Sequence
from typing import Any

from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Invocation, Tape, Value


def operand_values(operator: Operator) -> list[Array]:
    return [argument.tape.evaluate(argument) for argument in operator.arguments]


def precise_results(operator: Operator, operands: Sequence[Array] | None = None, **attributes: Any) -> list[Array]:
    """What one operator that calls no block gives in float64: on its own operands, or on others of their shapes."""
    tape = Tape(precise=True)
    tape.owner = Invocation(operator.node.op, operator.invocation.site)
    given = dict(zip(operator.arguments, operand_values(operator) if operands is None else operands, strict=True))

    def moved(bound: Any) -> Any:
        if isinstance(bound, Argument):
            data = given[bound] if bound in given else bound.tape.evaluate(bound)
            return Argument(tape.leaf(bound.type, data), bound.slot, bound.tensor)
        return tuple(map(moved, bound)) if isinstance(bound, tuple) else bound

    twin = type(operator)(operator.node, tape.owner, operator.context)
    twin.bound = {name: moved(bound) for name, bound in operator.bound.items()} | attributes
    twin.arguments = [moved(argument) for argument in operator.arguments]
    twin.outputs, twin.type_row = operator.outputs, operator.type_row
    results = twin.lower(tape)
    return [value.tape.evaluate(value) for value in ([results] if isinstance(results, Value) else results)]
