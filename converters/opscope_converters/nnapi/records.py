"""The structs of Android's test harness, as far as they matter here. Any field may be absent."""

from typing import Annotated, Any, TypeVar

import msgspec

from opscope_converters.io.text import Text
from opscope_converters.nnapi.initializer import Fields

T = TypeVar("T")
Size = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]


class Record(msgspec.Struct, rename="camel"):
    pass


class ChannelQuant(Record):
    scales: list[float] = []
    channel_dim: int = 0


class Operand(Record):
    type: str = ""
    dimensions: list[Size] = []
    scale: float = 0.0
    zero_point: int = 0
    lifetime: str = ""
    channel_quant: ChannelQuant | tuple[()] = ()
    is_ignored: bool = False
    data: list[Any] | None = None


class Operation(Record):
    type: str = "UNKNOWN"
    inputs: list[int] = []
    outputs: list[int] = []


class Subgraph(Record):
    operands: list[Any] = []
    operations: list[Any] = []
    input_indexes: list[int] | None = None
    output_indexes: list[int] | None = None


class Model(Record):
    """Early files have no `main`, and a Subgraph's fields stand here instead."""

    main: Any = None
    referenced: list[Any] = []
    is_relaxed: bool = False
    expect_failure: bool = False
    expected_multinomial_distribution_tolerance: float = 0.0


def typed(text: Text, fields: Fields, kind: type[T]) -> T:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, field = str(error).replace("`", "").partition(" - at $")
        raise text.error(fields.start, f"{field or 'this record'}: {problem}") from error


def members(text: Text, parent: Fields, items: list[Any], field: str) -> list[Fields]:
    if not all(isinstance(item, Fields) for item in items):
        raise text.error(parent.start, f".{field} must be a list of records with named fields")
    return items
