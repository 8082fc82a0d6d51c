"""Which elements of an operator's operands some elements of one of its steps depend on."""

from collections.abc import Iterator, Mapping
from math import prod

import numpy as np

from opscope_engine.execute.lowering import Lowering
from opscope_engine.explain.trace.index_maps import moves, selector_of, terms
from opscope_engine.explain.trace.operator_steps import OperatorSteps
from opscope_engine.ir.dtypes import Array, Mask, Shape
from opscope_engine.opdef.operator import Operator


def operand_addresses(lowering: Lowering, operator: Operator) -> dict[int, str]:
    """The address of each step that the operator takes, or that a block which it calls makes."""
    scope, name = operator.invocation.scope, operator.invocation.site.block
    inner = {
        bound_value.value.index: address
        for address, bound_value in reversed(list(lowering.tensors.items()))
        if bound_value.scope != scope
        and bound_value.scope.startswith(scope)
        and _is_output(lowering, bound_value.block, address)
    }
    outer = {
        bound_value.value.index
        for bound_value in lowering.tensors.values()
        if (bound_value.scope, bound_value.block) == (scope, name)
    }
    own = {argument.index: scope + argument.name for argument in operator.arguments}
    return {index: address for index, address in inner.items() if index not in outer} | own


def needed_offsets(
    operator_steps: OperatorSteps, start: Mapping[int, Array], stops: Mapping[int, str]
) -> dict[int, Array]:
    """The offsets, in rising order, that the `start` offsets need in each step back to the `stops`."""
    pending, found = {index: [offsets.ravel()] for index, offsets in start.items() if offsets.size}, {}
    for index in range(max(pending, default=0), -1, -1):
        if not pending:
            break
        if index in pending:
            found[index] = offsets = distinct(pending.pop(index))
            for operand, needed in _needs(operator_steps, index, offsets) if index not in stops else ():
                if needed.size:
                    pending.setdefault(operand, []).append(needed.ravel())
    return found


def controlling_steps(lowering: Lowering, operator: Operator, operator_steps: OperatorSteps, result: int) -> list[int]:
    """The steps that the operator read to decide what to record, and on which the whole result therefore depends.

    Constants among them, such as NNAPI's strides, are its attributes in all but name and do not count.
    """
    addresses, reads = operand_addresses(lowering, operator), operator_steps.tape.reads
    read = operator_steps.upstream(index for index in reads if index in addresses or operator_steps.is_own(index))
    own = {argument.index: argument for argument in operator.arguments}
    if operator.invocation.fallback:
        return [index for index, argument in own.items() if argument.rank or argument.tensor.data is None]
    unused = read - operator_steps.upstream([result])
    decisions = [index for index in sorted(unused) if index in addresses and index not in own]
    calls = len(addresses) > len(own)
    inputs = [index for index, x in own.items() if index in unused and (x.tensor.data is None or calls)]
    # Of a loop's conditions, the one that ended it stands for all.
    return [*inputs, *[index for index in decisions if _first_step(operator) < index < result][-1:]]


def mask_of(offsets: Array, shape: Shape) -> Mask:
    mask = np.zeros(prod(shape), bool)
    mask[offsets] = True
    return mask.reshape(shape)


def _needs(operator_steps: OperatorSteps, index: int, offsets: Array) -> Iterator[tuple[int, Array]]:
    step = operator_steps.steps[index]
    if step.primitive is None or not operator_steps.is_own(index):
        return
    if (copies := moves(step, offsets, operator_steps.at)) is not None:
        yield from ((copy.step, copy.offsets) for copy in copies)
        if decision := selector_of(step, offsets):
            yield decision
    elif (found := terms(step, offsets)) is not None:
        yield from zip(step.operands, found, strict=True)
    else:
        wanted = mask_of(offsets, step.types.result.shape)
        masks = step.primitive.sources(step.types, wanted, *map(operator_steps.whole, step.operands))
        yield from zip(step.operands, map(np.flatnonzero, masks), strict=True)


def distinct(parts: list[Array]) -> Array:
    """The numbers of some arrays, each once and in rising order."""
    offsets = np.concatenate(parts) if len(parts) > 1 else parts[0]
    if (offsets[1:] > offsets[:-1]).all():
        return offsets
    if offsets.size * 16 < offsets.max():
        ordered = np.sort(offsets)  # several times as quick as np.unique
        return np.asarray(ordered[np.append(True, ordered[1:] > ordered[:-1])])
    return np.flatnonzero(mask_of(offsets, (int(offsets.max()) + 1,)))


def _is_output(lowering: Lowering, block: str, address: str) -> bool:
    return lowering.tensors[address].tensor.name in lowering.graph.blocks[block].outputs


def _first_step(operator: Operator) -> int:
    return max((argument.index for argument in operator.arguments), default=-1)
