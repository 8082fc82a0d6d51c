"""One small working case of each operator, as the files in samples/operators describe them."""

import tomllib
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from opscope_app.installation import SAMPLES
from opscope_app.teaching import rulebook
from opscope_converters.formats import write_test
from opscope_engine import Case, make_case
from opscope_engine.dialects import dialect_names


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


def example_files(name: str) -> dict[str, bytes]:
    """The test called DIALECT/OPERATOR, broken/RULE or repaired/RULE. It has no files if there is no such thing."""
    group, _, member = name.partition("/")
    if group in dialect_names() and member in operators_with_examples(group):
        return write_test(operator_example(group, member))
    if group in ("broken", "repaired") and member in rulebook.rules():
        example = rulebook.example(member)
        return example.broken_files() if group == "broken" else example.fixed_files()
    return {}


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
