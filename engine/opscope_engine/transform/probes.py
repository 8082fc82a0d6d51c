"""Asks a live backend: builds the test that tells the remaining causes apart, runs it, and sees which predicted it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from opscope_engine.explain.assess import assess
from opscope_engine.explain.diagnosis import AMBIGUOUS
from opscope_engine.explain.diagnosis.budget import Budget, Exhausted
from opscope_engine.explain.diagnosis.evidence import Evidence, gather_evidence
from opscope_engine.explain.diagnosis.hypotheses import mistakes_at
from opscope_engine.explain.diagnosis.matches import Match, best_of, diagnoses_from
from opscope_engine.explain.diagnosis.mistake import Hypothesis, Mistake
from opscope_engine.explain.diagnosis.pattern import pattern_of
from opscope_engine.explain.diagnosis.search import Search
from opscope_engine.explain.diagnosis.trial import DOES_NOT_APPLY, Trials
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.assessment import Assessment, Diagnosis
from opscope_engine.judge.layers import part_at_fault
from opscope_engine.judge.report import Report
from opscope_engine.transform.variations import Variation, variations

# Runs a report's case on its inputs. It gives the outputs by name, or none where the backend refuses or fails.
Ask = Callable[[Report], Mapping[str, ArrayLike]]

_MOST_RUNS, _MOST_SEARCHES, _MOST_CANDIDATES = 8, 3, 12
# A larger case is too slow to vary many times, and should be shrunk first.
_MOST_ELEMENTS, _MOST_OPERATORS = 1 << 18, 24


class Probe:
    """A variation of the case, with what each candidate cause predicts for one of its tensors."""

    def __init__(self, variation: Variation, address: str) -> None:
        self.words, self.report = variation
        self.address, self.trials = address, Trials(self.report, [address], Budget())
        self.right = self.trials.right(self.trials.step_of(address))
        self.predictions = cache(self._predictions)

    def separates(self, candidates: Sequence[Match]) -> int:
        """How many pairs of candidates it tells apart."""
        predicted = [each for each in map(self.predictions, candidates) if each]
        return sum(not any(_are_alike(a, b) for a in one for b in other) for one, other in combinations(predicted, 2))

    def shows(self, candidate: Match) -> bool:
        """Whether the mistake would make any difference in it."""
        return bool(self.predictions(candidate)) and not any(
            _are_alike(x, self.right) for x in self.predictions(candidate)
        )

    def survivors(self, candidates: Sequence[Match], evidence: Evidence) -> list[Match]:
        """Those that predicted the backend's values, and as well as any."""
        misfits = {}
        for candidate in candidates:
            fits = [evidence.fit(x) for x in self.predictions(candidate) if evidence.admits(x.shape)]
            if reproducing := [fit.misfit for fit in fits if fit.reproduced.all()]:
                misfits[candidate] = min(reproducing)
        return [
            candidate for candidate, misfit in misfits.items() if evidence.is_as_good(misfit, min(misfits.values()))
        ]

    def _predictions(self, candidate: Match) -> list[Array]:
        found: list[Array] = []
        if candidate.region and candidate.region.goes_by_values:  # which are others here
            return found
        for hypothesis in self._restated(candidate.hypothesis):
            with suppress(Exhausted, *DOES_NOT_APPLY):
                predicted = self.trials.predict(hypothesis, self.address, [self.address])[self.address]
                found.append(np.where(candidate.region.mask, predicted, self.right) if candidate.region else predicted)
        return found

    def _restated(self, hypothesis: Hypothesis) -> list[Hypothesis]:
        """A mistake may hold numbers of its own case, so the same cause is looked up among this case's mistakes."""
        restated = []
        for mistake in hypothesis:
            same = [m for m in self._mistakes if (m.site, m.cause) == (mistake.site, mistake.cause)]
            restated.append([m for m in same if m.detail == mistake.detail] or same[:8] or [mistake])
        return [tuple(each[min(turn, len(each) - 1)] for each in restated) for turn in range(max(map(len, restated)))]

    @cached_property
    def _mistakes(self) -> list[Mistake]:
        return [mistake for operator in self.trials.operators for mistake in mistakes_at(operator, self.trials)]


