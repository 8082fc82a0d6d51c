"""TOSA's Dialect, its types, and the rule on zero points."""

from collections.abc import Iterator

from opscope_engine.dialects.tosa.notes import OPTIONAL_PARTS, beyond_level, needs, notes
from opscope_engine.dialects.tosa.tolerance import has_graph_rule, tolerance
from opscope_engine.ir import dtypes as dt
from opscope_engine.ir.block_scaling import SCALE_TYPE, block_scaled_type
from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.dialect import Dialect
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Row

_MX_VALUES = {
    "FP8E4M3": dt.FLOAT8_E4M3,
    "FP8E5M2": dt.FLOAT8_E5M2,
    "FP6E2M3": dt.FLOAT6_E2M3,
    "FP6E3M2": dt.FLOAT6_E3M2,
    "FP4E2M1": dt.FLOAT4_E2M1,
    "MXINT8": dt.MXINT8,
}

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
        "FP16": dt.FLOAT16,
        "BF16": dt.BFLOAT16,
        "FP32": dt.FLOAT32,
        "SHAPE": dt.INT64,
        "INT64": dt.INT64,
        SCALE_TYPE: dt.FLOAT8_E8M0,
        **_MX_VALUES,
        **{block_scaled_type(name): dtype for name, dtype in _MX_VALUES.items()},
    },
    synonyms={"FLOAT": "FP32"},
    tolerance=tolerance,
    has_graph_rule=has_graph_rule,
    shape_types=frozenset({"SHAPE"}),
    needs=needs,
    optional_parts=OPTIONAL_PARTS,
    notes=notes,
    excesses=lambda graph, operators: beyond_level(graph, operators) if graph.version >= "1.0" else (),
    has_repairs=True,
    drafts=frozenset({"1.1"}),
    requires_rounded_outputs=True,
    usual_version="1.0",
    constant_operator=lambda name, version: "CONST_SHAPE" if name == "SHAPE" and version >= "1.0" else "CONST",
)

ANY_RANK = (0, 6)
FLOATS = "FP32|FP16|BF16"
FP8 = "FP8E4M3|FP8E5M2"
MX_VALUES = "|".join(_MX_VALUES)
BLOCK_SCALED = "|".join(map(block_scaled_type, _MX_VALUES))
NARROW_FLOATS = f"{FP8}|{BLOCK_SCALED}"
INTEGERS = "INT8|INT16|INT32"
PLAIN_1_1 = f"BOOL|{INTEGERS}|INT64|{FLOATS}|{FP8}"
WIDE_INTEGER = Row("INT64", since="1.1")
UNSIGNED = {dt.INT8: dt.UINT8, dt.INT16: dt.UINT16, dt.INT32: dt.UINT32, dt.INT64: dt.UINT64}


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
