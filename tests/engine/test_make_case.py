import re

import ml_dtypes
import numpy as np
import pytest

from opscope_engine import Unreadable, Unsupported, make_case, run
from tests.shared import PROJECT


def declarations(case):
    return {name: (tensor.type_name, tensor.shape) for name, tensor in case.graph.entry.tensors.items()}


def test_the_manuals_example_names_the_mistake(capsys):
    page = (PROJECT / "docs" / "python.md").read_text(encoding="utf-8")
    exec(next(code for code in re.findall(r"(?s)```python\n(.*?)```", page) if "make_case" in code), {})
    assert "[rounding]" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("dtype", "operand", "result"),
    [(np.int16, "INT16", "INT48"), (np.float32, "FP32", "FP32"), (ml_dtypes.bfloat16, "BF16", "FP32")],
)
def test_types_and_shapes_follow_from_the_arrays(dtype, operand, result):
    case = make_case("tosa", "MATMUL", {"a": np.ones((1, 2, 3), dtype), "b": [[[1], [2], [3]]]})
    found = declarations(case)
    assert [found[name] for name in ("b", "b_zp", "output")] == [
        (operand, (1, 3, 1)),
        (operand, (1,)),
        (result, (1, 2, 1)),
    ]
    assert run(case).outputs["output"].tolist() == [[[6], [6]]]


def test_a_constant_is_an_attribute_in_a_version_that_says_so():
    old, new = (make_case("tosa", "TILE", {"input1": [7]}, {"multiples": [2]}, version=v) for v in ("0.80", "1.0"))
    assert [node.op for node in old.graph.entry.nodes] == ["TILE"]
    assert [node.op for node in new.graph.entry.nodes] == ["CONST_SHAPE", "TILE"]
    assert run(old).outputs["output"].tolist() == run(new).outputs["output"].tolist() == [7, 7]


def test_the_form_follows_from_the_operands_that_are_named():
    window = {"stride_w": 1, "stride_h": 1, "filter_w": 2, "filter_h": 1, "activation": 0}
    pads = {"pad_left": 2, "pad_right": 0, "pad_top": 0, "pad_bottom": 0}
    image = {"input": np.ones((1, 1, 3, 1), np.float16)}
    assert declarations(make_case("nnapi", "MAX_POOL_2D", image, window | {"padding": 2}))["output"] == (
        "TENSOR_FLOAT16",
        (1, 1, 2, 1),
    )
    with pytest.raises(Unreadable, match="no form of MAX_POOL_2D takes"):
        make_case("nnapi", "MAX_POOL_2D", image, window | pads | {"padding": 2})


def test_a_list_of_results_is_as_long_as_the_operator_makes_it():
    assert len(make_case("webnn", "split", {"input": np.arange(10.0)}, {"splits": 5}).graph.entry.outputs) == 5


def test_an_attribute_may_hold_numpy_values_and_a_malformed_one_is_a_finding():
    def transposition(perms):
        return run(make_case("tosa", "TRANSPOSE", {"input1": [[1, 2]]}, {"perms": perms}))

    assert transposition((np.int64(1), np.int8(0))).outputs["output"].tolist() == [[1], [2]]
    assert transposition([1, [0]]).findings[0].rule == "WrongAttribute"


def test_a_case_that_breaks_a_rule_is_made_and_says_which():
    report = run(make_case("tosa", "ADD", {"input1": np.int8([1]), "input2": np.int8([1])}))
    assert (report.outcome, report.findings[0].rule) == ("error", "WrongInputType")


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (("onnx", "ADD", {}), {}, "no dialect 'onnx'"),
        (("tosa", "CONV_2D", {}), {}, "try CONV2D"),
        (("tosa", "ABS", {"input": [1]}), {}, "try input1"),
        (("tosa", "ADD", {"input1": [1]}), {}, "ADD needs input2"),
        (("webnn", "elu", {"input": [1]}, {"alpa": 1}), {}, "try alpha"),
        (("tosa", "ABS", {"input1": [[1], [1, 2]]}), {}, "differ in length"),
        (("tosa", "ABS", {"input1": ["one"]}), {}, "must hold numbers"),
        (("tosa", "CLAMP", {"input": [300]}), {"types": {"input": "INT8"}}, "300, which is no int8 value"),
        (("tosa", "ABS", {"input1": [1]}), {"types": {"input1": "int32"}}, "no type 'int32'"),
        (("nnapi", "DEQUANTIZE", {"input": [1]}), {"quantization": {"input": [(1, 0), (2, 0)]}}, "zero point, axis"),
        (("nnapi", "DEQUANTIZE", {"input": [1]}), {"quantization": {"input": 0.5}}, "zero point, axis"),
        (("tosa", "ABS", {"input1": [1]}), {"version": "latest"}, "is no version"),
        (("tosa", "SIN", {"input1": [1]}), {"version": "0.60"}, "TOSA 0.60 has no operator SIN"),
    ],
)
def test_a_wrong_argument_is_named(arguments, keywords, message):
    with pytest.raises((Unreadable, Unsupported), match=message):
        make_case(*arguments, **keywords)


def test_integers_get_a_type_that_holds_them():
    (result,) = run(make_case("webnn", "abs", {"input": np.array([1, -(2**40)])})).outputs.values()
    assert result.tolist() == [1, 2**40]
