"""Sums as a narrow accumulator makes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.suspect import is_sum
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.layout import stack
from opscope_engine.tape.primitives.narrowing import narrow
from opscope_engine.tape.primitives.reduction import taps


def summed_in(dtype: DType, products: DType, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    """Adds the terms from first to last, and rounds each partial sum."""
    x = operands[0]
    if not (is_sum(primitive) and x.dtype.is_float):
        return None
    if isinstance(primitive, p.Conv):
        return ConvInOrder(primitive.window, primitive.groups, primitive.dtype, dtype, products)(*operands)
    if isinstance(primitive, p.Pool):
        terms = [x[(slice(None), *cells)] for cells in taps(primitive.window)]
        x = stack(terms, x.rank)
    return RoundedSum(p.Combine.SUM, dtype)(x)


def _added_in_order(terms: Iterable[Array], dtype: DType) -> Array:
    total = np.zeros((), np.float64)
    for term in terms:
        total = (total + term).astype(dtype.float_format).astype(np.float64)
    return total


@dataclass(frozen=True)
class RoundedSum(p.Reduce):
    """For NumPy only."""

    accumulator: DType

    def numpy(self, types: p.Types, *operands: Array) -> Array:
        return narrow(_added_in_order(np.moveaxis(operands[0], -1, 0), self.accumulator), types.result.dtype)


@dataclass(frozen=True)
class ConvInOrder(p.Conv):
    """For NumPy only, and for floats, which have no zero points."""

    accumulator: DType
    products: DType

    def numpy(self, types: p.Types, *operands: Array) -> Array:
        x, weight = (operand.astype(np.float64) for operand in operands[:2])
        depth, cells = weight.shape[-1], taps(self.window)
        x, weight = x.reshape(*x.shape[:-1], self.groups, 1, depth), weight.reshape(self.groups, -1, len(cells), depth)
        terms = (
            (x[(slice(None), *under)][..., channel] * weight[..., tap, channel]).astype(self.products.float_format)
            for tap, under in enumerate(cells)
            for channel in range(depth)
        )
        total = _added_in_order((term.astype(np.float64) for term in terms), self.accumulator)
        return narrow(total.reshape(types.result.shape), types.result.dtype)
