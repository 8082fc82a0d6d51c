"""A finding in its surroundings, from which changes are proposed."""

from dataclasses import dataclass

from opscope_engine.ir.case import Block, Case, Site
from opscope_engine.ir.edits import Edit
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Operator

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
