"""The words in which an operator declares its operands, results, attributes and types.

Each slot is a descriptor: on a bound operator, `self.input` is the Argument and `self.stride` the attribute's value.
"""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import cache
from typing import Any, Generic, TypeVar, cast

from opscope_engine.ir.versions import Versions
from opscope_engine.opdef.ports import Argument, Output

T = TypeVar("T")
REQUIRED: Any = object()


class Meaning(Enum):
    """What a slot stands for, where code outside its dialect needs to know."""

    PADDING = auto()  # how many cells are added at the sides
    ZERO_POINT = auto()
    AXIS = auto()  # the number of one axis
    AXES = auto()  # a list of them
    KEEPS_AXES = auto()  # whether reduced axes stay, with size 1
    UNSIGNED_RESULT = auto()  # whether the result's bits are unsigned, though its type is signed


class Slot(Generic[T]):
    """An operand, a result or an attribute of an operator. `aliases` are other names that files give it."""

    name: str
    default: Any = REQUIRED

    def __init__(
        self, *, since: str | None = None, until: str | None = None, aliases: str = "", means: Meaning | None = None
    ) -> None:
        self.versions, self.aliases, self.means = Versions(since, until), tuple(aliases.split()), means

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, operator: Any, owner: type) -> T:
        value: T = operator.bound.get(self.name, None if self.default is REQUIRED else self.default)
        return value

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


class TensorSlot(Slot[T]):
    """A slot for a tensor.

    `axes` names the axes and so fixes the rank; equal names must have equal sizes, and a number is that size.
    `rank` is one rank or the lowest and highest, for a slot without named axes. `type` is a column of the operator's
    type table, or the dialect's type names joined by "|", or None for any type.
    """

    is_variadic = False

    def __init__(
        self, axes: str = "", type: str | None = "T", *, rank: int | tuple[int, int] | None = None, **marks: Any
    ) -> None:
        super().__init__(**marks)
        self.axes, self.type = tuple(axes.split()), type
        rank = len(self.axes) if self.axes else rank
        self.ranks = (rank, rank) if isinstance(rank, int) else rank


class InputSlot(TensorSlot[T]):
    def is_operand_in(self, version: str) -> bool:
        return True


class Operand(InputSlot[Argument]):
    pass


class OptionalOperand(InputSlot[Argument | None]):
    """An operand that may be left off the end of the list, marked as omitted, or given by name."""

    default = None


class Operands(InputSlot[tuple[Argument, ...]]):
    """A list of however many operands the other slots leave."""

    is_variadic = True


class Parameter(Operand):
    """An operand that versions up to `attribute_until` give as an attribute, which then arrives as an int32."""

    def __init__(
        self, axes: str = "", type: str | None = "T", *, attribute_until: str, absent: Any = 0, **marks: Any
    ) -> None:
        super().__init__(axes, type, **marks)
        self.attribute_versions, self.absent = Versions(until=attribute_until), absent

    def is_operand_in(self, version: str) -> bool:
        return version not in self.attribute_versions


class Scalar(InputSlot[T]):
    """An operand that is read as a plain number. `meanings` gives the names of a code's values."""

    def __init__(
        self,
        kind: type[T],
        type: str,
        *,
        default: T = REQUIRED,
        meanings: Mapping[Any, str] | None = None,
        **marks: Any,
    ) -> None:
        super().__init__(type=type, rank=0, **marks)
        self.kind: Any = kind
        self.default, self.meanings = default, meanings or {}

    def __get__(self, operator: Any, owner: type) -> T:
        argument = operator.bound.get(self.name)
        if argument is None:
            return cast(T, self.default)
        return cast(T, argument.ints()[0] if self.kind is int else self.kind(argument.read().item()))


class OutputSlot(TensorSlot[T]):
    pass


class Result(OutputSlot[Output]):
    pass


class OptionalResult(OutputSlot[Output | None]):
    default = None


class Results(OutputSlot[tuple[Output, ...]]):
    is_variadic = True


class Scales(TensorSlot[Any]):
    """The scales of the block-scaled tensor in the slot `of`. They come with it, and take no place in a list."""

    default = None

    def __init__(self, of: str, *, is_variadic: bool = False, **marks: Any) -> None:
        super().__init__(type=None, **marks)
        self.of, self.is_variadic = of, is_variadic


class Attribute(Slot[T]):
    """A setting of an operator. `kind` is a type that msgspec can convert to, such as int or tuple[int, ...].

    `parts` names a list's items and so fixes its length. `type` makes the value a column of the type table.
    """

    def __init__(
        self,
        kind: type[T],
        default: T = REQUIRED,
        *,
        parts: str = "",
        choices: str = "",
        type: str | None = None,
        **marks: Any,
    ) -> None:
        super().__init__(**marks)
        self.kind, self.default, self.type = kind, default, type
        self.parts, self.choices = tuple(parts.split()), tuple(choices.split())


class Row:
    """One allowed combination of types, in the dialect's own names. "A|B" allows either."""

    def __init__(self, names: str, *, since: str | None = None, until: str | None = None) -> None:
        self.cells = tuple(tuple(cell.split("|")) for cell in names.split())
        self.versions = Versions(since, until)


class TypeTable:
    """The combinations of types that an operator allows. Slots that name the same column have the same type."""

    def __init__(self, columns: str, *rows: Row | str) -> None:
        self.columns = tuple(columns.split())
        self.rows = tuple(Row(row) if isinstance(row, str) else row for row in rows)

    def rows_in(self, version: str) -> Sequence[Mapping[str, tuple[str, ...]]]:
        return _rows_in(self, version)


@cache
def _rows_in(table: TypeTable, version: str) -> Sequence[Mapping[str, tuple[str, ...]]]:
    return [dict(zip(table.columns, row.cells, strict=True)) for row in table.rows if version in row.versions]
