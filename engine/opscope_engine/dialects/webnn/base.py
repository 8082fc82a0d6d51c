"""WebNN's data types, and what all of its operators share."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from opscope_engine.dialects.webnn.rules import first, valid_shape
from opscope_engine.dialects.webnn.tolerance import Budget, Budgeted, tolerance
from opscope_engine.ir import dtypes as dt
from opscope_engine.ir.case import Graph
from opscope_engine.ir.dtypes import DType
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.dialect import Dialect
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.signature import Attribute, Meaning, TypeTable
from opscope_engine.tape import Value
from opscope_engine.tape.primitives import round_float

_TYPES = (dt.FLOAT32, dt.FLOAT16, dt.INT32, dt.UINT32, dt.INT64, dt.UINT64, dt.INT8, dt.UINT8, dt.INT4, dt.UINT4)


def _notes(graph: Graph, operators: Sequence[Operator]) -> Iterator[str]:
    for operator in operators:
        known = {"label", *(name for slot in operator.slots(graph.version).values() for name in slot.spellings)}
        if unknown := [name for name in (*operator.node.attributes, *operator.node.named_inputs) if name not in known]:
            yield f"{operator.name} has no option {listed(unknown, 'or')}. Like a browser, opscope ignores it."
        if isinstance(operator, WebnnOperator) and operator.erratum:
            yield f"{operator.erratum}. opscope follows the specification."


webnn = Dialect(
    "WebNN",
    types={dtype.name: dtype for dtype in _TYPES},
    tolerance=tolerance,
    usual_version="2025",
    names_optional_operands=True,
    notes=lambda graph, operators: list(dict.fromkeys(_notes(graph, operators))),
)

FLOATS = "float32|float16"
SIGNED = f"{FLOATS}|int64|int32|int8"
SUMMABLE = f"{FLOATS}|int32|uint32|int64|uint64"
ANY = "|".join(webnn.types)

# The kinds of attribute. An integer below zero gets through, so that a rule can say what it should be.
Int: Any = Annotated[int, Meta(ge=dt.INT32.min, le=dt.UINT32.max)]
Ints: Any = tuple[Int, ...]
Double: Any = Annotated[float, Meta(ge=dt.FLOAT64.min, le=dt.FLOAT64.max)]
Number: Any = int | float


class Axes(Attribute[Any]):
    """The option `axes`, under another name in the class since `Operator.axes` is taken."""

    def __init__(self, default: tuple[int, ...] | None = None, **marks: Any) -> None:
        super().__init__(Ints, default, means=Meaning.AXES, **marks)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = "axes"


class WebnnOperator(Budgeted):
    types = TypeTable("T", FLOATS)
    # A fixed budget, in float32 and in float16.
    ulps: ClassVar[tuple[int, int]] = (0, 0)

    @property
    def erratum(self) -> str | None:
        """Where the suite's expected values for this operator are known to be wrong."""
        return None

    def findings(self) -> Iterator[Finding]:
        for argument in self.arguments:
            yield from valid_shape(called(argument), argument.shape, tensors=(argument.name,))

    def validation(self) -> Iterator[Finding]:
        """Steps of which each counts on those before it."""
        yield from ()

    def shape_findings(self) -> Iterator[Finding]:
        yield from first(self.validation())

    def budget(self, dtype: DType) -> Budget:
        return Budget(self.ulps[dtype is dt.FLOAT16])


def wide(x: Value) -> Value:
    """A formula of several steps computes floats in float64, and its operator rounds once at the end."""
    return x.cast(dt.FLOAT64) if x.dtype.is_float else x


def number_as(number: float, dtype: DType) -> float:
    """An option's number in an operand's type. For an integer type it saturates, a tie goes to even, and NaN is 0."""
    if isinstance(number, int) and number.bit_length() > 1000:  # which no float holds
        number = math.inf if number > 0 else -math.inf
    if dtype.is_float:
        return float(round_float(np.array(number, np.float64), dtype))
    held: float = min(max(number, dtype.min), dtype.max)
    return 0 if math.isnan(number) else round(held)
