"""For each operator, type and dialect: the specification is never blamed, and a wrong result never passes.

The fixed rules of NNAPI and early TOSA are written out again here. WebNN's budgets and TOSA's compliance modes are
taken from their dialects, which other checks hold against the suites' own functions and Arm's verifier.
"""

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
_CASES_TRIED_IN_A_FILE = 24


def reports_in(name):
    """One valid case with expected values for each operator and type."""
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
def test_the_specification_is_never_blamed_and_no_wrong_result_passes(name):
    reports, blamed, verdicts = reports_in(name).values(), [], []
    for report in reports:
        by_specification = run(report.case, engine="numpy", quirks=False) if report.quirks else report
        assessment = assess(report, by_specification.outputs)
        if not assessment.passed and [diagnosis.kind for diagnosis in assessment.diagnoses] != ["suite"]:
            blamed.append((report.case.name, str(assessment)))
        address = next(iter(report.comparisons))
        for label, values in wrong_results(report, address):
            verdicts.append((report.case.name, label, assess(report, {address: values}, diagnose=False).verdict))
    assert blamed == []
    assert [each for each in verdicts if each[-1] != "fail"] == []
    assert len(verdicts) > 2 * len(reports) > 100


def wrong_results(report, address):
    """Those that lie beyond what the suite allows."""
    stored = report.comparisons[address].reference.reshape(report.outputs[address].shape)
    dtype, is_beyond = report.lowering.tensors[address].value.dtype, suites_rule(report, address, stored)
    if stored.size and not is_beyond(stored):
        with np.errstate(all="ignore"):
            negated = ~stored if stored.dtype == bool else -stored
        for label, values in (("zeros", np.zeros_like(stored)), ("negated", negated)):
            if is_beyond(values):
                yield label, values
        if edge := next(filter(lambda each: is_beyond(each[1]), ever_further(stored, dtype)), None):
            yield edge


def suites_rule(report, address, stored):
    """A function that says whether values break it."""
    graph, tensor = report.case.graph, report.case.graph.entry.tensors.get(address)
    if graph.dialect == "nnapi" and "multinomial" not in report.case.judging:
        types = [each.type_name for block in graph.blocks.values() for each in block.tensors.values()]
        is_half = report.case.judging.get("relaxed") or "TENSOR_FLOAT16" in types
        floats = (5 * 2**-10, 5 * 2**-10) if is_half else (1e-5, 5 * 2**-23)
        absolute, relative = floats if tensor.dtype.is_float else (int(stored.dtype != bool), 0)
    elif graph.dialect == "tosa" and graph.version <= "0.60":
        absolute, relative = (1e-3, 1e-5) if tensor.dtype.is_float else (0, 0)
    else:
        tolerance = Judge(report).tolerance(address)
        return lambda values: not tolerance.compare(stored, values).passed
    return lambda values: (
        not np.allclose(values.astype(float), stored.astype(float), relative, absolute, equal_nan=True)
    )


def ever_further(stored, dtype):
    """The largest finite element, moved toward zero and past it by one step, then two, four and so on."""
    at = np.argmax(np.where(np.isfinite(stored), np.abs(stored.astype(np.float64)), -1))
    value = stored.flat[at].item()
    step = max(abs(value), dtype.smallest_normal) * 2.0**-dtype.fraction_bits if dtype.is_float else 1
    for power in range(40):
        other = value - step * 2**power if value > 0 else value + step * 2**power
        if dtype.min <= other <= dtype.max:
            moved = stored.copy()
            moved.flat[at] = other
            yield f"{2**power} steps off", moved
