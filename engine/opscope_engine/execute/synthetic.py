"""Seeded stand-ins for the inputs that a file lacks."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import Array, TensorType
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.tape import NotKnown, Value
from opscope_engine.tape.primitives import round_float

# Small enough that sums and products of a few values neither overflow nor drown in rounding.
_FLOAT_RANGE = (-2.0, 2.0)
_INTEGER_RANGE = (-32768, 65535)


def synthesize(lowering: Lowering, seed: int, ranges: Mapping[str, Range]) -> dict[str, Array]:
    """Values for each input of unknown value, within the file's range for it and what its operators suggest."""
    lowering.tape.enforce_limits(range(len(lowering.tape.steps)))
    inputs = {}
    for number, name in enumerate(lowering.graph.entry.inputs):
        bound_value = lowering.tensors.get(name)
        if bound_value and not bound_value.value.is_known and min(bound_value.value.shape, default=0) >= 0:
            limits.NESTING.enforce(bound_value.value.rank, f"the rank of {name}")
            random = np.random.default_rng([seed, number])
            inputs[name] = _made_up(lowering, bound_value.value, ranges.get(name), random)
    return inputs


def _made_up(lowering: Lowering, value: Value, given: Range | None, random: Random) -> Array:
    bounds = given or (_FLOAT_RANGE if value.dtype.is_float else _INTEGER_RANGE)
    for operator in lowering.operator_at.values() if not lowering.findings else ():
        for argument in operator.arguments:
            if argument.tape is value.tape and argument.index == value.index:
                with suppress(NotKnown):
                    suggestion = operator.suggest(argument, random)
                    if isinstance(suggestion, np.ndarray):
                        return suggestion.astype(value.dtype.storage)
                    if suggestion:
                        overlap = (max(bounds[0], suggestion[0]), min(bounds[1], suggestion[1]))
                        bounds = overlap if overlap[0] <= overlap[1] else suggestion
    return _uniform(value.type, bounds, random)


def _uniform(type: TensorType, bounds: Range, random: Random) -> Array:
    dtype = type.dtype
    low, high = (min(max(bound, dtype.min), dtype.max) for bound in sorted(bounds))
    if dtype.is_float:
        share = random.random(type.shape)
        return round_float(low * (1 - share) + high * share, dtype).astype(dtype.storage)
    return np.asarray(random.integers(int(low), int(high), type.shape, endpoint=True), dtype.storage)
