"""The Tape: a lazy record of primitives, from which both engines, the precise run and every trace follow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct

from opscope_engine.ir import limits
from opscope_engine.ir.case import Site
from opscope_engine.ir.dtypes import FLOAT64, INT64, Array, DType, Shape, TensorType
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Deviation
from opscope_engine.tape.primitives import Overflow, Primitive, Rounding, Types
from opscope_engine.tape.roles import Role

T = TypeVar("T")

# Up to this many elements, values that were computed on the way to another are kept for later.
KEPT_ELEMENTS = 1 << 25


class NotKnown(Exception):
    """A value was read that the file does not give, or that a broken operator would have made."""


class Invocation(Struct, eq=False):
    """One execution of a source operator. `scope` is the address prefix of its tensors, such as "body/3/"."""

    op: str
    site: Site
    scope: str = ""
    fallback: str | None = None
    roles: list[tuple[Role, Any]] = []


class Step(NamedTuple):
    """One use of a primitive, or a leaf. A leaf has `data` (None where it is not known) and no primitive."""

    types: Types
    primitive: Primitive | None
    operands: tuple[int, ...]
    owner: Invocation | None
    is_known: bool
    data: Array | None = None

    def evaluate(self, operands: Sequence[Array]) -> Array:
        result = self.types.result
        if self.primitive is None:
            return np.asarray(self.data, result.dtype.carrier)
        if result.size == 0:
            return np.zeros(result.shape, result.dtype.carrier)
        with np.errstate(all="ignore"):
            return np.asarray(self.primitive.numpy(self.types, *operands), result.dtype.carrier)


class Requirement(NamedTuple):
    """A condition on values. `message` and `here` are templates for the `quoted` values where it first fails."""

    condition: "Value"
    rule: str
    message: str
    needs: str
    here: str
    quoted: Mapping[str, "Value"]
    owner: Invocation | None


class Value:
    """A handle on one step's result. Arithmetic on it records further steps; a plain number takes its type."""

    __array_ufunc__ = None  # so that `numpy_scalar * value` comes here too

    def __init__(self, tape: "Tape", index: int) -> None:
        self.tape, self.index = tape, index
        self.type: TensorType = tape.steps[index].types.result
        self.dtype: DType = self.type.dtype
        self.shape: Shape = self.type.shape
        self.rank = len(self.shape)

    @property
    def size(self) -> int:
        return self.type.size

    @property
    def is_known(self) -> bool:
        return self.tape.steps[self.index].is_known

    def playing(self, role: Role) -> "Value":
        return self.tape.role(role, self)

    def cast(
        self, dtype: DType, rounding: Rounding = Rounding.NEAREST_EVEN, overflow: Overflow = Overflow.WRAP
    ) -> "Value":
        return self if dtype is self.dtype else p.Cast(dtype, rounding, overflow)(self)

    def reshape(self, shape: Iterable[int]) -> "Value":
        shape = tuple(shape)
        return self if shape == self.shape else p.Reshape(shape)(self)

    def transpose(self, order: Iterable[int]) -> "Value":
        order = tuple(order)
        return self if order == tuple(range(self.rank)) else p.Transpose(order)(self)

    def move_axis(self, source: int, destination: int) -> "Value":
        order = [axis for axis in range(self.rank) if axis != source % self.rank]
        order.insert(destination % self.rank, source % self.rank)
        return self.transpose(order)

    def broadcast_to(self, shape: Iterable[int]) -> "Value":
        shape = tuple(shape)
        return self if shape == self.shape else p.Broadcast(shape)(self)

    def __getitem__(self, key: int | slice | tuple[int | slice, ...]) -> "Value":
        """Integers and slices as in NumPy, over the leading axes."""
        parts = key if isinstance(key, tuple) else (key,)
        parts += (slice(None),) * (self.rank - len(parts))
        picks = [range(size)[part] for size, part in zip(self.shape, parts, strict=True)]
        ranges = tuple(pick if isinstance(pick, range) else range(pick, pick + 1) for pick in picks)
        sliced = self if ranges == tuple(map(range, self.shape)) else p.Slice(ranges)(self)
        return sliced.reshape(len(pick) for pick in picks if isinstance(pick, range))

    def __bool__(self) -> bool:
        raise TypeError("a Value is lazy: branch on tape.read(value)")

    def __add__(self, other: "Value | float") -> "Value":
        return p.add(self, other)

    def __radd__(self, other: float) -> "Value":
        return p.add(other, self)

    def __sub__(self, other: "Value | float") -> "Value":
        return p.subtract(self, other)

    def __rsub__(self, other: float) -> "Value":
        return p.subtract(other, self)

    def __mul__(self, other: "Value | float") -> "Value":
        return p.multiply(self, other)

    def __rmul__(self, other: float) -> "Value":
        return p.multiply(other, self)

    def __truediv__(self, other: "Value | float") -> "Value":
        return p.divide(self, other)

    def __rtruediv__(self, other: float) -> "Value":
        return p.divide(other, self)

    def __neg__(self) -> "Value":
        return p.negate(self)

    def __abs__(self) -> "Value":
        return p.absolute(self)

    def __lt__(self, other: "Value | float") -> "Value":
        return p.greater(other, self)

    def __le__(self, other: "Value | float") -> "Value":
        return p.greater_equal(other, self)

    def __gt__(self, other: "Value | float") -> "Value":
        return p.greater(self, other)

    def __ge__(self, other: "Value | float") -> "Value":
        return p.greater_equal(self, other)

    def __and__(self, other: "Value | int") -> "Value":
        return p.bitwise_and(self, other)

    def __or__(self, other: "Value | int") -> "Value":
        return p.bitwise_or(self, other)

    def __xor__(self, other: "Value | int") -> "Value":
        return p.bitwise_xor(self, other)

    def __invert__(self) -> "Value":
        return p.bitwise_not(self)

    def __lshift__(self, other: "Value | int") -> "Value":
        return p.shift_left(self, other)

    def __rshift__(self, other: "Value | int") -> "Value":
        return p.shift_right(self, other)


