"""How the web-platform-tests judge a result: each operator has a budget, and a graph has their sum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.dialect import JudgedTensor
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.tolerance import EXACT, Close, Comparison, Tolerance, distance


class Budget(NamedTuple):
    """An error in units in the last place, or an absolute one. An integer's ULP is 1."""

    ulps: int = 0
    derivation: str = ""
    absolute: Fraction = Fraction(0)

    def __str__(self) -> str:
        return f"an absolute {self.absolute}" if self.absolute else f"{self.ulps} ULP"


class Budgeted(Operator):
    def budget(self, dtype: DType) -> Budget:
        """What the operator adds to the error allowed in a float result of this type."""
        return Budget()

    def integer_budget(self, dtype: DType) -> Budget:
        return Budget()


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


def tolerance(subject: JudgedTensor) -> Tolerance:
    dtype = subject.dtype
    budgets = [
        (operator.name, operator.budget(dtype) if dtype.is_float else operator.integer_budget(dtype))
        for operator in _answerable(subject)
        if isinstance(operator, Budgeted)
    ]
    ulps, absolute = sum(b.ulps for _, b in budgets), sum(b.absolute for _, b in budgets)
    terms = " + ".join(f"{b} for {name}" + (f" ({b.derivation})" if b.derivation else "") for name, b in budgets)
    terms = terms or "no operator makes it"
    if not dtype.is_float:
        return Absolute(f"off by at most {ulps}: {terms}" if ulps else EXACT.rule, ulps)
    if not absolute:
        return Ulps(f"at most {ulps} ULP of {dtype}: {terms}", dtype, ulps)
    if not ulps:
        return Absolute(f"off by at most {absolute} in {dtype}: {terms}", float(absolute))
    return AbsolutePlusUlps(
        f"off by at most {absolute} plus {ulps} ULP of {dtype}: {terms}", dtype, float(absolute), ulps
    )


def _answerable(subject: JudgedTensor) -> Sequence[Operator]:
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
