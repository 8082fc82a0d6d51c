"""An operator is written once: a signature, its rules and its lowering."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from opscope_engine.ir.case import Block, Graph, Node
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.ports import Argument, Output, Port
from opscope_engine.opdef.signature import Slot, TypeTable, Versions, version_key
from opscope_engine.tape import Invocation, Tape, Value

if TYPE_CHECKING:
    from opscope_engine.opdef.dialect import Dialect

Range = tuple[float, float]


class Context(Protocol):
    """What an operator may use of the lowering that it is part of."""

    graph: Graph
    variables: dict[str, Value]

    def call(self, block: Block, arguments: Sequence[Value], iteration: int | None = None) -> list[Value]:
        """Lowers a branch, or one iteration of a loop's block."""

    def iterations(self) -> Iterator[int]:
        """Counts a loop's iterations, and ends when the run's allowance of them is spent."""


class Operator:
    """An instance is one node of a graph, bound to its operands. Slots come in the order of their declaration."""

    name: ClassVar[str]
    summary: ClassVar[str]
    versions: ClassVar[Versions]
    dialect: ClassVar["Dialect"]

    types: ClassVar[TypeTable] = TypeTable("", "")
    # The operand lists that it accepts, where declaration order does not say it all. A list may end at any "|".
    forms: ClassVar[tuple[str, ...]] = ()
    # The dialect's own name for a rule that follows from the signature, by the generic name, by the axis's name or
    # by "rank(slot)".
    rule_names: ClassVar[Mapping[str, str]] = {}

    def __init__(self, node: Node, invocation: Invocation, context: Context) -> None:
        self.node, self.invocation, self.context = node, invocation, context
        self.version = context.graph.version
        self.bound: dict[str, Any] = {}
        self.arguments: list[Argument] = []
        self.outputs: list[Output] = []
        self.type_row: dict[str, str] = {}

    def findings(self) -> Iterator[Finding]:
        """Rules that hold whatever the ranks are."""
        yield from ()

    def shape_findings(self) -> Iterator[Finding]:
        """Rules that may count on the declared ranks. Types and the rules of `findings` may still be broken."""
        yield from ()

    def closing_findings(self) -> Iterator[Finding]:
        """Rules that a dialect puts on all its operators. They come last, since most other faults break them too."""
        yield from ()

    def lower(self, t: Tape) -> Value | Sequence[Value]:
        raise NotImplementedError

    def axes(self, port: Port) -> tuple[str, ...]:
        """Overridden where a layout attribute decides the order."""
        return tuple(getattr(self.slots(self.version)[port.slot], "axes", ()))

    def ranks(self, port: Port) -> tuple[int, int] | None:
        """The lowest and highest rank. Overridden where the version or the type decides them."""
        return getattr(self.slots(self.version)[port.slot], "ranks", None)

    def suggest(self, argument: Argument, random: np.random.Generator) -> Range | Array | None:
        """For an input that has to be made up: a range or the very values that this operator's REQUIREs allow."""
        return None

    def since(self, version: str) -> bool:
        return version_key(self.version) >= version_key(version)

    def dtype_of(self, column: str) -> DType:
        """The type that the matching row of the type table gives a column."""
        return self.dialect.types[self.type_row[column]]

    @property
    def departure(self) -> str | None:
        """How this node's result follows its suite against the specification, even as far as its type."""
        return None

    @property
    def ports(self) -> list[Port]:
        return [*self.arguments, *self.outputs]

    @classmethod
    @cache
    def slots(cls, version: str) -> Mapping[str, Slot[Any]]:
        declared = {name: slot for base in reversed(cls.__mro__) for name, slot in vars(base).items()}
        return {name: slot for name, slot in declared.items() if isinstance(slot, Slot) and version in slot.versions}
