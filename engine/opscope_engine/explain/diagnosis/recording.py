"""One operator on a tape of its own, which can be replayed in NumPy from any changed step on."""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.budget import OVERHEAD, Budget, work_of
from opscope_engine.explain.diagnosis.spelling import SPELLED_OUT
from opscope_engine.ir.dtypes import Array, DType, Mask, Shape, TensorType
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Invocation, Step, Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Change, Deviation


class Place(NamedTuple):
    """A spot in an operator's lowering, which stays the same under other operands and attributes.

    A line in a loop records many steps. `turn` picks one of them, and None means all, as a bug in that line would.
    With a `period`, the turn comes round again, as where one line serves an input's weights and then a state's.
    """

    line: int | str
    turn: int | None = None
    period: int = 0


def operand_place(number: int) -> Place:
    return Place("operand", number)


RESULTS = Place("result")
# The primitives that only move or convert the values of their first operand.
MOVES = (type(p.identity), p.Cast, p.Reshape, p.Transpose, p.Broadcast, p.Slice, p.Pad, p.Take)


class Computation(NamedTuple):
    """A step that a replay is about to compute. `values` holds the results of the steps before it."""

    recording: "Recording"
    values: Mapping[int, Array]
    at: int

    @property
    def step(self) -> Step:
        return self.recording.steps[self.at]

    @property
    def dtype(self) -> DType:
        return self.step.types.result.dtype

    @property
    def shape(self) -> Shape:
        return self.step.types.result.shape

    @property
    def operands(self) -> list[Array]:
        return [self.values[index] for index in self.step.operands]

    def source(self, number: int) -> "Computation":
        """The step that made one of the operands."""
        return self._replace(at=self.step.operands[number])

    def traced(self, number: int, instead: "StepEdit") -> Array:
        """An operand, as it would be if the step that computed it, before it was moved about, gave other values."""
        source = self.source(number)
        if isinstance(source.step.primitive, MOVES):
            return source.on(source.traced(0, instead), *source.operands[1:])
        return instead(source)

    def latest(self, place: Place) -> Array | None:
        """What the lowering last computed at another place."""
        indices = self.recording.indices(place)
        count = bisect_left(indices, self.at)
        return self.values.get(indices[count - 1]) if count else None

    def on(self, *operands: Array) -> Array:
        """What its primitive gives for other operands."""
        return self.step.evaluate(operands)


# Computes a step in another way.
StepEdit = Callable[[Computation], Array]
# Changes what a step has computed.
ValueEdit = Callable[[Array], Array]


class Edits(NamedTuple):
    steps: Mapping[Place, StepEdit]
    values: Mapping[Place, ValueEdit]


class _LocatingTape(Tape):
    """A tape that notes which chain of calls within the lowering recorded each step."""

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self.budget = budget
        self.lines: list[int | str] = []

    def _append(self, step: Step) -> Value:
        self.budget.spend(3 * OVERHEAD)
        frame, calls = sys._getframe(1), []
        while frame.f_back and frame.f_code is not Operator.record.__code__:
            calls.append((id(frame.f_code), frame.f_lasti))
            frame = frame.f_back
        self.lines.append(hash(tuple(calls)))
        if step.data is not None and frame.f_back:  # a table that the lowering has worked out
            self.budget.spend(8 * step.data.size)
        return super()._append(step)

    def enforce_limits(self, indices: Iterable[int]) -> None:
        indices = list(indices)
        super().enforce_limits(indices)
        self.budget.spend(sum(work_of(self.steps[index]) for index in indices))


