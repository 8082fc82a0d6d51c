"""One walk over a graph, which checks each operator and records it on a Tape.

Checking and lowering share the walk because shapes may follow from earlier results and from input values.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from opscope_engine.ir import limits
from opscope_engine.ir.case import Block, Graph, Site, Tensor
from opscope_engine.ir.data import fitted
from opscope_engine.ir.dtypes import Array, TensorType
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.findings import Broken, Finding
from opscope_engine.opdef.binding import bind
from opscope_engine.opdef.dialect import dialect_named
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Output
from opscope_engine.opdef.rules.declared import check
from opscope_engine.opdef.rules.requirements import fail, stand_in
from opscope_engine.opdef.rules.shapes import has_shape
from opscope_engine.opdef.rules.wiring import (
    boundary_findings,
    is_variable,
    restates_input,
    running_order,
    wiring_findings,
)
from opscope_engine.tape import Invocation, NotKnown, Tape, Value
from opscope_engine.tape import primitives as p


class Placed(NamedTuple):
    """A tensor of the file, and where it is on the tape. `scope` + its name is its address."""

    tensor: Tensor
    value: Value
    block: str
    scope: str
    maker: Operator | None


class Lowering:
    """Is given the graph and its inputs, and never the case's name or expectations.

    An operator that is broken or unsupported leaves results of their declared types and unknown values, so that the
    rest of the graph is still checked. Without `enforce`, broken rules and declared shapes do not stop an operator.
    """

    def __init__(self, graph: Graph, tape: Tape, *, enforce: bool = True) -> None:
        self.graph, self.tape, self.enforce = graph, tape, enforce
        self.dialect = dialect_named(graph.dialect)
        self.tensors: dict[str, Placed] = {}
        self.operators: list[Operator] = []
        self.operator_at: dict[Site, Operator] = {}
        self.variables: dict[str, Value] = {}
        self.findings: list[Finding] = []
        self.unsupported: list[str] = []
        self.unreadable: list[str] = []
        self._scopes = [""]
        self._follows_calls = False
        self._iterations_left = limits.LOOP_ITERATIONS.value

    @property
    def is_sound(self) -> bool:
        return not (self.findings or self.unsupported or self.unreadable)

    def call(self, block: Block, arguments: Sequence[Value], iteration: int | None = None) -> list[Value]:
        if not self._follows_calls or not self.is_sound:
            raise NotKnown
        limits.NESTING.enforce(len(self._scopes), f"the call of {block.name}")
        caller = self.tape.owner
        self._scopes.append(f"{self._scopes[-1]}{block.name}/" + ("" if iteration is None else f"{iteration}/"))
        values = self._walk(block, dict(zip(block.inputs, arguments, strict=True)))
        self._scopes.pop()
        self.tape.owner = caller
        results = [value for name in block.outputs if (value := values.get(name)) is not None]
        if len(results) < len(block.outputs):
            raise NotKnown
        return results

    def iterations(self) -> Iterator[int]:
        for iteration in range(self._iterations_left + 1):
            yield iteration
            self._iterations_left -= 1
            if self._iterations_left < 0:
                return

    def _walk_graph(self, inputs: Mapping[str, Array]) -> None:
        entry, *others = self.graph.blocks.values()
        # Every other block is first checked on its declared types, whether or not the run will reach it.
        apart = Lowering(self.graph, Tape(), enforce=self.enforce)
        for block in others:
            apart._scopes = [f"{block.name}/"]
            apart._walk(block, apart._leaves(block, {}))
        self._follows_calls = apart.is_sound
        self._walk(entry, self._leaves(entry, inputs))
        self.findings += apart.findings
        self.unsupported += apart.unsupported
        self.unreadable += apart.unreadable
        self.operator_at = apart.operator_at | self.operator_at

    def _leaves(self, block: Block, inputs: Mapping[str, Array]) -> dict[str, Value | None]:
        return {
            name: self._leaf(block.tensors[name], inputs.get(name)) for name in block.inputs if name in block.tensors
        }

    def _leaf(self, tensor: Tensor, data: Array | None) -> Value | None:
        if data is not None and tensor.dtype:
            try:
                data = fitted(data, tensor)
                return self.tape.leaf(TensorType(tensor.dtype, data.shape), data)
            except Unreadable as error:
                self.unreadable.append(str(error))
        with suppress(NotKnown):
            declared = Output("", tensor)
            return self.tape.leaf(TensorType(declared.dtype, declared.shape), None)
        return None

    def _walk(self, block: Block, inputs: Mapping[str, Value | None]) -> dict[str, Value | None]:
        values: dict[str, Value | None] = {}
        made = {name for node in block.nodes for name in node.outputs}
        for name, tensor in block.tensors.items():
            if tensor.is_variable and name not in inputs:
                if tensor.data is not None and name not in self.variables:
                    self._place(block, values, name, self._leaf(tensor, tensor.data))
            elif name in inputs or (name not in made and not tensor.is_omitted):
                self._place(block, values, name, inputs[name] if name in inputs else self._leaf(tensor, tensor.data))
        order = running_order(block)
        known_before = len(self.findings)
        self.findings += wiring_findings(block, order)
        for position in order:
            if not restates_input(block, block.nodes[position]):
                self._visit(block, position, values)
        if len(self.findings) == known_before:
            self.findings += boundary_findings(block)
        self._fetch_variables(block, block.outputs, values)
        return values

    def _fetch_variables(self, block: Block, names: Sequence[str], values: dict[str, Value | None]) -> None:
        """Blocks share a variable by its name, so its value may have changed in a call."""
        for name in (name for name in names if is_variable(block, name)):
            value, declared = self.variables.get(name), self._leaf(block.tensors[name], None)
            if declared is not None and (value is None or value.type != declared.type):
                message = f"the variable {name} is read before it has a value of its type and shape"
                needs = "a variable has a first value, or is written before it is read"
                fail(self.tape, "VariableNotWritten", message=message, needs=needs, here=f"{name} has none")
                value = stand_in(self.tape, declared.type) if self.tape.owner and self._follows_calls else declared
            if value is not values.get(name):
                self._place(block, values, name, value)

    def _visit(self, block: Block, position: int, values: dict[str, Value | None]) -> None:
        node, site = block.nodes[position], Site(block.name, position)
        operator, results, findings = None, None, list[Finding]()
        try:
            operator = self._operator_class(node.op)(node, Invocation(node.op, site, self._scopes[-1]), self)
            self.tape.owner = operator.invocation
            self._fetch_variables(block, node.operands, values)
            if not (findings := bind(operator, block, values, self.tape)):
                self.operator_at.setdefault(site, operator)
                findings = check(operator)
                if not (findings and self.enforce):
                    results = self._lower(operator)
                    findings = list(_declared_shapes(operator, results)) if self.enforce else []
        except NotKnown:
            pass
        except Broken as broken:
            findings = [broken.finding]
        except Unsupported as error:
            self.unsupported.append(str(error))
        except OverflowError:
            self.unsupported.append(f"{node.op} needs a number or a size beyond 64 bits")
        except Unreadable as error:
            self.unreadable.append(str(error))
        self.tape.owner = None
        self.findings += [replace(finding, op=node.op, site=site) for finding in findings]
        for number, name in enumerate(node.outputs):
            if results and not findings:
                self._place(block, values, name, results[number], operator)
            elif name in block.tensors:
                self._place(block, values, name, self._leaf(block.tensors[name], None))

    def _operator_class(self, op: str) -> type[Operator]:
        cls = self.dialect.operators.get(op)
        if cls is None or self.graph.version not in cls.versions:
            raise Unsupported(f"opscope knows no operator {op} in {self.dialect.title} {self.graph.version}".strip())
        return cls

    def _lower(self, operator: Operator) -> list[Value]:
        lowered = operator.lower(self.tape)
        results = [lowered] if isinstance(lowered, Value) else list(lowered)
        for output, result in zip(operator.outputs, results, strict=True):
            # An operator that calls blocks passes on what their operators gave.
            fits = output.tensor.dtype in (None, result.dtype) or operator.departure or operator.node.subgraphs
            if self.enforce and not self.tape.precise and not fits:
                raise TypeError(f"{operator.name} gave {result.dtype} for {output.name}, which is {output.dtype}")
        self.operators.append(operator)
        # Each result is a step of its own operator, so that every operator passes through the engine.
        steps = self.tape.steps
        return [value if steps[value.index].owner is operator.invocation else p.identity(value) for value in results]

    def _place(
        self,
        block: Block,
        values: dict[str, Value | None],
        name: str,
        value: Value | None,
        maker: Operator | None = None,
    ) -> None:
        values[name] = value
        if value is not None:
            if block.tensors[name].is_variable:
                self.variables[name] = value
            scope = self._scopes[-1]
            self.tensors[scope + name] = Placed(block.tensors[name], value, block.name, scope, maker)


def _declared_shapes(operator: Operator, results: Sequence[Value]) -> Iterator[Finding]:
    rule = operator.rule_names.get("OutputShapeMismatch", "OutputShapeMismatch")
    given = [argument for argument in operator.arguments if argument.rank][:4]
    for output, result in zip(operator.outputs, results, strict=True):
        yield from has_shape(output, result.shape, rule=rule, needs=f"what {operator.name} computes", given=given)


def lower(graph: Graph, inputs: Mapping[str, Array], tape: Tape | None = None, *, enforce: bool = True) -> Lowering:
    """Inputs that are not given have unknown values: what depends on them is neither checked nor lowered."""
    lowering = Lowering(graph, tape or Tape(), enforce=enforce)
    lowering._walk_graph(inputs)
    return lowering
