"""A function's inputs and outputs: their names, and the values that IREE's checks expect of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from opscope_converters.tosa.mlir import idioms
from opscope_converters.tosa.mlir.builder import Builder, Observation
from opscope_converters.tosa.mlir.elements import dense_values, number_value
from opscope_converters.tosa.mlir.scope import Scope
from opscope_converters.tosa.mlir.syntax import Dense, Number, Operation, Type
from opscope_engine.ir.case import Node, Tensor
from opscope_engine.ir.dtypes import BOOL, Array
from opscope_engine.ir.errors import Unsupported


@dataclass
class Checks:
    """What the checks expect of outputs, and how far off those may be, as [absolute, relative]."""

    values: dict[str, Array] = field(default_factory=dict)
    tolerances: dict[str, tuple[float, float]] = field(default_factory=dict)


def close_boundary(builder: Builder) -> Checks:
    """Settles the entry block's outputs, and gives inputs and outputs the names that users know them by."""
    scope, function, checks = builder.entry, builder.function, Checks()
    for observation in builder.observations:
        _add_outputs(builder, observation, checks)
    if not scope.outputs:
        used = {name for node in scope.nodes for name in node.inputs}
        made = [node for node in scope.nodes if node.inputs] or scope.nodes[-1:]
        scope.outputs = [name for node in made for name in node.outputs if name not in used]
    names = _Names(scope)
    for number, name in enumerate(scope.inputs):
        names.give(name, _stated(function.argument_names, number), f"input-{number}")
    for number, name in enumerate(scope.outputs):
        stated, positional = _stated(function.result_names, number), f"output-{number}"
        if name in names.given and names.given[name] != stated:  # an argument, or a value that is returned twice
            name = scope.outputs[number] = _passed_through(scope, "IDENTITY", scope.tensors[name])
        names.give(name, stated, positional)
    scope.inputs += builder.elided
    names.apply()
    builder.elided = [names.given.get(name, name) for name in builder.elided]
    return Checks(
        {names.given[name]: values for name, values in checks.values.items()},
        {names.given[name]: tolerance for name, tolerance in checks.tolerances.items()},
    )


class _Names:
    """New names for some tensors of a block. The old name and the position stay as aliases."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.given, self.taken = scope, dict[str, str](), set[str]()

    def give(self, name: str, stated: str, positional: str) -> None:
        if name not in self.given:
            self.given[name] = self._free(positional if not stated or stated in self.taken else stated)
        tensor = self.scope.tensors[name]
        aliases = (*tensor.aliases, positional, name, f"%{name.lstrip('%')}")
        self.scope.tensors[name] = replace(tensor, aliases=tuple(dict.fromkeys(aliases)))

    def apply(self) -> None:
        """Any other tensor that had one of the new names makes way."""
        displaced = [name for name in self.scope.tensors if name in self.taken and name not in self.given]
        self.taken |= set(self.scope.tensors)
        self.scope.rename(self.given | {name: self._free(name) for name in displaced})

    def _free(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name


def _stated(names: Sequence[str], number: int) -> str:
    return names[number] if number < len(names) else ""


def _add_outputs(builder: Builder, observation: Observation, checks: Checks) -> None:
    scope, operation, tensors = builder.entry, observation.operation, observation.tensors
    if not operation.name.startswith("check."):
        scope.outputs += [name for name in tensors if name not in scope.outputs]
        return
    name, expected = _checked(builder, observation)
    if name in checks.values or name in scope.inputs:
        name = _passed_through(scope, "IDENTITY", scope.tensors[name])
    if name not in scope.outputs:
        scope.outputs.append(name)
    checks.values[name] = expected
    if operation.name in idioms.CLOSE_CHECKS:
        absolute = _number(operation, "atol", _number(operation, "tolerance", idioms.DEFAULT_ATOL))
        checks.tolerances[name] = (absolute, _number(operation, "rtol", 0.0))


def _checked(builder: Builder, observation: Observation) -> tuple[str, Array]:
    """The tensor that a check is about, and what it expects."""
    scope, operation = builder.entry, observation.operation
    tensors = [scope.tensors[name] for name in observation.tensors]
    if operation.name in idioms.TRUTH_CHECKS and len(tensors) == 1:
        (tensor,) = tensors
        shape = tuple(1 if size is None else size for size in tensor.shape or ())
        name = tensor.name
        if tensor.dtype is not BOOL:
            name = _passed_through(scope, "CAST", tensor, replace(tensor, type_name="BOOL", dtype=BOOL))
        truth = Dense(operation.start, Type("i1", shape), str(idioms.TRUTH_CHECKS[operation.name]).lower())
        return name, np.asarray(dense_values(truth, {}))
    if operation.name in idioms.EXACT_CHECKS | idioms.CLOSE_CHECKS:
        dense = operation.attributes.get("value")
        if (
            isinstance(dense, Dense)
            and tensors
            and (values := dense_values(dense, builder.section.resources)) is not None
        ):
            return tensors[0].name, values
        for checked, constant in (tensors, tensors[::-1]) if len(tensors) == 2 else ():
            if constant.data is not None:
                return checked.name, constant.data
    raise Unsupported(f"opscope cannot tell what this {operation.name} expects: it needs constant values")


def _passed_through(scope: Scope, op: str, tensor: Tensor, result: Tensor | None = None) -> str:
    name = scope.declare(replace(result or tensor, data=None, aliases=(), is_variable=False))
    scope.nodes.append(Node(op, (tensor.name,), (name,), source=tensor.source))
    return name


def _number(operation: Operation, name: str, default: float) -> float:
    given = operation.attributes.get(name)
    return float(number_value(given, operation.start)) if isinstance(given, Number) else default
