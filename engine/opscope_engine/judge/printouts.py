"""Tells a wrong value from a right one that was printed with too few digits."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from opscope_engine.ir.case import Outcome
from opscope_engine.ir.data import Printed
from opscope_engine.ir.dtypes import Array
from opscope_engine.judge.assessment import Assessment
from opscope_engine.judge.judging import Judge
from opscope_engine.judge.layers import Layer
from opscope_engine.judge.report import Report, Verdict
from opscope_engine.judge.running import run
from opscope_engine.judge.suspects import suspects_of
from opscope_engine.opdef.tolerance import EXACT, Comparison, distance

# A backend's own small error may tip the last digit either way.
_LAST_DIGIT = 1.5
_RUNS = 6
_SAFETY = 3


def allow_for_printing(failed: Assessment, printed: Mapping[str, Printed]) -> Assessment:
    """Calls a layer unchecked if the digits that its values or its operands lack may be all that fails it."""
    given = {address: each.actual for address, each in failed.comparisons.items()}
    printed_layers = {layer.tensor: printed[layer.tensor] for layer in failed.layers if layer.tensor in printed}
    layers = tuple(
        replace(layer, verdict=Verdict.UNCHECKED) if _fails_by_printing(layer, given, printed_layers) else layer
        for layer in failed.layers
    )
    inputs = {
        address: EXACT.compare(each.reference, _completed(each, printed[address]))
        for address, each in failed.comparisons.items()
        if address in printed and address not in printed_layers and _is_shaped(each)
    }
    allowed = replace(failed, comparisons={**failed.comparisons, **inputs}, layers=layers)
    if allowed.verdict is Verdict.FAIL:
        return replace(allowed, suspects=suspects_of(layers))
    return replace(allowed, suspects=None, is_cut_short=True) if layers != failed.layers else allowed


def _fails_by_printing(layer: Layer, given: Mapping[str, Array], printed: Mapping[str, Printed]) -> bool:
    part, comparison = layer.part, layer.comparison
    if layer.verdict is not Verdict.FAIL or part is None or not _is_shaped(comparison):
        return False
    completed = _completed(comparison, printed.get(layer.tensor), _operand_effect(part, layer.tensor, printed))
    if np.array_equal(completed, comparison.actual, equal_nan=True):
        return False
    return Judge(part).rule_on(layer.tensor, comparison.reference, completed, given).verdict is not Verdict.FAIL


def _is_shaped(comparison: Comparison) -> bool:
    return comparison.actual.shape == comparison.reference.shape


def _completed(comparison: Comparison, printed: Printed | None, slack: Array | float = 0) -> Array:
    """The given values, with the right one in place of each that may be a printout of it."""
    right, values = comparison.reference, comparison.actual
    if printed is not None:
        values, slack = printed.values.reshape(right.shape), slack + _LAST_DIGIT * _uncertainty(printed, right)
    with np.errstate(all="ignore"):
        return np.where(distance(right, values) <= slack, right, comparison.actual)


def _operand_effect(part: Report, address: str, printed: Mapping[str, Printed]) -> Array | float:
    """How far a layer's result may move with the digits that its given operands lack."""
    short = {name: values for name, values in part.inputs.items() if name in printed}
    right, random = part.values(address), np.random.default_rng(0)
    moved: Array | float = 0
    for _ in range(_RUNS if short else 0):
        shaken = {
            name: values + random.choice((-1, 1), values.shape) * _uncertainty(printed[name], values)
            for name, values in short.items()
        }
        other = run(part.case, engine="numpy", inputs=shaken, quirks=part.follows_quirks)
        if other.outcome is Outcome.VALID and right is not None and (values := other.values(address)) is not None:
            with np.errstate(all="ignore"):
                moved = np.maximum(moved, distance(right, values))
    return _SAFETY * moved


def _uncertainty(printed: Printed, like: Array) -> Array:
    return np.broadcast_to(printed.uncertainty, printed.values.shape).reshape(like.shape)
