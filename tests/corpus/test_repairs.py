"""scripts/check_repairs.py also gives the repairs to Arm's own tools."""

import pytest

from opscope_converters import load
from opscope_engine import run
from opscope_engine.ir.edits import SetAttribute, SetShape
from opscope_engine.transform.repair import repair
from tests.commanding import opscope
from tests.shared import corpus, index, seed


@pytest.mark.parametrize("name", ["tosa-0.40", "tosa-0.60", "tosa-0.80", "tosa-1.0", "tosa-1.1"])
def test_errorif_cases_get_repairs_that_keep_their_operators_and_run(name):
    cases = [next(load(corpus(name) / line["path"])).read() for line in index(name) if line["errorif"]][::3]
    repairs = [(case, found) for case in cases if (found := repair(case))]
    assert len(repairs) >= 0.85 * len(cases)
    for case, found in repairs:
        assert run(found.case).outcome == "valid", case.name
        assert set(found.case.graph.operators) >= set(case.graph.operators) - {"CONST"}, case.name


@pytest.mark.parametrize(("number", "version"), [(0, "0.40"), (1, "0.60"), (2, "0.40")])
def test_a_repaired_seed_is_written_as_a_test_that_runs(tmp_path, number, version):
    assert opscope("repair", seed(number), "-o", tmp_path / "test.json").status == 0
    (line,) = opscope("run", tmp_path, "--json").lines
    assert (line["outcome"], line["version"], line["inputs"]) == ("valid", version, "file")


def test_negative_pads_and_the_shape_that_fits_them_both_change():
    edits = repair(next(load(seed(0))).read()).edits
    assert min(edits[0].value) >= 0
    assert [type(edit) for edit in edits] == [SetAttribute, SetShape]
