"""For each operator, type and dialect: the specification is never blamed, and a wrong result never passes.

What a suite allows is worked out here from its published rule and the file's expected values, without the judge.
"""

from functools import cache

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import Case, assess, run
from opscope_engine.judge.judging import Judge
from tests.shared import corpus, index

SETS = [
    "tosa-0.40",
    "tosa-0.60",
    "tosa-0.80",
    "tosa-1.0",
    "tosa-1.1",
    "nnapi-2019",
    "nnapi-2022",
    "webnn-json",
    "webnn-js",
]
_CASES_TRIED_IN_A_FILE = 40


@cache
def reports_in(name):
    """One valid case with expected values for each operator and type, and every case of a file that is wrong."""
    reports = {}
    for line in index(name):
        if line.get("reference", "valid") == "valid":
            entries = list(load(corpus(name) / line["path"]))
            for entry in entries[:: len(entries) // _CASES_TRIED_IN_A_FILE + 1]:
                case = entry.open()
                if isinstance(case, Case) and case.expected.outputs and kind_of(case) not in reports:
                    report = run(case, engine="numpy")
                    if report.comparisons:
                        reports[kind_of(case)] = report
    return reports


def kind_of(case):
    results = (case.graph.entry.tensors.get(name) for name in case.graph.entry.outputs)
    return case.graph.operators[0], case.graph.data_type, next((x.type_name for x in results if x), None)


@pytest.mark.parametrize("name", SETS)
def test_a_backend_that_follows_the_specification_gets_no_cause_but_the_suite(name):
    blamed = {}
    for kind, report in reports_in(name).items():
        by_specification = run(report.case, engine="numpy", quirks=False)
        if by_specification.outcome == "valid":
            assessment = assess(report, by_specification.outputs)
            causes = [diagnosis.kind for diagnosis in assessment.diagnoses]
            if not assessment.passed and causes != ["suite"]:
                blamed[kind] = (report.case.name, assessment.summary, causes)
    assert len(reports_in(name)) > 100
    assert blamed == {}


@pytest.mark.parametrize("name", SETS)
def test_zeros_the_negated_result_and_one_just_past_the_bound_never_pass(name):
    passed, tried = [], 0
    for kind, report in reports_in(name).items():
        address = next(iter(report.comparisons))
        for label, values in wrong_results(report, address):
            tried += 1
            if assess(report, {address: values}, diagnose=False).passed:
                passed.append((kind, report.case.name, label))
    assert tried > 2 * len(reports_in(name))
    assert passed == []


def wrong_results(report, address):
    """Those that lie beyond the allowance which the suite's rule states for some element."""
    stored = report.comparisons[address].reference.reshape(report.outputs[address].shape)
    dtype, tolerance = report.lowering.tensors[address].value.dtype, Judge(report).tolerance(address)
    if not stored.size or not tolerance.compare(stored, stored).passed:
        return

    def is_beyond(values):
        return not tolerance.compare(stored, values).passed

    negated = (
        ~stored
        if stored.dtype == bool
        else (-stored.astype(np.float64)).clip(dtype.min, dtype.max).astype(stored.dtype)
    )
    for label, values in (("zeros", np.zeros_like(stored)), ("negated", negated)):
        if is_beyond(values):
            yield label, values
    if (edge := just_beyond(stored, dtype, is_beyond)) is not None:
        yield "just past the bound", edge


def just_beyond(stored, dtype, is_beyond):
    """The largest finite element, moved toward zero and on by the least power of two that takes it past the bound."""
    at = np.argmax(np.where(np.isfinite(stored), np.abs(stored.astype(np.float64)), -1))
    value = float(stored.flat[at])
    step = max(abs(value), dtype.smallest_normal) * 2.0**-dtype.fraction_bits if dtype.is_float else 1
    for power in range(40 if np.isfinite(value) else 0):
        moved, other = stored.copy(), value - np.copysign(step * 2**power, value - 0.5 * (not dtype.is_float))
        if not dtype.min <= other <= dtype.max:
            return None
        moved.flat[at] = other
        if is_beyond(moved):
            return moved
    return None
