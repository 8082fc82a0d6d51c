"""An operator as the catalogue sees it, and the changes that several kinds of mistake share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opscope_engine.ir.dtypes import INT16, INT64, Array, DType, TensorType
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Parameter, Scalar
from opscope_engine.tape import Step, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Change
from opscope_engine.tape.roles import Role

_MOST_IN_A_LIST = 12


@dataclass(frozen=True)
class Suspect:
    """The operator as it was rightly lowered."""

    operator: Operator
    is_observed: bool

    def players(self, role: Role) -> list[Any]:
        return [player for played, player in self.operator.invocation.roles if played is role]

    def values(self, role: Role) -> list[Array]:
        return [data_of(player) for player in self.players(role)]

    @cached_property
    def steps(self) -> list[Step]:
        return [step for step in self.operator.arguments[0].tape.steps if step.owner is self.operator.invocation]

    @property
    def result(self) -> TensorType:
        return self.steps[-1].types.result

    def uses(self, test: Callable[[Any], bool]) -> bool:
        """Whether one of its primitives passes a test."""
        return any(test(step.primitive) for step in self.steps)

    @cached_property
    def tensors(self) -> list[Argument]:
        """The operands that hold data, as opposed to settings."""
        slots, first = self.operator.slots(self.operator.version), self.operator.arguments[0]
        return [
            x
            for x in self.operator.arguments
            if x is first or not (isinstance(slots[x.slot], Scalar | Parameter) or self.is_list(x))
        ]

    def is_list(self, x: Argument) -> bool:
        """Whether an operand is a few integers that decide a shape, such as axes or paddings."""
        is_read = x.index in x.tape.reads or x not in self.operator.arguments
        return is_read and x.dtype.is_integer and 0 < x.size <= _MOST_IN_A_LIST

    def on_data(self, change: Callable[[Array], Array], operands: Iterable[Argument]) -> dict[str, Change]:
        return {x.slot: changing(x.slot, change) for x in operands}


def data_of(value: Value) -> Array:
    return value.tape.evaluate(value)


def holding(model: Value, data: Any, dtype: DType | None = None) -> Value:
    """Other values in place of the model's. An operand stays one."""
    data = np.asarray(data)
    value = model.tape.leaf(TensorType(dtype or model.dtype, data.shape), data)
    return Argument(value, model.slot, model.tensor) if isinstance(model, Argument) else value


def remade(change: Callable[[Array], Any]) -> Callable[[Value], Value]:
    """A change to a Value, from one to its data."""
    return lambda value: holding(value, change(data_of(value)))


def changing(slot: str, change: Callable[[Array], Array]) -> Change:
    def changed(bound: Mapping[str, Any]) -> Any:
        held = bound[slot]
        return tuple(map(remade(change), held)) if isinstance(held, tuple) else remade(change)(held)

    return changed


def becoming(new: Any) -> Change:
    return lambda old: new


def integers(data: Any) -> Change:
    """Puts integers in a role, in a type that is wide enough for them and for what the role's type holds."""
    is_small = np.abs(np.asarray(data, np.float64)).max(initial=0) <= INT16.max
    return lambda old: holding(old, data, INT16 if is_small and old.dtype.bits <= 8 else INT64)


def plays(value: Value, role: Role) -> bool:
    """Whether a value, give or take its type, plays a role in the operator that is being recorded."""
    tape, index = value.tape, value.index
    players = {player.index for played, player in (tape.owner.roles if tape.owner else ()) if played is role}
    while index not in players and isinstance(tape.steps[index].primitive, p.Cast):
        (index,) = tape.steps[index].operands
    return index in players


def is_sum(primitive: p.Primitive | None) -> bool:
    is_combination = isinstance(primitive, p.Reduce | p.Pool) and primitive.combine is p.Combine.SUM
    return is_combination or isinstance(primitive, p.Conv)
