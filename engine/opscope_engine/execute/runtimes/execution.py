"""Runs a Tape one source operator at a time: onnxruntime gives the result, and NumPy checks it or stands in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from opscope_engine.execute.runtimes import numpy_engine
from opscope_engine.ir.dtypes import Array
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
    operands: list[int]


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
        self.pieces = [self._piece(owner, list(indices)) for owner, indices in by_owner if owner]
        self._kept = {*wanted, *(operand for piece in self.pieces for operand in piece.operands)}

    def value(self, index: int) -> Array:
        step = self.tape.steps[index]
        return self.values[index] if step.primitive else step.evaluate([])

    def run_on_numpy(self) -> None:
        for piece in self.pieces:
            self.values |= self._run(numpy_engine.run_steps, piece)

    def run_on_onnxruntime(self) -> None:
        from opscope_engine.execute.runtimes import ort_engine  # slow to import, and an invalid graph never needs it

        for piece in self.pieces:
            reason = piece.owner.fallback
            if reason is None:
                try:
                    self.values |= self._run(ort_engine.run_steps, piece)
                except ort_engine.Refused as refusal:
                    reason = f"onnxruntime refused it: {refusal}"
            if reason is not None:
                self.fallbacks[piece.owner] = reason
                self.values |= self._run(numpy_engine.run_steps, piece)

    def cross_check(self) -> list[Difference]:
        """Runs each operator again in NumPy, on the operands that onnxruntime had."""
        differences = []
        for piece in self.pieces:
            if piece.owner not in self.fallbacks:
                for index, checked in self._run(numpy_engine.run_steps, piece).items():
                    if not _same(self.values[index], checked):
                        is_exact = checked.dtype.kind != "f" or self._is_exact(piece)
                        differences.append(Difference(piece.owner, index, self.values[index], checked, is_exact))
        return differences

    def _piece(self, owner: Invocation, indices: list[int]) -> Piece:
        operands = {operand for index in indices for operand in self.tape.steps[index].operands}
        return Piece(owner, indices, sorted(operands.difference(indices)))

    def _is_exact(self, piece: Piece) -> bool:
        primitives = (self.tape.steps[index].primitive for index in piece.indices)
        return all(primitive.is_exact for primitive in primitives if primitive)

    def _run(self, runner: Runner, piece: Piece) -> dict[int, Array]:
        wanted = [index for index in piece.indices if index in self._kept]
        if not wanted:
            return {}
        given = {operand: self.value(operand) for operand in piece.operands}
        return dict(zip(wanted, runner(self.tape, piece.indices, given, wanted), strict=True))


def _same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool((a == b).all() or ((a == b) | ((a != a) & (b != b))).all())
