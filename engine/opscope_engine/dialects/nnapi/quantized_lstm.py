"""LSTM cells in integer arithmetic. Gates enter their activations as Q3 and leave them as Q0 (see fixed_point)."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from opscope_engine.dialects.nnapi import fixed_point as fixed
from opscope_engine.dialects.nnapi import lstm_operands as operands
from opscope_engine.dialects.nnapi.base import I32, Q8, Q8_SIGNED, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import not_empty, positive, quantized_as
from opscope_engine.dialects.nnapi.fixed_point import product, rescale, rounding_shift, saturate
from opscope_engine.dialects.nnapi.lstm_operands import GATES, gate_slots, norm_slots, state_slots, weight_slots
from opscope_engine.dialects.nnapi.quantization import bias_quantization, quantization_of, same_quantization
from opscope_engine.dialects.nnapi.recurrence import declare_slots
from opscope_engine.ir.dtypes import INT8, INT16, INT32, INT64, UINT8, DType
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.activations import clamp
from opscope_engine.tape.formulas.convolution import dense
from opscope_engine.tape.formulas.reduction import reduce
from opscope_engine.tape.primitives import Combine, Overflow
from opscope_engine.tape.roles import Role

_Q16 = "TENSOR_QUANT16_SYMM"
_GATE_BITS = 3


def _scale(operand: Argument) -> np.float32:
    """Scales are combined in float32, which decides a multiplier's last bits."""
    return np.float32(quantization_of(operand).scales[0])


def _integer_bits(cell_state: Argument) -> int | None:
    """n, where the scale is that of Qn."""
    scale = float(_scale(cell_state))
    if not 0 < scale < math.inf:
        return None
    exponent = math.log2(scale)
    return round(exponent) + 15 if abs(exponent - round(exponent)) < 1e-3 else None


def _cell_scale_findings(cell_state: Argument, allowed: range) -> Iterator[Finding]:
    if _integer_bits(cell_state) not in allowed:
        low, high = f"2^{allowed[0] - 15}", f"2^{allowed[-1] - 15}"
        wanted, scale = low if low == high else f"a power of two from {low} to {high}", _scale(cell_state)
        message = f"{called(cell_state)} has the scale {scale:g} but needs {wanted}"
        yield Finding("WrongQuantization", message, f"the scale is {wanted}", f"scale = {scale:g}", (cell_state.name,))


def _accumulate(x: Value, zero_point: int, weights: Value, bias: Argument | None, weight_zero_point: int = 0) -> Value:
    total = dense(x, weights, accumulator=INT32, zero_points=(zero_point, weight_zero_point)).cast(INT64)
    return total if bias is None else total + bias.playing(Role.BIAS).cast(INT64)


def _narrow(x: Value, zero_point: int, dtype: DType) -> Value:
    x += x.tape.constant(zero_point).playing(Role.OUTPUT_ZERO_POINT)
    return x.cast(dtype, overflow=x.tape.role(Role.OVERFLOW, Overflow.SATURATE))


