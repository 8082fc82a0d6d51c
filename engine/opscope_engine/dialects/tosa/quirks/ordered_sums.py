"""Ways to add up floats one rounding at a time."""

from functools import reduce
from math import prod

from opscope_engine.ir.dtypes import BOOL, FLOAT32, Array
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p


def flatten_terms(terms: Value, axes: int, *, first_fastest: bool = False) -> Value:
    """Makes one axis of the last few."""
    kept = terms.rank - axes
    if first_fastest:
        terms = terms.transpose((*range(kept), *reversed(range(kept, terms.rank))))
    return terms.reshape((*terms.shape[:kept], prod(terms.shape[kept:])))


def sum_onto(start: Value, terms: Value) -> Value:
    """Adds the terms along the last axis to `start`, one by one."""
    start = start.cast(terms.dtype).reshape((*start.shape, 1)).broadcast_to((*terms.shape[:-1], 1))
    return p.sum_in_order(p.Concat(terms.rank - 1)(start, terms))


def sum_as_matrix_product(terms: Value, rows: Array, columns: Array) -> Value:
    """Adds up the last axis as Eigen 3.4 does on SSE2. `rows` and `columns` place each sum in its matrix.

    Eigen works on two vectors of rows by four columns at a time, in order. Beside whole groups of columns, one
    vector of rows that is left over is summed in two interleaved chains, and rows beyond that in four. Long sums for
    a single column go in blocks.
    """
    if columns.max() == 0 and terms.shape[-1] >= 128:
        blocks = [p.sum_in_order(_pick(terms, slice(at, at + 16))) for at in range(0, terms.shape[-1], 16)]
        return reduce(p.add, blocks)
    vector, row_count = 4 if terms.dtype is FLOAT32 else 1, int(rows.max()) + 1
    is_grouped = columns < (columns.max() + 1) // 4 * 4
    total = p.sum_in_order(terms)
    for height, chains, stride in ((2 * vector, 2, 8), (vector, 4, 4)):
        is_left_over = is_grouped & (rows >= row_count // height * height)
        if is_left_over.any() and terms.shape[-1] >= stride:
            total = p.where(terms.tape.constant(is_left_over, BOOL), _sum_in_chains(terms, chains, stride), total)
    return total


def _sum_in_chains(terms: Value, chains: int, stride: int) -> Value:
    end = terms.shape[-1] // stride * stride
    sums = [p.sum_in_order(_pick(terms, slice(chain, end, chains))) for chain in range(chains)]
    while len(sums) > 1:
        sums = [first + second for first, second in zip(sums[0::2], sums[1::2], strict=True)]
    return sum_onto(sums[0], _pick(terms, slice(end, None))) if end < terms.shape[-1] else sums[0]


def _pick(terms: Value, part: slice) -> Value:
    return terms[(*(slice(None),) * (terms.rank - 1), part)]
