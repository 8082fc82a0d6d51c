"""Runs a Tape one source operator at a time: onnxruntime gives the result, and NumPy checks it or stands in."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

import numpy as np

from opscope_engine.execute.runtimes import numpy_engine
from opscope_engine.ir.dtypes import Array
from opscope_engine.tape import Invocation, Tape, Value
from opscope_engine.tape.tape import KEPT_ELEMENTS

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
    """The values of a tape's `wanted` steps, of its requirements and of the steps that pass between operators.

    If it is `lean`, or those would take much memory, only the `needed` ones stay. Others are computed on demand.
    """

    def __init__(self, tape: Tape, wanted: Iterable[int], needed: Iterable[int], *, lean: bool) -> None:
        tape.enforce_limits(range(len(tape.steps)))
        self.tape = tape
        self.values: dict[int, Array] = {}
        self.fallbacks: dict[Invocation, str] = {}
        computed = [index for index, step in enumerate(tape.steps) if step.primitive and step.is_known]
        by_owner = groupby(computed, lambda index: tape.steps[index].owner)
        self.pieces = [self._piece(owner, list(indices)) for owner, indices in by_owner if owner]
        self._conditions = {requirement.condition.index for requirement in tape.requirements}
        self._kept = {*wanted, *self._conditions, *(operand for piece in self.pieces for operand in piece.operands)}
        is_large = sum(tape.steps[index].types.result.size for index in self._kept) > KEPT_ELEMENTS
        self._passing = self._kept - {*needed, *self._conditions} if lean or is_large else set()

    def value(self, index: int) -> Array:
        return self.values[index] if index in self.values else self.tape.evaluate(Value(self.tape, index))

    def run(self, engine: Engine) -> list[Difference]:
        """With both engines, NumPy runs each operator again on the operands that onnxruntime had."""
        last_user = {operand: piece for piece in self.pieces for operand in piece.operands}
        differences = list[Difference]()
        for piece in self.pieces:
            self.values |= self._run(numpy_engine.run_steps, piece) if engine is Engine.NUMPY else self._try(piece)
            if engine is Engine.BOTH and piece.owner not in self.fallbacks:
                differences += self._cross_check(piece)
            for index in self._conditions.intersection(piece.indices):
                if self.values[index].all():
                    self.values[index] = np.broadcast_to(True, self.values[index].shape)
            for index in self._passing.intersection([*piece.operands, *piece.indices]):
                if last_user.get(index, piece) is piece:
                    self.values.pop(index, None)
        return differences

    def _try(self, piece: Piece) -> dict[int, Array]:
        """On onnxruntime, or failing that on NumPy."""
        from opscope_engine.execute.runtimes import ort_engine  # slow to import, and an invalid graph never needs it

        reason = piece.owner.fallback
        if reason is None:
            try:
                return self._run(ort_engine.run_steps, piece)
            except ort_engine.Refused as refusal:
                reason = f"onnxruntime refused it: {refusal}"
        self.fallbacks[piece.owner] = reason
        return self._run(numpy_engine.run_steps, piece)

    def _cross_check(self, piece: Piece) -> Iterator[Difference]:
        for index, checked in self._run(numpy_engine.run_steps, piece).items():
            if not _same(self.values[index], checked):
                is_exact = checked.dtype.kind != "f" or self._is_exact(piece)
                yield Difference(piece.owner, index, self.values[index], checked, is_exact)

    def _piece(self, owner: Invocation, indices: list[int]) -> Piece:
        """Operands go in order of use, so that like operators share a session however the file is sorted."""
        own, steps = set(indices), self.tape.steps
        operands = dict.fromkeys(x for index in indices for x in steps[index].operands if x not in own)
        return Piece(owner, indices, list(operands))

    def _is_exact(self, piece: Piece) -> bool:
        primitives = (self.tape.steps[index].primitive for index in piece.indices)
        return all(primitive.is_exact for primitive in primitives if primitive)

    def _run(self, runner: Runner, piece: Piece) -> dict[int, Array]:
        wanted = [index for index in piece.indices if index in self._kept]
        if not wanted:
            return {}
        given = {x: self.values[x] if x in self.values else self.tape.steps[x].evaluate([]) for x in piece.operands}
        return dict(zip(wanted, runner(self.tape, piece.indices, given, wanted), strict=True))


def _same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool((a == b).all() or ((a == b) | ((a != a) & (b != b))).all())
