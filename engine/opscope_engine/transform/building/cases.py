"""A case of one operator from its arrays and attributes. The signature and the lowering supply the rest."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain, dropwhile, takewhile
from operator import index
from typing import Any

import numpy as np
from msgspec import Struct

from opscope_engine.dialects import dialect_named, dialect_names
from opscope_engine.execute.lowering import Lowering, lower, without_quirks
from opscope_engine.ir.case import Case, Graph, Node, Quantization, Tensor
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.versions import Version
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.dialect import Dialect
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.signature import REQUIRED, Attribute, InputSlot, OutputSlot, Scales, TensorSlot
from opscope_engine.transform.building.blocks import make_block
from opscope_engine.transform.building.element_types import TypeChooser
from opscope_engine.transform.building.operands import Filling, positional_operands, result_lists


def make_case(
    dialect: str,
    operator: str,
    arrays: Mapping[str, Any],
    attributes: Mapping[str, Any] | None = None,
    *,
    types: Mapping[str, str] | None = None,
    quantization: Mapping[str, Sequence[Any]] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    variables: Collection[str] = (),
    version: str | None = None,
) -> Case:
    """A case of one operator, with everything named as in its signature.

    `arrays` are the graph's inputs. An operand that stands among the `attributes` is a constant, and a Case there is
    a branch or a loop's body. `quantization` holds (scale, zero point) or (scales, zero point, axis).
    A case that breaks a rule is still made, so that running it says which.
    """
    _check_names([dialect], dialect_names(), "opscope has no dialect")
    known = dialect_named(dialect)
    _check_names([operator], known.operators, f"{known.title} has no operator")
    definition = known.operators[operator]
    graph = Graph(dialect, _version(known, definition, version), {})
    draft = _Draft(
        graph, definition, arrays, attributes or {}, types or {}, quantization or {}, shapes or {}, variables
    )
    draft.check_names()
    cases = map(draft.case, result_lists(definition, graph.version, draft.arrays, draft.types))
    first = next(cases)
    lowerings = ((case, lower(case.graph, case.inputs, hook=without_quirks)) for case in chain([first], cases))
    # Some operators accept fewer results than they compute, so the last of the first valid lengths is taken.
    valid = list(takewhile(lambda pair: pair[1].is_sound, dropwhile(lambda pair: not pair[1].is_sound, lowerings)))
    return _with_results_declared(*valid[-1]) if valid else first


def _check_names(names: Collection[str], known: Collection[str], problem: str) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(name, known, 3) or list(known)[:20]
            raise Unreadable(f"{problem} {name!r}; try {listed(close, 'or')}")


def _quantization_of(name: str, stated: Sequence[Any]) -> Quantization:
    try:
        scales, *rest = stated
        return Quantization(tuple(map(float, np.atleast_1d(scales))), *map(index, rest))
    except (TypeError, ValueError):
        forms = "(scale, zero point) or (scales, zero point, axis)"
        raise Unreadable(f"the quantization of {name} must be {forms}") from None


def _version(dialect: Dialect, definition: type[Operator], wanted: str | None) -> Version:
    """The dialect's usual one, or else the nearest that has the operator."""
    versions = definition.versions
    if wanted and not wanted.replace(".", "").isdecimal():
        raise Unreadable(f"{wanted!r} is no version; try {dialect.usual_version!r}")
    for version in [wanted] if wanted else [dialect.usual_version, versions.until, versions.since]:
        if version is not None and version in versions:
            return Version(version)
    raise Unsupported(f"{dialect.title} {wanted} has no operator {definition.name}")


