"""For each family of operators, the exact sources of one element."""

from itertools import product

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import run
from opscope_engine.explain.trace import trace
from opscope_engine.ir.errors import Unreadable
from tests.building import declared, given, single
from tests.engine.diagnosis.backends import F32, scalars
from tests.shared import SAMPLES


def counting(type_name, *shape):
    return given(type_name, np.arange(1, np.prod(shape) + 1).reshape(shape))


def webnn(op, *inputs, **options):
    inputs = [counting("float32", *x) if isinstance(x, tuple) else x for x in inputs]
    return single("webnn", "2025", op, inputs, [declared()], **options)


def box(*axes):
    return set(product(*([axis] if isinstance(axis, int) else axis for axis in axes)))


WINDOW = {"pad": (1, 0, 0, 0), "stride": (1, 2), "dilation": (2, 1), "input_zp": 3, "weight_zp": 0}
CONVOLVED = [counting("INT8", 1, 4, 5, 2), counting("INT8", 2, 2, 3, 2), counting("INT32", 2)]
FAMILIES = {
    "elementwise": (webnn("add", (2, 1), (3,)), (1, 2), [box(1, 0), box(2)]),
    "activation": (webnn("sigmoid", (2, 3)), (1, 0), [box(1, 0)]),
    "convolution": (
        single("tosa", "0.80", "CONV2D", CONVOLVED, [declared("INT32", [1, 3, 2, 2])], **WINDOW),
        (0, 1, 1, 1),
        [box(0, [0, 2], [2, 3, 4], [0, 1]), box(1, [0, 1], [0, 1, 2], [0, 1]), box(1)],
    ),
    "transposed convolution": (
        webnn("convTranspose2d", (1, 1, 3, 3), (1, 1, 2, 2), strides=[2, 2]),
        (0, 0, 3, 4),
        [box(0, 0, 1, 2), box(0, 0, [0, 1], [0, 1])],  # a weight that meets a gap or padding counts too
    ),
    "pooling": (
        webnn("averagePool2d", (1, 2, 4, 4), windowDimensions=[2, 2], padding=[1, 0, 0, 0]),
        (0, 1, 0, 2),
        [box(0, 1, 0, [2, 3])],
    ),
    "matrices": (webnn("matmul", (2, 3), (3, 4)), (1, 2), [box(1, range(3)), box(range(3), 2)]),
    "reduction": (webnn("reduceSum", (2, 3, 4), axes=[1]), (1, 3), [box(1, range(3), 3)]),
    "scan": (webnn("cumulativeSum", (5,), axis=0), (2,), [box(range(3))]),
    "normalization": (webnn("softmax", (2, 3), axis=1), (1, 0), [box(1, range(3))]),
    "movement": (webnn("transpose", (2, 3, 4), permutation=[2, 0, 1]), (3, 1, 0), [box(1, 0, 3)]),
    "joining": (webnn("concat", (2, 2), (2, 3), axis=1), (1, 3), [set(), box(1, 1)]),
    "indexing": (webnn("gather", (4, 2), given("int32", [3, 0])), (0, 1), [box(3, 1), box(0)]),
    "resizing": (
        webnn("resample2d", (1, 1, 3, 3), mode="linear", scales=[2, 2]),
        (0, 0, 1, 3),
        [box(0, 0, [0, 1], [1, 2])],
    ),
    "quantization": (
        webnn("dequantizeLinear", counting("int8", 4), (2,), counting("int8", 2)),
        (2,),
        [box(2), box(1), box(1)],
    ),
    "Fourier": (
        single("tosa", "1.0", "RFFT2D", [counting("FP32", 2, 2, 2)], [declared("FP32", [2, 2, 2])] * 2),
        (1, 0, 1),
        [box(1, [0, 1], [0, 1])],
    ),
    "recurrent": (
        single(
            "nnapi",
            "",
            "RNN",
            [*(counting(F32, *shape) for shape in ((2, 2), (3, 2), (3, 3), (3,), (2, 3))), *scalars(0)],
            [declared(F32, [2, 3])] * 2,
        ),
        (1, 2),
        [box(1, [0, 1]), box(2, [0, 1]), box(2, range(3)), box(2), box(1, range(3))],
    ),
}


@pytest.mark.parametrize(("case", "index", "expected"), FAMILIES.values(), ids=FAMILIES)
def test_the_exact_sources(case, index, expected):
    sources = trace(run(case), "out0", index).sources
    found = [set(map(tuple, np.argwhere(sources.get(f"in{n}", [])).tolist())) for n in range(len(expected))]
    assert found == expected


def test_a_rescale_reads_as_its_steps():
    traced = trace(next(load(SAMPLES / "lessons/rescale")).run(), "stored", (3, 1))
    steps = dict(traced.steps)
    assert list(steps) == ["input zero point", "scale", "rounding term", "rounding", "output zero point", "clamp"]
    assert steps["scale"] == "2603 * 1717986918 / 2^34 = 260.2999999"
    assert steps["clamp"].startswith("clamp(132, -128, 127) = 127")


def test_a_loop_is_followed_back_through_its_iterations():
    report, address, visited = next(load(SAMPLES / "lessons/loop")).run(), "body/2/new", []
    while sources := trace(report, address, (4,)).sources:
        visited.append(address := next(iter(sources)))
    assert [name for name in visited if not name.endswith("old")] == ["body/1/new", "body/0/new", "start"]


@pytest.mark.parametrize(("address", "index", "cause"), [("out", (0,), "no tensor"), ("out0", (3,), "outside")])
def test_what_is_no_element_is_refused(address, index, cause):
    with pytest.raises(Unreadable, match=cause):
        trace(run(webnn("abs", (3,))), address, index)
