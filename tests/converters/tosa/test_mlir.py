import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import assess
from tests.commanding import opscope, opscope_here
from tests.converters.mutating import FIXTURES
from tests.shared import SAMPLES

ABS = "%1 = tosa.abs %0 : (tensor<2xi32>) -> tensor<2xi32>"


@pytest.fixture
def entries(tmp_path):
    def of(text):
        (tmp_path / "a.mlir").write_text(text)
        return list(load(tmp_path / "a.mlir"))

    return of


@pytest.fixture
def run(entries):
    def only_case(text, *inputs):
        (entry,) = entries(text)
        return entry.run(engine="numpy", inputs={f"input-{n}": np.array(x) for n, x in enumerate(inputs)})

    return only_case


def result(report):
    assert report.outcome == "valid", report.message or report.findings
    return report.outputs["output-0"].tolist()


def form(name, **inputs):
    (entry,) = [entry for entry in load(FIXTURES / "forms.mlir") if entry.name == name]
    return entry.run(inputs={name: np.array(values) for name, values in inputs.items()})


@pytest.mark.parametrize(
    "operation",
    [
        '"tosa.reduce_max"(%x) <{axis = 1 : i32, nan_mode = #tosa.nan_mode<IGNORE>}>',
        '"tosa.reduce_max"(%x) {axis = 1 : i64, nan_mode = "IGNORE"}',
        "tosa.reduce_max %x {axis = 1 : i32, nan_mode = IGNORE, some.tool = #other<[1, 2]>}",
        "tosa.reduce_max %x axis(1) nan_mode<IGNORE>",
    ],
)
def test_every_syntax_gives_the_same_operator(run, operation):
    text = f"%0 = {operation} : (tensor<1x3xf32>) -> tensor<1x1xf32>"
    assert result(run(text, [[1, np.nan, 4]])) == [[4]]


@pytest.mark.parametrize(
    ("dense", "type", "values"),
    [
        ("dense<7>", "3xi8", [7, 7, 7]),
        ("dense<[255, -128, 0x7F]>", "3xi8", [-1, -128, 127]),
        ('dense<"0x0F0807">', "3xi4", [-1, -8, 7]),
        ('dense<"0xFEFFFFFFFFFF">', "2xi48", [-2, -2]),
        ("dense<[true, false]>", "2xi1", [True, False]),
        ('dense<"0x010001">', "3xi1", [True, False, True]),
        ('dense<"0x05">', "3xi1", [True, False, True]),
        ("dense<[0x7F800000, -1.5e+00, 2.]>", "3xf32", [np.inf, -1.5, 2]),
        ("dense<1.710940e+00>", "1xbf16", [1.7109375]),
        ('dense<"0x003C00C0">', "2xf16", [1, -2]),
        ("dense<[6.0, -0.5]>", "2xf4E2M1FN", [6, -0.5]),
        ("dense<[200, 1]>", "2xui8", [200, 1]),
    ],
)
def test_constants(run, dense, type, values):
    assert result(run(f'%0 = "tosa.const"() <{{values = {dense} : tensor<{type}>}}> : () -> tensor<{type}>')) == values


@pytest.mark.parametrize("dense", ["dense_resource<__elided__>", 'dense<"0x0100...">', "dense<[1, ...]>"])
def test_a_constant_without_its_values_is_a_synthetic_input(run, dense):
    report = run(f"%0 = tosa.const values({dense} : tensor<2xi32>) : () -> tensor<2xi32>\n{ABS}")
    assert report.synthetic == ("%0",)
    assert result(report) == np.abs(report.inputs["%0"]).tolist()
    assert any("leaves out the values" in note for note in report.notes)


def test_signatures_from_before_1_0_are_read_as_that_version():
    report = form("former", x=[[[[128], [129]], [[130], [255]]]])
    assert report.case.graph.version == "0.80"
    assert result(report) == [[[[102, 104], [106, 356], [7, 7]]]]


