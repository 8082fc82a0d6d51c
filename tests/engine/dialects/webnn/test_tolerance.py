from dataclasses import replace

import numpy as np
import pytest

from opscope_engine import run
from opscope_engine.ir.case import Node, Tensor
from opscope_engine.judge.judging import Judge
from tests.building import declared, single


def tolerance(case, address):
    report = run(case)
    return Judge(replace(report, case=replace(report.case, judging={}))).tolerance(address)


def alone(op, shapes, dtype="float32", version="2025", **options):
    return single("webnn", version, op, [declared(dtype, shape) for shape in shapes], [declared()], **options)


def chain(*ops):
    case = alone(ops[0], [(4,)])
    nodes = (*case.graph.entry.nodes, *(Node(op, (f"out{n}",), (f"out{n + 1}",)) for n, op in enumerate(ops[1:])))
    tensors = {**case.graph.entry.tensors, **{node.outputs[0]: Tensor(node.outputs[0]) for node in nodes}}
    block = replace(case.graph.entry, tensors=tensors, nodes=nodes, outputs=nodes[-1].outputs)
    return replace(case, graph=replace(case.graph, blocks={"main": block}))


IMAGE = (1, 4, 5, 6)


@pytest.mark.parametrize(
    ("case", "allowed"),
    [
        (alone("max", [(2,), (2,)]), 0),
        (alone("tanh", [(2,)]), 16),
        (alone("tanh", [(2,)], version="2024"), 1 / 1024),
        (alone("reduceL2", [(5,)]), 12),
        (alone("reduceL2", [(5,)], version="2024"), 11),
        (alone("sigmoid", [(2,)]), 34),
        (alone("sigmoid", [(2,)], "float16"), 10),
        (alone("sigmoid", [(2,)], "float16", "2024"), 3),
        (alone("leakyRelu", [(2,)], "float16"), 2),
        (alone("log", [(2,)], "float16"), 1 / 1024),
        (alone("tan", [(2,)], "float16"), 1 / 512),
        (alone("layerNormalization", [IMAGE]), 14),
        (alone("layerNormalization", [IMAGE], version="2024"), 1 / 1024),
        (alone("instanceNormalization", [IMAGE], "float16"), 8400),
        (alone("convTranspose2d", [IMAGE, (4, 1, 3, 2)], groups=2), 24),
        (alone("gemm", [(3, 2), (3, 4)], aTranspose=True, alpha=2, beta=3, c=declared("float32", ())), 9),
        (alone("matmul", [(2, 3), (3, 4)]), 6),
        (alone("averagePool2d", [IMAGE]), 32),
        (alone("softmax", [IMAGE], axis=2), 18),
        (alone("reduceLogSumExp", [IMAGE], axes=[1, 2]), 58),
        (alone("cumulativeSum", [IMAGE], axis=3), 5),
        (alone("resample2d", [IMAGE], mode="linear"), 84),
        (alone("resample2d", [IMAGE], "uint8", mode="linear"), 1),
        (alone("add", [(2,), (2,)], "int32"), 0),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_budgets(case, allowed):
    assert tolerance(case, "out0").compare(np.ones(1), np.ones(1)).allowed == allowed


def test_a_graph_is_allowed_the_sum_and_says_how():
    assert (
        tolerance(chain("exp", "softsign"), "out1").rule
        == "at most 35 ULP of float32: 32 ULP for exp + 3 ULP for softsign"
    )


def test_a_tensor_on_the_way_has_no_budget_from_later_operators():
    assert tolerance(chain("softsign", "exp"), "out0").allowed == 3


def test_ulps_and_absolute_budgets_add_up_for_each_element():
    reference = np.array([1, 1024], np.float32)
    allowed = tolerance(chain("sin", "exp"), "out1").compare(reference, reference).allowed
    assert allowed.tolist() == [2**-10 + 32 * 2**-23, 2**-10 + 32 * 2**-13]


def test_ulps_are_counted_across_zero_and_never_excuse_a_nan():
    tiny = np.float32(2**-149)
    reference, actual = np.array([tiny, 0, 1, np.nan], np.float32), np.array([-tiny, -0.0, np.nan, np.nan], np.float32)
    assert tolerance(chain("exp"), "out0").compare(reference, actual).error.tolist() == [2, 0, np.inf, 0]


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_the_expected_shape_counts_to_the_last_axis_of_size_one(dtype):
    judge = tolerance(alone("identity", [(2,)], dtype), "out0")
    assert not judge.compare_with_expected(np.ones((2, 1), dtype), np.ones(2, dtype)).passed
