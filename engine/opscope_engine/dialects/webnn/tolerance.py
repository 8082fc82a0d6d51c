"""How the web-platform-tests judge a result: each operator has a budget, and a graph has their sum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opscope_engine.compare import EXACT, Tolerance, distance
from opscope_engine.dialect import Judged
from opscope_engine.dtypes import Array, DType
from opscope_engine.operator import Operator


class Budget(NamedTuple):
    ulps: float
    derivation: str = ""


class WebnnOperator(Operator):
    def budget(self, dtype: DType) -> Budget:
        """The error that the suite allows in a float result of this type."""
        return Budget(0)


@dataclass(frozen=True)
class Ulps(Tolerance):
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


def tolerance(judged: Judged) -> Tolerance:
    if not judged.dtype.is_float:
        return EXACT
    budgets = [(op.name, op.budget(judged.dtype)) for op in judged.operators if isinstance(op, WebnnOperator)]
    total = sum(budget.ulps for _, budget in budgets)
    terms = " + ".join(f"{ulps:g} for {name}" + (f" ({how})" if how else "") for name, (ulps, how) in budgets)
    return Ulps(f"at most {total:g} ULP of {judged.dtype}: {terms}", judged.dtype, total)