def test_former_signatures_among_present_ones_get_constant_operands(run):
    text = """
    %shape = tosa.const_shape {value = dense<[2, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %0 = tosa.negate %x {quantization_info = #tosa.unary_quant<input_zp = 1, output_zp = 10>}
        : (tensor<2xi8>) -> tensor<2xi8>
    %1 = tosa.clamp %0 {min_int = 0 : i64, max_int = 1000 : i64, min_fp = 0.0 : f32, max_fp = 0.0 : f32}
        : (tensor<2xi8>) -> tensor<2xi8>
    %2 = tosa.reshape %1, %shape : (tensor<2xi8>, !tosa.shape<2>) -> tensor<2x1xi8>"""
    report = run(text, [4, 50])
    assert (report.case.graph.version, result(report)) == ("1.0", [[7], [0]])


def test_a_stated_version_makes_a_former_signature_a_finding(run):
    product = "%0 = tosa.mul %x, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>"
    assert result(run(product, [2, 3])) == [4, 9]
    stated = run(f'module attributes {{tosa.fbs_version = "1.0.0"}} {{\n{product}\n}}')
    assert [finding.rule for finding in stated.findings] == ["WrongInputList"]


def test_what_only_the_draft_allows_is_read_as_the_draft_and_says_why(run):
    report = run("%0 = tosa.cast %x : (tensor<2xi1>) -> tensor<2xf32>", [True, False])
    assert (report.case.graph.version, result(report)) == ("1.1", [1, 0])
    assert "read as the 1.1 draft: in 1.0, output (output-0) is FP32" in report.notes[0]


def test_regions_may_use_values_from_outside():
    assert result(form("regions", count=4, step=[1, 10, 100])) == [6, 60, 600]


def test_variables_calls_and_printed_tensors():
    assert result(form("accumulate", **{"x/y": [1, 1]})) == result(form("accumulate", **{"input-0": [1, 1]})) == [2, 3]
    assert result(form("prints")) == [4, 10]


def test_a_result_goes_by_its_name_and_by_its_position(run):
    text = f'func.func @f(%0: tensor<2xi32>) -> (tensor<2xi32> {{tosa.tensor_name = "y"}}) {{ {ABS} return %1 }}'
    report = run(text, [-1, 2])
    assert list(report.outputs) == ["y"]
    assert [assess(report, {"output-0": np.array(x)}).verdict for x in ([1, 2], [1, 3])] == ["pass", "fail"]


def test_an_argument_or_a_value_that_is_returned_twice_gives_each_result(run):
    text = f"func.func @f(%0: tensor<2xi32>) {{ {ABS} return %0, %1, %1 }}"
    outputs = {name: values.tolist() for name, values in run(text, [-1, 2]).outputs.items()}
    assert outputs == {"output-0": [-1, 2], "output-1": [1, 2], "output-2": [1, 2]}


def test_unsigned_values_keep_their_value_through_rescale(run):
    text = """
    %m = tosa.const values(dense<1073741824> : tensor<1xi32>) : () -> tensor<1xi32>
    %s = tosa.const values(dense<30> : tensor<1xi8>) : () -> tensor<1xi8>
    %half = tosa.const values(dense<-128> : tensor<1xi8>) : () -> tensor<1xi8>
    %zero = tosa.const values(dense<0> : tensor<1xi8>) : () -> tensor<1xi8>
    %0 = tosa.rescale %x, %m, %s, %half, %zero {scale32 = true, rounding_mode = SINGLE_ROUND, input_unsigned = true}
        : (tensor<2xui8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
    %1 = tosa.rescale %0, %m, %s, %zero, %half {scale32 = true, rounding_mode = SINGLE_ROUND, output_unsigned = true}
        : (tensor<2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<2xui8>
    %2 = tosa.reverse %1 axis(0) : (tensor<2xui8>) -> tensor<2xui8>"""
    report = run(text, [3, 250])
    assert (report.values("%0").tolist(), result(report)) == ([-125, 122], [250, 3])


