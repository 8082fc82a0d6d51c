"""Runs a graph again under other terms: in float64, or with a role changed."""

from collections.abc import Mapping, Sequence

from opscope_engine.case import Graph
from opscope_engine.dtypes import Array
from opscope_engine.lowering import lower
from opscope_engine.roles import Override
from opscope_engine.tape import NotKnown, Tape


def rerun(
    graph: Graph,
    inputs: Mapping[str, Array],
    address: str,
    *,
    precise: bool = False,
    overrides: Sequence[Override] = (),
) -> Array:
    """One tensor's values from NumPy, with rules and declared shapes not enforced. Raises NotKnown if it has none."""
    lowering = lower(graph, inputs, Tape(precise=precise, overrides=overrides), enforce=False)
    if address not in lowering.tensors:
        raise NotKnown
    return lowering.tape.evaluate(lowering.tensors[address].value)
