"""Pools. Padding is no part of any window."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from opscope_engine.dialects.nnapi.base import FLOATS, QUANT8, nnapi
from opscope_engine.dialects.nnapi.quantization import (
    activate_stored,
    fused_activation,
    is_quantized,
    same_quantization,
)
from opscope_engine.dialects.nnapi.windows import EXPLICIT, IMPLICIT, WindowOperator
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import FLOAT64, INT64
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.window import Window, WindowAxis
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.pooling import average_pool, max_pool
from opscope_engine.tape.primitives import Rounding
from opscope_engine.tape.roles import Role


class Pool(WindowOperator):
    input = Operand("N IH IW C")
    filter_w = Scalar(int, "INT32")
    filter_h = Scalar(int, "INT32")
    activation = fused_activation()
    output = Result("N OH OW C")
    forms = tuple(
        f"input {padding} stride_w stride_h filter_w filter_h activation | layout" for padding in (EXPLICIT, IMPLICIT)
    )
    types = TypeTable("T", f"{FLOATS}|{QUANT8}")

    @property
    def pool_window(self) -> Window:
        return self.window(self.input, (self.filter_h, self.filter_w))

    def shape_findings(self) -> Iterator[Finding]:
        yield from self.empty_image_findings(self.input)
        yield from same_quantization(self.input, self.output)
        yield from self.window_findings(self.pool_window, self.output, "pool")

    def pool_input(self, pool: Callable[[Value, Window], Value]) -> Value:
        """Input and output share their quantisation, so the stored values are pooled as they are."""
        t, window, dtype = self.input.tape, tuple(map(_trim, self.pool_window)), self.output.dtype
        limits.TENSOR_ELEMENTS.enforce(max(axis.positions * axis.kernel for axis in window), "the pool's window")
        result = pool(self.to_nhwc(self.input).cast(FLOAT64), window)
        if is_quantized(self.output):
            result = result.cast(INT64, t.role(Role.ROUNDING, Rounding.NEAREST_AWAY))
        return self.from_nhwc(activate_stored(result, self.output, self.activation).cast(dtype))


def _trim(axis: WindowAxis) -> WindowAxis:
    """Without the kernel cells that only ever meet padding, since a kernel may be far larger than the image."""
    before, after = (max(padding - axis.travel, 0) for padding in (axis.before, axis.after))
    return replace(axis, kernel=axis.kernel - before - after, before=axis.before - before, after=axis.after - after)


@nnapi.operator("AVERAGE_POOL_2D", "Averages each window of an image, then applies an activation.")
class AveragePool2d(Pool):
    def lower(self, t: Tape) -> Value:
        return self.pool_input(average_pool)


@nnapi.operator("MAX_POOL_2D", "Takes the largest element of each window of an image, then applies an activation.")
class MaxPool2d(Pool):
    def lower(self, t: Tape) -> Value:
        return self.pool_input(max_pool)


@nnapi.operator("L2_POOL_2D", "Takes the root mean square of each window of an image, then applies an activation.")
class L2Pool2d(Pool):
    types = TypeTable("T", FLOATS)

    def lower(self, t: Tape) -> Value:
        return self.pool_input(lambda x, window: p.sqrt(average_pool(x * x, window)))
