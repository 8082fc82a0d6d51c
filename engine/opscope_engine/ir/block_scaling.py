"""Tensors whose type includes scales: each run of 32 values along the last axis shares one power of two.

Such a tensor is held as two. The one that the file declares has the values, and its `scale` names the other. In each
list of a node or a block, the scales follow all that the file lists. So they are read, cut out, given and judged
like any tensor, and what the file lists keeps its position.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from opscope_engine.ir.case import Block, DeclaredShape, Tensor
from opscope_engine.ir.dtypes import FLOAT8_E8M0, Array

BLOCK_SIZE = 32
SCALE_TYPE = "FP8UE8M0"
_PREFIX = f"BS{BLOCK_SIZE}_"


def block_scaled_type(value_type: str) -> str:
    return _PREFIX + value_type


def value_type_of(type_name: str) -> str:
    """The type of a block-scaled type's values. Any other type is its own."""
    return type_name.removeprefix(_PREFIX)


def is_block_scaled(type_name: str | None) -> bool:
    return type_name is not None and type_name.startswith(_PREFIX)


def scale_shape(shape: DeclaredShape | None) -> DeclaredShape | None:
    """A last block that is not whole, which no valid graph has, gets a scale too."""
    if not shape or shape[-1] is None:
        return shape
    return (*shape[:-1], -(-shape[-1] // BLOCK_SIZE))


def scale_names(block: Block, names: Sequence[str]) -> tuple[str, ...]:
    """The scales of those among the named tensors that have them."""
    return tuple(scale for name in names if name in block.tensors and (scale := block.tensors[name].scale))


def without_scale_names(block: Block, names: Sequence[str]) -> tuple[str, ...]:
    """One of the block's lists, as a file states it."""
    scales = scale_names(block, names)
    return tuple(name for name in names if name not in scales)


def with_scales(block: Block, scale_data: Mapping[str, Array] | None = None) -> Block:
    """From a block as its file states it. `scale_data` has the scales of constants, under the constants' names."""
    if not any(is_block_scaled(tensor.type_name) for tensor in block.tensors.values()):
        return block
    tensors: dict[str, Tensor] = {}
    for name, tensor in block.tensors.items():
        tensors[name] = tensor
        if is_block_scaled(tensor.type_name):
            scale, data = _free_name(f"{name}_scale", block.tensors), (scale_data or {}).get(name)
            tensors[name] = replace(tensor, scale=scale)
            tensors[scale] = Tensor(
                scale, SCALE_TYPE, FLOAT8_E8M0, scale_shape(tensor.shape), data, source=tensor.source
            )
    scaled = replace(block, tensors=tensors)

    def extended(names: Sequence[str]) -> tuple[str, ...]:
        return (*names, *scale_names(scaled, names))

    nodes = tuple(replace(node, inputs=extended(node.inputs), outputs=extended(node.outputs)) for node in block.nodes)
    return Block(block.name, tensors, nodes, extended(block.inputs), extended(block.outputs))


def without_scales(block: Block) -> tuple[Block, dict[str, Array]]:
    """The block as a file states it, and the scales of its constants: what `with_scales` takes."""
    scales = {tensor.scale: name for name, tensor in block.tensors.items() if tensor.scale}
    if not scales:
        return block, {}

    def stated(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in scales)

    tensors = {name: replace(tensor, scale=None) for name, tensor in block.tensors.items() if name not in scales}
    nodes = tuple(replace(node, inputs=stated(node.inputs), outputs=stated(node.outputs)) for node in block.nodes)
    scale_data = {name: data for scale, name in scales.items() if (data := block.tensors[scale].data) is not None}
    return Block(block.name, tensors, nodes, stated(block.inputs), stated(block.outputs)), scale_data


def _free_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name