class _Failure(NamedTuple):
    """The part of a case in which the first wrong tensor was found, and the evidence on it."""

    report: Report
    evidence: dict[str, Evidence]
    address: str

    def matches(self) -> list[Match]:
        return Search(self.report, self.evidence).run()

    def probes(self) -> Iterator[Probe]:
        return (Probe(variation, self.address) for variation in variations(self.report))


def separating_test(assessment: Assessment) -> Variation | None:
    """The variation that tells the most of an assessment's causes apart, for a backend that opscope cannot run."""
    if len(assessment.diagnoses) < 2 or (failure := _failure_in(assessment)) is None:
        return None
    with np.errstate(all="ignore"):
        candidates = best_of(failure.matches())
        probe = _best_probe(list(failure.probes()), candidates)
    return Variation(probe.words, probe.report) if probe else None


def probe_backend(assessment: Assessment, ask: Ask) -> Assessment:
    """The assessment of a backend's wrong tensors, with the causes that further runs of that backend leave."""
    failure = _failure_in(assessment)
    if failure is None or any(diagnosis.kind == "suite" for diagnosis in assessment.diagnoses):
        return assessment
    with np.errstate(all="ignore"):
        diagnoses, remarks = _Inquiry(failure, ask).conclude()
    if diagnoses is None:
        return replace(assessment, pattern=(*assessment.pattern, *remarks))
    pattern = (*(sentence for sentence in assessment.pattern if sentence != AMBIGUOUS), *remarks)
    return replace(assessment, diagnoses=diagnoses, pattern=pattern)


class _Inquiry:
    """The runs that are asked of a backend about one failure, and what they leave."""

    def __init__(self, failure: _Failure, ask: Ask) -> None:
        self.failure, self.ask, self.probes = failure, ask, list(failure.probes())
        self.answers: dict[Probe, dict[str, Evidence] | None] = {}
        self.confirmations: list[Probe] = []
        self.surprises: list[Probe] = []  # runs that no candidate predicted

    def conclude(self) -> tuple[tuple[Diagnosis, ...] | None, list[str]]:
        """The diagnoses, or None to keep those that there are, and sentences on the runs."""
        matches = self.failure.matches()
        candidates = list({_key(match): match for match in (*best_of(matches), *matches)[::-1]}.values())[::-1]
        left = self._narrow(sorted(candidates, key=lambda match: match.prior)[:_MOST_CANDIDATES])
        if self.surprises or not self.confirmations:
            left = self._search_the_probes(matches) or left
        if not self.confirmations:
            return None, list(self._leads(had_a_cause=bool(best_of(matches))))
        best, *others = left
        (diagnosis,) = diagnoses_from([best], self.failure.report.case.graph, self.failure.evidence)
        count, words = counted(len(self.confirmations), "new run"), self.confirmations[0].words
        remarks = [f"Confirmed: the cause also gives the values of {count} of the backend, the first with {words}."]
        if self.surprises:
            remarks.append(f"It did not predict the run with {self.surprises[0].words}, so there may be another fault.")
        if alike := [match.cause for match in others if match.prior <= best.prior + 2 and match.cause != best.cause]:
            remarks.append(f"No run could tell it from this, which may be the same in other words: {alike[0]}.")
        return (replace(diagnosis, confirmed=True),), remarks

    def _narrow(self, candidates: list[Match]) -> list[Match]:
        """A run that no candidate predicts may have met another fault, and so rules none out."""
        while candidates and len(self.answers) < _MOST_RUNS:
            unasked = [probe for probe in self.probes if probe not in self.answers]
            probe = _best_probe(unasked, candidates)
            if probe is None and not any(each.shows(candidates[0]) for each in self.confirmations):
                probe = next((probe for probe in unasked if probe.shows(candidates[0])), None)
            if probe is None:
                break
            evidence = self._answer(probe)
            if evidence and (survivors := probe.survivors(candidates, evidence[probe.address])):
                candidates = [match for match in candidates if match in survivors or not probe.predictions(match)]
                self.confirmations.append(probe)
            elif evidence:
                self.surprises.append(probe)
        self.confirmations = [probe for probe in self.confirmations if probe.shows(candidates[0])]
        return candidates

    def _search_the_probes(self, matches: Sequence[Match]) -> list[Match]:
        """Other values may show plainly what the case's own hide. The cause must then explain the case too."""
        own = Probe(Variation("", self.failure.report), self.failure.address)
        for probe, evidence in islice(self._failing_probes(), _MOST_SEARCHES):
            found = best_of(Search(probe.report, evidence).run())
            if again := [match for match in matches if _key(match) in map(_key, found)]:
                self._start_from(probe)
                return again
            for match in own.survivors(found, self.failure.evidence[own.address]):
                self._start_from(probe)
                fit = self.failure.evidence[own.address].fit(self.failure.evidence[own.address].actual)
                return [replace(match, fit=fit, among=None, explained=(own.address,))]
        return []

    def _start_from(self, probe: Probe) -> None:
        """What the earlier candidates predicted says nothing for a cause that was found later."""
        self.confirmations, self.surprises = [probe], []

    def _leads(self, had_a_cause: bool) -> Iterator[str]:
        """Which kinds of values the backend gets wrong, and the pattern where that is simplest to read."""
        answered = {probe: evidence[probe.address] for probe, evidence in self.answers.items() if evidence}
        wrong = {probe.words: evidence for probe, evidence in answered.items() if not evidence.comparison.passed}
        right = [probe.words for probe in answered if probe.words not in wrong]
        if had_a_cause and answered:
            yield f"The cause is not confirmed: it predicted none of {counted(len(answered), 'new run')}."
        if right:
            yield f"The backend is right with {listed(right[:4])}."
        for words in sorted(wrong, key=lambda words: words not in ("impulses", "a ramp"))[:1]:
            yield f"It is wrong with {words}: {' '.join(pattern_of(wrong[words]))}"

    def _failing_probes(self) -> Iterator[tuple[Probe, dict[str, Evidence]]]:
        for probe in dict.fromkeys((*self.surprises, *self.probes[: 2 * _MOST_RUNS])):
            if (evidence := self._answer(probe)) and not evidence[probe.address].comparison.passed:
                yield probe, evidence

    def _answer(self, probe: Probe) -> dict[str, Evidence] | None:
        if probe not in self.answers:
            tensors, self.answers[probe] = self.ask(probe.report), None
            if probe.address in tensors:
                comparisons = assess(probe.report, {probe.address: tensors[probe.address]}, diagnose=False).comparisons
                self.answers[probe] = gather_evidence(probe.report, comparisons)
        return self.answers[probe]


