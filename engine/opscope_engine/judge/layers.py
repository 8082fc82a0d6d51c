"""Judges each given tensor on the backend's own operands, so that one faulty layer does not smear over the rest."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from opscope_engine.execute.cut import Cut, cut
from opscope_engine.ir.case import Case, Outcome
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.rounding import round_float
from opscope_engine.ir.wording import bracketed, first_index
from opscope_engine.judge.given import judgeable, take
from opscope_engine.judge.judging import Judge, Ruling
from opscope_engine.judge.report import Report, Verdict
from opscope_engine.judge.running import run
from opscope_engine.judge.stretch import Stretch
from opscope_engine.opdef.tolerance import EXACT, Comparison, distance

Progress = Callable[[int, int], None]


class Error(NamedTuple):
    """The largest difference between two tensors, as it is and as a share of the right one's largest value."""

    absolute: float
    relative: float

    @staticmethod
    def between(right: Array, actual: Array) -> "Error":
        with np.errstate(all="ignore"):
            largest = float(distance(right, actual).max(initial=0)) if right.shape == actual.shape else np.inf
        size = max(abs(float(limit(right, initial=0, where=np.isfinite(right)))) for limit in (np.min, np.max))
        return Error(largest, largest / (size or 1))


@dataclass(frozen=True, eq=False)
class Layer:
    """A given tensor that an operator makes, judged from the given tensors before it.

    `stretch` names the operators in between, `op` last: several where the backend fused them or left tensors out.
    `part` is their run on the backend's operands. It is kept unless all the layers that share it pass.
    A layer that `is_handed_on` is the work of a call, which got it from a given tensor.
    """

    tensor: str
    op: str
    verdict: Verdict
    comparison: Comparison
    own: Error
    total: Error
    stretch: tuple[str, ...]
    note: str = ""
    part: Report | None = None
    is_handed_on: bool = False

    @property
    def own_error(self) -> float:
        return self.own.absolute

    @property
    def total_error(self) -> float:
        return self.total.absolute

    def record(self) -> dict[str, Any]:
        """Fit for JSON, which has no infinity: that becomes the largest float."""
        errors = {
            "own_error": self.own.absolute,
            "total_error": self.total.absolute,
            "own_relative_error": self.own.relative,
            "total_relative_error": self.total.relative,
        }
        finite = {key: float(np.nan_to_num(error)) for key, error in errors.items()}
        return {"tensor": self.tensor, "op": self.op, "verdict": str(self.verdict), **finite, "stretch": self.stretch}


def judge_layers(report: Report, given: Mapping[str, Array], progress: Progress) -> list[Layer]:
    """`given` holds tensors that operators make, in graph order."""
    layers: dict[str, Layer] = {}
    for addresses, is_cut in _groups(report, given):
        part = run_on_given(report, cut(judgeable(report), addresses, given), given) if is_cut else report
        has_run = part.outcome is Outcome.VALID
        judge = Judge(part if has_run else report)
        group = [_layer(report, judge, address, given) for address in addresses]
        if not has_run:
            group = [_without_operands(layer) if layer.verdict is Verdict.FAIL else layer for layer in group]
        elif any(layer.verdict is not Verdict.PASS for layer in group):
            group = [replace(layer, part=part) for layer in group]
        layers |= {layer.tensor: layer for layer in group}
        progress(len(layers), len(given))
    return [layers[address] for address in given]


def part_at_fault(wrong: Sequence[Layer]) -> Report | None:
    """The run of the first wrong layer. A call that only hands values on has none to study."""
    return wrong[0].part if wrong and not wrong[0].is_handed_on else None


def cut_case(report: Report, part: Cut, inputs: Mapping[str, Array]) -> Case:
    """A part of a report's case as a case of its own, with no expectations."""
    return Case(report.case.name, part.graph, inputs, judging=report.case.judging, as_filed=False)


