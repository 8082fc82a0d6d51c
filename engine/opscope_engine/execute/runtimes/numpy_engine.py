"""Runs steps in NumPy."""

from collections.abc import Mapping, Sequence

from opscope_engine.ir.dtypes import Array
from opscope_engine.tape import Tape


def run_steps(tape: Tape, indices: Sequence[int], given: Mapping[int, Array], wanted: Sequence[int]) -> list[Array]:
    last_use = {operand: index for index in indices for operand in tape.steps[index].operands}
    values, kept = dict(given), set(wanted)
    for index in indices:
        step = tape.steps[index]
        values[index] = step.evaluate([values[operand] for operand in step.operands])
        for operand in set(step.operands) - kept:
            if last_use[operand] == index:
                del values[operand]
    return [values[index] for index in wanted]
