"""From a backend's tensors to an Assessment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import ArrayLike

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.wording import bracketed, counted, listed
from opscope_engine.judge.assessment import Assessment
from opscope_engine.judge.judging import Judge
from opscope_engine.judge.report import Report
from opscope_engine.judge.sentence import verdict_sentence
from opscope_engine.opdef.dialect import BoundValue
from opscope_engine.opdef.tolerance import EXACT, Comparison
from opscope_engine.tape.primitives import round_float


def judge_backend(report: Report, actual: Mapping[str, ArrayLike] | ArrayLike) -> Assessment:
    """The verdict on a backend's tensors, without its explanation."""
    lowering = judgeable(report)
    given = actual if isinstance(actual, Mapping) else {only_output(report): actual}
    if not given:
        raise Unreadable("no tensor is given to compare")
    ordered = sorted(given, key=lambda address: tensor_at(report, address).value.index)
    judge = Judge(report)
    comparisons = {
        address: _compared(report, judge, address, _taken(given[address], address, lowering.tensors[address]))
        for address in ordered
        if address not in report.case.expected.ignored
    }
    return _assessment(lowering, comparisons)


def judge_expected(report: Report) -> Assessment:
    """Takes the values that the file expects for a backend's, to say how they differ from opscope's."""
    lowering = judgeable(report)
    names = [name for name in lowering.tensors if name in report.comparisons]
    if not names:
        raise Unreadable("the file has no expected values for these inputs")
    comparisons = {}
    for name in names:
        c, bound_value = report.comparisons[name], lowering.tensors[name]
        comparisons[name] = replace(c, reference=c.actual, actual=_taken(c.reference, name, bound_value))
        if c.actual.shape != c.reference.shape:
            comparisons[name] = _misshapen(c.rule, c.actual, c.reference)
    return _assessment(lowering, comparisons)


def judgeable(report: Report) -> Lowering:
    """Raises unless the case ran on inputs that a backend can have had too."""
    if report.outcome is not Outcome.VALID or report.lowering is None:
        error = Unsupported if report.outcome is Outcome.UNSUPPORTED else Unreadable
        raise error(f"this case has no right result to compare with. {verdict_sentence(report)}")
    if report.synthetic:
        raise Unreadable(
            f"the file has no values for {listed(report.synthetic)}, so opscope's result comes from synthetic inputs, "
            "which your backend did not see. Supply the inputs that it ran on (--input NAME=PATH)"
        )
    return report.lowering


def only_output(report: Report) -> str:
    outputs = list(dict.fromkeys(report.case.graph.entry.outputs))
    if len(outputs) != 1:
        raise Unreadable(
            f"the graph has {counted(len(outputs), 'output')}, so say which is meant: {listed(outputs, 'or')}"
        )
    return outputs[0]


def tensor_at(report: Report, address: str) -> BoundValue:
    known = {name: bound_value for name, bound_value in judgeable(report).tensors.items() if bound_value.value.is_known}
    if address not in known:
        some = get_close_matches(str(address), known, 5) or report.case.graph.entry.outputs[:5]
        raise Unreadable(f"the graph has no tensor called {address!r}; try {listed(some, 'or')}")
    return known[address]


def in_shape(values: Array, address: str, shape: Shape) -> Array:
    """For values that come without a shape of their own."""
    if values.size != (size := int(np.prod(shape))):
        given = counted(values.size, "value")
        raise Unreadable(f"{address} is {bracketed(shape)} and has {counted(size, 'value')}, but the list has {given}")
    return values.reshape(shape)


def _taken(given: ArrayLike, address: str, bound_value: BoundValue) -> Array:
    """Integers are taken by value. A float64 is taken for a decimal that stands for the nearest value of the type."""
    dtype = bound_value.value.dtype
    try:
        values = np.asarray(given)
        values = values.astype(np.float32) if values.dtype.kind == "V" else values  # as ml_dtypes' types are
    except (TypeError, ValueError) as error:
        raise Unreadable(f"the values for {address} are no array of numbers") from error
    if values.dtype.kind not in "biuf":
        raise Unreadable(f"the values for {address} are {values.dtype} and not numbers")
    if isinstance(given, Sequence) and values.ndim == 1:
        values = in_shape(values, address, bound_value.value.shape)
    if dtype.is_float and (values.dtype.kind != "f" or values.itemsize > 4):
        return round_float(values, dtype).astype(dtype.storage)
    if (
        bound_value.producer
        and bound_value.producer.bound.get("output_unsigned")
        and dtype.is_signed
        and values.dtype.kind in "iu"
    ):
        wide = values.astype(np.int64)  # the tensor holds the same bits under a signed type
        return np.where((dtype.max < wide) & (wide < 1 << dtype.bits), wide - (1 << dtype.bits), wide)
    return values


def _compared(report: Report, judge: Judge, address: str, actual: Array) -> Comparison:
    """The suite measures from the values that its file expects, where it has them."""
    bound_value, reference = judge.lowering.tensors[address], report.values(address)
    assert reference is not None
    if (stored := report.comparisons.get(address)) and stored.reference.shape == reference.shape:
        reference = _taken(stored.reference, address, bound_value)
    tolerance = judge.tolerance(address) if bound_value.producer else EXACT
    if actual.shape != reference.shape and not _is_flattened(actual, bound_value):
        return _misshapen(tolerance.rule, reference, actual)
    return tolerance.compare(reference, actual.reshape(reference.shape))


def _is_flattened(actual: Array, bound_value: BoundValue) -> bool:
    """A reduction that has lost the axes that it should keep only looks flattened."""
    keeps = bound_value.producer and any(
        name.startswith("keep") and value is True for name, value in bound_value.producer.bound.items()
    )
    is_squeezed = actual.shape == tuple(size for size in bound_value.value.shape if size != 1)
    return actual.ndim <= 1 and actual.size == bound_value.value.size and not (keeps and is_squeezed)


def _misshapen(rule: str, reference: Array, actual: Array) -> Comparison:
    problem = f"the shape is {bracketed(actual.shape)} where {bracketed(reference.shape)} is right"
    return Comparison(rule, reference, actual, np.broadcast_to(np.inf, reference.shape), np.zeros(()), problem=problem)


def _assessment(lowering: Lowering, comparisons: Mapping[str, Comparison]) -> Assessment:
    producers = (lowering.tensors[address].producer for address, each in comparisons.items() if not each.passed)
    return Assessment(comparisons, first_divergence=next((producer.name for producer in producers if producer), None))
