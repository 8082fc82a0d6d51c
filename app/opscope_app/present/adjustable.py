"""What the what-if view lets a user change: each thing as text, and the edit that other text stands for."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyjson5

from opscope_app.present.inspection import OperatorView, TensorView
from opscope_engine import Report
from opscope_engine.ir.edits import Edit, SetAttribute, SetShape, SetType, SetValue
from opscope_engine.ir.errors import Unreadable
from opscope_engine.opdef.signature import Attribute, Parameter, Scalar
from opscope_engine.tape import NotKnown

_LONGEST_LIST = 32


@dataclass(frozen=True)
class Adjustable:
    """A setting that can be edited as text.

    `name` is never a file's own word. `edit` raises Unreadable. Where there are `choices`, `text` is among them.
    """

    name: str
    text: str
    edit: Callable[[str], Edit]
    choices: tuple[str, ...] = ()


def of_operator(view: OperatorView) -> Iterator[Adjustable]:
    operator = view.operator
    if operator is None:
        return

    def edit(name: str, codes: Mapping[str, Any], text: str) -> Edit:
        return SetAttribute(*view.site, name, codes[text] if text in codes else _parse(text))

    for name, slot in operator.slots(operator.version).items():
        value, codes = operator.bound.get(name), dict[str, Any]()
        if isinstance(slot, Parameter | Scalar) and value is not None and value.size <= _LONGEST_LIST:
            with suppress(NotKnown):
                values = value.tape.evaluate(value)
                value = values.item() if isinstance(slot, Scalar) and values.size == 1 else values.tolist()
            codes = {meaning: code for code, meaning in slot.meanings.items()} if isinstance(slot, Scalar) else {}
        elif isinstance(slot, Attribute):
            value = getattr(operator, name)
            codes = {str(choice): choice for choice in slot.choices}
        else:
            continue
        if isinstance(value, bool):
            codes = {"false": False, "true": True}
        if isinstance(value, int | float | str | None) or (
            isinstance(value, list | tuple) and len(value) <= _LONGEST_LIST
        ):
            text = next((text for text, code in codes.items() if code == value), _as_text(value))
            choices = tuple(dict.fromkeys((*codes, text))) if codes else ()
            yield Adjustable(name, text, partial(edit, name, codes), choices)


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


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join("?" if item is None else _as_text(item) for item in value)
    return "" if value is None else str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _parse(text: str) -> Any:
    """Several numbers, or one in brackets, are a list. Nothing removes an attribute."""
    items = [_scalar(word) for word in text.strip().strip("[]()").replace(",", " ").split()]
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
