"""An operator set: its types, its operators, its suite's quirks and its way of judging a result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from opscope_engine.ir.case import Block, Graph, Tensor
from opscope_engine.ir.dtypes import DType
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.versions import Version, Versions
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.tolerance import Tolerance
from opscope_engine.opdef.type_system import TypeSystem
from opscope_engine.tape import Value
from opscope_engine.tape.deviation import Deviation

OperatorClass = TypeVar("OperatorClass", bound=type[Operator])
# Gives None for an operator that it leaves alone.
Deviate = Callable[[Any], Deviation | None]


class BoundValue(NamedTuple):
    """A tensor of the file, bound to its value on the tape. `scope` + its name is its address."""

    tensor: Tensor
    value: Value
    block: str
    scope: str
    producer: Operator | None


class JudgedTensor(Struct, frozen=True):
    """A tensor whose tolerance is asked for. `operators` are those whose errors it may hold, its producer last.

    `settings` are the file's. Those that were made for its own data apply only if the run `has_own_inputs`.
    """

    address: str
    tensor: Tensor
    dtype: DType
    operators: Sequence[Operator]
    graph: Graph
    settings: Mapping[str, Any]
    tensors: Mapping[str, BoundValue]
    has_own_inputs: bool


class Quirk(Struct, frozen=True, eq=False):
    """Something that a suite's reference does against the specification, and so its expected values too.

    `description` follows an operator's name, as in "ADD truncates its result". A quirk that `only_waives` a
    requirement on values changes none of them, so no run is spent on asking whether it did.
    """

    name: str
    description: str
    deviate: Deviate
    only_waives: bool = False


@dataclass(eq=False)
class Dialect(TypeSystem):
    """An operator set.

    `needs` names those of the dialect's `optional_parts`, such as profiles and extensions, that a backend must all have
    to run a graph. Like the next two, it takes the values of a lowering's `operator_at`.
    `block_findings` gives the rules on a block as a whole, beyond the wiring that every dialect needs.
    `notes` gives remarks on a graph that are no faults. `excesses` says where a valid graph goes past what the
    dialect's own tools accept. `has_repairs` says that the search for a repair knows this dialect's faults.
    `requires_rounded_outputs` fails a float output, however close, that holds a value which its type cannot hold.

    `has_graph_rule` says whether the suite applies a tensor's tolerance to the error of all the operators before it.
    `precision` gives the type that a backend may compute another in, under a file's settings.

    A new graph is of the `usual_version`. `constant_operator` names the operator that holds a constant of a type in a
    version, where constants need one. With `names_optional_operands`, those are given by name and not by position.
    """

    title: str
    tolerance: Callable[[JudgedTensor], Tolerance]
    needs: Callable[[Graph, Sequence[Operator]], frozenset[str]] = lambda graph, operators: frozenset()
    block_findings: Callable[[Block], Iterable[Finding]] = lambda block: ()
    notes: Callable[[Graph, Sequence[Operator]], Sequence[str]] = lambda graph, operators: ()
    excesses: Callable[[Graph, Sequence[Operator]], Iterable[str]] = lambda graph, operators: ()
    has_repairs: bool = False
    drafts: frozenset[str] = frozenset()
    requires_rounded_outputs: bool = False
    has_graph_rule: Callable[[JudgedTensor], bool] = lambda subject: True
    precision: Callable[[Mapping[str, Any], DType], DType] = lambda settings, dtype: dtype
    usual_version: str = ""
    constant_operator: Callable[[str, Version], str | None] = lambda type_name, version: None
    names_optional_operands: bool = False
    optional_parts: frozenset[str] = frozenset()
    operators: dict[str, type[Operator]] = field(default_factory=dict)
    quirks: list[Quirk] = field(default_factory=list)

    def operator(
        self, name: str, summary: str, *, since: str | None = None, until: str | None = None, gap: str | None = None
    ) -> Callable[[OperatorClass], OperatorClass]:
        """Registers a class. `summary` says in one line what the operator computes."""

        def register(cls: OperatorClass) -> OperatorClass:
            cls.name, cls.summary, cls.versions, cls.dialect = name, summary, Versions(since, until, gap), self
            self.operators[name] = cls
            return cls

        return register

    def version_title(self, version: str) -> str:
        return f"{version} draft" if version in self.drafts else version

    def quirk(self, name: str, description: str, *, only_waives: bool = False) -> Callable[[Deviate], Deviate]:
        """Registers a function that gives the quirk's deviation for a bound operator."""

        def register(deviate: Deviate) -> Deviate:
            self.quirks.append(Quirk(name, description, deviate, only_waives))
            return deviate

        return register

    def quirks_of(self, operator: Operator) -> dict[Quirk, Deviation]:
        if not operator.arguments:
            return {}
        return {quirk: deviation for quirk in self.quirks if (deviation := quirk.deviate(operator))}
