"""Fills an operator's slots from a node. A node that does not fit them gets findings, and no other rule runs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from opscope_engine.ir.block_scaling import scale_names, without_scale_names
from opscope_engine.ir.case import Block, Tensor
from opscope_engine.ir.dtypes import INT32
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import bracketed, counted, listed
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument, Output
from opscope_engine.opdef.signature import REQUIRED, Attribute, InputSlot, OutputSlot, Parameter, Scales, TensorSlot
from opscope_engine.tape import NotKnown, Tape, Value


class Form(NamedTuple):
    """A list of slots that operands or results may fill."""

    slots: tuple[TensorSlot[Any], ...]

    def slots_for(self, count: int) -> list[TensorSlot[Any]] | None:
        """The slot of each of `count` tensors, if that many fit."""
        variadic = count - sum(not slot.is_variadic for slot in self.slots)
        slots = [slot for slot in self.slots for _ in range(variadic if slot.is_variadic else 1)]
        return slots if len(slots) == count and variadic >= 0 else None


def bind(operator: Operator, block: Block, values: Mapping[str, Value | None], tape: Tape) -> list[Finding]:
    """Fills the slots. Raises NotKnown if even an operand's type is unknown, because its producer was not lowered."""
    node = operator.node
    inputs, outputs = node.inputs, node.outputs
    if not node.subgraphs:  # a call hands scales on like any other tensor
        inputs, outputs = without_scale_names(block, inputs), without_scale_names(block, outputs)
    input_slots = _best_slots(operator, InputSlot, inputs, block)
    output_slots = _best_slots(operator, OutputSlot, outputs, block)
    findings = [
        *_list_findings(operator, InputSlot, input_slots, inputs, block),
        *_list_findings(operator, OutputSlot, output_slots, outputs, block),
    ]
    if findings or input_slots is None or output_slots is None:
        return findings

    slots = operator.slots(operator.version)
    by_name = [
        (slot, node.named_inputs[spelling])
        for slot in slots.values()
        for spelling in slot.spellings
        if isinstance(slot, InputSlot) and spelling in node.named_inputs
    ]
    for slot, name in [*_pair_up(operator, input_slots, inputs, block), *by_name]:
        tensor = block.tensors[name]
        if tensor.is_omitted:
            if slot.default is REQUIRED:
                findings.append(_omission_finding(operator, slot, name))
        elif (value := values.get(name)) is None:
            raise NotKnown
        else:
            # An operator with a quirk may give another type than the declared one, which its users must get.
            if tensor.dtype and not (tape.precise and tensor.dtype.is_float):
                value = value.cast(tensor.dtype)
            operator.arguments.append(Argument(value, slot.name, tensor))
    operator.outputs = [Output(s.name, block.tensors[n]) for s, n in _pair_up(operator, output_slots, outputs, block)]

    operator.bound = {port.slot: port for port in operator.ports}
    for name, declared in slots.items():
        if isinstance(declared, TensorSlot) and declared.is_variadic:
            operator.bound[name] = tuple(port for port in operator.ports if port.slot == name)
        elif isinstance(declared, Attribute):
            findings += _bind_attribute(operator, declared)
        elif isinstance(declared, Parameter) and not declared.is_operand_in(operator.version):
            findings += _bind_parameter(operator, declared, tape)
    return findings


def _pair_up(
    operator: Operator, slots: Sequence[TensorSlot[Any]], names: Sequence[str], block: Block
) -> list[tuple[TensorSlot[Any], str]]:
    """Each tensor of a list with its slot, and after them the scales of those that are block-scaled."""
    pairs = list(zip(slots, names, strict=True))
    if not scale_names(block, names):
        return pairs
    beside = {slot.of: slot for slot in operator.slots(operator.version).values() if isinstance(slot, Scales)}
    scales = [(slot.name, block.tensors[name].scale) for slot, name in pairs]
    return pairs + [(beside[owner], scale) for owner, scale in scales if scale and owner in beside]


def _forms_of(operator: Operator, kind: type[TensorSlot[Any]]) -> list[Form]:
    definition: Any = type(operator)
    return forms_in(definition, operator.version, kind is InputSlot)


@cache
def forms_in(cls: type[Operator], version: str, of_inputs: bool) -> list[Form]:
    """Every list of input slots, or of output slots, that the operator accepts: from the shortest to the longest."""
    slots = {
        name: slot
        for name, slot in cls.slots(version).items()
        if isinstance(slot, TensorSlot)
        and (isinstance(slot, InputSlot) and slot.is_operand_in(version) if of_inputs else isinstance(slot, OutputSlot))
    }
    if cls.forms and of_inputs:
        parts = [form.split("|") for form in cls.forms]
        lists = [" ".join(form[:end]).split() for form in parts for end in range(1, len(form) + 1)]
        return [Form(tuple(slots[name] for name in names)) for names in lists]
    ordered = tuple(slots.values())
    fewest = max((count for count, slot in enumerate(ordered, 1) if slot.default is REQUIRED), default=0)
    return [Form(ordered[:count]) for count in range(fewest, len(ordered) + 1)]


