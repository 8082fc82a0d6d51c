"""From a backend's tensors to an Assessment that has a verdict and no diagnosis yet."""

from collections.abc import Mapping
from dataclasses import replace

from numpy.typing import ArrayLike

from opscope_engine.ir.case import Expectation, Outcome
from opscope_engine.ir.data import Printed
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import listed
from opscope_engine.judge.assessment import Assessment, Diagnosis
from opscope_engine.judge.calls import judge_through_calls
from opscope_engine.judge.given import judgeable, only_output, take, tensor_at
from opscope_engine.judge.layers import Error, Layer, Progress, misshapen, reference_of
from opscope_engine.judge.printouts import allow_for_printing
from opscope_engine.judge.report import Report, Verdict
from opscope_engine.judge.running import run
from opscope_engine.judge.suspects import suspects_of
from opscope_engine.judge.user_tolerance import UserRule
from opscope_engine.opdef.tolerance import EXACT

Actual = Mapping[str, ArrayLike] | ArrayLike


def judge_backend(report: Report, actual: Actual, complete: bool, rule: UserRule, progress: Progress) -> Assessment:
    report = replace(report, user_rule=rule)
    given = _by_address(report, actual)
    arrays = {address: take(values, tensor_at(report, address)) for address, values in given.items()}
    assessment = _judge(report, arrays, progress)
    printed = {address: values for address, values in given.items() if isinstance(values, Printed)}
    if assessment.verdict is Verdict.FAIL and printed:
        assessment = allow_for_printing(assessment, printed)
    if assessment.verdict is Verdict.FAIL:
        assessment = _judge_by_specification(report, arrays, assessment)
    ignored, outputs = report.case.expected.ignored, report.case.graph.entry.outputs
    missing = tuple(name for name in dict.fromkeys(outputs) if name not in given and name not in ignored)
    if missing and not any(layer.stretch or layer.tensor in outputs for layer in assessment.layers):
        raise Unreadable(f"nothing that the graph computes is given to compare; its outputs are {listed(missing)}")
    notes = (*assessment.notes, *report.notes)
    return replace(assessment, missing_outputs=missing, needs_all_outputs=complete, notes=notes)


def judge_expected(report: Report) -> Assessment:
    """Takes the values that the file expects for a backend's, to say how they differ from opscope's."""
    tensors, layers = judgeable(report).tensors, list[Layer]()
    for name, bound_value in tensors.items():
        if (stored := report.comparisons.get(name)) and bound_value.producer:
            right, expected = stored.actual, take(stored.reference, bound_value)
            is_shaped = right.shape == stored.reference.shape
            swapped = (
                replace(stored, reference=right, actual=expected) if is_shaped else misshapen(right, stored.reference)
            )
            verdict, error, op = (
                Verdict.PASS if swapped.passed else Verdict.FAIL,
                Error.between(right, expected),
                bound_value.producer.name,
            )
            layers.append(Layer(name, op, verdict, swapped, error, error, (op,), part=report))
    if not layers:
        raise Unreadable("the file has no expected values for these inputs")
    return Assessment({layer.tensor: layer.comparison for layer in layers}, tuple(layers), suspects_of(layers))


def _by_address(report: Report, actual: Actual) -> dict[str, ArrayLike]:
    """In graph order."""
    judgeable(report)
    named = actual if isinstance(actual, Mapping) else {only_output(report): actual}
    if not named:
        raise Unreadable("no tensor is given to compare")
    ordered = sorted(named, key=lambda name: tensor_at(report, name).value.index)
    names = dict[str, str]()
    for name in ordered:
        if (other := names.setdefault(report.case.graph.entry.name_for(name), name)) != name:
            raise Unreadable(f"values for one tensor are given twice, as {other} and as {name}")
    return {address: named[name] for address, name in names.items()}


def _judge(report: Report, given: Mapping[str, Array], progress: Progress = lambda done, total: None) -> Assessment:
    given = {address: values for address, values in given.items() if address not in report.case.expected.ignored}
    judged = tuple(judge_through_calls(report, given, progress))
    comparisons = {layer.tensor: layer.comparison for layer in judged}
    for address in given.keys() - comparisons.keys():
        right, actual = reference_of(report, address), given[address]
        comparisons[address] = EXACT.compare(right, actual) if right.shape == actual.shape else misshapen(right, actual)
    notes = [note for layer in judged for note in (layer.note, layer.comparison.note) if note]
    in_order = {address: comparisons[address] for address in given}
    return Assessment(in_order, judged, suspects_of(judged), notes=tuple(dict.fromkeys(notes)))


def _judge_by_specification(report: Report, given: Mapping[str, Array], failed: Assessment) -> Assessment:
    """Asks whether it is the suite that is wrong: by a quirk of its reference, or by its file's expected values."""
    if not report.quirks and report.verdict is not Verdict.FAIL:
        return failed
    case = replace(report.case, expected=Expectation(ignored=report.case.expected.ignored))
    plain = replace(run(case, engine="numpy", inputs=report.inputs, quirks=False), user_rule=report.user_rule)
    if plain.outcome is not Outcome.VALID or not (by_specification := _judge(plain, given)).passed:
        return failed
    quirks = "; ".join(report.quirks)
    if failed.first_wrong not in report.comparisons:
        note = f"These values follow the specification. The suite's reference gives others, as in it {quirks}."
        return replace(by_specification, notes=(note, *by_specification.notes))
    cause = "the backend follows the specification, and the file's expected values do not"
    expected = {name: reference_of(report, name) for name in report.comparisons}
    if not quirks and _judge(plain, expected).passed:
        cause = "the backend follows the specification, and the file's rule allows less than honest rounding needs"
    message = cause[0].upper() + cause[1:] + (f": in them, {quirks}." if quirks else ".")
    return replace(failed, diagnoses=(Diagnosis("suite", message, cause),), is_diagnosed=True)
