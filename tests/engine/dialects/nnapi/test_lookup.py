from dataclasses import replace

import numpy as np
import pytest

from opscope_engine import run
from opscope_engine.dialects.nnapi.fingerprint import fingerprint64
from opscope_engine.ir.case import Expectation, Outcome
from opscope_engine.judge.judging import Judge
from tests.building import computed, declared, rules
from tests.engine.dialects.nnapi.shorthands import (
    FLOATS,
    INTS,
    floats,
    ints,
    on_onnxruntime,
    operation,
    unaffected_outside_sources,
)

TABLE = np.arange(1, 11).reshape(5, 2)


def test_embedding_lookup():
    def case(lookups):
        return operation("EMBEDDING_LOOKUP", [ints(lookups), floats(TABLE)], [FLOATS])

    assert np.array_equal(on_onnxruntime(case([4, 0, 4])), TABLE[[4, 0, 4]])
    assert rules(case([5])) == rules(case([-1])) == ["IndexOutOfRange"]


def test_hashtable_lookup_gives_zeros_on_a_miss():
    inputs = [ints([90, -8, 3, 7, 91, -9]), ints([-8, 0, 7, 20, 90]), floats(TABLE)]
    case = operation("HASHTABLE_LOOKUP", inputs, [FLOATS, declared("TENSOR_QUANT8_ASYMM", scale=1)])
    rows, hits = on_onnxruntime(case)
    assert (rows[:, 0].tolist(), hits.tolist()) == ([9, 1, 0, 5, 0, 0], [1, 1, 0, 1, 0, 0])
    assert unaffected_outside_sources(case, (0, 1), in0=0, in1=90, in2=99)


def test_top_k_puts_the_later_of_equal_values_first():
    x = floats([[[1, 3, 3, 2], [0, -1, 5, 4]]])
    values, indices = on_onnxruntime(operation("TOPK_V2", [x, 3], [FLOATS, INTS]))
    assert (values.tolist(), indices.tolist()) == ([[[3, 3, 2], [5, 4, 0]]], [[[2, 1, 3], [2, 3, 0]]])
    assert rules(operation("TOPK_V2", [x, 5], [FLOATS, INTS])) == ["CountOutOfRange"]


def densify(values, order, blocks, sizes, *levels):
    formats = ints([level is not None for level in levels])
    metadata = [part and ints(part) for level in levels for part in level or (None, None)]
    inputs = [floats(values), ints(order), blocks and ints(blocks), formats, ints(sizes), *metadata]
    return operation("DENSIFY", inputs, [FLOATS])


@pytest.mark.parametrize(
    "case",
    [
        densify([1, 2, 3], [0, 1], None, [3, 4], None, ([0, 2, 2, 3], [0, 3, 1])),
        densify([1, 2, 3, 99], [0, 1], None, [3, 4], None, ([0, 2, 2, 3], [0, 3, 1])),
        densify([1, 3, 2], [1, 0], None, [4, 3], ([0, 3], [0, 1, 3]), ([0, 1, 2, 3], [0, 2, 0])),
        densify([1, 0, 0, 2, 0, 3, 0, 0], [0, 1], None, [3, 4], ([0, 2], [0, 2]), None),
        densify([1, 0, 0, 2, 0, 3], [0, 1, 2], [1], [3, 2, 2], None, ([0, 2, 2, 3], [0, 1, 0]), None),
    ],
)
def test_densify(case):
    assert on_onnxruntime(case).tolist() == [[1, 0, 0, 2], [0, 0, 0, 0], [0, 3, 0, 0]]


@pytest.mark.parametrize(
    ("order", "level", "rule"),
    [
        ([0, 0], ([0, 1, 2], [0, 1]), "InvalidPermutation"),
        ([0, 1], ([0, 2, 1], [0, 1]), "SegmentsOutOfOrder"),
        ([0, 1], ([0, 1, 2], [0, 2]), "IndexOutOfRange"),
        ([0, 1], ([0, 2], [0, 1]), "OperandShapeMismatch"),
        ([0, 1], ([0, 1, 2], None), "WrongInputList"),
    ],
)
def test_a_malformed_sparse_tensor_is_a_finding(order, level, rule):
    assert rules(densify([1, 2], order, None, [2, 2], None, level)) == [rule]


# From the cityhash package's binding of FarmHash, for the bytes 0, 1, 2 and so on.
FINGERPRINTS = {
    4: 0x82BFFD898958E540,
    7: 0xA2E0BFF20DB0A6A1,
    8: 0xAD5A13E1E8E93B98,
    16: 0x0EFD25A0A34156D4,
    17: 0xBBB6A6F8F20D1F1C,
    32: 0x1A9D8199972CDF49,
    33: 0xE8756EC1CB75524E,
    64: 0xF58504BB53DECC4B,
    65: 0xC6A3282C3E793DBE,
    128: 0x1C484C95F0EA5DD3,
    200: 0x074C7FCC26D66FB3,
}


def test_fingerprints():
    assert {size: fingerprint64(bytes(range(size))) for size in FINGERPRINTS} == FINGERPRINTS


def test_sparse_signatures_pack_the_dense_bits():
    def projected(kind, weights=None):
        seeds = floats(np.arange(12).reshape(4, 3))
        return computed(operation("LSH_PROJECTION", [seeds, ints(TABLE), weights, kind], [INTS]))

    bits = projected(2, floats([1] * 5))
    assert np.array_equal(projected(2, floats([-1] * 5)), 1 - bits)
    assert np.array_equal(projected(1), bits.reshape(4, 3) @ [4, 2, 1])
    assert np.array_equal(projected(3), projected(1) + 8 * np.arange(4))


SHARES = np.array([[0.5, 0.46, 0.04], [0.1, 0.2, 0.7]])


def multinomial(seed):
    case = operation("RANDOM_MULTINOMIAL", [floats(np.log(SHARES)), 100, ints([seed, 7])], [INTS])
    expected = Expectation(Outcome.VALID, outputs={"out0": np.zeros((2, 100), np.int32)})
    return replace(case, expected=expected, judging={"multinomial": 0.025})


def test_draws_follow_the_distribution_whatever_the_seed():
    reports = [run(multinomial(seed)) for seed in range(-2, 3)]
    assert {(report.verdict, report.engines_agree) for report in reports} == {("pass", True)}
    assert len({report.outputs["out0"].tobytes() for report in reports}) == len(reports)


@pytest.mark.parametrize(
    ("counts", "passes"), [([51, 44, 5], True), ([55, 41, 4], False), ([52, 48, 0], False), ([50, 46, 3, 1], False)]
)
def test_draws_are_judged_by_their_shares(counts, passes):
    report = run(multinomial(0))
    tolerance = Judge(report).tolerance("out0")
    draws = np.array([np.repeat(range(len(counts)), counts), np.repeat(range(3), [10, 20, 70])])
    assert tolerance.compare(report.outputs["out0"], draws).passed is passes
