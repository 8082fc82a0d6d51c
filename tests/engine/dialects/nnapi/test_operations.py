from dataclasses import replace

import numpy as np
import pytest

from opscope_engine import run
from opscope_engine.dialects.nnapi.base import nnapi
from opscope_engine.execute.lowering import lower
from tests.building import computed, declared, rules
from tests.engine.dialects.nnapi.examples import BIAS, EXAMPLES, F32, ONES, SAME, floats, ints, operation

NAMES = [case.name for case, _ in EXAMPLES]


@pytest.mark.parametrize(("case", "expected"), EXAMPLES, ids=NAMES)
def test_worked_example(case, expected):
    result = np.array(computed(case))
    assert result.shape == np.shape(expected)
    np.testing.assert_allclose(result, expected, rtol=1e-6 if result.dtype.kind == "f" else 0)


@pytest.mark.parametrize(
    ("op", "operands", "shape"),
    [
        ("ADD", [floats([1]), 0], (0, 2, 2, 1)),
        ("CONV_2D", [ONES, BIAS, SAME, 2, 2, 0], (0, 1, 1, 1)),
        ("DEPTHWISE_CONV_2D", [ONES, BIAS, SAME, 2, 2, 1, 0], (0, 1, 1, 1)),
        ("TRANSPOSE_CONV_2D", [ONES, BIAS, 0, 0, 0, 0, 2, 2, 0, False], (0, 4, 4, 1)),
        ("FULLY_CONNECTED", [floats([[1, 2]]), BIAS, 0], (0, 1)),
        ("AVERAGE_POOL_2D", [SAME, 2, 2, 2, 2, 0], (0, 1, 1, 1)),
        ("L2_POOL_2D", [SAME, 2, 2, 2, 2, 0], (0, 1, 1, 1)),
        ("RESIZE_BILINEAR", [3, 4], (0, 4, 3, 1)),
        ("SOFTMAX", [1.0], (0, 2, 2, 1)),
        ("SLICE", [ints([0, 1, 1, 0]), ints([-1, 1, -1, 1])], (0, 1, 1, 1)),
        ("CONCATENATION", [ONES, 0], (1, 2, 2, 1)),
    ],
)
def test_an_empty_batch_passes_through(op, operands, shape):
    assert computed(operation(op, floats(np.zeros((0, 2, 2, 1))), *operands)).shape == shape


def test_a_graph_too_large_to_run_is_still_checked():
    huge, output = declared(F32, [1, 1 << 30, 1 << 30, 1]), declared(F32, [1, 1, 1, 1])
    assert rules(operation("AVERAGE_POOL_2D", huge, SAME, 1, 1, 2, 2, 0, to=output)) == ["OutputShapeMismatch"]
    assert rules(operation("RESIZE_BILINEAR", ONES, 1 << 30, 1 << 30, to=output)) == ["OutputShapeMismatch"]
    assert "goes past the limit" in run(operation("RESIZE_BILINEAR", ONES, 1 << 30, 1 << 30)).message


def test_made_up_indices_are_in_range():
    case = operation("GATHER", floats([1, 2]), 0, declared("TENSOR_INT32", [50]))
    assert set(computed(case)) == {1, 2}


def spoiled(case, random):
    """The case with one tensor's type, shape or values changed at random."""
    block, inputs = case.graph.entry, dict(case.inputs)
    tensor = block.tensors[name := random.choice(list(block.tensors))]
    shape = tuple(random.integers(0, 4, random.integers(0, 6)).tolist())
    match random.integers(4):
        case 0:
            type_name = random.choice(list(nnapi.types))
            tensor = replace(tensor, type_name=type_name, dtype=nnapi.types[type_name])
        case 1:
            tensor = replace(tensor, shape=shape)
            inputs |= {name: np.ones(shape)} if name in inputs else {}
        case 2 if name in inputs:
            inputs[name] = random.choice([-5, -1, 0, 1, 2, 3, 7], inputs[name].shape)
        case _:
            inputs.pop(name, None)
    block = replace(block, tensors={**block.tensors, name: tensor})
    return replace(case, graph=replace(case.graph, blocks={"main": block}), inputs=inputs)


@pytest.mark.parametrize("case", [case for case, _ in EXAMPLES], ids=NAMES)
def test_a_wrong_graph_is_either_rejected_or_computed(case):
    random = np.random.default_rng(0)
    for _ in range(25):
        wrong = spoiled(case, random)
        lowering = lower(wrong.graph, wrong.inputs)
        if lowering.is_sound and wrong.inputs.keys() == case.inputs.keys():
            result = lowering.tensors["out0"].value
            assert lowering.tape.evaluate(result).shape == result.shape
