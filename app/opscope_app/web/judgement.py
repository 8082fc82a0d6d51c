"""The verdict on what the visitor's backend made of the case: on the files that were brought, or on a live run."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from opscope_app.harness.actuals import Actual, Matching, match_actuals
from opscope_app.harness.backends.backend import Backend, with_known_inputs
from opscope_app.web import long_work, url
from opscope_app.web.backend import given_answer, given_files
from opscope_app.web.opening import allows_local_paths, live_backend
from opscope_app.web.study import Study
from opscope_app.web.suite_outputs import FROM_THE_SUITE
from opscope_converters import Entry
from opscope_converters.io.files import on_disk
from opscope_engine import Assessment, Report, Ruling, assess_answer
from opscope_engine.execute.cut import cut
from opscope_engine.explain.assess import explain
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.assessing import judge_backend
from opscope_engine.judge.calls import run_unrolled
from opscope_engine.judge.given import judgeable, take, tensor_at
from opscope_engine.judge.layers import Layer, Progress, run_on_given
from opscope_engine.judge.report import Verdict
from opscope_engine.judge.suspects import suspects_of
from opscope_engine.judge.user_tolerance import UserRule

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Judgement:
    """What became of a backend's tensors. `report` is the run that they are judged against.

    `origins` names, by address, what each tensor was brought in: a file, an archive or a folder. `refusals` has the
    reason for each of those that could not be used, and `problem` is set if the last one is among them. `ruling` is
    that on a live backend's answer.
    """

    report: Report
    matching: Matching
    origins: dict[str, str] = field(default_factory=dict)
    assessment: Assessment | None = None
    refusals: dict[Actual, str] = field(default_factory=dict)
    problem: str = ""
    ruling: Ruling | None = None

    @property
    def subject(self) -> str:
        """Names what was judged."""
        origins, count = list(dict.fromkeys(self.origins.values())), len(self.origins)
        if len(origins) > _MOST_NAMED:
            origins[_MOST_NAMED - 1 :] = [counted(len(origins) - _MOST_NAMED + 1, "more file")]
        return f"{counted(count, 'tensor')} of {listed(origins)}" if count > len(origins) else listed(origins)

    @property
    def verdict(self) -> Verdict | None:
        judged = self.ruling or self.assessment
        return judged.verdict if judged else None

    @property
    def layer_values(self) -> dict[str, Array]:
        layers = self.assessment.layers if self.assessment else ()
        return {layer.tensor: layer.comparison.actual for layer in layers}

    def layer(self, address: str) -> Layer | None:
        layers = self.assessment.layers if self.assessment else ()
        return next((layer for layer in layers if layer.tensor == address), None)


def has_backend(study: Study) -> bool:
    return bool(_files(study) or given_answer(study)) or live_backend() is not None


def judgement_of(study: Study) -> Judgement | None:
    """None where there is nothing to judge, and until the judging has ended."""
    files, backend = _files(study), live_backend()
    if files:
        settings = (bool(url.get("by_position")), url.get("actual") == FROM_THE_SUITE, user_rule())
        judge = partial(_judge_files, study.report, study.entry, files, *settings)
        return long_work.result_of(study, ("judgement", files, settings), "Judging", judge, study.size_in_bytes)
    if answer := given_answer(study):
        origins = {"": "what your backend left for the suite"}
        return Judgement(study.report, Matching(), origins, ruling=assess_answer(study.report, answer))
    if backend:
        judge = partial(_judge_live, study.report, study.entry, backend)
        return long_work.result_of(study, "live", "Running your backend", judge, study.size_in_bytes)
    return None


def diagnosis_of(study: Study, judgement: Judgement, address: str | None = None) -> Assessment | None:
    """The assessment of everything, or of one layer alone. It has its diagnoses once the search has ended."""
    assessment, layer = judgement.assessment, judgement.layer(address or "")
    if assessment and layer and layer not in assessment.wrong_layers[:1]:
        comparisons = {layer.tensor: layer.comparison}
        assessment = Assessment(comparisons, (layer,), suspects_of([layer]), is_cut_short=assessment.is_cut_short)
    if assessment is None or not assessment.wrong_layers:
        return assessment
    key = ("diagnosis", judgement, assessment.wrong_layers[0].tensor)
    return long_work.result_of(study, key, "Looking for the cause", lambda _: explain(assessment)) or assessment


def assessment_of(study: Study) -> Assessment | None:
    judgement = judgement_of(study)
    return diagnosis_of(study, judgement) if judgement else None


def layer_run(study: Study, judgement: Judgement, layer: Layer) -> Report:
    """The run of a layer on the backend's own operands, which the judge keeps only for those that do not pass."""
    report, given = judgement.report, judgement.layer_values

    def run_again() -> Report:
        whole = run_unrolled(report, given) or report
        if (end := judgeable(whole).tensors.get(layer.tensor)) is None or end.scope:
            return report
        ran = run_on_given(whole, cut(judgeable(whole), [layer.tensor], given), given)
        return ran if ran.outcome is Outcome.VALID else report

    if layer.is_handed_on:
        return report
    if layer.part or len(given) == 1:
        return layer.part or report
    return study.memoize(("layer", judgement, layer.tensor), run_again, lambda _: 8 * layer.comparison.actual.nbytes)


