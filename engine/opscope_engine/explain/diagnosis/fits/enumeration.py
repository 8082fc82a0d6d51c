"""Every short formula over some leaves, the shortest first, computed on a few elements."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from opscope_engine.explain.diagnosis import formula as f
from opscope_engine.explain.diagnosis.formula import Formula, Operation
from opscope_engine.ir.dtypes import Array


def _on_integers(function: Callable[..., Array], *operands: Array) -> Array:
    return function(*(np.asarray(x).astype(np.int64) for x in operands)).astype(np.float64)


_SIGMOID = Operation("sigmoid({})", lambda x: 1 / (1 + np.exp(-x)))
_COMMUTATIVE = (f.ADD, f.MULTIPLY, f.MAX, f.MIN)
_ARITHMETIC = (*_COMMUTATIVE, f.SUBTRACT, f.DIVIDE, f.NEGATE, f.ABSOLUTE, f.FLOOR)
OF_FLOATS = (*_ARITHMETIC, f.EXP, f.LOG, f.SQRT, f.TANH, Operation("{} ^ 2", np.square), _SIGMOID)
OF_INTEGERS = (
    *_ARITHMETIC,
    Operation("{} mod {}", np.mod),
    Operation("{} > {}", lambda a, b: np.greater(a, b) * 1.0),
    Operation("{} == {}", lambda a, b: np.equal(a, b) * 1.0),
    Operation("{} & {}", partial(_on_integers, np.bitwise_and)),
    Operation("{} | {}", partial(_on_integers, np.bitwise_or)),
    Operation("{} xor {}", partial(_on_integers, np.bitwise_xor)),
    Operation("{} << {}", partial(_on_integers, np.left_shift)),
    Operation("{} >> {}", partial(_on_integers, np.right_shift)),
)


class Enumeration:
    """`values` has a row for each formula. Of short formulas that give the same row, the first stands for all."""

    def __init__(self, leaves: Sequence[Formula], values: Array, operations: Sequence[Operation], most: int) -> None:
        self._leaves, self._operations, self.values = leaves, operations, values
        self._recipes = np.zeros((len(values), 3), np.int32)  # the operation, and the rows of its operands
        self._by_length = [np.arange(0), np.arange(len(values))]
        while len(self._by_length[-1]):
            parts = list(self._parts(len(self._by_length)))
            if len(self.values) + sum(len(first) * len(second) for _, first, second in parts) > most:
                break
            self._extend(parts, is_last=len(self.values) * 64 > most)

    def formula(self, row: int) -> Formula:
        if row < len(self._leaves):
            return self._leaves[row]
        number, *operands = self._recipes[row].tolist()
        operation = self._operations[int(number)]
        return operation(*map(self.formula, operands[: operation.arity]))

    def length(self, row: int) -> int:
        """How many leaves and operations a formula has."""
        return next(length for length, rows in enumerate(self._by_length) if rows.size and row <= rows[-1])

    def _parts(self, length: int) -> Iterator[tuple[int, Array, Array]]:
        for number, operation in enumerate(self._operations):
            if operation.arity == 1:
                yield number, self._by_length[length - 1], np.zeros(1, int)
                continue
            for first in range(1, length - 1):
                if operation not in _COMMUTATIVE or 2 * first >= length - 1:
                    yield number, self._by_length[first], self._by_length[length - 1 - first]

    def _extend(self, parts: Sequence[tuple[int, Array, Array]], is_last: bool) -> None:
        count, values, recipes = len(self.values), [self.values], [self._recipes]
        for number, first, second in parts:
            operation, operands = self._operations[number], (self.values[first, None], self.values[second])
            values.append(operation.function(*operands[: operation.arity]).reshape(-1, self.values.shape[1]))
            recipes.append(np.stack(np.broadcast_arrays(number, first[:, None], second), -1).reshape(-1, 3))
        self.values, self._recipes = np.concatenate(values), np.concatenate(recipes)
        if not is_last:
            marks = self.values @ np.sqrt(np.arange(2, 2 + self.values.shape[1]))
            distinct = np.sort(np.unique(marks, return_index=True)[1])
            kept = np.concatenate([np.arange(count), distinct[(distinct >= count) & np.isfinite(marks[distinct])]])
            self.values, self._recipes = self.values[kept], self._recipes[kept]
        self._by_length.append(np.arange(count, len(self.values)))
