"""Everything that the search tries: where mistakes come from, and how they are put together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from opscope_engine.explain.diagnosis.catalogue import known_mistakes
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, UNUSUAL, Hypothesis, Mistake
from opscope_engine.explain.diagnosis.mutations import (
    addressing,
    arithmetic,
    borders,
    comparisons,
    corrections,
    graph,
    identities,
    movement,
    neighbours,
    precision,
    reductions,
    scans,
    terms,
    tiles,
    windows,
)
from opscope_engine.explain.diagnosis.trial import Trials
from opscope_engine.opdef.operator import Operator

# What it costs in bits that a mistake is made in several operators, or that a second one is made.
_SHARED, _SECOND = 0.1, 3.0
_MOST_OPERATORS_FOR_STAND_INS = 12
_OF_VALUES = (precision, identities, arithmetic, comparisons, terms, corrections, reductions, scans)
_OF_PLACES = (windows, borders, addressing, movement)


def mistakes_at(operator: Operator, trials: Trials) -> list[Mistake]:
    suspect = trials.suspect(operator)
    found = [*known_mistakes(suspect), *graph.mistakes(suspect, operator, trials)]
    found += [*neighbours.mistakes(suspect, operator, trials), *tiles.mistakes(suspect, operator, trials)]
    for mutations in (*_OF_VALUES, *_OF_PLACES):
        found += mutations.mistakes(suspect)
    if len(trials.operators) <= _MOST_OPERATORS_FOR_STAND_INS:
        found += graph.stand_ins(suspect)
    return [mistake.at(operator.invocation.site) for mistake in found]


def alone_and_shared(mistakes: dict[Operator, list[Mistake]], suspects: Sequence[Operator]) -> Iterator[Hypothesis]:
    """Each mistake at each suspect; then at every operator of the same name, and at every one that can make it."""
    shared = defaultdict[tuple[str, str, int], list[Mistake]](list)
    for operator, own in mistakes.items():
        variants = Counter[str]()
        for mistake in own:
            if operator in suspects and not mistake.is_never_alone:
                yield (mistake,)
            variants[mistake.cause] += 1
            for group in (operator.name, "") if mistake.prior <= UNUSUAL and not mistake.reads else ():
                shared[group, mistake.cause, variants[mistake.cause]].append(mistake)
    sites = {operator.invocation.site for operator in suspects}
    for together in dict.fromkeys(map(tuple, shared.values())):
        if len(together) > 1 and any(mistake.site in sites for mistake in together):
            yield together


def by_cause(hypothesis: Hypothesis) -> list[list[Mistake]]:
    causes = defaultdict(list)
    for mistake in hypothesis:
        causes[mistake.cause].append(mistake)
    return list(causes.values())


def bits_spent(hypothesis: Hypothesis) -> float:
    """The evidence that is used up by picking it. Unusual mistakes are many, so their priors count double."""
    prior = prior_of(hypothesis)
    return prior + max(prior - PLAUSIBLE, 0) + sum(group[0].fitted for group in by_cause(hypothesis))


def prior_of(hypothesis: Hypothesis) -> float:
    if len(hypothesis) == 1:
        return hypothesis[0].prior
    groups = by_cause(hypothesis)
    return sum(group[0].prior + (_SHARED if len(group) > 1 else 0) for group in groups) + _SECOND * (len(groups) - 1)
