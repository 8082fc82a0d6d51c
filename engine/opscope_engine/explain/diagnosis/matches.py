"""Hypotheses that reproduce a backend's values: which of them to report, and in what words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from opscope_engine.explain.diagnosis.evidence import Evidence, Fit
from opscope_engine.explain.diagnosis.hypotheses import bits_spent, by_cause, prior_of
from opscope_engine.explain.diagnosis.mistake import BITS_FOR_ANY_NUMBER, COMMON, PLAUSIBLE, Hypothesis, Kind, Mistake
from opscope_engine.explain.diagnosis.regions import Region
from opscope_engine.ir.case import Graph
from opscope_engine.ir.dtypes import Mask
from opscope_engine.ir.wording import listed
from opscope_engine.judge.assessment import Diagnosis

# Chance gives a hypothesis this many bits beyond its prior about once in 2^bits times, and most hypotheses never.
BITS_NEEDED = 6.0
# A runner-up whose prior is higher than the best's by more than this is far-fetched.
RUNNER_UP_BITS = 1.75
_RIVAL_BITS = 0.3
_MOST_REPORTED, _MOST_RIVALS = 4, 2
# What it adds to a prior that a hypothesis holds, or says something, only in a part of the tensor.
_IN_PART, _FOR_SOME_VALUES = 1.0, 2.75
# Very many hypotheses are silent on some values, and one of them may just leave out all that it would miss.
_BITS_FOR_SILENCE = 6.0
_COINCIDENCE, _WITH_NOISE = 4.0, 0.75
# A hypothesis that leaves a few values unexplained is reported only on far more evidence.
_SHARE_NEEDED, _BITS_NEEDED_IN_PART = 0.9, 100.0


@dataclass(frozen=True, eq=False)
class Match:
    """A hypothesis with its fit to the first wrong tensor. `explained` names the wrong tensors that it reproduces.

    It may hold only in a `region`, or say something only of the elements `among`.
    """

    hypothesis: Hypothesis
    fit: Fit
    region: Region | None = None
    among: Mask | None = None
    explained: tuple[str, ...] = ()
    is_coincidence: bool = False  # an unusual mistake that gives just a constant, as very many do

    @property
    def prior(self) -> float:
        fitted = sum(mistake.fitted for mistake in self.hypothesis) + (self.region.bits if self.region else 0)
        prior = prior_of(self.hypothesis) + _COINCIDENCE * self.is_coincidence
        if self.region is not None or self.among is not None:
            prior = max(prior, COMMON) + (_FOR_SOME_VALUES if self.region and self.region.goes_by_values else _IN_PART)
        if self.region and self.hypothesis[0].kind is Kind.ATTRIBUTE:  # a kernel reads its attributes once
            prior += _IN_PART
        if self.fit.noise:
            prior += _WITH_NOISE
        return prior + min(fitted / 2, PLAUSIBLE) + (fitted >= BITS_FOR_ANY_NUMBER)

    @property
    def bits(self) -> float:
        spent = bits_spent(self.hypothesis) + (self.region.bits if self.region else 0)
        return self.fit.bits - spent - (0 if self.among is None else _BITS_FOR_SILENCE)

    @property
    def is_whole(self) -> bool:
        return bool(self.fit.reproduced.all())

    @property
    def cause(self) -> str:
        return ", and ".join(group[0].cause for group in by_cause(self.hypothesis))

    def is_close(self, evidence: Evidence) -> bool:
        if self.is_whole:
            return self.bits >= 0
        missed = np.count_nonzero(~self.fit.reproduced)
        is_simple = self.among is None and len(by_cause(self.hypothesis)) <= 2
        return is_simple and missed <= (1 - _SHARE_NEEDED) * evidence.wrong.sum() and self.bits >= _BITS_NEEDED_IN_PART


def tied(matches: Sequence[Match], evidence: Evidence) -> list[Match]:
    """Those that explain the most and fit as well as any, by their priors, however slight their evidence."""
    convincing = [match for match in matches if match.bits >= BITS_NEEDED]
    # A number that is fitted to its last digit also fits the backend's noise, and must not win by that.
    unfitted = [match for match in convincing if match.is_whole and match.hypothesis[-1].fitted < BITS_FOR_ANY_NUMBER]
    leaders = unfitted or convincing or matches
    if not leaders:
        return []
    reach = max((match.is_whole, len(match.explained)) for match in leaders)
    misfit = min(match.fit.misfit for match in leaders if (match.is_whole, len(match.explained)) == reach)
    return [
        match
        for match in sorted(matches, key=lambda match: (match.prior, match.hypothesis[-1].fitted))
        if (match.is_whole, len(match.explained)) == reach and evidence.is_as_good(match.fit.misfit, misfit)
    ]


def best_of(tied: Sequence[Match]) -> list[Match]:
    """The first that has enough evidence, and the runners-up that are not far-fetched. Of a cause's variants, one."""
    first = next((match for match in tied if match.bits >= BITS_NEEDED), None)
    if first is None:
        return []
    best = [first]
    for match in tied:
        is_repeat = any(other.cause == match.cause and _overlap(match, other) for other in best)
        has_evidence = match.bits >= BITS_NEEDED or match.prior <= PLAUSIBLE
        if not is_repeat and has_evidence and match.prior <= max(first.prior, COMMON) + RUNNER_UP_BITS:
            best.append(match)
    return best[:_MOST_REPORTED]


