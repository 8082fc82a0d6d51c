"""What a backend's tensors are judged to be, and why, as markup."""

import re
from collections.abc import Sequence

import htpy as h

from opscope_app.present.figures.layers import Naming
from opscope_app.present.figures.verdict import chip, definitions, headline
from opscope_engine import Assessment
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.report import Verdict

YOUR_BACKEND = "your backend"

_MOST_NAMED = 3
_MOST_NOTES = 8
# What the engine's sentences say of the command line.
_FLAGS = re.compile(r" \(--[^)]*\)|, which --json lists")


def assessment_banner(assessment: Assessment, named: Naming = str, subject: str = "") -> h.Element:
    """`subject` says what was judged."""
    summary, wrong = assessment.summary.partition(": ")[2], assessment.wrong_layers
    if assessment.verdict is Verdict.PASS:
        sentence, facts = f"Your backend passes: {summary}", assessment.margin
    elif assessment.verdict is not Verdict.FAIL:
        sentence, _, facts = assessment.summary.partition(". ")
        sentence = f"{sentence.removesuffix('.')}."
    elif len(wrong) > 1 and len({layer.part for layer in wrong}) > 1:
        names = [f"{layer.tensor} ({layer.op})" for layer in wrong[:_MOST_NAMED]]
        if len(wrong) > _MOST_NAMED:
            names.append(f"{len(wrong) - _MOST_NAMED:,} more")
        share = f"{len(wrong):,} of {counted(len(assessment.layers), 'layer')}"
        sentence, facts = f"Your backend goes wrong in {share}: {listed(names)}.", f"In the first, {summary}"
    elif assessment.diagnoses or assessment.is_diagnosed:
        sentence = assessment.diagnoses[0].message if assessment.diagnoses else "No known cause explains these values."
        where = f" first at {assessment.first_divergence}" if assessment.first_divergence else ""
        facts = f"Your backend goes wrong{where}: {summary}"
    else:
        sentence, facts = f"Your backend fails: {summary}", ""
    sentence, facts = (named(_FLAGS.sub("", text)) for text in (sentence, facts))
    return headline(assessment.verdict, sentence, " \u00b7 ".join(filter(None, (subject, facts))), YOUR_BACKEND)


def assessment_card(assessment: Assessment, title: str, named: Naming = str, notes: Sequence[str] = ()) -> h.Element:
    def lines(*texts: str) -> list[h.Element]:
        return [h.p[named(_FLAGS.sub("", text))] for text in texts if text]

    causes = [h.p[named(each.message), h.span(".tag")[each.kind]] for each in assessment.diagnoses]
    if not causes and assessment.is_diagnosed:
        causes = lines("No known cause.")
    rows: dict[str, h.Node] = {
        "cause": causes[:1],
        "or": causes[1:],
        "where": lines(assessment.where),
        "pattern": lines(" ".join(assessment.pattern)),
        "tensors": lines(*assessment.tensor_lines),
        "not given": lines(listed(assessment.missing_outputs)),
        "margin": lines(assessment.margin),
        "rule": lines(assessment.rule),
        "files": lines(*notes[:_MOST_NOTES]),
        "note": lines(*assessment.notes[:_MOST_NOTES]),
    }
    return h.section(".card.assessment")[h.h4[title, " ", chip(assessment.verdict)], definitions(rows)]
