"""Block scaling in TOSA 1.1: its arithmetic, its rules, how it is judged, and how scales follow their values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opscope_app.harness.exporting import save_test
from opscope_converters import load
from opscope_engine import assess, make_case, run
from opscope_engine.explain.trace import trace
from opscope_engine.ir.edits import SetShape, SetType
from opscope_engine.transform.editing import apply_edits
from tests.building import computed, rules
from tests.commanding import opscope

FP4 = "BS32_FP4E2M1"
VALUES = np.resize([0.5, -1, 1.5, 2, -3, 4, 6], (2, 64))
SCALES = np.array([[0.25, 8], [1, 2.0**-20]])
REAL = VALUES * np.repeat(SCALES, 32, axis=-1)


def tosa(op, arrays, attributes=None, **settings):
    return make_case("tosa", op, arrays, attributes, version="1.1", **settings)


def to_blocks(x, value_type="FP4E2M1"):
    return tosa("CAST", {"input": np.array(x, np.float32)}, types={"input": "FP32", "output": f"BS32_{value_type}"})


def moved(op, **attributes):
    return tosa(op, {"input1": VALUES, "input1_scale": SCALES}, attributes, types={"input1": FP4})


def block_of(first, rest=0.0):
    return [first] + [rest] * 31


@pytest.mark.parametrize(
    ("value_type", "largest", "scale", "value"),
    [
        ("FP4E2M1", 6.9, 1, 6),
        ("FP4E2M1", 7, 2, 4),  # 7 would round to 8
        ("FP8E4M3", 464, 1, 448),  # which ties to the even 448
        ("FP8E4M3", 465, 2, 240),
        ("MXINT8", -1.99, 1, -127 / 64),
        ("MXINT8", 3.4e38, 2.0**127, 127 / 64),
        ("FP6E3M2", 0, 2.0**-127, 0),
        ("FP8E5M2", np.inf, np.nan, np.nan),
    ],
)
def test_a_block_gets_the_smallest_scale_with_which_nothing_overflows(value_type, largest, scale, value):
    values, scales = computed(to_blocks(block_of(largest), value_type))
    assert_array_equal([values[0], scales[0]], [value, scale])


def test_a_cast_from_blocks_multiplies_by_each_blocks_scale():
    case = tosa("CAST", {"input": VALUES, "input_scale": SCALES}, types={"input": FP4, "output": "FP32"})
    assert_array_equal(computed(case), REAL)


@pytest.mark.parametrize(
    ("op", "attributes", "real"),
    [
        ("REVERSE", {"axis": 1}, REAL[:, ::-1]),
        ("SLICE", {"start": [1, 32], "size": [1, 32]}, REAL[1:, 32:]),
        ("TILE", {"multiples": [1, 2]}, np.tile(REAL, (1, 2))),
        ("RESHAPE", {"shape": [4, 32]}, REAL.reshape(4, 32)),
    ],
)
def test_values_take_their_scales_along(op, attributes, real):
    values, scales = computed(moved(op, **attributes))
    assert_array_equal(values * np.repeat(scales, 32, axis=-1), real)


@pytest.mark.parametrize(
    ("op", "attributes", "shape"),
    [
        ("SLICE", {"start": [0, 16], "size": [2, 32]}, (2, 32)),
        ("RESHAPE", {"shape": [8, 16]}, (8, 16)),
        ("TRANSPOSE", {"perms": [1, 0]}, (64, 2)),
    ],
)
def test_no_operator_may_split_a_block(op, attributes, shape):
    case = apply_edits(moved(op, **attributes), [SetShape("main", "output", shape)])
    assert set(rules(case)) == {"WrongScaledBlockShapeDimension"}


def test_a_product_of_blocks_is_that_of_their_real_numbers_and_its_trace_shows_the_scales():
    arrays = {"a": VALUES, "a_scale": SCALES, "b": np.ones((1, 64), np.float32)}
    report = run(tosa("MATMUL_T", arrays, types={"a": FP4, "b": "FP32", "a_zp": "FP32", "output": "FP32"}))
    assert_array_equal(report.outputs["output"], REAL.sum(axis=1, keepdims=True).astype(np.float32))
    assert trace(report, "output", (0, 0)).formula.startswith("(0.5 * 0.25) * 1 + ")
    assert ("block scale", "a_scale[0, 1] = 8, so the value stands for 4 * 8 = 32") in trace(report, "a", (0, 33)).steps


@pytest.mark.parametrize(
    ("first", "rest", "scale", "verdict"),
    [
        (4, 2, 1, "pass"),
        (2, 1, 2, "pass"),  # one step up, with values to match
        (4, 2, 2, "fail"),
        (1, 0.5, 4, "fail"),
        (4, 3, 1, "pass"),  # one ulp
        (4, 4, 1, "fail"),
        (4, 2, np.nan, "fail"),
    ],
)
def test_a_backends_values_are_judged_under_its_own_scales(first, rest, scale, verdict):
    actual = {"output": np.array(block_of(first, rest)), "output_scale": np.array([scale])}
    assert assess(run(to_blocks(block_of(4, 2))), actual, diagnose=False).verdict == verdict


def test_a_scale_so_small_that_the_values_saturate_passes_with_a_note():
    actual = {"output": np.full(32, 6.0), "output_scale": np.array([0.125])}
    assessment = assess(run(to_blocks(block_of(4, 2))), actual, diagnose=False)
    assert assessment.verdict == "pass"
    assert "saturate" in " ".join(assessment.notes)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (VALUES, "the block scales are ignored"),
        (REAL * 2, "exponent bias 126"),
        (VALUES * SCALES[:, :1], "the first block's scale serves its whole row"),
        (REAL.reshape(-1, 2)[:, ::-1].reshape(2, 64), "two values in a byte"),
    ],
    ids=["ignored", "bias", "first", "nibbles"],
)
def test_a_misread_block_is_diagnosed(wrong, cause):
    case = tosa("CAST", {"input": VALUES, "input_scale": SCALES}, types={"input": FP4, "output": "FP32"})
    assert any(cause in diagnosis.message for diagnosis in assess(run(case), wrong).diagnoses)


def test_scales_follow_edits_of_shape_and_type():
    case = moved("IDENTITY")
    reshaped = apply_edits(case, [SetShape("main", name, (4, 32)) for name in ("input1", "output")])
    assert_array_equal(computed(reshaped)[1], SCALES.reshape(4, 1))
    plain = apply_edits(case, [SetType("main", name, "FP32") for name in ("input1", "output")])
    assert_array_equal(computed(plain), VALUES)
    again = apply_edits(plain, [SetType("main", name, FP4) for name in ("input1", "output")])
    assert_array_equal(computed(again)[1], np.ones((2, 2)))


@pytest.mark.parametrize("file", ["test.json", "test.tosa", "test.mlir"])
@pytest.mark.parametrize("value_type", ["FP4E2M1", "FP6E2M3", "FP6E3M2", "MXINT8", "FP8E5M2"])
def test_block_scaled_inputs_and_constants_are_saved_and_read_again(tmp_path, value_type, file):
    values = np.resize([0.5, -1, 1.5], (2, 64))
    types = {"a": f"BS32_{value_type}", "b": f"BS32_{value_type}", "a_zp": "FP32", "b_zp": "FP32", "output": "FP32"}
    case = tosa("MATMUL_T", {"a": values, "a_scale": SCALES}, {"b": values}, types=types)
    (entry,) = load(save_test(case, tmp_path / file)[0])
    report = entry.run()
    assert not report.synthetic
    assert_array_equal(*report.outputs.values(), computed(case))


@pytest.mark.slow
def test_a_file_of_values_brings_the_scales_that_lie_beside_it(tmp_path):
    test = save_test(moved("IDENTITY"), tmp_path / "test.tosa")[0]
    np.save(tmp_path / "mine.npy", VALUES)
    np.save(tmp_path / "mine_scale.npy", SCALES * 2)
    (line,) = opscope("compare", test, "--actual", tmp_path / "mine.npy", "--json").lines
    assert (line["verdict"], line["missing_outputs"]) == ("fail", [])
    given = ("--input", f"input1={tmp_path / 'mine.npy'}")
    assert opscope("compare", test, *given, "--actual", tmp_path / "mine.npy").status == 0
