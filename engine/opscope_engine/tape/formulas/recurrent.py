"""One step of a recurrent cell, in float64. States are [batch, unit]."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from opscope_engine.tape import Value
from opscope_engine.tape.formulas.activations import clamp, sigmoid
from opscope_engine.tape.formulas.convolution import dense
from opscope_engine.tape.roles import Role

Activation = Callable[[Value], Value]


@dataclass(frozen=True)
class Gate:
    """`weights` pairs each matrix, [unit, feature], with the name of the signal that it weighs.

    `normalize` comes after the peephole and before the biases.
    """

    weights: tuple[tuple[str, Value], ...]
    biases: tuple[Value, ...] = ()
    peephole: Value | None = None
    normalize: Activation | None = None

    def total(self, signals: Mapping[str, Value], cell: Value | None = None) -> Value:
        total, *others = (dense(signals[name], weight) for name, weight in self.weights)
        for term in others:
            total += term
        if self.peephole is not None and cell is not None:
            total += self.peephole * cell
        total = self.normalize(total) if self.normalize else total
        for bias in self.biases:
            total += bias.playing(Role.BIAS)
        return total


@dataclass(frozen=True)
class Lstm:
    """Without an input gate, the forget gate's complement stands in for it."""

    input: Gate | None
    forget: Gate
    candidate: Gate
    output: Gate
    candidate_activation: Activation
    cell_activation: Activation
    gate_activation: Activation = sigmoid
    cell_clip: float | None = None
    output_peeps_at_new_cell: bool = True

    def step(self, signals: Mapping[str, Value], cell: Value) -> tuple[Value, Value]:
        """The next hidden state and cell state."""
        forget = self.gate_activation(self.forget.total(signals, cell))
        admit = self.gate_activation(self.input.total(signals, cell)) if self.input else 1 - forget
        new_cell = forget * cell + admit * self.candidate_activation(self.candidate.total(signals))
        if self.cell_clip:
            new_cell = clamp(new_cell, -self.cell_clip, self.cell_clip)
        emit = self.gate_activation(self.output.total(signals, new_cell if self.output_peeps_at_new_cell else cell))
        return emit * self.cell_activation(new_cell), new_cell
