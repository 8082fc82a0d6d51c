"""Passes that change an operator's form: its optional operands and attributes, and its layouts."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from opscope_engine.execute.lowering import lower
from opscope_engine.ir.case import Case
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.opdef.signature import Attribute, Operands, OptionalOperand
from opscope_engine.transform.editing.operators import with_node
from opscope_engine.transform.shrink.fitting import fit
from opscope_engine.transform.shrink.knobs import Setting
from opscope_engine.transform.shrink.rewriting import with_changes, with_leaves, without_unused
from opscope_engine.transform.shrink.shrinker import Shrinker
from opscope_engine.transform.shrink.specimen import Specimen


class Option(NamedTuple):
    """What a signature lets a node do without. `condition` says that it is there, and `case` lacks it."""

    name: str
    condition: str
    case: Case


def drop_options(shrinker: Shrinker) -> None:
    tried = set[str]()
    while option := next((x for x in options_of(shrinker.best) if x.name not in tried), None):
        tried.add(option.name)
        shrinker.consider(fit(shrinker.best, option.case), f"drop {option.name}")


def options_of(specimen: Specimen) -> Iterator[Option]:
    for site, operator in specimen.operators.items():
        case, node, slots = specimen.case, operator.node, operator.slots(operator.version)
        for slot in slots.values():
            key = next((spelling for spelling in slot.spellings if spelling in node.attributes), None)
            if key and isinstance(slot, Attribute) and slot.default is None:
                lacking = with_node(case, site, attributes=_without(node.attributes, key))
                yield Option(slot.name, f"{slot.name} given", lacking)
        for key in node.named_inputs:
            lacking = with_node(case, site, named_inputs=_without(node.named_inputs, key))
            yield Option(key, f"{key} given", without_unused(lacking))
        for argument in reversed(operator.arguments):
            slot, tensor = slots[argument.slot], argument.tensor
            is_member = isinstance(slot, Operands) and len(operator.bound[slot.name]) > 1
            if argument.name not in node.inputs:
                continue
            if is_member or (isinstance(slot, OptionalOperand) and argument.name == node.inputs[-1]):
                inputs = tuple(name for name in node.inputs if name not in (argument.name, tensor.scale))
                name = f"the operand {argument.name}" if is_member else slot.name
                condition = f"{len(operator.bound[slot.name])} tensors in {slot.name}" if is_member else f"{name} given"
                yield Option(name, condition, without_unused(with_node(case, site, inputs=inputs)))


def reset_layouts(shrinker: Shrinker) -> None:
    for key in [setting.key for setting in shrinker.best.settings]:
        for setting in [x for x in shrinker.best.settings if x.key == key and x.plainest and x.complexity]:
            shrinker.consider(with_layout(shrinker.best, setting, setting.plainest[0]), f"reset {setting.name}")


def with_layout(specimen: Specimen, setting: Setting, value: Any) -> Specimen | None:
    """Where a setting decides the order of an operand's axes, the operand is transposed to go with it."""
    case, moved = with_changes(specimen, {setting: value}, {}), dict[str, Array]()
    with suppress(Unreadable, Unsupported):
        changed = lower(case.graph, case.inputs).operator_at
        for site, operator in specimen.operators.items():
            for argument in operator.arguments if site in changed else ():
                old, new = operator.axes(argument), changed[site].axes(argument)
                is_movable = argument.name in specimen.leaves and len(set(old)) == argument.rank
                if is_movable and old != new and sorted(old) == sorted(new):
                    moved[argument.name] = specimen.leaves[argument.name].transpose([old.index(x) for x in new])
    return fit(specimen, with_leaves(case, moved)) if moved else None


def _without(mapping: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name != key}
