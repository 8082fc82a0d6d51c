"""What might remove a finding."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects import dialect_named
from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.case import Case, Site
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.edits import Redraw
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.findings import Finding
from opscope_engine.transform.repair.attributes import attribute_changes
from opscope_engine.transform.repair.element_types import type_changes
from opscope_engine.transform.repair.fault import Change, Fault
from opscope_engine.transform.repair.shapes import shape_changes
from opscope_engine.transform.repair.wiring import call_changes, list_changes

_MOST_SITES = 3


def for_findings(case: Case, lowering: Lowering) -> Iterator[Change]:
    """For the root cause at each of the first few operators. The likelier changes come first."""
    first: dict[Site, Finding] = {}
    for finding in lowering.findings:
        if finding.site:
            first.setdefault(finding.site, finding)
    for site, finding in list(first.items())[:_MOST_SITES]:
        fault = Fault(case, finding, site, lowering.operator_at.get(site))
        yield finding.fix
        yield from list_changes(fault)
        yield from call_changes(fault)
        if fault.operator and not case.graph.node(site).subgraphs:
            if retypings := list(type_changes(fault, fault.operator)):
                yield from retypings
            else:
                yield from attribute_changes(fault, fault.operator)
                yield from shape_changes(fault, fault.operator)
    if not lowering.findings:
        yield _misfits(case)


def for_requirement(case: Case, findings: Sequence[Finding]) -> Iterator[Change]:
    """Other values for the operands of an operator whose result is unpredictable."""
    entry, shape_types = case.graph.entry, dialect_named(case.graph.dialect).shape_types
    for site in [finding.site for finding in findings if finding.site]:
        operands = case.graph.node(site).operands if site.block == entry.name else entry.inputs
        given = [
            name for name in dict.fromkeys(operands) if name in case.inputs or entry.tensors[name].data is not None
        ]
        edits = tuple(Redraw(entry.name, name) for name in given if entry.tensors[name].type_name not in shape_types)
        yield from ((edit,) for edit in edits)


def _misfits(case: Case) -> Change:
    """Other values for the tensors whose data is missing or does not fit their declaration."""
    entry, names = case.graph.entry, []
    for name, tensor in entry.tensors.items():
        try:
            if (data := case.inputs.get(name, tensor.data)) is not None:
                fit_data(data, tensor)
        except Unreadable:
            names.append(name)
    return tuple(Redraw(entry.name, name) for name in names)
