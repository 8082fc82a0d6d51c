"""The one judge. It holds a run against its dialect's tolerance, and gives the verdict on what the file expects."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from opscope_engine.execute.runtimes.execution import Difference
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.errors import Unreadable
from opscope_engine.judge.report import Disagreement, Report, Verdict
from opscope_engine.opdef.dialect import JudgedTensor
from opscope_engine.opdef.tolerance import EXACT, Comparison, Tolerance


class Judge:
    """The source of every tolerance, for the report of a graph that was lowered."""

    def __init__(self, report: Report) -> None:
        assert report.lowering
        self.report, self.lowering = report, report.lowering

    @cached_property
    def has_own_inputs(self) -> bool:
        """Whether the run had the file's inputs, for which alone its expected values and compliance modes are made."""
        given, tensors = self.report.inputs, self.lowering.graph.entry.tensors
        try:
            return not self.report.synthetic and all(
                given[name] is own
                or np.array_equal(fit_data(own, tensors[name]), fit_data(given[name], tensors[name]), equal_nan=True)
                for name, own in self.report.case.inputs.items()
            )
        except Unreadable:
            return False

    def tolerance(self, address: str, *, alone: bool = False) -> Tolerance:
        """With `alone`, the tensor is allowed its own operator's error and none from earlier ones."""
        tensor, value, _, _, producer = self.lowering.tensors[address]
        earlier = [] if alone else [operator for operator in self.lowering.operators if operator is not producer]
        subject = JudgedTensor(
            address,
            tensor,
            value.dtype,
            [*earlier, producer] if producer else [],
            self.lowering.graph,
            self.report.case.judging,
            self.lowering.tensors,
            self.has_own_inputs,
        )
        return self.lowering.dialect.tolerance(subject)

    def disagreements(self, differences: list[Difference]) -> Iterator[Disagreement]:
        """The differences between the engines that go past the tolerance."""
        addresses = {each.value.index: address for address, each in self.lowering.tensors.items() if each.producer}
        for difference in differences:
            address = addresses.get(difference.step)
            tolerance = EXACT if address is None or difference.must_be_exact else self.tolerance(address, alone=True)
            comparison = tolerance.compare_to(difference.from_numpy, difference.from_onnxruntime)
            if not comparison.passed:
                yield Disagreement(difference.owner, address or "an inner step", comparison)

    def with_verdict(self) -> Report:
        """The report with its verdict on what the file expects."""
        report, expected = self.report, self.report.case.expected
        if report.outcome in (Outcome.UNSUPPORTED, Outcome.UNREADABLE) or expected.outcome is None:
            return report
        if report.outcome is not expected.outcome:
            # Whether a REQUIRE holds depends on the values, so other inputs than the file's prove nothing.
            is_conclusive = self.has_own_inputs or Outcome.ERROR in (report.outcome, expected.outcome)
            return replace(report, verdict=Verdict.FAIL) if is_conclusive else report
        if report.outcome is not Outcome.VALID:
            is_named = expected.rule is None or any(finding.rule == expected.rule for finding in report.findings)
            return replace(report, verdict=Verdict.PASS if is_named else Verdict.FAIL)
        if not self.has_own_inputs or not (expected.outputs or expected.ignored) or expected.is_computed:
            return report
        comparisons = {name: self._compare_expected(name) for name in expected.outputs if name not in expected.ignored}
        has_passed = all(comparison.passed for comparison in comparisons.values())
        return replace(report, verdict=Verdict.PASS if has_passed else Verdict.FAIL, comparisons=comparisons)

    def _compare_expected(self, name: str) -> Comparison:
        expected, computed = self.report.case.expected, self.report.values(name)
        stored = expected.outputs[name]
        if computed is None:
            return replace(EXACT.compare(stored, np.empty(0)), problem="the graph computes no such tensor")
        dtype = self.lowering.tensors[name].value.dtype
        if dtype.is_float:  # a decimal stands for the nearest stored value, and Arm stores bf16 in a float32
            with np.errstate(over="ignore"):
                stored = stored.astype(dtype.storage, copy=False)
        comparison = self.tolerance(name).compare_with_expected(stored, computed)
        if expected.output_types.get(name, dtype) is not dtype:
            return replace(comparison, problem=f"the type is {dtype} where {expected.output_types[name]} is expected")
        return comparison
