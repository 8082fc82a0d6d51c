"""A check that cannot fail is no check: one wrong expected value must fail a case of every operator."""

from dataclasses import replace

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import run
from tests.shared import corpus, index

# It has no expected values: its samples are judged by their distribution, which its own tests spoil.
WITHOUT_VALUES = {"RANDOM_MULTINOMIAL"}
# In this set they occur only in a graph whose outputs are empty.
ONLY_EMPTY = {"nnapi-2019": {"GENERATE_PROPOSALS", "AXIS_ALIGNED_BBOX_TRANSFORM"}}


def allows_any_finite_error(case):
    """FP_SPECIAL judges only what kind of number a result is, and these two bounds grow with the operand."""
    return "FP_SPECIAL" in str(case.judging) or case.graph.operators[0] in ("SIN", "TANH")


def spoiled(case):
    """The case with the largest finite value of its first judged output changed, or None if it has no such value."""
    for name, values in case.expected.outputs.items():
        if name not in case.expected.ignored and np.isfinite(values).any() and values.size < 1 << 20:
            wrong = np.array(values, order="C")
            at = np.argmax(np.where(np.isfinite(wrong), np.abs(wrong.astype(float)), -1))
            value = wrong.flat[at].item()
            if wrong.dtype.kind == "f" and case.graph.dialect == "tosa" and allows_any_finite_error(case):
                wrong.flat[at] = np.inf
            elif wrong.dtype.kind == "f":
                wrong.flat[at] = -value if abs(value) > 1 else value + 4
            else:
                wrong.flat[at] = not value if wrong.dtype == bool else value + (-2 if value > 2 else 2)
            return replace(case, expected=replace(case.expected, outputs={**case.expected.outputs, name: wrong}))
    return None


@pytest.mark.parametrize("name", ["tosa-0.40", "tosa-0.60", "tosa-0.80", "tosa-1.0"])
def test_a_spoiled_tosa_result_fails_for_every_operator_and_type(name):
    verdicts = {}
    valid = [line for line in index(name) if line["reference"] == "valid"]
    for line in valid:
        (entry,) = load(corpus(name) / line["path"])
        case = entry.read()
        kind = (line["op"], case.graph.data_type)
        if kind not in verdicts and (wrong := spoiled(case)):
            verdicts[kind] = run(wrong, engine="numpy").verdict
    assert {op for op, _ in verdicts} == {line["op"] for line in valid}
    assert [kind for kind, verdict in verdicts.items() if verdict != "fail"] == []


def test_a_result_just_past_its_bound_fails_for_every_operator_and_type_of_1_1():
    """Some bounds of the narrow types exceed the values, so the element with the tightest one is moved past it."""
    verdicts = {}
    for line in (line for line in index("tosa-1.1") if line["reference"] == "valid"):
        case = next(load(corpus("tosa-1.1") / line["path"])).read()
        name, values = next(iter(case.expected.outputs.items()))
        if (kind := (line["op"], case.graph.data_type)) in verdicts or not np.isfinite(values).any():
            continue
        wrong = spoiled(case)
        if any(mode in str(case.judging) for mode in ("DOT_PRODUCT", "ABS_ERROR", "MAX_RELATIVE")):
            allowed = np.where(np.isfinite(values), run(case, engine="numpy").comparisons[name].allowed, np.inf)
            moved, at = np.array(values, np.float32), np.argmin(allowed)
            moved.flat[at] += 3 * allowed.flat[at] + 1
            wrong = replace(case, expected=replace(case.expected, outputs={**case.expected.outputs, name: moved}))
        verdicts[kind] = run(wrong, engine="numpy").verdict
    assert len({op for op, _ in verdicts}) == 97
    assert [kind for kind, verdict in verdicts.items() if verdict != "fail"] == []


@pytest.mark.parametrize("name", ["nnapi-2019", "nnapi-2022", "webnn-json", "webnn-js"])
def test_a_spoiled_expected_value_fails_for_every_operator(name):
    wanted = {op for line in index(name) for op in line["ops"]} - WITHOUT_VALUES - ONLY_EMPTY.get(name, set())
    verdicts = {}
    for line in index(name):
        entries = load(corpus(name) / line["path"])
        while set(line["ops"]) & wanted - set(verdicts) and (entry := next(entries, None)):
            case = entry.read()
            if (new := set(case.graph.operators) - set(verdicts)) and (wrong := spoiled(case)):
                verdicts |= dict.fromkeys(new, run(wrong, engine="numpy").verdict)
    assert {op: verdicts.get(op) for op in wanted} == dict.fromkeys(wanted, "fail")
