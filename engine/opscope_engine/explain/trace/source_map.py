"""The sources of many elements of a result at once, each element's apart from the others'."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.trace.dependencies import (
    controlling_steps,
    distinct,
    mask_of,
    needed_offsets,
    operand_addresses,
)
from opscope_engine.explain.trace.index_maps import moves, selector_of, terms
from opscope_engine.explain.trace.operator_steps import OperatorSteps
from opscope_engine.ir.dtypes import Array
from opscope_engine.judge.report import Report

# A primitive with no index map is asked once for each element, which costs as much as following this many links.
_COST_OF_A_CALL = 500


class Links(NamedTuple):
    """Pairs of an element, by its position among those that were asked for, and an offset that it needs."""

    elements: Array
    offsets: Array


class SourceMap:
    """The sources of a tensor's elements, as `trace` finds them. `work` counts the links that have been followed."""

    def __init__(self, report: Report, address: str) -> None:
        assert report.lowering
        bound_value, self.work = report.lowering.tensors[address], 0
        operator, self._result = bound_value.producer, bound_value.value.index
        self._steps = OperatorSteps(report.lowering.tape, operator.invocation if operator else None, report.execution)
        self._addresses: dict[int, str] = {}
        self._shared: dict[int, Array] = {}
        if operator and operator.arguments:
            self._addresses = operand_addresses(report.lowering, operator)
            self._addresses.pop(self._result, None)
            controlling = controlling_steps(report.lowering, operator, self._steps, self._result)
            whole = {step: np.arange(self._size(step)) for step in controlling}
            self._shared = needed_offsets(self._steps, whole, self._addresses)

    def links(self, offsets: Array) -> dict[str, Links]:
        """By the address of each operand that matters, in rising order of element and then of offset."""
        elements, found = np.arange(offsets.size), dict[int, Links]()
        pending = {self._result: [Links(elements, offsets)]} if self._addresses else {}
        for step in self._shared.keys() & self._addresses.keys():
            shared = self._shared[step]
            pending[step] = [Links(elements.repeat(shared.size), np.tile(shared, elements.size))]
        while pending:
            step = max(pending)
            links = self._merge(step, pending.pop(step))
            if step in self._addresses:
                found[step] = links
                continue
            for operand, needed in self._needs(step, links):
                if needed.offsets.size:
                    pending.setdefault(operand, []).append(needed)
        return {address: found[step] for step, address in self._addresses.items() if step in found}

    def _size(self, step: int) -> int:
        return self._steps.steps[step].types.result.size

    def _merge(self, step: int, parts: list[Links]) -> Links:
        size = self._size(step)
        self.work += sum(part.offsets.size for part in parts)
        keys = [part.elements * size + part.offsets for part in parts]
        merged = distinct(keys)
        return parts[0] if merged is keys[0] else Links(*np.divmod(merged, size))

    def _needs(self, index: int, links: Links) -> Iterator[tuple[int, Links]]:
        step, (elements, offsets) = self._steps.steps[index], links
        if step.primitive is None or not self._steps.is_own(index):
            return
        if (copies := moves(step, offsets, self._steps.at)) is not None:
            yield from ((copy.step, Links(elements[copy.mask], copy.offsets)) for copy in copies)
            if decision := selector_of(step, offsets):
                yield decision[0], Links(elements, decision[1])
        elif (found := terms(step, offsets)) is not None:
            for operand, rows in zip(step.operands, found, strict=True):
                yield operand, Links(elements.repeat(rows.shape[1]), rows.ravel())
        else:
            operands = [self._steps.whole(operand) for operand in step.operands]
            for element in np.unique(elements):
                self.work += _COST_OF_A_CALL + self._size(index) // 8
                wanted = mask_of(offsets[elements == element], step.types.result.shape)
                masks = step.primitive.sources(step.types, wanted, *operands)
                for operand, needed in zip(step.operands, map(np.flatnonzero, masks), strict=True):
                    yield operand, Links(np.full(needed.size, element), needed)
