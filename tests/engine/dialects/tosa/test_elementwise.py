import math

import numpy as np
import pytest

from opscope_engine import run
from tests.building import computed, declared, given, precisely, rules, single

LOWEST, HIGHEST = -(2**31), 2**31 - 1


def case(op, type_name, *operands, version="1.0", out=None, extra=(), **attributes):
    output = declared(out or type_name, np.broadcast_shapes(*map(np.shape, operands)))
    return single("tosa", version, op, [*(given(type_name, x) for x in operands), *extra], [output], **attributes)


def multiplication(a, b, shift, type_name="INT32"):
    return case("MUL", type_name, a, b, out="INT32", extra=[given("INT8", [shift])])


def lookup(type_name, values, table):
    return case("TABLE", type_name, values, out={"INT16": "INT32"}.get(type_name), extra=[given(type_name, table)])


@pytest.mark.parametrize(
    ("built", "expected"),
    [
        (case("INTDIV", "INT32", [7, -7, 7, LOWEST], [2, 2, -2, 1]), [3, -3, -3, LOWEST]),
        (case("CLZ", "INT32", [0, 1, 255, 256, HIGHEST, -1]), [32, 31, 24, 23, 1, 0]),
        (case("ARITHMETIC_RIGHT_SHIFT", "INT8", [-5], [0, 1, 2], round=True), [-5, -2, -1]),
        (case("ARITHMETIC_RIGHT_SHIFT", "INT8", [-5], [0, 1, 2], round=False), [-5, -3, -2]),
        (case("LOGICAL_LEFT_SHIFT", "INT8", [100], [1]), [-56]),
        (case("LOGICAL_LEFT_SHIFT", "INT8", [100], [9], version="0.80"), [0]),
        (case("LOGICAL_RIGHT_SHIFT", "INT8", [-2], [0, 1]), [-2, 127]),
        (multiplication([HIGHEST], [2], 0), [-2]),
        (multiplication([5, -5], [1], 1), [3, -2]),
        (multiplication([LOWEST, HIGHEST], [LOWEST], 63), [1, 0]),
        (case("NEGATE", "INT8", [-128, 10], version="0.80", input1_zp=3, output_zp=5), [127, -2]),
        (case("CLAMP", "INT8", [-100, 0, 100], version="0.60", min_int=-1000, max_int=5), [-100, 0, 5]),
        (case("CLAMP", "FP32", [np.nan, 9], min_val=1, max_val=2, nan_mode="IGNORE"), [1, 2]),
        (case("CLAMP", "FP32", [np.nan, 0], min_val=1, max_val=2, nan_mode="PROPAGATE"), [np.nan, 1]),
        (case("MAXIMUM", "FP16", [np.nan, np.nan], [1, np.nan], nan_mode="IGNORE"), [1, np.nan]),
        (case("MINIMUM", "FP16", [np.nan], [1], version="0.80"), [np.nan]),
        (case("MAXIMUM", "INT32", [1], [2], nan_mode="UNKNOWN"), [2]),
        (case("RSQRT", "FP32", [4, -1, 0, -0.0]), [0.5, np.nan, np.inf, -np.inf]),
        (lookup("INT8", [-128, 127], np.arange(127, -129, -1)), [127, -128]),
        (lookup("INT16", [-32768, 64, 32767], np.arange(513) * 2), [0, 65664, 131070]),
        (case("CAST", "FP32", [0.5, 1.5, -2.5, 1e9, -np.inf], out="INT8"), [0, 2, -2, 127, -128]),
        (case("CAST", "FP32", [448, 1000], out="FP8E4M3"), [448, np.nan]),
        (case("CAST", "INT32", [300], out="INT8"), [44]),
        (case("CAST", "INT32", [2**30 + 2**22 + 1], out="BF16"), [2**30 + 2**23]),
    ],
)
def test_results(built, expected):
    np.testing.assert_array_equal(computed(built), expected)


