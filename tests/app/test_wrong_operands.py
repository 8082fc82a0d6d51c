"""Each operator's example, with one operand at a time turned into floats that no size or index can be."""

from dataclasses import replace

import numpy as np
import pytest

from opscope_app.teaching.examples import operator_example, operators_with_examples
from opscope_engine import run
from opscope_engine.ir.dtypes import FLOAT32

FLOAT_NAMES = {"tosa": "FP32", "nnapi": "TENSOR_FLOAT32", "webnn": "float32"}


def with_floats(case, name, value):
    entry = case.graph.entry
    tensor = entry.tensors[name]
    values = np.full(tensor.shape, value, np.float32)
    tensor = replace(tensor, type_name=FLOAT_NAMES[case.graph.dialect], dtype=FLOAT32, quantization=None)
    is_input = name in case.inputs
    tensors = {**entry.tensors, name: tensor if is_input else replace(tensor, data=values)}
    graph = replace(case.graph, blocks={**case.graph.blocks, entry.name: replace(entry, tensors=tensors)})
    return replace(case, graph=graph, inputs={**case.inputs, name: values} if is_input else case.inputs)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", FLOAT_NAMES)
def test_an_operand_that_is_not_finite_never_makes_opscope_fail(dialect):
    failures = []
    for operator in operators_with_examples(dialect):
        case = operator_example(dialect, operator)
        for name, tensor in case.graph.entry.tensors.items():
            if name in case.inputs or tensor.data is not None:
                for value in (np.nan, np.inf):
                    message = run(with_floats(case, name, value), engine="numpy").message or ""
                    failures += (
                        [(operator, name, message)] if "opscope itself" in message or "64 bits" in message else []
                    )
    assert failures == []
