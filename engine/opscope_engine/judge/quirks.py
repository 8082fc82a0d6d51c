"""Finds the quirks of a suite that changed a value in a run."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.execute.lowering import Lowering
from opscope_engine.opdef.dialect import Quirk
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.rerun import rerun
from opscope_engine.tape import Tape


def effective_quirks(lowering: Lowering) -> tuple[str, ...]:
    """Each as an operator's name, what it does, and the quirk's name."""
    found: dict[tuple[str, Quirk], None] = {}
    for operator in (operator for operator in lowering.operators if operator.deviations):
        quirks = lowering.dialect.quirks_of(operator)
        if any(not quirk.only_waives and (operator.name, quirk) not in found for quirk in quirks):
            found |= dict.fromkeys((operator.name, quirk) for quirk in _effective_in(lowering, operator))
    return tuple(f"{op} {quirk.description} ({quirk.name})" for op, quirk in found)


def _effective_in(lowering: Lowering, operator: Operator) -> Iterator[Quirk]:
    """Those without which a result would differ. Quirks that only hide one another all count."""
    quirks = lowering.dialect.quirks_of(operator)
    results = [lowering.tensors[operator.invocation.scope + name].value for name in operator.node.outputs]

    def differs_without(*left_out: Quirk) -> bool:
        others = rerun(operator, Tape(), [deviation for quirk, deviation in quirks.items() if quirk not in left_out])
        pairs = zip(map(lowering.tape.evaluate, results), others, strict=True)
        return not all(np.array_equal(result, other, equal_nan=result.dtype.kind == "f") for result, other in pairs)

    if differs_without(*quirks):
        yield from [quirk for quirk in quirks if len(quirks) > 1 and differs_without(quirk)] or quirks
