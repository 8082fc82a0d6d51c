"""How the web-platform-tests judge a result: each operator has a budget, and a graph has their sum.

A JavaScript file names a function that gives the budget instead: its own, or the shared one of `resources/utils.js`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from opscope_engine.ir.case import Graph
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.dialect import JudgedTensor
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.tolerance import EXACT, Close, Comparison, Tolerance, distance

SHARED_FUNCTION = "getPrecisionTolerance"
# The shared function counts nothing for these. Their usual budgets are those of their own test files.
_NOT_IN_SHARED_FUNCTION = """cast cos cumulativeSum dequantizeLinear div erf exp gru gruCell instanceNormalization
layerNormalization log lstm lstmCell pow quantizeLinear reciprocal sin sqrt tan""".split()


class Budget(NamedTuple):
    """An error in units in the last place, or an absolute one. An integer's ULP is 1."""

    ulps: int = 0
    derivation: str = ""
    absolute: Fraction = Fraction(0)

    def __str__(self) -> str:
        return f"an absolute {_written(self.absolute)}" if self.absolute else f"{self.ulps} ULP"


def _written(absolute: Fraction) -> str:
    return str(absolute) if absolute.denominator <= 2**16 else f"{float(absolute):.6g}"


@dataclass(frozen=True)
class FileBudget:
    """What a file's tolerance function gave for the graph with this `fingerprint`. The shared one has no `budget`."""

    function: str
    budget: Budget | None
    fingerprint: str

    @staticmethod
    def settings(function: str, budget: Budget | None, graph: Graph) -> dict[str, Any]:
        return {"budget": FileBudget(function, budget, _fingerprint(graph))}


def file_budget(settings: Mapping[str, Any], graph: Graph) -> FileBudget | None:
    """None also for a graph that was edited or cut, for which the function might give something else."""
    own: FileBudget | None = settings.get("budget")
    return own if own and own.fingerprint == _fingerprint(graph) else None


def _fingerprint(graph: Graph) -> str:
    """All that a budget depends on."""
    operators = [(node.op, dict(node.attributes), node.operands) for node in graph.entry.nodes]
    return repr((operators, [(tensor.type_name, tensor.shape) for tensor in graph.entry.tensors.values()]))


class Budgeted(Operator):
    """An operator that has a share in the error which a graph is allowed."""

    def budget(self, dtype: DType) -> Budget:
        """What the operator adds to the error allowed in a float result of this type."""
        return Budget()

    def integer_budget(self, dtype: DType) -> Budget:
        return Budget()

    def usual_budget(self, dtype: DType) -> Budget:
        return self.budget(dtype) if dtype.is_float else self.integer_budget(dtype)

    def shared_budget(self, dtype: DType) -> Budget:
        if self.name in _NOT_IN_SHARED_FUNCTION:
            return Budget(0, "not in the shared function")
        return self.usual_budget(dtype)


class ShapeChecked(Tolerance):
    def compare_with_expected(self, expected: Array, computed: Array) -> Comparison:
        """The suite asserts the very shape, and so tests options such as keepDimensions."""
        comparison = super().compare_with_expected(expected, computed)
        problem = f"the shape is {bracketed(computed.shape)} where {bracketed(expected.shape)} is expected"
        return comparison if expected.shape == computed.shape else replace(comparison, problem=problem)


class Absolute(ShapeChecked, Close):
    pass


@dataclass(frozen=True)
class Ulps(ShapeChecked):
    rule: str
    dtype: DType
    allowed: float
    unit = "ULP"

    def measure(self, reference: Array, actual: Array) -> tuple[Array, float]:
        error = distance(reference, actual)
        if error.any():
            steps = np.abs(self._ordinal(actual) - self._ordinal(reference))
            error = np.where(np.isnan(reference) | np.isnan(actual), error, steps)
        return error, self.allowed

    def _ordinal(self, values: Array) -> Array:
        """Counts the representable values from zero."""
        magnitude = np.abs(values).astype(self.dtype.storage).view(f"i{self.dtype.bits // 8}").astype(np.int64)
        return np.where(values < 0, -magnitude, magnitude)


@dataclass(frozen=True)
class AbsolutePlusUlps(ShapeChecked):
    """For a graph whose operators have budgets of both kinds. The ULP is that of each reference value."""

    rule: str
    dtype: DType
    absolute: float
    ulps: int

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array]:
        ulp = np.nan_to_num(np.spacing(np.abs(reference).astype(self.dtype.storage)), nan=0, posinf=0)
        return distance(reference, actual), self.absolute + self.ulps * ulp.astype(np.float64)


def budgets_of(operators: Sequence[Operator], dtype: DType, *, shared: bool = False) -> list[tuple[str, Budget]]:
    """What each operator adds, by its name. With `shared`, what it adds in the suite's shared function."""
    return [
        (operator.name, operator.shared_budget(dtype) if shared else operator.usual_budget(dtype))
        for operator in operators
        if isinstance(operator, Budgeted)
    ]


def total(budgets: Sequence[tuple[str, Budget]]) -> Budget:
    terms = " + ".join(f"{b} for {name}" + (f" ({b.derivation})" if b.derivation else "") for name, b in budgets)
    absolute = sum((budget.absolute for _, budget in budgets), Fraction(0))
    return Budget(sum(budget.ulps for _, budget in budgets), terms or "no operator makes it", absolute)


def _budget(subject: JudgedTensor) -> Budget:
    """The file's function judges the outputs of its whole graph. All else has the operators' usual budgets."""
    graph, operators = subject.graph, _contributors(subject)
    is_whole = subject.address in graph.entry.outputs and len(operators) == len(graph.entry.nodes)
    own = file_budget(subject.settings, graph) if is_whole else None
    if own and own.budget:
        return own.budget._replace(derivation=_origin(own, total(budgets_of(operators, subject.dtype))))
    return total(budgets_of(operators, subject.dtype, shared=own is not None))


def _origin(own: FileBudget, usual: Budget) -> str:
    """The usual derivation says more than a function's name, and holds where both give the same."""
    return usual.derivation if own.budget == usual._replace(derivation="") else f"what {own.function} gives"


def tolerance(subject: JudgedTensor) -> Tolerance:
    dtype, (ulps, terms, absolute) = subject.dtype, _budget(subject)
    if not dtype.is_float:
        steps = ulps + int(absolute)
        return Absolute(f"off by at most {steps}: {terms}" if steps else EXACT.rule, steps)
    if not absolute:
        return Ulps(f"at most {ulps} ULP of {dtype}: {terms}", dtype, ulps)
    if not ulps:
        return Absolute(f"off by at most {_written(absolute)} in {dtype}: {terms}", float(absolute))
    return AbsolutePlusUlps(
        f"off by at most {_written(absolute)} plus {ulps} ULP of {dtype}: {terms}", dtype, float(absolute), ulps
    )


def _contributors(subject: JudgedTensor) -> Sequence[Operator]:
    """An output has the whole graph's budget. A tensor on the way has that of the operators which lead to it."""
    ordered = sorted(subject.operators, key=lambda operator: operator.invocation.site.position)
    if subject.address in subject.graph.entry.outputs:
        return ordered
    needed, leading = {subject.address}, set()
    for operator in reversed(subject.operators):
        if not needed.isdisjoint(operator.node.outputs):
            needed.update(operator.node.operands)
            leading.add(operator)
    return [operator for operator in ordered if operator in leading]
