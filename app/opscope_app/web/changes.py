"""The what-if edits in force, and the ways to add to them and to go back. They live in the URL."""

from collections.abc import Sequence

import htpy as h

from opscope_app.present.figures.links import link_attributes
from opscope_app.web import browser
from opscope_app.web.study import Study
from opscope_engine.ir.edits import Edit
from opscope_engine.ir.findings import Finding
from opscope_engine.transform.editing import encode_edits


def edits_link(edits: Sequence[Edit], text: str, **others: object) -> h.Element:
    """A link to the file's case with just these edits."""
    return h.span(".link", link_attributes(edits=encode_edits(edits) if edits else None, **others))[text]


def fix_link(study: Study, finding: Finding) -> h.Node:
    edits = finding.fix
    return bool(edits) and edits_link((*study.edits, *edits), "Apply")


def changes_bar(study: Study) -> None:
    if edits := study.edits:
        browser.show(
            h.div(".changes")[
                h.b["What if you"],
                h.span[[h.span(".tag")[str(edit)] for edit in edits]],
                len(edits) > 1 and edits_link(edits[:-1], "Undo the last"),
                edits_link((), "Back to the file"),
            ]
        )
