"""What a backend's tensors are judged to be, and why, as markup."""

import htpy as h

from opscope_app.present.figures.verdict import chip, definitions, headline
from opscope_engine import Assessment


def assessment_banner(assessment: Assessment) -> h.Element:
    if assessment.passed:
        return headline("pass", assessment.summary.replace("Passes", "Your backend passes", 1), assessment.margin)
    if assessment.first_wrong is None:
        return headline(assessment.verdict, assessment.summary, "This is the verdict on your backend.")
    cause = (
        assessment.diagnoses[0].message if assessment.diagnoses else "No known cause explains your backend's values."
    )
    where = f" first at {assessment.first_divergence}" if assessment.first_divergence else ""
    return headline("fail", cause, f"Your backend goes wrong{where}: {assessment.summary.removeprefix('Fails: ')}")


def assessment_card(assessment: Assessment, title: str) -> h.Element:
    causes = [h.p[diagnosis.message, h.span(".tag")[diagnosis.kind]] for diagnosis in assessment.diagnoses]
    rows: dict[str, h.Node] = {
        "cause": causes[:1] or ("No known cause." if assessment.first_wrong else ""),
        "or": causes[1:],
        "where": assessment.where,
        "pattern": " ".join(assessment.pattern),
        "tensors": [h.p[line] for line in assessment.tensor_lines],
        "margin": assessment.margin,
        "rule": assessment.rule,
        "note": [h.p[note] for note in assessment.notes],
    }
    return h.section(".card.assessment")[h.h4[title, " ", chip(assessment.verdict)], definitions(rows)]
