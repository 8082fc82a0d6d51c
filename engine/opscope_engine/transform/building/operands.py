"""Puts the operands that a caller names into the order of an operator's signature."""

from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.binding import Form, forms_in
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.signature import REQUIRED, Parameter, Scalar, TensorSlot

_MOST_RESULTS = 64


class Filling(NamedTuple):
    """One tensor of a new node, and what it holds: None for a computed result or an omitted operand."""

    name: str
    slot: TensorSlot[Any]
    value: Any = None


def positional_operands(definition: type[Operator], version: str, given: Mapping[str, Any]) -> list[Filling]:
    """The shortest operand list that has a place for all that is given, with defaults in its other places."""
    forms = [
        form for form in _forms(definition, version, of_inputs=True) if given.keys() <= {x.name for x in form.slots}
    ]
    if not forms:
        raise Unreadable(f"no form of {definition.name} takes {listed(given)} together")
    form = min(forms, key=lambda form: (len(_missing(form, given)), len(form.slots)))
    if missing := _missing(form, given):
        raise Unreadable(f"{definition.name} needs {listed(missing)}")
    return [filling for slot in form.slots for filling in _fillings(slot, given.get(slot.name, _default(slot)))]


def result_lists(
    definition: type[Operator], version: str, given: Mapping[str, Any], typed: Container[str]
) -> Iterator[list[Filling]]:
    """The required results, and the optional ones that are `typed`. A list that is not given may have any length."""
    shortest, *longer = _forms(definition, version, of_inputs=False)
    slots = next((form for form in reversed(longer) if form.slots[-1].name in typed), shortest).slots
    open_lists = [slot.name for slot in slots if slot.is_variadic and slot.name not in given]
    for count in range(1, _MOST_RESULTS + 1) if open_lists else [0]:
        values = {**dict.fromkeys(open_lists, [None] * count), **given}
        yield [filling for slot in slots for filling in _fillings(slot, values.get(slot.name))]


def _forms(definition: Any, version: str, *, of_inputs: bool) -> list[Form]:
    """mypy takes no class for a key of a cache."""
    return forms_in(definition, version, of_inputs)


def _fillings(slot: TensorSlot[Any], value: Any) -> list[Filling]:
    if not slot.is_variadic:
        return [Filling(slot.name, slot, value)]
    if not isinstance(value, list | tuple | None):
        raise Unreadable(f"{slot.name} must be a list of arrays")
    return [Filling(f"{slot.name}{at}", slot, item) for at, item in enumerate(value or ())]


def _missing(form: Form, given: Mapping[str, Any]) -> list[str]:
    return [slot.name for slot in form.slots if slot.name not in given and _default(slot) is REQUIRED]


def _default(slot: TensorSlot[Any]) -> Any:
    if isinstance(slot, Parameter) and slot.axes == ("1",):
        return slot.absent
    return REQUIRED if isinstance(slot, Scalar) and slot.default is None else slot.default
