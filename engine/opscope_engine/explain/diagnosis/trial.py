"""Runs a graph as a mistaken backend would, in NumPy, with declared shapes not enforced."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from opscope_engine.explain.diagnosis.budget import OVERHEAD, Budget
from opscope_engine.explain.diagnosis.mistake import Hypothesis, Mistake
from opscope_engine.explain.diagnosis.recording import Edits, Recording, bound_to, is_same, slots_of, with_slots
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.findings import Broken, Finding
from opscope_engine.judge.given import judgeable
from opscope_engine.judge.report import Report
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Output
from opscope_engine.opdef.rules.declared import check
from opscope_engine.tape import NotKnown, Tape
from opscope_engine.tape import primitives as p

# How a lowering or NumPy refuses sizes and settings that do not go together. Anything else is a fault of opscope.
DOES_NOT_APPLY = (ValueError, IndexError, ZeroDivisionError, OverflowError, NotKnown, Broken, Unsupported, Unreadable)
_CHECKING = 40 * OVERHEAD


class Trials:
    """A case's right run, from which a trial departs only where its mistakes reach.

    Tensors go by their steps on the case's own tape. Branches and loops keep the path that they rightly take.
    """

    def __init__(self, report: Report, addresses: Iterable[str], budget: Budget) -> None:
        self.report, self.lowering, self.budget = report, judgeable(report), budget
        plain = [o for o in self.lowering.operators if o.arguments and not o.node.subgraphs]
        self.results = {o: [self._bound_step(o.invocation.scope + name) for name in o.node.outputs] for o in plain}
        self.producers = {step: operator for operator, steps in self.results.items() for step in steps}
        self.operands = {operator: [self._origin(x.index) for x in operator.arguments] for operator in plain}
        self.operators = self.leading_to(addresses)
        self._suspects: dict[Operator, Suspect] = {}
        self._right: dict[int, Array] = {}

    def step_of(self, address: str) -> int:
        return self._origin(self._bound_step(address))

    def leading_to(self, addresses: Iterable[str], cleared: Container[int] = ()) -> list[Operator]:
        """The operators that the tensors depend on, in running order, back to the steps known to be right."""
        found, pending = set[Operator](), [self.step_of(address) for address in addresses]
        while pending:
            step = pending.pop()
            if (operator := self.producers.get(step)) and operator not in found and step not in cleared:
                found.add(operator)
                pending += self.operands[operator]
        return [operator for operator in self.results if operator in found]

    def right(self, step: int) -> Array:
        if step not in self._right:
            assert self.report.execution
            self._right[step] = self.report.execution.value(step)
        return self._right[step]

    def right_operands(self, operator: Operator) -> list[Array]:
        pairs = zip(operator.arguments, self.operands[operator], strict=True)
        return [self.right(step).astype(x.dtype.carrier, copy=False) for x, step in pairs]

    def suspect(self, operator: Operator) -> Suspect:
        if operator not in self._suspects:
            self._suspects[operator] = Suspect(Recording(operator, self.right_operands(operator), (), self.budget))
        return self._suspects[operator]

    def recording(self, operator: Operator) -> Recording:
        return self.suspect(operator).recording

    def predict(self, hypothesis: Hypothesis, first_wrong: str, addresses: Iterable[str]) -> dict[str, Array]:
        """Tensors as a backend with these mistakes would return them."""
        changed, steps = self._run(hypothesis), {address: self.step_of(address) for address in addresses}
        predicted = {address: changed.get(step, self.right(step)) for address, step in steps.items()}
        for mistake in hypothesis:
            if mistake.stored:
                self.budget.spend(4 * (OVERHEAD + predicted[first_wrong].size))
                predicted[first_wrong] = np.asarray(mistake.stored(predicted[first_wrong]))
        return predicted

    def _run(self, hypothesis: Hypothesis) -> dict[int, Array]:
        """The tensors that the mistakes change."""
        by_site = defaultdict(list)
        for mistake in hypothesis:
            by_site[mistake.site].append(mistake)
        changed: dict[int, Array] = {}
        self.budget.spend(4 * OVERHEAD)
        for operator in self.operators:
            mistakes, sources = by_site.get(operator.invocation.site, []), self.operands[operator]
            if not mistakes and changed.keys().isdisjoint(sources):
                continue
            operands = {number: changed[step] for number, step in enumerate(sources) if step in changed}
            for number, address in (item for mistake in mistakes for item in mistake.reads.items()):
                operands[number] = changed.get(step := self.step_of(address), self.right(step))
            # A result of another shape lands in a buffer of the declared one, if it fits.
            declared = operator.arguments
            operands = {
                n: x.reshape(declared[n].shape) if x.size == declared[n].size else x for n, x in operands.items()
            }
            recording, results = self.recording(operator), self.results_of(operator, operands, mistakes)
            for step, own, values in zip(self.results[operator], recording.results, results, strict=False):
                if not is_same(values, recording.values[own]):
                    changed[step] = values
        return changed

    def results_of(
        self, operator: Operator, operands: Mapping[int, Array], mistakes: Sequence[Mistake] = ()
    ) -> list[Array]:
        """With some operands replaced, which may have other shapes."""
        recording, edits = self.recording(operator), [Edits(mistake.steps, mistake.values) for mistake in mistakes]
        deviations, shapes = [m for m in mistakes if m.needs_lowering], [x.shape for x in operator.arguments]
        is_foreign = any(x.shape != shapes[n] or n in recording.deciding_operands for n, x in operands.items())
        if not deviations and not is_foreign:
            return recording.replay(operands, edits)
        every = [operands.get(number, right) for number, right in enumerate(self.right_operands(operator))]
        self.budget.spend(_CHECKING)
        is_legal = all(mistake.is_legal() for mistake in deviations)
        slots = slots_of(deviations)
        if not is_legal or (is_foreign and broken_rules(with_slots(bound_to(operator, every, Tape()), slots))):
            raise Unsupported(f"{operator.name} does not take these operands or attributes")
        again = Recording(operator, every, deviations, self.budget)
        if again.result_types != recording.result_types:
            raise Unsupported(f"{operator.name} gives results of other types")
        return again.replay({}, edits)

    def _bound_step(self, address: str) -> int:
        return self.lowering.tensors[address].value.index

    def _origin(self, step: int) -> int:
        """Looks through the steps that only hand a value on, into a branch or out of one."""
        steps = self.lowering.tape.steps
        while step not in self.producers and isinstance(steps[step].primitive, type(p.identity) | p.Cast):
            (step,) = steps[step].operands
        return step


def broken_rules(operator: Operator) -> list[Finding]:
    """Of a changed node, whatever shapes its results then have."""
    outputs = {output: Output(output.slot, replace(output.tensor, shape=None)) for output in operator.outputs}
    twin = copy(operator)
    twin.outputs = list(outputs.values())
    twin.bound = operator.bound | {old.slot: new for old, new in outputs.items() if operator.bound[old.slot] is old}
    return check(twin)
