"""Runs a graph again under other terms: in float64, or with a role changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from opscope_engine.case import Graph
from opscope_engine.dtypes import Array
from opscope_engine.lowering import lower
from opscope_engine.operator import Operator
from opscope_engine.ports import Argument
from opscope_engine.roles import Override
from opscope_engine.tape import Invocation, NotKnown, Tape, Value


def rerun(
    graph: Graph,
    inputs: Mapping[str, Array],
    address: str,
    *,
    precise: bool = False,
    overrides: Sequence[Override] = (),
) -> Array:
    """One tensor's values from NumPy, with rules and declared shapes not enforced. Raises NotKnown if it has none."""
    lowering = lower(graph, inputs, Tape(precise=precise, overrides=overrides), enforce=False)
    if address not in lowering.tensors:
        raise NotKnown
    return lowering.tape.evaluate(lowering.tensors[address].value)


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
