"""Changes of an operator's lists, and of the blocks that it calls."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from opscope_engine.ir.block_scaling import without_scales
from opscope_engine.ir.case import Block, Tensor
from opscope_engine.ir.dtypes import BOOL
from opscope_engine.ir.edits import Edit, SetInputs, SetOutputs, SetShape, SetType
from opscope_engine.transform.repair.fault import Change, Fault

# Tensors of a block, by their names.
Row = tuple[Block, Sequence[str]]


def list_changes(fault: Fault) -> Iterator[Change]:
    """Takes out the names that the block does not declare, and puts in the tensors that it leaves loose."""
    block, _ = without_scales(fault.block)
    node = block.nodes[fault.site.position]
    used = {*block.outputs, *(name for each in block.nodes for name in each.operands)}
    made = dict.fromkeys((*block.inputs, *(name for each in block.nodes for name in each.outputs)))
    unused = [name for name in block.tensors if name in made and name not in used and name not in node.outputs]
    unmade = [name for name, tensor in block.tensors.items() if name not in made and tensor.data is None]
    for kind, names, loose in ((SetInputs, node.inputs, unused), (SetOutputs, node.outputs, unmade)):
        declared = tuple(name for name in names if name in block.tensors)
        lists = [declared, (*declared, *loose)]
        if fault.operator is None:
            lists += [
                (*declared[:at], name, *declared[at:]) for name in loose[:4] for at in range(len(declared), -1, -1)
            ]
            if fault.finding.tensors == names and not loose:
                lists += [declared[:-1], (*declared, *declared[-1:])]
        yield from ((kind(*fault.site, each),) for each in lists if each != names)


def call_changes(fault: Fault) -> Iterator[Change]:
    """Makes one list of tensors like another of its length, or makes a condition one BOOL."""
    blocks, node = fault.case.graph.blocks, fault.case.graph.node(fault.site)
    called = [blocks[name] for name in node.subgraphs if name in blocks]
    if not called:
        return
    passed = node.inputs[len(node.inputs) - len(called[0].inputs) :]
    rows: list[Row] = [(fault.block, passed), (fault.block, node.outputs)]
    rows += [(block, names) for block in called for names in (block.inputs, block.outputs)]
    for first, second in combinations(rows, 2):
        if len(first[1]) == len(second[1]):
            yield _alike(second, first)
            yield _alike(first, second)
    for block, names in (
        (fault.block, node.inputs[:1] if passed != node.inputs else ()),
        (called[0], called[0].outputs),
    ):
        for condition in _tensors((block, names)) if len(names) == 1 else ():
            if condition.dtype is not BOOL:
                yield (SetType(block.name, condition.name, "BOOL"),)
            if condition.shape != ():
                yield (SetShape(block.name, condition.name, ()),)


def _tensors(row: Row) -> list[Tensor]:
    block, names = row
    return [block.tensors[name] for name in names if name in block.tensors]


def _alike(row: Row, models: Row) -> Change:
    edits = list[Edit]()
    for tensor, model in zip(_tensors(row), _tensors(models), strict=False):
        if tensor.type_name != model.type_name and model.type_name:
            edits.append(SetType(row[0].name, tensor.name, model.type_name))
        if tensor.shape != model.shape and model.shape is not None:
            edits.append(SetShape(row[0].name, tensor.name, model.shape))
    return tuple(edits)