def _overlap(one: Match, other: Match) -> bool:
    return not {mistake.site for mistake in one.hypothesis}.isdisjoint(mistake.site for mistake in other.hypothesis)


def diagnoses_from(matches: Sequence[Match], graph: Graph, evidence: Mapping[str, Evidence]) -> tuple[Diagnosis, ...]:
    """An operator is named as the one at fault only where every match agrees on it."""
    sites = {mistake.site for match in matches for mistake in match.hypothesis}
    operator = graph.node(site).op if len(sites) == 1 and (site := sites.pop()) else None
    return tuple(
        Diagnosis(str(match.hypothesis[0].kind), _message(match, graph, evidence), match.cause, operator)
        for match in matches
    )


def with_rivals(diagnoses: tuple[Diagnosis, ...], best: Sequence[Match]) -> tuple[Diagnosis, ...]:
    """The first message is often shown alone, so it names the causes that are just as likely."""
    rivals = dict.fromkeys(m.cause for m in best if m.cause != best[0].cause and m.prior <= best[0].prior + _RIVAL_BITS)
    if not rivals:
        return diagnoses
    hedge = f"So they do if {', or if '.join(list(rivals)[:_MOST_RIVALS])}: this test cannot tell which."
    return (replace(diagnoses[0], message=f"{diagnoses[0].message} {hedge}"), *diagnoses[1:])


def _message(match: Match, graph: Graph, evidence: Mapping[str, Evidence]) -> str:
    is_stored = any(mistake.stored for mistake in match.hypothesis) or match.region
    right = [] if is_stored else [address for address, each in evidence.items() if each.comparison.passed]
    total = sum(evidence[address].actual.size for address in (*match.explained, *right))
    missed = np.count_nonzero(~match.fit.reproduced if match.among is None else ~match.among)
    subject = "The one value" if total == 1 else f"All {total:,} values"
    if missed:
        subject = f"{total - missed:,} of {total:,} values"
    if len(match.explained) + len(right) < len(evidence):
        subject += f" of {listed(match.explained)}"
    subject += " matches" if total == 1 else " match"
    if match.fit.noise:
        subject += f", but for rounding errors of up to {match.fit.noise:.2g},"
    clauses = ", and".join(_clause(group, graph) for group in by_cause(match.hypothesis))
    if region := match.region:
        clauses += f", but only {region.words}" + (f" ({region.detail})" if region.detail else "")
    return f"{subject} if{clauses}."


def _clause(mistakes: Sequence[Mistake], graph: Graph) -> str:
    """The same mistake, in one operator or in several."""
    uses = Counter(node.op for block in graph.blocks.values() for node in block.nodes if node.operands)
    nodes = [graph.node(site) for site in sorted(mistake.site for mistake in mistakes if mistake.site)]
    places = [f"{node.op} (making {node.outputs[0]})" if uses[node.op] > 1 else node.op for node in nodes]
    if len(places) > 3:
        places = [f"{len(places)} operators ({listed(dict.fromkeys(node.op for node in nodes))})"]
    is_plain = uses.total() == 1 or (len(places) == 1 and mistakes[0].cause.startswith(f"{places[0]} is "))
    place = f", in {listed(places)}," if places and not is_plain else ""
    detail = f" ({mistakes[0].detail})" if mistakes[0].detail else ""
    return f"{place} {mistakes[0].cause}{detail}"
