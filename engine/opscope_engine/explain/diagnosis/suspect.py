"""An operator that may be at fault, as the generators of mistakes see it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from opscope_engine.explain.diagnosis.mistake import Kind, Mistake
from opscope_engine.explain.diagnosis.naming import NamedSteps
from opscope_engine.explain.diagnosis.recording import Place, Recording, operand_place
from opscope_engine.explain.diagnosis.sizes import Sizes, joined, sizes_of
from opscope_engine.explain.diagnosis.spelling import Derived
from opscope_engine.ir.dtypes import Array, Shape, TensorType
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Parameter, Scalar
from opscope_engine.tape import Step, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.ranking import Largest
from opscope_engine.tape.roles import Role

_MOST_IN_A_LIST = 12
_MOST_TURNS_TRIED_ALONE = 3
_PLAIN_STEPS = 6
# Of a lowering that is longer, such as one in fixed point, only the sums and the last lines are mutated.
_MOST_LINES = 400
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


class Suspect(NamedSteps):
    """The operator as it is rightly lowered, and the places at which it can be mutated."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self.result: TensorType = self.steps[recording.results[0]].types.result

    def values(self, role: Role) -> list[Array]:
        return [player.tape.evaluate(player) for player in self.players(role)]

    def uses(self, *primitives: p.Primitive | type[p.Primitive]) -> bool:
        """Whether a step has one of these primitives, or one of their classes."""
        return not self._primitives.isdisjoint(primitives)

    @cached_property
    def _primitives(self) -> set[object]:
        return {each for step in self.steps for each in (step.primitive, type(step.primitive))}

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
        targets = list(self._targets())
        inner = [target for target in targets if target.step.primitive or not self.name_of(target.at)]
        too_early = set(inner[:-_MOST_LINES])
        return [target for target in targets if target not in too_early or p.is_sum(target.step.primitive)]

    @cached_property
    def values_by_type(self) -> dict[tuple[bool, bool, Shape], list[Target]]:
        """The targets that can be told apart in words, latest first, by `likeness`."""
        found = defaultdict(list)
        for target in sorted(self.targets, key=lambda target: -target.at):
            if self.name_of(target.at) or self.steps[self.origin(target.at)].primitive:
                found[likeness(target.step.types.result)].append(target)
        return found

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
            detail = joined(detail, f"only in use {target.place.turn + 1} of {turns}")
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

    @cached_property
    def numbers(self) -> dict[str, float]:
        """The single numbers of this case that have a name: attributes, scalar operands and scalars in roles."""
        found = {name: held for name, held in self.operator.bound.items() if type(held) in (int, float)}
        for index, name in self._names.items():
            if self.steps[index].types.result.size == 1:
                found.setdefault(name, self.recording.tape.evaluate(Value(self.recording.tape, index)).item())
        return found


def likeness(type: TensorType) -> tuple[bool, bool, Shape]:
    """One value can stand in for another of the same likeness."""
    return type.dtype.is_float, type.dtype.bits == 1, type.shape


def the(name: str | None) -> str:
    """A one-letter slot needs a noun before it."""
    return f"the {name}" if name and len(name) > 1 else f"the operand {name}"
