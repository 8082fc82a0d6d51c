"""Turns a compliance mode into a tolerance, by computing an operator's float64 reference and its error bounds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from opscope_engine.dialects.tosa.allowances import (
    AroundReference,
    Bound,
    DotProductErrors,
    Interval,
    NearbyInteger,
    SameKind,
    fitting,
    half_ulp,
)
from opscope_engine.dialects.tosa.compliance import Compliance, exp_ulps
from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.ir.dtypes import FLOAT32, Array, DType
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.rerun import operand_values, precise_results
from opscope_engine.opdef.tolerance import Tolerance

# How the error that ABS_ERROR allows grows with the operands.
_GROWTH_UNTIL_0_80: dict[str, Callable[..., Bound]] = {
    "EXP": lambda x: 1 + abs(x),
    "POW": lambda x, y: 2 * (1 + abs(y * np.log(abs(x)))),
    "SIGMOID": lambda x: 2 * (1 + abs(x)),
    "TANH": lambda x: 4 * (1 + abs(x)),
}
_GROWTH: dict[str, Callable[..., Bound]] = {
    "COS": lambda x: 1 + abs(x),
    "EXP": lambda x: 2 * abs(x),
    "LOG": lambda x: 5,
    "POW": lambda x, y: 7.5 * abs(y * np.log(abs(x))),
    "SIGMOID": lambda x: 2 * (1 + abs(x)),
    "SIN": lambda x: x,
    "TANH": lambda x: 8 * abs(x),
}


@dataclass(frozen=True)
class ErrorBounds:
    """For result number `position` of an operator, whose operands' errors may move it by `carried`."""

    operator: Operator
    position: int
    compliance: Compliance
    carried: Bound = 0

    def tolerance(self) -> Tolerance:
        modes: dict[str, Callable[[], Tolerance]] = {
            "ULP": self._ulp,
            "ABS_ERROR": self._abs_error,
            "PRECOMPUTED": self._power,
            "REDUCE_PRODUCT": self._product,
            "RELATIVE": self._relative,
            "MAX_RELATIVE": self._relative,
            "DOT_PRODUCT": self._dot_product,
            "FP_SPECIAL": self._special,
            "RESCALE_INEXACT": self._inexact_rescale,
        }
        mode = self.compliance.mode
        if mode == "EXACT":
            return self._interval("every value must be equal, though a subnormal may be flushed to zero")
        if mode not in modes:
            raise Unsupported(f"desc.json asks for the compliance mode {mode}, which opscope does not know")
        self._expect(self._dtype.is_float != (mode == "RESCALE_INEXACT"))
        with np.errstate(all="ignore"):
            return modes[mode]()

    def growth(self) -> Bound:
        growth = (_GROWTH if self.operator.since("1.0") else _GROWTH_UNTIL_0_80).get(self.operator.name)
        return growth(*self._operands()) if growth else 0

    @property
    def _dtype(self) -> DType:
        return self.operator.outputs[self.position].dtype

    def _operands(self) -> list[Array]:
        return [values.astype(np.float64) for values in operand_values(self.operator)]

    def _reference(self) -> Array:
        return precise_results(self.operator)[self.position]

    def _expect(self, fits: bool) -> None:
        if not fits:
            mode, name = self.compliance.mode, self.operator.name
            raise Unreadable(f"desc.json: the compliance mode {mode} does not apply to the {self._dtype} of {name}")

    def _quoted(self, rule: str) -> str:
        return rule + (", plus what earlier operators' errors may add" if np.any(self.carried) else "")

    def _interval(self, rule: str) -> Interval:
        is_old = not self.operator.since("1.0")
        return Interval(self._quoted(rule), self._dtype, carried=self.carried, rounds_up_subnormals=is_old)

    def _within(
        self, amount: str, bound: Callable[[Array], Bound], inner_bound: Callable[[Array], Bound] | None = None
    ) -> Tolerance:
        interval = self._interval(f"{self.compliance.mode}: each value is within {amount} of the float64 result")
        return AroundReference(self._reference(), replace(interval, bound=bound, inner_bound=inner_bound))

    def _ulp(self) -> Tolerance:
        info = self.compliance.ulp_info
        amount = f"{info.ulp:g} ulp" + (f" ({info.ulp_lower:g} toward zero)" if info.ulp_lower else "")
        return self._within(amount, *(partial(_ulps, n, self._dtype) for n in (info.ulp, info.ulp_lower or info.ulp)))

    def _abs_error(self) -> Tolerance:
        info, dtype = self.compliance.abs_error_info, self._dtype
        growth = np.broadcast_to(self.growth(), self.operator.outputs[self.position].shape)
        bits = int(dtype.fraction_bits / max(info.normal_divisor, 1))
        floor = dtype.smallest_normal if self.operator.since("1.0") else 0

        def bound(reference: Array) -> Array:
            grown = fitting(growth, reference)
            size, factor = (grown, info.base_bound) if info.bound_as_magnitude else (reference, grown + info.base_bound)
            return np.asarray(np.maximum(_scaled(size, factor, floor, info.lower_bound) / 2**bits, info.max_compare))

        return self._within(f"2^-{bits} times {self.operator.name}'s bound for its operand", bound)

    def _power(self) -> Tolerance:
        """The errors of exp(y * log(x)), step by step."""
        self._expect(self.operator.name == "POW")
        (x, y), dtype = self._operands(), self._dtype
        exponent, ulp = y * np.log(x), 2 * half_ulp(dtype)
        exponent_error = ulp * _scaled(exponent, 5.5, dtype.smallest_normal, abs(0.55 * y))
        factor = exp_ulps(dtype) + 2 * abs(exponent + exponent_error)

        def bound(reference: Array) -> Array:
            inherited = abs(reference) * np.expm1(fitting(exponent_error, reference))
            total = inherited + _scaled(reference, ulp * fitting(factor, reference), dtype.smallest_normal)
            return np.where(fitting(np.broadcast_to((x == 0) | (y == 0), exponent.shape), reference), 0, total)

        return self._within("the error of exp(y * log(x))", bound)

    def _product(self) -> Tolerance:
        count = self.compliance.reduce_product_info.n
        share = np.float64(1 + half_ulp(self._dtype)) ** count - 1
        floor = self._dtype.smallest_normal if self.operator.since("1.0") else 0
        return self._within(f"{count} roundings", lambda reference: share * np.maximum(abs(reference), floor))

    def _relative(self) -> Tolerance:
        compliance, dtype = self.compliance, self._dtype
        info = compliance.relative_info if compliance.mode == "RELATIVE" else compliance.max_relative_info
        bound = max(info.max * info.scale, info.ulp_bound * max(info.max, dtype.smallest_normal) * 2 * half_ulp(dtype))
        return self._within(f"{bound:.3g}, for inputs up to {info.max:.3g},", lambda reference: bound)

    def _magnitudes(self) -> Array:
        self._expect(isinstance(self.operator, DotProduct))
        assert isinstance(self.operator, DotProduct)
        return self.operator.bounds()[self.position]

    def _dot_product(self) -> Tolerance:
        info, slack = self.compliance.dot_product_info, 2 if self.operator.since("1.0") else 1
        count = info.ksb or info.ks
        largest = info.abs_bound or slack * count
        variance = np.inf if np.any(self.carried) else info.variance_error_bound or slack**2 * 0.4 * count
        rule = f"DOT_PRODUCT: each value is within {largest:g} half-ulps of the sum of its terms' magnitudes"
        if np.isfinite(variance):
            rule += f", and the mean square of these errors is at most {variance:.3g}"
        # Only data sets 3 to 5 are balanced around zero, so only their errors must be.
        drift = 10 * variance if 3 <= info.s <= 5 else np.inf
        return DotProductErrors(
            self._quoted(rule),
            self._reference(),
            self._dtype,
            self._magnitudes(),
            largest,
            variance,
            drift,
            self.carried,
        )

    def _special(self) -> Tolerance:
        return SameKind(self._reference(), np.isnan(self._magnitudes()) & self.operator.since("1.0"))

    def _inexact_rescale(self) -> Tolerance:
        self._expect(self.operator.name == "RESCALE" and self.operator.since("1.0"))
        x, multiplier, shift, input_zp, output_zp = self._operands()
        dtype, attributes = self._dtype, self.operator.bound
        if attributes.get("input_unsigned"):
            x, input_zp = (values % 2 ** self.operator.arguments[0].dtype.bits for values in (x, input_zp))
        low, high = dtype.min, dtype.max
        if is_unsigned := bool(attributes.get("output_unsigned")):
            output_zp, low, high = output_zp % 2**dtype.bits, 0, 2**dtype.bits - 1
        scaled = ((x - input_zp) * multiplier * 2**-shift).reshape(x.shape)
        result = scaled + output_zp.item()
        bound = 0.5 + (3 * abs(scaled) + abs(result)) * half_ulp(FLOAT32)
        # Saturation takes the part of the allowance that lies beyond the type's limits.
        held = np.clip(result, low, high)
        return NearbyInteger(held, np.maximum(bound - abs(result - held), 0), dtype, is_unsigned)


def _ulps(count: float, dtype: DType, reference: Array) -> Array:
    binade = np.maximum(np.ldexp(0.5, np.frexp(reference)[1]), dtype.smallest_normal)
    return np.where(np.isfinite(reference) & (reference != 0), count * binade * 2 * half_ulp(dtype), 0)


def _scaled(size: Array, factor: Bound, floor: float, least: Bound = 0) -> Array:
    """|size| * factor, with a floor under the size and one under the product. An endless factor leaves 0 as it is."""
    product = np.maximum(np.maximum(abs(size), floor) * factor, least)
    return np.where(np.isfinite(factor) | (size != 0), product, 0)
