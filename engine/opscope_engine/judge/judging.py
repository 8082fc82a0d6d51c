"""The one judge. It picks each tensor's tolerance, and gives the verdict on what the file expects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from opscope_engine.execute.lowering import Lowering
from opscope_engine.execute.runtimes.execution import Difference
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable
from opscope_engine.judge import rounding_noise
from opscope_engine.judge.honest_error import HonestError, Noise, simulate
from opscope_engine.judge.report import Disagreement, Report, Verdict
from opscope_engine.judge.stretch import Stretch
from opscope_engine.opdef.dialect import JudgedTensor
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.tolerance import EXACT, Comparison, Tolerance

# With this many operators that round on one path, a graph is a network and no longer a test of a few operators.
NETWORK_DEPTH = 5
# A rule that a result of this share of the right size would meet cannot tell right from wrong.
_PLAINLY_WRONG_SIZE = 0.75

_moved: WeakKeyDictionary[Lowering, dict[str, Array]] = WeakKeyDictionary()


class Ruling(NamedTuple):
    """The verdict on one tensor, and the comparison that it rests on."""

    verdict: Verdict
    comparison: Comparison
    note: str = ""


class _Rules(NamedTuple):
    """Whether the suite's rule is asked first, and whether the estimate of honest error may then overrule it."""

    suite: bool
    estimate: bool


