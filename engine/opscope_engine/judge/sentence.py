"""The verdict, in one plain sentence."""

import numpy as np

from opscope_engine.ir.case import Outcome
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.judge.report import Report, Verdict
from opscope_engine.opdef.tolerance import Comparison


def verdict_sentence(report: Report) -> str:
    if report.outcome is Outcome.UNREADABLE:
        return f"Cannot be read: {report.message}"
    if report.outcome is Outcome.UNSUPPORTED:
        return f"Cannot be run: {report.message}"
    return _accepted(report) if report.outcome is Outcome.VALID else _refused(report)


def mismatch_sentence(name: str, comparison: Comparison, reference: str = "expected") -> str:
    if comparison.problem:
        return f"in {name}, {comparison.problem}"
    index = comparison.first_mismatch
    actual, right = comparison.actual[index], comparison.reference[index]
    actual, right = _in_full(actual), _in_full(right)
    fault = f"is {actual!s} where {right!s} is {reference}"
    if actual == right:  # the tolerance is measured from a more precise value
        fault = f"is {actual!s}, as {reference}, but that is too far from the exact result"
    return (
        f"{comparison.mismatched:,} of {counted(comparison.total, 'value')} of {name} "
        f"{'is' if comparison.mismatched == 1 else 'are'} out of tolerance; "
        f"{name}{bracketed(index)} {fault}"
    )


def _in_full(value: np.generic) -> np.generic:
    """A float16's own shortest digits round it, 100.875 to 100.9."""
    return np.float32(value) if isinstance(value, np.float16) else value


def _refused(report: Report) -> str:
    expected, finding = report.case.expected, report.findings[0]
    lead = "Rejected" if report.outcome is Outcome.ERROR else "Unpredictable"
    if report.synthetic and report.outcome is Outcome.UNPREDICTABLE:
        lead += " on synthetic inputs"
    if report.verdict is Verdict.PASS:
        lead += ", as this test expects"
    elif report.verdict is Verdict.FAIL and expected.rule:
        lead += f", but not for {expected.rule}, which this test expects"
    elif report.verdict is Verdict.FAIL:
        lead += f", but this test expects {_expected(report)}"
    return f"{lead}: {finding.message}"


def _accepted(report: Report) -> str:
    if report.case.expected.outcome not in (None, Outcome.VALID):
        return f"Runs, but this test expects {_expected(report)}"
    for name, comparison in report.comparisons.items():
        if not comparison.passed:
            return f"Fails: {mismatch_sentence(name, comparison)}"
    if report.verdict is Verdict.PASS and report.comparisons:
        total = sum(comparison.total for comparison in report.comparisons.values())
        few = {0: "the empty result matches", 1: "the computed value matches"}
        matches = few.get(total, f"all {total:,} computed values match")
        return f"Passes: {matches} what this test expects"
    if report.verdict is Verdict.PASS:
        return "Passes: it runs, and this test asks for no more"
    if report.comparisons:
        return "Runs, but rounding can move its result so far that no rule tells right values from wrong ones"
    if report.synthetic:
        return "Runs on synthetic inputs, so there are no expected values to check against"
    if report.case.expected.is_computed:
        return "Runs, and its expected values are opscope's own, so they check nothing here"
    if report.case.expected.is_outdated:
        return "Runs with your changes, to which the file's expected values do not apply"
    if report.case.expected.outputs:
        return "Runs on your inputs, to which the file's expected values do not apply"
    return "Runs, and the file has no expected values to check against"


def _expected(report: Report) -> str:
    expected = report.case.expected
    if expected.outcome is Outcome.ERROR:
        return f"it to be rejected for {expected.rule}" if expected.rule else "it to be rejected"
    return "an unpredictable result" if expected.outcome is Outcome.UNPREDICTABLE else "it to run"
