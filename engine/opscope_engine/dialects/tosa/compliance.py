"""Compliance modes, as a test's desc.json names them and as each operator calls for them."""

from msgspec import Struct, field

from opscope_engine.ir.dtypes import FLOAT32, DType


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


def within_ulps(ulps: float, *, toward_zero: float = 0) -> Compliance:
    return Compliance("ULP", UlpInfo(ulps, toward_zero))


def within_abs_error(info: AbsErrorInfo) -> Compliance:
    return Compliance("ABS_ERROR", abs_error_info=info)


def exp_ulps(dtype: DType) -> int:
    """The error that 1.0 allows an exponential near zero, on which TANH's and POW's build."""
    return 3 if dtype is FLOAT32 else 1
