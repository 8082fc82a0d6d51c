"""LSTM cells on floats."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar

from opscope_engine.dialects.nnapi import lstm_operands as operands
from opscope_engine.dialects.nnapi.base import F16, F32, nnapi
from opscope_engine.dialects.nnapi.conditions import only_with, together
from opscope_engine.dialects.nnapi.lstm_operands import aux_slots, norm_slots, state_slots, weight_slots
from opscope_engine.dialects.nnapi.recurrence import (
    MAJOR_AXES,
    Bidirectional,
    Recurrent,
    Sequential,
    States,
    Step,
    declare_slots,
)
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.signature import Operand, OptionalResult, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.formulas import recurrent
from opscope_engine.tape.formulas.activations import clamp
from opscope_engine.tape.formulas.recurrent import Gate
from opscope_engine.tape.formulas.reduction import standardized

_NORM_EPSILON = 1e-8
_CELL = " ".join(["input", *weight_slots(), *state_slots(), "activation cell_clip projection_clip"])
_NORMS = " ".join(norm_slots())


class LstmCell(Recurrent):
    cell_clip = Scalar(float, "real")
    projection_clip = Scalar(float, "real")
    types = TypeTable("T weight cell bias real", f"{F32} " * 4 + "FLOAT32", f"{F16} " * 4 + "FLOAT16")
    state_names = ("output_state", "cell_state")
    prefixes: ClassVar[tuple[str, ...]] = ("",)

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        for prefix in self.prefixes:
            yield from operands.cell_findings(self, prefix)

    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        for prefix in self.prefixes:
            yield from operands.cell_shape_findings(self, prefix)
        yield from operands.clip_findings(self)

    def gate(self, prefix: str, gate: str) -> Gate:
        names = {signal: f"{prefix}{signal}_to_{gate}" for signal in ("input", "aux_input", "recurrent")}
        norm, has_peepholes = self.real_if_given(f"{prefix}{gate}_norm"), f"{prefix}cell_to_output" in self.bound
        return Gate(
            tuple((signal, self.real(name)) for signal, name in names.items() if name in self.bound),
            biases=(self.real(f"{prefix}{gate}_bias"),),
            peephole=self.real_if_given(f"{prefix}cell_to_{gate}") if has_peepholes else None,
            normalize=None if norm is None else lambda total: standardized(total, [1], _NORM_EPSILON) * norm,
        )

    def project(self, prefix: str, hidden: Value) -> Value:
        if f"{prefix}projection" not in self.bound:
            return hidden
        bias, clip = self.real_if_given(f"{prefix}projection_bias"), self.projection_clip
        projection = Gate((("hidden", self.real(f"{prefix}projection")),), () if bias is None else (bias,))
        output = projection.total({"hidden": hidden})
        return clamp(output, -clip, clip) if clip else output

    def cell(self, prefix: str) -> Step:
        lstm = recurrent.Lstm(
            input=self.gate(prefix, "input") if f"{prefix}input_to_input" in self.bound else None,
            forget=self.gate(prefix, "forget"),
            candidate=self.gate(prefix, "cell"),
            output=self.gate(prefix, "output"),
            candidate_activation=self.activate,
            cell_activation=self.activate,
            cell_clip=self.cell_clip,
        )

        def step(signals: Mapping[str, Value], states: States) -> States:
            hidden, cell = lstm.step({**signals, "recurrent": states[0]}, states[1])
            return self.project(prefix, hidden), cell

        return step


@nnapi.operator("LSTM", "Takes one step of a long short-term memory cell.")
@declare_slots(weight_slots() | state_slots() | norm_slots())
class Lstm(LstmCell):
    input = Operand("batch feature")
    scratch = Result("batch scratch")
    new_output_state = Result("batch output")
    new_cell_state = Result("batch unit")
    output = Result("batch output")
    forms = (f"{_CELL} | {_NORMS}",)

    def lower(self, t: Tape) -> Sequence[Value]:
        output, cell = self.cell("")({"input": self.real("input")}, tuple(map(self.real, self.state_names)))
        (batch, units), gates = cell.shape, 4 if "input_to_input" in self.bound else 3
        scratch = t.constant(0, cell.dtype).broadcast_to((batch, gates * units))
        return self.stored([scratch, output, cell, output])


@nnapi.operator("UNIDIRECTIONAL_SEQUENCE_LSTM", "Runs a long short-term memory cell along a sequence.")
@declare_slots(weight_slots() | state_slots() | norm_slots())
class UnidirectionalSequenceLstm(LstmCell, Sequential):
    input = Operand("time batch feature")
    time_major = Scalar(bool, "BOOL", meanings=MAJOR_AXES)
    output = Result("time batch output")
    new_output_state = OptionalResult("batch output")
    new_cell_state = OptionalResult("batch unit")
    forms = (f"{_CELL} time_major {_NORMS}",)

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        if len(names := self.node.outputs) == 2:
            message, needs = f"{self.name} has 2 outputs but needs 1 or 3", "both last states are outputs, or neither"
            yield Finding("WrongOutputList", message, needs, f"outputs = {bracketed(names)}", names)

    def lower(self, t: Tape) -> Sequence[Value]:
        return self.stored(self.scan("", {"input": self.input}))


def _both(*families: Callable[[str], operands.Slots]) -> operands.Slots:
    return {name: slot for family in families for prefix in ("fw_", "bw_") for name, slot in family(prefix).items()}


@nnapi.operator(
    "BIDIRECTIONAL_SEQUENCE_LSTM", "Runs one long short-term memory cell along a sequence and another against it."
)
@declare_slots(_both(weight_slots, state_slots, aux_slots, norm_slots))
class BidirectionalSequenceLstm(LstmCell, Bidirectional):
    input = Operand("time batch feature")
    prefixes = ("fw_", "bw_")
    aux_weights_name = "fw_aux_input_to_forget"
    forms = (
        f"input {' '.join(_both(weight_slots, state_slots))} aux_input {' '.join(_both(aux_slots))} "
        f"activation cell_clip projection_clip merge_outputs time_major {' '.join(_both(norm_slots))}",
    )

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from together(self, "fw_aux_input_to_forget", "bw_aux_input_to_forget")
        yield from only_with(self, "fw_aux_input_to_forget", "aux_input")
