import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal

from opscope_engine import assess, run
from opscope_engine.dialects import dialect_named
from opscope_engine.execute.lowering import lower, without_quirks
from opscope_engine.ir.case import Expectation, Outcome
from tests.building import declared, given, single

TOSA = dialect_named("tosa")
WINDOW = {"pad": [0] * 4, "stride": [1, 1]}
RESIZED = {"offset": [0, 0], "border": [0, 0], "mode": "BILINEAR"}


def elementwise(version, op, type_name, *operands, out=None, **attributes):
    results = [declared(out or type_name, np.shape(operands[0]))]
    return single("tosa", version, op, [given(type_name, x) for x in operands], results, **attributes)


def convolution(version, op, types, x, weight, bias, **attributes):
    """One row of pixels under a kernel that covers it."""
    kernel = (1, -1, 1, 1) if op == "DEPTHWISE_CONV2D" else (1, 1, -1, 1)
    operands = np.reshape(x, (1, 1, -1, 1)), np.reshape(weight, kernel), [bias]
    attributes = {**WINDOW, "dilation": [1, 1], **attributes}
    return single("tosa", version, op, list(map(given, types, operands)), [declared(types[2], [1] * 4)], **attributes)


def average(version, type_name, row):
    image = given(type_name, np.reshape(row, (1, 1, -1, 1)))
    attributes = {**WINDOW, "kernel": [1, len(row)], "acc_type": "FP16" if type_name == "FP16" else "FP32"}
    return single("tosa", version, "AVG_POOL2D", [image], [declared(type_name, [1] * 4)], **attributes)


def resize(type_name, row, factor):
    image, result = given(type_name, np.reshape(row, (1, 1, 2, 1))), declared(type_name, (1, 1, factor + 1, 1))
    return single("tosa", "0.60", "RESIZE", [image], [result], scale=[1, 1, factor, 1], **RESIZED)


def by_specification(case):
    """The first result, or the rule that makes it unpredictable."""
    lowering = lower(case.graph, case.inputs, hook=without_quirks)
    for requirement in lowering.tape.requirements:
        if not lowering.tape.evaluate(requirement.condition).all():
            return requirement.rule
    return lowering.tape.evaluate(lowering.tensors["out0"].value).ravel()


def quirks_of(case):
    return [quirk.name for quirk in TOSA.quirks_of(lower(case.graph, case.inputs).operators[-1])]


HALVES, WIDENED, INTEGERS = ["FP16"] * 3, ["BF16", "BF16", "FP32"], ["INT8", "INT8", "INT32"]
ROWS = [given("INT8", [[[0]]]), given("INT32", [[0, 0]]), given("INT8", [[[1], [2]]])]
EXAMPLES = [
    ("truncated-bf16", elementwise("0.80", "ADD", "BF16", [256], [3]), [258], [260]),
    ("unrounded-bf16-average", average("0.80", "BF16", [256, 3]), [129.5], [130]),
    ("unnarrowed-cast", elementwise("0.60", "CAST", "INT32", [300], out="INT8"), [300], [44]),
    ("unnarrowed-cast", elementwise("0.80", "CAST", "INT16", [257], out="BF16"), [257], [256]),
    ("ties-away-from-zero", elementwise("0.40", "CAST", "FLOAT", [0.5, -2.5], out="INT8"), [1, -3], [0, -2]),
    ("unsigned-shift-result", elementwise("0.40", "LOGICAL_LEFT_SHIFT", "INT8", [100], [1]), [200], [-56]),
    ("signed-right-shift", elementwise("0.60", "LOGICAL_RIGHT_SHIFT", "INT8", [-2], [1]), [-1], [127]),
    ("wrapping-bias", convolution("0.80", "CONV2D", INTEGERS, [1], [1], 2**31 - 1), [-(2**31)], "IntegerOverflow"),
    (
        "saturating-bias",
        convolution("0.80", "CONV2D", ["INT16", "INT8", "INT48"], [1], [1], 2**47 - 1),
        [2**47 - 1],
        "IntegerOverflow",
    ),
    ("last-nan", single("tosa", "0.80", "ARGMAX", [given("FP32", [np.nan] * 2)], [declared("INT32", ())]), [1], [0]),
    (
        "multiplied-padding",
        convolution("0.80", "CONV2D", HALVES, [2], [np.inf, 3], 0, pad=[0, 0, 1, 0]),
        [np.nan],
        [6],
    ),
    ("repeated-indices", single("tosa", "0.60", "SCATTER", ROWS, [declared("INT8", [1] * 3)]), [2], "IndexRepeated"),
    ("matrix-product-order", convolution("0.60", "CONV2D", HALVES, [2048, 1, 1], [1] * 3, 0), [2048], [2050]),
    ("running-sum", convolution("0.80", "DEPTHWISE_CONV2D", WIDENED, [2**24, 1, 1], [1] * 3, 0), [2**24], [2**24 + 2]),
    ("bias-first", convolution("0.60", "DEPTHWISE_CONV2D", WIDENED, [1, 1], [1, 1], 2**24), [2**24], [2**24 + 2]),
    ("running-average", average("0.60", "FP16", [2048, 1, 1, 0]), [512], [512.5]),
    (
        "float32-angles",
        single("tosa", "0.60", "RFFT2D", [given("FP32", [[[2**24, 1, 1, 0]]])], [declared("FP32", (1, 1, 3))] * 2),
        [2**24, 2**24 - 1, 2**24],
        [2**24 + 2, 2**24 - 1, 2**24],
    ),
    (
        "float-coordinates",
        resize("FP32", [-1024, 2051], 3),
        [-1024, 1 + 2**-15, 1026 + 2**-13, 2051],
        [-1024, 1, 1026, 2051],
    ),
    ("narrow-interpolation", resize("BF16", [255, 6], 4), [255, 192, 130, 68, 6], [255, 193, 130, 68, 6]),
]


