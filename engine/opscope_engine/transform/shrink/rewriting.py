"""Builds the case that has other values in some knobs or leaves. Whether that is valid is not asked here."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.case import Block, Case, DeclaredShape, Tensor
from opscope_engine.ir.data import try_reshape
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.transform.editing.operators import with_node
from opscope_engine.transform.editing.tensors import with_block
from opscope_engine.transform.shrink.knobs import Axis, Knob, Place, Setting
from opscope_engine.transform.shrink.specimen import Specimen

Changes = Mapping[Knob, Any]
# For each place, the first index that a shorter axis should keep.
Starts = Mapping[Place, int]


def with_changes(specimen: Specimen, changes: Changes, starts: Starts) -> Case:
    case, leaves, kept = specimen.case, dict[str, Array](), dict[str, dict[int, Array]]()
    for knob, value in changes.items():
        if isinstance(knob, Axis):
            start = next((starts[place] for place in knob.places if place in starts), 0)
            indices = (max(min(start, knob.value - value), 0) + np.arange(value)) % knob.value
            for tensor, axis in knob.places:
                kept.setdefault(tensor, {})[axis] = indices
        elif knob.tensor is not None:
            leaves.setdefault(knob.tensor, specimen.leaves[knob.tensor].copy()).flat[knob.item or 0] = value
        else:
            case = _with_setting(case, knob, value)
    return with_slices(with_leaves(case, leaves), specimen.leaves | leaves, kept)


def with_slices(case: Case, leaves: Mapping[str, Array], kept: Mapping[str, Mapping[int, Array]]) -> Case:
    """`kept` has the indices that stay, by tensor and axis. Scales, and the tensors of called blocks, go along."""
    block, kept = case.graph.entry, dict(kept)
    for name, indices in list(kept.items()):
        tensor = block.tensors[name]
        if tensor.scale and tensor.shape:
            last = len(tensor.shape) - 1
            kept[tensor.scale] = {a: x[::BLOCK_SIZE] // BLOCK_SIZE if a == last else x for a, x in indices.items()}
    by_shape = {block.tensors[name].shape: indices for name, indices in kept.items()}
    for called in list(case.graph.blocks.values())[1:]:
        alike = {name: _sliced(x, by_shape[x.shape]) for name, x in called.tensors.items() if x.shape in by_shape}
        case = with_tensors(case, alike, called)
    case = with_tensors(case, {name: _sliced(block.tensors[name], indices) for name, indices in kept.items()})
    return with_leaves(case, {name: _take(leaves[name], kept[name]) for name in kept if name in leaves})


def with_leaves(case: Case, leaves: Mapping[str, Array]) -> Case:
    """Each is declared in the shape of its new values."""
    block, tensors = case.graph.entry, {}
    for name, values in leaves.items():
        tensor = block.tensors[name]
        data = None if tensor.data is None else values
        tensors[name] = replace(tensor, data=data, shape=declared_like(tensor.shape, values.shape))
    inputs = {name: values for name, values in leaves.items() if name in block.inputs}
    return with_tensors(replace(case, inputs={**case.inputs, **inputs}), tensors)


def with_tensors(case: Case, tensors: Mapping[str, Tensor], block: Block | None = None) -> Case:
    block = block or case.graph.entry
    return with_block(case, replace(block, tensors={**block.tensors, **tensors})) if tensors else case


def without_unused(case: Case) -> Case:
    """Drops the inputs and constants that no operator takes."""
    block = case.graph.entry
    used = {*block.outputs, *(name for node in block.nodes for name in node.operands)}
    nodes = tuple(node for node in block.nodes if node.operands or node.subgraphs or used.intersection(node.outputs))
    used |= {name for node in nodes for name in node.outputs}
    tensors = {name: tensor for name, tensor in block.tensors.items() if name in used or tensor.is_variable}
    block = replace(block, tensors=tensors, nodes=nodes, inputs=tuple(x for x in block.inputs if x in used))
    return with_block(replace(case, inputs={x: data for x, data in case.inputs.items() if x in used}), block)


def declared_like(old: DeclaredShape | None, shape: Shape) -> DeclaredShape | None:
    """What a declaration left open stays open, since that may be what a backend trips over."""
    if old is None:
        return None
    if len(old) != len(shape):
        return shape
    return tuple(None if was is None else size for was, size in zip(old, shape, strict=True))


def _with_setting(case: Case, setting: Setting, value: Any) -> Case:
    if setting.quantized is not None:
        tensor = case.graph.entry.tensors[setting.quantized]
        assert tensor.quantization
        scaling = replace(tensor.quantization, zero_point=value)
        return with_tensors(case, {tensor.name: replace(tensor, quantization=scaling)})
    assert setting.site
    assert setting.attribute
    attributes = case.graph.node(setting.site).attributes
    if setting.item is not None:
        value = [value if item == setting.item else old for item, old in enumerate(attributes[setting.attribute])]
    return with_node(case, setting.site, attributes={**attributes, setting.attribute: value})


def _sliced(tensor: Tensor, kept: Mapping[int, Array]) -> Tensor:
    if tensor.shape is None:
        return tensor
    shape = tuple(len(kept[axis]) if axis in kept and size else size for axis, size in enumerate(tensor.shape))
    data = None if tensor.data is None else try_reshape(tensor.data, tensor.shape)
    scaling = tensor.quantization
    if scaling and scaling.axis is not None and scaling.axis in kept:
        scaling = replace(scaling, scales=tuple(_take(np.array(scaling.scales), {0: kept[scaling.axis]}).tolist()))
    return replace(tensor, shape=shape, data=tensor.data if data is None else _take(data, kept), quantization=scaling)


def _take(values: Array, kept: Mapping[int, Array]) -> Array:
    for axis, indices in kept.items():
        values = values.take(indices, axis, mode="wrap")
    return values
