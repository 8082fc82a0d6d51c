"""Which elements of an operator's operands one element of its result depends on."""

import numpy as np

from opscope_engine.dtypes import Mask
from opscope_engine.lowering import Lowering
from opscope_engine.tape import Value


def sources(lowering: Lowering, address: str, index: tuple[int, ...]) -> dict[str, Mask]:
    """A mask for each operand that matters, by its address. Inputs and constants have no sources."""
    tape, placed = lowering.tape, lowering.tensors[address]
    if placed.maker is None:
        return {}
    operands = {argument.index: placed.scope + argument.name for argument in placed.maker.arguments}
    wanted = {placed.value.index: np.zeros(placed.value.shape, bool)}
    wanted[placed.value.index][index] = True
    found = {}
    while wanted:
        latest = max(wanted)
        mask, step = wanted.pop(latest), tape.steps[latest]
        if latest in operands:
            found[operands[latest]] = mask
        elif step.primitive:
            arrays = [tape.evaluate(Value(tape, operand)) for operand in step.operands]
            for operand, used in zip(step.operands, step.primitive.sources(step.types, mask, *arrays), strict=True):
                if used.any():
                    wanted[operand] = np.asarray(wanted.get(operand, False) | used)
    return found
