"""A block from its declarations and operators."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from opscope_engine.ir.block_scaling import BLOCK_SIZE, is_block_scaled, with_scales
from opscope_engine.ir.case import Block, Node, Tensor
from opscope_engine.ir.versions import Version
from opscope_engine.opdef.dialect import Dialect


def make_block(
    dialect: Dialect,
    version: Version,
    name: str,
    tensors: Iterable[Tensor],
    nodes: Sequence[Node],
    inputs: Sequence[str],
) -> Block:
    """Its outputs are those of the last node. Constants get the nodes that hold them, where the dialect has such.

    A block-scaled constant has the scale 1 throughout.
    """
    produced = {output for node in nodes for output in node.outputs}
    declared, constants = {}, []
    for tensor in tensors:
        data = None if tensor.name in inputs else tensor.data
        declared[tensor.name] = replace(tensor, dtype=dialect.dtype_named(tensor.type_name or ""), data=data)
        is_constant = data is not None and not tensor.is_variable and tensor.name not in produced
        if is_constant and (op := dialect.constant_operator(tensor.type_name or "", version)):
            constants.append(Node(op, (), (tensor.name,)))
    sizes = {x.name: x.data.size for x in declared.values() if is_block_scaled(x.type_name) and x.data is not None}
    scales = {scaled: np.ones(-(-size // BLOCK_SIZE), np.float32) for scaled, size in sizes.items()}
    return with_scales(Block(name, declared, (*constants, *nodes), tuple(inputs), nodes[-1].outputs), scales)
