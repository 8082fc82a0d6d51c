"""GRU and LSTM, as single cells and over a sequence. States stay in float64 from step to step."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar

from opscope_engine.dialects.webnn.activations import BY_NAME
from opscope_engine.dialects.webnn.base import Int, WebnnOperator, webnn, wide
from opscope_engine.dialects.webnn.rules import names_results, shape_rule
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import FLOAT64
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import bracketed, listed
from opscope_engine.opdef.ports import Port
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Attribute, Operand, OptionalOperand, Result, Results
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas.layout import split, stack
from opscope_engine.tape.formulas.recurrent import Gate, Lstm

_ACTIVATIONS = ("relu", "sigmoid", "tanh")
# One direction's operands by slot, each cut into one part for each gate, by the gate's letter.
Parameters = Mapping[str, Mapping[str, Value]]
# From an input and the states to the next states, of which the hidden state is the first.
Step = Callable[[Value, Sequence[Value]], Sequence[Value]]


class Recurrent(WebnnOperator):
    """Axes: T steps, D directions, N batch, I input features, H hidden units, G all gates' units, P peepholes."""

    hiddenSize = Attribute(Int)
    layout: Attribute[str]
    activations: Attribute[tuple[str, ...]]

    def stepper(self, parameters: Parameters) -> Step:
        raise NotImplementedError

    @property
    def sizes(self) -> dict[str, int]:
        """The sizes that follow from the attributes."""
        return {"H": self.hiddenSize, "G": len(self.layout) * self.hiddenSize, "P": 3 * self.hiddenSize}

    def shape_findings(self) -> Iterator[Finding]:
        if strangers := [name for name in self.activations if name not in _ACTIVATIONS]:
            choices = listed(_ACTIVATIONS, "or")
            message, here = (
                f"the activation {strangers[0]} is not {choices}",
                f"activations = {bracketed(self.activations)}",
            )
            yield Finding("WrongAttribute", message, f"each activation is {choices}", here, attributes=("activations",))
        yield from (broken := [*within("hiddenSize", self.hiddenSize, 1, rule="ValueOutOfRange")])
        # Operands that disagree with each other are reported by their axes' names.
        found = {(a, size) for x in self.arguments for a, size in zip(self.axes(x), x.shape, strict=True)}
        unmet = {axis: size for axis, size in self.sizes.items() if (axis, size) not in found}
        for x in [] if broken else [x for x in self.arguments if unmet.keys() & self.axes(x)][:1]:
            axes = self.axes(x)
            shape = tuple(self.sizes.get(axis, size) for axis, size in zip(axes, x.shape, strict=True))
            meanings = {"T": "steps", "D": "directions", "N": "batch size", "I": "input size", "H": "hiddenSize"}
            meanings |= {"G": f"{len(self.layout)} * hiddenSize", "P": "3 * hiddenSize"}
            yield from shape_rule(x, shape, bracketed(meanings[axis] for axis in axes))

    def parameters(self, direction: int | None = None) -> Parameters:
        parameters = {}
        for x in self.arguments:
            if {"G", "P"}.intersection(self.axes(x)):
                own, gates = (
                    wide(x if direction is None else x[direction]),
                    "iof" if "P" in self.axes(x) else self.layout,
                )
                parameters[x.slot] = dict(zip(gates, split(own, [self.hiddenSize] * len(gates), 0), strict=True))
        return parameters


def _gate(parameters: Parameters, letter: str, signals: Sequence[str] = ("input", "hidden")) -> Gate:
    """One gate, or the share of it that comes from one signal."""
    slots = {"input": ("weight", "bias"), "hidden": ("recurrentWeight", "recurrentBias")}
    return Gate(
        weights=tuple((signal, parameters[slots[signal][0]][letter]) for signal in signals),
        biases=tuple(parameters[slots[signal][1]][letter] for signal in signals if slots[signal][1] in parameters),
        peephole=parameters.get("peepholeWeight", {}).get(letter),
    )


class GruGates(Recurrent):
    """z updates, r resets, and n is the new state."""

    layout = Attribute(str, "zrn", choices="zrn rzn")
    activations = Attribute(tuple[str, ...], ("sigmoid", "tanh"), parts="gates new")
    resetAfter = Attribute(bool, True)

    def stepper(self, parameters: Parameters) -> Step:
        gated, renewed = (BY_NAME[name] for name in self.activations)

        def step(x: Value, states: Sequence[Value]) -> Sequence[Value]:
            (hidden,) = states
            update, reset = (gated(_gate(parameters, gate).total({"input": x, "hidden": hidden})) for gate in "zr")
            recall = _gate(parameters, "n", ["hidden"]).total
            recalled = reset * recall({"hidden": hidden}) if self.resetAfter else recall({"hidden": reset * hidden})
            new = renewed(_gate(parameters, "n", ["input"]).total({"input": x}) + recalled)
            return [update * hidden + (1 - update) * new]

        return step


