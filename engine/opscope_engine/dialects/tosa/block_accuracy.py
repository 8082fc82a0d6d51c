"""How TOSA 1.1 judges a cast from blocks, and a result in blocks whose scales a backend may choose."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from opscope_engine.dialects.tosa.allowances import AroundReference, Interval, fit_bound, half_ulp, ulps
from opscope_engine.dialects.tosa.compliance import Compliance, within_ulps
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.data import try_reshape
from opscope_engine.ir.dtypes import FLOAT8_E4M3, Array, DType, Mask
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rerun import precise_results
from opscope_engine.opdef.tolerance import Comparison, PreciseTolerance, Tolerance, distance

FROM_BLOCKS = Compliance("FROM_BLOCK")


def to_blocks(dtype: DType) -> Compliance:
    return within_ulps(2 if dtype is FLOAT8_E4M3 else 1)


def tolerance_from_blocks(operator: TosaOperator, scales: Argument) -> Tolerance:
    """The value may be rounded to the output's type before it is scaled."""
    dtype = operator.outputs[0].dtype
    scale_of_each = _for_each_element(scales.tape.evaluate(scales))

    def bound(reference: Array) -> Array:
        scale = fit_bound(scale_of_each, reference)
        error = ulps(1, dtype, reference / scale) * scale
        return np.where(error > 0, np.maximum(error, dtype.smallest_normal), 0)

    rule = f"FROM_BLOCK: each value is within its scale times 1 ulp of {dtype} at the unscaled value"
    return AroundReference(precise_results(operator)[0], Interval(rule, dtype, bound))


def tolerance_to_blocks(operator: TosaOperator, compliance: Compliance, position: int) -> Tolerance:
    """Of the values, which are result 0, or of their scales."""
    values, scales = precise_results(operator)
    if position == 1:
        return ChosenScales(scales, np.asarray((values == 0).reshape(*scales.shape, BLOCK_SIZE).all(axis=-1)))
    dtype, count = operator.outputs[0].dtype, compliance.ulp_info.ulp
    rule = f"ULP: each value is within {count:g} ulp of the real number divided by the scale that comes with it"
    interval = Interval(rule, dtype, partial(_value_bound, count, dtype))
    address = operator.invocation.scope + operator.outputs[1].name
    return ScaledValues(values * _for_each_element(scales), scales, scales, address, interval)


@dataclass(frozen=True, eq=False)
class ChosenScales(PreciseTolerance):
    """The tolerance of scales. One ulp of a power of two is as large as itself, so that no lower limit is left."""

    precise: Array
    is_zero_block: Mask
    rule = "ULP: each scale is a number, and at most twice the exact one unless its block is all zero"

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array]:
        is_zero_block = fit_bound(self.is_zero_block, reference).astype(bool)
        is_free = np.isnan(reference) | (is_zero_block & ~np.isnan(actual))
        return distance(reference, actual), np.where(is_free, np.inf, reference)

    def compare(self, reference: Array, actual: Array) -> Comparison:
        comparison = super().compare(reference, actual)
        if comparison.passed and np.any((comparison.actual < self.precise / 2) & ~self.is_zero_block):
            note = "Some scales are less than half the exact ones. TOSA's rule allows it, though values then saturate."
            return replace(comparison, note=note)
        return comparison


@dataclass(frozen=True, eq=False)
class ScaledValues(PreciseTolerance):
    """The tolerance of values that stand for `real` under the `given_scales`, which are at `scale_address`."""

    real: Array
    exact_scales: Array
    given_scales: Array
    scale_address: str
    interval: Interval

    @property
    def rule(self) -> str:  # type: ignore[override]
        return self.interval.rule

    @property
    def precise(self) -> Array:  # type: ignore[override]
        return np.asarray(self.real / _for_each_element(self.given_scales))

    def measure(self, reference: Array, actual: Array) -> tuple[Array, Array | float]:
        return self.interval.measure(reference, actual)

    def beside(self, tensors: Mapping[str, Array]) -> Tolerance:
        given = tensors.get(self.scale_address)
        scales = None if given is None else try_reshape(np.asarray(given), self.exact_scales.shape)
        return self if scales is None else replace(self, given_scales=scales)

    def compare(self, reference: Array, actual: Array) -> Comparison:
        """Under other scales than opscope's, its own values would mislead, so the exact ones are shown."""
        is_own = np.array_equal(self.given_scales, self.exact_scales, equal_nan=True)
        with np.errstate(all="ignore"):
            return super().compare(reference if is_own else self.precise, actual)

    def compare_with_expected(self, expected: Array, computed: Array) -> Comparison:
        """Each is judged under its own scales."""
        own = replace(self, given_scales=self.exact_scales)
        stored = self.compare(expected, expected)
        if stored.passed:
            return own.compare(expected, computed)
        return replace(stored, reference=stored.actual, actual=computed)


def _value_bound(count: float, dtype: DType, reference: Array) -> Array | float:
    """A fixed-point type has the same ulp everywhere, at zero too."""
    return count * 2 * half_ulp(dtype) if dtype.float_format is None else ulps(count, dtype, reference)


def _for_each_element(scales: Array) -> Array:
    return np.repeat(scales.astype(np.float64), BLOCK_SIZE, axis=-1)
