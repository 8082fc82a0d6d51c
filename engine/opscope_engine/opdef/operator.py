"""An operator is written once: a signature, its rules and its lowering."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache
from typing import Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np

from opscope_engine.ir.case import Block, Graph, Node
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.versions import Versions
from opscope_engine.opdef.ports import Argument, Output, Port
from opscope_engine.opdef.signature import Slot, TypeTable
from opscope_engine.opdef.type_system import TypeSystem
from opscope_engine.tape import Invocation, Tape, Value
from opscope_engine.tape.deviation import Deviation

Range = tuple[float, float]
# In quotes, since NumPy would load its generators, which few runs need.
Random: TypeAlias = "np.random.Generator"


class Context(Protocol):
    """What an operator may use of the lowering that it is part of."""

    graph: Graph
    variables: dict[str, Value]

    def call(self, block: Block, arguments: Sequence[Value], iteration: int | None = None) -> list[Value]:
        """Lowers a branch, or one iteration of a loop's block."""

    def iterations(self) -> Iterator[int]:
        """Counts a loop's iterations, and ends when the run's allowance of them is spent."""


class Operator:
    """An operator's definition. An instance is one node of a graph, bound to its operands.

    Slots come in the order of their declaration. `deviations` are those with which the node was lowered.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    versions: ClassVar[Versions]
    dialect: ClassVar[TypeSystem]

    types: ClassVar[TypeTable] = TypeTable("", "")
    # The operand lists that it accepts, where declaration order does not say it all. A list may end at any "|".
    forms: ClassVar[tuple[str, ...]] = ()
    # The dialect's own name for a rule that follows from the signature, by the generic name, by the axis's name or
    # by "rank(slot)" or "type(slot)".
    rule_names: ClassVar[Mapping[str, str]] = {}
    # Whether its window steps through the output, as a transposed convolution's does.
    steps_through_output: ClassVar[bool] = False

    def __init__(self, node: Node, invocation: Invocation, context: Context) -> None:
        self.node, self.invocation, self.context = node, invocation, context
        self.version = context.graph.version
        self.bound: dict[str, Any] = {}
        self.arguments: list[Argument] = []
        self.outputs: list[Output] = []
        self.type_row: dict[str, str] = {}
        self.deviations: Sequence[Deviation] = ()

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

    def record(self, t: Tape, deviations: Sequence[Deviation]) -> list[Value]:
        """Lowers the node with the deviations laid over it."""
        node = self
        lower: Callable[[Any, Tape], Value | Sequence[Value]] = type(self).lower
        for deviation in deviations:
            node = node.rebound({slot: change(node.bound) for slot, change in deviation.slots.items()})
            lower = deviation.lower or lower
        with t.deviating(deviations):
            lowered = lower(node, t)
        results = [lowered] if isinstance(lowered, Value) else list(lowered)
        for deviation in deviations:
            results = list(map(deviation.result, results)) if deviation.result else results
        return results

    def rebound(self, changes: Mapping[str, Any]) -> Self:
        """The same node with other values in some slots."""
        if not changes:
            return self
        twin = copy(self)
        twin.bound = {**self.bound, **changes}
        twin.arguments = [changes[x.slot] if isinstance(changes.get(x.slot), Value) else x for x in self.arguments]
        return twin

    def axes(self, port: Port) -> tuple[str, ...]:
        """Overridden where a layout attribute decides the order."""
        return tuple(getattr(self.slots(self.version)[port.slot], "axes", ()))

    def ranks(self, port: Port) -> tuple[int, int] | None:
        """The lowest and highest rank. Overridden where the version or the type decides them."""
        return getattr(self.slots(self.version)[port.slot], "ranks", None)

    def type_column(self, port: Port) -> str | None:
        """The slot's column of the type table, or its type names. Overridden where another operand decides them."""
        return getattr(self.slots(self.version)[port.slot], "type", None)

    def rule_name(self, key: str) -> str | None:
        """From `rule_names`. Overridden where the version decides."""
        return self.rule_names.get(key)

    def suggest(self, argument: Argument, random: Random) -> Range | Array | None:
        """For an input that has to be made up: a range or the very values that this operator's REQUIREs allow."""
        return None

    def since(self, version: str) -> bool:
        return self.version >= version

    def dtype_of(self, column: str) -> DType:
        """The type that the matching row of the type table gives a column."""
        return self.dialect.types[self.type_row[column]]

    @property
    def ports(self) -> list[Port]:
        return [*self.arguments, *self.outputs]

    @classmethod
    @cache
    def slots(cls, version: str) -> Mapping[str, Slot[Any]]:
        declared = {name: slot for base in reversed(cls.__mro__) for name, slot in vars(base).items()}
        return {name: slot for name, slot in declared.items() if isinstance(slot, Slot) and version in slot.versions}
