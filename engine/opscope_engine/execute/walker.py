"""One walk over a block and those that it calls, which checks each operator and records it on a Tape.

Checking and lowering share the walk because shapes may follow from earlier results and from input values.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from opscope_engine.dialects import dialect_named
from opscope_engine.execute.symbols import Frame, Symbols
from opscope_engine.ir import limits
from opscope_engine.ir.case import Block, Graph, Site, Tensor
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import Array, TensorType
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.findings import Broken, Finding
from opscope_engine.opdef.binding import bind
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument, Output
from opscope_engine.opdef.rules.declared import check
from opscope_engine.opdef.rules.requirements import fail, stand_in
from opscope_engine.opdef.rules.results import result_findings
from opscope_engine.opdef.rules.wiring import (
    boundary_findings,
    is_variable,
    restates_input,
    running_order,
    wiring_findings,
)
from opscope_engine.tape import Invocation, NotKnown, Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.deviation import Deviation

# Is asked for each operator, once that is bound and checked, what to lay over its lowering.
Hook = Callable[[Operator], Sequence[Deviation]]


class Walker:
    """The state of a walk, and the Context of the operators on it.

    An operator that is broken or unsupported leaves results of their declared types and unknown values, so that the
    rest of the graph is still checked. Without `enforce`, broken rules and declared shapes do not stop an operator.
    """

    def __init__(self, graph: Graph, tape: Tape, hook: Hook, *, enforce: bool, follows_calls: bool) -> None:
        self.graph, self.tape, self.hook, self.enforce, self.follows_calls = graph, tape, hook, enforce, follows_calls
        self.dialect = dialect_named(graph.dialect)
        self.symbols = Symbols()
        self.variables = self.symbols.variables
        self.handed_from: dict[str, str] = {}
        self.operators: list[Operator] = []
        self.operator_at: dict[Site, Operator] = {}
        self.findings: list[Finding] = []
        self.unsupported: list[str] = []
        self.unreadable: list[str] = []
        self._frame = Frame(graph.entry)
        self._returned: dict[Value, str] = {}
        self._iterations_left = limits.LOOP_ITERATIONS.value

    @property
    def is_sound(self) -> bool:
        return not (self.findings or self.unsupported or self.unreadable)

    def walk(self, frame: Frame, inputs: Mapping[str, Array]) -> None:
        declared = frame.block.tensors
        leaves = {name: self._leaf(declared[name], inputs.get(name)) for name in frame.block.inputs if name in declared}
        self._walk(frame, leaves)
        if not self.findings:
            self.findings += self.dialect.block_findings(frame.block)

    def call(self, block: Block, arguments: Sequence[Value], iteration: int | None = None) -> list[Value]:
        if not self.follows_calls or not self.is_sound:
            raise NotKnown
        limits.NESTING.enforce(self._frame.depth, f"the call of {block.name}")
        caller, owner, frame = self._frame, self.tape.owner, self._frame.callee(block, iteration)
        self._note_sources(frame.scope, block.inputs, arguments)
        self._walk(frame, dict(zip(block.inputs, arguments, strict=True)))
        self._frame, self.tape.owner = caller, owner
        results = [Value(self.tape, x.index) for name in block.outputs if (x := frame.values.get(name)) is not None]
        if len(results) < len(block.outputs):
            raise NotKnown
        self._returned |= {value: frame.scope + name for value, name in zip(results, block.outputs, strict=True)}
        return results

    def iterations(self) -> Iterator[int]:
        for iteration in range(self._iterations_left + 1):
            yield iteration
            self._iterations_left -= 1
            if self._iterations_left < 0:
                return

    def _note_sources(self, scope: str, names: Sequence[str], values: Sequence[Value]) -> None:
        """Each value is an operand of the operator at hand, or else a result of one of its calls."""
        for name, value in zip(names, values, strict=True):
            if source := self._frame.scope + value.name if isinstance(value, Argument) else self._returned.get(value):
                self.handed_from[scope + name] = source

    def _leaf(self, tensor: Tensor, data: Array | None) -> Value | None:
        if data is not None and tensor.dtype:
            try:
                data = fit_data(data, tensor)
                return self.tape.leaf(TensorType(tensor.dtype, data.shape), data)
            except Unreadable as error:
                self.unreadable.append(str(error))
        with suppress(NotKnown):
            declared = Output("", tensor)
            return self.tape.leaf(TensorType(declared.dtype, declared.shape), None)
        return None

    def _walk(self, frame: Frame, inputs: Mapping[str, Value | None]) -> None:
        self._frame, block = frame, frame.block
        for name, tensor in block.tensors.items():
            if name in inputs:
                self.symbols.define(frame, name, inputs[name])
            elif tensor.is_variable:
                if tensor.data is not None and name not in self.variables:
                    self.symbols.define(frame, name, self._leaf(tensor, tensor.data))
            elif name not in block.producers and not tensor.is_omitted:
                self.symbols.define(frame, name, self._leaf(tensor, tensor.data))
        order = running_order(block)
        known_before = len(self.findings)
        self.findings += wiring_findings(block, order)
        for position in order:
            if not restates_input(block, block.nodes[position]):
                self._visit(frame, position)
        # An operator that lacks an output is why a tensor is never made, and so comes first.
        self.findings[known_before:] = sorted(self.findings[known_before:], key=lambda x: x.rule != "WrongOutputList")
        if len(self.findings) == known_before:
            self.findings += boundary_findings(block)
        self._fetch_variables(frame, block.outputs)

    def _fetch_variables(self, frame: Frame, names: Sequence[str]) -> None:
        """Blocks share a variable by its name, so its value may have changed in a call."""
        for name in (name for name in names if is_variable(frame.block, name)):
            value, declared = self.variables.get(name), self._leaf(frame.block.tensors[name], None)
            if declared is not None and (value is None or value.type != declared.type):
                message = f"the variable {name} is read before it has a value of its type and shape"
                needs = "a variable has a first value, or is written before it is read"
                fail(self.tape, "VariableNotWritten", message=message, needs=needs, here=f"{name} has none")
                value = stand_in(self.tape, declared.type) if self.tape.owner and self.follows_calls else declared
            if value is not frame.values.get(name):
                self.symbols.define(frame, name, value)

    def _visit(self, frame: Frame, position: int) -> None:
        block = frame.block
        node, site = block.nodes[position], Site(block.name, position)
        operator, results, findings = None, None, list[Finding]()
        try:
            operator = self._operator_class(node.op)(node, Invocation(node.op, site, frame.scope), self)
            self.tape.owner = operator.invocation
            self._fetch_variables(frame, node.operands)
            if not (findings := bind(operator, block, frame.values, self.tape)):
                self.operator_at.setdefault(site, operator)
                findings = check(operator)
                if not (findings and self.enforce):
                    results = self._lower(operator)
                    findings = list(result_findings(operator, results)) if self.enforce else []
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
        self.findings += [finding.at(node.op, site) for finding in findings]
        for number, name in enumerate(node.outputs):
            if results and not findings:
                self.symbols.define(frame, name, results[number], operator)
            elif name in block.tensors:
                self.symbols.define(frame, name, self._leaf(block.tensors[name], None))

    def _operator_class(self, op: str) -> type[Operator]:
        cls = self.dialect.operators.get(op)
        if cls is None or self.graph.version not in cls.versions:
            raise Unsupported(f"opscope knows no operator {op} in {self.dialect.title} {self.graph.version}".strip())
        return cls

    def _lower(self, operator: Operator) -> list[Value]:
        operator.deviations = self.hook(operator)
        results = operator.record(self.tape, operator.deviations)
        # An operator that calls blocks passes on what their operators gave.
        may_change_type = operator.deviations or operator.node.subgraphs or self.tape.precise
        for output, result in zip(operator.outputs, results, strict=True):
            if self.enforce and not may_change_type and output.tensor.dtype not in (None, result.dtype):
                raise TypeError(f"{operator.name} gave {result.dtype} for {output.name}, which is {output.dtype}")
        self.operators.append(operator)
        if operator.node.subgraphs:
            self._note_sources(self._frame.scope, [output.name for output in operator.outputs], results)
        if not operator.node.operands and not operator.node.subgraphs:  # a constant leaves an engine nothing to do
            return results
        # Each result is a step of its own operator, so that every operator passes through the engine.
        steps = self.tape.steps
        return [value if steps[value.index].owner is operator.invocation else p.identity(value) for value in results]
