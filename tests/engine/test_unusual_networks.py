"""Networks that are no chain of convolutions, and dumps that are no .npy files."""

from dataclasses import replace

import numpy as np
import pytest

from opscope_app.harness.exporting import save_test
from opscope_converters import load
from opscope_engine import assess, make_case, run
from opscope_engine.ir.case import Expectation, Outcome
from tests.commanding import opscope_here
from tests.networks import Network, network


def dense(net, x, columns=32, size=1):
    """Its backend rounds after each addition."""
    weight = (net.random.standard_normal((32, columns)) * size / 6).astype(net.values[x].dtype)

    def kernel(values, *_):
        return np.add.accumulate(values[x][:, :, None] * weight, 1)[:, -1]

    return net.apply("matmul", [x, net.constant(weight)], kernel)


def elementwise(net, op, x, function, *constants, **attributes):
    operands = [x, *map(net.constant, constants)]
    return net.apply(op, operands, lambda values, *_: function(values[x], *constants), **attributes)


def two_dense_layers():
    net = Network("webnn", np.random.default_rng(0))
    x = net.declare("x", net.random.standard_normal((16, 32), np.float32))
    dense(net, elementwise(net, "tanh", dense(net, x), np.tanh))
    return net


def test_the_rounding_of_huge_values_excuses_no_error_in_small_ones():
    net = two_dense_layers()
    mask = np.triu(np.full((16, 32), -1e9, np.float32), 8)
    masked = elementwise(net, "add", net.output, np.add, mask)
    report, right = run(net.case, engine="numpy"), net.backend()[masked]
    assert assess(report, right).passed
    assert assess(report, np.where(mask, right, right * np.float32(1.01)), diagnose=False).verdict == "fail"


def test_a_layer_whose_formula_cancels_passes_in_another_right_form():
    net = two_dense_layers()
    mean, variance = net.random.random((2, 32), np.float32) + np.float32(0.5)

    def folded(x, mean, variance):
        scale = 1 / np.sqrt(variance + np.float32(1e-5))
        return x * scale - mean * scale

    def fused(x):
        return (x.astype(np.float64) * 0.7 + 0.3).astype(np.float32)

    normal = elementwise(net, "batchNormalization", net.output, folded, mean, variance)
    line = elementwise(net, "linear", normal, fused, alpha=0.7, beta=0.3)
    report, dumps = run(net.case, engine="numpy"), net.backend()
    assert assess(report, dumps).passed
    wrong = assess(report, dumps | {line: dumps[line] + np.float32(1e-5)}, diagnose=False)
    assert [layer.tensor for layer in wrong.wrong_layers] == [line]


@pytest.mark.parametrize("digits", ["%g", "%.3f"])
def test_short_printouts_of_every_layer_blame_only_a_wrong_one(tmp_path, digits):
    net = two_dense_layers()
    graph, dumps = save_test(net.case, tmp_path / "net")[0], {"x": net.values["x"], **net.backend()}

    def compare(tensors):
        (tmp_path / "dumps").mkdir(exist_ok=True)
        for name, values in tensors.items():
            np.savetxt(tmp_path / "dumps" / f"{name}.txt", values.ravel(), digits)
        return opscope_here("compare", graph, "--actual", tmp_path / "dumps", "--json").lines[0]

    assert "agree as far as they are printed" in compare(dumps)["summary"]
    line = compare(dumps | {net.output: -dumps[net.output]})
    assert [layer["tensor"] for layer in line["layers"] if layer["verdict"] == "fail"] == [net.output]


def test_extract_takes_a_name_with_a_dot_for_a_folder(tmp_path):
    graph = save_test(two_dense_layers().case, tmp_path / "net")[0]
    assert opscope_here("extract", graph, "--tensor", "t1", "-o", tmp_path / "tanh.1").status == 0
    assert opscope_here("run", tmp_path / "tanh.1", "--json").lines[0]["verdict"] == "unchecked"


def test_a_near_tie_excuses_no_other_index():
    net = Network("webnn", np.random.default_rng(0))
    logits = net.random.standard_normal((16, 32), np.float32)
    logits[0, [2, 30]] = 5
    scaled = elementwise(net, "mul", net.declare("x", logits), np.multiply, np.float32([[0.3]]))
    squashed = elementwise(net, "tanh", scaled, np.tanh)
    index = elementwise(net, "argMax", squashed, lambda x: x.argmax(1).astype(np.int32), axis=1)
    report, tipped = run(net.case, engine="numpy"), net.backend()[index]
    tipped[0] = 30
    assert assess(report, tipped).passed
    tipped[5] ^= 1
    assert assess(report, tipped, diagnose=False).verdict == "fail"


