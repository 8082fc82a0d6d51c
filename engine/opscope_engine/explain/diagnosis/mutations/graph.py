"""Mutations of the graph: another operator in this one's place, an operator bypassed, repeated or run in place."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np

from opscope_engine.dialects import dialect_named
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.mutations.neighbours import offset_of
from opscope_engine.explain.diagnosis.recording import RESULTS, Computation, Place
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.explain.diagnosis.trial import Trials, broken_rules
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unsupported
from opscope_engine.opdef.binding import bind
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.rules.declared import check
from opscope_engine.opdef.signature import REQUIRED, InputSlot
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p

_NEAREST_TENSORS = 4
_MOST_STEPS_IN_PLACE = 2_000


def mistakes(suspect: Suspect, operator: Operator, trials: Trials) -> Iterator[Mistake]:
    """`operator` is the suspect as it stands in the graph."""
    yield from _bypassed(suspect, is_alone=len(trials.operators) == 1)
    if suspect.result.dtype.is_float and len(suspect.tensors) > 2:
        cause = f"{operator.name} keeps its factors but loses all that it adds, as when it is folded into a weight"
        yield Mistake(Kind.GRAPH, cause, "", PLAUSIBLE + 1, steps={RESULTS: _without_offset})
    yield from _miswired(suspect, operator, trials)
    yield from _merged(suspect, operator, trials)
    yield from _in_place(suspect)
    yield from _results_confused(suspect)


def stand_ins(suspect: Suspect) -> Iterator[Mistake]:
    """Every operator of the dialect that may take the same operands. Close relatives come first."""
    operator = suspect.operator
    for name, other in dialect_named(operator.context.graph.dialect).operators.items():
        if other is type(operator) or operator.version not in other.versions:
            continue
        slots = [slot for slot in other.slots(operator.version).values() if isinstance(slot, InputSlot)]
        required = sum(slot.default is REQUIRED and slot.is_operand_in(operator.version) for slot in slots)
        if 0 < required <= len(operator.arguments):
            prior = PLAUSIBLE + 0.9 if other.__module__ == type(operator).__module__ else RARE + 0.5
            prior += 0.5 if len(slots) < len(operator.node.inputs) else 0
            lower = partial(_lower_as, other)
            yield Mistake(Kind.GRAPH, f"{name} is computed in place of {operator.name}", "", prior, lower=lower)


def _bind_as(other: type[Operator], operator: Operator) -> Operator | None:
    """It ignores the operands and attributes that it has no slots for."""
    count = sum(isinstance(slot, InputSlot) for slot in other.slots(operator.version).values())
    node = replace(operator.node, inputs=operator.node.inputs[:count])
    twin, tape = other(node, operator.invocation, operator.context), operator.arguments[0].tape
    block = operator.context.graph.blocks[operator.invocation.site.block]
    findings = bind(twin, block, {x.name: x for x in operator.arguments}, tape)
    if findings or broken_rules(twin):
        return None
    check(twin)  # which also settles its row of the type table
    return twin


def _lower_as(other: type[Operator], operator: Operator, t: Tape) -> Value | Sequence[Value]:
    if (twin := _bind_as(other, operator)) is None:
        raise Unsupported(f"{other.name} does not take these operands")
    return twin.lower(t)


def _bypassed(suspect: Suspect, *, is_alone: bool) -> Iterator[Mistake]:
    """Removing an operator is what optimisers do most, and simpler than any mistake that makes it do nothing."""
    name, least = suspect.operator.name, PLAUSIBLE + 0.4 if is_alone else COMMON - 0.1
    for x in suspect.tensors[:3] if len(suspect.recording.results) == 1 else ():
        is_first = x is suspect.tensors[0]
        if is_first or x.size == suspect.result.size:
            lower = partial(lambda number, operator, t: operator.arguments[number], suspect.place_of(x).turn)
            prior = least + (0 if is_first else 0.25) + (x.size != suspect.result.size)
            yield Mistake(Kind.GRAPH, f"{name} is skipped", f"its {x.slot} is passed on as it is", prior, lower=lower)
        if x.type == suspect.result:
            steps = {RESULTS: partial(_run_again, suspect.operator.arguments.index(x))}
            yield Mistake(
                Kind.GRAPH, f"{name} is done twice", f"the result is its {x.slot} again", UNUSUAL, steps=steps
            )


def _run_again(number: int, c: Computation) -> Array:
    return c.recording.replay(dict(enumerate(_operands_of(c))) | {number: c.operands[0]}, [])[0]


def _without_offset(c: Computation) -> Array:
    return np.asarray(c.operands[0] - offset_of(c.recording))


def _operands_of(c: Computation) -> list[Array]:
    return [c.values.get(x.index, x.tape.evaluate(x)) for x in c.recording.operator.arguments]


def _miswired(suspect: Suspect, operator: Operator, trials: Trials) -> Iterator[Mistake]:
    """An operand is read from another buffer of its size, or from one that an earlier operator has overwritten."""
    earlier = [
        (address, bound)
        for address, bound in trials.lowering.tensors.items()
        if bound.value.index < trials.results[operator][0] and bound.producer is not operator and bound.value.size > 1
    ]
    for x in suspect.tensors[:3]:
        number = suspect.operator.arguments.index(x)
        own = trials.operands[operator][number]
        alike = [(a, b) for a, b in earlier if b.value.type == x.type and trials.step_of(a) != own]
        for address, bound in sorted(alike, key=lambda item: -item[1].value.index)[:_NEAREST_TENSORS]:
            reads, detail = {number: address}, f"{address} is read here for {x.name}"
            if bound.producer in trials.operands and own in trials.operands[bound.producer]:
                cause = f"{bound.producer.name} has overwritten its own input, in place or by a fusion"
                yield Mistake(Kind.GRAPH, cause, detail, COMMON - 0.25, reads=reads)
            elif trials.step_of(address) not in trials.operands[operator]:
                yield Mistake(Kind.GRAPH, f"the {x.slot} is read from another tensor", detail, RARE, reads=reads)


def _in_place(suspect: Suspect) -> Iterator[Mistake]:
    """The result goes into the first operand's buffer, which later elements then read."""

    def edit(run: int, c: Computation) -> Array:
        operands = _operands_of(c)
        buffer = operands[0].copy()
        for start in range(0, result.size, run):
            values = c.recording.replay(dict(enumerate(operands)) | {0: buffer}, [])[0]
            buffer.flat[start : start + run] = values.flat[start : start + run]
        return buffer.ravel()[: result.size].reshape(result.shape)

    x, result = suspect.tensors[0], suspect.result
    mixes = suspect.uses(p.Conv, p.Pool, p.Reduce, p.Take, p.Slice, p.Transpose, p.cumulative_sum)
    if mixes and x.dtype is result.dtype and 1 < result.size <= x.size and len(suspect.recording.results) == 1:
        for run in {1, result.shape[-1]} - {result.size}:
            if result.size / run * len(suspect.steps) <= _MOST_STEPS_IN_PLACE:
                cause = f"{suspect.operator.name} works in place, and reads values that it has already overwritten"
                yield Mistake(Kind.GRAPH, cause, f"{run} at a time", RARE, steps={RESULTS: partial(edit, run)})


