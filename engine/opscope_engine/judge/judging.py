"""The one judge. It picks the rule for each tensor: the suite's, the user's, or an estimate of honest error."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from opscope_engine.execute.runtimes.execution import Difference
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable
from opscope_engine.judge.estimating import Estimator
from opscope_engine.judge.report import Disagreement, Report, Verdict
from opscope_engine.judge.rounding_noise import may_cancel
from opscope_engine.judge.stretch import Stretch
from opscope_engine.opdef.dialect import JudgedTensor
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.tolerance import EXACT, Comparison, Tolerance
from opscope_engine.tape import primitives as p

# With this many operators that round on one path, a graph is a network and no longer a test of a few operators.
_NETWORK_DEPTH = 5
# Through this many sums, honest errors outgrow a rule that was made for a few operators.
_SUMS_IN_A_NETWORK = 3
# A rule that lets a result be off by the first share cannot tell right from wrong. By the second, it is too loose to
# find a faulty layer.
_BLIND, _LOOSE = 0.25, 0.02
# Errors of that size have longer tails, so a single value may be this much farther off. So may all, where errors
# are as large as the result itself.
_CHAOS_MARGIN = 1.5


class Ruling(NamedTuple):
    """The verdict on one tensor, and the comparison that it rests on."""

    verdict: Verdict
    comparison: Comparison
    note: str = ""


class _Standing(NamedTuple):
    """How far the suite's rule holds for a tensor.

    Where it `may_be_too_tight`, the estimate can pass what it fails. Where it lets a result be off by the share
    `too_loose_at`, the estimate decides what it passes.
    """

    applies: bool
    may_be_too_tight: bool = False
    too_loose_at: float | None = None


class Judge:
    """The source of every tolerance, for the report of a graph that was lowered."""

    def __init__(self, report: Report) -> None:
        assert report.lowering
        self.report, self.lowering = report, report.lowering
        self.estimator = Estimator(self.lowering, report.case.judging, self.own_tolerance)

    @cached_property
    def has_own_inputs(self) -> bool:
        """Whether the run had the file's inputs, for which alone its expected values and compliance modes are made."""
        case, given, tensors = self.report.case, self.report.inputs, self.lowering.graph.entry.tensors
        try:
            return (
                case.as_filed
                and not (self.report.synthetic or self.report.has_drawn_inputs)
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

    def tolerance(self, address: str) -> Tolerance:
        """The one tolerance that fits a tensor best."""
        return self._suite_tolerance(address) if self._standing(address).applies else self.estimator.tolerance(address)

    def own_tolerance(self, address: str) -> Tolerance:
        """What the suite allows the tensor's own operator, with no error from earlier ones."""
        return self.lowering.dialect.tolerance(self._subject(address, ()))

    def rule_on(self, address: str, reference: Array, actual: Array, beside: Mapping[str, Array]) -> Ruling:
        """The verdict on values of the tensor's shape, which come `beside` the other given tensors."""
        standing = self._standing(address)
        if (standing.too_loose_at or not standing.applies) and (equal := EXACT.compare(reference, actual)).passed:
            return Ruling(Verdict.PASS, replace(equal, rule="every value equals the reference's, so no rule is needed"))
        if not standing.applies:
            return self._rule_by_estimate(address, reference, actual)
        tolerance = self._suite_tolerance(address).beside(beside)
        by_suite = tolerance.compare(reference, actual)
        if (
            by_suite.passed
            and standing.too_loose_at
            and self._allows(address, tolerance, reference, standing.too_loose_at)
        ):
            ruling = self._rule_by_estimate(address, reference, actual)
            note = f"The suite's rule would pass {address}, but on this data it passes plainly wrong values too."
            return ruling._replace(note=note) if ruling.verdict is Verdict.FAIL else ruling
        if not by_suite.passed and standing.may_be_too_tight:
            ruling = self._rule_by_estimate(address, reference, actual)
            if ruling.verdict is not Verdict.FAIL:
                return ruling._replace(note="The suite's rule is tighter than honest arithmetic can be on this data.")
        return Ruling(Verdict.PASS if by_suite.passed else Verdict.FAIL, by_suite)

    def is_blind(self, address: str, reference: Array) -> bool:
        """Whether a tensor has only an estimate to go by, and that would let plainly wrong values pass."""
        return not self._standing(address).applies and self._allows(address, self.tolerance(address), reference, _BLIND)

    def _rule_by_estimate(self, address: str, reference: Array, actual: Array) -> Ruling:
        estimate = self.estimator.tolerance(address)
        is_blind = self._allows(address, estimate, reference, _BLIND)
        if is_blind:
            estimate = replace(estimate, peak=_CHAOS_MARGIN * estimate.peak)
            if self._allows(address, estimate, reference, share=1):
                estimate = replace(estimate, moved=_CHAOS_MARGIN * estimate.moved)
        comparison = estimate.compare(reference, actual)
        if not comparison.passed:
            return Ruling(Verdict.FAIL, comparison)
        return Ruling(Verdict.UNCHECKED if is_blind else Verdict.PASS, comparison)

    def _allows(self, address: str, tolerance: Tolerance, reference: Array, share: float) -> bool:
        """Whether every value may fall short by a share of its size."""
        quantization = self.lowering.tensors[address].tensor.quantization
        zero = quantization.zero_point if quantization else 0
        comparison = tolerance.compare_to(reference, zero + (1 - share) * (reference.astype(np.float64) - zero))
        return comparison.passed and bool(comparison.error.any())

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

    def _standing(self, address: str) -> _Standing:
        case, is_stored = self.report.case, self.is_stored(address)
        if self.report.user_rule.is_given or (is_stored and self._computing_operators <= 1):
            return _Standing(applies=True)
        stretch, steps = Stretch(self.lowering, [address]), self.lowering.tape.steps
        rounding = self.estimator.noises(stretch)
        has_graph_rule = self.lowering.dialect.has_graph_rule(self._subject(address, stretch.operators))
        rounded = [steps[index] for index in rounding]
        # A rule that goes by the result's size does not allow for cancellation. A test of one operator is there to
        # hold its formula to that rule, so only a sum is excused. In a network, so is any formula that cancels.
        is_excused = may_cancel(rounded) if self.report.is_layer else any(p.is_sum(step.primitive) for step in rounded)
        if all(step.owner is stretch.operators[-1].invocation for step in rounded):
            is_cut_out = not case.as_filed or case.expected.is_computed
            if is_stored or not is_excused:
                # An absolute bound passes anything where a layer's values are all small.
                is_float = self.lowering.tensors[address].value.dtype.is_float
                return _Standing(applies=True, too_loose_at=_BLIND if is_cut_out and is_float else None)
            # A rule that goes by the terms' sizes may allow anything in a narrow type.
            return _Standing(True, may_be_too_tight=has_graph_rule, too_loose_at=_LOOSE if is_cut_out else None)
        if stretch.depth(rounding) >= _NETWORK_DEPTH:
            sums = (index for index in rounding if p.is_sum(steps[index].primitive))
            has_many_sums = stretch.depth(sums) >= _SUMS_IN_A_NETWORK
            return _Standing(has_graph_rule and is_stored, may_be_too_tight=has_many_sums, too_loose_at=_BLIND)
        if is_stored:
            return _Standing(has_graph_rule)
        is_excused = is_excused or stretch.depth(rounding) > 1
        return _Standing(has_graph_rule, may_be_too_tight=is_excused, too_loose_at=_LOOSE)

    @cached_property
    def _computing_operators(self) -> int:
        return sum(bool(operator.arguments) for operator in self.lowering.operators)

    def disagreements(self, differences: list[Difference]) -> Iterator[Disagreement]:
        """The differences between the engines that go past the tolerance."""
        addresses = {each.value.index: address for address, each in self.lowering.tensors.items() if each.producer}
        for difference in differences:
            address = addresses.get(difference.step)
            tolerance = EXACT if address is None or difference.must_be_exact else self.own_tolerance(address)
            comparison = tolerance.compare_to(difference.from_numpy, difference.from_onnxruntime)
            if not comparison.passed:
                yield Disagreement(difference.owner, address or "an inner step", comparison)
