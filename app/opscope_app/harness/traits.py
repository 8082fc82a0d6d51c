"""What sets the failing cases of an operator apart from its passing ones."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from opscope_engine import Report
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.signature import Attribute, Meaning, OptionalOperand, Parameter, Scalar

# For each operator of a case, clauses that are true of it, the most general first.
Traits = Mapping[str, tuple[str, ...]]

_MOST_OPERATORS = 12
_MOST_CLAUSES_IN_PAIRS = 24
# A split that is likelier than this by chance is not mentioned.
_CHANCE = 0.2


def traits_of(report: Report) -> Traits:
    operators = [o for o in report.lowering.operator_at.values() if o.arguments] if report.lowering else []
    if len(operators) > _MOST_OPERATORS:
        return {}
    return {o.name: tuple(dict.fromkeys([*_settings(o, report), *_operands(o, report)])) for o in operators}


def what_separates(failing: Sequence[tuple[str, ...]], passing: Sequence[tuple[str, ...]]) -> str | None:
    """One clause, or else two, that hold in every failing case and in no passing one."""
    if not failing or 1 / comb(len(failing) + len(passing), len(failing)) > _CHANCE:
        return None
    common = [clause for clause in failing[0] if all(clause in traits for traits in failing)]
    holders = {clause: {n for n, traits in enumerate(passing) if clause in traits} for clause in common}
    pairs = combinations(sorted(common, key=lambda clause: len(holders[clause]))[:_MOST_CLAUSES_IN_PAIRS], 2)
    if single := [clause for clause in common if not holders[clause]]:
        return single[0]
    return next((f"{a} and {b}" for a, b in pairs if len(failing) > 2 and holders[a].isdisjoint(holders[b])), None)


def _settings(operator: Operator, report: Report) -> Iterator[str]:
    node = operator.node
    for name, slot in operator.slots(operator.version).items():
        held = operator.bound.get(name)
        if isinstance(slot, Attribute | Scalar | OptionalOperand) and held is None:
            yield f"{name} is left out"
        elif isinstance(slot, Attribute):
            yield from _number_clauses(name, held)
        elif isinstance(held, Argument) and (isinstance(slot, Scalar | Parameter) or slot.means is Meaning.ZERO_POINT):
            values = report.values(operator.invocation.scope + held.name) if held.name in node.operands else None
            values = held.tape.evaluate(held) if values is None and held.is_known else values
            if values is not None and values.size == 1:
                yield from _number_clauses(name, getattr(slot, "meanings", {}).get(values.item(), values.item()))
        if held is not None and isinstance(slot, Attribute | Scalar | OptionalOperand):
            yield f"{name} is given"


def _number_clauses(name: str, value: Any) -> Iterator[str]:
    items = value if isinstance(value, tuple) else (value,)
    if items and all(type(item) in (int, float) for item in items):
        subject = f"some value of {name}" if len(items) > 1 else name
        tests = {"is negative": min(items) < 0, "is not 0": any(items), "is above 1": max(items) > 1}
        yield from (f"{subject} {words}" for words, holds in tests.items() if holds)
        if len(set(items)) > 1:
            yield f"the values of {name} differ"
    yield f"{name} is {bracketed(value) if isinstance(value, tuple) else value}"


def _operands(operator: Operator, report: Report) -> Iterator[str]:
    data = [x for x in operator.arguments[:3] if x.rank or x is operator.arguments[0]]
    ports: list[Port] = [*data, *operator.outputs[:1]]
    for port in ports:
        if dtype := port.dtype if isinstance(port, Argument) else port.tensor.dtype:
            yield f"{port.slot} is {dtype}"
            yield f"{port.slot} is of {'a float' if dtype.is_float else 'an integer'} type"
        if quantization := port.tensor.quantization:
            yield f"{port.slot} has {'a scale for each channel' if len(quantization.scales) > 1 else 'one scale'}"
            yield f"the zero point of {port.slot} is {'not 0' if quantization.zero_point else '0'}"
    if len(data) > 1 and data[0].shape != data[1].shape:
        yield f"{data[0].slot} and {data[1].slot} differ in shape"
    for x in data:
        yield from (f"{x.slot} has rank {rank} or more" for rank in range(x.rank, 1, -1))
        yield f"{x.slot} has rank {x.rank}"
        yield f"{x.slot} is {'a constant' if x.tensor.data is not None else 'no constant'}"
        for axis, size in zip(operator.axes(x), x.shape, strict=False):
            yield f"{axis} is above 1" if size > 1 else f"{axis} is 1"
            if size > 4 and size % 4:
                yield f"{axis} is above 4 and no multiple of it"
        if (values := report.values(operator.invocation.scope + x.name)) is not None and values.dtype != bool:
            tests = {"a NaN": np.isnan(values), "an infinity": np.isinf(values), "a negative value": values < 0}
            yield from (f"{x.slot} holds {words}" for words, marks in tests.items() if marks.any())