class Judge:
    """The source of every tolerance, for the report of a graph that was lowered."""

    def __init__(self, report: Report) -> None:
        assert report.lowering
        self.report, self.lowering = report, report.lowering

    @cached_property
    def has_own_inputs(self) -> bool:
        """Whether the run had the file's inputs, for which alone its expected values and compliance modes are made."""
        case, given, tensors = self.report.case, self.report.inputs, self.lowering.graph.entry.tensors
        try:
            return (
                case.as_filed
                and not self.report.synthetic
                and all(
                    given[name] is own
                    or np.array_equal(
                        fit_data(own, tensors[name]), fit_data(given[name], tensors[name]), equal_nan=True
                    )
                    for name, own in case.inputs.items()
                )
            )
        except Unreadable:
            return False

    def is_stored(self, address: str) -> bool:
        """Whether the file holds its suite's values of a tensor for this run."""
        expected = self.report.case.expected
        return address in expected.outputs and not expected.is_computed and self.has_own_inputs

    def tolerance(self, address: str, *, alone: bool = False) -> Tolerance:
        """With `alone`, the tensor is allowed its own operator's error and none from earlier ones."""
        if alone:
            return self.lowering.dialect.tolerance(self._subject(address, ()))
        return self._suite_tolerance(address) if self._rules(address).suite else self._estimate(address)

    def rule_on(self, address: str, reference: Array, actual: Array) -> Ruling:
        """The verdict on values of the tensor's shape."""
        rules, by_suite = self._rules(address), None
        if rules.suite:
            tolerance = self._suite_tolerance(address)
            by_suite = tolerance.compare(reference, actual)
            if not rules.estimate or (by_suite.passed and not self._is_blind_network(address, tolerance, reference)):
                return Ruling(Verdict.PASS if by_suite.passed else Verdict.FAIL, by_suite)
        if by_suite is None and (equal := EXACT.compare(reference, actual)).passed:
            return Ruling(Verdict.PASS, replace(equal, rule="every value equals the reference's, so no rule is needed"))
        estimate = self._estimate(address)
        comparison = estimate.compare(reference, actual)
        if not comparison.passed:
            return Ruling(Verdict.FAIL, by_suite if by_suite and not by_suite.passed else comparison)
        if comparison.error.any() and self._is_blind(address, estimate, reference):
            return Ruling(Verdict.UNCHECKED, comparison)
        if by_suite is None or by_suite.passed:
            return Ruling(Verdict.PASS, comparison)
        note = (
            f"{address} is beyond the suite's rule ({by_suite.rule}), which honest arithmetic can break on this data."
        )
        return Ruling(Verdict.PASS, comparison, note)

    def _subject(self, address: str, earlier: Sequence[Operator]) -> JudgedTensor:
        tensor, value, _, _, producer = self.lowering.tensors[address]
        return JudgedTensor(
            address,
            tensor,
            value.dtype,
            [*(operator for operator in earlier if operator is not producer), producer] if producer else [],
            self.lowering.graph,
            self.report.case.judging,
            self.lowering.tensors,
            self.has_own_inputs,
        )

    def _suite_tolerance(self, address: str) -> Tolerance:
        if self.report.user_rule.is_given:
            return self.report.user_rule.tolerance(self.lowering.tensors[address].value.dtype)
        earlier = self.lowering.operators if self.report.case.as_filed else Stretch(self.lowering, [address]).operators
        return self.lowering.dialect.tolerance(self._subject(address, earlier))

    def _rules(self, address: str) -> _Rules:
        is_stored = self.is_stored(address)
        if self.report.user_rule.is_given or (is_stored and self._computing_operators <= 1):
            return _Rules(suite=True, estimate=False)
        stretch, steps = Stretch(self.lowering, [address]), self.lowering.tape.steps
        noisy = self._noises(stretch)
        has_graph_rule = self.lowering.dialect.has_graph_rule(self._subject(address, stretch.operators))
        if all(steps[index].owner is stretch.operators[-1].invocation for index in noisy):
            # A rule that goes by the result's size alone does not allow for the cancellation in a sum.
            may_cancel = any(rounding_noise.is_sum(steps[index]) for index in noisy)
            return _Rules(suite=True, estimate=has_graph_rule and may_cancel and not is_stored)
        is_network = stretch.depth(noisy) >= NETWORK_DEPTH
        return _Rules(suite=has_graph_rule and (is_stored or not is_network), estimate=is_network or not is_stored)

    @cached_property
    def _computing_operators(self) -> int:
        return sum(bool(operator.arguments) for operator in self.lowering.operators)

    def _noises(self, stretch: Stretch) -> dict[int, Noise]:
        """The steps at which a right backend may differ from opscope."""
        tape, noises = self.lowering.tape, dict[int, Noise]()
        operators = {operator.invocation: operator for operator in stretch.operators}
        for index in stretch.steps:
            step = tape.steps[index]
            if step.owner is None or (operator := operators.get(step.owner)) is None:
                continue
            results = [step.owner.scope + name for name in operator.node.outputs]
            if rounding_noise.rounds_float(step):
                ports = [self.lowering.tensors[results[0]].value.dtype, *(x.dtype for x in operator.arguments)]
                dtype = self.lowering.dialect.precision(
                    self.report.case.judging, rounding_noise.working_type(step, ports)
                )
                noises[index] = partial(rounding_noise.float_noise, tape, step, dtype)
            elif rounding_noise.rounds_to_integer(step):
                for result in filter(self._may_be_off_by_one, results):
                    noises[self.lowering.tensors[result].value.index] = _off_by_one
        return noises

    def _may_be_off_by_one(self, address: str) -> bool:
        value = self.lowering.tensors[address].value
        if not value.dtype.is_integer:
            return False
        zeros = np.broadcast_to(np.int8(0), value.shape)
        return bool(np.any(self.tolerance(address, alone=True).compare_to(zeros, zeros).allowed >= 0.5))

    def _estimate(self, address: str) -> HonestError:
        """The outputs share their operators, so one simulation serves them all."""
        moved, outputs = _moved.setdefault(self.lowering, {}), self.lowering.graph.entry.outputs
        if address not in moved:
            stretch = Stretch(self.lowering, outputs if address in outputs else [address])
            moved |= simulate(stretch, self._noises(stretch), self._right)
        operators = len(Stretch(self.lowering, [address]).operators)
        return HonestError(moved[address], self.lowering.tensors[address].value.dtype, operators)

    def _right(self, address: str) -> Array:
        return self.lowering.tape.evaluate(self.lowering.tensors[address].value)

    def _is_blind(self, address: str, tolerance: Tolerance, reference: Array) -> bool:
        quantization = self.lowering.tensors[address].tensor.quantization
        zero = quantization.zero_point if quantization else 0
        shrunk = zero + _PLAINLY_WRONG_SIZE * (reference.astype(np.float64) - zero)
        comparison = tolerance.compare_to(reference, shrunk)
        return comparison.passed and bool(comparison.error.any())

    def _is_blind_network(self, address: str, tolerance: Tolerance, reference: Array) -> bool:
        """A rule that adds up each operator's worst case may come to allow anything."""
        stretch = Stretch(self.lowering, [address])
        return stretch.depth(self._noises(stretch)) >= NETWORK_DEPTH and self._is_blind(address, tolerance, reference)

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
        if (
            report.outcome in (Outcome.UNSUPPORTED, Outcome.UNREADABLE)
            or expected.outcome is None
            or expected.is_computed
        ):
            return report
        if report.outcome is not expected.outcome:
            # Whether a REQUIRE holds depends on the values, so other inputs than the file's prove nothing.
            is_conclusive = self.has_own_inputs or Outcome.ERROR in (report.outcome, expected.outcome)
            return replace(report, verdict=Verdict.FAIL) if is_conclusive else report
        if report.outcome is not Outcome.VALID:
            is_named = expected.rule is None or any(finding.rule == expected.rule for finding in report.findings)
            return replace(report, verdict=Verdict.PASS if is_named else Verdict.FAIL)
        if not self.has_own_inputs or not (expected.outputs or expected.ignored):
            return report
        comparisons = {name: self._compare_expected(name) for name in expected.outputs if name not in expected.ignored}
        has_passed = all(comparison.passed for comparison in comparisons.values())
        is_blind = has_passed and any(self._is_unchecked(name, each) for name, each in comparisons.items())
        verdict = Verdict.UNCHECKED if is_blind else Verdict.PASS if has_passed else Verdict.FAIL
        return replace(report, verdict=verdict, comparisons=comparisons)

    def _is_unchecked(self, name: str, comparison: Comparison) -> bool:
        if self._rules(name).suite or not comparison.error.any():
            return False
        return self._is_blind(name, self._estimate(name), comparison.reference)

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


def _off_by_one(operands: Sequence[Array], result: Array) -> Array:
    """The lowest and highest values are taken to be clamped, and so to stay."""
    return np.where((result.min() < result) & (result < result.max()), rounding_noise.OFF_BY_ONE, 0)
