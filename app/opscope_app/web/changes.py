"""The what-if edits in force, and the ways to add to them and to go back. They live in the URL."""

from collections.abc import Sequence

import htpy as h

from opscope_app.present.figures.links import going
from opscope_app.web import browser
from opscope_app.web.study import Study
from opscope_engine.ir.edits import Edit
from opscope_engine.ir.findings import Finding
from opscope_engine.transform.editing import encode_edits


def applying(edits: Sequence[Edit], text: str, **others: object) -> h.Element:
    """A link to the file's case with just these edits."""
    return h.span(".link", going(edits=encode_edits(edits) if edits else None, **others))[text]


def fix_link(study: Study, finding: Finding) -> h.Node:
    edits = finding.fix
    return bool(edits) and applying((*study.edits, *edits), "Apply")


def changes_bar(study: Study) -> None:
    if edits := study.edits:
        browser.show(
            h.div(".changes")[
                h.b["What if you"],
                h.span[[h.span(".tag")[str(edit)] for edit in edits]],
                len(edits) > 1 and applying(edits[:-1], "Undo the last"),
                applying((), "Back to the file"),
            ]
        )
