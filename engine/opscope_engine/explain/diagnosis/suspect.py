"""An operator that may be at fault, as the generators of mistakes see it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from math import isclose
from typing import Any

from opscope_engine.explain.diagnosis.formula import number_in_words, written
from opscope_engine.explain.diagnosis.functions import function_at
from opscope_engine.explain.diagnosis.mistake import Kind, Mistake
from opscope_engine.explain.diagnosis.recording import MOVES, Derived, Place, Recording, operand_place
from opscope_engine.explain.diagnosis.sizes import Sizes, sizes_of
from opscope_engine.ir.dtypes import Array, TensorType
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Parameter, Scalar
from opscope_engine.tape import Step, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.elementwise import Elementwise
from opscope_engine.tape.primitives.ranking import Largest
from opscope_engine.tape.roles import Role

_MOST_IN_A_LIST = 12
_MOST_TURNS_TRIED_ALONE = 3
_PLAIN_STEPS = 6
_KINDS = {
    Role.INPUT_ZERO_POINT: Kind.ZERO_POINT,
    Role.WEIGHT_ZERO_POINT: Kind.ZERO_POINT,
    Role.OUTPUT_ZERO_POINT: Kind.ZERO_POINT,
    Role.PADDING_FILL: Kind.PADDING,
    Role.BIAS: Kind.OPERAND,
}


@dataclass(frozen=True, eq=False)
class Target:
    """A place at which to mutate the tape, with the step that stands for it."""

    place: Place
    at: int
    step: Step


class Suspect:
    """The operator as it is rightly lowered: its steps, their roles, and words for them."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.operator, self.steps = recording, recording.operator, recording.steps
        self.result: TensorType = self.steps[recording.results[0]].types.result
        self.function_at = cache(partial(function_at, recording))
        self._formulas: dict[tuple[int, int], str] = {}

    def players(self, role: Role) -> list[Any]:
        """What plays a role in this operator, each time that it is played."""
        return [player for played, player in self.operator.invocation.roles if played is role]

    def values(self, role: Role) -> list[Array]:
        return [player.tape.evaluate(player) for player in self.players(role)]

    def uses(self, *primitives: p.Primitive | type[p.Primitive]) -> bool:
        """Whether a step has one of these primitives, or one of their classes."""
        return any(s.primitive in primitives or type(s.primitive) in primitives for s in self.steps)

    @property
    def selects(self) -> bool:
        """Whether the values decide which of them is taken."""
        combined = (step.primitive for step in self.steps if isinstance(step.primitive, p.Reduce | p.Pool))
        return self.uses(Largest) or (any(each.combine.selects for each in combined) and not self.uses(p.exp))

    @property
    def finds_index(self) -> bool:
        """Whether the result is the place of a row's extreme."""
        return self.result.dtype.is_integer and self.uses(p.equal) and self.uses(p.Reduce)

    @cached_property
    def tensors(self) -> list[Argument]:
        """The operands that hold data, as opposed to settings. The first operand always counts."""
        slots, (first, *others) = self.operator.slots(self.operator.version), self.operator.arguments
        return [first, *(x for x in others if not (isinstance(slots[x.slot], Scalar | Parameter) or self.is_list(x)))]

    def is_list(self, x: Argument) -> bool:
        """Whether an operand is a few integers that decide a shape, such as axes or paddings."""
        is_read = x.index in x.tape.reads or x not in self.operator.arguments
        return is_read and x.dtype.is_integer and 0 < x.size <= _MOST_IN_A_LIST

    @cached_property
    def result_axes(self) -> tuple[str, ...]:
        return self.operator.axes(self.operator.outputs[0])

    @cached_property
    def sizes(self) -> Sizes:
        return sizes_of(self.operator, self.result.shape, self.result_axes)

    def place_of(self, x: Argument) -> Place:
        return operand_place(self.operator.arguments.index(x))

    @cached_property
    def targets(self) -> list[Target]:
        """Each line of the lowering that leads to a result. One that runs a few times is also taken turn by turn."""
        return list(self._targets())

    @cached_property
    def tables(self) -> list[Target]:
        """What a backend holds in memory and indexes: the operands, and named lists such as scales."""
        leaves = (t for t in self.targets if t.step.primitive is None and t.step.types.result.size > 1)
        return [t for t in leaves if self.name_of(t.at) and self.role_of(t.at) is not Role.DIVISOR]

    def axes_of(self, target: Target) -> tuple[str, ...]:
        return next((self.operator.axes(x) for x in self.tensors if x.index == target.at), ())

    @cached_property
    def operand_groups(self) -> list[list[Target]]:
        """The operands that one slip in loading may hit: each of the first few alone, or the first two together."""
        steps = {x.index for x in self.tensors[:3]}
        alone = [target for target in self.targets if target.at in steps]
        are_alike = len(alone) > 1 and alone[0].step.types.result.dtype is alone[1].step.types.result.dtype
        return [[target] for target in alone] + ([alone[:2]] if are_alike else [])

    def _targets(self) -> Iterator[Target]:
        live = set(self.recording.live)
        for line, indices in self.recording.lines.items():
            turns = [(turn, index) for turn, index in enumerate(indices) if index in live]
            if line == "result" or not turns or isinstance(self.steps[indices[0]].primitive, Derived):
                continue
            if line != "operand":
                yield Target(Place(line), turns[-1][1], self.steps[turns[-1][1]])
            if line == "operand" or 1 < len(turns) <= _MOST_TURNS_TRIED_ALONE:
                yield from (Target(Place(line, turn), index, self.steps[index]) for turn, index in turns)
            elif (period := self._period(indices)) and len(turns) == len(indices):
                yield from (Target(Place(line, n % period, period), at, self.steps[at]) for n, at in turns[-period:])

    def _period(self, indices: list[int]) -> int | None:
        """After how many turns a line that serves several named operands comes back to the first."""
        if self.origin(indices[0]) != indices[0] or len(self.steps[indices[0]].operands) < 2:
            return None
        names = [self.name_of(self.steps[index].operands[1]) for index in indices]
        periods = (period for period in (1, 2, 3) if names[period:] == names[:-period])
        return period if (period := next(periods, 1)) > 1 else None

    def origin(self, index: int) -> int:
        """The step whose values this one only moves or converts, or an earlier one that has a name."""
        while index not in self._names and isinstance(self.steps[index].primitive, MOVES):
            index = self.steps[index].operands[0]
        return index

    def role_of(self, index: int) -> Role | None:
        return self._roles.get(index) or self._roles.get(self.origin(index))

    def kind_of(self, operands: Iterable[int]) -> Kind:
        """Of a mistake in a step with these operands."""
        kinds = (_KINDS.get(role) for index in operands if (role := self.role_of(index)))
        return next(filter(None, kinds), Kind.FORMULA)

    def mistake_at(
        self, target: Target, kind: Kind, cause: str, prior: float, detail: str = "", **changes: Any
    ) -> Mistake:
        """A line that runs several times seldom goes wrong in just one of them, unless each has its own operand."""
        if target.place.turn is not None and target.place.line != "operand":
            turns = target.place.period or len(self.recording.lines[target.place.line])
            detail = "; ".join(filter(None, [detail, f"only in use {target.place.turn + 1} of {turns}"]))
            prior += 0.5
        if (target.step.primitive and target.at not in self._data_steps) or target.at in self.spelling:
            prior += 4  # how opscope works out an index or a function says little of how a backend does
        return Mistake(kind, cause, detail, prior, **changes)

    @cached_property
    def spelling(self) -> set[int]:
        """The steps within a function that is spelled at length, to keep it accurate."""
        uses = filter(None, (self.function_at(target.at) for target in self.targets))
        return {at for use in uses if len(use.inner) > _PLAIN_STEPS for at in use.inner} - self._names.keys()

    @cached_property
    def _data_steps(self) -> set[int]:
        """The steps that depend on an operand or play a role."""
        found = {x.index for x in self.operator.bound.values() if isinstance(x, Value)} | set(self._roles)
        found |= {x.index for x in self.operator.arguments}
        for index, step in enumerate(self.steps):
            if not found.isdisjoint(step.operands):
                found.add(index)
        return found

    def name_of(self, index: int) -> str | None:
        """Of the operand, role or attribute that a step stands for."""
        return self._names.get(self.origin(index))

    def formula(self, index: int, room: int = 48) -> str:
        """What a step computes, such as "sqrt(variance + epsilon)". What does not fit the room is left out."""
        if (index, room) not in self._formulas:
            attempts = (self._formula(index, depth) for depth in (3, 2, 1))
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
        if (use := self.function_at(index)) and len(use.path) > 1:
            return written(use.function.template, [self._formula(use.source, depth - 1)])
        if depth > 0 and isinstance(step.primitive, Elementwise):
            return written(step.primitive.formula, [self._formula(operand, depth - 1) for operand in step.operands])
        return "..."

    @cached_property
    def numbers(self) -> dict[str, float]:
        """The single numbers of this case that have a name: attributes, scalar operands and scalars in roles."""
        found = {name: held for name, held in self.operator.bound.items() if type(held) in (int, float)}
        for index, name in self._names.items():
            if self.steps[index].types.result.size == 1:
                found.setdefault(name, self.recording.tape.evaluate(Value(self.recording.tape, index)).item())
        return found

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


def the(name: str | None) -> str:
    """A one-letter slot needs a noun before it."""
    return f"the {name}" if name and len(name) > 1 else f"the operand {name}"


def is_sum(primitive: p.Primitive | None) -> bool:
    is_combination = isinstance(primitive, p.Reduce | p.Pool) and primitive.combine is p.Combine.SUM
    return is_combination or isinstance(primitive, p.Conv) or primitive is p.cumulative_sum
