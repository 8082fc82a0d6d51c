"""How one element of a tensor was computed, and from which elements. It is written against primitives alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from opscope_engine.execute.lowering import Lowering
from opscope_engine.explain.trace.dependencies import controlling_steps, mask_of, needed_offsets, operand_addresses
from opscope_engine.explain.trace.derivation import Derivation
from opscope_engine.explain.trace.elements import Cell, Cells
from opscope_engine.explain.trace.formatting import element, fill_template, number
from opscope_engine.explain.trace.operator_steps import OperatorSteps
from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.dtypes import Mask
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import bracketed, counted, listed
from opscope_engine.judge.report import Report
from opscope_engine.opdef.dialect import BoundValue
from opscope_engine.tape.roles import Role

__all__ = ["Trace", "trace"]

# Enough for a 3 x 3 kernel over four channels, or a 6 x 6 one.
MOST_TERMS = 36


@dataclass(frozen=True, eq=False)
class Trace:
    """The derivation of one element.

    `op` is None for an input or a constant. `sources` has a mask over each operand that matters, by its address.
    """

    value: bool | int | float
    op: str | None
    formula: str
    steps: tuple[tuple[str, str], ...]
    sources: Mapping[str, Mask]
    hides_terms: bool = False


def trace(report: Report, address: str, index: Sequence[int], *, most_terms: int = MOST_TERMS) -> Trace:
    """Raises Unreadable if the report has no such element, or no value for it. A longer sum is abridged."""
    lowering, bound_value = _find_tensor(report, address)
    traced, scale = _trace_of_stored(report, lowering, address, index, most_terms), bound_value.tensor.scale
    scales = report.values(bound_value.scope + scale) if scale else None
    if scale is None or scales is None or scales.size * BLOCK_SIZE != bound_value.value.size:
        return traced
    block = _offset(address, index, bound_value) // BLOCK_SIZE
    factor = scales.flat[block].item()
    real = fill_template("{} * {}", [number(traced.value), number(factor)])
    line = f"{element(bound_value.scope + scale, block, scales.shape)} = {number(factor)}"
    line += f", so the value stands for {real} = {number(traced.value * factor)}"
    return replace(traced, steps=(*traced.steps, (str(Role.BLOCK_SCALE), line)))


def _trace_of_stored(report: Report, lowering: Lowering, address: str, index: Sequence[int], most_terms: int) -> Trace:
    """Of the value as it is stored, without the scale that it may have."""
    bound_value = lowering.tensors[address]
    result, operator = bound_value.value.index, bound_value.producer
    offset = np.array([_offset(address, index, bound_value)])
    operator_steps = OperatorSteps(lowering.tape, operator.invocation if operator else None, report.execution)
    value = operator_steps.at(result, offset)[0].item()
    if operator is None or not operator.arguments:
        return _trace_of_given(report, lowering, address, int(offset[0]), value)

    addresses = operand_addresses(lowering, operator)
    addresses.pop(result, None)
    read = {
        step: np.arange(operator_steps.steps[step].types.result.size)
        for step in controlling_steps(lowering, operator, operator_steps, result)
    }
    found = needed_offsets(operator_steps, {**read, result: offset}, addresses)
    sources = {step: found[step] for step in addresses if step in found}
    cells = Cells(operator_steps, operator, addresses, most_terms)
    derivation = Derivation(cells, Cell(result, int(offset[0])))
    masks = {
        addresses[step]: mask_of(at, operator_steps.steps[step].types.result.shape) for step, at in sources.items()
    }
    return Trace(value, operator.name, derivation.formula(), tuple(derivation.lines(sources)), masks, cells.hides_terms)


def _find_tensor(report: Report, address: str) -> tuple[Lowering, BoundValue]:
    lowering = report.lowering
    if lowering is None:
        raise Unreadable(f"nothing can be traced, since {report.message or 'the case did not run'}")
    if address not in lowering.tensors:
        some = get_close_matches(address, lowering.tensors, 5) or list(lowering.tensors)[-5:]
        raise Unreadable(f"there is no tensor {address!r} with values; among the tensors are {listed(some) or 'none'}")
    if not lowering.tensors[address].value.is_known:
        cause = report.findings[0].message if report.findings else report.message or "the file gives it none"
        raise Unreadable(f"{address} has no values, since {cause}")
    return lowering, lowering.tensors[address]


def _offset(address: str, index: Sequence[int], bound_value: BoundValue) -> int:
    shape = bound_value.value.shape
    if not shape and tuple(index) in ((), (0,)):
        return 0
    if len(index) != len(shape):
        raise Unreadable(
            f"{address} is {bracketed(shape)}, so an index has {counted(len(shape), 'number')}, not {len(index)}"
        )
    if not all(0 <= at < size for at, size in zip(index, shape, strict=True)):
        raise Unreadable(f"the index {bracketed(index)} lies outside {address}, which is {bracketed(shape)}")
    return int(np.ravel_multi_index(tuple(index), shape))


def _trace_of_given(report: Report, lowering: Lowering, address: str, offset: int, value: float) -> Trace:
    """An input of a called block is the tensor that was passed for it."""
    bound_value = lowering.tensors[address]
    shape, text = bound_value.value.shape, number(value)
    first = next(name for name, other in lowering.tensors.items() if other.value.index == bound_value.value.index)
    if first != address:
        formula = f"copied from {element(first, offset, shape)} = {text}"
        return Trace(value, None, formula, (("passed in", formula),), {first: mask_of(np.array([offset]), shape)})
    kind = (
        "a synthetic input" if address in report.synthetic else "an input" if address in report.inputs else "a constant"
    )
    return Trace(value, None, f"{element(address, offset, shape)} = {text}", (("given", f"{address} is {kind}"),), {})
