"""Says which mistake would have produced a backend's wrong tensors."""

from collections.abc import Collection, Mapping

from opscope_engine.explain.diagnosis.budget import WORK
from opscope_engine.explain.diagnosis.evidence import gather_evidence
from opscope_engine.explain.diagnosis.fits.accuracy import lost_accuracy
from opscope_engine.explain.diagnosis.matches import diagnoses_from
from opscope_engine.explain.diagnosis.pattern import pattern_of
from opscope_engine.explain.diagnosis.search import Search
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.judge.given import judgeable
from opscope_engine.judge.report import Report
from opscope_engine.opdef.tolerance import Comparison

AMBIGUOUS = "This test cannot tell these causes apart: they give the same values."


def explain_failure(
    report: Report, comparisons: Mapping[str, Comparison], *, diagnose: bool, favourites: Collection[str] = ()
) -> tuple[tuple[Diagnosis, ...], tuple[str, ...]]:
    """The diagnoses, best first, and sentences on the pattern of the errors. `comparisons` is in graph order.

    `favourites` are causes that other cases of the suite have, and that so need less evidence here.
    """
    evidence = gather_evidence(report, comparisons)
    address = next(address for address, comparison in comparisons.items() if not comparison.passed)
    pattern = list(pattern_of(evidence[address]))
    if len(comparisons) > 1 or len(report.case.graph.entry.outputs) > 1:
        pattern = [f"In {address}, {sentence[0].lower()}{sentence[1:]}" for sentence in pattern]
    if not (diagnose and judgeable(report).tensors[address].producer):
        return (), tuple(pattern)
    search = Search(report, evidence, favourites)
    matches = search.run()
    diagnoses = diagnoses_from(matches, report.case.graph, search.evidence) or tuple(lost_accuracy(search.first))
    if len(diagnoses) > 1:
        pattern.append(AMBIGUOUS)
    if not (search.is_complete or diagnoses):
        pattern.append(f"Not every mistake was tried, to stay within {WORK}.")
    return diagnoses, tuple(pattern)
