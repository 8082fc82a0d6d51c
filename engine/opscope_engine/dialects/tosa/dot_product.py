"""What TOSA's accuracy rule needs to know of an operator whose results are sums of products."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import ceil, prod, sqrt

import numpy as np

from opscope_engine.dialects.tosa.compliance import Compliance, DotProductInfo
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.dtypes import FLOAT8_E8M0, FLOAT32, Array, DType
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rerun import operand_values, precise_results
from opscope_engine.tape import Value

# The statistics of a dot product's errors say little about fewer results than this.
_STATISTICAL_SAMPLE = 1000


class DotProduct(TosaOperator, ABC):
    @property
    def bounded_globally(self) -> tuple[str, ...]:
        """The operands that count at their largest magnitude throughout, unless the attribute local_bound is set."""
        return ()

    @property
    def factors(self) -> tuple[Argument, ...]:
        """The operands whose elements are multiplied or added up."""
        return (self.arguments[0],)

    @property
    @abstractmethod
    def terms(self) -> int:
        """How many products each result adds up."""

    @property
    def accumulator(self) -> DType:
        return self.dtype_of("acc")

    @property
    def extra_multiplies(self) -> bool:
        """Whether terms that are zero by their position, such as padding, are multiplied all the same.

        It matters only beside an infinity or a NaN. TOSA 1.0 allows either way, and bounds errors with them.
        """
        return bool(self.bound.get("extra_multiplies"))

    def float_compliance(self) -> Compliance:
        count = self.roundings()
        largest, variance = count, 0.4 * count
        if self.since("1.0"):
            # A float32 product may be pieced together from three bfloat16 ones.
            largest, variance = (6 if all(x.dtype is FLOAT32 for x in self.factors) else 2) * count, 1.6 * count
        if self.since("1.1") and self.accumulator is FLOAT32 and all(x.dtype.bits <= 8 for x in self.factors):
            # Up to 64 narrow products may be added up with ten bits less.
            largest, variance = 2 * max(count, min(count, 64) << 10), 1.6 * max(count, min(count, 64) << 20)
        if prod(self.outputs[0].shape) < _STATISTICAL_SAMPLE:
            variance = np.inf
        info = DotProductInfo(ksb=count, abs_bound=largest, variance_error_bound=variance)
        return Compliance("DOT_PRODUCT", dot_product_info=info)

    def magnitudes(self, operands: Sequence[Array]) -> list[Array]:
        """The results in float64 for operands that are not negative, with no term cancelling another."""
        return precise_results(self, operands, extra_multiplies=self.since("1.0"))

    def bounds(self) -> list[Array]:
        """The magnitudes by which errors are measured."""
        given = dict(zip((argument.slot for argument in self.arguments), operand_values(self), strict=True))
        operands = []
        for argument in self.arguments:
            values = np.abs(given[argument.slot])
            if (scales := given.get(f"{argument.slot}_scale")) is not None:
                # Block-scaled values count as the real numbers that they stand for, and their scales then as 1.
                real = values * np.repeat(scales.astype(np.float64), BLOCK_SIZE, axis=-1)
                values = np.maximum(real, FLOAT32.smallest_normal)
            elif argument.dtype is FLOAT8_E8M0:
                values = np.ones_like(values)
            elif self.since("1.0") and argument.dtype.is_float and not self.is_zero_point(argument):
                values = np.maximum(values, argument.dtype.smallest_normal)
            if argument.slot in self.bounded_globally and not self.bound.get("local_bound"):
                values = np.broadcast_to(values.max(), values.shape)
            operands.append(values)
        return self.magnitudes(operands)

    def roundings(self) -> int:
        """How many roundings to the output's type a result may have met. A wider accumulator makes them fewer."""
        spare_bits = self.accumulator.fraction_bits - self.outputs[0].dtype.fraction_bits
        bias = self.bound.get("bias")
        has_bias = bias is not None and bool(bias.tape.evaluate(bias).any())
        return ceil(self.terms / sqrt(2**spare_bits)) + int(has_bias)


def has_special_values(value: Value) -> bool:
    """Only chooses between two forms that TOSA both allows, so the tape still holds for other inputs."""
    return value.dtype.is_float and value.is_known and not np.isfinite(value.tape.evaluate(value)).all()