def _normalize(x: Value, weights: Argument, bias: Argument) -> Value:
    """Layer normalisation, with 10 more fraction bits on the way."""
    count = x.shape[1]
    mean = reduce(x, [1], Combine.SUM, keep=True) * 1024 / count
    variance = (reduce(x * x, [1], Combine.SUM, keep=True) * (2**20 // count) - mean * mean) / 2**20
    standard = fixed.over_square_root(x * 1024 - mean, variance)
    total = rounding_shift(standard * weights.cast(INT64) + bias.playing(Role.BIAS).cast(INT64), 10)
    return saturate(rescale(total, float(_scale(weights)) * 2 ** (15 - _GATE_BITS)))


@nnapi.operator("QUANTIZED_LSTM", "Takes one step of a long short-term memory cell in 8- and 16-bit integers.")
@declare_slots(weight_slots() | state_slots() | norm_slots())
class QuantizedLstm(NnapiOperator):
    input = Operand("batch feature")
    cell_clip = Scalar(float, "FLOAT32")
    projection_clip = Scalar(float, "FLOAT32")
    input_gate_scale = Scalar(float, "FLOAT32")
    forget_gate_scale = Scalar(float, "FLOAT32")
    cell_gate_scale = Scalar(float, "FLOAT32")
    output_gate_scale = Scalar(float, "FLOAT32")
    hidden_zero_point = Scalar(int, "INT32")
    hidden_scale = Scalar(float, "FLOAT32")
    new_output_state = Result("batch output")
    new_cell_state = Result("batch unit", "cell")
    output = Result("batch output")
    forms = (
        f"input {' '.join(weight_slots() | state_slots() | norm_slots())} cell_clip projection_clip "
        "input_gate_scale forget_gate_scale cell_gate_scale output_gate_scale hidden_zero_point hidden_scale",
    )
    types = TypeTable("T weight cell bias", f"{Q8_SIGNED} TENSOR_QUANT8_SYMM {_Q16} {I32}")

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from operands.cell_findings(self)
        yield from _cell_scale_findings(self.bound["cell_state"], range(7))

    def shape_findings(self) -> Iterator[Finding]:
        yield from not_empty(*self.arguments)
        yield from operands.cell_shape_findings(self)
        yield from operands.clip_findings(self)
        scales = " ".join(f"{gate}_gate_scale" for gate in GATES if f"input_to_{gate}" in self.bound)
        yield from positive(self, f"{scales} hidden_scale", rule="ScaleNotPositive")
        yield from within("hidden_zero_point", self.hidden_zero_point, INT8.min, INT8.max, rule="ZeroPointOutOfRange")

    def gate(self, gate: str, cell: Value) -> Value:
        """The bias comes after the normalisation if there is one, and otherwise joins the input's accumulator."""
        norm, bias, peephole = (self.bound.get(name) for name in (f"{gate}_norm", f"{gate}_bias", f"cell_to_{gate}"))
        gate_scale, total = getattr(self, f"{gate}_gate_scale"), cell.tape.constant(0)
        for x, weights, early_bias in (
            (self.input, self.bound[f"input_to_{gate}"], bias if norm is None else None),
            (self.bound["output_state"], self.bound[f"recurrent_to_{gate}"], None),
        ):
            term = _accumulate(x, quantization_of(x).zero_point, weights, early_bias)
            total = saturate(total + rescale(term, float(_scale(weights) * _scale(x) / gate_scale)))
        if peephole is not None:
            scale = _scale(peephole) * 2.0 ** (self.cell_bits - 15) / gate_scale
            total = saturate(total + rescale(peephole.cast(INT64) * cell, float(scale)))
        return total if norm is None else _normalize(total, norm, self.bound[f"{gate}_bias"])

    @property
    def cell_bits(self) -> int:
        return _integer_bits(self.bound["cell_state"]) or 0

    def project(self, hidden: Value) -> Value:
        if "projection" not in self.bound:
            return hidden
        weights, state = self.bound["projection"], self.bound["output_state"]
        total = _accumulate(hidden, self.hidden_zero_point, weights, self.bound.get("projection_bias"))
        total = rescale(total, float(_scale(weights) * self.hidden_scale / _scale(state)))
        return _narrow(_clip(total, self.projection_clip, state), quantization_of(state).zero_point, INT8)

    def lower(self, t: Tape) -> Sequence[Value]:
        state = self.bound["cell_state"]
        cell = state.cast(INT64)
        forget = fixed.sigmoid(self.gate("forget", cell))
        admit = fixed.sigmoid(self.gate("input", cell)) if "input_to_input" in self.bound else fixed.ONE - forget
        candidate = fixed.tanh(self.gate("cell", cell), _GATE_BITS)
        cell = saturate(rounding_shift(forget * cell, 15) + rounding_shift(admit * candidate, 15 + self.cell_bits))
        cell = _clip(cell, self.cell_clip, state)
        hidden = fixed.sigmoid(self.gate("output", cell)) * fixed.tanh(cell, self.cell_bits)
        hidden = rescale(hidden, float(np.float32(2**-30) / self.hidden_scale))
        output = self.project(_narrow(hidden, self.hidden_zero_point, INT8))
        return output, cell.cast(INT16), output


def _clip(x: Value, clip: float, like: Argument) -> Value:
    """`clip` is a real bound, or 0 for none, on steps of the operand's scale."""
    steps = int(min(clip / _scale(like), INT16.max))
    return clamp(x, -steps, steps) if steps else x


_WEIGHTS = gate_slots("input_to_{}", "unit feature", Q8, optional=()) | gate_slots(
    "recurrent_to_{}", "unit unit", Q8, optional=()
)
_BIASES = gate_slots("{}_bias", "unit", I32, optional=())
_CELL_BITS, _MIDDLE = 4, 128


@nnapi.operator("QUANTIZED_16BIT_LSTM", "Takes one step of a basic long short-term memory cell with fixed scales.")
@declare_slots(_WEIGHTS | _BIASES)
class Quantized16BitLstm(NnapiOperator):
    input = Operand("batch feature", Q8)
    cell_state = Operand("batch unit", _Q16)
    output_state = Operand("batch unit", Q8)
    new_cell_state = Result("batch unit", _Q16)
    output = Result("batch unit", Q8)
    forms = (f"input {' '.join(_WEIGHTS | _BIASES)} cell_state output_state",)

    def shape_findings(self) -> Iterator[Finding]:
        yield from not_empty(*self.arguments)
        for port in (self.input, self.output_state, self.output):
            yield from quantized_as(port, 1 / _MIDDLE, _MIDDLE)
        yield from _cell_scale_findings(self.cell_state, range(_CELL_BITS, _CELL_BITS + 1))
        yield from same_quantization(self.cell_state, self.new_cell_state)
        first, *others = (self.bound[name] for name in _WEIGHTS)
        for weights in others:
            yield from same_quantization(first, weights)
        for name in _BIASES:
            yield from bias_quantization(self.input, first, self.bound[name])

    def gate(self, gate: str, weight_order: Sequence[str]) -> Value:
        signals = p.Concat(1)(self.input, self.output_state)
        weights = [self.bound[f"{signal}_to_{gate}"] for signal in weight_order]
        bias = self.bound[f"{gate}_bias"]
        total = _accumulate(signals, _MIDDLE, p.Concat(1)(*weights), bias, quantization_of(weights[0]).zero_point)
        return saturate(rescale(total, float(_scale(bias)) * 2 ** (15 - _GATE_BITS)))

    def lower(self, t: Tape) -> Sequence[Value]:
        return self.step(weight_order=("input", "recurrent"))

    def step(self, weight_order: Sequence[str]) -> Sequence[Value]:
        admit, forget, emit = (fixed.sigmoid(self.gate(gate, weight_order)) for gate in ("input", "forget", "output"))
        admitted = product(admit, fixed.tanh(self.gate("cell", weight_order), _GATE_BITS))
        cell = saturate(rounding_shift(admitted, _CELL_BITS) + product(forget, self.cell_state.cast(INT64)))
        hidden = product(emit, fixed.tanh(saturate(cell << _CELL_BITS - _GATE_BITS), _GATE_BITS))
        return cell.cast(INT16), _narrow(rounding_shift(hidden, 8), _MIDDLE, UINT8)
