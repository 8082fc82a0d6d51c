import json
import math

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import run


def negation(name="'negates'", data="[1, -2]", expected="[-1, 2]", descriptor="shape: [2], dataType: 'float32'"):
    return f"""  {{
    'name': {name},
    'graph': {{
      'inputs': {{'x': {{'data': {data}, 'descriptor': {{{descriptor}}}}}}},
      'operators': [{{
        'name': 'neg', 'arguments': [{{'input': 'x'}}], 'outputs': 'y'
      }}],
      'expectedOutputs': {{'y': {{'data': {expected}, 'descriptor': {{{descriptor}}}}}}}
    }}
  }}"""


def script(*cases, head="'use strict';", tail=""):
    driver = "if (navigator.ml) {\n  tests.forEach((test) => { check(test.graph, test); });\n}\n"
    return f"{head}\nconst tests = [\n" + ",\n".join(cases) + f"\n];\n{tail}\n{driver}"


THREE = script(*(negation(f"'case {letter}'") for letter in "abc"))


@pytest.fixture
def entries(tmp_path):
    def read(text):
        (tmp_path / "pasted.txt").write_bytes(text.encode())
        return list(load(tmp_path / "pasted.txt"))

    return read


@pytest.fixture
def results(entries):
    """For each case its verdict, or else its outcome and message."""

    def read(text):
        reports = {entry.name: entry.run(engine="numpy") for entry in entries(text)}
        return {name: f"{r.outcome}: {r.message}" if r.message else str(r.verdict) for name, r in reports.items()}

    return read


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: text,
        lambda text: f"It's webnn/*.js that fails (see `neg`. Here's the graph:\n\n```js\n{text}```\n\nThanks :)",
        lambda text: text.replace("\n", "\r\n").replace("  ", "\t"),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
        lambda text: "\n".join(f"| {line} |" for line in text.splitlines()),
        lambda text: text[text.index("  {") : text.index("\n];")],
        lambda text: text.replace("\n", " "),
        lambda text: text.replace("shape:", "dimensions:"),
        lambda text: text.replace("'name'", "name").replace("'graph'", "/* note */ graph"),
        lambda text: text.replace("},\n  {", "},\n  ,\n  {").replace("'x'}]", "'x'}, , ]"),
        lambda text: text + "/*\n" + negation("'retired'") + "*/",
    ],
)
def test_wrapping_and_spelling_change_nothing(results, wrap):
    assert results(wrap(THREE)) == {"case a": "pass", "case b": "pass", "case c": "pass"}


@pytest.mark.parametrize(
    ("expression", "dtype", "wanted"),
    [
        ("[NaN, -Infinity, .5, 1e3, 0x10]", "float32", [math.nan, -math.inf, 0.5, 1000, 16]),
        (
            "[1 + 2 * 3, (1 + 2) * 3, 2 ** 3 ** 2, 7 / 2, -7 % 4, 1 << 4, 1 / 0]",
            "float32",
            [7, 9, 512, 3.5, -3, 16, math.inf],
        ),
        ("[-(2n ** 63n), 9007199254740993n, -7n / 2n, BigInt('5'), '6']", "int64", [-(2**63), 2**53 + 1, -3, 5, 6]),
        ("[2n ** 64n - 1n, 0n]", "uint64", [2**64 - 1, 0]),
        ("[340282346638528859811704183484516925440]", "float32", [np.finfo(np.float32).max]),
        ("[...kPair, kPair[1], kPair.length, kLimits.top, Math.pow(2, 3)]", "int32", [3, 4, 4, 2, 9, 8]),
        ("new Float32Array(kPair)", "float32", [3, 4]),
        ("new Array(100).fill(kSide)", "int8", [3] * 100),
        ("[10, -15, 2.9]", "int4", [-6, 1, 2]),
    ],
)
def test_constant_expressions(entries, expression, dtype, wanted):
    head = "const kSide = 3;\nconst kPair = [kSide, kSide + 1];\nconst kLimits = {top: kSide * kSide};"
    case = negation(data=expression, descriptor=f"shape: [{len(wanted)}], dataType: '{dtype}'")
    (entry,) = entries(script(case, head=head))
    values = entry.open().inputs["x"]
    np.testing.assert_array_equal(values, np.array(wanted, values.dtype))


@pytest.mark.parametrize("data", ["[-0, 0]", "[-0, 0 * 1]"])
def test_zero_keeps_its_sign(entries, data):
    assert np.signbit(entries(script(negation(data=data)))[0].open().inputs["x"]).tolist() == [True, False]


def test_names_may_be_joined_and_escaped(results):
    assert list(results(script(negation(r"'it\'s ' + `${kRank}D`"), head="const kRank = 1;"))) == ["it's 1D"]


@pytest.mark.parametrize("data", ["1.5", "Array(6000 * 6000).fill(1.5)"])
def test_a_fill_stays_one_number(entries, data):
    (entry,) = entries(
        script(negation(data=data, expected=data, descriptor="shape: [6000, 6000], dataType: 'float32'"))
    )
    case = entry.open()
    assert [(x.shape, x.strides) for x in (case.inputs["x"], case.expected.outputs["y"])] == [
        ((6000, 6000), (0, 0))
    ] * 2


