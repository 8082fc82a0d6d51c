"""Words for the steps of an operator's lowering: its operands, roles and attributes, and formulas over them."""

from functools import cache, cached_property, partial
from math import isclose
from typing import Any

from opscope_engine.explain.diagnosis.formula import number_in_words, written
from opscope_engine.explain.diagnosis.functions import function_at
from opscope_engine.explain.diagnosis.recording import MOVES, Recording
from opscope_engine.explain.diagnosis.spelling import Derived
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Scalar
from opscope_engine.tape import Step, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.elementwise import Elementwise
from opscope_engine.tape.roles import Role

_DEEPEST = 3


class NamedSteps:
    """A recording whose steps can be put in words."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.operator, self.steps = recording, recording.operator, recording.steps
        self.function_at = cache(partial(function_at, recording))
        self._formulas: dict[tuple[int, int], str] = {}

    def players(self, role: Role) -> list[Any]:
        """What plays a role in this operator, each time that it is played."""
        return [player for played, player in self.operator.invocation.roles if played is role]

    def origin(self, index: int) -> int:
        """The step whose values this one only moves or converts, or an earlier one that has a name."""
        return self._origins[index]

    def role_of(self, index: int) -> Role | None:
        return self._roles.get(index) or self._roles.get(self.origin(index))

    def name_of(self, index: int) -> str | None:
        """Of the operand, role or attribute that a step stands for."""
        return self._names.get(self.origin(index))

    def formula(self, index: int, room: int = 48) -> str:
        """What a step computes, such as "sqrt(variance + epsilon)". What does not fit the room is left out."""
        if (index, room) not in self._formulas:
            attempts = (self._formula(index, depth) for depth in range(_DEEPEST, 0, -1))
            self._formulas[index, room] = next(
                (each for each in attempts if len(each) <= room), self._formula(index, 1)
            )
        return self._formulas[index, room]

    def _formula(self, index: int, depth: int) -> str:
        index = self.origin(index)
        step = self.steps[index]
        if index in self._names:
            return self._names[index]
        if step.primitive is None:
            return number_in_words(step.data.item()) if step.data is not None and step.data.size == 1 else "table"
        if isinstance(step.primitive, p.Conv):
            return "sum of products"
        if isinstance(step.primitive, p.Reduce | p.Pool):
            return f"{step.primitive.combine.name.lower()}({self._formula(step.operands[0], depth - 1)})"
        if isinstance(step.primitive, Derived):
            return step.primitive.formula
        if step.primitive is p.divide and self.role_of(step.operands[1]) is Role.DIVISOR:
            total = self._formula(step.operands[0], depth)
            if total.startswith("sum("):
                return "mean" + total.removeprefix("sum")
        if step.primitive is p.multiply and step.operands[0] == step.operands[1]:
            return written("{} ^ 2", [self._formula(step.operands[0], depth)])
        if (use := self.function_at(index)) and len(use.path) > 1:
            return written(use.function.template, [self._formula(use.source, depth - 1)])
        if depth > 0 and isinstance(step.primitive, Elementwise):
            return written(step.primitive.formula, [self._formula(operand, depth - 1) for operand in step.operands])
        return "..."

    @cached_property
    def _origins(self) -> list[int]:
        origins: list[int] = []
        for index, step in enumerate(self.steps):
            only_moves = index not in self._names and type(step.primitive) in MOVES
            origins.append(origins[step.operands[0]] if only_moves else index)
        return origins

    @cached_property
    def _roles(self) -> dict[int, Role]:
        """A value that plays several goes by its first."""
        played = reversed(self.operator.invocation.roles)
        return {player.index: role for role, player in played if isinstance(player, Value)}

    @cached_property
    def _names(self) -> dict[int, str]:
        """An operand goes by its slot, and a constant by the attribute that it equals or else by its role."""
        names = {index: str(role) for index, role in self._roles.items() if self.steps[index].primitive is None}
        is_only_a_clamp = self.players(Role.CLAMP) and len(self.operator.arguments) == 1
        for bounds in self.players(Role.CLAMP):
            for name, bound in zip(("lower bound", "upper bound"), bounds, strict=True):
                users = [step for step in self.steps if step.primitive in (p.maximum, p.minimum) and bound is not None]
                names |= {step.operands[1]: name for step in users if _holds(self.steps[step.operands[1]], bound)}
        for name, slot in self.operator.slots(self.operator.version).items():
            held = self.operator.bound.get(name, slot.default)
            if isinstance(held, Argument):
                names[held.index] = name
                if isinstance(slot, Scalar) and held.dtype.is_float:
                    held = self.recording.tape.evaluate(held).item()
            elif isinstance(held, tuple):
                names |= {x.index: f"{name}[{number}]" for number, x in enumerate(held) if isinstance(x, Argument)}
            if (type(held) is float and held not in (0, 1)) or (type(held) in (int, float) and is_only_a_clamp):
                names |= {index: name for index, step in enumerate(self.steps) if _holds(step, held)}
        return names


def _holds(step: Step, number: float) -> bool:
    """Whether a step is a constant of this value, give or take its rounding to a narrow type."""
    return step.data is not None and step.data.shape == () and isclose(float(step.data), number, rel_tol=1e-3)