class Tape:
    """A list of steps. Recording one computes nothing.

    On a `precise` tape every float is a float64, so every rounding drops out.
    """

    def __init__(self, *, precise: bool = False) -> None:
        self.precise = precise
        self.steps: list[Step] = []
        self.requirements: list[Requirement] = []
        self.reads: set[int] = set()
        self.owner: Invocation | None = None
        self._evaluated: dict[int, Array] = {}
        self._deviations: Sequence[Deviation] = ()

    @contextmanager
    def deviating(self, deviations: Sequence[Deviation]) -> Iterator[None]:
        """Subjects what is recorded meanwhile to the deviations. Their own steps are subject to the later ones only."""
        outer, self._deviations = self._deviations, deviations
        try:
            yield
        finally:
            self._deviations = outer

    def record(self, primitive: Primitive, operands: Sequence[Value]) -> Value:
        for number, deviation in enumerate(self._deviations, 1):
            if deviation.rewrite:
                with self.deviating(self._deviations[number:]):
                    rewritten: Value | None = deviation.rewrite(primitive, operands)
                if rewritten is not None:
                    return rewritten
        operand_types = tuple(operand.type for operand in operands)
        types = Types(self._held_as(primitive.result(*operand_types)), operand_types)
        is_known = all(operand.is_known for operand in operands)
        return self._append(Step(types, primitive, tuple(operand.index for operand in operands), self.owner, is_known))

    def leaf(self, type: TensorType, data: Array | None) -> Value:
        """Data that already fits its type, or None for a tensor whose values are not known."""
        return self._append(Step(Types(self._held_as(type), ()), None, (), None, data is not None, data))

    def constant(self, data: Any, dtype: DType = INT64) -> Value:
        """Numbers from a lowering. Floats are rounded to the type; integers must fit it."""
        array = (
            p.round_float(np.asarray(data, np.float64), dtype) if dtype.is_float else np.asarray(data, dtype.carrier)
        )
        return self.leaf(TensorType(dtype, array.shape), array)

    def role(self, role: Role, player: T) -> T:
        """Notes what plays a role in the current operator. A deviation may put another player in its place."""
        if self.owner:
            for deviation in self._deviations:
                turn = sum(played is role for played, _ in self.owner.roles)
                if change := deviation.roles.get((role, turn)) or deviation.roles.get(role):
                    with self.deviating(()):
                        player = change(player)
            self.owner.roles.append((role, player))
        return player

    def require(self, condition: Value, rule: str, *, message: str, needs: str, here: str, **quoted: Value) -> None:
        """States a condition on values: where it fails, the result is unpredictable."""
        self.requirements.append(Requirement(condition, rule, message, needs, here, quoted, self.owner))

    def require_within(self, value: Value, low: int, high: int, rule: str, subject: str) -> None:
        if low > value.dtype.min or high < value.dtype.max:
            self.require(
                (value >= max(low, value.dtype.min)) & (value <= min(high, value.dtype.max)),
                rule,
                message=f"{subject} is {{value}}, outside {low} to {high}",
                needs=f"{low} <= {subject} <= {high}",
                here=f"{subject} = {{value}}",
                value=value,
            )

    def read(self, value: Value) -> Array:
        """Evaluates a value that decides a shape or a branch. The tape then holds for these inputs only."""
        self.reads.add(value.index)
        return self.evaluate(value)

    def fall_back(self, reason: str) -> None:
        """Declares that the current operator picks result values in Python, so onnxruntime does not compute it."""
        if self.owner:
            self.owner.fallback = reason

    def evaluate(self, value: Value) -> Array:
        """Computes in NumPy just what one value needs."""
        if not value.is_known:
            raise NotKnown
        if value.index in self._evaluated:
            return self._evaluated[value.index]
        needed, pending = set(), [value.index]
        while pending:
            if (index := pending.pop()) not in self._evaluated and index not in needed:
                needed.add(index)
                pending += self.steps[index].operands
        self.enforce_limits(needed)
        is_large = sum(self.steps[index].types.result.size for index in needed) > KEPT_ELEMENTS
        last_use = {x: index for index in sorted(needed) for x in self.steps[index].operands} if is_large else {}
        for index in sorted(needed):
            step = self.steps[index]
            self._evaluated[index] = step.evaluate([self._evaluated[operand] for operand in step.operands])
            for operand in needed.intersection(step.operands) if is_large else ():
                if last_use[operand] == index:
                    del self._evaluated[operand]
        return self._evaluated[value.index]

    def remember(self, values: Mapping[int, Array]) -> None:
        """Takes over values that an engine has computed, by their steps."""
        self._evaluated |= values

    def enforce_limits(self, indices: Iterable[int]) -> None:
        types = [self.steps[index].types.result for index in indices]
        if types:
            largest = max(types, key=lambda type: type.size)
            limits.TENSOR_ELEMENTS.enforce(largest.size, f"a tensor of shape {list(largest.shape)}")
            limits.RUN_ELEMENTS.enforce(sum(type.size for type in types), "this graph")

    def _held_as(self, type: TensorType) -> TensorType:
        return TensorType(FLOAT64, type.shape) if self.precise and type.dtype.is_float else type

    def _append(self, step: Step) -> Value:
        self.steps.append(step)
        return Value(self, len(self.steps) - 1)