@pytest.mark.parametrize("type", ["f64", "ui8", "ui32", "i7", "index", "complex<f32>", "f8E4M3FNUZ"])
def test_a_type_that_tosa_lacks_is_a_finding(run, type):
    report = run(f"%0 = tosa.abs %x : (tensor<2x2x{type}>) -> tensor<2x2x{type}>")
    assert (report.outcome, report.findings[0].rule) == ("error", "WrongInputType")


def test_an_operator_of_another_dialect_is_in_the_graph_and_unsupported(run):
    text = f"""func.func @f(%x: tensor<2xi32>) -> tensor<2xi32> {{
      %0 = linalg.generic {{indexing_maps = [affine_map<(d0) -> (d0)>]}}
          outs(%x : tensor<2xi32>) {{
      ^bb0(%a: i32):
        linalg.yield %a : i32
      }} -> tensor<2xi32>
      {ABS}
      return %1 : tensor<2xi32>
    }}"""
    report = run(text)
    assert report.outcome == "unsupported"
    assert "linalg.generic" in report.message
    nodes = report.case.graph.entry.nodes
    assert [(node.op, node.inputs) for node in nodes] == [("linalg.generic", ("input-0",)), ("ABS", ("%0",))]


def test_an_attribute_from_a_later_draft_is_unsupported_by_name(run):
    assert "attribute saturate of ABS" in run(ABS.replace("%0", "%0 saturate(true)")).message


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ("check.expect_almost_eq_const(%1, dense<[2.7183, 1.0]> : tensor<2xf32>) : tensor<2xf32>", "pass"),
        ("check.expect_almost_eq_const(%1, dense<[2.72, 1.0]> : tensor<2xf32>) : tensor<2xf32>", "fail"),
        ("check.expect_almost_eq_const(%1, dense<[2.72, 1.0]> : tensor<2xf32>, atol 0.01) : tensor<2xf32>", "pass"),
        ("check.expect_eq_const(%1, dense<[2.7183, 1.0]> : tensor<2xf32>) : tensor<2xf32>", "fail"),
        ("check.expect_almost_eq(%1, %0) : tensor<2xf32>", "fail"),
        ("check.expect_true(%2) : tensor<2xi1>", "pass"),
        ("check.expect_false(%2) : tensor<2xi1>", "fail"),
    ],
)
def test_irees_checks_give_expected_values(run, check, verdict):
    text = f"""func.func @f() {{
      %0 = util.unfoldable_constant dense<[1.0, 0.0]> : tensor<2xf32>
      %1 = tosa.exp %0 : (tensor<2xf32>) -> tensor<2xf32>
      %2 = tosa.greater %1, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
      {check}
      return
    }}"""
    report = run(text)
    assert (report.outcome, report.verdict) == ("valid", verdict)


