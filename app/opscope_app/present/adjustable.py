"""What the what-if view lets a user change: each thing as text, and the edit that other text stands for."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyjson5

from opscope_app.present.figures.heatmap import exact_text
from opscope_app.present.inspection import OperatorView, TensorView
from opscope_engine import Report
from opscope_engine.ir.edits import Edit, SetAttribute, SetShape, SetType, SetValue
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import counted, listed
from opscope_engine.opdef.signature import Attribute, Parameter, Scalar
from opscope_engine.tape import NotKnown

_LONGEST_LIST = 32
# The x of 2x2 parts two numbers, and that of 0x10 does not.
_SEPARATOR = re.compile(r"[\s,]+(?:[x\u00d7]\s)?|(?<=\d)(?<!\b0)[x\u00d7](?=\d)")


@dataclass(frozen=True)
class Adjustable:
    """A setting that can be edited as text.

    `name` is never a file's own word. `edit` raises Unreadable. Where there are `choices`, `text` is among them.
    `hint` says what form the text must have.
    """

    name: str
    text: str
    edit: Callable[[str], Edit]
    choices: tuple[str, ...] = ()
    hint: str = ""


def of_operator(report: Report, view: OperatorView) -> Iterator[Adjustable]:
    """An operator that is too malformed to be bound still offers the attributes that its file gives it."""
    operator, version = view.operator, report.case.graph.version
    known = report.lowering.dialect.operators.get(view.node.op) if report.lowering else None
    scalars = {setting.name for setting in view.settings if setting.tensor}

    def edit(name: str, codes: Mapping[str, Any], text: str) -> Edit:
        return SetAttribute(*view.site, name, codes[text] if text in codes else _parse(text))

    for name, slot in known.slots(version).items() if known else ():
        value, codes = operator.bound.get(name) if operator else None, dict[str, Any]()
        if isinstance(slot, Attribute):
            stated = (view.node.attributes[key] for key in slot.spellings if key in view.node.attributes)
            value = getattr(operator, name) if operator else next(stated, None)
            codes = {str(choice): choice for choice in slot.choices}
        elif (isinstance(slot, Parameter | Scalar) or name in scalars) and value is not None:
            if value.size > _LONGEST_LIST or value.tensor.subgraph:
                continue
            with suppress(NotKnown):
                values = value.tape.evaluate(value)
                value = values.item() if values.size == 1 and not isinstance(slot, Parameter) else values.tolist()
            codes = {meaning: code for code, meaning in slot.meanings.items()} if isinstance(slot, Scalar) else {}
        else:
            continue
        if isinstance(value, bool):
            codes = {"false": False, "true": True}
        is_short_list = isinstance(value, list | tuple) and len(value) <= _LONGEST_LIST
        if isinstance(value, int | float | str | None) or is_short_list:
            text = next((text for text, code in codes.items() if code == value), _as_text(value))
            choices = tuple(dict.fromkeys((*codes, text))) if codes else ()
            hint = _hint(name, slot.parts if isinstance(slot, Attribute) else (), value)
            yield Adjustable(name, text, partial(edit, name, codes), choices, hint)


def of_tensor(report: Report, view: TensorView, element: tuple[int, ...] | None) -> Iterator[Adjustable]:
    """Of its values only `element` can be changed, and only in an input or a constant."""
    block, tensor = view.scope.block, view.tensor
    yield Adjustable("shape", _as_text(view.shape), lambda text: SetShape(block, tensor.name, _sizes(text)))
    if report.lowering:
        dialect = report.lowering.dialect
        type_name = dialect.type_name(tensor, view.dtype) or ""
        choices = tuple(dict.fromkeys((*dialect.types, type_name)))
        yield Adjustable("type", type_name, partial(SetType, block, tensor.name), choices)
    is_given = tensor.data is not None or view.address in report.case.graph.entry.inputs
    if is_given and element is not None and (values := report.values(view.address)) is not None:
        place = f" at {_as_text(element)}" if element else ""
        yield Adjustable(f"value{place}", _as_text(values[element]), partial(SetValue, block, tensor.name, element))


def _hint(name: str, parts: tuple[str, ...], value: Any) -> str:
    example = f", such as {_as_text(value)}" if value not in (None, (), []) else ""
    if parts:
        return f"{name} takes {counted(len(parts), 'number')} ({listed(parts)}){example}"
    if isinstance(value, list | tuple):
        return f"{name} takes a list{example}. Put a lone number in brackets"
    return f"{name} takes one {'whole number' if isinstance(value, int) else 'value'}{example}"


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join("?" if item is None else _as_text(item) for item in value)
    if isinstance(value, np.generic):
        return exact_text(value)
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _parse(text: str) -> Any:
    """Several numbers, or one in brackets, are a list. Nothing removes an attribute."""
    items = [_scalar(word) for word in _SEPARATOR.split(text.strip().strip("[]()")) if word]
    return items if len(items) > 1 or text.strip().startswith(("[", "(")) else next(iter(items), None)


def _scalar(word: str) -> Any:
    with suppress(pyjson5.Json5Exception):
        if isinstance(value := pyjson5.decode(word), int | float | str):
            return value
    return word


def _sizes(text: str) -> tuple[int | None, ...]:
    sizes = _parse(f"[{text.replace('x', ' ').strip().strip('[]()')}]")
    if not all(size == "?" or type(size) is int for size in sizes):
        raise Unreadable(f"a shape is a list of whole numbers, such as 1, 8, 8, 3, and {text[:60]!r} is none")
    return tuple(None if size == "?" else size for size in sizes)
