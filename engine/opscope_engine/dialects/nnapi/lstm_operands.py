"""The operands of an LSTM cell, and which of the optional ones go together.

A prefix such as "fw_" tells apart the two cells of a bidirectional operation.
"""

from collections.abc import Iterator
from typing import Any

from opscope_engine.dialects.nnapi.conditions import only_with, positive, size_rule, together
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.signature import Operand, OptionalOperand, Slot

Slots = dict[str, Slot[Any]]

GATES = ("input", "forget", "cell", "output")
_PEEPING_GATES = ("input", "forget", "output")


def gate_slots(pattern: str, axes: str, type: str, *, optional: tuple[str, ...] = GATES) -> Slots:
    """One operand for each gate, whose name fills the pattern."""
    return {pattern.format(gate): (OptionalOperand if gate in optional else Operand)(axes, type) for gate in GATES}


def weight_slots(prefix: str = "") -> Slots:
    unit, output = f"{prefix}unit", f"{prefix}output"
    return {
        **gate_slots(prefix + "input_to_{}", f"{unit} {prefix}feature", "weight", optional=("input",)),
        **gate_slots(prefix + "recurrent_to_{}", f"{unit} {output}", "weight", optional=("input",)),
        **{f"{prefix}cell_to_{gate}": OptionalOperand(unit, "cell") for gate in _PEEPING_GATES},
        **gate_slots(prefix + "{}_bias", unit, "bias", optional=("input",)),
        f"{prefix}projection": OptionalOperand(f"{output} {unit}", "weight"),
        f"{prefix}projection_bias": OptionalOperand(output, "bias"),
    }


def state_slots(prefix: str = "") -> Slots:
    return {
        f"{prefix}output_state": Operand(f"batch {prefix}output"),
        f"{prefix}cell_state": Operand(f"batch {prefix}unit", "cell"),
    }


def norm_slots(prefix: str = "") -> Slots:
    return gate_slots(prefix + "{}_norm", f"{prefix}unit", "cell")


def aux_slots(prefix: str) -> Slots:
    return gate_slots(prefix + "aux_input_to_{}", f"{prefix}unit aux_feature", "weight")


def cell_findings(operator: Operator, prefix: str = "") -> Iterator[Finding]:
    """Without its own weights, the input gate is the forget gate's complement (CIFG) and has no other operands."""

    def for_gates(pattern: str, gates: tuple[str, ...] = GATES) -> list[str]:
        return [prefix + pattern.format(gate) for gate in gates if gate != "input" or input_gate in operator.bound]

    input_gate = f"{prefix}input_to_input"
    yield from together(operator, input_gate, f"{prefix}recurrent_to_input", f"{prefix}input_bias")
    yield from together(operator, *for_gates("cell_to_{}", _PEEPING_GATES))
    for pattern in ("{}_norm", "aux_input_to_{}"):
        yield from together(operator, *for_gates(pattern))
        yield from only_with(operator, prefix + pattern.format("input"), input_gate)
    yield from only_with(operator, f"{prefix}projection_bias", f"{prefix}projection")


def cell_shape_findings(operator: Operator, prefix: str = "") -> Iterator[Finding]:
    if f"{prefix}projection" not in operator.bound:
        weights = operator.bound[f"{prefix}recurrent_to_output"]
        units, outputs = weights.shape
        yield from size_rule(weights, 1, outputs == units, f"the number of units, {units}, as there is no projection")


def clip_findings(operator: Operator) -> Iterator[Finding]:
    yield from positive(operator, "cell_clip projection_clip", rule="ClipNegative", or_zero=True)
