"""Tensors with odd names, and printouts with few digits, as `compare` and `triage` meet them."""

import numpy as np
import pytest

from tests.commanding import opscope_here

X = np.random.default_rng(0).uniform(0.5, 4, 40).astype(np.float32)
TENSOR = "tensor<40xf32>"
GRAPH = f"""
func.func @main() -> ({TENSOR} {{tosa.tensor_name = "out"}}, {TENSOR} {{tosa.tensor_name = "NAME"}}) {{
  %x = "tosa.const"() <{{values = dense<{X.tolist()}> : {TENSOR}}}> : () -> {TENSOR}
  %a = tosa.abs %x : ({TENSOR}) -> {TENSOR}
  %b = tosa.floor %x : ({TENSOR}) -> {TENSOR}
  return %a, %b : {TENSOR}, {TENSOR}
}}
"""


@pytest.fixture
def dumps(tmp_path):
    (tmp_path / "dumps").mkdir()
    return tmp_path / "dumps"


def graph(folder, name="whole", text=GRAPH):
    (folder / "test.mlir").write_text(text.replace("NAME", name))
    return folder / "test.mlir"


def verdict(*arguments):
    return opscope_here(*arguments, "--json").lines[0]["verdict"]


@pytest.mark.parametrize("command", ["compare", "triage"])
def test_a_name_with_a_dot_is_not_another_with_an_ending(command, dumps, tmp_path):
    X.tofile(dumps / "out")
    np.floor(X).tofile(dumps / "out.1")
    assert verdict(command, graph(tmp_path, "out.1"), "--actual", dumps, "--complete") == "pass"


def test_a_name_may_hold_an_equals_sign(dumps, tmp_path):
    np.save(dumps / "y.npy", np.floor(X))
    assert verdict("compare", graph(tmp_path, "a=b"), "--actual", f"a=b={dumps}/y.npy") == "pass"


@pytest.mark.parametrize("show", [lambda x: str(round(x, 3)), "{:.3g}".format, "{:.1f}".format])
def test_few_digits_leave_right_values_unchecked_and_wrong_ones_failed(show, dumps, tmp_path):
    for values, expected in ((X, "unchecked"), (X + 0.2, "fail")):
        (dumps / "out.txt").write_text(" ".join(map(show, values.tolist())))
        assert verdict("compare", graph(tmp_path), "--actual", dumps) == expected


def test_a_flat_list_is_not_taken_for_pairs_of_an_index_and_a_value(dumps, tmp_path):
    (dumps / "out.txt").write_text(str([number for pair in enumerate(X.tolist()) for number in pair]))
    assert "holds 80 numbers" in opscope_here("compare", graph(tmp_path), "--actual", dumps).err


def test_a_report_does_not_replace_a_dump_in_a_folder(dumps, tmp_path):
    np.save(dumps / "out.npy", X)
    assert opscope_here("export", graph(tmp_path), "--actual", dumps, "--html", dumps / "out.npy").status == 2
    assert np.array_equal(np.load(dumps / "out.npy"), X)


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("%b", "%a", "defines %a a second time"),
        ("tosa.abs %x", "tosa.reverse %x {axiss = 0 : i32}", "REVERSE has axis"),
    ],
)
def test_slips_in_mlir_get_a_note(old, new, note, tmp_path):
    assert note in opscope_here("run", graph(tmp_path, text=GRAPH.replace(old, new))).out
