import numpy as np
import pytest

from opscope_engine import run
from opscope_engine.dialects.nnapi import fixed_point
from opscope_engine.tape import Tape
from tests.building import declared, given, rules
from tests.engine.dialects.nnapi.shorthands import (
    FLOATS,
    floats,
    ints,
    on_onnxruntime,
    operation,
    unaffected_outside_sources,
)

TANH = 4
Q8, Q8_WEIGHTS, Q16 = "TENSOR_QUANT8_ASYMM_SIGNED", "TENSOR_QUANT8_SYMM", "TENSOR_QUANT16_SYMM"


def uniform(seed, *shape):
    return np.random.default_rng(seed).uniform(-0.9, 0.9, shape).astype(np.float32)


def operands(arrays):
    return [None if array is None else floats(array) for array in arrays]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class Cell:
    """An LSTM of 4 units on batches of 2, with its gates in the order input, forget, cell, output."""

    def __init__(self, *features, inputs=5, seed=0):
        outputs, coupled = 3 if "projection" in features else 4, "cifg" in features

        def gates(number, *shape, present=True):
            arrays = enumerate(uniform([seed, number], 4, *shape))
            return [array if present and (gate or not coupled) else None for gate, array in arrays]

        self.weights, self.recurrent, self.biases = gates(0, 4, inputs), gates(1, 4, outputs), gates(2, 4)
        self.peepholes = gates(3, 4, present="peephole" in features)
        self.peepholes[2] = None
        self.norms = gates(4, 4, present="norm" in features)
        self.projection = [uniform(5, 3, 4), uniform(6, 3)] if "projection" in features else [None, None]
        self.states = [uniform(7, 2, outputs), uniform(8, 2, 4)]

    def operands(self):
        peepholes = [self.peepholes[gate] for gate in (0, 1, 3)]
        return operands([*self.weights, *self.recurrent, *peepholes, *self.biases, *self.projection])

    def step(self, x, output, cell, clip=np.inf):
        def gate(n, peeked):
            total = x @ self.weights[n].T + output @ self.recurrent[n].T
            total += 0 if self.peepholes[n] is None else self.peepholes[n] * peeked
            if self.norms[n] is not None:
                total = (total - total.mean(1, keepdims=True)) / total.std(1, keepdims=True) * self.norms[n]
            return total + self.biases[n]

        forget = sigmoid(gate(1, cell))
        admit = 1 - forget if self.weights[0] is None else sigmoid(gate(0, cell))
        cell = np.clip(forget * cell + admit * np.tanh(gate(2, cell)), -clip, clip)
        hidden, (matrix, bias) = sigmoid(gate(3, cell)) * np.tanh(cell), self.projection
        return hidden if matrix is None else np.clip(hidden @ matrix.T + bias, -clip, clip), cell

    def scan(self, sequence):
        states, outputs = self.states, []
        for x in sequence:
            states = self.step(x, *states)
            outputs.append(states[0])
        return np.array(outputs), *states

    def case(self, x, clip=0.0):
        inputs = [floats(x), *self.operands(), *operands(self.states), TANH, clip, clip, *operands(self.norms)]
        return operation("LSTM", inputs, [FLOATS] * 4)


VARIANTS = [(), ("cifg", "peephole"), ("projection", "norm"), ("peephole", "projection"), ("cifg", "norm")]


@pytest.mark.parametrize("features", VARIANTS)
def test_lstm(features):
    cell, x = Cell(*features), uniform(9, 2, 5)
    scratch, state, new_cell, output = on_onnxruntime(cell.case(x, 0.5))
    wanted, wanted_cell = cell.step(x, *cell.states, 0.5)
    assert scratch.shape == (2, 12 if "cifg" in features else 16)
    assert np.array_equal(state, output)
    assert output == pytest.approx(wanted, abs=1e-5)
    assert new_cell == pytest.approx(wanted_cell, abs=1e-5)


