"""Tries the known mistakes on a case, and keeps those that reproduce the backend's tensors."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from opscope_engine.explain.diagnosis.catalogue import mistakes_of
from opscope_engine.explain.diagnosis.catalogue.unwritten import tail_from
from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.fits import fits
from opscope_engine.explain.diagnosis.mistake import Mistake
from opscope_engine.explain.diagnosis.pattern import axes_of
from opscope_engine.explain.diagnosis.trial import DOES_NOT_APPLY, WORK, Budget, Exhausted, lower_mistaken
from opscope_engine.ir.case import Site
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.wording import listed
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.judge.judging import Judge
from opscope_engine.judge.report import Report
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.tolerance import EXACT, Comparison

# Noise gives a hypothesis this many bits about once in 2^bits times, and most hypotheses never.
_BITS_NEEDED = 6.0

Hypothesis = Mapping[Site, Mistake]


class Match(NamedTuple):
    """`explained` names the wrong tensors that it reproduces, in `size` values."""

    mistake: Mistake
    sites: tuple[Site, ...]
    explained: tuple[str, ...]
    size: int
    bits: float


class Search:
    def __init__(self, report: Report, comparisons: Mapping[str, Comparison]) -> None:
        judge = Judge(report)
        self.report, self.truth, self.budget = report, judge.lowering, Budget()
        self.right = cache(self._right)
        self.evidence = {}
        for address, comparison in comparisons.items():
            bound_value = self.truth.tensors[address]
            tolerance = judge.tolerance(address).position_independent() if bound_value.producer else EXACT
            self.evidence[address] = Evidence(comparison, tolerance, self.right(address), bound_value.value.dtype)
        self.wrong = [address for address, comparison in comparisons.items() if not comparison.passed]
        self.first = self.truth.tensors[self.wrong[0]]
        self.skipped = 0

    def run(self) -> tuple[tuple[Diagnosis, ...], tuple[str, ...]]:
        """The diagnoses, best first, and any remark on the search itself."""
        suspects = self._suspects()
        hypotheses = sorted(self._hypotheses(suspects), key=lambda hypothesis: _leading(hypothesis).prior)
        matches = [*self._fitted(), *filter(None, map(self._tried, hypotheses))]
        if not matches:
            matches = list(filter(None, map(self._with_unwritten_tail, suspects)))
        remark = f"{self.skipped:,} of {len(hypotheses):,} known mistakes were not tried, to stay within {WORK}."
        return tuple(map(self._diagnosis, _ranked(matches))), (remark,) * bool(self.skipped)

    def _right(self, address: str) -> Array:
        values = self.report.values(address)
        assert values is not None
        return values

    def _suspects(self) -> list[Operator]:
        """The operators that lead to the first wrong tensor by a way on which no given one is right. Latest first."""
        steps = self.truth.tape.steps
        cleared = {self.truth.tensors[a].value.index for a in self.evidence if a not in self.wrong}
        reached, pending = set[int](), [self.first.value.index]
        while pending:
            if (index := pending.pop()) not in reached and index not in cleared:
                reached.add(index)
                pending += steps[index].operands
        owners = {steps[index].owner for index in reached}
        computing = [o for o in self.truth.operators if o.invocation in owners and o.arguments and not o.node.subgraphs]
        return list({operator.invocation.site: operator for operator in reversed(computing)}.values())

    def _hypotheses(self, suspects: Sequence[Operator]) -> Iterator[Hypothesis]:
        """Each mistake at each suspect; then at every operator of the same name, and at every one that can make it."""
        shared = defaultdict[tuple[str, str, str, int], dict[Site, Mistake]](dict)
        others = [o for o in self.truth.operator_at.values() if o.arguments and not o.node.subgraphs]
        for site, operator in {o.invocation.site: o for o in (*suspects, *others, *suspects)}.items():
            variants = defaultdict[str, int](int)
            for mistake in mistakes_of(operator, is_observed=operator is self.first.producer and len(self.wrong) == 1):
                if operator in suspects and not mistake.is_never_alone:
                    yield {site: mistake}
                variants[mistake.cause] += 1
                for group in (operator.name, ""):
                    shared[group, mistake.kind, mistake.cause, variants[mistake.cause]][site] = mistake
        sites = {operator.invocation.site for operator in suspects}
        distinct = {frozenset(group.values()): group for group in shared.values()}
        yield from (group for group in distinct.values() if len(group) > 1 and not sites.isdisjoint(group))

    def _predicted(self, hypothesis: Hypothesis, addresses: Sequence[str]) -> Iterator[Array | None]:
        """None for a tensor of a shape that cannot match."""
        producer = self.first.producer.invocation.site if self.first.producer else None
        ends_in = (
            hypothesis[producer].ends_in if producer and producer in hypothesis and len(self.evidence) == 1 else None
        )
        if producer and ends_in:
            hypothesis = {**hypothesis, producer: replace(hypothesis[producer], ends_in=None)}
        trial = lower_mistaken(self.truth, self.right, hypothesis, self.budget)
        for address in addresses:
            if address not in trial.tensors and address in self.truth.graph.entry.tensors:
                yield self.right(address)  # beyond the mistakes' reach
                continue
            value, evidence = trial.tensors[address].value, self.evidence[address]
            values = trial.tape.evaluate(value) if evidence.admits(value.shape) else None
            yield evidence.rounded_to(ends_in, values) if ends_in and values is not None else values

    def _tried(self, hypothesis: Hypothesis) -> Match | None:
        """It must reproduce the first wrong tensor, and leave the right ones right."""
        addresses = list(dict.fromkeys([self.wrong[0], *self.evidence]))
        weights: dict[str, float] = {}
        try:
            for address, values in zip(addresses, self._predicted(hypothesis, addresses), strict=True):
                weight = None if values is None else self.evidence[address].weight(values)
                if weight is not None:
                    weights[address] = weight
                elif address not in self.wrong[1:]:
                    return None
        except Exhausted:
            self.skipped += 1
            return None
        except DOES_NOT_APPLY:
            return None
        mistake, explained = _leading(hypothesis), tuple(address for address in self.wrong if address in weights)
        count = sum(self.evidence[address].actual.size for address in weights)
        bits = sum(weights[address] for address in explained) - mistake.prior - 0.1 * (len(hypothesis) > 1)
        return Match(mistake, tuple(hypothesis), explained, count, bits) if bits >= _BITS_NEEDED else None

    def _fitted(self) -> Iterator[Match]:
        evidence = self.evidence[self.wrong[0]]
        for mistake, predicted, among in fits(evidence, axes_of(self.first)):
            try:
                self.budget.spend(predicted.size)
            except Exhausted:
                return
            weight = evidence.weight(predicted, among=among)
            if weight is not None and weight - mistake.prior >= _BITS_NEEDED:
                count = predicted.size if among is None else int(among.sum())
                yield Match(mistake, (), (self.wrong[0],), count, weight - mistake.prior)

    def _with_unwritten_tail(self, operator: Operator) -> Match | None:
        """Bisects for the longest tail of an earlier result that can be zero without spoiling a right value."""
        site, evidence = operator.invocation.site, self.evidence[self.wrong[0]]
        if operator is self.first.producer or evidence.is_misshapen:
            return None
        with suppress(Exhausted, *DOES_NOT_APPLY):
            low, high = 0, self.truth.tensors[operator.invocation.scope + operator.node.outputs[0]].value.size
            size = high
            while low < high:
                middle = (low + high) // 2
                (values,) = self._predicted({site: tail_from(middle, size)}, self.wrong[:1])
                assert values is not None
                spoiled = evidence.tolerance.compare_to(values, evidence.actual).mismatches
                low, high = (middle + 1, high) if (spoiled & ~evidence.comparison.mismatches).any() else (low, middle)
            return self._tried({site: tail_from(low, size)}) if evidence.comparison.mismatched > 1 else None
        return None

    def _diagnosis(self, match: Match) -> Diagnosis:
        mistake, graph = match.mistake, self.truth.graph
        is_partial = len(match.explained) < len(self.wrong) or (not match.sites and len(self.evidence) > 1)
        subject = "The one value" if match.size == 1 else f"All {match.size:,} values"
        subject += f" of {listed(match.explained)}" * is_partial
        names = [node.op for block in graph.blocks.values() for node in block.nodes if node.operands]
        nodes = [graph.node(site) for site in sorted(match.sites)]
        places = [node.op + f" (making {node.outputs[0]})" * (names.count(node.op) > 1) for node in nodes]
        place = f", in {listed(places)}," if places and len(names) > 1 else ""
        detail = f" ({mistake.detail})" * bool(mistake.detail)
        message = f"{subject} {'matches' if match.size == 1 else 'match'} if{place} {mistake.cause}{detail}."
        return Diagnosis(str(mistake.kind), message, mistake.cause)


def _leading(hypothesis: Hypothesis) -> Mistake:
    return next(iter(hypothesis.values()))


def _ranked(matches: Sequence[Match]) -> list[Match]:
    """Only those that explain the most tensors. Of a cause's variants at one place, only the best."""
    most = max((len(match.explained) for match in matches), default=0)
    ranked: list[Match] = []
    for match in sorted(matches, key=lambda match: -match.bits):
        rivals = (other for other in ranked if other.mistake.cause == match.mistake.cause)
        if len(match.explained) == most and not any(_overlap(match.sites, other.sites) for other in rivals):
            ranked.append(match)
    return ranked


def _overlap(some: Sequence[Site], others: Sequence[Site]) -> bool:
    return not some or not others or not set(some).isdisjoint(others)