@pytest.mark.parametrize(
    "text",
    [
        ABS,
        f"\N{BYTE ORDER MARK}It fails on this, see https://example.com:\r\n```mlir\r\n{ABS}\r\n```\r\nThanks!",
        f"a.mlir:3:8: error: 'tosa.abs' op is odd\n  {ABS}\n       ^\na.mlir:3:8: note: see current operation: "
        '%7 = "tosa.abs"(%arg0) : (tensor<2xi32>) -> tensor<2xi32>\ncompilation failed',
        f"a.mlir:3:8: error: failed to legalize operation 'tosa.abs'\n  {ABS}\n       ^",
        'note: see current operation: %7 = "tosa.abs"(<<UNKNOWN SSA VALUE>>) : (tensor<2xi32>) -> tensor<2xi32>',
        f"WARNING: versions differ\nmodule @m {{\n func @f(%0: tensor<2xi32>) {{\n {ABS}\n return %1 : tensor<2xi32>",
        f"func.func @f() {{\n  ...\n  {ABS}\n  return %1 : tensor<2xi32>\n}}",
        f'func.func @cut(%a: tensor<2xi32>) {{\n%0 = "tfl.abs"(%a) :\n```\nnote: see current operation: {ABS}',
        f"It is in func.func @f of my model, or func.func @g(...), that `{ABS}` fails.",
        f"> ```\n> func.func @f(%0: tensor<2xi32>) {{\n>   {ABS}\n>   return %1 : tensor<2xi32>\n> }}\n> ```",
        "%1 = \N{LEFT DOUBLE QUOTATION MARK}tosa.abs\u201d(%0) : (tensor<2xi32>) -> tensor<2xi32>",
        f"// CHECK: %[[A:.*]] = tosa.negate %x\n{ABS} // expected-error {{{{none}}}}",
    ],
)
def test_a_snippet_is_found_among_what_is_pasted_with_it(run, text):
    assert result(run(text, [-3, 4])) == [3, 4]


def test_each_function_is_a_case_and_a_damaged_one_spoils_no_other(entries):
    whole = f"func.func @f(%0: tensor<2xi32>) {{ {ABS} return %1 }}"
    found = entries("\n// -----\n".join([whole, whole.replace("@f", "@g").replace("->", ""), whole]))
    assert [(entry.name, entry.format, entry.run().outcome) for entry in found] == [
        ("f", "tosa", "valid"),
        ("g", "tosa", "unreadable"),
        ("f (2)", "tosa", "valid"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"func.func @f(%0: tensor<3xi32>) {{\n{ABS} return }}",
        f"\nfunc.func @f(%0: tensor<2xi32>) -> tensor<3xi32> {{\n{ABS} return %1 }}",
        '\n"func.func"() <{function_type = (tensor<2xi32>) -> tensor<3xi32>, sym_name = "f"}> ({\n'
        f'^bb0(%0: tensor<2xi32>): {ABS} "func.return"(%1) : (tensor<2xi32>) -> () }}) : () -> ()',
        "\n%0 = tosa.const values(dense<[1, 2]> : tensor<2xi8>) : () -> tensor<3xi8>",
        "\n%0 = tosa.const values(dense<[1, 2]> : tensor<2xi8>) : () -> tensor<2xf32>",
    ],
)
def test_a_value_with_two_types_is_a_finding(run, text):
    report = run(text)
    assert (report.outcome, report.findings[0].line) == ("error", 2)
    assert "a second type" in report.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"func.func @f(%0: tensor<2xi32>) {{\n{ABS}", "the text ends where '}' was expected (line 2"),
        ("%0 = tosa.const values(dense<[1, 2]> : tensor<3xi8>) : () -> tensor<3xi8>", "has 2 values but is declared"),
        ("%0 = tosa.const values(dense<256> : tensor<3xi8>) : () -> tensor<3xi8>", "other than i8 values (line 1"),
        ("%0 = tosa.abs %x\n", "the text ends where ':' was expected (line 1"),
    ],
)
def test_damage_is_named_with_its_line(run, text, message):
    report = run(text)
    assert report.outcome == "unreadable"
    assert message in report.message


def test_mlir_without_tosa_is_refused_as_that(run):
    assert "MLIR text without a TOSA operator" in run("func.func @f() { return }").message


FLATTEN = """
%shape = tosa.const_shape values(dense<[{}, 6]> : tensor<2xindex>) : () -> !tosa.shape<2>
%0 = tosa.reshape %x, %shape : (tensor<?x2x3xf32>, !tosa.shape<2>) -> tensor<{}x6xf32>"""


