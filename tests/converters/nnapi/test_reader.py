import re

import numpy as np
import pytest

from opscope_converters import load
from opscope_converters.io.files import holding
from opscope_converters.io.text import unwrapped
from opscope_converters.nnapi import reader
from opscope_engine import Report, run
from tests.shared import seed


def operand(type="TENSOR_FLOAT32", dimensions="2", lifetime="SUBGRAPH_INPUT", data="", label="", more=""):
    fields = [
        f".type = TestOperandType::{type}",
        f".dimensions = {{{dimensions}}}",
        lifetime and f".lifetime = TestOperandLifeTime::{lifetime}",
        more,
        data is not None and f".data = TestBuffer::createFromVector<float>({{{data}}})",
    ]
    return f"{{{label and ' // ' + label}\n    " + ",\n    ".join(filter(None, fields)) + "\n  }"


OPERANDS = (
    operand(data="1.0f, -2.5f", label="x"),
    operand(lifetime="CONSTANT_COPY", data="3.0f, 4e+0f", label="y"),
    operand("INT32", "", "CONSTANT_COPY", "0"),
    operand(lifetime="SUBGRAPH_OUTPUT", data="4.0f, 1.5f", label="sum"),
)


def graph(operands=OPERANDS, boundary=".inputIndexes = {0},\n.outputIndexes = {3}"):
    add = ".operations = {{\n.type = TestOperationType::ADD,\n.inputs = {0, 1, 2},\n.outputs = {3}\n}}"
    return f".operands = {{{', '.join(operands)}}},\n{add},\n{boundary}"


def function(fields=None, variant=""):
    return f"""const TestModel& get_test_model{variant}() {{
  static TestModel model = {{
{fields or ".main = {" + graph() + "}"}
  }};
  return model;
}}

const auto dummy = TestModelManager::get().add("sum{variant}", get_test_model{variant}());
"""


def source(*functions):
    start = '// Generated\n#include "TestHarness.h"\nusing namespace test_helper;  // NOLINT\nnamespace sum {\n\n'
    return start + "\n".join(functions or [function()]) + "\n}  // namespace sum\n"


def entries(text):
    return list(reader.entries(holding("sum.example.cpp", b""), unwrapped(text.encode())))


def opened(text):
    (entry,) = entries(text)
    return entry.open()


def with_operand(number, **fields):
    operands = [operand(**fields) if n == number else old for n, old in enumerate(OPERANDS)]
    return opened(source(function(graph(operands))))


@pytest.mark.parametrize(
    "fields",
    [
        ".main = {" + graph() + "},\n.referenced = {},\n.minSupportedVersion = TestHalVersion::V1_0",
        graph().replace("SUBGRAPH_", "MODEL_"),
        graph() + ",\n.expectFailure = false,",
        ".isRelaxed = false,\n.main = { // main\n" + graph().replace("SUBGRAPH_", "MODEL_") + "}",
        graph(boundary=""),
        re.sub(r"\.lifetime = \S+", "", graph()),
        graph().replace("1.0f, ", "1.0f, /* a remark */ "),
    ],
    ids=["2022", "2019", "flat", "nested", "no indexes", "no lifetimes", "comment in data"],
)
def test_every_form_reads_to_the_same_test(fields):
    report = run(opened(source(function(fields))))
    assert report.verdict == "pass"
    assert report.outputs["operand-3"].tolist() == [4, 1.5]
    assert report.notes == ()


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
        lambda text: "\N{ZERO WIDTH NO-BREAK SPACE}" + text,
        lambda text: "\n".join(f"| {line} |" for line in text.splitlines()),
    ],
    ids=["CRLF", "tabs", "no-break spaces", "byte order mark", "table bars"],
)
def test_pasted_text_is_read(paste):
    case = opened(paste(source()))
    assert run(case).verdict == "pass"
    assert [tensor.label for tensor in case.graph.entry.tensors.values()] == ["x", "y", "", "sum"]
    assert not any("of text" in note for note in case.notes)


def test_prose_around_the_code_is_noted():
    case = opened(f"Why does this fail?\n```cpp\n{source()}```\n")
    assert case.notes == ("Taken off the file: 2 lines of text before the test; 1 line of text after the test.",)


def test_cases_go_by_their_function_and_their_registration():
    found = entries(source(function(), function(variant="_relaxed")))
    assert [(e.name, e.alias) for e in found] == [("get_test_model", "sum"), ("get_test_model_relaxed", "sum_relaxed")]


