"""Tries hypotheses on a case, the likeliest first, and keeps those that reproduce the backend's tensors."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from heapq import nlargest

import numpy as np

from opscope_engine.explain.diagnosis.budget import OVERHEAD, Budget, Exhausted, is_huge, share_for
from opscope_engine.explain.diagnosis.classes import classes_around
from opscope_engine.explain.diagnosis.evidence import GLANCE, Evidence
from opscope_engine.explain.diagnosis.fitting import Fitting
from opscope_engine.explain.diagnosis.hypotheses import alone_and_shared, bits_spent, mistakes_at, prior_of
from opscope_engine.explain.diagnosis.matches import BITS_NEEDED, RUNNER_UP_BITS, Match, tied
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, RARE, UNUSUAL, Hypothesis, Kind, Mistake
from opscope_engine.explain.diagnosis.regions import Region
from opscope_engine.explain.diagnosis.trial import DOES_NOT_APPLY, Trials
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.judge.given import judgeable
from opscope_engine.judge.report import Report
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape.roles import Role

# How many mistakes that explain part of the error are searched on from, and how much of the error they must explain.
_LEADS, _LEAST_SHARE_OF_A_LEAD = 3, 0.015
# Two unusual mistakes can mimic almost anything, so the priors of a pair may add up to no more than this.
_MOST_FOR_TWO = 7.0
_KINDS_THAT_GIVE_CONSTANTS = (Kind.NAN, Kind.OVERFLOW, Kind.PRECISION)
_LEAST_VARIETY = 3


class Search:
    """One search for the cause of a case's first wrong tensor."""

    def __init__(self, report: Report, evidence: Mapping[str, Evidence]) -> None:
        self.evidence = evidence
        self.wrong = [address for address, each in evidence.items() if not each.comparison.passed]
        self.first = self.evidence[self.wrong[0]]
        self.budget = Budget(share_for(judgeable(report)))
        self.trials = Trials(report, evidence, self.budget)
        # A right tensor clears the operators before it, unless they lead to a wrong one by another way too.
        cleared = {self.trials.step_of(address) for address in evidence if address not in self.wrong}
        self.suspects = self.trials.leading_to(self.wrong[:1], cleared)[::-1]
        self.fitting = Fitting(self.trials, self.suspects, self.wrong[0], self.first, self._first_prediction)
        self.matches: list[Match] = []
        self.gains: dict[Hypothesis, float] = {}
        self._tried: set[Hypothesis] = set()
        self.is_complete = False  # whether every single mistake was tried

    def run(self) -> list[Match]:
        """The matches that this test cannot tell apart, the likeliest first, however slight their evidence."""
        with suppress(Exhausted):
            stored = sorted(self.fitting.stored(), key=prior_of)
            are_cheap = self.first.actual.size <= OVERHEAD
            self._try_all(hypothesis for hypothesis in stored if are_cheap or prior_of(hypothesis) < PLAUSIBLE)
            if is_huge(self.first.actual.size):
                raise Exhausted
            by_operator = self._mistakes_by_operator()
            singles = sorted((*alone_and_shared(by_operator, self.suspects), *stored), key=prior_of)
            self._try_all(hypothesis for hypothesis in singles if prior_of(hypothesis) < UNUSUAL)
            self._try_fitted(self.fitting.divisors(), PLAUSIBLE + 2)
            self._try_fitted(self.fitting.constants(), PLAUSIBLE + 1)
            self._try_all(hypothesis for hypothesis in singles if prior_of(hypothesis) < RARE)
            self._try_fitted(self.fitting.sources(), UNUSUAL + 1)
            self._try_fitted(self.fitting.formulas(), UNUSUAL + 2)
            self._try_all(singles)
            self.is_complete = len(by_operator) == len({o.invocation.site for o in self.trials.operators})
            if not self.matches:
                self._try_all(self.fitting.weights())
            for lead in self._leads():
                self._try_all(lead + second for second in singles if _can_follow(lead, second))
                self._try_fitted(self.fitting.constants(lead), PLAUSIBLE + 1)
        return tied(self.matches, self.first)

    def _mistakes_by_operator(self) -> dict[Operator, list[Mistake]]:
        """In a network there is only time for the last operators: half of the work is kept for the trials."""
        found, reserve = {}, self.budget.left // 2
        by_site = {o.invocation.site: o for o in (*self.suspects, *self.trials.operators, *self.suspects)}
        for operator in by_site.values():
            if self.budget.left < reserve:
                break
            found[operator] = mistakes_at(operator, self.trials)
            self.budget.spend(3 * OVERHEAD * len(found[operator]))
        return found

    @cached_property
    def _variety(self) -> int:
        """How many different wrong values there are."""
        return len(np.unique(self.first.actual[self.first.wrong]))

    @cached_property
    def _regions(self) -> list[Region]:
        """A mistake that holds in just a part must give varied values there: very many give a constant."""
        if self.first.is_misshapen or self._variety < _LEAST_VARIETY:
            return []
        return sorted(
            [*self.first.regions, *classes_around(self.first.wrong, self.fitting.inputs)], key=lambda x: x.bits
        )

    def _leads(self) -> Iterator[Hypothesis]:
        """The single mistakes that take away most of the error, and more than chance would."""
        count = min(int(self.first.wrong.sum()), GLANCE)
        worth = {h: gain * count - bits_spent(h) for h, gain in self.gains.items() if not h[0].stored}
        least = max(_LEAST_SHARE_OF_A_LEAD * self.first.mean_cost * count, BITS_NEEDED)
        distinct = {round(self.gains[h], 3): h for h in sorted(worth, key=worth.__getitem__) if worth[h] > least}
        for lead in nlargest(_LEADS, distinct.values(), key=worth.__getitem__):
            if not any(match.is_whole and match.bits >= BITS_NEEDED for match in self.matches):
                yield lead

    def _is_settled(self, prior: float) -> bool:
        """Whether an exact match is at hand, beside which a hypothesis with this prior would be far-fetched."""
        exact = (match for match in self.matches if match.is_whole and self.first.is_as_good(match.fit.misfit, 0))
        exact = (match for match in exact if len(match.explained) == len(self.wrong))
        return any(prior > max(match.prior, COMMON) + RUNNER_UP_BITS and match.bits >= BITS_NEEDED for match in exact)

    def _try_fitted(self, hypotheses: Iterator[Hypothesis], least_prior: float) -> None:
        """A fit is costly, and is not begun where nothing that it finds would be reported."""
        if not self._is_settled(least_prior):
            self._try_all(hypotheses)

    def _try_all(self, hypotheses: Iterable[Hypothesis]) -> None:
        for hypothesis in hypotheses:
            if hypothesis not in self._tried and not self._is_settled(prior_of(hypothesis)):
                self._tried.add(hypothesis)
                self._try(hypothesis)

    def _first_prediction(self, hypothesis: Hypothesis) -> Array | None:
        try:
            predicted = self.trials.predict(hypothesis, self.wrong[0], self.wrong[:1])[self.wrong[0]]
        except DOES_NOT_APPLY:
            return None
        if self.first.admits(predicted.shape):
            return predicted.reshape(self.first.actual.shape)
        overflows = predicted.size > self.first.actual.size and not self.first.is_misshapen
        if overflows and hypothesis[0].kind is Kind.ATTRIBUTE:  # such as a stride that is ignored; the buffer fills up
            return predicted.ravel()[: self.first.actual.size].reshape(self.first.actual.shape)
        return None

    def _try(self, hypothesis: Hypothesis) -> None:
        predicted = self._first_prediction(hypothesis)
        if predicted is None or (predicted is self.trials.right(self.trials.step_of(self.wrong[0]))):
            return
        match = self._weigh(hypothesis, predicted, next((m.among for m in hypothesis if m.among is not None), None))
        is_everywhere = match and match.is_whole and not match.region
        if not is_everywhere and (among := self._known_part(hypothesis, predicted)) is not None:
            match = self._weigh(hypothesis, predicted, among) or match
        if match:
            self._keep(match)

    def _known_part(self, hypothesis: Hypothesis, predicted: Array) -> Mask | None:
        """Without the values that come from beyond a buffer, or from a window that holds nothing."""
        first, among = hypothesis[0], None
        if first.twin and first.site and self.first.reproduces_some(predicted):
            other = self._first_prediction((first.twin.at(first.site), *hypothesis[1:]))
            among = None if other is None else other == predicted
        elif Role.WINDOW in first.roles and self.first.reproduces_some(predicted):
            among = np.isfinite(predicted)
        return None if among is None or among.all() else among

    def _weigh(self, hypothesis: Hypothesis, predicted: Array, among: Mask | None) -> Match | None:
        if among is not None:
            if not self.first.explains_part(predicted, among):
                return None
            predicted = np.where(among, predicted, self.first.actual)
        self.budget.spend(12 * OVERHEAD)
        on_wrong, on_right = self.first.glance(predicted)
        self.gains.setdefault(hypothesis, on_wrong + min(on_right, 0))
        if on_wrong < self.first.gain_needed:
            return None
        self.budget.spend(40 * OVERHEAD + 30 * predicted.size)
        match = Match(hypothesis, self.first.fit(predicted, among), among=among)
        if not match.is_whole and among is None and len(hypothesis) == 1 and _can_hold_in_part(hypothesis[0]):
            region = next((each for each in self._regions if match.fit.reproduced[each.mask].all()), None)
            if region:
                fit = self.first.fit(np.where(region.mask, predicted, self.first.right))
                match = replace(match, fit=fit, region=region)
        return match

    def _keep(self, match: Match) -> None:
        """It must leave the right tensors right, and a mistake in an operator must give all of its results."""
        if not match.is_close(self.first):
            return
        others = [address for address in self.evidence if address != self.wrong[0]]
        try:
            predicted = self.trials.predict(match.hypothesis, self.wrong[0], self.evidence) if others else {}
        except DOES_NOT_APPLY:
            return
        explained, first = self.wrong[:1], match.hypothesis[0]
        is_inner = not (first.stored and first.kind in (Kind.LAYOUT, Kind.UNWRITTEN))
        for address in others:
            evidence = self.evidence[address]
            if evidence.admits(predicted[address].shape) and evidence.fit(predicted[address]).reproduced.all():
                explained += [address] if address in self.wrong else []
            elif address not in self.wrong or (self._producer(address) is self._producer(self.wrong[0]) and is_inner):
                return
        is_unusual = first.prior > PLAUSIBLE + 1 and not first.stored and first.kind not in _KINDS_THAT_GIVE_CONSTANTS
        is_rearranged = first.kind in (Kind.LAYOUT, Kind.INDEX)
        is_coincidence = is_unusual and self._variety < _LEAST_VARIETY and (self.first.dtype.bits > 1 or is_rearranged)
        self.matches.append(replace(match, explained=tuple(explained), is_coincidence=is_coincidence))

    def _producer(self, address: str) -> Operator | None:
        return self.trials.producers.get(self.trials.step_of(address))


def _can_hold_in_part(mistake: Mistake) -> bool:
    """A window with another geometry reproduces some rows by chance, such as those where it meets only padding."""
    return Role.WINDOW not in mistake.roles


def _can_follow(lead: Hypothesis, second: Hypothesis) -> bool:
    first, other = lead[0], second[0]
    parts = ((first.steps, other.steps), (first.values, other.values), (first.slots, other.slots))
    is_apart = first.site != other.site or all(a.keys().isdisjoint(b) for a, b in parts)
    is_likely = first.prior + other.prior <= _MOST_FOR_TWO
    return is_apart and is_likely and first.cause != other.cause and not (first.lower and other.lower)
