"""Brings operators to the signatures of one version.

TOSA 1.0 turned many attributes into operands, and LLVM followed one operator at a time over a year. So a text may have
the former signatures, the present ones, or some of each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opscope_converters.tosa.mlir.scope import Scope
from opscope_converters.tosa.mlir.spelling import FORMER_OPERANDS
from opscope_engine.dialects import dialect_named
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir.case import Node, Tensor
from opscope_engine.ir.dtypes import UINT8, UINT16
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.versions import Version
from opscope_engine.opdef.signature import InputSlot, Meaning, Parameter

_SIGNLESS = {UINT8: "INT8", UINT16: "INT16"}
# From 1.0 no type is unsigned. These operators can still take one: they only move its bits, or are told of it.
_TAKE_UNSIGNED = """CONST IDENTITY RESHAPE TRANSPOSE SLICE CONCAT REVERSE TILE PAD GATHER SCATTER COND_IF WHILE_LOOP
CUSTOM RESCALE"""
_MOST_FOLDED = 1 << 16


def is_former(node: Node, scope: Scope) -> bool:
    """Whether a node has a signature from before 1.0."""
    operator = dialect_named("tosa").operators.get(node.op)
    if operator is None:
        return False
    if operator.versions.until and Version(operator.versions.until) < "1.0":
        return True
    if node.op == "TRANSPOSE":
        return len(node.inputs) == 2
    if node.op == "PAD" and len(node.inputs) > 1:
        padding, *fill = (scope.tensors[name] for name in node.inputs[1:])
        return padding.type_name not in tosa.shape_types or not fill or fill[0].shape == ()
    missing = _operand_slots(node.op)[len(node.inputs) :]
    lacks_parameters = bool(missing) and all(isinstance(slot, Parameter) for slot in missing)
    return lacks_parameters or any(name in node.attributes for name in ("min_int", "min_fp", "double_round"))


def fits_former(node: Node, scope: Scope) -> bool:
    """Whether a node can be stated in 0.80."""
    operator = dialect_named("tosa").operators.get(node.op)
    if operator is None:
        return True
    if node.op in FORMER_OPERANDS:
        return all(scope.tensors[name].data is not None for name in node.inputs[1:])
    has_parameters = any(isinstance(slot, Parameter) for slot in _operand_slots(node.op)[: len(node.inputs)])
    is_later = "min_val" in node.attributes or "rounding_mode" in node.attributes
    ignores_nan = node.attributes.get("nan_mode") == "IGNORE"
    return "0.80" in operator.versions and not (has_parameters or is_later or ignores_nan)


def to_former(scope: Scope) -> None:
    """Folds into attributes the constant operands that only MLIR had before 1.0."""
    scope.nodes = [_with_accumulator(_fold(node, scope), scope, only="AVG_POOL2D") for node in scope.nodes]
    scope.nodes = [replace(node, op="CONST") if node.op == "CONST_SHAPE" else node for node in scope.nodes]


def to_present(scope: Scope) -> None:
    """Gives each node that has a former signature the operands and attributes of 1.0."""
    nodes, scope.nodes = scope.nodes, []
    for node in nodes:
        if is_former(node, scope):
            node = _with_accumulator(_upgrade(node, scope), scope)
        scope.nodes.append(node)


def make_signless(scope: Scope) -> None:
    """From 1.0, an unsigned tensor is a signless one that RESCALE is told to take as unsigned. It keeps its values."""
    unsigned = {name for name, tensor in scope.tensors.items() if tensor.dtype in _SIGNLESS}
    for position, node in enumerate(scope.nodes):
        if node.op == "RESCALE":
            sides = (("input_unsigned", node.inputs[:1]), ("output_unsigned", node.outputs))
            flags = {flag: True for flag, names in sides if unsigned.intersection(names)}
            scope.nodes[position] = replace(node, attributes={**node.attributes, **flags})
    for node in scope.nodes:
        if node.op not in _TAKE_UNSIGNED.split() and not node.attributes.get("input_unsigned"):
            unsigned -= {*node.inputs, *node.outputs}
    for name in unsigned:
        tensor = scope.tensors[name]
        scope.tensors[name] = replace(tensor, type_name=_SIGNLESS[tensor.dtype or UINT8])


def _operand_slots(op: str) -> list[InputSlot[Any]]:
    slots = dialect_named("tosa").operators[op].slots("1.0").values()
    return [slot for slot in slots if isinstance(slot, InputSlot)]


def _fold(node: Node, scope: Scope) -> Node:
    if node.op == "SLICE":
        return _with_stated_sizes(node, "size", scope)
    if node.op not in FORMER_OPERANDS or len(node.inputs) < 2:
        return node
    scope.helpers.update(node.inputs[1:])
    listed, *fill = (_constant_values(node, scope.tensors[name]) for name in node.inputs[1:])
    attributes = {**node.attributes, FORMER_OPERANDS[node.op]: listed}
    if fill and fill[0]:
        value = fill[0][0]
        attributes |= {"pad_const_fp": value} if isinstance(value, float) else {"pad_const_int": int(value)}
    return replace(node, inputs=node.inputs[:1], attributes=attributes)


def _with_stated_sizes(node: Node, attribute: str, scope: Scope) -> Node:
    """MLIR wrote -1 for a size that is left to the result's type."""
    size, shape = node.attributes.get(attribute), scope.tensors[node.outputs[0]].shape if node.outputs else None
    if not (isinstance(size, list) and shape and len(size) == len(shape)):
        return node
    stated = [declared if given == -1 and declared else given for given, declared in zip(size, shape, strict=True)]
    return replace(node, attributes={**node.attributes, attribute: stated})


