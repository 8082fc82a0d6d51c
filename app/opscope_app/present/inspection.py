"""A Report's tensors and operators, gathered the way that a page or an exported report shows them."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from opscope_engine import Report
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.case import Block, DeclaredShape, Node, Site, Tensor
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Port
from opscope_engine.opdef.signature import Attribute, InputSlot, Parameter, Scalar
from opscope_engine.tape import NotKnown

_LONGEST_LIST = 12


class Scope(NamedTuple):
    """One run of a block. `prefix` starts the addresses of its tensors."""

    block: str
    prefix: str

    def __str__(self) -> str:
        return self.prefix.removesuffix("/") or self.block


@dataclass(frozen=True)
class TensorView:
    address: str
    scope: Scope
    tensor: Tensor
    kind: str
    dtype: DType | None
    shape: DeclaredShape | None
    axes: tuple[str, ...]
    slots: tuple[str, ...]
    is_quantized: bool = False

    @property
    def name(self) -> str:
        """What the graph calls it."""
        return self.tensor.label or self.address

    @property
    def title(self) -> str:
        return f"{self.tensor.label} ({self.address})" if self.tensor.label else self.address

    @property
    def is_computed(self) -> bool:
        return self.kind in ("output", "intermediate")

    @property
    def type_text(self) -> str:
        shape = "" if self.shape is None else bracketed(self.shape)
        return "omitted" if self.tensor.is_omitted else f"{self.dtype or ''} {shape}".strip()

    @property
    def quantization_text(self) -> str:
        given = self.tensor.quantization
        if given is None:
            return ""
        if given.axis is not None:
            return f"{len(given.scales)} scales on axis {given.axis}"
        return f"scale {given.scales[0]:.6g}, zero point {given.zero_point}"


class Setting(NamedTuple):
    """An attribute, or a scalar operand that stands for one."""

    name: str
    text: str
    tensor: str | None = None


@dataclass(frozen=True)
class OperatorView:
    site: Site
    node: Node
    summary: str
    settings: tuple[Setting, ...]
    ports: tuple[tuple[str, str], ...]
    operator: Operator | None


class Inspection:
    """A report arranged for display: its blocks, tensors and operators."""

    def __init__(self, report: Report) -> None:
        self.report, self.graph = report, report.case.graph
        self._bound_values = report.lowering.tensors if report.lowering else {}
        self._tensors: dict[Scope, dict[str, TensorView]] = {}

    @cached_property
    def scopes(self) -> dict[str, Scope]:
        """The entry block, each run of another block, and the blocks that never ran."""
        ran = dict.fromkeys(
            [Scope(self.graph.entry.name, ""), *(Scope(p.block, p.scope) for p in self._bound_values.values())]
        )
        seen = {scope.block for scope in ran}
        idle = [Scope(name, f"{name}/") for name in self.graph.blocks if name not in seen]
        return {str(scope): scope for scope in (*ran, *idle)}

    @property
    def entry(self) -> Scope:
        return next(iter(self.scopes.values()))

    def scope_of(self, address: str) -> Scope | None:
        bound_value = self._bound_values.get(address)
        return None if bound_value is None else Scope(bound_value.block, bound_value.scope)

    def nearest_scope(self, name: str) -> Scope | None:
        """The named run of a block, or else another run of that block."""
        blocks = (part for part in reversed(name.split("/")) if part in self.graph.blocks)
        return self.scopes.get(name) or next(map(self.first_run, blocks), None)

    def first_run(self, block: str, within: str = "") -> Scope | None:
        runs = [scope for scope in self.scopes.values() if scope.block == block]
        return next((scope for scope in runs if scope.prefix.startswith(within)), runs[0] if runs else None)

    def block(self, scope: Scope) -> Block:
        return self.graph.blocks[scope.block]

    def tensors(self, scope: Scope) -> dict[str, TensorView]:
        """By address, in the order of the data's flow."""
        if scope not in self._tensors:
            self._tensors[scope] = self._tensor_views(scope)
        return self._tensors[scope]

    def tensor(self, address: str) -> TensorView | None:
        return self.tensors(self.scope_of(address) or self.entry).get(address)

    def with_labels(self, text: str) -> str:
        """Puts the labels that a file gives its tensors in place of their addresses, where they tell them apart."""
        labels = self._labels
        return re.sub(r"[\w/-]+", lambda word: labels.get(word[0], word[0]), text) if labels else text

    @cached_property
    def _labels(self) -> dict[str, str]:
        labels = {
            address: bound_value.scope + bound_value.tensor.label
            for address, bound_value in self._bound_values.items()
            if bound_value.tensor.label
        }
        uses = Counter(labels.values())
        return {address: label for address, label in labels.items() if uses[label] == 1}

    def has_values(self, view: TensorView) -> bool:
        return view.address in self._bound_values and self._bound_values[view.address].value.is_known

    def values(self, view: TensorView) -> Array | None:
        return self.report.values(view.address)

    def operator(self, scope: Scope, position: int) -> OperatorView:
        site = Site(scope.block, position)
        node, operator = self.graph.node(site), self._operator(scope, site)
        known = self.report.lowering.dialect.operators.get(node.op) if self.report.lowering else None
        if operator is None:
            settings = [Setting(name, _text(value)) for name, value in node.attributes.items()]
            ports = [
                *(("", name) for name in node.inputs),
                *node.named_inputs.items(),
                *(("", n) for n in node.outputs),
            ]
        else:
            settings = _settings(operator)
            folded = {setting.name for setting in settings}
            ports = [(port.slot, port.name) for port in operator.ports if port.slot not in folded]
        return OperatorView(site, node, known.summary if known else "", tuple(settings), tuple(ports), operator)

    def _operator(self, scope: Scope, site: Site) -> Operator | None:
        checked = self.report.lowering.operator_at if self.report.lowering else {}
        return self._lowered_operators.get((scope.prefix, site), checked.get(site))

    @cached_property
    def _lowered_operators(self) -> dict[tuple[str, Site], Operator]:
        operators = self.report.lowering.operators if self.report.lowering else []
        return {(operator.invocation.scope, operator.invocation.site): operator for operator in operators}

    def _tensor_views(self, scope: Scope) -> dict[str, TensorView]:
        block, uses = self.block(scope), dict[str, list[tuple[Operator, Port]]]()
        for position in range(len(block.nodes)):
            if operator := self._operator(scope, Site(block.name, position)):
                for port in operator.ports:
                    uses.setdefault(port.name, []).append((operator, port))
        computed = {name for node in block.nodes if node.operands for name in node.outputs}
        kinds = dict.fromkeys(block.outputs, "output") | dict.fromkeys(block.inputs, "input")
        flow = (name for node in block.nodes if node.operands for name in (*node.operands, *node.outputs))
        views: dict[str, TensorView] = {}
        producers = {name: node for node in block.nodes for name in node.outputs}
        for name in dict.fromkeys((*flow, *block.tensors)):
            address, tensor = scope.prefix + name, block.tensors.get(name, Tensor(name))
            value = self._bound_values[address].value if address in self._bound_values else None
            dtype, shape = (tensor.dtype, tensor.shape) if value is None else value.type
            kind = kinds.get(name, "intermediate" if name in computed else "constant")
            if name not in block.tensors:
                kind = "undeclared"
            elif address in self.report.synthetic:
                kind = "synthetic input"
            slots = dict.fromkeys(port.slot for op, port in uses.get(name, ()) if name in op.node.operands)
            operands = [views.get(scope.prefix + n) for n in producers[name].operands] if name in producers else []
            # A result that keeps an operand's shape keeps its axes.
            inherited = (view.axes for view in operands if view and view.shape == shape)
            numbered = tuple(f"axis {number}" for number in range(len(shape or ())))
            axes = _named_axes(uses.get(name, []), numbered) or next(inherited, numbered)
            is_quantized = tensor.type_name in dialect_named(self.graph.dialect).quantized_types
            views[address] = TensorView(address, scope, tensor, kind, dtype, shape, axes, tuple(slots), is_quantized)
        return views


