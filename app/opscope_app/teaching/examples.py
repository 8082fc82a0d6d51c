"""One small working case of each operator, as the files in samples/operators describe them."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import chain
from math import prod
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from opscope_app.installation import SAMPLES
from opscope_app.teaching import rulebook
from opscope_converters.formats import write_test
from opscope_converters.io.files import File
from opscope_converters.io.tensor_files import read_tensor
from opscope_engine import Case, make_case
from opscope_engine.dialects import dialect_named, dialect_names
from opscope_engine.execute.lowering import lower
from opscope_engine.ir.case import Tensor
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable, Unsupported


class _Example(Struct, forbid_unknown_fields=True):
    """The arguments of `make_case`. `calls` are the branches or the loop's blocks, each with its own `operator`."""

    operator: str = ""
    arrays: dict[str, Any] = {}
    attributes: dict[str, Any] = {}
    calls: dict[str, "_Example"] = {}
    types: dict[str, str] = {}
    quantization: dict[str, list[Any]] = {}
    shapes: dict[str, list[int]] = {}
    variables: list[str] = []


class _Collection(Struct, forbid_unknown_fields=True):
    """A dialect's examples by operator. In `arrays`, a text stands for one of the `values`, which they share."""

    values: dict[str, Any]
    operators: dict[str, _Example]


def operators_with_examples(dialect: str) -> list[str]:
    return list(_collection(dialect).operators)


def operator_example(dialect: str, operator: str) -> Case:
    return _case(dialect, operator, _collection(dialect).operators[operator])


def example_for_files(name: str, files: Mapping[str, File]) -> Case | None:
    """The example DIALECT/OPERATOR, made anew for inputs of other shapes or types. None where that cannot be done."""
    dialect, _, operator = name.partition("/")
    if dialect not in dialect_names() or operator not in operators_with_examples(dialect):
        return None
    example, declared = (
        _collection(dialect).operators[operator],
        operator_example(dialect, operator).graph.entry.tensors,
    )
    with suppress(Unreadable, Unsupported):
        arrays = {slot: read_tensor(file, None, slot, None) for slot, file in files.items() if slot in example.arrays}
        retyped = {slot for slot, values in arrays.items() if _has_other_type(values, declared[slot])}
        # A flat list of the right length is how text gives a tensor of any shape.
        if retyped or any(
            x.shape not in (declared[slot].shape, (_size(declared[slot]),)) for slot, x in arrays.items()
        ):
            types = {} if retyped else {slot: declared[slot].type_name or "" for slot in arrays} | example.types
            own = replace(example, arrays=example.arrays | arrays, types=types)
            cases = (_case(dialect, operator, variant) for variant in _with_each_named_type(dialect, own))
            first = next(cases)
            return next((case for case in chain([first], cases) if lower(case.graph, case.inputs).is_sound), first)
    return None


def example_files(name: str) -> dict[str, bytes]:
    """The test called DIALECT/OPERATOR, broken/RULE or repaired/RULE. It has no files if there is no such thing."""
    group, _, member = name.partition("/")
    if group in dialect_names() and member in operators_with_examples(group):
        return write_test(operator_example(group, member))
    if group in ("broken", "repaired") and member in rulebook.rules():
        example = rulebook.example(member)
        return example.broken_files() if group == "broken" else example.fixed_files()
    return {}


def _has_other_type(values: Array, tensor: Tensor) -> bool:
    """NumPy's 64-bit defaults stand for plain numbers, as they do in `make_case`."""
    if tensor.dtype is None or values.dtype == np.int64:
        return False
    if values.dtype == np.float64:
        return not tensor.dtype.is_float and bool((values != np.round(values)).any())
    return values.dtype != np.dtype(tensor.dtype.float_format or tensor.dtype.storage)


def _size(tensor: Tensor) -> int:
    return prod(size or 1 for size in tensor.shape or ())


def _with_each_named_type(dialect: str, example: _Example) -> Iterator[_Example]:
    """The example, and then with every other type in each attribute that names one, such as an accumulator's."""
    yield example
    types = dialect_named(dialect).types
    for name, value in example.attributes.items():
        for other in types if isinstance(value, str) and value in types else ():
            yield replace(example, attributes=example.attributes | {name: other})


def _case(dialect: str, operator: str, example: _Example) -> Case:
    shared = _collection(dialect).values
    calls = {name: _case(dialect, called.operator, called) for name, called in example.calls.items()}
    return make_case(
        dialect,
        operator,
        {name: shared[values] if isinstance(values, str) else values for name, values in example.arrays.items()},
        example.attributes | calls,
        types=example.types,
        quantization=example.quantization,
        shapes=example.shapes,
        variables=example.variables,
    )


@cache
def _collection(dialect: str) -> _Collection:
    path = SAMPLES / "operators" / f"{dialect}.toml"
    if not path.exists():
        return _Collection({}, {})
    return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8")), _Collection)
