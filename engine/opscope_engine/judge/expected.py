"""The verdict on what a file expects of its own case."""

from dataclasses import replace

import numpy as np

from opscope_engine.ir.case import Outcome
from opscope_engine.judge.judging import Judge
from opscope_engine.judge.report import Report, Verdict
from opscope_engine.opdef.tolerance import EXACT, Comparison


def with_verdict(report: Report) -> Report:
    expected, judge = report.case.expected, Judge(report)
    if report.outcome in (Outcome.UNSUPPORTED, Outcome.UNREADABLE) or expected.outcome is None or expected.is_computed:
        return report
    if report.outcome is not expected.outcome:
        # Whether a REQUIRE holds depends on the values, so other inputs than the file's prove nothing.
        is_conclusive = judge.has_own_inputs or Outcome.ERROR in (report.outcome, expected.outcome)
        return replace(report, verdict=Verdict.FAIL) if is_conclusive else report
    if report.outcome is not Outcome.VALID:
        is_named = expected.rule is None or any(finding.rule == expected.rule for finding in report.findings)
        return replace(report, verdict=Verdict.PASS if is_named else Verdict.FAIL)
    if not judge.has_own_inputs or not (expected.outputs or expected.ignored):
        return report
    comparisons = {name: _compare(judge, name) for name in expected.outputs if name not in expected.ignored}
    return replace(report, verdict=_verdict(judge, comparisons), comparisons=comparisons)


def _verdict(judge: Judge, comparisons: dict[str, Comparison]) -> Verdict:
    if not all(comparison.passed for comparison in comparisons.values()):
        return Verdict.FAIL
    is_blind = any(each.error.any() and judge.is_blind(name, each.reference) for name, each in comparisons.items())
    return Verdict.UNCHECKED if is_blind else Verdict.PASS


def _compare(judge: Judge, name: str) -> Comparison:
    expected, computed = judge.report.case.expected, judge.report.values(name)
    stored = expected.outputs[name]
    if computed is None:
        return replace(EXACT.compare(stored, np.empty(0)), problem="the graph computes no such tensor")
    dtype = judge.lowering.tensors[name].value.dtype
    if dtype.is_float:  # a decimal stands for the nearest stored value, and Arm stores bf16 in a float32
        with np.errstate(over="ignore"):
            stored = stored.astype(dtype.storage, copy=False)
    comparison = judge.tolerance(name).beside(expected.outputs).compare_with_expected(stored, computed)
    if expected.output_types.get(name, dtype) is not dtype:
        return replace(comparison, problem=f"the type is {dtype} where {expected.output_types[name]} is expected")
    return comparison
