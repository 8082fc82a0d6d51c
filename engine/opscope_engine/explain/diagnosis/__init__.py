"""Says which mistake would have produced a backend's wrong tensors."""

from collections.abc import Mapping
from typing import NamedTuple

from opscope_engine.explain.diagnosis.budget import WORK
from opscope_engine.explain.diagnosis.evidence import gather_evidence
from opscope_engine.explain.diagnosis.fits.accuracy import lost_accuracy
from opscope_engine.explain.diagnosis.matches import best_of, diagnoses_from, with_rivals
from opscope_engine.explain.diagnosis.pattern import pattern_of
from opscope_engine.explain.diagnosis.search import Search
from opscope_engine.judge.assessment import Diagnosis
from opscope_engine.judge.given import judgeable
from opscope_engine.judge.report import Report
from opscope_engine.opdef.tolerance import Comparison

AMBIGUOUS = "This test cannot tell these causes apart: they give the same values."
_MOST_POSSIBLE = 24


class Explanation(NamedTuple):
    """`diagnoses` has the best first. `possible` has all that give the values, however slight the evidence."""

    diagnoses: tuple[Diagnosis, ...]
    pattern: tuple[str, ...]
    possible: tuple[Diagnosis, ...] = ()


def explain_failure(report: Report, comparisons: Mapping[str, Comparison], *, diagnose: bool) -> Explanation:
    """Of the first wrong tensor. `comparisons` is in graph order."""
    evidence, graph = gather_evidence(report, comparisons), report.case.graph
    address = next(address for address, comparison in comparisons.items() if not comparison.passed)
    pattern = list(pattern_of(evidence[address]))
    if len(comparisons) > 1 or len(graph.entry.outputs) > 1:
        pattern = [f"In {address}, {sentence[0].lower()}{sentence[1:]}" for sentence in pattern]
    if not (diagnose and judgeable(report).tensors[address].producer):
        return Explanation((), tuple(pattern))
    search = Search(report, evidence)
    matches = search.run()
    best = best_of(matches)
    diagnoses = with_rivals(diagnoses_from(best, graph, evidence), best) or lost_accuracy(
        search.first, search.fitting.curve_input()
    )
    if len(diagnoses) > 1:
        pattern.append(AMBIGUOUS)
    if not (search.is_complete or diagnoses):
        pattern.append(f"Not every mistake was tried, to stay within {WORK}.")
    return Explanation(diagnoses, tuple(pattern), diagnoses_from(matches[:_MOST_POSSIBLE], graph, evidence))
