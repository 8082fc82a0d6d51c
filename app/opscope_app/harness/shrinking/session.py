"""Puts a backend behind the shrinker's predicate, and takes a case through the stages of shrinking."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from opscope_app.harness.backends.backend import Backend, with_known_inputs
from opscope_app.harness.shrinking.result import Flakiness, Shrunk, Step
from opscope_app.harness.shrinking.symptom import Symptom, symptom_of
from opscope_app.harness.shrinking.trials import Limits, Stopped, Trials
from opscope_engine import Report, Ruling
from opscope_engine.explain.assess import explain
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.errors import Unsupported, internal_failure
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.judge.outcomes import BackendOutcome, rule_on_tensors
from opscope_engine.judge.sentence import verdict_sentence
from opscope_engine.transform.shrink import (
    Failure,
    Need,
    Shrinker,
    Specimen,
    cut_operators,
    find_needs,
    find_value_needs,
    shrink_structure,
    simplify_values,
    with_every_result,
)

# A backend that fails half of the time gets through both series unnoticed once in 128 times.
_RUNS_IN_A_SERIES = 4
_TRIES_IF_FLAKY = 3
_SMALL_ENOUGH = 64
_MOST_ELEMENTS_TO_DIAGNOSE = 20_000
_MOST_STEPS_TO_DIAGNOSE = 16


class DoesNotFail(Exception):
    """There is nothing to shrink. The message is for the user."""

    def __init__(self, ruling: Ruling, runs: int) -> None:
        super().__init__(f"the backend did not fail in {runs} runs, so there is nothing to shrink. {ruling.summary}.")
        self.ruling, self.runs = ruling, runs


@dataclass(eq=False)
class _Failing:
    """A case, and the ruling on a run in which the backend failed it."""

    specimen: Specimen
    ruling: Ruling
    symptom: Symptom

    @cached_property
    def diagnosed(self) -> Ruling:
        if self.ruling.assessment is None:
            return self.ruling
        return replace(rule_on_tensors(explain(self.ruling.assessment)), answer=self.ruling.answer)

    @property
    def diagnoses(self) -> tuple[Diagnosis, ...]:
        return self.diagnosed.assessment.diagnoses if self.diagnosed.assessment else ()

    @property
    def causes(self) -> list[str]:
        """Its diagnoses without their numbers, the best first."""
        return [diagnosis.cause or diagnosis.kind for diagnosis in self.diagnoses]

    def in_light_of(self, earlier: Diagnosis | None) -> Ruling:
        """Several causes often fit a few values. The one that a larger case had comes first."""
        if earlier is None or self.diagnosed.assessment is None:
            return self.diagnosed
        ranked = sorted(self.diagnoses, key=lambda x: (x.cause != earlier.cause, x.kind != earlier.kind))
        assessment = replace(self.diagnosed.assessment, diagnoses=tuple(ranked))
        return replace(rule_on_tensors(assessment), answer=self.ruling.answer)


def shrink(
    report: Report,
    backend: Backend,
    *,
    origin: str = "",
    limits: Limits | None = None,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Shrunk:
    """`origin` is the case's file. Ctrl-C, once a failure has been seen, gives the best case so far.

    Raises DoesNotFail, or Unsupported for a case that opscope cannot judge.
    """
    if report.outcome in (Outcome.UNREADABLE, Outcome.UNSUPPORTED):
        raise Unsupported(verdict_sentence(report))
    trials, original = Trials(backend, origin, limits or Limits()), Specimen(with_known_inputs(report))
    session = _Session(trials, *_first_failure(trials, original), on_step)
    stopped, is_interrupted = None, False
    try:
        session.run()
    except Stopped as stop:
        stopped = str(stop)
    except (KeyboardInterrupt, SystemExit):  # the command turns SIGTERM into SystemExit
        stopped, is_interrupted = "by an interrupt", True
    except Exception as error:  # what was found so far cost many runs, and is true whatever went wrong later
        stopped = f"as opscope itself failed ({internal_failure(error)})"
    best = session.best
    is_hurried = is_interrupted and best.specimen.size.elements > _MOST_ELEMENTS_TO_DIAGNOSE
    return Shrunk(
        backend.name,
        best.specimen.report,
        best.ruling if is_hurried else best.in_light_of(session.earlier_diagnosis),
        session.earlier_diagnosis,
        original.size,
        best.specimen.size,
        trials.runs,
        tuple(session.steps),
        () if session.flakiness else tuple(session.needs),
        session.flakiness,
        stopped,
        is_interrupted,
    )


def _first_failure(trials: Trials, original: Specimen) -> tuple[_Failing, int]:
    """With the number of its runs that did not fail. A layer's fault may show only when its result is an output."""
    with suppress(Stopped):
        for passes in range(2 * _RUNS_IN_A_SERIES):
            if symptom := symptom_of(ruling := trials.run(original)):
                return _Failing(original, ruling, symptom), passes
        if exposed := with_every_result(original):
            shown = trials.run(exposed)
            if shown.assessment and (symptom := symptom_of(shown)):
                return _Failing(exposed, shown, symptom), 0
    raise DoesNotFail(ruling, trials.runs)


