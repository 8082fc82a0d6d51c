"""An operator's settings, whether its dialect gives them as attributes, scalar operands or short tensors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import msgspec
import numpy as np

from opscope_engine.explain.diagnosis.catalogue.changes import (
    data_of,
    with_data,
)
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import REQUIRED, Attribute, Meaning, Scalar
from opscope_engine.tape.deviation import Change

# Scalars whose names end like this make up one list, in this order.
_LISTS = (("top", "bottom", "left", "right"), ("h", "w"))


@dataclass(frozen=True)
class Setting:
    """A list is a tuple, whose items may each have a slot. `choices` names the values of an enumeration."""

    name: str
    slots: tuple[str, ...]
    value: Any
    default: Any = REQUIRED
    parts: tuple[str, ...] = ()
    choices: Mapping[Any, str] = field(default_factory=dict)
    is_padding: bool = False
    kind: Any = Any

    def accepts(self, value: Any) -> bool:
        try:
            msgspec.convert(value, self.kind)
        except msgspec.ValidationError:
            return False
        return True

    def set_to(self, value: Any) -> dict[str, Change]:
        values = value if len(self.slots) > 1 else [value]
        return {slot: partial(_rebind, slot, item) for slot, item in zip(self.slots, values, strict=True)}

    def in_words(self, value: Any) -> str:
        if isinstance(value, tuple):
            return bracketed(value)
        return self.choices.get(value) or (str(value).lower() if isinstance(value, bool | None) else str(value))


def settings_of(suspect: Suspect) -> list[Setting]:
    found = {setting.name: setting for setting in _by_slot(suspect)}
    for parts in _LISTS:
        for stem in [name.removesuffix(f"_{parts[0]}") for name in found if name.endswith(f"_{parts[0]}")]:
            names = tuple(f"{stem}_{part}" for part in parts)
            if all(name in found for name in names):
                found[stem] = Setting(stem, names, tuple(found.pop(name).value for name in names), parts=parts)
    slots = suspect.operator.slots(suspect.operator.version).values()
    paddings = {slot.name for slot in slots if slot.means is Meaning.PADDING}
    return [replace(setting, is_padding=setting.slots[0] in paddings) for setting in found.values()]


def _by_slot(suspect: Suspect) -> Iterator[Setting]:
    operator = suspect.operator
    for slot in operator.slots(operator.version).values():
        name, held = slot.name, operator.bound.get(slot.name)
        if isinstance(slot, Attribute):
            choices = {choice: choice for choice in slot.choices}
            value = slot.default if held is None else held
            yield Setting(name, (name,), value, slot.default, slot.parts, choices, kind=slot.kind)
        elif isinstance(slot, Scalar) and held is not None:
            yield Setting(name, (name,), slot.kind(data_of(held).item()), slot.default, choices=slot.meanings)
        elif (
            isinstance(held, Argument)
            and held not in suspect.tensors
            and slot.means is not Meaning.ZERO_POINT
            and suspect.is_list(held)
        ):
            yield Setting(name, (name,), tuple(data_of(held).ravel().tolist()))


def _rebind(slot: str, value: Any, bound: Mapping[str, Any]) -> Any:
    if not isinstance(old := bound.get(slot), Argument):
        return value
    return with_data(old, np.reshape(value, old.shape if np.size(value) == old.size else -1))
