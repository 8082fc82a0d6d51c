"""Recurrent cells without gates."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from opscope_engine.dialects.nnapi.base import FLOATS, nnapi
from opscope_engine.dialects.nnapi.conditions import only_with, size_rule, together
from opscope_engine.dialects.nnapi.recurrence import Bidirectional, Recurrent, Sequential, States, Step, declare_slots
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Operand, OptionalOperand, OptionalResult, Result, Scalar, Slot, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.convolution import dense
from opscope_engine.tape.formulas.layout import pad
from opscope_engine.tape.formulas.recurrent import Gate
from opscope_engine.tape.formulas.reduction import reduce
from opscope_engine.tape.primitives import Combine
from opscope_engine.tape.roles import Role

_SIGNALS = {"input": "weights", "aux_input": "aux_weights", "hidden": "recurrent_weights"}


def _cell_slots(prefix: str = "") -> dict[str, Slot[Any]]:
    unit = f"{prefix}unit"
    return {
        f"{prefix}weights": Operand(f"{unit} {prefix}feature"),
        f"{prefix}recurrent_weights": Operand(f"{unit} {unit}"),
        f"{prefix}bias": Operand(unit),
        f"{prefix}hidden_state": Operand(f"batch {unit}"),
    }


def _names(prefix: str = "") -> str:
    return " ".join(_cell_slots(prefix))


class RnnCell(Recurrent):
    types = TypeTable("T", FLOATS)
    state_names = ("hidden_state",)

    def cell(self, prefix: str) -> Step:
        weights = [(signal, prefix + name) for signal, name in _SIGNALS.items() if prefix + name in self.bound]
        gate = Gate(tuple((signal, self.real(name)) for signal, name in weights), (self.real(f"{prefix}bias"),))

        def step(signals: Mapping[str, Value], states: States) -> States:
            return (self.activate(gate.total({**signals, "hidden": states[0]})),)

        return step


@nnapi.operator("RNN", "Takes one step of a plain recurrent cell.")
@declare_slots(_cell_slots())
class Rnn(RnnCell):
    input = Operand("batch feature")
    new_hidden_state = Result("batch unit")
    output = Result("batch unit")
    forms = (f"input {_names()} activation",)

    def lower(self, t: Tape) -> Sequence[Value]:
        (hidden,) = self.cell("")({"input": self.real("input")}, (self.real("hidden_state"),))
        return self.stored([hidden, hidden])


@nnapi.operator("UNIDIRECTIONAL_SEQUENCE_RNN", "Runs a plain recurrent cell along a sequence.")
@declare_slots(_cell_slots())
class UnidirectionalSequenceRnn(RnnCell, Sequential):
    input = Operand("time batch feature")
    time_major = Scalar(int, "INT32", meanings={0: "batch major", 1: "time major"})
    output = Result("time batch unit")
    new_hidden_state = OptionalResult("batch unit")
    forms = (f"input {_names()} activation time_major",)

    def lower(self, t: Tape) -> Sequence[Value]:
        return self.stored(self.scan("", {"input": self.input}))


@nnapi.operator("BIDIRECTIONAL_SEQUENCE_RNN", "Runs one plain recurrent cell along a sequence and another against it.")
@declare_slots(_cell_slots("fw_") | _cell_slots("bw_"))
class BidirectionalSequenceRnn(RnnCell, Bidirectional):
    input = Operand("time batch feature")
    fw_aux_weights = OptionalOperand("fw_unit aux_feature")
    bw_aux_weights = OptionalOperand("bw_unit aux_feature")
    aux_weights_name = "fw_aux_weights"
    forms = (
        f"input {_names('fw_')} {_names('bw_')} aux_input fw_aux_weights bw_aux_weights "
        "activation time_major merge_outputs",
    )

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from together(self, "fw_aux_weights", "bw_aux_weights")
        yield from only_with(self, "fw_aux_weights", "aux_input")


@nnapi.operator("SVDF", "Filters the input's features, then filters a short memory of those results over time.")
class Svdf(Recurrent):
    input = Operand("batch feature")
    feature_weights = Operand("filter feature")
    time_weights = Operand("filter memory")
    bias = OptionalOperand("unit")
    state = Operand("batch remembered")
    rank = Scalar(int, "INT32")
    new_state = Result("batch remembered")
    output = Result("batch unit")
    forms = ("input feature_weights time_weights bias state rank activation",)
    types = TypeTable("T", FLOATS)

    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        filters, remembered = self.time_weights.shape[0], self.time_weights.size
        yield from size_rule(self.state, 1, self.state.shape[1] == remembered, f"filter * memory = {remembered}")
        yield from within("rank", self.rank, 1, rule="ParameterNotPositive")
        if self.rank > 0 and filters % self.rank:
            yield from size_rule(self.time_weights, 0, False, f"a multiple of rank = {self.rank}")
        elif self.rank > 0 and self.bias is not None:
            units = filters // self.rank
            yield from size_rule(self.bias, 0, self.bias.size == units, f"filter / rank = {units}")

    def lower(self, t: Tape) -> Sequence[Value]:
        batch, (filters, length) = self.input.shape[0], self.time_weights.shape
        newest = dense(self.real("input"), self.real("feature_weights")).reshape((batch, filters, 1))
        memory = p.Concat(2)(self.real("state").reshape((batch, filters, length))[:, :, :-1], newest)
        terms = (memory * self.real("time_weights")).reshape((batch, filters // self.rank, self.rank * length))
        total = reduce(terms, [2], Combine.SUM)
        if self.bias is not None:
            total += self.real("bias").playing(Role.BIAS)
        shifted = pad(memory, [(0, 0), (0, 0), (-1, 1)], 0)
        return self.stored([shifted.reshape(self.state.shape), self.activate(total)])