def _constant_values(node: Node, tensor: Tensor) -> list[Any]:
    if tensor.data is None or tensor.data.size > _MOST_FOLDED:
        raise Unsupported(
            f"{node.op} has its signature from before TOSA 1.0, in which {tensor.name} must be a constant"
        )
    return list(tensor.data.ravel().tolist())


def _upgrade(node: Node, scope: Scope) -> Node:
    node = _with_stated_sizes(_fold(node, scope), "new_shape", scope)
    attributes, inputs = dict(node.attributes), list(node.inputs)
    if not (node.inputs and node.outputs):
        return node
    data = scope.tensors[inputs[0]]
    kind = "fp" if data.dtype and data.dtype.is_float else "int"
    for present, former in (("min_val", "min"), ("max_val", "max"), ("pad_const", "pad_const")):
        values = {suffix: attributes.pop(f"{former}_{suffix}", None) for suffix in ("fp", "int")}
        if values[kind] is not None:
            attributes[present] = values[kind]
    if node.op == "CLAMP" and data.dtype and data.dtype.is_integer:  # the former limits were i64, whatever the data
        limits = {name: attributes[name] for name in ("min_val", "max_val") if isinstance(attributes.get(name), int)}
        attributes |= {name: min(max(x, data.dtype.min), data.dtype.max) for name, x in limits.items()}
    if node.op == "RESCALE":
        attributes.setdefault("rounding_mode", "DOUBLE_ROUND" if attributes.pop("double_round", 0) else "SINGLE_ROUND")
    inputs += _parameter_constants(node, scope, attributes)
    return replace(node, inputs=tuple(inputs), attributes=attributes)


def _parameter_constants(node: Node, scope: Scope, attributes: dict[str, Any]) -> Iterator[str]:
    """Takes out of `attributes` what 1.0 has as operands, and makes a constant of each."""
    operator = dialect_named("tosa").operators[node.op]
    slots = _operand_slots(node.op)
    # A zero point has the type of the tensor that it belongs to: each operand in turn, and then the result.
    owners = [name for slot, name in zip(slots, node.inputs, strict=False) if not isinstance(slot, Parameter)]
    zero_points = [slot for slot in slots if slot.means is Meaning.ZERO_POINT]
    for slot in slots[len(node.inputs) :] if "1.0" in operator.versions else ():
        given = next(
            (attributes.pop(name) for name in slot.spellings if name in attributes), getattr(slot, "absent", 0)
        )
        if slot.type not in operator.types.columns:
            choices = str(slot.type).split("|")
            type_name = choices[0] if attributes.get("scale32", True) else choices[-1]
            like = Tensor("", type_name, tosa.dtype_named(type_name))
        else:
            position = zero_points.index(slot) if slot in zero_points else 0
            like = scope.tensors[owners[position] if position < len(owners) else node.outputs[0]]
            is_unsigned = attributes.get(slot.name.replace("_zp", "_unsigned")) and slot in zero_points
            if is_unsigned and isinstance(given, int) and like.dtype and like.dtype.max < given < 1 << like.dtype.bits:
                given -= 1 << like.dtype.bits  # its bits, in the signless type
        name = scope.declare(_constant(f"{node.outputs[0]}.{slot.name}", given, like, node))
        scope.add_constant(name, line=node.line)
        yield name


def _constant(name: str, given: Any, like: Tensor, node: Node) -> Tensor:
    items: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(item, float) or (isinstance(item, int) and abs(item) < 1 << 63) for item in items):
        raise Unsupported(f"{node.op} has its signature from before TOSA 1.0, and {name} is not made of numbers")
    return Tensor(name, like.type_name, like.dtype, (len(items),), np.array(items), source=node.source)


def _with_accumulator(node: Node, scope: Scope, only: str | None = None) -> Node:
    """Older text leaves the accumulator's type to follow from the data."""
    operator = dialect_named("tosa").operators.get(node.op)
    if not operator or "acc_type" not in operator.slots("1.0") or "acc_type" in node.attributes:
        return node
    if only not in (None, node.op) or not node.outputs:
        return node
    output = scope.tensors[node.outputs[0]]
    acc_type = "FP32" if output.dtype and output.dtype.is_float else "INT48" if output.type_name == "INT48" else "INT32"
    return replace(node, attributes={**node.attributes, "acc_type": acc_type})
