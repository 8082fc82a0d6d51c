"""Builds the blocks of a graph from a function."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from opscope_converters.io.text import Text
from opscope_converters.tosa.mlir import idioms
from opscope_converters.tosa.mlir.elements import dense_scales, dense_values
from opscope_converters.tosa.mlir.missing_lists import fitting_constants
from opscope_converters.tosa.mlir.nodes import (
    lacking_attributes,
    misspelt_attributes,
    operator_attributes,
    operator_name,
)
from opscope_converters.tosa.mlir.outline import Section
from opscope_converters.tosa.mlir.scope import Scope, declaration
from opscope_converters.tosa.mlir.spelling import tensor_name
from opscope_converters.tosa.mlir.syntax import Dense, Function, Malformed, Number, Operation, Region, Type, Value
from opscope_engine.dialects.tosa.control_flow import may_be_same
from opscope_engine.ir import limits
from opscope_engine.ir.case import Node, Source, Tensor
from opscope_engine.ir.data import try_reshape
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.wording import bracketed, counted, listed

_REGION_ATTRIBUTES = {"COND_IF": ("then_graph", "else_graph"), "WHILE_LOOP": ("cond_graph", "body_graph")}
_MOST_INLINED = 20_000


@dataclass(frozen=True)
class Observation:
    """Tensors that a function does not return, but checks or prints."""

    operation: Operation
    tensors: tuple[str, ...]


class Builder:
    """The state of building one function's blocks, of which `scopes` has the entry first."""

    def __init__(self, text: Text, line_starts: Sequence[int], section: Section, function: Function) -> None:
        self.text, self.line_starts, self.section, self.function = text, line_starts, section, function
        self.entry = Scope("main")
        self.scopes = {"main": self.entry}
        self.observations: list[Observation] = []
        self.elided: list[str] = []
        self.notes: list[str] = []
        self.has_former_constants = False
        self.variables = {(tensor := self._variable(operation)).name: tensor for operation in section.variables}
        self._depth = self._inlined = 0

    def build(self) -> None:
        source = partial(self.text.excerpt, self.function.start, self._signature_end(), "mlir")
        self.entry.inputs = [self.entry.define(argument, source) for argument in self.function.body.arguments]
        self.entry.outputs = self._body(self.entry, self.function.body)
        if self.function.result_types and len(self.entry.outputs) not in (0, len(self.function.result_types)):
            count = counted(len(self.function.result_types), "result")
            self.notes.append(f"MLIR refuses this function: it declares {count} and returns {len(self.entry.outputs)}.")
        for number, (name, type) in enumerate(zip(self.entry.outputs, self.function.result_types, strict=False)):
            returned, declared = self.entry.tensors[name], declaration(name, type, source)
            if returned.type_name and not may_be_same(returned, declared):
                self.entry.outputs[number] = self._retyped(self.entry, returned, declared, self.function.start)

    def _signature_end(self) -> int:
        body = self.function.body.operations
        return max(self.text.body.rfind("\n", self.function.start, body[0].start) if body else 0, self.function.start)

    def _body(self, scope: Scope, region: Region) -> list[str]:
        """Adds a region's operations to a block, and gives what it returns."""
        self._depth += 1
        limits.NESTING.enforce(self._depth, "the nesting of regions and calls")
        returned = []
        for operation in region.operations:
            if operation.name in idioms.TERMINATORS:
                returned = self._operands(scope, operation)
            else:
                self._add(scope, operation)
        self._depth -= 1
        return returned

    def _add(self, scope: Scope, operation: Operation) -> None:
        for name in (result.name for result in operation.results if result.name in scope.values):
            self.notes.append(f"MLIR refuses line {self._line(operation.start)}: it defines {name} a second time.")
        if dense := _constant_value(operation):
            self._constant(scope, operation, dense)
        elif operation.name.startswith("tosa.variable"):
            self._access(scope, operation)
        elif operation.is_tosa or not self._add_idiom(scope, operation):
            self._node(scope, operation)

    def _add_idiom(self, scope: Scope, operation: Operation) -> bool:
        """Says whether the operation is one of those that only wrap a test."""
        name, operands = operation.name, self._operands(scope, operation)
        callee = self.section.functions_by_name.get(str(operation.attributes.get("callee")))
        holds_one = bool(operands) and set(scope.tensors[operands[0]].shape or ()) <= {1}
        if name in idioms.CALLS and callee:
            self._inline(scope, operation, callee, operands)
        elif name in idioms.BARRIERS or (name == "tensor.extract" and holds_one):
            scope.values |= {result.name: operand for result, operand in zip(operation.results, operands, strict=False)}
        elif operation.results or not (name.startswith("check.") or name in idioms.CALLS):
            return False
        elif scope is self.entry:
            self.observations.append(Observation(operation, tuple(operands)))
        else:
            self.notes.append(f"The {name} on line {self._line(operation.start)} lies in a region, and is passed over.")
        return True

    def _inline(self, scope: Scope, call: Operation, callee: Function, operands: list[str]) -> None:
        self._inlined += len(callee.body.operations)
        if self._inlined > _MOST_INLINED:
            raise Unsupported(f"the calls of {self.function.name} come to more than {_MOST_INLINED:,} operations")
        callers_values = scope.values
        scope.values = {argument.name: name for argument, name in zip(callee.body.arguments, operands, strict=False)}
        returned = self._body(scope, callee.body)
        scope.values = callers_values
        scope.values |= {result.name: name for result, name in zip(call.results, returned, strict=False)}

    def _node(self, scope: Scope, operation: Operation) -> None:
        op, source = operator_name(operation), self._source(operation)
        for value, dense in fitting_constants(operation) if self.function.is_partial else ():
            if scope.find(value.name) is None:
                self._constant(scope, Operation("arith.constant", operation.start, operation.end, [value]), dense)
                self.notes.append(f"The text lacks {value.name} of {op}, and opscope has chosen [{dense.elements}].")
        inputs, attributes = self._operands(scope, operation), operator_attributes(operation)
        fields = _REGION_ATTRIBUTES.get(op, ())
        called = [self._called_block(scope, operation, *pair) for pair in zip(fields, operation.regions, strict=False)]
        attributes |= {field: block.name for field, block in zip(fields, called, strict=False)}
        outputs = [scope.define(result, source) for result in operation.results]
        # TOSA's blocks see only their arguments, so what a region uses from outside is passed in, and round a loop.
        for outer in dict.fromkeys(name for block in called for name in block.captures):
            inputs.append(outer)
            for block in called:
                block.inputs.append(block.capture(outer))
            if op == "WHILE_LOOP":
                called[-1].outputs.append(called[-1].capture(outer))
                outputs.append(scope.declare(scope.tensors[outer]))
        subgraphs, line = tuple(block.name for block in called), self._line(operation.start)
        if lacking := lacking_attributes(operation):
            self.notes.append(f"MLIR refuses the {op} on line {line}: it lacks {listed(lacking)}, taken as 0 here.")
        for name, meant in misspelt_attributes(operation).items():
            self.notes.append(f"The attribute {name} on line {line} is passed over; {op} has {meant}.")
        scope.nodes.append(Node(op, tuple(inputs), tuple(outputs), attributes, {}, subgraphs, source, line))

    def _called_block(self, parent: Scope, operation: Operation, field: str, region: Region) -> Scope:
        stated = operation.attributes.get(field)
        name = stated.decode(errors="replace") if isinstance(stated, bytes) else field.removesuffix("_graph")
        while name in self.scopes:
            name = f"{name}_{len(self.scopes)}"
        scope = self.scopes[name] = Scope(name, parent)
        scope.inputs = [scope.define(argument, self._source(operation)) for argument in region.arguments]
        scope.outputs = self._body(scope, region)
        return scope

    def _operands(self, scope: Scope, operation: Operation) -> list[str]:
        # What another dialect's custom form names without a type may be a value of its own regions, or a scalar.
        names = [self._operand(scope, operand, operation) for operand in operation.operands]
        return [name for name in names if name is not None]

    def _operand(self, scope: Scope, operand: Value, operation: Operation) -> str | None:
        name, source = scope.find(operand.name), self._source(operation)
        if name is None:
            if operand.type is None and not (operation.is_tosa or operation.name in idioms.TERMINATORS):
                return None
            # In a part of a function, the rest of it makes the value. In a whole one, the checker finds that none does.
            name = self.entry.define(operand, source)
            if self.function.is_partial:
                self.entry.inputs.append(name)
            return scope.find(operand.name)
        known = scope.tensors[name]
        if known.type_name is None and operand.type:
            scope.tensors[name] = declaration(name, operand.type, known.source)
        elif operand.type and (operation.is_tosa or operation.name in idioms.TERMINATORS):
            used = declaration(name, operand.type, source)
            if not may_be_same(known, used):
                return self._retyped(scope, known, used, operation.start)
        return name

    def _retyped(self, scope: Scope, defined: Tensor, used: Tensor, offset: int) -> str:
        """MLIR refuses a value with two types. An IDENTITY between them lets the graph load, and breaks a rule."""
        name, line = scope.declare(used), self._line(offset)
        scope.nodes.append(Node("IDENTITY", (defined.name,), (name,), source=used.source, line=line))
        self.notes.append(f"Line {line} gives {defined.name} a second type, which is shown as an IDENTITY.")
        return name

    def _constant(self, scope: Scope, operation: Operation, dense: Dense) -> None:
        (result,) = operation.results
        self.has_former_constants |= operation.name == "tosa.const" and "value" in operation.attributes
        type = result.type or dense.type
        if type.shape is None or None in type.shape:
            type = type._replace(shape=dense.type.shape)
        source = self._source(operation)
        declared, stated = (declaration(tensor_name(result.name), x, source) for x in (type, dense.type))
        # A quantised or unsigned constant may state its bits as signless integers.
        is_whole = declared.shape == stated.shape and _signless(type) == _signless(dense.type)
        name = scope.values[result.name] = scope.declare(self._with_data(declared if is_whole else stated, dense))
        scope.add_constant(name, dense_scales(dense), self._line(operation.start))
        if not is_whole:
            scope.values[result.name] = self._retyped(scope, scope.tensors[name], declared, operation.start)
        if not operation.is_tosa:
            scope.helpers.add(name)
        if scope.tensors[name].data is None and scope is self.entry:
            self.elided.append(name)

    def _with_data(self, tensor: Tensor, dense: Dense) -> Tensor:
        data = dense_values(dense, self.section.resources)
        if data is None or tensor.dtype is None:
            return tensor
        if try_reshape(data, tensor.shape) is None:
            shapes = f"{bracketed(data.shape)} but its result is {bracketed(tensor.shape or ())}"
            raise Malformed(dense.offset, f"the values of this constant are {shapes}")
        if tensor.dtype.is_integer and data.dtype.kind in "iu" and 8 * data.itemsize == tensor.dtype.bits:
            data = data.view(tensor.dtype.storage)
        return replace(tensor, data=data)

    def _variable(self, operation: Operation) -> Tensor:
        attributes = operation.attributes
        type, first, sizes = attributes.get("type"), attributes.get("initial_value"), attributes.get("var_shape")
        if isinstance(sizes, Dense) and (shape := dense_values(sizes, {})) is not None:
            limits.NESTING.enforce(shape.size, "the rank of a variable")
            type = Type(str(type), tuple(int(size) for size in shape.flat))
        if isinstance(first, Dense) and not isinstance(type, Type):
            type = first.type
        tensor = declaration(
            _variable_name(operation), type if isinstance(type, Type) else None, self._source(operation)
        )
        return replace(self._with_data(tensor, first) if isinstance(first, Dense) else tensor, is_variable=True)

    def _access(self, scope: Scope, operation: Operation) -> None:
        name, op, source = _variable_name(operation), operator_name(operation), self._source(operation)
        if op == "VARIABLE":
            self.variables[name] = self._variable(operation)
            return
        if name not in self.variables:
            raise Malformed(operation.start, f"no tosa.variable declares @{name}")
        for user in (self.entry, scope):
            if name in user.tensors and not user.tensors[name].is_variable:
                raise Unsupported(f"a value and a variable are both called {name}")
            user.tensors[name] = self.variables[name]
        inputs = self._operands(scope, operation) or [name]
        outputs = [scope.define(result, source) for result in operation.results] or [name]
        # As in Arm's files, which its model can run: a copy from or to the variable's tensor.
        scope.nodes.append(
            Node("IDENTITY", tuple(inputs), tuple(outputs), source=source, line=self._line(operation.start))
        )

    def _source(self, operation: Operation) -> Source:
        return partial(self.text.excerpt, operation.start, operation.end, "mlir")

    def _line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)


def _constant_value(operation: Operation) -> Dense | None:
    """A scalar counts as a tensor of rank 0."""
    if operation.name not in ("tosa.const", "tosa.const_shape", *idioms.CONSTANTS) or len(operation.results) != 1:
        return None
    value = operation.attributes.get("values", operation.attributes.get("value"))
    if isinstance(value, bool):
        return Dense(operation.start, Type("i1", ()), str(int(value)))
    if isinstance(value, Number):
        return Dense(operation.start, Type(value.element or "i64", ()), value.text)
    return value if isinstance(value, Dense) else None


def _signless(type: Type) -> str:
    return type.element.lstrip("us")


def _variable_name(operation: Operation) -> str:
    name = operation.attributes.get("sym_name", operation.attributes.get("name", ""))
    return name.decode(errors="replace") if isinstance(name, bytes) else str(name)
