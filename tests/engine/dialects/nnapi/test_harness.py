"""What Android's harness and its validation of whole models decide."""

from dataclasses import replace

import numpy as np
import pytest

from opscope_engine import assess, run
from opscope_engine.ir.case import Tensor
from opscope_engine.ir.dtypes import FLOAT16, FLOAT32, INT32
from opscope_engine.ir.versions import Version
from tests.building import declared, given, rules, single
from tests.engine.dialects.nnapi.shorthands import F32, FLOATS, I32, floats, operation


def negation(type_name=F32, version="", **quantization):
    return single("nnapi", version, "NEG", [given(type_name, [1, 2], **quantization)], [declared(type_name, [2])])


def with_block(case, *tensors, **changes):
    block = case.graph.entry
    block = replace(block, tensors={**block.tensors, **{tensor.name: tensor for tensor in tensors}}, **changes)
    return replace(case, graph=replace(case.graph, blocks={"main": block}))


def verdict(case, values, dtype):
    assessment = assess(run(case), {"out0": np.array(values, dtype)}, diagnose=False)
    return assessment.verdict, any("passes only because" in note for note in assessment.notes)


def test_an_int32_may_be_off_by_one_with_a_note_except_in_2019():
    assert verdict(negation(I32), [-1, -2], np.int32) == ("pass", False)
    assert verdict(negation(I32), [-1, -3], np.int32) == ("pass", True)
    assert verdict(negation(I32), [-1, -4], np.int32) == ("fail", False)
    assert verdict(negation(I32, "2019"), [-1, -3], np.int32) == ("fail", False)


def test_a_float16_tensor_anywhere_relaxes_float32_with_a_note():
    mixed = with_block(negation(), Tensor("half", "TENSOR_FLOAT16", FLOAT16, (1,), np.ones(1, np.float16)))
    assert verdict(negation(), [-1, -2.01], np.float32) == ("fail", False)
    assert verdict(mixed, [-1, -2], np.float32) == ("pass", False)
    assert verdict(mixed, [-1, -2.01], np.float32) == ("pass", True)
    assert verdict(mixed, [-1, -2.02], np.float32) == ("fail", False)


@pytest.mark.parametrize(
    ("case", "broken"),
    [
        (negation(scale=0.5), ["ScaleNotAllowed"]),
        (negation(scale=0, zero_point=3), ["ZeroPointOutOfRange"]),
        (negation(I32, scale=0.5), []),
        (negation(I32, scale=-0.5), ["ScaleNotAllowed"]),
        (with_block(negation(), Tensor("spare", F32, FLOAT32, (1,))), ["TensorNeverMade"]),
        (with_block(negation(), Tensor("spare", F32, FLOAT32, (1,), is_omitted=True)), []),
        (with_block(negation(), Tensor("spare", F32, FLOAT32, None, np.ones(2))), ["ConstantSizeUnknown"]),
        (with_block(negation(), Tensor("spare", "INT32", INT32, (1,), np.ones(1))), ["WrongRank"]),
        (with_block(negation(), Tensor("out0", F32, FLOAT32, (2,), np.ones(2))), ["WrongLifetime"]),
        (with_block(negation(), outputs=("out0", "out0")), ["WrongLifetime"]),
        (with_block(negation(), outputs=("out0", "in0")), ["WrongLifetime"]),
        (with_block(negation(), nodes=(), inputs=("in0", "out0"), outputs=()), ["NoOperations"]),
    ],
)
def test_rules_on_the_whole_model(case, broken):
    assert rules(case) == broken


def test_the_2019_variance_is_a_quirk_over_the_documented_one():
    case = operation("INSTANCE_NORMALIZATION", [floats([[[[1], [7]]]]), 1.0, 0.0, 0.0, False], [FLOATS])
    early = replace(case, graph=replace(case.graph, version=Version("2019")))
    assert run(case).outputs["out0"].ravel().tolist() == [-1, 1]
    assert run(early, quirks=False).outputs["out0"].ravel().tolist() == [-1, 1]
    assert run(early).outputs["out0"].ravel() == pytest.approx([-0.6, 0.6])
    assert "uncentred-variance" in run(early).quirks[0]
