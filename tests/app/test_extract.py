"""A network's dumps in a folder, from `compare` to a small test that fails in the same way."""

import numpy as np
import pytest

from opscope_converters import load
from opscope_converters.formats import write_test
from tests.commanding import opscope
from tests.networks import DIALECTS, Mistake, network

pytestmark = pytest.mark.slow


def lay_out(folder, dialect):
    """Gives the network, its graph file and its backend's dumps. The fourth convolution drops its bias."""
    net = network(dialect, "fp16", 5, side=6)
    files = write_test(net.case)
    (folder / "dumps").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    for name, values in net.backend("forward", {net.convolutions[3]: Mistake("no bias")}).items():
        np.save(folder / "dumps" / name, values)
    return net, folder / next(iter(files)), folder / "dumps"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_layer_that_compare_names_becomes_a_test_that_fails_alike(tmp_path, dialect):
    net, graph, dumps = lay_out(tmp_path, dialect)
    (dumps / "log.txt").write_text("done")
    (line,) = opscope("compare", graph, "--actual", dumps, "--json").lines
    (wrong,) = [layer for layer in line["layers"] if layer["verdict"] != "pass"]
    assert (len(line["layers"]), line["unmatched"]) == (len(net.kernels), ["log.txt"])

    (made,) = opscope(
        "extract", graph, "--tensor", wrong["tensor"], "--actual", dumps, "-o", tmp_path / "small", "--json"
    ).lines
    assert made["operators"] == [wrong["op"]]
    (report,) = [entry.run() for entry in load(tmp_path / "small")]
    assert (report.outcome, report.verdict) == ("valid", "unchecked")
    assert np.array_equal(*report.inputs.values(), np.load(dumps / "t6.npy"))
    (small,) = opscope("compare", made["path"], "--actual", made["actual"], "--json").lines
    assert (small["verdict"], small["mismatched"]) == ("fail", line["mismatched"])
    assert small["diagnoses"] == line["diagnoses"]


def test_a_stretch_takes_what_joins_it_from_the_side_as_an_input(tmp_path):
    _, graph, _ = lay_out(tmp_path, "tosa")
    (made,) = opscope("extract", graph, "--tensor", "t7", "--from", "t4", "-o", tmp_path / "small", "--json").lines
    assert (made["operators"], sorted(made["inputs"])) == (["CLAMP", "ADD", "CONV2D"], ["t3", "t4"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--tensor", "x"], "is an input"), (["--tensor", "t2", "--from", "t5"], "t2 is not computed from t5")],
)
def test_what_cannot_be_cut_out_is_refused(tmp_path, arguments, cause):
    _, graph, _ = lay_out(tmp_path, "tosa")
    done = opscope("extract", graph, *arguments, "-o", tmp_path / "small")
    assert (done.status, cause in done.err, (tmp_path / "small").exists()) == (2, True, False)