class LstmGates(Recurrent):
    """i admits, o emits, f forgets, and g is the candidate. Every peephole sees the old cell state."""

    layout = Attribute(str, "iofg", choices="iofg ifgo")
    activations = Attribute(tuple[str, ...], ("sigmoid", "tanh", "tanh"), parts="gates candidate cell")

    def stepper(self, parameters: Parameters) -> Step:
        gated, candidate, cell = (BY_NAME[name] for name in self.activations)
        i, f, g, o = (_gate(parameters, gate) for gate in "ifgo")
        lstm = Lstm(i, f, g, o, candidate, cell, gate_activation=gated, output_peeps_at_new_cell=False)
        return lambda x, states: lstm.step({"input": x, "hidden": states[0]}, states[1])


class Cell(Recurrent):
    input = Operand("N I")
    weight = Operand("G I")
    recurrentWeight = Operand("G H")
    hiddenState = Operand("N H")
    bias = OptionalOperand("G")
    recurrentBias = OptionalOperand("G")

    def take_step(self, *states: Value) -> list[Value]:
        results = self.stepper(self.parameters())(wide(self.input), [wide(state) for state in states])
        return [result.cast(self.input.dtype) for result in results[: len(self.outputs)]]


@webnn.operator("gruCell", "Takes one step of a gated recurrent unit.")
class GruCell(Cell, GruGates):
    output = Result("N H")
    ulps = (3, 3)

    def lower(self, t: Tape) -> Sequence[Value]:
        return self.take_step(self.hiddenState)


@webnn.operator("lstmCell", "Takes one step of a long short-term memory, and gives its hidden state and cell state.")
class LstmCell(Cell, LstmGates):
    cellState = Operand("N H")
    peepholeWeight = OptionalOperand("P")
    states = Results("N H")
    forms = ("input weight recurrentWeight hiddenState cellState",)
    ulps = (1, 1)

    def closing_findings(self) -> Iterator[Finding]:
        yield from names_results(self.states, 2, self.name)

    def lower(self, t: Tape) -> Sequence[Value]:
        return self.take_step(self.hiddenState, self.cellState)


class Network(Recurrent):
    """The results are each last state, and with `returnSequence` the hidden state at every step of the input."""

    input = Operand("T N I")
    weight = Operand("D G I")
    recurrentWeight = Operand("D G H")
    bias = OptionalOperand("D G")
    recurrentBias = OptionalOperand("D G")
    initialHiddenState = OptionalOperand("D N H")
    results = Results()
    steps = Attribute(Int)
    returnSequence = Attribute(bool, False)
    direction = Attribute(str, "forward", choices="forward backward both")
    state_slots: ClassVar[tuple[str, ...]]

    @property
    def sizes(self) -> dict[str, int]:
        return super().sizes | {"T": self.steps, "D": 2 if self.direction == "both" else 1}

    def axes(self, port: Port) -> tuple[str, ...]:
        if port.slot == "results":
            return ("D", "N", "H") if port in self.results[: len(self.state_slots)] else ("T", "D", "N", "H")
        return super().axes(port)

    def closing_findings(self) -> Iterator[Finding]:
        reason = f"{self.name} {'with' if self.returnSequence else 'without'} returnSequence"
        yield from names_results(self.results, len(self.state_slots) + self.returnSequence, reason)

    def lower(self, t: Tape) -> Sequence[Value]:
        limits.LOOP_ITERATIONS.enforce(self.steps, f"{self.name} of {self.steps:,} steps")
        runs = [self._run(t, direction) for direction in range(self.sizes["D"])]
        results = [stack(parts, parts[0].rank - 2) for parts in zip(*runs, strict=True)]
        return [result.cast(self.input.dtype) for result in results[: len(self.results)]]

    def _run(self, t: Tape, direction: int) -> list[Value]:
        step, inputs = self.stepper(self.parameters(direction)), wide(self.input)
        zeros = t.constant(0, FLOAT64).broadcast_to((inputs.shape[1], self.hiddenSize))
        states: Sequence[Value] = [
            wide(self.bound[slot][direction]) if slot in self.bound else zeros for slot in self.state_slots
        ]
        hidden = {}
        for time in range(self.steps)[:: -1 if direction or self.direction == "backward" else 1]:
            states = step(inputs[time], states)
            hidden[time] = states[0]
        return [*states, stack([hidden[time] for time in range(self.steps)])] if self.returnSequence else [*states]


@webnn.operator("gru", "Runs a gated recurrent unit over a sequence, in one direction or both.")
class GruNetwork(Network, GruGates):
    state_slots = ("initialHiddenState",)
    ulps = (6, 6)


@webnn.operator("lstm", "Runs a long short-term memory over a sequence, in one direction or both.")
class LstmNetwork(Network, LstmGates):
    peepholeWeight = OptionalOperand("D P")
    initialCellState = OptionalOperand("D N H")
    state_slots = ("initialHiddenState", "initialCellState")
    ulps = (3, 3)
