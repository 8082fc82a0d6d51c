"""What-if edits: small values that say how to make another case from a given one, which stays as it is."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec

from opscope_engine.ir.case import Case, Expectation
from opscope_engine.ir.dtypes import INT32
from opscope_engine.ir.edits import (
    Edit,
    OperatorEdit,
    SetAttribute,
    SetInputs,
    SetShape,
    SetType,
    SetValue,
)
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.wording import counted, listed
from opscope_engine.transform.editing import operators, tensors
from opscope_engine.transform.editing.scales import with_fitting_scales

__all__ = ["apply_edits", "decode_edits", "encode_edits"]


def apply_edits(case: Case, edits: Iterable[Edit], *, seed: int = 0) -> Case:
    """Raises Unreadable for an edit that cannot be made. One that only makes the graph invalid is no such edit.

    The file's expectations are about another graph or other inputs, and are dropped. `seed` is the run's.
    """
    for edit in edits:
        try:
            is_outdated = case.expected.is_outdated or bool(case.expected.outputs)
            case = with_fitting_scales(_applied(case, edit, seed), edit.block)
            case = replace(case, expected=Expectation(is_outdated=is_outdated), as_filed=False)
        except (Unreadable, Unsupported) as error:
            raise Unreadable(f"cannot {str(edit)[:200]}: {error}") from error
    return case


def encode_edits(edits: Iterable[Edit]) -> str:
    """JSON such as [["a","main",2,"stride",[1,1]],["s","main","result-0",[1,4,4,8]]]."""
    return msgspec.json.encode(list(edits)).decode()


def decode_edits(text: str) -> tuple[Edit, ...]:
    try:
        return msgspec.json.decode(text, type=tuple[Edit, ...])
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise Unreadable(f"the list of edits cannot be read: {error}") from error


def _applied(case: Case, edit: Edit, seed: int) -> Case:
    block = case.graph.blocks.get(edit.block)
    if block is None:
        raise Unreadable(f"the graph has no block {edit.block}; it has {listed(case.graph.blocks)}")
    if isinstance(edit, OperatorEdit):
        if not 0 <= edit.position < len(block.nodes):
            raise Unreadable(f"{block.name} has {counted(len(block.nodes), 'operator')}, and none at {edit.position}")
        if isinstance(edit, SetAttribute):
            return operators.with_attribute(case, edit.site, edit.name, edit.value)
        side = "inputs" if isinstance(edit, SetInputs) else "outputs"
        return operators.with_node(case, edit.site, **{side: edit.tensors})
    tensor = block.tensors.get(edit.tensor)
    if tensor is None:
        raise Unreadable(f"{block.name} has no tensor {edit.tensor}")
    match edit:
        case SetShape(shape=shape) if any(abs(size or 0) > INT32.max for size in shape):
            raise Unreadable("a size must fit an int32")
        case SetShape(shape=shape):
            return tensors.with_shape(case, block, tensor, tuple(shape))
        case SetType(type_name=type_name):
            return tensors.with_type(case, block, tensor, type_name)
        case SetValue(index=index, value=value):
            return tensors.with_value(case, block, tensor, index, value, seed)
    return tensors.redrawn(case, block, tensor, seed)
