"""The steps that one operator recorded, and their values at chosen offsets."""

from collections.abc import Collection, Iterable

import numpy as np

from opscope_engine.execute.runtimes.execution import Execution
from opscope_engine.explain.trace.index_maps import coordinates, moves, terms
from opscope_engine.ir.dtypes import Array, TensorType
from opscope_engine.ir.window import WindowAxis
from opscope_engine.tape import Invocation, Step, Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Types
from opscope_engine.tape.primitives.base import Pointwise

# Up to this many elements, computing an operator's steps whole is quicker than picking from them.
FEW_ELEMENTS = 200_000
# Picking recurses, and in a long chain of steps, such as a recurrent network's, it needs nearly every element anyway.
_MOST_STEPS_TO_PICK_FROM = 200


class OperatorSteps:
    """The steps of one operator. A run keeps only operands and results, so what lies between is computed again."""

    def __init__(self, tape: Tape, owner: Invocation | None, execution: Execution | None = None) -> None:
        self.tape, self.steps, self.owner = tape, tape.steps, owner
        self._whole = dict(execution.values) if execution else {}
        self._picked: dict[tuple[int, bytes], Array] = {}
        sizes = [step.types.result.size for step in self.steps if step.owner is owner and step.primitive]
        self._is_sparse = sum(sizes) > FEW_ELEMENTS and len(sizes) <= _MOST_STEPS_TO_PICK_FROM

    def is_own(self, index: int) -> bool:
        return self.steps[index].primitive is not None and self.steps[index].owner is self.owner

    def upstream(self, indices: Iterable[int], known: Collection[int] = ()) -> set[int]:
        """These steps and all that they are computed from, as far back as the operands or the `known` steps."""
        found, pending = set(), list(indices)
        while pending:
            if (index := pending.pop()) not in found:
                found.add(index)
                pending += self.steps[index].operands if self.is_own(index) and index not in known else ()
        return found

    def whole(self, wanted: int) -> Array:
        for index in sorted(self.upstream([wanted], self._whole) - self._whole.keys()):
            if self.is_own(index):
                step = self.steps[index]
                self._whole[index] = step.evaluate([self._whole[operand] for operand in step.operands])
            else:
                self._whole[index] = self.tape.evaluate(Value(self.tape, index))
        return self._whole[wanted]

    def at(self, index: int, offsets: Array) -> Array:
        step = self.steps[index]
        if self._is_sparse and self.is_own(index) and index not in self._whole and offsets.size:
            key = (index, offsets.tobytes())
            if key not in self._picked:
                self._picked[key] = self._pick(index, offsets.ravel())
            return self._picked[key].reshape(offsets.shape)
        return _gather(step, self.whole(index) if step.data is None else step.data, offsets)

    def _pick(self, index: int, offsets: Array) -> Array:
        step = self.steps[index]
        if (copies := moves(step, offsets, self.at)) is not None:
            values = np.zeros(offsets.shape, step.types.result.dtype.carrier)
            for copy in copies:
                if copy.offsets.size:
                    values[copy.mask] = self.at(copy.step, copy.offsets)
            return values
        if (found := terms(step, offsets)) is None:
            return _gather(step, self.whole(index), offsets)
        return _combine(step, [self.at(operand, rows) for operand, rows in zip(step.operands, found, strict=True)])


def _gather(step: Step, values: Array, offsets: Array) -> Array:
    dtype, shape = step.types.result
    picked = np.asarray(values)[tuple(coordinates(offsets, shape))]
    return np.broadcast_to(np.asarray(picked, dtype.carrier), offsets.shape)


def _combine(step: Step, rows: list[Array]) -> Array:
    """Applies a primitive to each row of terms."""
    primitive, count = step.primitive, len(rows[0])
    shape: tuple[int, ...] = (count, 1) if isinstance(primitive, Pointwise) else (count,)
    if isinstance(primitive, p.Pool):
        primitive = p.Reduce(primitive.combine)
    elif isinstance(primitive, p.Conv):
        x, weight, x_zero, weight_zero = rows
        rows = [x.reshape(1, 1, -1), weight[:, None], x_zero[0].reshape(()), weight_zero[0].reshape(())]
        primitive, shape = p.Conv((WindowAxis("W", 1, 1),), count, primitive.dtype), (1, 1, count)
    operands = (TensorType(type.dtype, row.shape) for type, row in zip(step.types.operands, rows, strict=True))
    types = Types(TensorType(step.types.result.dtype, shape), tuple(operands))
    return step._replace(types=types, primitive=primitive).evaluate(rows).ravel()
