"""Every command of the verdicts set, against the answer that its index gives in words."""

import shlex

import pytest

from tests.commanding import opscope_here
from tests.shared import corpus, index

PASSES, FAILS = (0, "Passes: "), (1, "Fails: ")
WRONG_SHAPE = (*FAILS, "the shape is [6, 2] where [2, 6] is right")
DECIMAL_COMMA = (2, "is never a decimal point")

# By the folder and the command's last word, or by the folder alone: the exit status, and words that must be printed.
ANSWERS = {
    "tosa-other-inputs": (*FAILS, "12345.0 where 5.0 is right"),
    "tosa-three-operators actual.npy": (*FAILS, "TANH is skipped"),
    "tosa-three-operators y.npy": PASSES,
    "tosa-six-convolutions": FAILS,
    "tosa-sin-bound": (*FAILS, "2^-11.5"),
    "tosa-not-bf16": (*FAILS, "is no bfloat16 value"),
    "tosa-inputs-in-parent": (0, "Runs, and the file has no expected values"),
    "webnn-own-tolerance": (*FAILS, "no error is allowed"),
    "webnn-quantised-budget": (*FAILS, "off by 3 ULP"),
    "webnn-tanh": (*FAILS, "16 ULP"),
    "webnn-max": (*FAILS, "at most 0 ULP"),
    "webnn-reduce-l2": (*PASSES, "at most 6 ULP"),
    "webnn-clamp-fraction": (0, "truncates a fractional bound"),
    "webnn-transposed-groups": (1, "Unpredictable"),
    "nnapi-int32": (*PASSES, "An int32 value is off by 1"),
    "nnapi-float16-operand": (*PASSES, "relaxes float32"),
    "nnapi-float-scale": (0, "Rejected", "ScaleNotAllowed"),
    "nnapi-orphan": (1, "Rejected", "a temporary that no operation writes"),
    "one-output-of-two a.npy": (*PASSES, "not judged: b"),
    "one-output-of-two --complete": (1, "Missing: b"),
    "one-output-of-two x=x.npy": (2, "nothing that the graph computes is given"),
    "triage-finds-nothing empty": (2, "Nothing was judged", "Looked in empty"),
    "triage-finds-nothing out": (2, "matched no case", "build/c1/a.npy"),
    "triage-finds-nothing npz": (1, "2 cases: 2 fail"),
    "triage-finds-nothing mac.zip": (1, "2 cases: 2 fail"),
    "one-file-two-tests": (2, "Nothing was judged", "output.npy is ambiguous"),
    "tests-lost archive": (2, "more.tar.gz", "its tests were not run"),
    "tests-lost nograph": (2, "the graph file is not in its folder"),
    "tests-lost cut": (2, "3 unreadable, 1 pass"),
    "shard-of-bad-path": (2, "Cannot be read"),
    "shape-in-text": WRONG_SHAPE,
    "shape-in-text x=xT.txt": (2, "x is declared [2, 3] but its data holds values of shape [3, 2]"),
    "short-printouts": (1, "Unchecked: the values agree as far as they are printed"),
    "values-in-heading": (*FAILS, "y[0] is 9"),
    "tensor-forms": PASSES,
    "tensor-forms german.csv": DECIMAL_COMMA,
    "tensor-forms german.tsv": DECIMAL_COMMA,
    "tensor-forms y.pt": (2, "this is a pickle", "numpy.save"),
    "tensor-forms accounting.csv": (2, "round brackets", "use a minus sign"),
    "invented-row-stride": (*FAILS, "No known cause"),
}


@pytest.mark.parametrize("folder", sorted({key.split()[0] for key in ANSWERS}))
def test_each_command_gives_its_right_answer(folder, monkeypatch):
    commands = [shlex.split(line["command"]) for line in index("verdicts") if line["folder"] == folder]
    monkeypatch.chdir(corpus("verdicts") / folder)
    assert commands
    for command in commands:
        status, *phrases = ANSWERS.get(f"{folder} {command[-1]}") or ANSWERS[folder]
        finished = opscope_here(*command[1:])
        printed = finished.out + finished.err
        assert (finished.status, [phrase for phrase in phrases if phrase not in printed]) == (status, []), printed


def test_no_folder_is_left_out():
    assert {line["folder"] for line in index("verdicts")} == {key.split()[0] for key in ANSWERS}