def _named_axes(uses: list[tuple[Operator, Port]], numbered: tuple[str, ...]) -> tuple[str, ...]:
    for operator, port in uses:
        with suppress(NotKnown):
            if len(names := operator.axes(port)) == len(numbered):
                return tuple(plain if name.isdecimal() else name for name, plain in zip(names, numbered, strict=True))
    return ()


def _settings(operator: Operator) -> list[Setting]:
    settings = []
    for name, slot in operator.slots(operator.version).items():
        bound = operator.bound.get(name)
        if bound is None:
            continue
        with suppress(NotKnown):
            if isinstance(slot, Attribute):
                settings.append(Setting(name, _text(bound)))
            elif isinstance(slot, Parameter) and not slot.is_operand_in(operator.version):
                settings.append(Setting(name, _text(bound.tape.evaluate(bound).tolist())))
            elif (
                isinstance(slot, InputSlot)
                and slot.ranks == (0, 0)
                and bound.tensor.data is not None
                and bound.size == 1
            ):
                value = bound.tape.evaluate(bound).reshape(())[()]
                meanings = slot.meanings if isinstance(slot, Scalar) else {}
                settings.append(Setting(name, bound.tensor.subgraph or meanings.get(value, _text(value)), bound.name))
    return settings


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        rest = [f"... {len(value):,} in all"] if len(value) > _LONGEST_LIST else []
        return bracketed([*value[:_LONGEST_LIST], *rest])
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