@pytest.mark.parametrize(
    ("built", "rule", "element"),
    [
        (case("ADD", "INT32", [0, HIGHEST], [1]), "IntegerOverflow", (1,)),
        (case("ABS", "INT32", [1, LOWEST]), "IntegerOverflow", (1,)),
        (case("NEGATE", "INT32", [LOWEST], version="0.60"), "IntegerOverflow", (0,)),
        (case("INTDIV", "INT32", [1, LOWEST], [-1]), "IntegerOverflow", (1,)),
        (case("INTDIV", "INT32", [1], [1, 0]), "DivisionByZero", (1,)),
        (case("LOGICAL_LEFT_SHIFT", "INT8", [1], [7, 8]), "ShiftOutOfRange", (1,)),
        (case("ARITHMETIC_RIGHT_SHIFT", "INT32", [1], [-1]), "ShiftOutOfRange", (0,)),
        (multiplication([1, HIGHEST], [8], 1), "IntegerOverflow", (1,)),
        (multiplication([1], [1], 1, "INT8"), "ShiftOutOfRange", ()),
        (case("POW", "FP32", [1, -1], [2]), "PowerOutOfDomain", (1,)),
        (case("POW", "FP32", [0], [1, 0]), "PowerOutOfDomain", (1,)),
        (case("CAST", "FP32", [1, np.nan], out="INT8"), "NaNToInteger", (1,)),
        (lookup("INT8", [0], [1, 2]), "TableLengthMismatch", ()),
        (lookup("INT16", [0, -32768], [-32768] + [1] * 512), "TableSlopeOutOfRange", (1,)),
    ],
)
def test_a_failed_require_names_its_element(built, rule, element):
    report = run(built)
    assert (report.outcome, report.engines_agree) == ("unpredictable", True)
    assert [(finding.rule, finding.element) for finding in report.findings] == [(rule, element)]


def addition(a, b, out, version="1.0", type_name="INT32"):
    return single("tosa", version, "ADD", [declared(type_name, a), declared(type_name, b)], [declared(type_name, out)])


@pytest.mark.parametrize(
    ("built", "rule"),
    [
        (addition([2], [1, 2], [2]), "RankMismatch"),
        (addition([2], [3], [2]), "BroadcastShapesMismatch"),
        (addition([2], [3], [2], "0.60"), "DimensionMismatch"),
        (addition([2], [1], [3]), "DimensionMismatch"),
        (addition([1] * 7, [1] * 7, [1] * 7), "WrongRank"),
        (addition([2], [2], [2], "0.80", "SHAPE"), "WrongRank"),
        (case("MUL", "INT8", [1], [1], out="INT32", version="0.60", shift=1), "ShiftNotZero"),
        (case("MUL", "INT32", [1], [1], version="0.60", shift=[1, 2]), "WrongAttribute"),
        (case("MUL", "INT32", [1], [1], extra=[given("INT8", 0)]), "InputRank1WrongRank"),
        (case("CLAMP", "FP32", [0], min_val=2, max_val=1), "MaxSmallerMin"),
        (case("CLAMP", "FP32", [0], min_val=np.nan, max_val=1), "ClampLimitNaN"),
        (case("MAXIMUM", "FP32", [0], [0], nan_mode="UNKNOWN"), "WrongAttribute"),
        (case("NEGATE", "INT16", [0], version="0.40", output_zp=1), "OutputZeroPointNotZero"),
        (case("CAST", "FP16", [0], out="BF16"), "WrongOutputType"),
    ],
)
def test_rules(built, rule):
    assert set(rules(built)) == {rule}


@pytest.mark.parametrize(
    ("op", "function"),
    [("EXP", math.exp), ("ERF", math.erf), ("RSQRT", lambda x: x**-0.5), ("SIGMOID", lambda x: 1 / (1 + math.exp(-x)))],
)
@pytest.mark.parametrize("version", ["0.80", "1.0"])
def test_the_precise_run_rounds_nothing(op, function, version):
    built = case(op, "BF16", [0.75], version=version)
    assert precisely(built)[0] == pytest.approx(function(0.75), rel=1e-14)


@pytest.mark.parametrize(
    ("op", "operands"),
    [
        ("INTDIV", [("INT32", [200]), ("INT32", [200])]),
        ("MUL", [("INT32", [200]), ("INT32", [200]), ("INT8", [1])]),
        ("POW", [("FP32", [200]), ("FP32", [200])]),
        ("LOGICAL_RIGHT_SHIFT", [("INT8", [200]), ("INT8", [200])]),
        ("NEGATE", [("INT16", [200]), ("INT16", [1]), ("INT16", [1])]),
    ],
)
def test_synthetic_inputs_meet_the_requires(op, operands):
    inputs = [declared(*operand) for operand in operands]
    assert run(single("tosa", "1.0", op, inputs, inputs[:1])).outcome == "valid"