@pytest.mark.parametrize(
    "tail",
    [
        f"for (const size of [1, 2]) {{\n  tests.push({negation('`size ${size}`')});\n}}",
        f"[1, 2].forEach(size => tests.push({negation(data='[size, size]')}));",
        f"const more = [1, 2].map(size => ({negation()}));",
        "for (const size of [1, 2]) { tests.push(made(size)); }",
        "function made(name, graph) { return {name, graph}; }",
    ],
)
def test_a_case_that_code_builds_is_unsupported_with_its_line(results, tail):
    whole, built = results(script(negation("'whole'"), tail=tail)).values()
    assert whole == "pass"
    assert built.startswith("unsupported")
    assert "the code at line 14 builds this case" in built


def test_a_constant_that_code_changes_is_not_trusted(results):
    head = "const data = [1, -2];\nfor (let i = 0; i < 2; i++) data[i] *= 2;"
    assert "data, which line 2 changes" in results(script(negation(data="data"), head=head))["negates"]


@pytest.mark.slow
def test_losing_any_one_character_of_a_case_hides_no_other(results):
    start = THREE.index(negation("'case b'"))
    for offset in range(start, start + len(negation("'case b'"))):
        if not THREE[offset].isspace():
            found = results(THREE[:offset] + THREE[offset + 1 :])
            assert (found.pop("case a"), found.pop("case c")) == ("pass", "pass")
            (damaged,) = found.values()
            assert "failed" not in damaged


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (negation(data="[1 2]"), "unexpected '2'; expected ',' or ']' (line 6, column 35)"),
        (
            negation(data="[1, , 2]"),
            "the input x: the data has a hole, or holds something that is no number (line 6, column 23)",
        ),
        (
            negation(descriptor="shape: [2], dataType: 'real'"),
            "the input x: real is no WebNN data type (line 6, column 23)",
        ),
    ],
)
def test_errors_give_line_and_column(results, case, message):
    assert results(script(case)) == {"negates": f"unreadable: {message}"}


@pytest.mark.parametrize("kept", [8, 80])
def test_a_file_that_is_cut_short_keeps_its_whole_cases(results, kept):
    found = results(THREE[: THREE.index("'case c'") + kept])
    assert "cut short" in found.pop("case c")
    assert found == {"case a": "pass", "case b": "pass"}


DOUBLING = "const k0 = [1, 1];" + "".join(f"const k{n + 1} = [k{n}, k{n}, k{n}, k{n}, k{n}, k{n}];" for n in range(10))


@pytest.mark.parametrize(
    ("head", "data", "message"),
    [
        ("", "[" * 5000 + "]" * 5000, "OPSCOPE_MAX_NESTING"),
        ("", "- " * 5000 + "1", "OPSCOPE_MAX_NESTING"),
        ("const a = b; const b = a;", "a", "OPSCOPE_MAX_NESTING"),
        (DOUBLING, "k10", "OPSCOPE_MAX_FILE_BYTES"),
        ("", "9n ** 9n ** 9n", "over 128 bits"),
    ],
    ids=["lists", "signs", "cycle", "doubling", "power"],
)
def test_limits_hold(results, head, data, message):
    assert message in results(script(negation(data=data), head=head))["negates"]


def test_operators_and_tensors_know_their_lines(entries):
    block = entries(THREE)[1].open().graph.entry
    excerpts = [part.source() for part in (block.tensors["x"], block.nodes[0], block.tensors["y"])]
    assert [(excerpt.first_line, len(excerpt.text.splitlines())) for excerpt in excerpts] == [(16, 1), (17, 3), (20, 1)]


def test_arguments_go_by_position_and_options_may_name_operands(entries):
    calls = """'name': 'reshape', 'arguments': [{'from': 'x'}, {'shape': [1, 2]}], 'outputs': 'row'}, {
        'name': 'gemm', 'arguments': [{'a': 'row'}, {'b': 'row'}, {'options': {'aTranspose': true, 'c': 'x'}}]"""
    text = script(negation().replace("'name': 'neg', 'arguments': [{'input': 'x'}]", calls))
    assert run(entries(text)[0].open()).outputs["y"].tolist() == [[2, -4], [-1, 2]]
    assert entries(text.replace("'c': 'x'", "'c': 'typo'"))[0].run().findings[0].rule == "WrongInputList"


def test_the_json_form_tells_the_operator_from_the_name(results):
    matrix = {"shape": [1, 1], "data": [3], "type": "float32"}
    scalar = {"data": [3], "type": "float32"}
    tests = [
        {"name": "a gemm", "inputs": {"a": matrix, "b": matrix}, "options": {"c": -6}, "expected": matrix},
        {"name": "abs(scalar)", "inputs": {"x": scalar}, "expected": scalar | {"shape": []}},
        {"name": "nothing", "inputs": {"x": scalar}},
    ]
    found = results(json.dumps({"tests": tests}))
    assert "names a WebNN operator (line 1, column" in found.pop("nothing")
    assert found == {"a gemm": "pass", "abs(scalar)": "pass"}
