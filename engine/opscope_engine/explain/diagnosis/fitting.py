"""The hypotheses that come from the backend's values, and not from the tape."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice

import numpy as np

from opscope_engine.explain.diagnosis.budget import is_huge
from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.fits import constants, divisors, formulas, places, sources, ties, values, weights
from opscope_engine.explain.diagnosis.fits.numbers import numbers_of
from opscope_engine.explain.diagnosis.fits.tail import Tail
from opscope_engine.explain.diagnosis.mistake import Hypothesis, Mistake, Predict
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.explain.diagnosis.trial import Trials
from opscope_engine.ir.case import Site
from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.base import Pointwise

Fit = Callable[[Suspect, Predict, Evidence], Iterator[Mistake]]

_MOST_INPUTS, _MOST_OPERATORS = 3, 4


class Fitting:
    """Each method does its work only once it is iterated. `suspects` has the last operator first."""

    def __init__(
        self,
        trials: Trials,
        suspects: Sequence[Operator],
        address: str,
        evidence: Evidence,
        predict: Callable[[Hypothesis], Array | None],
    ) -> None:
        self._trials, self._suspects, self._address = trials, suspects, address
        self._evidence, self._predict = evidence, predict

    @cached_property
    def inputs(self) -> dict[str, Array]:
        """The first few tensors that go into the suspects, by their slots if there is just one of those."""
        if len(self._suspects) == 1:
            return dict(self._evidence.operands)
        found = {
            x.name: self._trials.right(step)
            for operator in self._suspects[::-1]
            for x, step in zip(operator.arguments, self._trials.operands[operator], strict=True)
            if x.size > 1 and self._trials.producers.get(step) not in self._suspects
        }
        return dict(islice(found.items(), _MOST_INPUTS))

    @cached_property
    def _statistics(self) -> dict[str, Array]:
        """The first few reductions within a lone operator, such as a row's maximum, laid over its result."""
        if len(self._suspects) != 1 or is_huge(self._evidence.actual.size):
            return {}
        suspect, right, found = self._trials.suspect(self._suspects[0]), self._evidence.right, {}
        for at in (target.at for target in suspect.targets if isinstance(target.step.primitive, p.Reduce | p.Pool)):
            name, values = suspect.formula(at), suspect.recording.values[at]
            is_result = np.array_equal(values.ravel(), right.ravel(), equal_nan=True)
            if values.size == right.size and not is_result and "..." not in name:
                found[name] = values.reshape(right.shape)
        return dict(islice(found.items(), _MOST_INPUTS))

    def curve_input(self) -> Array | None:
        """The only operand, where the tensor is a function of it that a backend has to approximate."""
        if len(self._suspects) != 1 or len(self.inputs) != 1 or not self._evidence.dtype.is_float:
            return None
        (x,), steps = self.inputs.values(), self._trials.lowering.tape.steps
        own = [step.primitive for step in steps if step.owner is self._suspects[0].invocation and step.primitive]
        is_curved = any(not primitive.is_exact or primitive is p.divide for primitive in own)
        is_pointwise = all(isinstance(primitive, Pointwise | type(p.identity)) for primitive in own)
        return x if is_curved and is_pointwise and x.shape == self._evidence.right.shape else None

    def stored(self) -> Iterator[Hypothesis]:
        """Of several operators, the last one's numbers say nothing about the others."""
        numbers = numbers_of(self._trials.suspect(self._suspects[0])) if len(self._suspects) == 1 else {}
        yield from zip(places.mistakes(self._evidence, self.inputs))
        if not is_huge(self._evidence.actual.size):
            yield from zip(values.mistakes(self._evidence, self.inputs | self._statistics, numbers))

    def constants(self, lead: Hypothesis = ()) -> Iterator[Hypothesis]:
        """The lead, and with it each constant that the values imply."""
        for operator in {operator.invocation.site: operator for operator in self._suspects}.values():
            yield from self._fit(constants.mistakes, operator, lead)

    def sources(self) -> Iterator[Hypothesis]:
        for operator in self._suspects[:_MOST_OPERATORS]:
            yield from self._fit(sources.mistakes, operator)
        for last in self._suspects[:1]:
            for mistake in ties.mistakes(self._trials.suspect(last), self._evidence):
                yield (mistake.at(last.invocation.site),)

    def weights(self) -> Iterator[Hypothesis]:
        """Each element costs a trial, so this is kept for a lone operator."""
        if len(self._suspects) == 1:
            yield from self._fit(weights.mistakes, self._suspects[0])

    def divisors(self) -> Iterator[Hypothesis]:
        if not self._evidence.is_misshapen:
            yield from zip(divisors.mistakes(self._tail, self._evidence))

    def formulas(self) -> Iterator[Hypothesis]:
        if not self._evidence.is_misshapen:
            yield from zip(formulas.mistakes(self._tail, self._evidence))

    @cached_property
    def _tail(self) -> Tail:
        suspects = {operator: self._trials.suspect(operator) for operator in self._suspects[:_MOST_OPERATORS]}
        return Tail(self._trials, suspects, self._address)

    def _fit(self, fit: Fit, operator: Operator, lead: Hypothesis = ()) -> Iterator[Hypothesis]:
        site = operator.invocation.site
        for mistake in fit(self._trials.suspect(operator), partial(self._predict_beside, lead, site), self._evidence):
            yield (*lead, mistake.at(site))

    def _predict_beside(self, lead: Hypothesis, site: Site, mistake: Mistake) -> Array | None:
        return self._predict((*lead, mistake.at(site)))
