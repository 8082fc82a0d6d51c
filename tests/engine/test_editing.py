import numpy as np
import pytest

from opscope_app.present.figures.pictures import picture_of
from opscope_converters import load
from opscope_engine import Unreadable, run
from opscope_engine.ir.edits import SetAttribute, SetShape, SetType, SetValue
from opscope_engine.transform.editing import apply_edits, decode_edits, encode_edits
from tests.shared import SAMPLES


@pytest.fixture
def case():
    return next(load(SAMPLES / "lessons/window")).read()


def test_edits_survive_a_url_and_leave_the_case_as_it_was(case):
    edits = (SetValue("main", "image", (0, 0, 0, 0), 7), SetAttribute("main", 2, "input_zp", 1))
    before = run(case).outputs["edges"]
    report = run(apply_edits(case, decode_edits(encode_edits(edits))))
    assert (report.verdict, report.outputs["edges"][0, 0, 0, 0]) == ("unchecked", -7)
    np.testing.assert_array_equal(run(case).outputs["edges"], before)


@pytest.mark.parametrize(
    ("edit", "rule"),
    [
        (SetShape("main", "edges", (1, 4, 9, 1)), "ConvOutputShapeMismatch"),
        (SetType("main", "edges", "INT8"), "WrongOutputType"),
        (SetAttribute("main", 2, "dilation", (0, 1)), "DilationSmallerOne"),
    ],
)
def test_an_edit_that_breaks_a_rule_is_made(case, edit, rule):
    assert run(apply_edits(case, [edit])).findings[0].rule == rule


@pytest.mark.parametrize(
    "edit",
    [SetShape("main", "edges", (2**70,)), SetValue("main", "image", (0, 0, 0, 0), 999), SetType("main", "no", "INT8")],
)
def test_an_edit_that_cannot_be_made_is_refused(case, edit):
    with pytest.raises(Unreadable, match="cannot"):
        apply_edits(case, [edit])


def test_a_window_of_any_size_has_a_picture(case):
    finding = run(apply_edits(case, [SetAttribute("main", 2, "pad", (2**62, 2**62, 0, 0))])).findings[0]
    assert f"padded {2**62}" in str(picture_of(finding.picture))
