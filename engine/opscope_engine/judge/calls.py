"""Judges layers in a graph whose backend gave tensors from inside its branches and loops."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from opscope_engine.execute.cut import Cut
from opscope_engine.execute.unroll import unroll
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.dtypes import Array
from opscope_engine.judge.given import judgeable
from opscope_engine.judge.layers import Error, Layer, Progress, cut_case, judge_layers, misshapen, reference_of
from opscope_engine.judge.report import Report, Verdict
from opscope_engine.judge.running import run
from opscope_engine.opdef.tolerance import EXACT


def run_unrolled(report: Report, given: Collection[str]) -> tuple[Report, Mapping[str, str]] | None:
    """The run without control flow, and its `sources`. None where no inner tensor is given, or it cannot be had."""
    tensors = judgeable(report).tensors
    is_inside = any(tensors[address].scope for address in given if address in tensors)
    if not is_inside or any(each.tensor.is_variable for each in tensors.values()):
        return None
    graph, sources = unroll(judgeable(report), given)
    inputs = {**report.inputs, **{address: reference_of(report, address) for address in sources}}
    flat = run(cut_case(report, Cut(graph, ""), inputs), engine="numpy", quirks=report.follows_quirks)
    flat = replace(flat, user_rule=report.user_rule, is_layer=True)
    return (flat, sources) if flat.outcome is Outcome.VALID else None


def judge_through_calls(report: Report, given: Mapping[str, Array], progress: Progress) -> list[Layer] | None:
    """The layers of the unrolled graph, if there is one."""
    if (unrolled := run_unrolled(report, given)) is None:
        return None
    (flat, sources), tensors = unrolled, judgeable(report).tensors
    made = flat.case.graph.entry.producers
    operands = {address: values for address, values in given.items() if address in sources or address in made}
    layers = {layer.tensor: layer for layer in judge_layers(flat, operands, progress)}
    callers = {block: operator for operator in judgeable(report).operators for block in operator.node.subgraphs}
    for address, source in sources.items():
        call = tensors[address].producer or callers[tensors[address].block]
        handed = given[source] if source in operands else reference_of(report, source)
        layers[address] = _handed_on(report, address, call.name, handed, given[address])
    return [layers[address] for address in given if address in layers]


def _handed_on(report: Report, address: str, op: str, source: Array, actual: Array) -> Layer:
    """A tensor that must equal its source, whether or not that is right."""
    comparison = EXACT.compare(source, actual) if source.shape == actual.shape else misshapen(source, actual)
    own, total = (Error.between(right, actual) for right in (source, reference_of(report, address)))
    return Layer(address, op, Verdict.PASS if comparison.passed else Verdict.FAIL, comparison, own, total, (op,))