def test_open_sizes_come_from_the_inputs_or_are_chosen_to_fit(run):
    assert np.shape(result(run(FLATTEN.format(-1, "?"), np.ones((5, 2, 3))))) == (5, 6)
    chosen = run(FLATTEN.format(11, 11))
    assert np.shape(result(chosen)) == (11, 6)
    assert any("has chosen [11, 2, 3] for input-0" in note for note in chosen.notes)
    assert run(FLATTEN.format(11, 11), np.ones((5, 2, 3))).outcome == "error"
    assert run(FLATTEN.format(-1, 11), np.ones((11, 2, 3))).outcome == "error"


@pytest.mark.parametrize(
    ("op", "shapes", "result_shape"),
    [
        ("reshape", [2], (4, 6)),
        ("tile", [4], (2, 4, 8, 3)),
        ("slice", [4, 4], (1, 1, 2, 3)),
        ("resize", [4, 2, 2], (1, 7, 3, 3)),
    ],
)
def test_a_lone_operator_gets_shape_operands_that_give_its_result(run, op, shapes, result_shape):
    operands = ", ".join(f"%{number}" for number in range(len(shapes) + 1))
    types = ", ".join(["tensor<1x2x4x3xf32>", *(f"!tosa.shape<{length}>" for length in shapes)])
    sizes = "x".join(map(str, result_shape))
    report = run(f'%9 = "tosa.{op}"({operands}) {{mode = "BILINEAR"}} : ({types}) -> tensor<{sizes}xf32>')
    assert np.shape(result(report)) == result_shape


@pytest.mark.parametrize(
    ("signature", "expected"),
    [
        ('transpose"(%x, %l) : (tensor<1x2xi32>, tensor<2xi32>) -> tensor<2x1xi32>', [[1], [2]]),
        ('transpose"(%x, %l) : (tensor<?x2xi32>, tensor<2xi64>) -> tensor<2x?xi32>', [[1], [2]]),
        ('pad"(%x, %l) : (tensor<1x2xi32>, tensor<2x2xi32>) -> tensor<1x5xi32>', [[0, 1, 2, 0, 0]]),
        ('pad"(%x, %l, %v) : (tensor<1x2xi32>, tensor<2x2xi64>, tensor<i32>) -> tensor<1x3xi32>', [[1, 2, 0]]),
    ],
)
def test_a_lone_former_operator_gets_a_list_that_gives_its_result(run, signature, expected):
    report = run(f'%0 = "tosa.{signature}', [[1, 2]])
    assert (result(report), report.case.graph.version) == (expected, "0.80")
    assert "lacks %l" in report.notes[0]


def test_a_result_that_no_permutation_gives_is_a_finding(run):
    assert run("%0 = tosa.transpose %x, %l : (tensor<1x2xi32>, tensor<2xi32>) -> tensor<3x1xi32>").outcome == "error"


@pytest.mark.parametrize("type", ["memref<2xi32>", "vector<2xi32>", "tensor<2x!tf_type.string>"])
def test_what_is_no_tensor_of_numbers_is_a_finding(run, type):
    assert run(ABS.replace("tensor<2xi32>", type)).findings[0].rule == "WrongInputType"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ABS.replace("i32", "!qalias"), "what the type !qalias is"),
        ('%0 = "tosa.const"() {values = sparse<[[1]], [5]> : tensor<3xi32>} : () -> tensor<3xi32>', "sparse"),
    ],
)
def test_what_is_not_read_is_unsupported_by_name(run, text, cause):
    report = run(text)
    assert report.outcome == "unsupported"
    assert cause in report.message


def test_a_quantised_type_without_parameters_is_its_storage_type(run):
    assert result(run(ABS.replace("i32", "!quant.any<i32:f32>"), [-3, 4])) == [3, 4]


def test_mlirs_own_number_for_an_open_size_is_an_open_size(run):
    text = f"%0 = tosa.reshape %x {{new_shape = array<i64: {-(1 << 63)}, 1>}} : (tensor<?xi8>) -> tensor<?x1xi8>"
    assert result(run(text, [1, 2])) == [[1], [2]]


