"""Turns a layer of a graph, or a stretch of layers, into a test of its own."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from opscope_engine.execute.cut import cut
from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.case import Case, Expectation, Outcome
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import listed
from opscope_engine.judge.calls import run_unrolled
from opscope_engine.judge.given import judgeable, take, tensor_at
from opscope_engine.judge.layers import cut_case
from opscope_engine.judge.report import Report
from opscope_engine.judge.running import run
from opscope_engine.judge.sentence import verdict_sentence
from opscope_engine.judge.stretch import Stretch


def extract(report: Report, tensor: str, starts: Sequence[str] = (), actual: Mapping[str, ArrayLike] = {}) -> Case:
    """A test of the operator that makes a tensor, or of all between the `starts` and it.

    Its inputs are the backend's where `actual` has them, and its expected values are opscope's, marked as such.
    """
    report = report if actual else without_backend(report)
    report = _without_calls(report, tensor, starts, actual)
    lowering, end = judgeable(report), tensor_at(report, tensor)
    if end.producer is None or not end.producer.arguments:
        raise Unreadable(f"{tensor} is an input or a constant; name a tensor that an operator computes")
    outputs = [end.scope + name for name in end.producer.node.outputs]
    part = cut(lowering, outputs, lowering.tensors.keys() - _between(report, lowering, starts, outputs))
    inputs = part.inputs(lambda at: take(actual[at], lowering.tensors[at]) if at in actual else report.values(at))
    case = replace(cut_case(report, part, inputs), name=f"{end.producer.name} of {report.case.name}")
    ran = run(case, engine="numpy")
    if ran.outcome not in (Outcome.VALID, Outcome.UNPREDICTABLE):
        raise Unreadable(f"the layer does not run on the given operands. {verdict_sentence(ran)}")
    outputs_if_valid = ran.outputs if ran.outcome is Outcome.VALID else {}
    return replace(
        case, inputs=ran.inputs, expected=Expectation(ran.outcome, outputs=outputs_if_valid, is_computed=True)
    )


def without_backend(report: Report) -> Report:
    """With no backend's tensors to go with them, synthetic inputs are as good as any."""
    return replace(report, synthetic=())


def _without_calls(report: Report, tensor: str, starts: Sequence[str], actual: Collection[str]) -> Report:
    """The unrolled run, where the cut begins or ends inside a call. A call that it holds whole stays one."""
    producer = tensor_at(report, tensor).producer
    is_inside = any(tensor_at(report, address).scope for address in (tensor, *starts))
    if not is_inside or (producer and producer.node.subgraphs and not starts):
        return report
    flat = run_unrolled(report, {tensor, *(starts or actual)})
    return flat if flat and {tensor, *starts} <= flat.case.graph.entry.tensors.keys() else report


def _between(report: Report, lowering: Lowering, starts: Sequence[str], outputs: Sequence[str]) -> Collection[str]:
    """The tensors that depend on a start and lead to the outputs. Whatever else those need becomes an input."""
    steps, before = lowering.tape.steps, Stretch(lowering, outputs).steps
    firsts = {name: tensor_at(report, name).value.index for name in starts}
    if strays := [name for name, index in firsts.items() if index not in before[:-1]]:
        raise Unreadable(f"{outputs[0]} is not computed from {listed(strays)}")
    reached = set(firsts.values())
    for index in before:
        if not reached.isdisjoint(steps[index].operands):
            reached.add(index)
    reached -= set(firsts.values())
    return [address for address, bound_value in lowering.tensors.items() if bound_value.value.index in reached]
