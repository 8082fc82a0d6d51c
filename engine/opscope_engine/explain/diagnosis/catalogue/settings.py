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
from opscope_engine.ir.case import Tensor
from opscope_engine.ir.dtypes import BOOL, FLOAT32, INT32
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import REQUIRED, Attribute, Meaning, Scalar
from opscope_engine.tape.deviation import Change

# Scalars whose names end like this make up one list, in this order.
_LISTS = (("top", "bottom", "left", "right"), ("h", "w"))
_SCALAR_TYPES = {bool: BOOL, int: INT32, float: FLOAT32}


@dataclass(frozen=True)
class Setting:
    """A list is a tuple, whose items may each have a slot. `choices` names the values of an enumeration."""

    name: str
    slots: tuple[str, ...]
    value: Any
    default: Any = REQUIRED
    parts: tuple[str, ...] = ()
    choices: Mapping[Any, str] = field(default_factory=dict)
    means: Meaning | None = None
    kind: Any = Any
    is_operand: bool = False

    @property
    def is_padding(self) -> bool:
        return self.means is Meaning.PADDING

    def accepts(self, value: Any) -> bool:
        try:
            msgspec.convert(value, self.kind)
        except msgspec.ValidationError:
            return False
        return True

    def set_to(self, value: Any) -> dict[str, Change]:
        values = value if len(self.slots) > 1 else [value]
        return {
            slot: partial(_rebind, slot, item, self.is_operand) for slot, item in zip(self.slots, values, strict=True)
        }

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
                items = [found.pop(name) for name in names]
                values = tuple(item.value for item in items)
                found[stem] = Setting(stem, names, values, parts=parts, is_operand=items[0].is_operand)
    meanings = {slot.name: slot.means for slot in suspect.operator.slots(suspect.operator.version).values()}
    return [replace(setting, means=meanings[setting.slots[0]]) for setting in found.values()]


def _by_slot(suspect: Suspect) -> Iterator[Setting]:
    operator = suspect.operator
    for slot in operator.slots(operator.version).values():
        name, held = slot.name, operator.bound.get(slot.name)
        if isinstance(slot, Attribute):
            choices = {choice: choice for choice in slot.choices}
            value = slot.default if held is None else held
            yield Setting(name, (name,), value, slot.default, slot.parts, choices, kind=slot.kind)
        elif isinstance(slot, Scalar) and (held is not None or slot.default not in (REQUIRED, None)):
            value = slot.default if held is None else slot.kind(data_of(held).item())
            yield Setting(name, (name,), value, slot.default, choices=slot.meanings, is_operand=True)
        elif (
            isinstance(held, Argument)
            and held not in suspect.tensors
            and slot.means is not Meaning.ZERO_POINT
            and suspect.is_list(held)
        ):
            yield Setting(name, (name,), tuple(data_of(held).ravel().tolist()))


def _rebind(slot: str, value: Any, is_operand: bool, bound: Mapping[str, Any]) -> Any:
    if not isinstance(old := bound.get(slot), Argument):
        if not is_operand:
            return value
        tape, dtype = next(x.tape for x in bound.values() if isinstance(x, Argument)), _SCALAR_TYPES[type(value)]
        return Argument(tape.constant(value, dtype), slot, Tensor(slot, dtype=dtype, shape=()))
    return with_data(old, np.reshape(value, old.shape if np.size(value) == old.size else -1))
