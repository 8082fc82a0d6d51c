"""Runs a Tape one source operator at a time: onnxruntime gives the result, and NumPy checks it or stands in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

import numpy as np

from opscope_engine.dtypes import Array
from opscope_engine.runtimes import numpy_engine
from opscope_engine.tape import Invocation, Tape

Runner = Callable[[Tape, Sequence[int], Mapping[int, Array], Sequence[int]], list[Array]]


class Engine(StrEnum):
    BOTH = "both"
    ONNXRUNTIME = "onnxruntime"
    NUMPY = "numpy"


class Piece(NamedTuple):
    """Consecutive steps of one operator. Only an operator that calls a block has several."""

    owner: Invocation
    indices: list[int]


class Difference(NamedTuple):
    """A step for which the engines, given the same operands, do not give the same values."""

    owner: Invocation
    step: int
    from_onnxruntime: Array
    from_numpy: Array
    must_be_exact: bool


class Execution:
    """Keeps the values of the `wanted` steps, and of those that pass from one operator to another."""

    def __init__(self, tape: Tape, wanted: Iterable[int]) -> None:
        tape.enforce_limits(range(len(tape.steps)))
        self.tape = tape
        self.values: dict[int, Array] = {}
        self.fallbacks: dict[Invocation, str] = {}
        computed = [index for index, step in enumerate(tape.steps) if step.primitive and step.is_known]
        by_owner = groupby(computed, lambda index: tape.steps[index].owner)
        self.pieces = [Piece(owner, list(indices)) for owner, indices in by_owner if owner]
        self._kept = {*wanted, *(operand for piece in self.pieces for operand in self._operands(piece.indices))}

    def value(self, index: int) -> Array:
        step = self.tape.steps[index]
        return self.values[index] if step.primitive else step.evaluate([])

    def run_on_numpy(self) -> None:
        for piece in self.pieces:
            self.values |= self._run(numpy_engine.run_steps, piece.indices)

    def run_on_onnxruntime(self) -> None:
        for reason, pieces in groupby(self.pieces, lambda piece: piece.owner.fallback):
            if reason is None:
                self._try_onnxruntime(list(pieces))
            else:
                for piece in pieces:
                    self._fall_back(piece, reason)

    def cross_check(self) -> list[Difference]:
        """Runs each operator again in NumPy, on the operands that onnxruntime had."""
        differences = []
        for owner, indices in self.pieces:
            if owner in self.fallbacks:
                continue
            steps = [self.tape.steps[index] for index in indices]
            is_exact = all(step.primitive is None or step.primitive.is_exact for step in steps)
            for index, checked in self._run(numpy_engine.run_steps, indices).items():
                is_float = self.tape.steps[index].types.result.dtype.is_float
                if not np.array_equal(self.values[index], checked, equal_nan=is_float):
                    differences.append(Difference(owner, index, self.values[index], checked, is_exact or not is_float))
        return differences

    def _try_onnxruntime(self, pieces: list[Piece]) -> None:
        from opscope_engine.runtimes import ort_engine  # slow to import, and an invalid graph never needs it

        try:
            self.values |= self._run(ort_engine.run_steps, [index for piece in pieces for index in piece.indices])
        except ort_engine.Refused as refusal:
            if len(pieces) == 1:
                self._fall_back(pieces[0], f"onnxruntime refused it: {refusal}")
            else:
                for piece in pieces:
                    self._try_onnxruntime([piece])

    def _fall_back(self, piece: Piece, reason: str) -> None:
        self.fallbacks[piece.owner] = reason
        self.values |= self._run(numpy_engine.run_steps, piece.indices)

    def _run(self, runner: Runner, indices: list[int]) -> dict[int, Array]:
        wanted = [index for index in indices if index in self._kept]
        if not wanted:
            return {}
        given = {operand: self.value(operand) for operand in self._operands(indices)}
        return dict(zip(wanted, runner(self.tape, indices, given, wanted), strict=True))

    def _operands(self, indices: list[int]) -> list[int]:
        return sorted({operand for index in indices for operand in self.tape.steps[index].operands} - set(indices))