def _results_confused(suspect: Suspect) -> Iterator[Mistake]:
    def result(number: int, c: Computation) -> Array:
        return c.recording.values[c.recording.results[number]]

    types = [suspect.steps[index].types.result for index in suspect.recording.results[:_NEAREST_TENSORS]]
    for used, lost in permutations(range(len(types)), 2):
        if types[used] == types[lost]:
            steps = {Place(RESULTS.line, lost): partial(result, used)}
            yield Mistake(Kind.GRAPH, f"result {used} is also given as result {lost}", "", PLAUSIBLE + 1, steps=steps)
            both = steps | {Place(RESULTS.line, used): partial(result, lost)}
            yield Mistake(Kind.GRAPH, "two results are exchanged", f"{lost} and {used}", PLAUSIBLE, steps=both)


def _merged(suspect: Suspect, operator: Operator, trials: Trials) -> Iterator[Mistake]:
    """It is taken for a duplicate of another operator on the same operand."""
    for other, steps in trials.results.items():
        is_twin = other is not operator and trials.operands[other][0] == trials.operands[operator][0]
        if (
            is_twin
            and other.name == operator.name
            and trials.lowering.tape.steps[steps[0]].types.result == suspect.result
        ):
            cause, detail = f"it is merged with another {other.name}", f"it gives the values of {other.node.outputs[0]}"
            values = {RESULTS: partial(lambda step, _: trials.right(step), steps[0])}
            yield Mistake(Kind.GRAPH, cause, detail, COMMON, values=values)
