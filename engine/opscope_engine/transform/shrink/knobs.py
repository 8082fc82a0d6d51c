"""The numbers of a case that can be changed one at a time: the sizes of its axes, and its operators' settings."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from math import isfinite, log2
from typing import Any, NamedTuple

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.case import Site
from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import REQUIRED, Attribute, Parameter, Scalar, Slot

_LONGEST_LIST = 16


class Place(NamedTuple):
    tensor: str
    axis: int


@dataclass(frozen=True, eq=False)
class Axis:
    """Axes of tensors that have one size, `value`, and keep it in common."""

    name: str
    value: int
    places: tuple[Place, ...]

    @property
    def key(self) -> Hashable:
        return self.places[0]


@dataclass(frozen=True, eq=False)
class Setting:
    """An attribute, an operand that stands for one, a tensor's zero point, or one `item` of such a list.

    It lies in the `attribute` of the operator at `site`, in the values of `tensor`, or in the tensor `quantized`.
    `plainest` are the values to try first: its default, or its first choice.
    """

    name: str
    value: Any
    plainest: tuple[Any, ...] = ()
    site: Site | None = None
    attribute: str | None = None
    tensor: str | None = None
    quantized: str | None = None
    item: int | None = None
    slot: Slot[Any] | None = None

    @property
    def key(self) -> Hashable:
        return self.site, self.attribute, self.tensor, self.quantized, self.item

    @property
    def complexity(self) -> float:
        if self.value in self.plainest:
            return 0
        if isinstance(self.value, str) or not isfinite(self.value):
            return 2000
        return 1 + log2(1 + abs(self.value)) + (0.5 if self.value < 0 else 0) + (8 if self.value % 1 else 0)


Knob = Axis | Setting


def axes_of(lowering: Lowering, leaves: Mapping[str, Array], *, joins_twins: bool) -> list[Axis]:
    """Axes are joined where a signature gives them one name.

    Twins are the unnamed axes of one operator that have the same size and the same distance from the last axis.
    The sizes of results follow from the others, unless the graph is invalid.
    """
    block, groups = lowering.graph.entry, dict[Hashable, Axis]()
    seen = {tensor.scale for tensor in block.tensors.values()}  # scales follow their values
    for position, node in enumerate(block.nodes):
        operator = lowering.operator_at.get(Site(block.name, position))
        ports = {port.name: port for port in operator.ports} if operator else {}
        for name in (*node.operands, *node.outputs) if node.operands or len(block.nodes) == 1 else ():
            if name in seen or name not in block.tensors:
                continue
            seen.add(name)
            shape = leaves[name].shape if name in leaves else block.tensors[name].shape or ()
            named = operator.axes(ports[name]) if operator and name in ports else ()
            labels = named if len(named) == len(shape) else ("",) * len(shape)
            if _is_size_list(lowering, name):
                continue
            may_have_twins = joins_twins and not (name in leaves and _is_read(lowering, name))
            for axis, (size, label) in enumerate(zip(shape, labels, strict=True)):
                if size is None or size < 1 or label.isdecimal():
                    continue
                twins = (axis - len(shape) if operator else None) if may_have_twins else (name, axis)
                key = (position, size, label or twins)
                title = label or f"axis {axis} of {title_of(name, operator)}"
                known = groups.get(key, Axis(title, size, ()))
                groups[key] = Axis(known.name, size, (*known.places, Place(name, axis)))
    return [x for x in groups.values() if lowering.findings or any(place.tensor in leaves for place in x.places)]


def settings_of(lowering: Lowering, leaves: Mapping[str, Array]) -> list[Setting]:
    block, settings = lowering.graph.entry, dict[Hashable, Setting]()
    for position, node in enumerate(block.nodes):
        if not node.operands and len(block.nodes) > 1:
            continue
        site, definition = Site(block.name, position), lowering.dialect.operators.get(node.op)
        slots = definition.slots(lowering.graph.version) if definition else {}
        found = [x for slot in slots.values() for x in _in_attribute(site, slot, node.attributes)]
        operator = lowering.operator_at.get(site)
        for argument in operator.arguments if operator else ():
            if argument.name in leaves and _is_setting(lowering, argument, slots[argument.slot]):
                found += _in_operand(argument, slots[argument.slot], leaves[argument.name])
        for port in operator.ports if operator else ():
            if (scaling := port.tensor.quantization) and scaling.zero_point:
                found.append(Setting(f"the zero point of {port.slot}", scaling.zero_point, (0,), quantized=port.name))
        settings |= {setting.key: setting for setting in found if setting.key not in settings}
    return list(settings.values())


def title_of(name: str, operator: Operator | None) -> str:
    """A tensor's slot, unless it shares that with others."""
    slots = [port.slot for port in operator.ports] if operator else []
    own = [port.slot for port in operator.ports if port.name == name] if operator else []
    return own[0] if own and slots.count(own[0]) == 1 else name


def _is_size_list(lowering: Lowering, name: str) -> bool:
    return lowering.graph.entry.tensors[name].type_name in lowering.dialect.shape_types


def _is_read(lowering: Lowering, name: str) -> bool:
    """Whether the lowering looks at a tensor's integers to decide what to compute."""
    value = lowering.tensors[name].value
    return value.dtype.is_integer and value.index in lowering.tape.reads


def _is_setting(lowering: Lowering, argument: Argument, slot: Slot[Any]) -> bool:
    if argument.size > _LONGEST_LIST:
        return False
    is_declared = isinstance(slot, Scalar) or slot.means is not None or _is_size_list(lowering, argument.name)
    return is_declared or _is_read(lowering, argument.name) or (isinstance(slot, Parameter) and argument.size == 1)


def _in_operand(argument: Argument, slot: Slot[Any], values: Array) -> Iterator[Setting]:
    plainest = (slot.default,) if isinstance(slot.default, int | float) else ()
    for item, value in enumerate(values.ravel().tolist()):
        name = slot.name if values.size == 1 else f"{slot.name}[{item}]"
        yield Setting(name, value, plainest, tensor=argument.name, item=item, slot=slot)


def _in_attribute(site: Site, slot: Slot[Any], attributes: Mapping[str, Any]) -> Iterator[Setting]:
    key = next((spelling for spelling in slot.spellings if spelling in attributes), None)
    if key is None or not isinstance(slot, Attribute | Parameter):
        return
    given, default = attributes[key], None if slot.default is REQUIRED else slot.default
    if isinstance(given, int | float | str):
        choices = slot.choices[:1] if isinstance(slot, Attribute) else ()
        yield Setting(slot.name, given, choices if default is None else (default,), site, key, slot=slot)
    elif isinstance(given, list | tuple) and len(given) <= _LONGEST_LIST:
        parts = slot.parts if isinstance(slot, Attribute) and len(slot.parts) == len(given) else ()
        defaults = default if isinstance(default, tuple) and len(default) == len(given) else ()
        for item, value in enumerate(given):
            if isinstance(value, int | float | str):
                name = f"{slot.name}_{parts[item]}" if parts else f"{slot.name}[{item}]"
                yield Setting(name, value, defaults[item : item + 1], site, key, item=item, slot=slot)
