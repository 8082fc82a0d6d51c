"""Prints a TOSA graph as MLIR. Operators take the generic form, which is the one that every release of LLVM reads."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from opscope_converters.tosa.graph_writer import RELEASES, attribute_kinds, attribute_value, number_type
from opscope_converters.tosa.mlir.literals import (
    block_scaled_dense_text,
    dense_text,
    element_text,
    number_text,
    type_text,
)
from opscope_converters.tosa.mlir.spelling import (
    ENUM_VALUES,
    FORMER_NAMES,
    FORMER_OPERANDS,
    QUANTIZATION_INFO,
    string_literal,
    value_name,
)
from opscope_engine.dialects import dialect_named
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir import limits
from opscope_engine.ir.block_scaling import without_scales
from opscope_engine.ir.case import Block, Graph, Node, Tensor
from opscope_engine.ir.dtypes import FLOAT32, INT8, INT16, INT32, DType
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.rounding import round_float
from opscope_engine.opdef.rules.wiring import is_variable, restates_input, running_order

_COPIES = ("IDENTITY", "VARIABLE_READ", "VARIABLE_WRITE")
_ENUM_NAMES = {"mode": "resize_mode"}
# Lists are of i64 and single numbers of i32, but for these.
_INTEGER_TYPES = {"perms": "i32", "multiplier": "i32", "shift": "i8", "min_int": "i64", "max_int": "i64"}


def module_text(graph: Graph) -> str:
    major, minor, patch, is_draft = RELEASES[graph.version]
    release = f"{major}.{minor}.{patch}d" if is_draft else f"{major}.{minor}.{patch}"
    tensors = [tensor for block in reversed(list(graph.blocks.values())) for tensor in block.tensors.values()]
    variables = {tensor.name: tensor for tensor in tensors if tensor.is_variable}
    lines = [*map(_variable, variables.values()), *_BlockPrinter(graph, graph.entry, Counter(), 0).function()]
    return "\n".join([f'module attributes {{tosa.fbs_version = "{release}"}} {{', *_indented(lines), "}", ""])


def _variable(tensor: Tensor) -> str:
    sizes = np.array(tensor.shape or (), np.int64)
    shape = dense_text(Tensor(tensor.name, "SHAPE", tosa.types["SHAPE"], sizes.shape, sizes))
    fields = {"sym_name": string_literal(tensor.name), "type": element_text(tensor), "var_shape": shape}
    if tensor.data is not None:
        fields["initial_value"] = dense_text(tensor)
    return f'"tosa.variable"(){_properties(fields)} : () -> ()'


class _BlockPrinter:
    """The state of printing one block. `uses` counts names over the whole function, as regions may not hide one."""

    def __init__(self, graph: Graph, block: Block, uses: Counter[str], depth: int) -> None:
        limits.NESTING.enforce(depth, f"the call of {block.name}")
        self.graph, self.uses, self.depth = graph, uses, depth
        self.block, self.scale_data = without_scales(block)
        self.tensors = dict(self.block.tensors)
        self.values: dict[str, str] = {}
        self.lines: list[str] = []

    def function(self) -> list[str]:
        def named(name: str) -> str:
            return f"{self.type_of(name)} {{tosa.tensor_name = {string_literal(name)}}}"

        arguments = ", ".join(f"{self.define(name)}: {named(name)}" for name in self.block.inputs)
        results = ", ".join(map(named, self.block.outputs))
        return [f"func.func @main({arguments}) -> ({results}) {{", *_indented(self.body("func.return")), "}"]

    def region(self) -> list[str]:
        arguments = ", ".join(f"{self.define(name)}: {self.type_of(name)}" for name in self.block.inputs)
        return [f"^bb0({arguments}):", *_indented(self.body("tosa.yield"))]

    def body(self, terminator: str) -> list[str]:
        order = running_order(self.block)
        if len(order) < len(self.block.nodes):
            raise Unsupported(f"{self.block.name} has a cycle, which MLIR cannot state")
        for position in order:
            if not restates_input(self.block, node := self.block.nodes[position]):
                self.node(node)
        self.operation(terminator, self.block.outputs, ())
        return self.lines

    def node(self, node: Node) -> None:
        version = self.graph.version
        if node.op not in dialect_named("tosa").operators:
            raise Unsupported(f"opscope cannot write the operator {node.op}")
        if node.op == "VARIABLE":  # declared in the module
            return
        has_variable = any(is_variable(self.block, name) for name in (*node.inputs, *node.outputs))
        if node.op in _COPIES and has_variable and len(node.inputs) == len(node.outputs) == 1:
            self.copy(*node.inputs, *node.outputs)
            return
        if not node.inputs and len(node.outputs) == 1 and self.declared(node.outputs[0]).data is not None:
            self.constant(node.outputs[0])
            return
        kinds = attribute_kinds(node.op, version)
        values = {field: attribute_value(node, version, field, kind) for field, kind in kinds.items()}
        # A block's name is no attribute of MLIR's operator, which carries it along unread.
        called = [field for field in kinds if values[field] in node.subgraphs]
        block_names = {field.replace("_branch", "_graph"): values.pop(field) for field in called}
        inputs, properties = list(node.inputs), {}
        if version < "1.0":
            inputs += self.former_operands(node, values)
            properties = _quantization_info(node.op, values)
            values = {FORMER_NAMES.get(field, field): value for field, value in values.items()}
            kinds = {FORMER_NAMES.get(field, field): kind for field, kind in kinds.items()}
        for field, value in values.items():
            if value != "UNKNOWN":
                properties[field] = self.attribute(node, field, kinds[field], value)
        self.operation(f"tosa.{node.op.lower()}", inputs, node.outputs, properties, block_names)

    def former_operands(self, node: Node, values: dict[str, Any]) -> Iterator[str]:
        """Takes out of `values` what MLIR had as constant operands before 1.0."""
        if (field := FORMER_OPERANDS.get(node.op)) is None:
            return
        if len(node.inputs) != 1:
            raise Unsupported(f"{node.op} has {len(node.inputs)} inputs, which MLIR would take for its {field}")
        data, dtype = np.array(values.pop(field)), number_type(node, self.block, field)
        if node.op == "PAD":
            integer, real = values.pop("pad_const_int"), values.pop("pad_const_fp")
            yield self.new_constant(field, data.reshape(-1, 2) if data.size % 2 == 0 else data, INT32)
            yield self.new_constant("pad_const", np.array(float(real or 0) if dtype.is_float else integer), dtype)
        else:
            yield self.new_constant(field, data, (INT8 if dtype is INT8 else INT16) if node.op == "TABLE" else INT32)

    def attribute(self, node: Node, field: str, kind: str, value: Any) -> str:
        match kind:
            case "b":
                return "true" if value else "false"
            case "s":
                return string_literal(value)
            case "i" if field == "block_size":
                return f"#tosa.block_size<BLOCK_SIZE_{value}>"
            case "i":
                return f"{value} : {_INTEGER_TYPES.get(field, 'i32')}"
            case "I" | "H":
                element = _INTEGER_TYPES.get(field, "i64")
                return f"array<{element}: {', '.join(map(str, value))}>" if len(value) else f"array<{element}>"
            case "B" if isinstance(value, list | tuple):
                return string_literal(bytes(value))
            case "B" | "f":
                dtype = number_type(node, self.block, field) if kind == "B" else FLOAT32
                number = float(round_float(np.array(float(value)), dtype)) if dtype.is_float else value
                return f"{number_text(number, dtype)} : {element_text(Tensor(field, dtype=dtype))}"
            case "type":
                return element_text(Tensor(field, value))
        if not isinstance(value, str):
            raise Unsupported(f"MLIR has no name for {field} = {value}")
        value = ENUM_VALUES.get(value, value)
        if self.graph.version < "1.0":
            return string_literal(value)
        return f"#tosa.{_ENUM_NAMES.get(field, field)}<{value}>"

    def operation(
        self,
        name: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        properties: Mapping[str, str] = {},
        block_names: Mapping[str, str] = {},
    ) -> None:
        operands = ", ".join(map(self.use, inputs))
        results = ", ".join(map(self.define, outputs))
        head = f'{results} = "{name}"' if outputs else f'"{name}"'
        line = f"{head}({operands}){_properties(properties)}"
        for number, callee in enumerate(block_names.values()):
            if callee not in self.graph.blocks:
                raise Unsupported(f"{name} calls {callee}, but there is no such block")
            region = _BlockPrinter(self.graph, self.graph.blocks[callee], self.uses, self.depth + 1).region()
            self.lines += ["}, {" if number else f"{line} ({{", *region]
        if block_names:
            line = "}) {" + ", ".join(f"{field} = {string_literal(x)}" for field, x in block_names.items()) + "}"
        result_types = self.type_of(outputs[0]) if len(outputs) == 1 else f"({', '.join(map(self.type_of, outputs))})"
        self.lines.append(f"{line} : ({', '.join(map(self.type_of, inputs))}) -> {result_types}")
        for variable in (output for output in outputs if is_variable(self.block, output)):
            self.write_variable(variable, self.values[variable], self.type_of(variable))

    def copy(self, source: str, target: str) -> None:
        if is_variable(self.block, target):
            self.write_variable(target, self.use(source), self.type_of(source))
        else:
            self.read_variable(source, target)

    def read_variable(self, variable: str, target: str) -> None:
        name = _properties({"name": string_literal(variable)})
        self.lines.append(f'{self.define(target)} = "tosa.variable_read"(){name} : () -> {self.type_of(target)}')

    def write_variable(self, variable: str, value: str, type: str) -> None:
        name = _properties({"name": string_literal(variable)})
        self.lines.append(f'"tosa.variable_write"({value}){name} : ({type}) -> ()')

    def constant(self, name: str) -> None:
        tensor, is_current = self.tensors[name], self.graph.version >= "1.0"
        op = "tosa.const_shape" if tensor.type_name in tosa.shape_types and is_current else "tosa.const"
        scales = self.scale_data.get(name)
        dense = dense_text(tensor) if scales is None else block_scaled_dense_text(tensor, scales)
        self.operation(op, (), (name,), {"values" if is_current else "value": dense})

    def new_constant(self, role: str, data: Any, dtype: DType) -> str:
        name = role
        while name in self.tensors:
            name = f"{role}_{len(self.tensors)}" if name == role else f"{name}_"
        self.tensors[name] = Tensor(name, None, dtype, data.shape, data)
        return name

    def use(self, name: str) -> str:
        if self.declared(name).is_variable:
            self.read_variable(name, name)
        elif name not in self.values:
            if self.tensors[name].data is None:
                raise Unsupported(f"nothing makes {name}, which MLIR cannot state")
            self.constant(name)
        return self.values[name]

    def define(self, name: str) -> str:
        label = f"{name}.value" if is_variable(self.block, name) else name
        self.values[name] = value_name(label, self.uses[label])
        self.uses[label] += 1
        return self.values[name]

    def type_of(self, name: str) -> str:
        return type_text(self.declared(name))

    def declared(self, name: str) -> Tensor:
        if name not in self.tensors:
            raise Unsupported(f"{name} is not declared, which MLIR cannot state")
        return self.tensors[name]


def _quantization_info(op: str, values: dict[str, Any]) -> dict[str, str]:
    """Takes the zero points out of `values`."""
    if op not in QUANTIZATION_INFO:
        return {}
    kind, fields = QUANTIZATION_INFO[op]
    zero_points = {former: values.pop(field) for former, field in fields.items()}
    listed = ", ".join(f"{name} = {value}" for name, value in zero_points.items())
    return {"quantization_info": f"#tosa.{kind}<{listed}>"} if any(zero_points.values()) else {}


def _properties(fields: Mapping[str, str]) -> str:
    return " <{" + ", ".join(f"{name} = {text}" for name, text in sorted(fields.items())) + "}>" if fields else ""


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"  {line}" for line in lines]
