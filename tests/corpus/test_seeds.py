import re

import numpy as np
import pytest

from opscope_converters import load
from tests.shared import seed

FIRST_RULES = {0: "PadSmallerZero", 1: "WrongRank", 2: "ConvOutputShapeMismatch"}


def reports(tmp_path, text):
    (tmp_path / "pasted.txt").write_text(text, encoding="utf-8")
    return {entry.name: entry.run() for entry in load(tmp_path / "pasted.txt")}


@pytest.mark.parametrize(("number", "rule"), FIRST_RULES.items())
def test_an_errorif_seed_breaks_its_rule_first_with_or_without_its_title(tmp_path, number, rule):
    text = seed(number).read_text(encoding="utf-8")
    (titled,) = reports(tmp_path, text).values()
    (bare,) = reports(tmp_path, text.split("\n", 1)[1]).values()
    assert (titled.outcome, titled.findings[0].rule, titled.verdict) == ("error", rule, "pass")
    assert (bare.outcome, bare.findings[0].rule, bare.verdict) == ("error", rule, "unchecked")


def test_the_corrected_convolution_runs_alike_on_both_engines(tmp_path):
    corrected, count = re.subn(r"22,\s*22", "21, 21", seed(2).read_text(encoding="utf-8"))
    assert count == 1
    (tmp_path / "corrected.txt").write_text(corrected)
    (entry,) = load(tmp_path / "corrected.txt")
    by_onnxruntime, by_numpy = entry.run(engine="onnxruntime"), entry.run(engine="numpy")
    assert (by_onnxruntime.engine, by_numpy.engine, by_numpy.synthetic) == ("onnxruntime", "numpy", ("input-0",))
    assert by_numpy.outputs["result-0"].shape == (1, 21, 21, 17)
    np.testing.assert_array_equal(by_onnxruntime.outputs["result-0"], by_numpy.outputs["result-0"], strict=True)


@pytest.mark.parametrize(("number", "count"), [(3, 8), (4, 46)])
def test_a_valid_seed_passes_wholly_on_onnxruntime(number, count):
    results = [(r.verdict, r.engine, r.engines_agree) for r in (entry.run() for entry in load(seed(number)))]
    assert results == [("pass", "onnxruntime", True)] * count


@pytest.mark.parametrize(
    ("number", "expected_number", "case"),
    [
        (3, r"(\.data = [^\n]*\(\{)9\.9f,", "get_test_model"),
        (4, r'(?s)("expected":.*?"data":\s*\[\s*)\d+', "cast float32 0D tensor to int32"),
    ],
)
def test_one_changed_number_fails_exactly_its_case(tmp_path, number, expected_number, case):
    spoiled = re.sub(
        expected_number, r"\g<1>7," if number == 3 else r"\g<1>7", seed(number).read_text("utf-8"), count=1
    )
    assert [name for name, report in reports(tmp_path, spoiled).items() if report.verdict != "pass"] == [case]
