"""Compliance modes: the one that a test's desc.json names, or else the one that its operator calls for."""

from math import pi
from typing import Any

import numpy as np
from msgspec import Struct, field

from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.ir.dtypes import BFLOAT16, FLOAT32, DType
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.rerun import operand_values

# The statistics of a dot product's errors say little about fewer results than this.
_STATISTICAL_SAMPLE = 1000
_ULPS = {
    "ADD": 0.5,
    "SUB": 0.5,
    "MUL": 0.5,
    "CAST": 0.5,
    "CEIL": 0.5,
    "FLOOR": 0.5,
    "RECIPROCAL": 1,
    "RSQRT": 2,
    "ERF": 5,
}


class UlpInfo(Struct):
    ulp: float = 0
    ulp_lower: float = 0


class AbsErrorInfo(Struct):
    base_bound: float = 0
    lower_bound: float = 0
    normal_divisor: float = 1
    bound_as_magnitude: bool = False
    max_compare: float = 0


class DotProductInfo(Struct):
    """`s` numbers the data set. 0.80 has `ks` for `ksb`, and no limits of its own."""

    s: int = 0
    ks: int = 0
    ksb: int = 0
    abs_bound: float = 0
    variance_error_bound: float = 0


class RelativeInfo(Struct):
    max: float = 0
    scale: float = 0
    ulp_bound: float = 0


class ReduceProductInfo(Struct):
    n: int = 1


class Compliance(Struct):
    """One entry of meta.compliance.tensors."""

    mode: str = "EXACT"
    ulp_info: UlpInfo = field(default_factory=UlpInfo)
    abs_error_info: AbsErrorInfo = field(default_factory=AbsErrorInfo)
    dot_product_info: DotProductInfo = field(default_factory=DotProductInfo)
    reduce_product_info: ReduceProductInfo = field(default_factory=ReduceProductInfo)
    relative_info: RelativeInfo = field(default_factory=RelativeInfo)
    max_relative_info: RelativeInfo = field(default_factory=RelativeInfo)


def called_for(operator: Operator) -> Compliance:
    """What Arm's generator would write for a test of this operator, as far as that does not depend on a data set."""
    name, dtype, is_current = operator.name, operator.outputs[0].dtype, operator.since("1.0")
    if not dtype.is_float:
        is_inexact = operator.node.attributes.get("rounding_mode") == "INEXACT_ROUND"
        return Compliance("RESCALE_INEXACT" if is_inexact else "EXACT")
    if isinstance(operator, DotProduct):
        return Compliance("DOT_PRODUCT", dot_product_info=_dot_product_info(operator))
    if name == "REDUCE_PRODUCT":
        count = operator.arguments[0].shape[operator.bound["axis"]]
        return Compliance(name, reduce_product_info=ReduceProductInfo(count))
    if name == "RESIZE":
        image = np.abs(operand_values(operator)[0])
        largest = float(image.max(initial=0, where=np.isfinite(image)))
        return Compliance("RELATIVE", relative_info=RelativeInfo(largest, 0.006, 20 if is_current else 0))
    if name == "POW" and is_current:
        return Compliance("PRECOMPUTED")
    if name in (infos := _abs_error_infos(dtype, is_current)):
        return Compliance("ABS_ERROR", abs_error_info=AbsErrorInfo(**infos[name]))
    if name in ("ADD", "SUB", "MUL") and dtype is BFLOAT16:
        return Compliance("ULP", UlpInfo(1))
    if ulps := (_ULPS | {"LOG": 5}).get(name):
        return Compliance("ULP", UlpInfo(ulps, ulp_lower=1 if name == "CAST" and is_current else 0))
    return Compliance()


def exp_ulps(dtype: DType) -> int:
    """The error that 1.0 allows an exponential near zero, on which TANH's and POW's build."""
    return 3 if dtype is FLOAT32 else 1


def _abs_error_infos(dtype: DType, is_current: bool) -> dict[str, dict[str, Any]]:
    if not is_current:
        return {"EXP": {}, "POW": {}, "SIGMOID": {}, "TANH": {"lower_bound": 0.5}}
    periodic = {"bound_as_magnitude": True, "normal_divisor": 2}
    return {
        "EXP": {"base_bound": exp_ulps(dtype)},
        "LOG": {"lower_bound": 0.5},
        "SIGMOID": {},
        "TANH": {"base_bound": 4 * exp_ulps(dtype), "lower_bound": 0.5},
        "SIN": {"base_bound": 2, "max_compare": pi * dtype.smallest_normal, **periodic},
        "COS": {"base_bound": 1, **periodic},
    }


def _dot_product_info(operator: DotProduct) -> DotProductInfo:
    count = operator.roundings()
    largest, variance = count, 0.4 * count
    if operator.since("1.0"):
        # A float32 product may be pieced together from three bfloat16 ones.
        largest, variance = (6 if operator.arguments[0].dtype is FLOAT32 else 2) * count, 1.6 * count
    is_sample = np.prod(operator.outputs[0].shape) >= _STATISTICAL_SAMPLE
    return DotProductInfo(ksb=count, abs_bound=largest, variance_error_bound=variance if is_sample else np.inf)