def _best_slots(
    operator: Operator, kind: type[TensorSlot[Any]], names: Sequence[str], block: Block
) -> list[TensorSlot[Any]] | None:
    """Of the forms that take this many tensors, the one whose fixed types fit best."""

    def wrong_types(slots: list[TensorSlot[Any]]) -> int:
        declared = [block.tensors[name].type_name if name in block.tensors else None for name in names]
        return sum(
            slot.type not in (None, *operator.types.columns) and type_name not in str(slot.type).split("|")
            for slot, type_name in zip(slots, declared, strict=True)
        )

    candidates = [slots for form in _forms_of(operator, kind) if (slots := form.slots_for(len(names))) is not None]
    return candidates[0] if len(candidates) == 1 else min(candidates, key=wrong_types, default=None)


def _list_findings(
    operator: Operator,
    kind: type[TensorSlot[Any]],
    slots: list[TensorSlot[Any]] | None,
    names: Sequence[str],
    block: Block,
) -> Iterator[Finding]:
    rule, noun = ("WrongInputList", "input") if kind is InputSlot else ("WrongOutputList", "output")
    named = tuple(operator.node.named_inputs.values()) if kind is InputSlot else ()
    if undeclared := tuple(name for name in (*names, *named) if name not in block.tensors):
        yield Finding(
            rule,
            f"the {noun} {listed(undeclared)} is not declared in {block.name}",
            needs=f"every {noun} is a tensor of the operator's block",
            here=f"{noun}s = {bracketed(names)}",
            tensors=undeclared,
        )
    elif slots is None:
        forms = _forms_of(operator, kind)
        counts = sorted({sum(not slot.is_variadic for slot in form.slots) for form in forms})
        slot_names = [f"{slot.name}..." if slot.is_variadic else slot.name for slot in forms[-1].slots]
        or_more = " or more" if any(slot.is_variadic for slot in forms[-1].slots) else ""
        yield Finding(
            rule,
            f"{operator.name} has {counted(len(names), noun)} but needs {listed(counts, 'or')}{or_more}",
            needs=f"{noun}s = {bracketed(slot_names)}",
            here=f"{noun}s = {bracketed(names)}",
            tensors=tuple(names),
        )


def _omission_finding(operator: Operator, slot: TensorSlot[Any], name: str) -> Finding:
    return Finding(
        "WrongInputList",
        f"{slot.name} is omitted, but {operator.name} needs it",
        needs=f"{slot.name} has a value",
        here=f"{name} has none",
        tensors=(name,),
    )


def _attribute_value(operator: Operator, slot: Attribute[Any] | Parameter, absent: Any) -> Any:
    attributes = operator.node.attributes
    return next((attributes[name] for name in slot.spellings if attributes.get(name) is not None), absent)


def _bind_attribute(operator: Operator, slot: Attribute[Any]) -> Iterator[Finding]:
    given = _attribute_value(operator, slot, REQUIRED)
    if given is REQUIRED:
        if slot.default is REQUIRED:
            yield _wrong_attribute(slot.name, "is missing", "is given", None)
        return
    try:
        value = operator.bound[slot.name] = msgspec.convert(given, slot.kind, strict=False)
    except msgspec.ValidationError as error:
        yield _wrong_attribute(slot.name, f"is of the wrong kind ({error})", "is of the declared kind", given)
        return
    if slot.parts and len(value) != len(slot.parts):
        problem = f"has {counted(len(value), 'value')} but needs {len(slot.parts)}"
        yield _wrong_attribute(slot.name, problem, f"= {bracketed(slot.parts)}", given)
    if slot.choices and value not in slot.choices:
        choices = listed(slot.choices, "or")
        yield _wrong_attribute(slot.name, f"is {value} but must be {choices}", f"is {choices}", given)


def _bind_parameter(operator: Operator, slot: Parameter, tape: Tape) -> Iterator[Finding]:
    given = _attribute_value(operator, slot, slot.absent)
    items = given if isinstance(given, list | tuple) else [given]
    if slot.axes == ("1",) and len(items) != 1:
        yield _wrong_attribute(slot.name, f"has {counted(len(items), 'value')} but needs 1", "is one number", given)
    elif all(isinstance(item, int) and INT32.min <= item <= INT32.max for item in items):
        value = tape.constant(np.array(given, np.int32), INT32)
        operator.bound[slot.name] = Argument(value, slot.name, Tensor(slot.name, dtype=INT32, shape=value.shape))
    else:
        yield _wrong_attribute(slot.name, "is not made of 32-bit integers", "holds 32-bit integers", given)


def _wrong_attribute(name: str, problem: str, requirement: str, given: object) -> Finding:
    here = f"{name} is absent" if given is None else f"{name} = {str(given)[:200]}"
    return Finding("WrongAttribute", f"{name} {problem}", f"{name} {requirement}", here, attributes=(name,))
