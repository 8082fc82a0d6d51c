"""Puts a backend behind the shrinker's predicate, and takes a case through the stages of shrinking."""

from collections.abc import Callable
from dataclasses import replace

from opscope_app.harness.backends.backend import Backend, with_known_inputs
from opscope_app.harness.shrinking.result import Flakiness, Shrunk, Step
from opscope_app.harness.shrinking.symptom import Symptom, symptom_of
from opscope_app.harness.shrinking.trials import Limits, Stopped, Trials
from opscope_engine import Report, Ruling
from opscope_engine.explain.assess import explain
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.errors import Unsupported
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


class DoesNotFail(Exception):
    """There is nothing to shrink. The message is for the user."""

    def __init__(self, ruling: Ruling, runs: int) -> None:
        super().__init__(f"the backend did not fail in {runs} runs, so there is nothing to shrink. {ruling.summary}.")
        self.ruling, self.runs = ruling, runs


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
    best, ruling = session.best
    return Shrunk(
        backend.name,
        best.report,
        _with_diagnosis(ruling) if not is_interrupted or best.size.elements <= _MOST_ELEMENTS_TO_DIAGNOSE else ruling,
        original.size,
        best.size,
        trials.runs,
        tuple(session.steps),
        () if session.flakiness else tuple(session.needs),
        session.flakiness,
        stopped,
        is_interrupted,
    )


def _first_failure(trials: Trials, original: Specimen) -> tuple[Specimen, Ruling, int]:
    """With the number of its runs that did not fail. A layer's fault may show only when its result is an output."""
    ruling = trials.run(original)
    if symptom_of(ruling):
        return original, ruling, 0
    try:
        for passes in range(1, 2 * _RUNS_IN_A_SERIES):
            if symptom_of(again := trials.run(original)):
                return original, again, passes
        if (exposed := with_every_result(original)) and symptom_of(shown := trials.run(exposed)) and shown.assessment:
            return exposed, shown, 0
    except Stopped:
        pass
    raise DoesNotFail(ruling, trials.runs)


class _Session:
    """One shrinking. What counts as the same failure is loose while operators are cut, and then fixed.

    A whole graph blurs a layer's fault, so only the small graph's failure is a fair model for later ones.
    """

    def __init__(
        self, trials: Trials, start: Specimen, ruling: Ruling, passes: int, on_step: Callable[[Step], None]
    ) -> None:
        symptom = symptom_of(ruling)
        assert symptom
        self.best, self.steps, self.needs = (start, ruling), list[Step](), list[Need]()
        self.flakiness = Flakiness(1, passes + 1) if passes else None
        self._trials, self._on_step, self._latest = trials, on_step, ruling
        self._model, self._is_strict = symptom, False
        self._diagnosis: str | None = None
        self._rejected: set[bytes] = set()
        self._shrinker = Shrinker(start, symptom.where, self._still_fails, self._record_step)

    def run(self) -> None:
        self._look_for_flakiness()
        cut_operators(self._shrinker)
        self._fix_the_model()
        shrink_structure(self._shrinker)
        if self._diagnosis and self._shrinker.best.size.elements > _SMALL_ENOUGH:
            # Some causes can be named only from many values, and a small test is worth more than their name.
            self._diagnosis = None
            self._rejected.clear()
            self._shrinker.stuck.clear()
            shrink_structure(self._shrinker)
        if not self.flakiness:
            self.needs.extend(find_needs(self._shrinker.best, self._passes))
        simplify_values(self._shrinker)
        if not self.flakiness:
            self.needs.extend(find_value_needs(self._shrinker.best, self._passes))
        self._look_for_flakiness()

    def _look_for_flakiness(self) -> None:
        """A hang is not waited for again and again."""
        best, ruling = self.best
        repeats = 1 if ruling.answer.outcome == BackendOutcome.TIMEOUT else _RUNS_IN_A_SERIES - 1
        failures = 1
        for runs in range(2, repeats + 2) if not self.flakiness else ():
            failures += symptom_of(self._trials.run(best)) is not None
            if failures < runs:
                self.flakiness = Flakiness(failures, runs)

    def _fix_the_model(self) -> None:
        best, ruling = self.best
        self._model, self._is_strict = symptom_of(ruling) or self._model, True
        if best.size.elements <= _MOST_ELEMENTS_TO_DIAGNOSE:
            self._diagnosis = next(iter(_kinds(ruling)), None)

    def _is_same(self, symptom: Symptom | None) -> bool:
        if symptom is None:
            return False
        return symptom.is_as_bad_as(self._model) if self._is_strict else symptom.family == self._model.family

    def _still_fails(self, candidate: Specimen) -> Failure | None:
        if candidate.fingerprint in self._rejected:
            return None
        for _ in range(_TRIES_IF_FLAKY if self.flakiness else 1):
            self._latest = self._trials.run(candidate)
            if symptom := symptom_of(self._latest):
                break
        if symptom and self._is_same(symptom) and (not self._diagnosis or self._diagnosis in _kinds(self._latest)):
            return symptom.where
        self._rejected.add(candidate.fingerprint)
        return None

    def _passes(self, candidate: Specimen) -> bool | None:
        if candidate.fingerprint not in self._trials.seen:
            self._trials.run(candidate)
        seen = self._trials.seen[candidate.fingerprint]
        if seen.passed:
            return True
        return False if seen.symptom and seen.symptom.family == self._model.family else None

    def _record_step(self, change: str) -> None:
        self.best = self._shrinker.best, self._latest
        self.steps.append(Step(change, self._shrinker.best.size, self._trials.runs))
        self._on_step(self.steps[-1])


def _with_diagnosis(ruling: Ruling) -> Ruling:
    if ruling.assessment is None:
        return ruling
    return replace(rule_on_tensors(explain(ruling.assessment)), answer=ruling.answer)


def _kinds(ruling: Ruling) -> list[str]:
    return [diagnosis.kind for diagnosis in explain(ruling.assessment).diagnoses] if ruling.assessment else []
