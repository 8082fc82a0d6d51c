"""How much error honest arithmetic makes in one step, as a standard deviation."""

from collections.abc import Sequence
from math import prod

import numpy as np

from opscope_engine.ir.dtypes import FLOAT32, FLOAT64, Array, DType, TensorType
from opscope_engine.tape import Step, Tape
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.elementwise import Elementwise
from opscope_engine.tape.roles import Role

# Relative errors, in units of half an ulp of 1.
_ONE_ROUNDING = 0.42
_TWO_ROUNDINGS = 0.6  # the reference's and the backend's, which are independent
_MATHS_LIBRARY = 3.0
# An integer that its suite lets be off by one is so in about one case of eight.
OFF_BY_ONE = 0.35

_ARITHMETIC = (p.add, p.subtract, p.multiply, p.divide)


def may_cancel(steps: Sequence[Step]) -> bool:
    """Whether these steps, which round, add rounded terms. The error may then be large beside the result."""
    adds = any(step.primitive in (p.add, p.subtract) for step in steps)
    return any(p.is_sum(step.primitive) for step in steps) or (adds and len(steps) > 1)


def rounds_float(step: Step) -> bool:
    """A cast from float64 only ends a formula whose own steps count."""
    dtype, primitive = step.types.result.dtype, step.primitive
    if primitive is None or not dtype.is_float:
        return False
    if isinstance(primitive, p.Cast):
        source = step.types.operands[0].dtype
        return source.is_float and source is not FLOAT64 and source.fraction_bits > dtype.fraction_bits
    return primitive in _ARITHMETIC or not primitive.is_exact or p.is_sum(step.primitive)


def rounds_to_integer(step: Step) -> bool:
    takes_float = any(operand.dtype.is_float for operand in step.types.operands)
    divides = isinstance(step.primitive, p.Rescale) or step.primitive in (p.divide, p.shift_right)
    return step.types.result.dtype.is_integer and (divides or (takes_float and isinstance(step.primitive, p.Cast)))


def working_type(step: Step, ports: Sequence[DType]) -> DType:
    """The type that a backend does a step in. Lowerings use float64 where a backend uses its operator's own type."""
    dtype = step.types.result.dtype
    return dtype if dtype is not FLOAT64 else next((port for port in ports if port.is_float), FLOAT32)


def float_noise(tape: Tape, step: Step, dtype: DType, operands: Sequence[Array], result: Array) -> Array:
    """For each element of the result of a step that is done in `dtype`."""
    primitive, size = step.primitive, np.abs(result)
    if p.is_sum(step.primitive):
        spread = _ONE_ROUNDING * _partial_sums(tape, step, operands, result)
    elif isinstance(primitive, p.Reduce):
        spread = _TWO_ROUNDINGS * np.sqrt(operands[0].shape[-1]) * size
    else:
        is_library = isinstance(primitive, Elementwise) and not primitive.is_exact
        spread = (_MATHS_LIBRARY if is_library else _TWO_ROUNDINGS) * size
    floor = np.where(spread > 0, _TWO_ROUNDINGS * dtype.smallest_normal, 0)
    return np.nan_to_num(np.maximum(spread, floor) * 2.0 ** (-1 - dtype.fraction_bits), nan=0, posinf=0)


def _partial_sums(tape: Tape, step: Step, operands: Sequence[Array], result: Array) -> Array:
    """The root of the summed squares of every value that a sum rounds, in the worst usual order: term by term.

    After k of n terms a sum has wandered by k/n of the terms' squares, and has come k/n of its way to the result.
    """
    primitive = step.primitive
    assert primitive
    types = p.Types(TensorType(FLOAT64, result.shape), step.types.operands)
    squares = primitive.numpy(types, *(np.square(operand, dtype=np.float64) for operand in operands))
    if isinstance(primitive, p.Conv):
        terms = prod(operands[1].shape[1:])
    else:
        terms = prod(a.kernel for a in primitive.window) if isinstance(primitive, p.Pool) else operands[0].shape[-1]
    rounded = np.square(result, dtype=np.float64) / 3 + np.abs(squares) / 2 + _bias_squares(tape, step)
    return np.asarray(np.sqrt(terms * rounded + np.abs(squares)))


def _bias_squares(tape: Tape, step: Step) -> Array | float:
    """Many backends start a sum from the bias."""
    for role, bias in step.owner.roles if step.owner else ():
        if role is Role.BIAS and bias.shape == step.types.result.shape[-1:]:
            return np.square(tape.evaluate(bias), dtype=np.float64)
    return 0.0
