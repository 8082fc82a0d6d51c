"""Holds a run against its dialect's tolerance: one engine against the other, and the result against the file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opscope_engine.execute.lowering import Lowering
from opscope_engine.execute.runtimes.execution import Difference
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.data import fitted
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable
from opscope_engine.judge.report import Disagreement, Report, Verdict
from opscope_engine.opdef.dialect import Judged
from opscope_engine.opdef.tolerance import EXACT, Comparison, Tolerance


@dataclass(frozen=True)
class Judge:
    """Without `has_own_inputs`, those of the file's `settings` that were made for its own data do not apply."""

    lowering: Lowering
    inputs: Mapping[str, Array]
    settings: Mapping[str, Any]
    has_own_inputs: bool = True

    @staticmethod
    def of(report: Report) -> "Judge":
        """For a report of a graph that was lowered."""
        assert report.lowering
        return Judge(report.lowering, report.inputs, report.case.judging, _has_own_inputs(report))

    def tolerance(self, address: str, *, alone: bool = False) -> Tolerance:
        """With `alone`, the tensor is allowed its own operator's error and none from earlier ones."""
        placed, operators = self.lowering.tensors[address], self.lowering.operators
        earlier = [] if alone else [operator for operator in operators if operator is not placed.maker]
        counted = [*earlier, placed.maker] if placed.maker else []
        judged = Judged(
            address,
            placed.tensor,
            placed.value.dtype,
            counted,
            self.lowering.graph,
            self.inputs,
            self.settings,
            self.lowering.tensors,
            self.has_own_inputs,
        )
        return self.lowering.dialect.tolerance(judged)

    def disagreements(self, differences: list[Difference]) -> Iterator[Disagreement]:
        addresses = {placed.value.index: name for name, placed in self.lowering.tensors.items() if placed.maker}
        for difference in differences:
            address = addresses.get(difference.step)
            tolerance = EXACT if address is None or difference.must_be_exact else self.tolerance(address, alone=True)
            comparison = tolerance.compare_around(difference.from_numpy, difference.from_onnxruntime)
            if not comparison.passed:
                yield Disagreement(difference.owner, address or "an inner step", comparison)


def judged(report: Report) -> Report:
    """Adds the verdict. This is the first and only place that looks at what the file expects."""
    expected = report.case.expected
    if report.outcome in (Outcome.UNSUPPORTED, Outcome.UNREADABLE) or expected.outcome is None:
        return report
    has_own_inputs = _has_own_inputs(report)
    if report.outcome is not expected.outcome:
        # Whether a REQUIRE holds depends on the values, so other inputs than the file's prove nothing.
        is_telling = has_own_inputs or Outcome.ERROR in (report.outcome, expected.outcome)
        return replace(report, verdict=Verdict.FAIL) if is_telling else report
    if report.outcome is not Outcome.VALID:
        is_named = expected.rule is None or any(finding.rule == expected.rule for finding in report.findings)
        return replace(report, verdict=Verdict.PASS if is_named else Verdict.FAIL)
    if not has_own_inputs or not (expected.outputs or expected.ignored):
        return report
    comparisons = {name: _compared(report, name) for name in expected.outputs if name not in expected.ignored}
    has_passed = all(comparison.passed for comparison in comparisons.values())
    return replace(report, verdict=Verdict.PASS if has_passed else Verdict.FAIL, comparisons=comparisons)


def _has_own_inputs(report: Report) -> bool:
    tensors = report.case.graph.entry.tensors
    try:
        return not report.synthetic and all(
            report.inputs[name] is own
            or np.array_equal(fitted(own, tensors[name]), fitted(report.inputs[name], tensors[name]), equal_nan=True)
            for name, own in report.case.inputs.items()
        )
    except Unreadable:
        return False


def _compared(report: Report, name: str) -> Comparison:
    expected, computed = report.case.expected, report.values(name)
    reference = expected.outputs[name]
    if computed is None or report.lowering is None:
        return replace(EXACT.compare(reference, np.empty(0)), problem="the graph computes no such tensor")
    dtype = report.lowering.tensors[name].value.dtype
    if dtype.is_float:  # a decimal stands for the nearest stored value, and Arm stores bf16 in a float32
        with np.errstate(over="ignore"):
            reference = reference.astype(dtype.storage, copy=False)
    comparison = Judge(report.lowering, report.inputs, report.case.judging).tolerance(name).confirm(reference, computed)
    if expected.output_types.get(name, dtype) is not dtype:
        return replace(comparison, problem=f"the type is {dtype} where {expected.output_types[name]} is expected")
    return comparison
