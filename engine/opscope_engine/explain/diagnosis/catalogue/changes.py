"""Changes to an operator's slots and roles that several kinds of mistake share."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from opscope_engine.explain.diagnosis.recording import Place, ValueEdit
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.ir.dtypes import INT16, INT64, Array, DType, TensorType
from opscope_engine.opdef.ports import Argument
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Change
from opscope_engine.tape.roles import Role


def data_of(value: Value) -> Array:
    return value.tape.evaluate(value)


def with_data(model: Value, data: Any, dtype: DType | None = None) -> Value:
    """Other values in place of the model's. An operand stays one."""
    data = np.asarray(data)
    value = model.tape.leaf(TensorType(dtype or model.dtype, data.shape), data)
    return Argument(value, model.slot, model.tensor) if isinstance(model, Argument) else value


def change_data(change: Callable[[Array], Any]) -> Callable[[Value], Value]:
    """A change to a Value, from one to its data."""
    return lambda value: with_data(value, change(data_of(value)))


def edit_operands(suspect: Suspect, change: ValueEdit, operands: Iterable[Argument]) -> dict[Place, ValueEdit]:
    return {suspect.place_of(x): change for x in operands}


def replace_with(new: Any) -> Change:
    return lambda old: new


def replace_with_integers(data: Any) -> Change:
    """Puts integers in a role, in a type that is wide enough for them and for what the role's type holds."""
    is_small = np.abs(np.asarray(data, np.float64)).max(initial=0) <= INT16.max
    return lambda old: with_data(old, data, INT16 if is_small and old.dtype.bits <= 8 else INT64)


def plays(value: Value, role: Role) -> bool:
    """Whether a value, give or take its type, plays a role in the operator that is being recorded."""
    tape, index = value.tape, value.index
    players = {player.index for played, player in (tape.owner.roles if tape.owner else ()) if played is role}
    while index not in players and isinstance(tape.steps[index].primitive, p.Cast):
        (index,) = tape.steps[index].operands
    return index in players