@pytest.mark.parametrize(("family", "gate"), [("recurrent", 0), ("peepholes", 1), ("norms", 3), ("projection", 0)])
def test_optional_lstm_operands_come_together(family, gate):
    cell = Cell("peephole", "norm", "projection")
    getattr(cell, family)[gate] = None
    assert rules(cell.case(uniform(9, 2, 5)))[0] == "OptionalOperandsMismatch"


def test_a_batch_major_lstm_sequence_with_its_last_states():
    cell, x = Cell("norm", "projection"), uniform(9, 3, 2, 5)
    inputs = [floats(x.swapaxes(0, 1)), *cell.operands(), *operands(cell.states), TANH, 0.0, 0.0, False]
    case = operation("UNIDIRECTIONAL_SEQUENCE_LSTM", [*inputs, *operands(cell.norms)], [FLOATS] * 3)
    output, *states = on_onnxruntime(case)
    for result, wanted in zip([output.swapaxes(0, 1), *states], cell.scan(x), strict=True):
        assert result == pytest.approx(wanted, abs=1e-5)
    assert unaffected_outside_sources(case, (1, 1, 0), in0=9, in19=9, in20=9)


def bidirectional(forward, backward, x, aux, merge, outputs):
    cells = [*forward.operands(), *backward.operands(), *operands(forward.states + backward.states)]
    inputs = [floats(x), *cells, floats(aux), *[None] * 8, TANH, 0.0, 0.0, merge, True]
    inputs += operands(forward.norms + backward.norms)
    return operation("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, [FLOATS] * outputs)


def test_an_auxiliary_input_without_weights_feeds_the_backward_cell():
    forward, backward = Cell("norm"), Cell("projection", "norm", inputs=2, seed=1)
    x, aux = uniform(9, 3, 2, 5), uniform(10, 3, 2, 2)
    (ahead, *ahead_states), (behind, *behind_states) = forward.scan(x), backward.scan(aux[::-1])
    wanted = [np.concatenate([ahead, behind[::-1]], 2), *ahead_states, *behind_states]
    for result, value in zip(on_onnxruntime(bidirectional(forward, backward, x, aux, True, 5)), wanted, strict=True):
        assert result == pytest.approx(value, abs=1e-5)
    assert rules(bidirectional(forward, backward, x, aux, False, 5)) == ["WrongOutputList"]


def test_rnn_forms_agree():
    x, weights, recurrent = uniform(0, 2, 3), uniform(1, 4, 3), uniform(2, 4, 4)
    bias, state = uniform(3, 4), uniform(4, 2, 4)
    cell, wanted = operands([weights, recurrent, bias, state]), np.tanh(x @ weights.T + state @ recurrent.T + bias)
    for op, inputs in (
        ("RNN", [floats(x), *cell, TANH]),
        ("UNIDIRECTIONAL_SEQUENCE_RNN", [floats([x]), *cell, TANH, 1]),
        ("BIDIRECTIONAL_SEQUENCE_RNN", [floats([x]), *cell, *cell, None, None, None, TANH, True, False]),
    ):
        for result in on_onnxruntime(operation(op, inputs, [FLOATS] * 2)):
            assert result.reshape(2, 4) == pytest.approx(wanted, abs=1e-6)


def svdf(rank):
    inputs = [[[1, 2]], [[1, 0], [1, 1]], [[1, 10], [100, 1000]], [0.5], [[4, 9, 5, 9]]]
    return operation("SVDF", [*operands(inputs), rank, 0], [FLOATS] * 2)


def test_svdf_replaces_its_newest_memory_and_shifts():
    state, output = on_onnxruntime(svdf(2))
    assert (state.tolist(), output.tolist()) == ([[1, 0, 3, 0]], [[3514.5]])
    assert rules(svdf(3)) == ["OperandShapeMismatch"]


@pytest.mark.parametrize("bits", range(7))
def test_fixed_point_tanh_follows_the_real_one(bits):
    t, x = Tape(), np.arange(-32768, 32768, 7)
    result = t.evaluate(fixed_point.tanh(t.constant(x), bits))
    assert np.abs(result - np.tanh(x / 2 ** (15 - bits)) * 32768).max() < 16


def test_fixed_point_sigmoid_and_square_root_follow_the_real_ones():
    t, x, squares = Tape(), np.arange(-32768, 32768, 7), np.geomspace(1, 2**30, 400).astype(np.int64)
    assert np.abs(t.evaluate(fixed_point.sigmoid(t.constant(x))) - sigmoid(x / 4096) * 32768).max() < 8
    result = t.evaluate(fixed_point.over_square_root(t.constant(2**24), t.constant(squares)))
    assert result == pytest.approx(2**24 / np.sqrt(squares), rel=1e-5, abs=1)


def quantized(type_name, array, scale, zero_point=0):
    if array is None:
        return None
    return given(type_name, np.rint(array / scale).astype(int) + zero_point, scale=scale, zero_point=zero_point)


@pytest.mark.parametrize("features", VARIANTS)
def test_the_quantised_lstm_follows_the_float_one(features):
    cell, x, step = Cell(*features), uniform(9, 2, 5), 2.0**-7
    bias_scale = 2.0**-25 if "norm" in features else step**2
    inputs = [
        quantized(Q8, x, step, 5),
        *(quantized(Q8_WEIGHTS, weights, step) for weights in cell.weights + cell.recurrent),
        *(quantized(Q16, cell.peepholes[gate], 2**-15) for gate in (0, 1, 3)),
        *(None if bias is None else ints(bias / bias_scale) for bias in cell.biases),
        quantized(Q8_WEIGHTS, cell.projection[0], step),
        ints(cell.projection[1] / step**2) if "projection" in features else None,
        quantized(Q8, cell.states[0], step, -3),
        quantized(Q16, cell.states[1], 2**-12),
        *(quantized(Q16, norm, 2**-15) for norm in cell.norms),
        *(0.75, 0.75, *[2.0**-12] * 4, -3, step),
    ]
    result = declared(Q8, scale=step, zero_point=-3)
    _, new_cell, output = on_onnxruntime(
        operation("QUANTIZED_LSTM", inputs, [result, declared(Q16, scale=2**-12), result])
    )
    wanted, wanted_cell = cell.step(x, *cell.states, 0.75)
    assert new_cell / 4096 == pytest.approx(wanted_cell, abs=0.02)
    assert (output + 3) * step == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize("quirks", [True, False])
def test_the_16_bit_lstm_pairs_recurrent_weights_with_the_input_only_by_its_quirk(quirks):
    cell, x, step, q8 = Cell(inputs=4), uniform(9, 2, 4), 2.0**-7, "TENSOR_QUANT8_ASYMM"
    weights = [*cell.recurrent, *cell.weights] if quirks else [*cell.weights, *cell.recurrent]
    inputs = [
        *(quantized(q8, array, step, 128) for array in [x, *weights]),
        *(quantized("TENSOR_INT32", bias, step**2) for bias in cell.biases),
        quantized(Q16, cell.states[1], 2**-11),
        quantized(q8, cell.states[0], step, 128),
    ]
    outputs = [declared(Q16, scale=2**-11), declared(q8, scale=step, zero_point=128)]
    new_cell, output = run(operation("QUANTIZED_16BIT_LSTM", inputs, outputs), quirks=quirks).outputs.values()
    wanted, wanted_cell = cell.step(x, *cell.states)
    assert new_cell / 2048 == pytest.approx(wanted_cell, abs=0.02)
    assert output * step - 1 == pytest.approx(wanted, abs=0.02)
    inputs[-2] = quantized(Q16, cell.states[1], 2**-12)
    assert rules(operation("QUANTIZED_16BIT_LSTM", inputs, outputs))[0] == "WrongQuantization"