def user_rule() -> UserRule:
    def limit(name: str) -> float | None:
        with suppress(ValueError):
            if 0 <= (value := float(url.get(name))) < math.inf:
                return value
        return None

    return UserRule(limit("atol"), limit("rtol"), limit("ulp"))


def _files(study: Study) -> tuple[Actual, ...]:
    path = url.get("dumps") if allows_local_paths() else ""
    local = [(None, on_disk(os.path.expanduser(path)))] if path else []  # noqa: PTH111 - Path's raises for an unknown user
    return (*given_files(study), *local, *study.actuals)


def _judge_files(
    report: Report,
    entry: Entry,
    files: Sequence[Actual],
    by_position: bool,
    complete: bool,
    rule: UserRule,
    progress: Progress,
) -> Judgement:
    """A later file's tensor replaces an earlier one's."""
    matching, refusals, notes = Matching(), dict[Actual, str](), list[tuple[set[str], list[str]]]()
    origins: dict[str, str] = {}
    for actual in files:
        progress(0, 0)
        try:
            found = _match(report, entry, actual, by_position)
        except (Unreadable, Unsupported) as error:
            name = actual[1].name
            refusals[actual] = f"{name} was not judged: {str(error).removeprefix(f'{name}: ')}"
            continue
        origins |= dict.fromkeys(found.sources, actual[1].name)
        matching.tensors |= found.tensors
        matching.sources |= found.sources
        matching.proposed |= found.proposed
        matching.unmatched += found.unmatched
        notes = [(addresses - found.sources.keys(), texts) for addresses, texts in notes]
        notes.append((set(found.sources), found.notes))
    matching.notes = [text for addresses, texts in notes if addresses for text in texts]
    judgement = Judgement(report, matching, origins, None, refusals, refusals.get(files[-1], ""))
    if not matching.tensors:
        return judgement
    try:
        return replace(judgement, assessment=judge_backend(report, matching.tensors, complete, rule, progress))
    except (Unreadable, Unsupported) as error:
        return replace(judgement, problem=f"{judgement.subject} was not judged: {error}")


def _match(report: Report, entry: Entry, actual: Actual, by_position: bool) -> Matching:
    found = match_actuals(report, [actual], entry, by_position=by_position)
    if not (found.tensors or found.proposed):
        outputs = listed(report.case.graph.entry.outputs[:_MOST_NAMED], "or")
        raise Unreadable(f"nothing in it is named or shaped like a tensor of the graph, such as {outputs}")
    for address, values in found.tensors.items():
        take(values, tensor_at(report, address))  # what cannot be taken is this file's fault alone
    return found


def _judge_live(report: Report, entry: Entry, backend: Backend, progress: Progress) -> Judgement:
    if report.outcome in (Outcome.UNREADABLE, Outcome.UNSUPPORTED):
        return Judgement(report, Matching())
    report = with_known_inputs(report)
    ruling = backend.judge(report, origin=entry.file, diagnose=False, progress=progress)
    origins = dict.fromkeys(ruling.answer.tensors or [""], backend.name)
    return Judgement(report, Matching(sources=origins), origins, ruling.assessment, ruling=ruling)
