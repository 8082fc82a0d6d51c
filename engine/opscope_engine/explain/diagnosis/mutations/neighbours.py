"""Mutations that an optimiser makes of an operator and the one before it: reordered, fused or cancelled.

They are likely, since a mistake in one operator alone would have shown in a simpler test.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.changes import with_data
from opscope_engine.explain.diagnosis.catalogue.settings import settings_of
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import RESULTS, Computation, Recording
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.explain.diagnosis.trial import Trials
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.window import Window
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Meaning
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role


def mistakes(suspect: Suspect, operator: Operator, trials: Trials) -> Iterator[Mistake]:
    """`operator` is the suspect as it stands in the graph."""
    for x in suspect.tensors[:2]:
        if producer := trials.producers.get(trials.operands[operator][suspect.operator.arguments.index(x)]):
            pair = _Pair(suspect, operator, x, producer, trials, 0)
            yield from pair.reordered()
            yield from pair.fused() if x is suspect.tensors[0] else ()
            if len(producer.arguments) > 1 and producer.arguments[1].type == x.type:
                for mistake in _Pair(suspect, operator, x, producer, trials, 1).reordered():
                    yield replace(mistake, detail=f"on its {producer.arguments[1].slot}", prior=mistake.prior + 0.25)


class _Pair:
    """An operator, and the one that makes its operand `x` from `source`."""

    def __init__(
        self, suspect: Suspect, operator: Operator, x: Argument, producer: Operator, trials: Trials, side: int
    ) -> None:
        self.suspect, self.operator, self.x, self.producer, self.trials = suspect, operator, x, producer, trials
        self.before = trials.suspect(producer)
        self.source = self.before.operator.arguments[side]
        self.side, self.data = side, trials.right_operands(producer)[side]
        self.names = f"{producer.name} and {operator.name}"

    def reordered(self) -> Iterator[Mistake]:
        result, source = self.suspect.result, self.source
        if source.dtype is self.x.dtype and len(self.suspect.recording.results) == 1:
            cause = f"{self.names} are done in the other order"
            yield self._giving(cause, COMMON, lambda: self._producer_on(self._operator_on(self.data)))
            if source.shape != self.x.shape:
                cause = f"the {self.producer.name} before it is left out, so that it works on the shape before that"
                yield self._giving(cause, PLAUSIBLE + 1, lambda: self._operator_on(self.data))
                for setting in (each for each in settings_of(self.suspect) if each.means is Meaning.AXIS):
                    for axis in range(source.rank):
                        other = Mistake(Kind.ATTRIBUTE, "", slots=setting.set_to(axis))
                        mistake = self._giving(cause, PLAUSIBLE + 1.25, partial(self._operator_on, self.data, other))
                        yield replace(mistake, detail=f"along axis {axis} of {bracketed(source.shape)}")
        elif source.shape == self.x.shape and self.suspect.operator.bound[self.x.slot] is self.x:
            slots = {self.x.slot: lambda bound: with_data(bound[self.x.slot], self.data, source.dtype)}
            cause = f"the {self.producer.name} before it is left out, so that it works on the {source.dtype} values"
            if len(self.suspect.tensors) == 1:
                yield Mistake(Kind.GRAPH, cause, "", COMMON, slots=slots)
        if source.type == result and len(self.suspect.tensors) == len(self.before.tensors):
            yield self._giving(f"{self.names} are both skipped, as if they cancelled", COMMON, lambda: self.data)

    def fused(self) -> Iterator[Mistake]:
        suspect, before, x = self.suspect, self.before, self.x
        offset = cache(partial(offset_of, before.recording))
        if x.type == suspect.result and before.players(Role.BIAS) and x.dtype.is_float:
            values = {suspect.place_of(x): lambda x: x - offset(), RESULTS: lambda x: x + offset()}
            cause = f"the bias of {self.producer.name} is added after {self.operator.name}, and not before it"
            yield Mistake(Kind.GRAPH, cause, "", COMMON, values=values)
        if self.source.shape == x.shape:
            steps = {
                t.place: partial(_pad_with, offset) for t in suspect.targets if isinstance(t.step.primitive, p.Pad)
            }
            cause = f"the {self.producer.name} before it is folded in, and so is applied to the padding too"
            prior = COMMON if self.source.dtype is x.dtype else PLAUSIBLE + 1
            yield from [Mistake(Kind.GRAPH, cause, "", prior, steps=steps)] if steps else ()
        pads = [step.primitive for step in before.steps if isinstance(step.primitive, p.Pad)]
        if suspect.players(Role.WINDOW) and len(pads) == 1 and not before.players(Role.WINDOW):
            widths = dict(zip((name[-1] for name in suspect.operator.axes(x)), pads[0].widths, strict=False))
            slots = {x.slot: lambda bound: with_data(bound[x.slot], self.data)}
            cause = f"the {self.producer.name} before it is fused into its own padding"
            detail = "which is not counted in an average" if suspect.players(Role.DIVISOR) else "and loses its fill"
            roles = {Role.WINDOW: partial(_pad_window, widths)}
            yield Mistake(Kind.GRAPH, cause, detail, COMMON, roles=roles, slots=slots)

    def _giving(self, cause: str, prior: float, result: Callable[[], Array]) -> Mistake:
        return Mistake(Kind.GRAPH, cause, "", prior, values={RESULTS: lambda right: result().reshape(right.shape)})

    def _operator_on(self, data: Array, *mistakes: Mistake) -> Array:
        operands = {self.suspect.operator.arguments.index(self.x): data}
        return self.trials.results_of(self.operator, operands, mistakes)[0]

    def _producer_on(self, data: Array) -> Array:
        return self.trials.results_of(self.producer, {self.side: data.astype(self.data.dtype)})[0]


def offset_of(recording: Recording) -> Array:
    """What an operator gives where its first operand is 0."""
    x = recording.operator.arguments[0]
    return recording.replay({0: np.zeros(x.shape, x.dtype.carrier)}, [])[0]


def _pad_with(offset: Callable[[], Array], c: Computation) -> Array:
    assert isinstance(c.step.primitive, p.Pad)
    (x, fill), widths = c.operands, c.step.primitive.widths
    border = np.pad(c.traced(0, lambda _: offset()), widths, "edge")
    return np.where(np.pad(np.ones(x.shape, bool), widths), c.on(x, fill), border)


def _pad_window(widths: dict[str, tuple[int, int]], window: Window) -> Window:
    return tuple(
        replace(a, before=a.before + widths.get(a.name, (0, 0))[0], after=a.after + widths.get(a.name, (0, 0))[1])
        for a in window
    )
