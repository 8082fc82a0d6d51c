import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import assess, make_case, run
from opscope_engine.explain.assess import assess_expected
from opscope_engine.explain.diagnosis.mistake import Kind
from opscope_engine.ir.errors import Unreadable
from tests.building import declared, given, single
from tests.engine.diagnosis import kernels
from tests.engine.diagnosis.backends import faults
from tests.shared import SAMPLES

FAULTS = [pytest.param(*fault, id=name) for name, *fault in faults(seeds=[1])]


@pytest.fixture(scope="module")
def edges():
    return next(load(SAMPLES / "tosa/edge-filter")).run()


@pytest.mark.slow
@pytest.mark.parametrize(("case", "right", "kind", "words", "wrong"), FAULTS)
def test_a_mistake_made_independently_is_the_first_diagnosis(case, right, kind, words, wrong):
    report = run(case)
    assert assess(report, right).passed
    assessment = assess(report, wrong)
    assert (assessment.verdict, assessment.first_divergence) == ("fail", case.name)
    assert [diagnosis.kind for diagnosis in assessment.diagnoses[:1]] == [kind], str(assessment)
    assert any(words in diagnosis.message for diagnosis in assessment.diagnoses), str(assessment)


@pytest.mark.parametrize(
    ("case", "right", "words", "wrong"), [pytest.param(*fault, id=name) for name, *fault in kernels.faults(seed=1)]
)
def test_a_mistake_that_is_on_no_list_is_the_first_diagnosis(case, right, words, wrong):
    report = run(case, engine="numpy")
    assert assess(report, right).passed
    assessment = assess(report, wrong)
    assert words in assessment.diagnoses[0].message.partition(" So they do")[0], str(assessment)


def test_the_first_message_names_a_rival_that_is_as_likely():
    x = np.random.default_rng(0).normal(size=(4, 5, 6)).astype(np.float32)
    first, second = assess(run(kernels.webnn("reverse", x, axes=[1])), x[::-1, ::-1, ::-1]).diagnoses[:2]
    assert first.message.endswith(f"So they do if {second.cause}: this test cannot tell which.")


def test_two_saturated_values_prove_nothing():
    a, b = np.uint8([150, 200]), np.uint8([137, 177])
    case = make_case("nnapi", "ADD", {"a": a, "b": b}, {"activation": 0}, quantization={"a": (1, 128)})
    for limit in (0, 255):
        assessment = assess(run(case), np.uint8([limit, limit]))
        assert (assessment.verdict, assessment.diagnoses) == ("fail", ())


def test_a_mistake_that_reads_an_operand_is_not_paired_with_one_that_drops_it():
    arrays = {"input": np.float32([[[[1], [3]]]]), "scale": np.float32([2]), "bias": np.float32([10])}
    report = run(make_case("webnn", "instanceNormalization", arrays))
    (right,) = report.outputs.values()
    assert assess(report, right + np.float32([[1], [2]])).verdict == "fail"


def test_a_shuffled_padding_matches_no_stride():
    x = np.float32([[[[1, 2, 3], [4, 5, 6]]]])
    report = run(kernels.webnn("pad", x, beginningPadding=[1, 3, 3, 2], endingPadding=[2, 4, 3, 1], value=3.9))
    (right,) = report.outputs.values()
    for seed in (11, 37):
        assert (
            assess(report, np.random.default_rng(seed).permutation(right.ravel()).reshape(right.shape)).diagnoses == ()
        )


def test_an_output_of_nans_is_not_called_unwritten():
    x = np.arange(24, dtype=np.float32)
    assert assess(run(kernels.webnn("neg", x)), x * np.nan).diagnoses == ()


def test_one_huge_error_does_not_make_the_others_constant():
    x = np.random.default_rng(0).normal(size=(3, 8)).astype(np.float32)
    wrong = np.where(np.arange(3)[:, None] == 2, -3e38, x * x).astype(np.float32)
    assert not any("constant" in each for each in assess(run(kernels.webnn("neg", x)), wrong, diagnose=False).pattern)


def test_the_lesson_on_shrinking_is_diagnosed_alike_at_both_sizes():
    for size in ("large", "small"):
        folder = SAMPLES / "lessons/shrinking" / size
        assert assess(next(load(folder)).run(), np.load(folder / "backend.npy")).diagnoses[0].kind == "padding"


def test_every_kind_is_among_those_mistakes():
    assert {fault.values[2] for fault in FAULTS} == set(Kind)


def test_the_first_operator_with_a_wrong_given_output_is_blamed(edges):
    sums, result = edges.values("sums"), edges.values("edges")
    assert assess(edges, {"edges": result // 2, "sums": sums}).first_divergence == "RESCALE"
    assert assess(edges, {"edges": result // 2, "sums": sums + 1}).first_divergence == "CONV2D"


def test_errors_without_a_cause_are_described(edges):
    wrong = edges.values("sums").copy()
    wrong[0, 2:5, 3:6, 1] += 17
    assessment = assess(edges, {"sums": wrong})
    assert (assessment.diagnoses, assessment.mismatched) == ((), 9)
    assert "No known cause" in str(assessment)
    assert "index 1 of OC" in assessment.pattern[0]
    assert assessment.pattern[1] == "The error is constant: +17."


def test_one_value_that_is_off_by_one_proves_no_cause():
    report = run(single("tosa", "1.0", "CAST", [given("FP32", [2.7])], [declared("INT8", [1])]))
    assert assess(report, [2]).diagnoses == ()


def test_a_files_wrong_expected_values_are_diagnosed_too(tmp_path):
    text = (SAMPLES / "lessons/three-casts/webnn.json").read_text()
    rounded = text.replace("[0, 0, 1, 2, 2, 3, 0, 0, -1, -2, -2, -3]", "[0, 0, 2, 2, 3, 4, 0, 0, -2, -2, -3, -4]")
    (tmp_path / "cast.json").write_text(rounded)
    assert assess_expected(next(load(tmp_path / "cast.json")).run()).diagnoses[0].kind == "rounding"


def test_synthetic_inputs_are_refused():
    report = run(single("tosa", "1.0", "ABS", [declared("INT32", [3])], [declared("INT32", [3])]))
    with pytest.raises(Unreadable, match="synthetic"):
        assess(report, np.zeros(3))


def test_a_ratio_is_stated_only_where_every_wrong_value_has_it():
    x = np.float32([0, 1, 2, 3, 4, 5])
    report = run(single("webnn", "2025", "abs", [given("float32", x)], [declared()]))
    assert "Each wrong value is 0.37 times the right one." in assess(report, x * 0.37, diagnose=False).pattern
    assert not any("times" in sentence for sentence in assess(report, x**2 + 7, diagnose=False).pattern)


def test_an_output_at_a_limit_of_its_type_is_not_called_unwritten():
    report = run(single("tosa", "1.0", "CAST", [given("FP32", np.arange(24) * 3.0)], [declared("INT8", [24])]))
    assert "unwritten" not in [diagnosis.kind for diagnosis in assess(report, np.full(24, 127)).diagnoses]
    assert assess(report, np.zeros(24)).diagnoses[0].kind == "unwritten"
