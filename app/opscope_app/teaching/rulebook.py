"""For each rule of a dialect, a tiny graph that breaks it and its repair, as samples/rules.toml describes them."""

import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from opscope_app.installation import SAMPLES
from opscope_converters.formats import write_test
from opscope_engine import Report, run
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.case import Case, Expectation, Graph, Node, Tensor
from opscope_engine.ir.edits import Edit, SetAttribute, SetInputs, SetOutputs, SetShape, SetType, SetValue
from opscope_engine.ir.versions import Version
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.dialect import Dialect
from opscope_engine.transform.building.blocks import make_block
from opscope_engine.transform.editing import apply_edits
from opscope_engine.transform.editing.tensors import with_block
from opscope_engine.transform.repair import repair


class _Tensor(Struct, array_like=True):
    type_name: str
    shape: tuple[int, ...]
    values: tuple[int | float, ...] = ()

    def declaration(self, dialect: Dialect, name: str, *, is_variable: bool = False) -> Tensor:
        """Too few values are repeated."""
        storage = dialect.types[self.type_name].storage
        data = np.resize(np.array(self.values, storage), self.shape) if self.values else None
        return Tensor(name, self.type_name, shape=self.shape, data=data, is_variable=is_variable)


class _Operator(Struct, array_like=True):
    op: str
    inputs: str
    outputs: str
    attributes: dict[str, Any] = {}

    def node(self, blocks: Collection[str]) -> Node:
        called = tuple(value for value in self.attributes.values() if isinstance(value, str) and value in blocks)
        return Node(self.op, tuple(self.inputs.split()), tuple(self.outputs.split()), self.attributes, subgraphs=called)


class _Block(Struct, forbid_unknown_fields=True):
    """A block whose outputs are those of its last operator."""

    operators: list[_Operator]
    inputs: dict[str, _Tensor] = {}
    constants: dict[str, _Tensor] = {}
    variables: dict[str, _Tensor] = {}
    results: dict[str, _Tensor] = {}

    def tensors(self, dialect: Dialect) -> list[Tensor]:
        declared = self.inputs | self.constants | self.variables | self.results
        return [x.declaration(dialect, name, is_variable=name in self.variables) for name, x in declared.items()]


class _Graph(_Block):
    version: str | None = None
    blocks: dict[str, _Block] = {}

    def case(self, dialect_name: str, name: str) -> Case:
        dialect = dialect_named(dialect_name)
        version, blocks = Version(self.version or dialect.usual_version), {}
        for key, block in {"main": self, **self.blocks}.items():
            nodes = [operator.node(self.blocks) for operator in block.operators]
            blocks[key] = make_block(dialect, version, key, block.tensors(dialect), nodes, list(block.inputs))
        inputs = {x.name: x.data for x in self.tensors(dialect) if x.name in self.inputs and x.data is not None}
        return Case(name, Graph(dialect_name, version, blocks), inputs)


class _Change(Struct, forbid_unknown_fields=True, kw_only=True):
    """Edits of a graph. `set`, `inputs` and `outputs` are of its last operator; `block/name` is in another block."""

    types: dict[str, str] = {}
    shapes: dict[str, tuple[int, ...]] = {}
    values: dict[str, tuple[int, ...]] = {}
    set: dict[str, Any] = {}
    inputs: tuple[str, ...] | None = None
    outputs: tuple[str, ...] | None = None
    graph_outputs: tuple[str, ...] | None = None

    def apply(self, case: Case) -> tuple[Case, tuple[str, ...]]:
        """The changed case, and each step in words."""
        edits = list(self._edits(len(case.graph.entry.nodes) - 1))
        case, steps = apply_edits(case, edits), tuple(map(str, edits))
        if self.graph_outputs is None:
            return case, steps
        case = with_block(case, replace(case.graph.entry, outputs=self.graph_outputs))
        return case, (*steps, f"give the graph the outputs {bracketed(self.graph_outputs)}")

    def _edits(self, position: int) -> Iterator[Edit]:
        yield from (SetType(*_split_address(address), type_name) for address, type_name in self.types.items())
        yield from (SetShape(*_split_address(address), shape) for address, shape in self.shapes.items())
        for address, first_values in self.values.items():
            yield from (SetValue(*_split_address(address), (at,), value) for at, value in enumerate(first_values))
        yield from (SetAttribute("main", position, name, value) for name, value in self.set.items())
        if self.inputs is not None:
            yield SetInputs("main", position, self.inputs)
        if self.outputs is not None:
            yield SetOutputs("main", position, self.outputs)


class Rule(_Change):
    """The change that makes a valid `graph` break the rule. Without a `fix`, opscope's own search repairs it."""

    graph: str
    why: str
    fix: _Change | None = None


class Family(Struct, forbid_unknown_fields=True):
    title: str
    rules: dict[str, Rule]


class _Book(Struct, forbid_unknown_fields=True):
    dialect: str
    graphs: dict[str, _Graph]
    families: list[Family]


@dataclass(frozen=True, eq=False)
class Example:
    """A graph that breaks a rule, its repair, and the `steps` that lead from one to the other."""

    name: str
    why: str
    broken: Report
    steps: tuple[str, ...]
    fixed: Report

    def broken_files(self) -> dict[str, bytes]:
        """A test that expects to break the rule."""
        return write_test(replace(self.broken.case, expected=Expectation(self.broken.outcome, self._named_rule)))

    def fixed_files(self) -> dict[str, bytes]:
        return write_test(self.fixed.case)

    @property
    def is_errorif(self) -> bool:
        """The other rules are REQUIREs, which leave the result unpredictable."""
        return self.broken.outcome == "error"

    @property
    def _named_rule(self) -> str | None:
        return self.name if self.is_errorif else None


def families() -> list[Family]:
    return _book().families


def rules() -> dict[str, Rule]:
    return {name: rule for family in families() for name, rule in family.rules.items()}


def example(name: str) -> Example:
    rule = rules()[name]
    broken, _ = rule.apply(_book().graphs[rule.graph].case(_book().dialect, name))
    if rule.fix:
        fixed, steps = rule.fix.apply(broken)
    elif found := repair(broken):
        fixed, steps = found.case, tuple(map(str, found.edits))
    else:
        raise LookupError(f"the example of {name} has no repair")
    return Example(name, rule.why, run(broken), steps, run(fixed))


@cache
def _book() -> _Book:
    return msgspec.convert(tomllib.loads((SAMPLES / "rules.toml").read_text(encoding="utf-8")), _Book)


def _split_address(address: str) -> tuple[str, str]:
    block, _, name = address.rpartition("/")
    return block or "main", name
