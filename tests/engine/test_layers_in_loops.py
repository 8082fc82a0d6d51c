"""A backend gives tensors from inside a loop."""

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import assess
from tests.commanding import opscope_here

LOOP = """
func.func @decay(%x: F) -> F {
  %count = "tosa.const"() {values = dense<4> : I} : () -> I
  %end:2 = tosa.while_loop (%left = %count, %old = %x) : (I, F) -> (I, F) {
    %zero = "tosa.const"() {values = dense<0> : I} : () -> I
    %more = tosa.greater %left, %zero : (I, I) -> tensor<i1>
    tosa.yield %more : tensor<i1>
  } do {
  ^bb0(%left: I, %old: F):
    %one = "tosa.const"() {values = dense<1> : I} : () -> I
    %fewer = tosa.sub %left, %one : (I, I) -> I
    %bent = tosa.tanh %old : (F) -> F
    %new = tosa.add %old, %bent : (F, F) -> F
    tosa.yield %fewer, %new : I, F
  }
  %y = tosa.abs %end#1 : (F) -> F
  return %y : F
}
""".replace("F", "tensor<4x8xf32>").replace("I", "tensor<i32>")
X = np.random.default_rng(0).uniform(-2, 2, (4, 8)).astype(np.float32)


@pytest.fixture
def report(tmp_path):
    (tmp_path / "loop.mlir").write_text(LOOP)
    return next(load(tmp_path / "loop.mlir")).run(inputs={"input-0": X})


def dumps(subtracts_in=()):
    """Its tanh is one step off, as a right one may be."""
    tensors, old = {}, X
    for turn in range(4):
        bent = np.nextafter(np.tanh(old), 0)
        new = old - bent if turn in subtracts_in else old + bent
        tensors |= {f"body/{turn}/old": old, f"body/{turn}/bent": bent, f"body/{turn}/new": new}
        old = new
    return tensors | {"end#1": old, "output-0": abs(old)}


def only(tensors, *endings):
    return {address: values for address, values in tensors.items() if address.endswith(endings)}


def wrong(assessment):
    return {layer.tensor: layer.stretch for layer in assessment.wrong_layers}


@pytest.mark.parametrize("endings", [("",), ("new", "output-0"), ("old",), ("2/bent", "end#1")])
def test_a_right_backend_passes_whichever_tensors_it_gives(report, endings):
    assert assess(report, only(dumps(), *endings)).verdict == "pass"


@pytest.mark.parametrize("turns", [[0], [1, 3], [0, 1, 2, 3]])
def test_a_faulty_iteration_does_not_smear_over_the_later_ones(report, turns):
    assessment = assess(report, dumps(turns))
    assert wrong(assessment) == {f"body/{turn}/new": ("ADD",) for turn in turns}
    assert "SUB is computed in place of ADD" in [diagnosis.cause for diagnosis in assessment.diagnoses]
    last = assessment.layers[-1]
    assert (last.tensor, last.own_error, last.total_error > 0.1) == ("output-0", 0, True)


def test_a_stretch_reaches_across_iterations_and_out_of_the_loop(report):
    assessment = assess(report, only(dumps([2]), "1/new", "output-0"))
    assert wrong(assessment) == {"output-0": ("TANH", "ADD", "TANH", "ADD", "ABS")}
    assert assessment.suspects.midpoint.startswith("body/")


def test_a_loop_that_hands_on_the_wrong_iteration_is_blamed_itself(report):
    tensors = dumps()
    tensors |= {"end#1": tensors["body/2/new"], "output-0": abs(tensors["body/2/new"])}
    assessment = assess(report, tensors)
    assert wrong(assessment) == {"end#1": ("WHILE_LOOP",)}
    assert assessment.first_divergence == "WHILE_LOOP"


