"""The pointwise steps that end a graph, on which very many guesses can be tried at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from opscope_engine.explain.diagnosis.budget import OVERHEAD
from opscope_engine.explain.diagnosis.recording import Place
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.explain.diagnosis.trial import Trials
from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape import Step
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.base import Pointwise

_DEEPEST = 24
_REARRANGING = (type(p.identity), p.Reshape, p.Transpose, p.Broadcast)


@dataclass(frozen=True, eq=False)
class Link:
    """A step of the tail. `places` has, for each element of the final tensor, the step's element that goes into it.

    One without `operands` is where the tail begins.
    """

    suspect: Suspect
    at: int
    places: Array
    operands: tuple["Link", ...]

    @property
    def step(self) -> Step:
        return self.suspect.steps[self.at]

    @property
    def place(self) -> Place:
        line = self.suspect.recording.tape.lines[self.at]
        return Place(line, self.suspect.recording.lines[line].index(self.at))

    @property
    def only_moves(self) -> bool:
        return bool(self.operands) and not isinstance(self.step.primitive, Pointwise)

    @cached_property
    def values(self) -> Array:
        return np.asarray(self.suspect.recording.values[self.at].flat[self.places])


class Tail:
    """`links` are in running order, and reach back through the suspects for as long as nothing mixes elements."""

    def __init__(self, trials: Trials, suspects: Mapping[Operator, Suspect], address: str) -> None:
        self._trials, self._suspects, self._links = trials, suspects, dict[tuple[Operator, int], Link]()
        step = trials.step_of(address)
        self._result_link(step, np.arange(trials.right(step).size), 0)
        self.links = list(self._links.values())

    def carry(self, link: Link, guesses: Array, elements: Array | slice | int) -> Array:
        """Some elements of the final tensor, for each row of guesses at what goes into them from a link."""
        changed = {link: guesses.astype(link.values.dtype)}
        for later in self.links:
            if later is not link and not changed.keys().isdisjoint(later.operands):
                operands = [changed[x] if x in changed else x.values[elements] for x in later.operands]
                changed[later] = operands[0] if later.only_moves else later.step.evaluate(operands)
                self._trials.budget.spend(OVERHEAD + 4 * changed[later].size * (not later.only_moves))
        return changed[self.links[-1]]

    def _result_link(self, step: int, places: Array, depth: int) -> Link | None:
        if (operator := self._trials.producers.get(step)) not in self._suspects or operator is None:
            return None
        number = self._trials.results[operator].index(step)
        return self._link(operator, self._suspects[operator].recording.results[number], places, depth)

    def _link(self, operator: Operator, at: int, places: Array, depth: int) -> Link:
        if (operator, at) not in self._links:
            self._trials.budget.spend(4 * (OVERHEAD + places.size))
            operands = self._operands(operator, at, places, depth + 1) if depth < _DEEPEST else ()
            self._links[operator, at] = Link(self._suspects[operator], at, places, operands)
        return self._links[operator, at]

    def _operands(self, operator: Operator, at: int, places: Array, depth: int) -> tuple[Link, ...]:
        suspect = self._suspects[operator]
        step = suspect.steps[at]
        serials = [np.arange(operand.size).reshape(operand.shape) for operand in step.types.operands]
        if isinstance(step.primitive, Pointwise):
            serials = [np.broadcast_to(each, step.types.result.shape) for each in serials]
        elif isinstance(step.primitive, _REARRANGING):
            serials = [step.primitive.numpy(step.types, *serials)]
        else:
            sources = zip(suspect.operator.arguments, self._trials.operands[operator], strict=True)
            links = (self._result_link(source, places, depth) for x, source in sources if x.index == at)
            return tuple(filter(None, links))
        pairs = zip(step.operands, serials, strict=True)
        return tuple(self._link(operator, index, each.flat[places], depth) for index, each in pairs)
