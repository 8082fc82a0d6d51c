"""Passes that take operators out. What those computed becomes inputs, with the values that opscope gives it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from opscope_engine.execute.cut import cut
from opscope_engine.ir.block_scaling import scale_names, without_scale_names
from opscope_engine.ir.case import Node
from opscope_engine.judge.layers import cut_case
from opscope_engine.transform.editing.tensors import with_block
from opscope_engine.transform.shrink.rewriting import without_unused
from opscope_engine.transform.shrink.shrinker import Shrinker
from opscope_engine.transform.shrink.specimen import Specimen

_MOST_CALLS = 8


def cut_operators(shrinker: Shrinker) -> None:
    before = None
    while shrinker.best is not before and shrinker.best.size.operators > 1:
        before = shrinker.best
        keep_the_suspect(shrinker)
        drop_runs_of_operators(shrinker)
        enter_a_call(shrinker)
    shrinker.consider(Specimen.of(without_unused(shrinker.best.case)), "drop the tensors that nothing uses")


def with_every_result(specimen: Specimen) -> Specimen | None:
    """The same graph with each operator's results among its outputs, so that one run shows which layer is wrong."""
    block = specimen.block
    results = [name for node in _operators(specimen) for name in node.outputs if name in block.tensors]
    types = specimen.lowering.dialect.shape_types
    results = [x for x in results if not block.tensors[x].is_variable and block.tensors[x].type_name not in types]
    names = without_scale_names(block, list(dict.fromkeys((*block.outputs, *results))))
    outputs = (*names, *scale_names(block, names))
    if specimen.is_invalid or len(outputs) == len(block.outputs):
        return None
    return Specimen.of(with_block(specimen.case, replace(block, outputs=outputs)))


def keep_the_suspect(shrinker: Shrinker) -> None:
    """The operator that breaks a rule, or the one whose result is wrong once every result is shown."""
    best, failure = shrinker.best, shrinker.failure
    if site := next((finding.site for finding in best.report.findings), None):
        suspects = [best.case.graph.node(site)] if site.block == best.block.name else []
    else:
        exposed = with_every_result(best) if failure.tensor else None
        failure = (exposed and shrinker.predicate(exposed)) or failure
        suspects = [node for node in _operators(best) if failure.tensor in node.outputs]
    if suspects:
        shrinker.consider(_part(best, suspects), f"keep only {suspects[0].op}")


def drop_runs_of_operators(shrinker: Shrinker) -> None:
    """Halves, then quarters and so on, down to single operators."""
    length = len(_operators(shrinker.best)) // 2
    while length:
        nodes = _operators(shrinker.best)
        for end in range(len(nodes), 0, -length) if len(nodes) > 1 else ():
            kept = [*nodes[: max(end - length, 0)], *nodes[end:]]
            change = f"keep only {kept[0].op}" if len(kept) == 1 else f"keep {len(kept)} of {len(nodes)} operators"
            if shrinker.consider(_part(shrinker.best, kept), change):
                length = min(length, len(kept) // 2)
                break
        else:
            length //= 2


def enter_a_call(shrinker: Shrinker) -> None:
    """A branch, or one iteration of a loop, becomes the whole graph."""
    best = shrinker.best
    calls = list({x.scope: x.block for x in best.lowering.tensors.values() if x.scope}.items())
    for scope, name in dict.fromkeys((*calls[:_MOST_CALLS], *calls[-_MOST_CALLS:])):
        outputs = [scope + output for output in best.case.graph.blocks[name].outputs]
        if shrinker.consider(_cut(best, outputs, ()), f"keep only the block {name}"):
            return


def _operators(specimen: Specimen) -> list[Node]:
    return [node for node in specimen.block.nodes if node.operands or node.subgraphs]


def _part(specimen: Specimen, nodes: Sequence[Node]) -> Specimen | None:
    made = dict.fromkeys(name for node in nodes for name in node.outputs)
    taken = {name for node in nodes for name in node.operands}
    outputs = [name for name in made if name not in taken or name in specimen.block.outputs]
    shapes = {x.name for x in specimen.block.tensors.values() if x.type_name in specimen.lowering.dialect.shape_types}
    return _cut(specimen, outputs, specimen.lowering.tensors.keys() - made.keys() - shapes)


def _cut(specimen: Specimen, outputs: Sequence[str], given: Collection[str]) -> Specimen | None:
    if not outputs or any(address not in specimen.lowering.tensors for address in outputs):
        return None
    declared = specimen.block.tensors
    if any(name not in declared for node in specimen.block.nodes for name in (*node.operands, *node.outputs)):
        return None
    part = cut(specimen.lowering, outputs, given)
    return Specimen.of(cut_case(specimen.report, part, part.inputs(specimen.report.values)))
