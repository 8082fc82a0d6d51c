"""NNAPI's operand types, and what all of its operations share."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects.nnapi.tolerance import tolerance
from opscope_engine.ir import dtypes as dt
from opscope_engine.ir.case import Graph
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.dialect import Dialect
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Port
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Scalar


def _departures(graph: Graph, operators: Sequence[Operator]) -> list[str]:
    departures = dict.fromkeys(f"{op.name} {op.departure}" for op in operators if op.departure)
    return [f"As in Android's {graph.version} tests, and against the documentation, {each}." for each in departures]


_TYPES = {
    "BOOL": dt.BOOL,
    "FLOAT16": dt.FLOAT16,
    "FLOAT32": dt.FLOAT32,
    "INT32": dt.INT32,
    "UINT32": dt.UINT32,
    "SUBGRAPH": dt.UINT32,
    "TENSOR_BOOL8": dt.BOOL,
    "TENSOR_FLOAT16": dt.FLOAT16,
    "TENSOR_FLOAT32": dt.FLOAT32,
    "TENSOR_INT32": dt.INT32,
    "TENSOR_QUANT8_ASYMM": dt.UINT8,
    "TENSOR_QUANT8_ASYMM_SIGNED": dt.INT8,
    "TENSOR_QUANT8_SYMM": dt.INT8,
    "TENSOR_QUANT8_SYMM_PER_CHANNEL": dt.INT8,
    "TENSOR_QUANT16_ASYMM": dt.UINT16,
    "TENSOR_QUANT16_SYMM": dt.INT16,
}

nnapi = Dialect(
    "NNAPI",
    types=_TYPES,
    quantized_types=frozenset(name for name in _TYPES if "QUANT" in name),
    tolerance=tolerance,
    precision=lambda settings, dtype: dt.FLOAT16 if settings.get("relaxed") else dtype,
    usual_version="2022",
    notes=_departures,
)

F32, F16, I32 = "TENSOR_FLOAT32", "TENSOR_FLOAT16", "TENSOR_INT32"
Q8, Q8_SIGNED, Q8_PER_CHANNEL = "TENSOR_QUANT8_ASYMM", "TENSOR_QUANT8_ASYMM_SIGNED", "TENSOR_QUANT8_SYMM_PER_CHANNEL"
FLOATS, QUANT8 = f"{F32}|{F16}", f"{Q8}|{Q8_SIGNED}"
BOOL8 = "TENSOR_BOOL8"
UP_TO_4, FROM_1_TO_4 = (0, 4), (1, 4)

# A real parameter is as wide as the tensor that it goes with.
FLOATS_WITH_SCALAR = (f"{F32} FLOAT32", f"{F16} FLOAT16")


class NnapiOperator(Operator):
    def findings(self) -> Iterator[Finding]:
        """An override yields these too."""
        slots = self.slots(self.version)
        for argument in self.arguments:
            slot = slots[argument.slot]
            if isinstance(slot, Scalar) and slot.meanings and argument.type == (dt.INT32, ()) and argument.is_known:
                code = argument.ints()[0]
                yield from within(slot.name, code, min(slot.meanings), max(slot.meanings), rule="UnknownCode")

    def closing_findings(self) -> Iterator[Finding]:
        for port in self.ports:
            yield from _quantization_findings(port)


def _quantization_findings(port: Port) -> Iterator[Finding]:
    quantization, dtype, type_name = port.tensor.quantization, port.tensor.dtype, str(port.tensor.type_name)
    if quantization is None or dtype is None or "QUANT" not in type_name:
        return
    scales, zero_point, axis = quantization.scales, quantization.zero_point, quantization.axis
    for scale in [scale for scale in scales if not 0 < scale < float("inf")][:1]:
        message = f"{called(port)} has the scale {scale:g} but a scale must be positive and finite"
        yield Finding("ScaleNotPositive", message, "scale > 0", f"scale = {scale:g}", (port.name,))
    low, high = (dtype.min, dtype.max) if "ASYMM" in type_name else (0, 0)
    if not low <= zero_point <= high:
        message = f"{called(port)} has the zero point {zero_point}, which {type_name} does not allow"
        needs = f"{low} <= zeroPoint <= {high}"
        yield Finding("ZeroPointOutOfRange", message, needs, f"zeroPoint = {zero_point}", (port.name,))
    if axis is not None and port.sizes is not None and port.sizes[axis : axis + 1] != (len(scales),):
        yield Finding(
            "ChannelScalesMismatch",
            f"{called(port)} has {counted(len(scales), 'scale')}, which is not the size of its axis {axis}",
            needs="one scale for each index of channelDim",
            here=f"{counted(len(scales), 'scale')}, channelDim = {axis}, dimensions = {bracketed(port.sizes)}",
            tensors=(port.name,),
        )
