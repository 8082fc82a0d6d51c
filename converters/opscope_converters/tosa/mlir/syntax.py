"""MLIR as its text states it. Values go by their SSA names, and nothing is verified."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opscope_engine.ir.case import DeclaredShape, Quantization


class Malformed(Exception):
    """Text that is no MLIR, at an offset. Its line is only counted if the user is told."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(cause)
        self.offset = offset


class Type(NamedTuple):
    """A tensor type. `element` is as MLIR spells it, and the storage type of a quantised or block-scaled one.

    A scalar has the shape (). Any other type is all in `element`, and has no shape.
    """

    element: str
    shape: DeclaredShape | None = None
    quantization: Quantization | None = None
    block_format: str = ""
    scales: str = ""


class Dense(NamedTuple):
    """A constant, not yet decoded: the text of its elements, or the name of the resource that holds them."""

    offset: int
    type: Type
    elements: str = ""
    resource: str | None = None


class Number(NamedTuple):
    """A number as it is written, with its type if it has one."""

    text: str
    element: str = ""


class Value(NamedTuple):
    """An operand, a result or an argument. The custom form of another dialect does not show its type."""

    name: str
    type: Type | None = None


@dataclass
class Region:
    """A body of one block."""

    arguments: list[Value] = field(default_factory=list)
    operations: list["Operation"] = field(default_factory=list)
    is_abridged: bool = False  # someone put "..." for some of its lines


@dataclass
class Operation:
    """One operation, between two offsets. `properties` names the attributes that are surely the operator's own."""

    name: str
    start: int
    end: int = 0
    results: list[Value] = field(default_factory=list)
    operands: list[Value] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    properties: set[str] = field(default_factory=set)
    regions: list[Region] = field(default_factory=list)

    @property
    def is_tosa(self) -> bool:
        return self.name.startswith("tosa.")


@dataclass
class Function:
    """A function, or operations that stand outside any. The lists of names have each `tosa.tensor_name`, or ""."""

    name: str
    start: int
    body: Region
    argument_names: list[str] = field(default_factory=list)
    result_names: list[str] = field(default_factory=list)
    result_types: list[Type | None] = field(default_factory=list)
    is_snippet: bool = False

    @property
    def is_partial(self) -> bool:
        return self.is_snippet or self.body.is_abridged
