import numpy as np
import pytest

from opscope_engine import run
from tests.building import computed, declared, given, rules, single


def case(source, values, target, *, multiplier=(1 << 30,), shift=(30,), zero_points=(0, 0), **attributes):
    attributes = {"scale32": True, "rounding_mode": "SINGLE_ROUND"} | attributes
    operands = [
        given(source, values),
        given(attributes.pop("multiplier_type", "INT32" if attributes["scale32"] else "INT16"), multiplier),
        given("INT8", shift),
        given(source, zero_points[:1]),
        given(target, zero_points[1:]),
    ]
    return single("tosa", "1.0", "RESCALE", operands, [declared(target, np.shape(values))], **attributes)


def narrow(source, values, target, **attributes):
    return case(source, values, target, scale32=False, multiplier=[1 << 14], shift=[14], **attributes)


@pytest.mark.parametrize(
    ("built", "expected"),
    [
        (case("INT32", [1, -1, 1000], "INT8", shift=[31]), [1, 0, 127]),
        (case("INT32", [1, -2], "INT32", shift=[32]), [0, 0]),
        (case("INT32", [1, -2], "INT32", shift=[32], rounding_mode="DOUBLE_ROUND"), [1, -1]),
        (case("INT8", [[4, 4]], "INT8", multiplier=[1 << 30] * 2, shift=[30, 31], per_channel=True), [[4, 2]]),
        (case("INT8", [-1, 0], "INT16", zero_points=(-128, 0), input_unsigned=True), [127, -128]),
        (case("INT16", [-32768, 32767], "INT16", zero_points=(0, -32768), output_unsigned=True), [0, -1]),
        (narrow("INT48", [-5], "INT8"), [-5]),
    ],
)
def test_results(built, expected):
    np.testing.assert_array_equal(computed(built), expected)


@pytest.mark.parametrize(("source", "value"), [("UINT8", 200), ("INT8", -56)])
def test_0_80_reads_unsigned_data_by_its_type_or_by_its_flag(source, value):
    scale = {"multiplier": [1 << 30], "shift": [30], "scale32": True, "input_zp": 130, "input_unsigned": True}
    assert computed(single("tosa", "0.80", "RESCALE", [given(source, value)], [declared("INT8", [])], **scale)) == 70


@pytest.mark.parametrize(
    ("built", "rule"),
    [
        (case("INT8", [0], "INT8", input_unsigned=True, output_unsigned=True), "RescaleInputUnsignedOutputUnsigned"),
        (case("INT8", [0], "INT32", input_unsigned=True), "RescaleI32OutputInputUnsigned"),
        (case("INT32", [0], "INT8", output_unsigned=True), "RescaleI32InputOutputUnsigned"),
        (case("INT32", [0], "INT8", input_unsigned=True), "RescaleI32InputUnsigned"),
        (case("INT8", [0], "INT32", output_unsigned=True), "RescaleI32OutputUnsigned"),
        (narrow("INT48", [0], "INT8", input_unsigned=True), "RescaleI48InputUnsigned"),
        (narrow("INT48", [0], "INT8", output_unsigned=True), "RescaleI48InputOutputUnsigned"),
        (case("INT16", [0], "INT8", zero_points=(1, 0)), "InputZeroPointNotZero"),
        (case("INT16", [0], "INT8", zero_points=(1, 0), input_unsigned=True), "U16InputZeroPointNotValid"),
        (case("INT48", [0], "INT8"), "ScaleTrue"),
        (narrow("INT8", [0], "INT8", rounding_mode="DOUBLE_ROUND"), "ScaleNotTrue"),
        (case("INT8", 0, "INT8", per_channel=True), "RescalePerChannelRank0"),
        (case("INT8", [0, 0], "INT8", per_channel=True), "ScaleLengthMismatch"),
        (case("INT8", [0], "INT8", multiplier=[1], multiplier_type="INT16"), "WrongInputType"),
        (case("INT8", [0], "INT8", multiplier=[-1]), "MultiplierOutOfRange"),
        (case("INT8", [0], "INT8", shift=[1]), "ShiftOutOfRange"),
        (case("INT8", [8], "INT8", shift=[4]), "ValueOutOfShiftRange"),
        (narrow("INT48", [2**40], "INT8"), "IntegerOverflow"),
    ],
)
def test_rules(built, rule):
    assert set(rules(built)) == {rule}


def test_every_operand_may_be_synthetic():
    operands = [declared("INT32", [99]), *(declared(name, [1]) for name in ("INT32", "INT8", "INT32", "INT8"))]
    attributes = {"scale32": True, "rounding_mode": "SINGLE_ROUND"}
    assert run(single("tosa", "1.0", "RESCALE", operands, [declared("INT8", [99])], **attributes)).outcome == "valid"
