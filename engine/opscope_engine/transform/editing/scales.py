"""Keeps the scales of block-scaled tensors in step with edits of those tensors and of the lists that hold them."""

from dataclasses import replace
from math import prod

import numpy as np

from opscope_engine.ir.block_scaling import is_block_scaled, scale_shape, with_scales, without_scales
from opscope_engine.ir.case import Case, Tensor
from opscope_engine.ir.dtypes import Array
from opscope_engine.transform.editing.tensors import with_block


def with_fitting_scales(case: Case, block_name: str) -> Case:
    """Values that have no scales yet get the scale 1. Scales that are too few are repeated."""
    before = case.graph.blocks[block_name]
    if not any(tensor.scale or is_block_scaled(tensor.type_name) for tensor in before.tensors.values()):
        return case
    stated, had = without_scales(before)
    scaled = [tensor for tensor in stated.tensors.values() if is_block_scaled(tensor.type_name)]
    constants = {tensor.name: _fitting(had.get(tensor.name), tensor) for tensor in scaled if tensor.data is not None}
    block = with_scales(stated, constants)
    if before is case.graph.entry:
        inputs = {
            name: values for name, values in case.inputs.items() if name in stated.inputs and name in stated.tensors
        }
        for name, values in list(inputs.items()):
            if scale := block.tensors[name].scale:
                tensor = replace(block.tensors[name], shape=values.shape)
                inputs[scale] = _fitting(case.inputs.get(scale), tensor)
        case = replace(case, inputs=inputs)
    return with_block(case, block)


def _fitting(scales: Array | None, tensor: Tensor) -> Array:
    shape = tuple(size or 0 for size in scale_shape(tensor.shape) or ())
    if scales is not None and scales.size == prod(shape):
        return scales.reshape(shape)
    return np.resize(np.float32(1) if scales is None else scales, shape)