def test_open_sizes_are_found_that_add_up_in_a_concatenation(run):
    text = "%0 = tosa.concat %a, %b axis(0) : (tensor<?x3xf32>, tensor<6x?xf32>) -> tensor<47x3xf32>"
    assert np.shape(result(run(text))) == (47, 3)


def test_open_sizes_are_found_that_must_change_together(run):
    text = "%0 = tosa.matmul %a, %b : (tensor<1x?x?xf32>, tensor<1x76x?xf32>) -> tensor<1x?x10xf32>"
    assert np.shape(result(run(text)))[-1] == 10


@pytest.mark.parametrize(("limit", "type"), [("200 : ui8", "ui8"), ("300 : i32", "i8"), ("1.0e300 : f64", "f64")])
def test_a_repaired_clamp_has_limits_of_its_type(tmp_path, limit, type):
    text = f"%0 = tosa.clamp %x min_val(0) max_val({limit}) : (tensor<3x{type}>) -> tensor<3x{type}>"
    (tmp_path / "a.mlir").write_text(text)
    assert next(load(tmp_path / "a.mlir")).run().outcome == "error"
    assert opscope_here("repair", tmp_path / "a.mlir", "-o", tmp_path / "repaired").status == 0
    assert next(load(tmp_path / "repaired/test.mlir")).run().outcome == "valid"


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("%0 = tosa.reverse %x : (tensor<2xi8>) -> tensor<2xi8>", "REVERSE on line 1: it lacks axis"),
        (f"func.func @f(%0: tensor<2xi32>) -> (tensor<2xi32>, i1) {{ {ABS} return %1 }}", "2 results and returns 1"),
    ],
)
def test_what_only_mlir_refuses_is_noted(run, text, remark):
    assert remark in run(text).notes[0]


def test_a_slice_of_open_size_may_reach_the_end(run):
    text = "%0 = tosa.slice %x {start = array<i64: 1>, size = array<i64: -1>} : (tensor<?xi8>) -> tensor<?xi8>"
    assert result(run(text, [1, 2, 3])) == result(run(text.replace("-> tensor<?", "-> tensor<2"), [1, 2, 3])) == [2, 3]


def test_only_a_fault_that_no_size_avoids_is_a_finding(run):
    pool = "%0 = tosa.max_pool2d %x kernel([3, 3]) stride([{}]) pad([0, 0, 0, 0]) : (tensor<{}xf32>) -> tensor<{}xf32>"
    assert np.shape(result(run(pool.format("2, 2", "?x?x?x3", "1x5x5x3")))) == (1, 5, 5, 3)
    assert len(np.shape(result(run(pool.format("1, 1", "*", "*"))))) == 4
    assert run(pool.format("0, 1", "?x?x?x3", "?x?x?x3")).findings[0].rule == "StrideSmallerOne"
    assert run(pool.format("1, 1", "1x2x2x3", "*")).findings[0].rule == "PoolingOutputShapeMismatch"
    assert run("%0 = tosa.add %a, %b : (tensor<?x4xi32>, tensor<?x5xi32>) -> tensor<?x4xi32>").outcome == "error"
    assert run(pool.format("9, 7", "?x?x?x3", "1x500x300x3")).outcome == "unsupported"


@pytest.mark.slow
def test_a_finding_points_at_its_line_and_the_repair_is_mlir(tmp_path):
    sample, case = SAMPLES / "mlir/pooling.mlir", ("--case", "wrong_padding")
    assert "PAD on line 24 breaks PadOutputShapeMismatch" in opscope("run", sample, *case).out
    report = list(load(sample))[1].run()
    excerpt = report.case.graph.node(report.findings[0].site).source()
    assert (excerpt.first_line, excerpt.text.split()[:3]) == (24, ["%padded", "=", "tosa.pad"])
    assert opscope("repair", sample, *case, "-o", tmp_path).status == 0
    assert next(load(tmp_path / "test.mlir")).run().outcome == "valid"