@pytest.mark.parametrize(("name", "case", "arms", "specified"), EXAMPLES)
def test_a_run_has_the_quirk_and_the_plain_lowering_has_not(name, case, arms, specified):
    assert name in quirks_of(case)
    assert not np.array_equal(arms, specified)
    assert_array_equal(run(case).values("out0").ravel(), arms)
    assert_array_equal(by_specification(case), specified)


def test_every_quirk_has_an_example_and_a_row_in_the_manual():
    manual = (Path(__file__).parents[4] / "docs/tosa-judging.md").read_text()
    listed = re.findall(r"^\| `([a-z][a-z0-9-]+)` \|", manual, re.MULTILINE)
    assert {quirk.name for quirk in TOSA.quirks} == {name for name, *_ in EXAMPLES} == set(listed)


def test_correctly_rounded_bf16_is_blamed_on_the_suite():
    case = elementwise("0.60", "ADD", "BF16", [256], [3])
    report = run(replace(case, expected=Expectation(Outcome.VALID, outputs={"out0": np.float32([258])})))
    (diagnosis,) = assess(report, np.float32([260])).diagnoses
    assert diagnosis.kind == "suite"
    assert "truncated-bf16" in diagnosis.message


def test_an_ordinary_convolution_has_no_quirk():
    assert not quirks_of(convolution("0.80", "CONV2D", INTEGERS, [127] * 9, [127] * 9, 2**20))
    assert not quirks_of(convolution("0.80", "CONV2D", HALVES, [2], [5, 3], 0, pad=[0, 0, 1, 0]))


@pytest.mark.parametrize("version", ["0.60", "0.80", "1.0"])
@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("ADD", lambda x, y: x + y),
        ("SUB", lambda x, y: x - y),
        ("POW", lambda x, y: x**y),
        ("EXP", lambda x: np.exp(x)),
        ("LOG", lambda x: np.log(x)),
        ("RECIPROCAL", lambda x: 1 / x),
        ("RSQRT", lambda x: x**-0.5),
        ("SIGMOID", lambda x: 1 / (1 + np.exp(-x))),
        ("TANH", lambda x: np.tanh(x)),
    ],
)
def test_the_plain_lowering_rounds_bf16_correctly(version, op, function):
    shape = (function.__code__.co_argcount, 500)
    operands = np.random.default_rng(0).uniform(0.1, 8, shape).astype(bfloat16).astype(np.float64)
    expected = function(*operands).astype(bfloat16).astype(np.float64)
    assert_array_equal(by_specification(elementwise(version, op, "BF16", *operands)), expected)
