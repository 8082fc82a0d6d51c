"""Finds the steps of a run at which a right backend may differ from opscope, and the tolerance that follows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import dropwhile
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Struct

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.dtypes import BOOL, Array
from opscope_engine.judge.honest_error import (
    RUNS,
    RUNS_FOR_CHOICES,
    HonestError,
    NearTies,
    Noise,
    simulate,
    typical_size,
)
from opscope_engine.judge.rounding_noise import OFF_BY_ONE, float_noise, rounds_float, rounds_to_integer, working_type
from opscope_engine.judge.stretch import Stretch
from opscope_engine.opdef.tolerance import Tolerance
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.movement import Movement

# Of more near ties than this, the runs would miss one.
_MOST_TIES = 200
# From this share of a result's size on, its spread is also measured with errors of their real size, and is held to at
# least so many times that.
_MAY_BE_CHAOTIC, _LEAST_MARGIN = 0.02, 2

# A simulation costs several runs, and a verdict, a diagnosis and a second backend all ask for the same one.
_simulated: WeakKeyDictionary[Lowering, dict[str, HonestError]] = WeakKeyDictionary()


class Estimator(Struct, frozen=True):
    """The source of estimates for one run. `own_tolerance` gives what the suite allows a tensor's own operator."""

    lowering: Lowering
    settings: Mapping[str, Any]
    own_tolerance: Callable[[str], Tolerance]

    def tolerance(self, address: str) -> HonestError:
        estimates, outputs = _simulated.setdefault(self.lowering, {}), self.lowering.graph.entry.outputs
        if address not in estimates:
            # The outputs share their operators, so one simulation serves them all.
            estimates |= self._estimates(Stretch(self.lowering, outputs if address in outputs else [address]))
        return estimates[address]

    def _estimates(self, stretch: Stretch) -> dict[str, HonestError]:
        noises, tied = self.noises(stretch), set(filter(self._is_choice, stretch.ends))
        moved = simulate(stretch, noises, RUNS_FOR_CHOICES if tied else RUNS)
        if _off_by_one not in noises.values():
            rounded = {address for address in moved if _seldom_tips(moved[address]) and self._is_whole(address)}
            if rounded and not tied:
                moved = simulate(stretch, noises, RUNS_FOR_CHOICES)
            tied |= rounded
        moved |= _with_margin(stretch, noises, {address: moved[address] for address in moved.keys() - tied})
        estimates = dict[str, HonestError]()
        for address in moved:
            value, operators = self.lowering.tensors[address].value, Stretch(self.lowering, [address]).operators
            kind = NearTies if address in tied else HonestError
            estimates[address] = kind(value.tape.evaluate(value), moved[address], value.dtype, len(operators))
        return estimates

    def _is_whole(self, address: str) -> bool:
        value = self.lowering.tensors[address].value
        return not (value.tape.evaluate(value) % 1).any()

    def _is_choice(self, address: str) -> bool:
        """Whether comparisons decide a tensor's values, as they do an argmax's. No such value is nearly right."""
        dtype = self.lowering.tensors[address].value.dtype
        if not dtype.is_integer or dtype is BOOL:
            return dtype is BOOL
        steps = [self.lowering.tape.steps[index] for index in Stretch(self.lowering, [address]).steps]
        computing = [step for step in steps if step.primitive and not isinstance(step.primitive, Movement | p.Cast)]
        last = list(dropwhile(lambda step: step.owner is not computing[-1].owner, steps)) if computing else []
        compares = any(step.primitive in (p.equal, p.greater, p.greater_equal) for step in last)
        return compares and not any(map(rounds_to_integer, last))

    def noises(self, stretch: Stretch) -> dict[int, Noise]:
        """By the index of each step that rounds."""
        tape, tensors, noises = self.lowering.tape, self.lowering.tensors, dict[int, Noise]()
        operators = {operator.invocation: operator for operator in stretch.operators}
        for index in stretch.steps:
            step = tape.steps[index]
            if step.owner is None or (operator := operators.get(step.owner)) is None:
                continue
            results = [step.owner.scope + name for name in operator.node.outputs]
            if rounds_float(step):
                ports = [tensors[results[0]].value.dtype, *(argument.dtype for argument in operator.arguments)]
                dtype = self.lowering.dialect.precision(self.settings, working_type(step, ports))
                noises[index] = partial(float_noise, tape, step, dtype)
            elif rounds_to_integer(step):
                noises |= {tensors[x].value.index: _off_by_one for x in results if self._may_be_off_by_one(x)}
        return noises

    def _may_be_off_by_one(self, address: str) -> bool:
        value = self.lowering.tensors[address].value
        if not value.dtype.is_integer:
            return False
        zeros = np.broadcast_to(np.int8(0), value.shape)
        return bool(np.any(self.own_tolerance(address).compare_to(zeros, zeros).allowed >= 0.5))


def _with_margin(stretch: Stretch, noises: Mapping[int, Noise], moved: Mapping[str, Array]) -> dict[str, Array]:
    """A chaotic network ends as far off with small errors as with large ones, so making them larger gave no margin."""
    tensors, spreads = stretch.lowering.tensors, {address: typical_size(each) for address, each in moved.items()}
    sizes = {address: typical_size(stretch.lowering.tape.evaluate(tensors[address].value)) for address in moved}
    if not (large := [address for address in moved if spreads[address] > _MAY_BE_CHAOTIC * sizes[address]]):
        return {}
    honest = simulate(stretch, noises, RUNS, gain=1)
    return {x: moved[x] * max(_LEAST_MARGIN * typical_size(honest[x]) / spreads[x], 1) for x in large}


def _seldom_tips(moved: Array) -> bool:
    """Whether a few values jump by whole steps and the rest stay, as where nearly right floats are rounded."""
    jumps = moved[moved > 0]
    is_few = 0 < jumps.size <= min(_MOST_TIES, moved.size // 4)
    return is_few and bool(((jumps >= 0.99 / np.sqrt(RUNS_FOR_CHOICES)) & (jumps <= 1)).all())


def _off_by_one(operands: Sequence[Array], result: Array) -> Array:
    """The lowest and highest values are taken to be clamped, and so to stay."""
    return np.where((result.min() < result) & (result < result.max()), OFF_BY_ONE, 0)
