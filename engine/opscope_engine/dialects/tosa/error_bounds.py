"""Turns a compliance mode into a tolerance, by computing an operator's float64 reference and its error bounds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import Struct

from opscope_engine.dialects.tosa.allowances import (
    AroundReference,
    Bound,
    DotProductErrors,
    Interval,
    SameKind,
    fit_bound,
    half_ulp,
    scale_with_floors,
    ulps,
)
from opscope_engine.dialects.tosa.compliance import Compliance
from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.opdef.rerun import operand_values, precise_results
from opscope_engine.opdef.tolerance import EXACT, Tolerance


class ErrorBounds(Struct, frozen=True):
    """The errors that a compliance mode allows result number `position` of an operator, on exact operands."""

    operator: TosaOperator
    position: int
    compliance: Compliance

    def tolerance(self) -> Tolerance:
        modes: dict[str, Callable[[], Tolerance]] = {
            "ULP": self._ulp,
            "ABS_ERROR": self._abs_error,
            "REDUCE_PRODUCT": self._product,
            "RELATIVE": self._relative,
            "MAX_RELATIVE": self._relative,
            "DOT_PRODUCT": self._dot_product,
            "FP_SPECIAL": self._special,
        }
        mode = self.compliance.mode
        with np.errstate(all="ignore"):
            if own := self.operator.own_tolerance(self.compliance, self.position):
                return own
            if mode == "EXACT":
                return self._exact()
            if mode not in modes:
                name = self.operator.name
                raise Unsupported(
                    f"desc.json asks for the compliance mode {mode}, which opscope does not know for {name}"
                )
            self._require(self._dtype.is_float)
            return modes[mode]()

    @property
    def _dtype(self) -> DType:
        return self.operator.outputs[self.position].dtype

    def _operands(self) -> list[Array]:
        return [values.astype(np.float64) for values in operand_values(self.operator)]

    def _reference(self) -> Array:
        return precise_results(self.operator)[self.position]

    def _require(self, mode_applies: bool) -> None:
        if not mode_applies:
            mode, name = self.compliance.mode, self.operator.name
            raise Unreadable(f"desc.json: the compliance mode {mode} does not apply to the {self._dtype} of {name}")

    def _interval(self, rule: str) -> Interval:
        return Interval(rule, self._dtype, rounds_up_subnormals=not self.operator.since("1.0"))

    def _within(
        self, amount: str, bound: Callable[[Array], Bound], inner_bound: Callable[[Array], Bound] | None = None
    ) -> Tolerance:
        interval = self._interval(f"{self.compliance.mode}: each value is within {amount} of the float64 result")
        return AroundReference(self._reference(), replace(interval, bound=bound, inner_bound=inner_bound))

    def _exact(self) -> Tolerance:
        if not self._dtype.is_float:
            return EXACT
        return self._interval("every value must be equal, though a subnormal may be flushed to zero")

    def _ulp(self) -> Tolerance:
        info = self.compliance.ulp_info
        amount = f"{info.ulp:g} ulp" + (f" ({info.ulp_lower:g} toward zero)" if info.ulp_lower else "")
        return self._within(amount, *(partial(ulps, n, self._dtype) for n in (info.ulp, info.ulp_lower or info.ulp)))

    def _abs_error(self) -> Tolerance:
        info, dtype = self.compliance.abs_error_info, self._dtype
        growth = self.operator.error_growth(*self._operands())
        growth = np.broadcast_to(growth, self.operator.outputs[self.position].shape)
        bits = dtype.fraction_bits / max(info.normal_divisor, 1)
        floor = dtype.smallest_normal if self.operator.since("1.0") else 0

        def bound(reference: Array) -> Array:
            by_operands = fit_bound(growth, reference)
            if info.bound_as_magnitude:
                scaled = scale_with_floors(by_operands, info.base_bound, floor, info.lower_bound)
            else:
                scaled = scale_with_floors(reference, by_operands + info.base_bound, floor, info.lower_bound)
            return np.asarray(np.maximum(scaled / 2**bits, info.max_compare))

        return self._within(f"2^-{bits:g} times {self.operator.name}'s bound for its operand", bound)

    def _product(self) -> Tolerance:
        count = self.compliance.reduce_product_info.n
        relative = np.float64(1 + half_ulp(self._dtype)) ** count - 1
        floor = self._dtype.smallest_normal if self.operator.since("1.0") else 0
        return self._within(f"{count} roundings", lambda reference: relative * np.maximum(abs(reference), floor))

    def _relative(self) -> Tolerance:
        compliance, dtype = self.compliance, self._dtype
        info = compliance.relative_info if compliance.mode == "RELATIVE" else compliance.max_relative_info
        bound = max(info.max * info.scale, info.ulp_bound * max(info.max, dtype.smallest_normal) * 2 * half_ulp(dtype))
        return self._within(f"{bound:.3g}, for inputs up to {info.max:.3g},", lambda reference: bound)

    def _magnitudes(self) -> Array:
        self._require(isinstance(self.operator, DotProduct))
        assert isinstance(self.operator, DotProduct)
        return self.operator.bounds()[self.position]

    def _dot_product(self) -> Tolerance:
        info, factor = self.compliance.dot_product_info, 2 if self.operator.since("1.0") else 1
        count = info.ksb or info.ks
        max_error = info.abs_bound or factor * count
        variance = info.variance_error_bound or factor**2 * 0.4 * count
        rule = f"DOT_PRODUCT: each value is within {max_error:g} half-ulps of the sum of its terms' magnitudes"
        if np.isfinite(variance):
            rule += f", and the mean square of these errors is at most {variance:.3g}"
        # Only data sets 3 to 5 are balanced around zero, so only their errors must be.
        max_bias = 10 * variance if 3 <= info.s <= 5 else np.inf
        return DotProductErrors(rule, self._reference(), self._dtype, self._magnitudes(), max_error, variance, max_bias)

    def _special(self) -> Tolerance:
        return SameKind(self._reference(), np.isnan(self._magnitudes()) & self.operator.since("1.0"))
