"""Judges layers where a backend gave tensors from inside a graph's branches and loops."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from opscope_engine.execute.cut import Cut
from opscope_engine.execute.unroll import can_unroll, unroll
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.dtypes import Array
from opscope_engine.judge.given import judgeable
from opscope_engine.judge.layers import Error, Layer, Progress, cut_case, judge_layers
from opscope_engine.judge.report import Report, Verdict
from opscope_engine.judge.running import run
from opscope_engine.opdef.tolerance import EXACT

_NOT_UNROLLED = (
    "This graph's loops and branches cannot be unrolled, so the tensors in them are held against the whole run, "
    "and one fault may fail several."
)


def run_unrolled(report: Report, given: Collection[str]) -> Report | None:
    """The same run without control flow, if any given tensor lies in a branch or a loop and there is such a run."""
    lowering = judgeable(report)
    if not (_reaches_inside(report, given) and can_unroll(lowering)):
        return None
    case = cut_case(report, Cut(unroll(lowering, given), ""), report.inputs)
    flat = run(case, engine="numpy", quirks=report.follows_quirks)
    return replace(flat, user_rule=report.user_rule, is_layer=True) if flat.outcome is Outcome.VALID else None


def judge_through_calls(report: Report, given: Mapping[str, Array], progress: Progress) -> list[Layer]:
    """The layers among the given tensors, in their order."""
    lowering = judgeable(report)
    made = {address: values for address, values in given.items() if lowering.tensors[address].producer}
    if (flat := run_unrolled(report, given)) is None:
        judged = judge_layers(report, made, progress)
        return [replace(x, note=_NOT_UNROLLED) if _is_doubtful_inside(report, x) else x for x in judged]
    unrolled = {address: values for address, values in given.items() if address in flat.case.graph.entry.producers}
    passed_through = {address: values for address, values in made.items() if address not in unrolled}
    judged = [*judge_layers(flat, unrolled, progress), *judge_layers(report, passed_through, progress)]
    layers = {layer.tensor: layer for layer in judged}
    callers = {block: operator for operator in lowering.operators for block in operator.node.subgraphs}
    given_sources = dict[str, str | None]()
    for address, nearest in lowering.handed_from.items():
        source = given_sources[address] = nearest if nearest in unrolled else given_sources.get(nearest)
        if source and address in layers:
            call = lowering.tensors[address].producer or callers[lowering.tensors[address].block]
            layers[address] = _as_handed_on(layers[address], call.name, given[source])
    return [layers[address] for address in given if address in layers]


def _as_handed_on(layer: Layer, call: str, source: Array) -> Layer:
    """A call does right if it hands on what it got, even wrong values, or else values that are right in themselves."""
    layer, actual = replace(layer, op=call, stretch=(call,), is_handed_on=True), layer.comparison.actual
    if source.shape != actual.shape or not (same := EXACT.compare(source, actual)).passed:
        return layer
    return replace(layer, verdict=Verdict.PASS, comparison=same, own=Error(0, 0), note="", part=None)


def _reaches_inside(report: Report, addresses: Collection[str]) -> bool:
    tensors = judgeable(report).tensors
    return any(tensors[address].scope for address in addresses if address in tensors)


def _is_doubtful_inside(report: Report, layer: Layer) -> bool:
    return layer.verdict is not Verdict.PASS and _reaches_inside(report, [layer.tensor])
