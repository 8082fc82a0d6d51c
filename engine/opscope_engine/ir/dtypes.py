"""Element types, and how their values are held."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]
Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class DType:
    """An element type.

    Files and users see values in `storage`, the narrowest plain NumPy type that holds them. Both engines compute
    in `carrier`, one of the few types for which onnxruntime has every kernel, and narrow explicitly.
    A float's `float_format` is the NumPy or ml_dtypes type with its bit pattern.
    """

    name: str
    bits: int
    storage: type[np.generic]
    carrier: type[np.generic]
    float_format: Any = None

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def is_float(self) -> bool:
        return self.float_format is not None

    @cached_property
    def is_integer(self) -> bool:
        return issubclass(self.storage, np.integer)

    @cached_property
    def is_signed(self) -> bool:
        """Whether it is a signed integer."""
        return issubclass(self.storage, np.signedinteger)

    @cached_property
    def has_sign(self) -> bool:
        return bool(self.min < 0)

    @cached_property
    def has_infinity(self) -> bool:
        return self.is_float and bool(np.isinf(self.from_codes(self.to_codes(np.array(np.inf)))))

    @cached_property
    def has_nan(self) -> bool:
        return self.is_float and bool(np.isnan(self.from_codes(self.to_codes(np.array(np.nan)))))

    @cached_property
    def fills_storage(self) -> bool:
        return self.bits == 1 or self.bits == 8 * np.dtype(self.storage).itemsize

    @cached_property
    def fills_carrier(self) -> bool:
        return self.bits == 1 or self.bits == 8 * np.dtype(self.carrier).itemsize

    @cached_property
    def min(self) -> Any:
        """The lowest finite value."""
        if self.is_float:
            return float(ml_dtypes.finfo(self.float_format).min)
        return -(1 << (self.bits - 1)) if self.is_signed else 0

    @cached_property
    def max(self) -> Any:
        """The highest finite value."""
        if self.is_float:
            return float(ml_dtypes.finfo(self.float_format).max)
        return (1 << (self.bits - 1 if self.is_signed else self.bits)) - 1

    @cached_property
    def fraction_bits(self) -> int:
        return int(ml_dtypes.finfo(self.float_format).nmant)

    @cached_property
    def smallest_normal(self) -> float:
        return float(ml_dtypes.finfo(self.float_format).smallest_normal)

    def to_codes(self, values: Array) -> Array:
        """A float's bit patterns, each in the low bits of an unsigned integer."""
        with np.errstate(all="ignore"):
            narrow = np.asarray(values).astype(self.float_format)
        return narrow.view(f"u{narrow.itemsize}")

    def from_codes(self, codes: Array) -> Array:
        return np.asarray(codes.view(self.float_format), self.storage)


class FixedPoint(DType):
    """A two's complement fraction from -2 to just under 2. It counts as a float that has one binade."""

    is_float = True
    min = -2.0
    smallest_normal = 1.0

    @cached_property
    def fraction_bits(self) -> int:
        return self.bits - 2

    @cached_property
    def max(self) -> float:
        return 2 - 2.0**-self.fraction_bits

    def to_codes(self, values: Array) -> Array:
        steps = np.rint(np.clip(np.nan_to_num(values), self.min, self.max) * 2**self.fraction_bits)
        return np.asarray(steps).astype(f"i{self.bits // 8}").view(f"u{self.bits // 8}")

    def from_codes(self, codes: Array) -> Array:
        return np.asarray(codes.view(f"i{self.bits // 8}") / 2**self.fraction_bits, self.storage)


BOOL = DType("bool", 1, np.bool_, np.bool_)
INT4 = DType("int4", 4, np.int8, np.int32)
INT8 = DType("int8", 8, np.int8, np.int32)
INT16 = DType("int16", 16, np.int16, np.int32)
INT32 = DType("int32", 32, np.int32, np.int32)
INT48 = DType("int48", 48, np.int64, np.int64)
INT64 = DType("int64", 64, np.int64, np.int64)
UINT4 = DType("uint4", 4, np.uint8, np.int32)
UINT8 = DType("uint8", 8, np.uint8, np.int32)
UINT16 = DType("uint16", 16, np.uint16, np.int32)
UINT32 = DType("uint32", 32, np.uint32, np.int64)
UINT64 = DType("uint64", 64, np.uint64, np.uint64)
FLOAT4_E2M1 = DType("fp4e2m1", 4, np.float32, np.float32, ml_dtypes.float4_e2m1fn)
FLOAT6_E2M3 = DType("fp6e2m3", 6, np.float32, np.float32, ml_dtypes.float6_e2m3fn)
FLOAT6_E3M2 = DType("fp6e3m2", 6, np.float32, np.float32, ml_dtypes.float6_e3m2fn)
FLOAT8_E8M0 = DType("fp8ue8m0", 8, np.float32, np.float32, ml_dtypes.float8_e8m0fnu)
MXINT8 = FixedPoint("mxint8", 8, np.float32, np.float32)
FLOAT8_E4M3 = DType("fp8e4m3", 8, np.float32, np.float32, ml_dtypes.float8_e4m3fn)
FLOAT8_E5M2 = DType("fp8e5m2", 8, np.float32, np.float32, ml_dtypes.float8_e5m2)
BFLOAT16 = DType("bfloat16", 16, np.float32, np.float32, ml_dtypes.bfloat16)
FLOAT16 = DType("float16", 16, np.float16, np.float32, np.float16)
FLOAT32 = DType("float32", 32, np.float32, np.float32, np.float32)
FLOAT64 = DType("float64", 64, np.float64, np.float64, np.float64)


class TensorType(NamedTuple):
    dtype: DType
    shape: Shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)
