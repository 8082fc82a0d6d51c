"""Edits of a tensor's declaration and of its values."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from opscope_engine.dialects import dialect_named
from opscope_engine.execute.open_sizes import lower_with_chosen_sizes
from opscope_engine.execute.synthetic import synthesize
from opscope_engine.ir import limits
from opscope_engine.ir.case import Block, Case, DeclaredShape, Quantization, Tensor
from opscope_engine.ir.data import fit_data, try_reshape
from opscope_engine.ir.dtypes import BOOL, Array, DType
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import bracketed, listed
from opscope_engine.tape.primitives import round_float


def with_block(case: Case, block: Block) -> Case:
    return replace(case, graph=replace(case.graph, blocks={**case.graph.blocks, block.name: block}))


def is_input(case: Case, block: Block, tensor: Tensor) -> bool:
    return block is case.graph.entry and tensor.name in block.inputs


def with_tensor(case: Case, block: Block, tensor: Tensor, given: Array | None = None) -> Case:
    """`given` are the values of a graph input, which without them becomes synthetic."""
    inputs = {name: data for name, data in case.inputs.items() if name != tensor.name or block is not case.graph.entry}
    if given is not None:
        inputs[tensor.name] = given
    return with_block(replace(case, inputs=inputs), replace(block, tensors={**block.tensors, tensor.name: tensor}))


def with_values(case: Case, block: Block, tensor: Tensor, values: Array) -> Case:
    if is_input(case, block, tensor):
        return with_tensor(case, block, tensor, fit_data(values, tensor))
    return with_tensor(case, block, replace(tensor, data=fit_data(values, tensor)))


def with_shape(case: Case, block: Block, tensor: Tensor, shape: DeclaredShape) -> Case:
    """As many values as before are kept in their order. Otherwise a constant is cropped or tiled."""
    limits.NESTING.enforce(len(shape), f"the rank of {tensor.name}")
    changed, given = replace(tensor, shape=shape), _given(case, block, tensor)
    sizes = tuple(size for size in shape if size is not None and size >= 0)
    if tensor.data is not None and not is_input(case, block, tensor):
        if sizes != shape:
            raise Unreadable(f"{tensor.name} is a constant, so each of its sizes must be given and not negative")
        limits.TENSOR_ELEMENTS.enforce(prod(sizes), f"a constant of shape {bracketed(shape)}")
        old = try_reshape(tensor.data, tensor.shape)
        changed = replace(changed, data=_tiled(tensor.data if old is None else old, sizes))
    if (scaling := tensor.quantization) and scaling.axis is not None and scaling.axis < len(sizes):
        limits.TENSOR_ELEMENTS.enforce(sizes[scaling.axis], f"the scales of {tensor.name}")
        scales = tuple(np.resize(scaling.scales, sizes[scaling.axis]).tolist())
        changed = replace(changed, quantization=replace(scaling, scales=scales))
    return with_tensor(case, block, changed, None if given is None else try_reshape(given.ravel(), shape))


def with_type(case: Case, block: Block, tensor: Tensor, type_name: str) -> Case:
    """A constant is rounded and held to the new type's range. An input that does not fit it becomes synthetic."""
    dialect = dialect_named(case.graph.dialect)
    dtype = dialect.dtype_named(type_name)
    if dtype is None:
        raise Unreadable(f"{dialect.title} has no type {type_name}; it has {listed(dialect.types)}")
    quantization = (tensor.quantization or Quantization((1.0,))) if type_name in dialect.quantized_types else None
    data = None if tensor.data is None else _converted(tensor.data, dtype)
    changed = replace(tensor, type_name=type_name, dtype=dtype, quantization=quantization, data=data)
    if tensor.data is not None and (op := dialect.constant_operator(type_name, case.graph.version)):
        was = dialect.constant_operator(tensor.type_name or "", case.graph.version)
        nodes = (replace(x, op=op) if x.op == was and tensor.name in x.outputs else x for x in block.nodes)
        block = replace(block, nodes=tuple(nodes))
        case = with_block(case, block)
    given = _given(case, block, tensor)
    kept = given is not None and (dtype.is_float or np.array_equal(_converted(given, dtype), given))
    return with_tensor(case, block, changed, _converted(given, dtype) if kept and given is not None else None)


