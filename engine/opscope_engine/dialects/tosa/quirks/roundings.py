"""Quirks in where the roundings of a float computation fall, for the cases where that decides the verdict.

0.60 allows a result an error of 0.001, and so does 0.80 where the data is bfloat16. That is less than one rounding
of a float16 sum, or of a float32 sum of large terms, so there each rounding has to fall where Arm's did.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import floor, prod

import numpy as np

from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.dialects.tosa.convolution import Conv2d, Conv3d, Convolution, DepthwiseConv2d, TransposeConv2d
from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.dialects.tosa.fourier import MOST_DIRECT_PIXELS, Fourier
from opscope_engine.dialects.tosa.matrices import FullyConnected, Matmul
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.dialects.tosa.pooling import AvgPool2d
from opscope_engine.dialects.tosa.quirks.ordered_sums import flatten_terms, sum_as_matrix_product, sum_onto
from opscope_engine.dialects.tosa.resize import Resize
from opscope_engine.ir.dtypes import BFLOAT16, FLOAT32, Array, DType
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Deviation
from opscope_engine.tape.formulas.pooling import sum_pool
from opscope_engine.tape.formulas.resize import Sampling
from opscope_engine.tape.primitives import Combine
from opscope_engine.tape.roles import Role

# Summing in order holds every term in memory at once, and takes a step for each term of a sum.
_MOST_TERMS = 4096
_MOST_TERMS_IN_ALL = 1 << 24


@tosa.quirk("matrix-product-order", "rounds after each addition, in the order of Eigen's matrix product")
def matrix_product_order(operator: TosaOperator) -> Deviation | None:
    if not isinstance(operator, Conv2d | FullyConnected | Matmul) or not _follows_order(operator):
        return None
    if isinstance(operator, Conv2d):
        return Deviation(lower=lambda conv, t: conv.add_bias(conv.sum_of_products(_sum_as_image_matrix)))
    add_up = partial(_sum_as_matrices, columns=operator.outputs[0].shape[-1])
    if isinstance(operator, FullyConnected):
        return Deviation(lower=lambda dense, t: dense.add_bias(dense.sum_of_products(add_up)))
    return Deviation(lower=lambda matmul, t: matmul.sum_of_products(add_up).cast(matmul.accumulator))


@tosa.quirk("running-sum", "rounds after each addition, in the order of its weights")
def running_sum(operator: TosaOperator) -> Deviation | None:
    if not _is_convolution_by_loops(operator) or not operator.since("0.80"):
        return None

    def lower(conv: Convolution, t: Tape) -> Value:
        return conv.add_bias(conv.sum_of_products(lambda products: p.sum_in_order(_terms_of(conv, products))))

    return Deviation(lower=lower)


@tosa.quirk("bias-first", "starts from the bias instead of adding it last, and rounds after each addition")
def bias_first(operator: TosaOperator) -> Deviation | None:
    if not _is_convolution_by_loops(operator) or operator.since("0.80"):
        return None

    def lower(conv: Convolution, t: Tape) -> Value:
        bias = conv.bias.playing(Role.BIAS)
        return conv.sum_of_products(lambda products: sum_onto(bias, _terms_of(conv, products))).cast(conv.output.dtype)

    return Deviation(lower=lower)


@tosa.quirk("running-average", "rounds after each addition, row by row or, in 0.60, column by column")
def running_average(operator: TosaOperator) -> Deviation | None:
    if not isinstance(operator, AvgPool2d) or not _follows_order(operator):
        return None

    def add_up(cells: Value) -> Value:
        return p.sum_in_order(flatten_terms(cells, 2, first_fastest=not operator.since("0.80")))

    def lower(pool: AvgPool2d, t: Tape) -> Value:
        total, count = sum_pool(pool.input.cast(t.role(Role.ACCUMULATOR, pool.accumulator)), pool.window, add_up)
        return (total / count.cast(total.dtype)).cast(pool.output.dtype)

    return Deviation(lower=lower)


@tosa.quirk("float32-angles", "holds angles of many turns in float32, and rounds after each addition")
def float32_angles(operator: TosaOperator) -> Deviation | None:
    if not isinstance(operator, Fourier) or not _is_judged_by_stored_bits(operator):
        return None
    (_, height, width), parts = operator.input_real.shape, len(operator.arguments)
    if height * width > MOST_DIRECT_PIXELS:
        return None

    def add_up(products: Value) -> Value:
        pixels = products.reshape((*products.shape[:3], height * width, parts))
        return p.sum_in_order(p.Reduce(Combine.SUM)(pixels).cast(FLOAT32))

    def lower(fourier: Fourier, t: Tape) -> list[Value]:
        def angles(row: int) -> Array:
            vertical, horizontal = fourier.turns(row)
            return p.round_float(fourier.full_turn * (vertical / height + horizontal / width), FLOAT32)

        return fourier.sum_over_image(angles, add_up if _follows_order(fourier) else None)

    return Deviation(lower=lower)


@tosa.quirk("float-coordinates", "takes each coordinate from a rounded quotient instead of from integers")
def float_coordinates(operator: TosaOperator) -> Deviation | None:
    if not isinstance(operator, Resize) or not _is_judged_by_stored_bits(operator):
        return None
    return Deviation(
        roles={Role.COORDINATES: lambda exact: _RoundedSampling(**vars(exact), dtype=operator.input.dtype)}
    )


@tosa.quirk("narrow-interpolation", "rounds each product and each sum to its 16-bit type")
def narrow_interpolation(operator: TosaOperator) -> Deviation | None:
    if not isinstance(operator, Resize) or not _is_judged_by_stored_bits(operator):
        return None
    if operator.mode != "BILINEAR" or operator.output.dtype is FLOAT32:
        return None

    def lower(resize: Resize, t: Tape) -> Value | Sequence[Value]:
        # A mistake may have changed the mode.
        return resize.weigh_corners(resize.input) if resize.mode == "BILINEAR" else resize.lower(t)

    return Deviation(lower=lower)


def _is_judged_by_stored_bits(operator: TosaOperator) -> bool:
    data = operator.arguments[0]
    has_no_mode = operator.version == "0.60" or (operator.version == "0.80" and data.dtype is BFLOAT16)
    return has_no_mode and data.dtype.is_float and not data.tape.precise


def _follows_order(operator: DotProduct) -> bool:
    if not _is_judged_by_stored_bits(operator):
        return False
    return operator.terms <= _MOST_TERMS and operator.terms * prod(operator.outputs[0].shape) <= _MOST_TERMS_IN_ALL


def _is_convolution_by_loops(operator: TosaOperator) -> bool:
    return isinstance(operator, Conv3d | DepthwiseConv2d | TransposeConv2d) and _follows_order(operator)


def _terms_of(conv: Convolution, products: Value) -> Value:
    """Each result's products along one axis. Only CONV3D adds up float16 products in float16."""
    return flatten_terms(products if isinstance(conv, Conv3d) else products.cast(FLOAT32), conv.weight.rank - 1)


def _sum_as_image_matrix(products: Value) -> Value:
    """One matrix product, whose rows and terms both count their first axis fastest."""
    *pixels, channels = products.shape[:4]
    rows = np.arange(prod(pixels)).reshape((*pixels, 1), order="F")
    return sum_as_matrix_product(flatten_terms(products, 3, first_fastest=True), rows, np.arange(channels))


def _sum_as_matrices(products: Value, columns: int) -> Value:
    _, rows, columns_of_all = products.shape[:3]
    places = np.arange(rows)[:, None], np.arange(columns_of_all) % columns
    return sum_as_matrix_product(flatten_terms(products, 2), *places)


@dataclass(frozen=True)
class _RoundedSampling(Sampling):
    """Coordinates that are float32 quotients, whose fractions are held in `dtype`."""

    dtype: DType = FLOAT32

    @property
    def coordinates(self) -> list[Fraction]:
        quotients = np.array(super().coordinates, np.float32)
        fractions = p.round_float(quotients - np.floor(quotients), self.dtype)
        return [floor(whole) + Fraction(part) for whole, part in zip(quotients, fractions.tolist(), strict=True)]