def test_compare_finds_the_iteration_among_saved_intermediates(tmp_path, report):
    np.save(x := tmp_path / "x.npy", X)
    test = (tmp_path / "loop.mlir", "--input", f"input-0={x}", "--json")
    (saved,) = opscope_here("run", *test, "--save", tmp_path / "dumps", "--intermediates").lines
    paths, faulty = saved["intermediates"] | saved["outputs"], dumps([2])
    for address in paths.keys() & faulty.keys():
        np.save(paths[address], faulty[address])
    (line,) = opscope_here("compare", *test, "--actual", tmp_path / "dumps").lines
    assert [layer["tensor"] for layer in line["layers"] if layer["verdict"] != "pass"] == ["body/2/new"]


def test_a_stretch_of_two_iterations_is_cut_out_on_the_backends_operand(tmp_path, report):
    np.save(x := tmp_path / "x.npy", X)
    np.save(start := tmp_path / "start.npy", faulty := dumps([1])["body/1/new"])
    chosen = ("--tensor", "body/3/new", "--from", "body/1/new", "--actual", f"body/1/new={start}")
    opscope_here("extract", tmp_path / "loop.mlir", "--input", f"input-0={x}", *chosen, "-o", tmp_path / "small")
    small = next(load(tmp_path / "small")).run()
    (operand,), (result,) = small.inputs.values(), small.outputs.values()
    np.testing.assert_array_equal(operand, faulty)
    np.testing.assert_allclose(result, dumps([1])["body/3/new"], rtol=1e-5)


def compare(tmp_path, tensors):
    """Those given as text are printed with four decimals."""
    np.save(x := tmp_path / "x.npy", X)
    options = []
    for number, (address, (values, is_text)) in enumerate(tensors.items()):
        path = tmp_path / f"{number}.{'txt' if is_text else 'npy'}"
        np.savetxt(path, values, "%.4f") if is_text else np.save(path, values)
        options += ["--actual", f"{address}={path}"]
    return opscope_here("compare", tmp_path / "loop.mlir", "--input", f"input-0={x}", *options)


@pytest.mark.parametrize("printed", ["body/0/old", "body/3/old", "body/3/new", "end#1"])
def test_a_short_printout_of_a_tensor_that_is_handed_on_fails_nothing(tmp_path, report, printed):
    tensors = {address: (values, address == printed) for address, values in dumps().items()}
    assert compare(tmp_path, tensors).out.startswith(("Passes", "Unchecked"))


def test_the_graphs_own_input_inside_the_loop_is_no_result(tmp_path, report):
    done = compare(tmp_path, {"body/0/old": (X, False)})
    assert (done.status, "nothing that the graph computes" in done.err) == (2, True)


def test_a_spoiled_copy_blames_neither_its_sibling_nor_its_source(report):
    tensors = dumps()
    assessment = assess(report, tensors | {"cond/2/old": tensors["body/1/new"] + 1})
    assert (wrong(assessment), assessment.diagnoses) == ({"cond/2/old": ("WHILE_LOOP",)}, ())


def test_a_misshapen_tensor_does_not_fail_its_copies(report):
    tensors = dumps()
    assert list(wrong(assess(report, tensors | {"body/1/new": tensors["body/1/new"][:2]}))) == ["body/1/new"]


def test_what_is_cut_out_of_a_loop_is_compared_as_the_command_says(tmp_path, report):
    np.save(x := tmp_path / "x.npy", X)
    np.savez(given := tmp_path / "dumps.npz", **dumps([1, 2]))
    test = ("extract", tmp_path / "loop.mlir", "--input", f"input-0={x}", "--actual", given, "--json")
    (inner,) = opscope_here(*test, "--tensor", "body/2/new", "-o", tmp_path / "inner").lines
    assert inner["from_backend"] == ["body/2/old", "body/2/bent"]
    compared = opscope_here("compare", inner["path"], "--actual", tmp_path / "inner/backend")
    assert "SUB is computed in place of ADD" in compared.out
    (whole,) = opscope_here(*test, "--tensor", "output-0", "--from", "input-0", "-o", tmp_path / "whole").lines
    assert whole["operators"] == ["WHILE_LOOP", "ABS"]