def with_value(case: Case, block: Block, tensor: Tensor, index: tuple[int, ...], value: Any, seed: int) -> Case:
    data = _given(case, block, tensor) if is_input(case, block, tensor) else _constant(tensor)
    if data is None:
        data = _drawn(case, tensor.name, seed)
        case = replace(case, notes=(*case.notes, f"The values of {tensor.name} that are not edited are synthetic."))
    values = np.array(fit_data(data, tensor))
    if len(index) != values.ndim or not all(0 <= at < size for at, size in zip(index, values.shape, strict=True)):
        raise Unreadable(f"the index {bracketed(index)} lies outside {tensor.name}, which is {bracketed(values.shape)}")
    values[index] = fit_data(numbers(value, tensor), replace(tensor, name="the new value ", shape=()))
    return with_values(case, block, tensor, values)


def redrawn(case: Case, block: Block, tensor: Tensor, seed: int) -> Case:
    if is_input(case, block, tensor):
        return with_tensor(case, block, tensor)
    _constant(tensor)
    if block is not case.graph.entry:
        raise Unreadable(f"{tensor.name} is a constant of {block.name}, and only those of the entry block can be drawn")
    as_input = with_tensor(case, block, replace(tensor, data=None))
    as_input = with_block(as_input, replace(as_input.graph.entry, inputs=(*block.inputs, tensor.name)))
    return with_values(case, block, tensor, _drawn(as_input, tensor.name, seed))


def numbers(value: Any, tensor: Tensor) -> Array:
    """A number, a text that holds one, or a list of those."""

    def number(item: Any) -> float:
        if isinstance(item, str):
            text = item.strip().lower()
            parse = int if text.lstrip("+-").isdecimal() else float
            item = text == "true" if text in ("true", "false") else parse(text)
        if not isinstance(item, int | float):
            raise ValueError
        return float(item) if tensor.dtype and tensor.dtype.is_float else item

    try:
        values = np.array([number(item) for item in value] if isinstance(value, tuple) else number(value))
    except (ValueError, OverflowError):
        raise Unreadable(f"{tensor.name} holds numbers, and {str(value)[:60]!r} is none") from None
    if values.dtype == object:
        raise Unreadable(f"{str(value)[:60]} is too large for {tensor.name}")
    return values


def _given(case: Case, block: Block, tensor: Tensor) -> Array | None:
    return case.inputs.get(tensor.name) if is_input(case, block, tensor) else None


def _constant(tensor: Tensor) -> Array:
    if tensor.data is None:
        raise Unreadable(f"{tensor.name} is neither an input nor a constant, so its values cannot be set")
    return tensor.data


def _drawn(case: Case, name: str, seed: int) -> Array:
    drawn = synthesize(lower_with_chosen_sizes(case.graph, case.inputs)[0], seed, case.input_ranges)
    if name not in drawn:
        raise Unreadable(f"no values can be made up for {name}, whose shape is not known")
    return drawn[name]


def _tiled(data: Array, shape: tuple[int, ...]) -> Array:
    if data.size == prod(shape):
        return data.reshape(shape)
    if data.size == 0:
        return np.zeros(shape, data.dtype)
    data = np.array(data[(0,) * (data.ndim - len(shape))], ndmin=len(shape))
    return np.asarray(data[np.ix_(*(np.arange(size) % had for size, had in zip(shape, data.shape, strict=True)))])


def _converted(data: Array, dtype: DType) -> Array:
    if dtype is BOOL:
        return np.asarray(data != 0)
    if dtype.is_float:
        return round_float(data, dtype).astype(dtype.storage)
    if data.dtype.kind in "iu":
        held = np.iinfo(data.dtype)
        return np.asarray(np.clip(data, max(dtype.min, held.min), min(dtype.max, held.max)), dtype.storage)
    whole = np.rint(np.nan_to_num(data.astype(np.float64)))
    return np.asarray(np.rint(np.clip(whole, dtype.min, np.nextafter(float(dtype.max), 0))), dtype.storage)