def test_a_file_cut_anywhere_keeps_its_earlier_cases():
    text = source(function(), function(variant="_2"))
    for end in range(text.rindex("model = {") + 9, text.rindex("};")):
        first, second = (entry.open() for entry in entries(text[:end]))
        assert not isinstance(first, Report)
        assert re.fullmatch(r"the model is cut short: .* \(line \d+, column \d+\)", second.message)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-2.5f", "-2.5g", "'-2.5g' is no number or name (line 12, column 56)"),
        ("= {2},", "= {2}", "expected ',' or '}' (line 11, column 5)"),
        ("= {2},", "= @,", "expected a value, not '@' (line 10, column 19)"),
        ("= {2},", "= {-2},", ".dimensions[0]: Expected int >= 0 (line 8, column 23)"),
        ("TENSOR_FLOAT32", "TENSOR_FLOAT99", "operand-0 has the unknown type TENSOR_FLOAT99 (line 8, column 23)"),
        ("TestOperandType::INT32", "TestOperandType::SUBGRAPH", "one of the 0 referenced subgraphs"),
        ("= {2},", "= " + "{" * 99, "levels of nesting"),
    ],
)
def test_faults_are_placed(old, new, message):
    assert message in opened(source().replace(old, new, 1)).message


def test_special_literals():
    infinity = "std::numeric_limits<float>::infinity()"
    case = with_operand(0, dimensions="6", data=f"{infinity}, -{infinity}, NAN, 1.f, +2, 1e-05f,")
    np.testing.assert_array_equal(case.inputs["operand-0"], np.float32([np.inf, -np.inf, np.nan, 1, 2, 1e-5]))


@pytest.mark.parametrize("lifetime", ["SUBGRAPH_INPUT", "CONSTANT_COPY", "NO_VALUE"])
@pytest.mark.parametrize("dimensions", ["", "0", "0, 0", "4, 2"])
def test_an_empty_buffer_omits_an_operand_whatever_its_dimensions(lifetime, dimensions):
    case = with_operand(0, lifetime=lifetime, dimensions=dimensions)
    assert case.graph.entry.tensors["operand-0"].is_omitted
    assert case.graph.entry.inputs == ()
    assert case.inputs == {}


def test_an_input_without_a_data_field_is_made_up():
    assert run(with_operand(0, data=None)).synthetic == ("operand-0",)


@pytest.mark.parametrize(("dimensions", "shape"), [("", None), ("0", (None,))])
def test_an_output_may_leave_its_shape_open(dimensions, shape):
    case = with_operand(3, dimensions=dimensions, lifetime="SUBGRAPH_OUTPUT", data="4.0f, 1.5f")
    assert case.graph.entry.tensors["operand-3"].shape == shape
    assert run(case).verdict == "pass"


def test_an_output_without_values_is_expected_to_be_empty():
    case = with_operand(3, dimensions="0, 2", lifetime="SUBGRAPH_OUTPUT")
    assert not case.graph.entry.tensors["operand-3"].is_omitted
    assert case.expected.outputs["operand-3"].shape == (0, 2)


def test_an_ignored_output_is_not_compared():
    case = with_operand(3, lifetime="SUBGRAPH_OUTPUT", data="0, 0", more=".isIgnored = true")
    assert run(case).verdict == "pass"


def test_scales_for_each_channel():
    channels = ".channelQuant = {.scales = {0.5f, 0.25f}, .channelDim = 1}"
    case = with_operand(0, type="TENSOR_QUANT8_SYMM_PER_CHANNEL", dimensions="1, 2", data="1, 2", more=channels)
    quantization = case.graph.entry.tensors["operand-0"].quantization
    assert (quantization.scales, quantization.axis) == ((0.5, 0.25), 1)


def test_a_subgraphs_inputs_need_no_values():
    callee = graph([operand(), *OPERANDS[1:]])
    case = opened(source(function(f".main = {{{graph()}}},\n.referenced = {{{{ // body\n{callee}}}, {{{callee}}}}}")))
    assert list(case.graph.blocks) == ["main", "body", "subgraph-1"]
    assert case.graph.blocks["body"].inputs == ("operand-0",)


def test_the_pasted_seed():
    reports = [run(entry.open()) for entry in load(seed(3))]
    assert [report.verdict for report in reports] == ["pass"] * 8
    assert "table bars" in reports[0].notes[0]