def _failure_in(assessment: Assessment) -> _Failure | None:
    """None where there is no failure that can be varied: the wrong tensor must be an output of a small graph."""
    part = part_at_fault(assessment.wrong_layers)
    if part is None or part.lowering is None or assessment.first_wrong not in part.case.graph.entry.outputs:
        return None
    elements = sum(bound.value.size for bound in part.lowering.tensors.values())
    if elements > _MOST_ELEMENTS or sum(bool(o.arguments) for o in part.lowering.operators) > _MOST_OPERATORS:
        return None
    comparisons = {layer.tensor: layer.comparison for layer in assessment.layers if layer.part is part}
    return _Failure(part, gather_evidence(part, comparisons), str(assessment.first_wrong))


def _best_probe(probes: Iterable[Probe], candidates: Sequence[Match]) -> Probe | None:
    """Of those that tell the most pairs apart, the plainest."""
    best, most, every_pair = None, 0, len(candidates) * (len(candidates) - 1) // 2
    for probe in probes:
        if most < every_pair and (count := probe.separates(candidates)) > most:
            best, most = probe, count
    return best


def _key(match: Match) -> tuple[object, ...]:
    """A detail without this case's numbers tells variants of a cause apart."""
    variant = frozenset(each.detail for each in match.hypothesis if not any(map(str.isdigit, each.detail)))
    return (
        match.cause,
        variant,
        match.region and match.region.words,
        frozenset(mistake.site for mistake in match.hypothesis),
    )


def _are_alike(a: Array, b: Array) -> bool:
    if a.shape != b.shape:
        return False
    return bool(np.allclose(a, b, 2e-6, 0, equal_nan=True)) if a.dtype.kind == "f" else np.array_equal(a, b)