class _Session:
    """One shrinking. What counts as the same failure is loose while operators are cut, and then fixed.

    A whole graph blurs a layer's fault, so only the small graph's failure is a fair model for later ones.
    """

    def __init__(self, trials: Trials, start: _Failing, passes: int, on_step: Callable[[Step], None]) -> None:
        self.best, self.steps, self.needs = start, list[Step](), list[Need]()
        self.flakiness = Flakiness(1, passes + 1) if passes else None
        self._trials, self._on_step, self._latest = trials, on_step, start
        self._model, self._is_model_fixed = start.symptom, False
        self.earlier_diagnosis: Diagnosis | None = None
        self._required_cause: str | None = None
        self._diagnoses_left = _MOST_STEPS_TO_DIAGNOSE
        self._history: list[_Failing] = []
        self._shrinker = Shrinker(start.specimen, start.symptom.where, self._still_fails, self._keep_latest)

    def run(self) -> None:
        self._look_for_flakiness()
        cut_operators(self._shrinker)
        self._require_a_fair_start()
        self._model, self._is_model_fixed = self.best.symptom, True
        self._shrink_structure()
        self._find(find_needs)
        self._simplify_values()
        self._find(find_value_needs)
        self._look_for_flakiness()

    def _require_a_fair_start(self) -> None:
        """A changed case has no stored values. If that alone makes it pass, no experiment would show anything."""
        specimen = self.best.specimen
        has_stored_values = self.best.ruling.assessment and specimen.report.case.expected.outputs
        if has_stored_values and not self.flakiness and (twin := Specimen.of(specimen.case)):
            is_stable = self._is_same(symptom_of(self._trials.run(twin)))
            if not is_stable:
                self._look_for_flakiness()
            if not is_stable and not self.flakiness:
                raise Stopped("as the case fails only against its file's stored values, which no smaller case has")

    def _shrink_structure(self) -> None:
        """A diagnosis takes longer than most runs, so each step is diagnosed only once the cause was lost."""
        self._history = [start := self.best]
        shrink_structure(self._shrinker)
        smallest = self.best
        if cause := self._go_back_to_the_cause():
            self._required_cause = cause
            self._shrinker.stuck.clear()
            shrink_structure(self._shrinker)
            self._required_cause = None
            # Some causes can be named only from many values, and a small test is worth more than their name.
            is_large = self.best.specimen.size.elements > min(_SMALL_ENOUGH, start.specimen.size.elements - 1)
            if is_large and smallest.specimen.size.elements <= _SMALL_ENOUGH:
                self._go_to(smallest, "return to the smallest case, although its diagnosis is another")

    def _simplify_values(self) -> None:
        """Zeros and ones fit many causes, and must not bring in one that the real values rule out."""
        self._history = [before := self.best]
        try:
            simplify_values(self._shrinker)
        finally:  # also at a limit, since going back takes no run
            self._go_back_to_the_cause()
            is_diagnosable = before.specimen.size.elements <= _MOST_ELEMENTS_TO_DIAGNOSE
            if is_diagnosable and not before.causes and self.best.causes:
                self._go_to(before, "go back to the real values, as plain ones suggest a false cause")

    def _go_back_to_the_cause(self) -> str | None:
        """If the first case's diagnosis no longer fits the best, goes back to the last that it fits, and names it."""
        cases = [each for each in self._history if each.specimen.size.elements <= _MOST_ELEMENTS_TO_DIAGNOSE]
        if len(cases) < 2 or not cases[0].diagnoses:
            return None
        self.earlier_diagnosis = self.earlier_diagnosis or cases[0].diagnoses[0]
        if (cause := cases[0].causes[0]) in self.best.causes:
            return None
        lost_at = bisect_left(cases, True, 1, key=lambda each: cause not in each.causes)
        self._go_to(cases[lost_at - 1], "go back to the last case that has the first diagnosis")
        return cause

    def _find(self, find: Callable[[Specimen, Callable[[Specimen], bool | None]], Iterable[Need]]) -> None:
        """A flaky backend's passes show nothing."""
        if not self.flakiness:
            self.needs.extend(find(self.best.specimen, self._passes))

    def _look_for_flakiness(self) -> None:
        """A hang is not waited for again and again."""
        if self.flakiness:
            return
        repeats = 1 if self.best.ruling.answer.outcome == BackendOutcome.TIMEOUT else _RUNS_IN_A_SERIES - 1
        failures = 1
        for runs in range(2, repeats + 2):
            failures += symptom_of(self._trials.run(self.best.specimen)) is not None
            if failures < runs:
                self.flakiness = Flakiness(failures, runs)

    def _is_same(self, symptom: Symptom | None) -> bool:
        if symptom is None:
            return False
        return symptom.is_as_bad_as(self._model) if self._is_model_fixed else symptom.family == self._model.family

    def _still_fails(self, candidate: Specimen) -> Failure | None:
        if self._required_cause and not self._diagnoses_left:
            return None
        if (seen := self._trials.seen.get(candidate.fingerprint)) and not self._is_same(seen.symptom):
            return None
        for _ in range(_TRIES_IF_FLAKY if self.flakiness else 1):
            ruling = self._trials.run(candidate)
            if symptom := symptom_of(ruling):
                self._latest = _Failing(candidate, ruling, symptom)
                is_same = self._is_same(symptom) and self._has_required_cause(self._latest)
                return symptom.where if is_same else None
        return None

    def _has_required_cause(self, failing: _Failing) -> bool:
        if self._required_cause is None:
            return True
        self._diagnoses_left -= 1
        return self._required_cause in failing.causes

    def _passes(self, candidate: Specimen) -> bool | None:
        if candidate.fingerprint not in self._trials.seen:
            self._trials.run(candidate)
        seen = self._trials.seen[candidate.fingerprint]
        if seen.passed:
            return True
        return False if seen.symptom and seen.symptom.family == self._model.family else None

    def _keep_latest(self, change: str) -> None:
        self._history.append(self._latest)
        self._go_to(self._latest, change)

    def _go_to(self, failing: _Failing, change: str) -> None:
        self.best = failing
        self._shrinker.go_to(failing.specimen, failing.symptom.where)
        self.steps.append(Step(change, failing.specimen.size, self._trials.runs))
        self._on_step(self.steps[-1])