class Recording:
    """An operator, lowered again for the given operands, with a mistake's deviations and the suite's quirks."""

    def __init__(
        self, operator: Operator, operands: Sequence[Array], deviations: Sequence[Deviation], budget: Budget
    ) -> None:
        self.budget, self.tape = budget, _LocatingTape(budget)
        self.operator = bound_to(operator, operands, self.tape)
        self.tape.lines = [f"before the lowering: {index}" for index in range(len(self.tape.steps))]
        for x in self.operator.arguments:
            self.tape.lines[x.index] = "operand"
        changed = with_slots(self.operator, slots_of(deviations))
        others = [replace(deviation, slots={}) for deviation in deviations]
        results = changed.record(self.tape, [*others, *operator.deviations, SPELLED_OUT])
        self.results = [p.identity(result).index for result in results]
        self.tape.lines[-len(results) :] = ["result" for _ in results]
        self.steps, self.result_types = self.tape.steps, [result.dtype for result in results]
        self.live = self._ancestors(self.results)

    @cached_property
    def values(self) -> dict[int, Array]:
        """Of every step that leads to a result."""
        self.tape.enforce_limits(self.live)
        values: dict[int, Array] = {}
        for index in self.live:
            values[index] = self.steps[index].evaluate([values[operand] for operand in self.steps[index].operands])
        return values

    @cached_property
    def deciding_operands(self) -> set[int]:
        """The numbers of the operands whose values decided which steps were recorded."""
        read = set(self._ancestors(self.tape.reads))
        return {number for number, x in enumerate(self.operator.arguments) if x.index in read}

    @cached_property
    def lines(self) -> dict[int | str, list[int]]:
        """The steps that each line of the lowering recorded."""
        found = defaultdict(list)
        for index, line in enumerate(self.tape.lines):
            found[line].append(index)
        return dict(found)

    def indices(self, place: Place) -> list[int]:
        indices = self.lines.get(place.line, [])
        return indices if place.turn is None else indices[place.turn :: place.period or len(indices) + 1]

    def replay(self, operands: Mapping[int, Array], edits: Sequence[Edits]) -> list[Array]:
        """The results, with some operands replaced and some steps edited. What does not change is not computed."""
        instead = {index: edit for each in edits for at, edit in each.steps.items() for index in self.indices(at)}
        after = defaultdict[int, list[ValueEdit]](list)
        for number, data in operands.items():
            after[self.operator.arguments[number].index].append(replace_by(data))
        for place, change in (item for each in edits for item in each.values.items()):
            for index in self.indices(place):
                after[index].append(change)
        values, changed = dict(self.values), set[int]()
        for index in self.live[bisect_left(self.live, min([*instead, *after], default=len(self.steps))) :]:
            step, is_edited = self.steps[index], index in instead or index in after
            if not is_edited and changed.isdisjoint(step.operands):
                continue
            self.budget.spend(self._work[index] + (self._work_of_an_edit(step) if is_edited else 0))
            if index in instead:
                value = instead[index](Computation(self, values, index))
            else:
                value = step.evaluate([values[operand] for operand in step.operands])
            for change in after.get(index, ()):
                value = change(_conformed(value, step))
            if is_edited and is_same(value := _conformed(value, step), values[index]):
                continue
            values[index] = value
            changed.add(index)
        return [values[index] for index in self.results]

    @cached_property
    def _work(self) -> dict[int, int]:
        return {index: work_of(self.steps[index]) for index in self.live}

    @staticmethod
    def _work_of_an_edit(step: Step) -> int:
        return 4 * (OVERHEAD + step.types.result.size)

    def _ancestors(self, indices: Iterable[int]) -> list[int]:
        found, pending = set[int](), list(indices)
        while pending:
            if (index := pending.pop()) not in found:
                found.add(index)
                pending += self.steps[index].operands
        return sorted(found)


def bound_to(operator: Operator, operands: Sequence[Array], tape: Tape) -> Operator:
    """The same node, with these operands on another tape."""

    def moved(x: Argument, data: Array) -> Argument:
        return Argument(tape.leaf(TensorType(x.dtype, data.shape), data), x.slot, x.tensor)

    def rebound(bound: Any) -> Any:
        if isinstance(bound, Argument):  # also an attribute that stands in for an operand
            return arguments[bound] if bound in arguments else moved(bound, bound.tape.evaluate(bound))
        return tuple(map(rebound, bound)) if isinstance(bound, tuple) else bound

    arguments = {x: moved(x, data) for x, data in zip(operator.arguments, operands, strict=True)}
    twin = operator.rebound({name: rebound(bound) for name, bound in operator.bound.items()})
    twin.arguments = list(arguments.values())
    twin.invocation = tape.owner = Invocation(operator.node.op, operator.invocation.site)
    return twin


def slots_of(deviations: Iterable[Deviation]) -> dict[str, Change]:
    """They are changed all at once, since one deviation may read a slot that another drops."""
    return {slot: change for deviation in deviations for slot, change in deviation.slots.items()}


def with_slots(operator: Operator, changes: Mapping[str, Change]) -> Operator:
    """A slot that becomes None is left out, as if the file had not given it."""
    twin = operator.rebound({slot: change(operator.bound) for slot, change in changes.items()})
    if changes:
        twin.bound = {slot: held for slot, held in twin.bound.items() if held is not None}
        twin.arguments = [x for x in twin.arguments if x.slot in twin.bound]
    return twin


def replace_by(values: Array) -> ValueEdit:
    return lambda _: values


def overwrite(marks: Mask, values: Array | float) -> ValueEdit:
    return lambda old: np.where(marks, values, old)


def is_same(a: Array, b: Array) -> bool:
    return a is b or (a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes())


def _conformed(value: Array, step: Step) -> Array:
    dtype, shape = step.types.result
    value = np.asarray(value).astype(dtype.carrier, copy=False)
    return value if value.shape == shape else np.broadcast_to(value, shape)
