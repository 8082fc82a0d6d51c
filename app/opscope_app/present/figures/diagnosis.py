"""What a backend's tensors are judged to be, and why, as markup."""

import htpy as h

from opscope_app.present.figures.links import tensor_link
from opscope_app.present.figures.verdict import chip, definitions, headline
from opscope_engine import Assessment
from opscope_engine.ir.wording import counted


def assessment_banner(assessment: Assessment) -> h.Element:
    if assessment.passed:
        return headline("pass", assessment.summary.replace("Passes", "Your backend passes", 1), assessment.margin)
    cause = (
        assessment.diagnoses[0].message if assessment.diagnoses else "No known cause explains your backend's values."
    )
    where = f" first at {assessment.first_divergence}" if assessment.first_divergence else ""
    return headline("fail", cause, f"Your backend goes wrong{where}: {assessment.summary.removeprefix('Fails: ')}")


def assessment_card(assessment: Assessment, title: str) -> h.Element:
    causes = [h.p[diagnosis.message, h.span(".tag")[diagnosis.kind]] for diagnosis in assessment.diagnoses]
    judged = assessment.comparisons.get(assessment.first_wrong or "") or next(
        iter(assessment.comparisons.values()), None
    )
    tensors = [
        h.p[tensor_link(address), " ", c.problem or f"{c.mismatched:,} of {counted(c.total, 'value')} wrong"]
        for address, c in assessment.comparisons.items()
    ]
    rows: dict[str, h.Node] = {
        "cause": causes[:1] or ("" if assessment.passed else "No known cause."),
        "or": causes[1:],
        "where": assessment.first_divergence and f"{assessment.first_divergence} is the first operator to go wrong.",
        "pattern": " ".join(assessment.pattern),
        "tensors": tensors[:20] if len(tensors) > 1 else None,
        "margin": assessment.margin,
        "rule": judged.rule if judged else None,
    }
    return h.section(".card.assessment")[h.h4[title, " ", chip(assessment.verdict)], definitions(rows)]
