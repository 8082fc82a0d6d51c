"""Mutations of the graph: another operator in this one's place, an operator bypassed, repeated, fused or in place."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from opscope_engine.dialects import dialect_named
from opscope_engine.explain.diagnosis.catalogue.changes import with_data
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import RESULTS, Computation, Recording
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.explain.diagnosis.trial import Trials, broken_rules
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.window import Window
from opscope_engine.opdef.binding import bind
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.rules.declared import check
from opscope_engine.opdef.signature import REQUIRED, InputSlot
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

_NEAREST_TENSORS = 4


def mistakes(suspect: Suspect, operator: Operator, trials: Trials) -> Iterator[Mistake]:
    """`operator` is the suspect as it stands in the graph."""
    yield from _bypassed(suspect)
    if suspect.result.dtype.is_float and len(suspect.tensors) > 2:
        cause = f"{operator.name} keeps its factors but loses all that it adds, as when it is folded into a weight"
        yield Mistake(Kind.GRAPH, cause, "", PLAUSIBLE + 1, steps={RESULTS: _without_offset})
    yield from _miswired(suspect, operator, trials)
    if producer := trials.producers.get(trials.operands[operator][0]):
        yield from _with_its_producer(suspect, Suspect(trials.recording(producer)), producer.invocation.scope)


def stand_ins(suspect: Suspect) -> Iterator[Mistake]:
    """Every operator of the dialect that may take the same operands. Close relatives come first."""
    operator = suspect.operator
    for name, other in dialect_named(operator.context.graph.dialect).operators.items():
        if other is type(operator) or operator.version not in other.versions:
            continue
        slots = [slot for slot in other.slots(operator.version).values() if isinstance(slot, InputSlot)]
        required = sum(slot.default is REQUIRED and slot.is_operand_in(operator.version) for slot in slots)
        if 0 < required <= len(operator.arguments):
            prior = PLAUSIBLE + 0.75 if other.__module__ == type(operator).__module__ else RARE + 0.5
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


def _bypassed(suspect: Suspect) -> Iterator[Mistake]:
    name = suspect.operator.name
    for x in suspect.tensors[:3] if len(suspect.recording.results) == 1 else ():
        is_first = x is suspect.tensors[0]
        if is_first or x.size == suspect.result.size:
            lower = partial(lambda number, operator, t: operator.arguments[number], suspect.place_of(x).turn)
            prior = PLAUSIBLE + (0.5 if is_first else 0.75) + (x.shape != suspect.result.shape)
            yield Mistake(Kind.GRAPH, f"{name} is skipped", f"its {x.slot} is passed on as it is", prior, lower=lower)
        if x.type == suspect.result:
            steps = {RESULTS: partial(_run_again, suspect.operator.arguments.index(x))}
            yield Mistake(
                Kind.GRAPH, f"{name} is done twice", f"the result is its {x.slot} again", UNUSUAL, steps=steps
            )


def _run_again(number: int, c: Computation) -> Array:
    return c.recording.replay(dict(enumerate(_operands_of(c))) | {number: c.operands[0]}, [])[0]


def _without_offset(c: Computation) -> Array:
    return np.asarray(c.operands[0] - _offset(c.recording))


def _offset(recording: Recording) -> Array:
    """What an operator gives where its first operand is 0."""
    x = recording.operator.arguments[0]
    return recording.replay({0: np.zeros(x.shape, x.dtype.carrier)}, [])[0]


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
            reads, detail = {number: address}, f"{address} is read for {x.name}"
            if bound.producer in trials.operands and own in trials.operands[bound.producer]:
                cause = f"{bound.producer.name} has overwritten its own input, which is read again here"
                yield Mistake(Kind.GRAPH, cause, detail, PLAUSIBLE, reads=reads)
            elif trials.step_of(address) not in trials.operands[operator]:
                yield Mistake(Kind.GRAPH, f"the {x.slot} is read from another tensor", detail, RARE, reads=reads)


def _with_its_producer(suspect: Suspect, producer: Suspect, scope: str) -> Iterator[Mistake]:
    source, first = producer.operator.arguments[0], suspect.tensors[0]
    names = f"{producer.operator.name} and {suspect.operator.name}"
    address = scope + source.name
    if source.type == first.type == suspect.result:
        values = {RESULTS: lambda result: producer.recording.replay({0: result}, [])[0]}
        yield Mistake(
            Kind.GRAPH, f"{names} are done in the other order", "", PLAUSIBLE + 0.25, reads={0: address}, values=values
        )
    if source.type == suspect.result and first.type != suspect.result:
        data = producer.recording.values[source.index]
        yield Mistake(
            Kind.GRAPH,
            f"{names} are both skipped, as if they cancelled",
            "",
            PLAUSIBLE + 1,
            values={RESULTS: lambda _: data},
        )
    if first.type == suspect.result and producer.players(Role.BIAS) and first.dtype.is_float:
        offset = cache(partial(_offset, producer.recording))
        values = {suspect.place_of(first): lambda x: x - offset(), RESULTS: lambda x: x + offset()}
        cause = f"the bias of {producer.operator.name} is added after {suspect.operator.name}, and not before it"
        yield Mistake(Kind.GRAPH, cause, "", PLAUSIBLE, values=values)
    pads = [step.primitive for step in producer.steps if isinstance(step.primitive, p.Pad)]
    if suspect.players(Role.WINDOW) and len(pads) == 1 and not producer.players(Role.WINDOW):
        labels = [name[-1] for name in suspect.operator.axes(first)]
        widths = dict(zip(labels, pads[0].widths, strict=False))
        slots = {first.slot: lambda bound: with_data(bound[first.slot], source.tape.evaluate(source))}
        roles = {Role.WINDOW: partial(_pad_window, widths)}
        cause = f"the {producer.operator.name} before it is fused into its own padding"
        detail = "which is not counted in an average" if suspect.players(Role.DIVISOR) else "and loses its fill value"
        yield Mistake(Kind.GRAPH, cause, detail, PLAUSIBLE, roles=roles, slots=slots)


def _pad_window(widths: dict[str, tuple[int, int]], window: Window) -> Window:
    return tuple(
        replace(a, before=a.before + widths.get(a.name, (0, 0))[0], after=a.after + widths.get(a.name, (0, 0))[1])
        for a in window
    )
