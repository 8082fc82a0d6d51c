"""Where the largest elements are."""

import numpy as np

from opscope_engine.ir.dtypes import INT64, Array, Mask, TensorType
from opscope_engine.tape.primitives.base import Primitive, Types
from opscope_engine.tape.primitives.wires import Circuit, Wire


class Largest(Primitive, frozen=True):
    """The indices of the `count` largest elements along the last axis, largest first.

    Elements are compared as float64, a NaN counts as infinity, and of equal elements the earlier comes first.
    """

    count: int

    def result(self, *operands: TensorType) -> TensorType:
        return TensorType(INT64, (*operands[0].shape[:-1], self.count))

    def numpy(self, types: Types, *operands: Array) -> Array:
        x = operands[0].astype(np.float64)
        return np.argsort(-np.where(np.isnan(x), np.inf, x), kind="stable")[..., : self.count]

    def onnx(self, g: Circuit, types: Types, *operands: Wire) -> Wire:
        x = g.cast(operands[0], np.float64)
        indices = g("TopK", g.where(g("IsNaN", x), np.inf, x), [self.count], gives=np.int64)
        # TopK gives the values first, and a circuit's node has one result.
        g.nodes[-1] = g.nodes[-1]._replace(outputs=(f"{indices.name}_values", indices.name))
        return indices

    def sources(self, types: Types, wanted: Mask, *operands: Array) -> list[Mask]:
        return [np.broadcast_to(wanted.any(axis=-1, keepdims=True), operands[0].shape)]
