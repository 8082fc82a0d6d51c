"""A finding in its surroundings, from which changes are proposed."""

from dataclasses import dataclass

from opscope_engine.case import Block, Case, Site
from opscope_engine.editing import Edit
from opscope_engine.findings import Finding
from opscope_engine.operator import Operator

# Edits that only make sense together. A change need not be right: the search checks what comes of it.
Change = tuple[Edit, ...]


@dataclass(frozen=True)
class Fault:
    """`operator` is None where the node's lists or attributes do not fit its signature."""

    case: Case
    finding: Finding
    site: Site
    operator: Operator | None

    @property
    def block(self) -> Block:
        return self.case.graph.blocks[self.site.block]