def misshapen(reference: Array, actual: Array) -> Comparison:
    problem = f"the shape is {bracketed(actual.shape)} where {bracketed(reference.shape)} is right"
    wrong = np.broadcast_to(np.inf, reference.shape)
    return Comparison("the shape must be the right one", reference, actual, wrong, np.zeros(()), problem=problem)


def _groups(report: Report, given: Mapping[str, Array]) -> Iterator[tuple[list[str], bool]]:
    """Tensors that start from the same given ones share a run, which is that of a cut or else the whole one.

    The whole run serves outputs that no given tensor leads to, and the tensors of calls that are not unrolled.
    """
    lowering, groups = judgeable(report), dict[frozenset[str] | None, list[str]]()
    for address in given:
        start = None
        if not lowering.tensors[address].scope:
            operands = cut(lowering, [address], given).graph.entry.inputs if len(given) > 1 else ()
            start = frozenset(name for name in operands if name in given and name != address)
        is_whole = not start and address in lowering.graph.entry.outputs
        groups.setdefault(None if is_whole else start, []).append(address)
    return ((addresses, start is not None) for start, addresses in groups.items())


def _without_operands(layer: Layer) -> Layer:
    note = f"{layer.tensor} is not judged, as its layer cannot run on the operands that are given."
    return replace(layer, verdict=Verdict.UNCHECKED, note=note)


def run_on_given(report: Report, part: Cut, given: Mapping[str, Array]) -> Report:
    inputs = part.inputs(lambda address: given[address] if address in given else report.values(address))
    ran = run(cut_case(report, part, inputs), engine="numpy", quirks=report.follows_quirks)
    return replace(ran, user_rule=report.user_rule, is_layer=True)


def _layer(report: Report, judge: Judge, address: str, given: Mapping[str, Array]) -> Layer:
    actual = given[address]
    bound_value, reference = judge.lowering.tensors[address], reference_of(judge.report, address)
    assert bound_value.producer
    if actual.shape != reference.shape:
        ruling = Ruling(Verdict.FAIL, misshapen(reference, actual))
    elif bound_value.producer.arguments or bound_value.producer.node.subgraphs:
        ruling = judge.rule_on(address, reference, actual, given)
    else:
        constant = EXACT.compare(reference, actual)
        ruling = Ruling(Verdict.PASS if constant.passed else Verdict.FAIL, constant)
    if ruling.verdict is not Verdict.FAIL and (problem := _unrounded(report, address, reference, actual)):
        ruling = Ruling(Verdict.FAIL, replace(ruling.comparison, problem=problem))
    own = Error.between(reference, actual)
    return Layer(
        address,
        bound_value.producer.name,
        ruling.verdict,
        ruling.comparison,
        own,
        own if judge.report is report else Error.between(reference_of(report, address), actual),
        tuple(operator.name for operator in Stretch(judge.lowering, [address]).operators),
        ruling.note,
    )


def _unrounded(report: Report, address: str, reference: Array, actual: Array) -> str | None:
    """Names a value that an output's type cannot hold, unless a quirk leaves such values in the reference too."""
    lowering = judgeable(report)
    dtype = lowering.tensors[address].value.dtype
    is_asked = lowering.dialect.requires_rounded_outputs and not report.user_rule.is_given
    if not is_asked or not dtype.is_float or address not in lowering.graph.entry.outputs:
        return None
    strays, own_strays = (distance(round_float(values, dtype), values) > 0 for values in (actual, reference))
    if not strays.any() or own_strays.any():
        return None
    index = first_index(strays)
    return f"the output is not rounded to its type: at {bracketed(index)}, {actual[index]:.9g} is no {dtype} value"


def reference_of(report: Report, address: str) -> Array:
    """The suite measures from the values that its file expects, where it has them."""
    computed, stored = report.values(address), report.comparisons.get(address)
    assert computed is not None
    if stored and stored.reference.shape == computed.shape:
        return take(stored.reference, judgeable(report).tensors[address])
    return computed
