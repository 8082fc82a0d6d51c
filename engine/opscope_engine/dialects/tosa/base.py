"""TOSA's types, and what all of its operators share."""

from collections.abc import Iterator

from opscope_engine.dialects.tosa.notes import beyond_level, notes
from opscope_engine.dialects.tosa.tolerance import tolerance
from opscope_engine.ir import dtypes as dt
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.dialect import Dialect
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.requirements import fail, stand_in
from opscope_engine.opdef.rules.values import within
from opscope_engine.tape import Tape, Value
from opscope_engine.tape.primitives import Rounding

tosa = Dialect(
    "TOSA",
    types={
        "BOOL": dt.BOOL,
        "INT4": dt.INT4,
        "INT8": dt.INT8,
        "INT16": dt.INT16,
        "INT32": dt.INT32,
        "INT48": dt.INT48,
        "UINT8": dt.UINT8,
        "UINT16": dt.UINT16,
        "FP8E4M3": dt.FLOAT8_E4M3,
        "FP8E5M2": dt.FLOAT8_E5M2,
        "FP16": dt.FLOAT16,
        "BF16": dt.BFLOAT16,
        "FP32": dt.FLOAT32,
        "SHAPE": dt.INT64,
    },
    synonyms={"FLOAT": "FP32"},
    tolerance=tolerance,
    shape_types=frozenset({"SHAPE"}),
    notes=notes,
    excesses=lambda graph, operators: beyond_level(graph, operators) if graph.version >= "1.0" else (),
    has_repairs=True,
    usual_version="1.0",
    constant_operator=lambda name, version: "CONST_SHAPE" if name == "SHAPE" and version >= "1.0" else "CONST",
)

ANY_RANK = (0, 6)
FLOATS = "FP32|FP16|BF16"
INTEGERS = "INT8|INT16|INT32"
UNSIGNED = {dt.INT8: dt.UINT8, dt.INT16: dt.UINT16, dt.INT32: dt.UINT32}


class TosaOperator(Operator):
    def narrowed(self, value: Value, dtype: dt.DType) -> Value:
        """Rounds a float result to its type. Before 1.0, Arm's expected results make a bf16 by truncation."""
        truncates = dtype is dt.BFLOAT16 and not self.since("1.0")
        return value.cast(dtype, Rounding.TOWARD_ZERO if truncates else Rounding.NEAREST_EVEN)

    def widened(self, value: Value) -> Value:
        """A float in the type that arithmetic is done in. Before 1.0, expected results hold float32's roundings."""
        return value.cast(dt.FLOAT64 if self.since("1.0") else dt.FLOAT32)

    def checked(self, value: Value, dtype: dt.DType, subject: str) -> Value:
        """Narrows an exact integer result, which must fit its type."""
        value.tape.require_within(value, dtype.min, dtype.max, "IntegerOverflow", subject)
        return value.cast(dtype)

    def unpredictable(self, t: Tape, rule: str, *, message: str, needs: str, here: str) -> list[Value]:
        """Stands in for the results of an operator that fails a REQUIRE whatever its elements are."""
        fail(t, rule, message=message, needs=needs, here=here)
        return [stand_in(t, dt.TensorType(output.dtype, output.shape)) for output in self.outputs]

    def closing_findings(self) -> Iterator[Finding]:
        for port in self.ports:
            sizes = port.sizes or ()
            wrong = tuple(axis for axis, size in enumerate(sizes) if size is not None and size < 1)
            if wrong and port.tensor.type_name != "SHAPE":
                yield Finding(
                    "DimensionSmallerOne",
                    f"{called(port)} is declared {bracketed(sizes)} but every size must be at least 1",
                    needs=f"every size of {port.slot} >= 1",
                    here=f"shape({port.slot}) = {bracketed(sizes)}",
                    tensors=(port.name,),
                    picture=LineupPicture((LineupRow(called(port), sizes, wrong),)),
                )


def zero_point_findings(zero_point: Argument, dtype: dt.DType, *, rule: str) -> Iterator[Finding]:
    """Only 8-bit integers have a zero point."""
    if not zero_point.is_known or zero_point.size != 1:
        return
    value = zero_point.read().item()
    if dtype in (dt.INT8, dt.UINT8):
        if zero_point.dtype.is_integer:
            yield from within(zero_point.slot, value, dtype.min, dtype.max, rule="ZeroPointOutOfRange")
    elif value != 0:
        yield Finding(
            rule,
            f"{zero_point.slot} is {value} but {dtype} data has no zero point",
            needs=f"{zero_point.slot} = 0 unless the data is an 8-bit integer",
            here=f"{zero_point.slot} = {value} with {dtype} data",
            attributes=(zero_point.slot,),
            fix=(SetAttribute.here(zero_point.slot, 0),),
        )
