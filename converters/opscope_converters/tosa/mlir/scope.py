"""A block that is being built from a region, with the SSA names that are visible in it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from opscope_converters.tosa.mlir.elements import element_type
from opscope_converters.tosa.mlir.spelling import tensor_name
from opscope_converters.tosa.mlir.syntax import Type, Value
from opscope_engine.dialects import dialect_named
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir.block_scaling import with_scales
from opscope_engine.ir.case import Block, Node, Quantization, Source, Tensor
from opscope_engine.ir.dtypes import Array


class Scope:
    """The state of one block. A region may use its parent's values, which `captures` maps to the tensors here.

    `helpers` are constants that are no part of the graph unless a TOSA operator uses them.
    """

    def __init__(self, name: str, parent: "Scope | None" = None) -> None:
        self.name, self.parent = name, parent
        self.tensors: dict[str, Tensor] = {}
        self.nodes: list[Node] = []
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.scale_data: dict[str, Array] = {}
        self.captures: dict[str, str] = {}
        self.helpers: set[str] = set()
        self.values: dict[str, str] = {}
        self._repeats = Counter[str]()

    def declare(self, tensor: Tensor) -> str:
        """Under its own name, or with a number after it if that is taken."""
        name = tensor.name
        while name in self.tensors:
            self._repeats[tensor.name] += 1
            name = f"{tensor.name}_{self._repeats[tensor.name]}"
        self.tensors[name] = tensor if name == tensor.name else replace(tensor, name=name)
        return name

    def define(self, value: Value, source: Source, name: str = "") -> str:
        self.values[value.name] = self.declare(declaration(name or tensor_name(value.name), value.type, source))
        return self.values[value.name]

    def find(self, value_name: str) -> str | None:
        """The tensor here for an SSA name. A parent's constant is repeated, so that rules can read its values."""
        spellings = (value_name, f"{value_name}#0", value_name.removesuffix("#0"))
        if found := next((self.values[name] for name in spellings if name in self.values), None):
            return found
        if self.parent is None or (outer := self.parent.find(value_name)) is None:
            return None
        tensor = self.parent.tensors[outer]
        if tensor.data is None:
            self.values[value_name] = self.capture(outer)
        else:
            self.values[value_name] = name = self.declare(tensor)
            self.add_constant(name, self.parent.scale_data.get(outer))
            self.helpers.add(name)
            self.parent.helpers.add(outer)
        return self.values[value_name]

    def capture(self, outer: str) -> str:
        if outer not in self.captures and self.parent:
            self.captures[outer] = self.declare(self.parent.tensors[outer])
        return self.captures[outer]

    def add_constant(self, name: str, scales: Array | None = None, line: int | None = None) -> None:
        tensor = self.tensors[name]
        op = "CONST_SHAPE" if tensor.type_name in tosa.shape_types else "CONST"
        self.nodes.append(Node(op, (), (name,), source=tensor.source, line=line))
        if scales is not None:
            self.scale_data[name] = scales

    def drop_unused_helpers(self) -> None:
        operators = dialect_named("tosa").operators
        operands = {name for node in self.nodes if node.op in operators for name in node.inputs}
        unused = self.helpers - operands - {*self.inputs, *self.outputs}
        self.tensors = {name: tensor for name, tensor in self.tensors.items() if name not in unused}
        self.nodes = [
            replace(node, inputs=tuple(name for name in node.inputs if name not in unused))
            for node in self.nodes
            if unused.isdisjoint(node.outputs)
        ]

    def rename(self, names: Mapping[str, str]) -> None:
        def renamed(listed: Sequence[str]) -> tuple[str, ...]:
            return tuple(names.get(name, name) for name in listed)

        tensors = [replace(x, name=names[x.name]) if x.name in names else x for x in self.tensors.values()]
        self.tensors = {tensor.name: tensor for tensor in tensors}
        self.nodes = [replace(node, inputs=renamed(node.inputs), outputs=renamed(node.outputs)) for node in self.nodes]
        self.inputs, self.outputs = list(renamed(self.inputs)), list(renamed(self.outputs))
        self.helpers = set(renamed(list(self.helpers)))
        self.scale_data = {names.get(name, name): scales for name, scales in self.scale_data.items()}

    def block(self) -> Block:
        stated = Block(self.name, self.tensors, tuple(self.nodes), tuple(self.inputs), tuple(self.outputs))
        return with_scales(stated, self.scale_data)


def declaration(name: str, type: Type | None, source: Source | None) -> Tensor:
    if type is None:
        return Tensor(name, source=source)
    type_name, dtype = element_type(type)
    return Tensor(name, type_name, dtype, type.shape, quantization=_fitting_quantization(type), source=source)


def _fitting_quantization(type: Type) -> Quantization | None:
    quantization, shape = type.quantization, type.shape or ()
    if quantization is None:
        return None
    count = 1 if quantization.axis is None else shape[quantization.axis] if quantization.axis < len(shape) else None
    return quantization if len(quantization.scales) == count else None