def test_expected_values_that_only_round_differently_are_not_called_wrong():
    net = two_dense_layers()
    expected = Expectation(Outcome.VALID, outputs=(right := {net.output: net.backend()[net.output]}))
    report = run(replace(net.case, expected=expected), engine="numpy")
    assert assess(report, right).passed
    (diagnosis,) = assess(report, report.outputs).diagnoses
    assert (diagnosis.kind, "allows less than honest rounding needs" in diagnosis.message) == ("suite", True)


BRANCH = """func.func @main(%x: tensor<2xf32>, %c: tensor<i1>) -> tensor<2xf32> {
  %y = "tosa.cond_if"(%c, %x) ({
  ^bb0(%a: tensor<2xf32>):
    %t = tosa.tanh %a : (tensor<2xf32>) -> tensor<2xf32>
    %sum = tosa.add %t, %a : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %sum : tensor<2xf32>
  }, {
  ^bb0(%b: tensor<2xf32>):
    tosa.yield %b : tensor<2xf32>
  }) : (tensor<i1>, tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}"""


def test_a_right_tensor_in_a_branch_clears_its_operator_and_is_not_asked_for_again(tmp_path):
    (tmp_path / "branch.mlir").write_text(BRANCH)
    (entry,), x = load(tmp_path / "branch.mlir"), np.float32([1, 2])
    report = entry.run(inputs={"input-0": x, "input-1": np.array(True)})
    inner = next(address for address in report.lowering.tensors if address.endswith("/t"))
    record = assess(report, {inner: np.tanh(x), "output-0": np.tanh(x) - x}, diagnose=False).record()
    assert (record["suspects"], record["dump_next"]) == (["ADD"], None)


def test_float16_may_come_as_its_bits(tmp_path):
    case = make_case("tosa", "ABS", {"input1": np.float16([-1.5, 2])})
    np.save(tmp_path / "bits.npy", np.float16([1.5, 2]).view(np.uint16))
    assert opscope_here("compare", save_test(case, tmp_path / "abs")[0], "--actual", tmp_path / "bits.npy").status == 0


def test_zeros_do_not_pass_in_a_layer_whose_values_are_below_the_suites_absolute_bound():
    net = Network("nnapi", np.random.default_rng(0))
    x = net.declare("x", (net.random.standard_normal((4, 8)) / 1000).astype(np.float16))
    last = elementwise(net, "TANH", elementwise(net, "TANH", x, np.tanh), np.tanh)
    report, dumps = run(net.case, engine="numpy"), net.backend()
    assert assess(report, dumps | {last: np.nextafter(dumps[last], np.float16(1))}).passed
    assert assess(report, dumps | {last: 0 * dumps[last]}, diagnose=False).verdict == "fail"


def products(dtype, rows, columns, seed=0):
    net = Network("webnn", np.random.default_rng(seed))
    x = net.declare("x", net.random.standard_normal((rows, 32)).astype(dtype))
    return net, dense(net, x, columns)


def detection_head(seed=0):
    """Sixteen large box coordinates and one score in each row."""
    net, features = products(np.float16, 100, 32, seed)
    features = elementwise(net, "relu", features, lambda x: np.maximum(x, 0))
    boxes = dense(net, features, 16, size=100)
    scores = elementwise(net, "sigmoid", dense(net, features, 1), lambda x: 1 / (1 + np.exp(-x)))
    net.apply("concat", [boxes, scores], lambda values, *_: np.hstack([values[boxes], values[scores]]), axis=1)
    return net


def test_scores_beside_large_coordinates_are_held_to_their_own_scale():
    net = detection_head()
    report, right = run(net.case, engine="numpy"), net.backend()[net.output]
    assert assess(report, right).passed
    right[:, -1] = 0.5
    assert assess(report, right, diagnose=False).verdict == "fail"


def test_a_rounded_sum_may_differ_only_near_a_tie():
    net, sums = products(np.float32, 256, 256)
    elementwise(net, "floor", sums, np.floor)
    report, right = run(net.case, engine="numpy"), net.backend()[net.output]
    assert assess(report, right).passed
    right.flat[np.argmin(np.abs(net.values[sums] % 1 - 0.5))] += 1
    assert assess(report, right, diagnose=False).verdict == "fail"


@pytest.mark.parametrize(
    ("dialect", "type", "seed"), [("webnn", "fp16", 111), ("webnn", "fp16", 128), ("nnapi", "int8", 305)]
)
def test_a_right_backend_does_not_fail_where_small_errors_grow_as_far_as_large_ones(dialect, type, seed):
    net = network(dialect, type, 200, seed)
    report = run(net.case, engine="numpy")
    for order in ("forward", "pairwise", "bias first"):
        assert assess(report, net.backend(order)[net.output], diagnose=False).verdict != "fail"
    assert assess(report, -report.outputs[net.output], diagnose=False).verdict == "fail"


def test_a_right_backend_does_not_fail_where_its_errors_outgrow_the_result():
    net = network("nnapi", "int8", 80, 510)
    assert assess(run(net.case, engine="numpy"), net.backend("forward")[net.output]).verdict == "unchecked"