class _Draft(Struct, frozen=True):
    """The arguments of `make_case`. `graph` has no blocks yet."""

    graph: Graph
    definition: type[Operator]
    arrays: Mapping[str, Any]
    attributes: Mapping[str, Any]
    types: Mapping[str, str]
    quantization: Mapping[str, Sequence[Any]]
    shapes: Mapping[str, Sequence[int]]
    variables: Collection[str]

    @property
    def dialect(self) -> Dialect:
        return dialect_named(self.graph.dialect)

    @property
    def called(self) -> dict[str, Graph]:
        """In the order of the signature."""
        slots = self.definition.slots(self.graph.version)
        return {name: case.graph for name in slots if isinstance(case := self.attributes.get(name), Case)}

    def check_names(self) -> None:
        slots, op = self.definition.slots(self.graph.version).values(), self.definition.name
        tensors = [slot.name for slot in slots if isinstance(slot, TensorSlot)]
        named = [*self.arrays, *self.types, *self.quantization, *self.shapes, *self.variables]
        _check_names(named, tensors, f"{op} has no tensor")
        _check_names(self.attributes, [name for slot in slots for name in slot.spellings], f"{op} has no attribute")
        _check_names(list(self.types.values()), self.dialect.types, f"{self.dialect.title} has no type")

    def case(self, results: list[Filling]) -> Case:
        """With these results, whose shapes are still open."""
        version, given = self.graph.version, {**self.arrays, **self.attributes}
        called = self.called
        positional, named = self._operands(given)
        operands = [*positional, *named]
        slots = self.definition.slots(version)
        scales = {name: np.asarray(given[name]) for name in self.arrays if isinstance(slots[name], Scales)}
        tensor_slots = {*scales, *(filling.slot.name for filling in (*operands, *results))}
        attributes = {
            name: name if name in called else _without_numpy(value)
            for name, value in given.items()
            if name not in tensor_slots
        }
        tensors = self._declare([*operands, *results], attributes)
        for graph in list(called.values())[-1:]:  # the results are like those of the last branch, or of a loop's body
            for result, name in zip(results, graph.entry.outputs, strict=False):
                tensors[result.name] = replace(graph.entry.tensors[name], name=result.name)
        inputs = {
            operand.name: data
            for operand in operands
            if operand.slot.name in self.arrays and operand.slot.name not in self.variables
            if (data := tensors[operand.name].data) is not None
        }
        node = Node(
            self.definition.name,
            tuple(operand.name for operand in positional),
            tuple(result.name for result in results),
            attributes,
            {operand.name: operand.name for operand in named},
            tuple(called),
        )
        blocks = {"main": make_block(self.dialect, version, "main", tensors.values(), [node], list(inputs))}
        for name, graph in called.items():
            if len(graph.blocks) > 1:
                raise Unsupported(f"{name} calls other graphs itself, and only one level of calls can be built")
            blocks[name] = replace(graph.entry, name=name)
        return Case(self.definition.name, replace(self.graph, blocks=blocks), inputs | scales)

    def _operands(self, given: Mapping[str, Any]) -> tuple[list[Filling], list[Filling]]:
        """Those that go by position, and those that go by name."""
        by_position, by_name = {}, []
        for slot in self.definition.slots(self.graph.version).values():
            if isinstance(slot, InputSlot) and slot.is_operand_in(self.graph.version) and slot.name in given:
                if self.dialect.names_optional_operands and slot.default is not REQUIRED:
                    by_name.append(Filling(slot.name, slot, given[slot.name]))
                else:
                    by_position[slot.name] = given[slot.name]
        return positional_operands(self.definition, self.graph.version, by_position), by_name

    def _declare(self, fillings: list[Filling], attributes: Mapping[str, Any]) -> dict[str, Tensor]:
        """Types are chosen in the order of the operands, after those that the caller or an attribute states."""
        chooser = TypeChooser(self.definition, self.graph.version)
        for slot in self.definition.slots(self.graph.version).values():
            if isinstance(slot, TensorSlot) and slot.name in self.types:
                chooser.choose(slot.type, [self.types[slot.name]])
            elif isinstance(slot, Attribute) and slot.type and slot.name in attributes:
                chooser.choose(slot.type, [attributes[slot.name]])
        tensors: dict[str, Tensor] = {}
        subgraphs = list(self.called)
        passed_on = {graph.entry.tensors[x].type_name for graph in self.called.values() for x in graph.entry.inputs}
        for name, slot, value in fillings:
            values = _numbers(name, subgraphs.index(name) if name in subgraphs else value)
            if slot.name in self.types:
                candidates = [self.types[slot.name]]
            elif values is not None:
                candidates = sorted(chooser.candidates(values), key=lambda type_name: type_name not in passed_on)
            else:
                # A result that may have any type is taken to have that of the last operand.
                earlier = [tensor.type_name for tensor in reversed(tensors.values()) if tensor.type_name]
                candidates = earlier if slot.type is None and earlier else chooser.allowed(slot.type)
            tensor = self._tensor(name, slot, chooser.choose(slot.type, candidates), values, list(tensors.values()))
            tensors[name] = replace(tensor, subgraph=name) if name in subgraphs else tensor
        return tensors

    def _tensor(
        self, name: str, slot: TensorSlot[Any], type_name: str, values: Array | None, earlier: Sequence[Tensor]
    ) -> Tensor:
        tensor = Tensor(
            name,
            type_name,
            self.dialect.types[type_name],
            tuple(self.shapes[slot.name]) if slot.name in self.shapes else None,
            quantization=self._quantization(slot, type_name, earlier),
            is_variable=slot.name in self.variables,
        )
        if values is None:
            return tensor if isinstance(slot, OutputSlot) else replace(tensor, is_omitted=True)
        if tensor.shape is None:
            tensor = replace(tensor, shape=(1,) if slot.axes == ("1",) and not values.ndim else values.shape)
        return replace(tensor, data=np.array(fit_data(values, tensor)))

    def _quantization(self, slot: TensorSlot[Any], type_name: str, earlier: Sequence[Tensor]) -> Quantization | None:
        """Where none is given, a quantized tensor takes that of the first tensor of its type."""
        if slot.name in self.quantization:
            return _quantization_of(slot.name, self.quantization[slot.name])
        if type_name not in self.dialect.quantized_types:
            return None
        return next((other.quantization for other in earlier if other.type_name == type_name), Quantization((1.0,)))


def _without_numpy(value: Any) -> Any:
    """An attribute's value as a file would state it."""
    if isinstance(value, list | tuple):
        return [_without_numpy(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _numbers(name: str, value: Any) -> Array | None:
    if value is None:
        return None
    try:
        values = np.asarray(value)
    except ValueError as error:
        raise Unreadable(f"the rows of {name} differ in length") from error
    if values.dtype.kind not in "biufV":  # ml_dtypes' types are of the kind V
        raise Unreadable(f"{name} must hold numbers")
    return values


def _with_results_declared(case: Case, lowering: Lowering) -> Case:
    entry = case.graph.entry
    tensors = dict(entry.tensors)
    for name in entry.outputs:
        if name not in lowering.tensors:
            raise Unreadable(f"the shape of {name} does not follow from the operands; give it in `shapes`")
        tensors[name] = replace(tensors[name], shape=lowering.tensors[name].value.shape)
    blocks = {**case.graph.blocks, entry.name: replace(entry, tensors=tensors)}
    return replace(case, graph=replace(case.graph, blocks=blocks))
