"""NNAPI's operand types, and what all of its operations share."""

from collections.abc import Iterator

from opscope_engine import dtypes as dt
from opscope_engine.dialect import Dialect
from opscope_engine.dialects.nnapi.tolerance import tolerance
from opscope_engine.findings import Finding
from opscope_engine.operator import Operator
from opscope_engine.rules.declared import called
from opscope_engine.rules.values import within
from opscope_engine.signature import Scalar

nnapi = Dialect(
    "NNAPI",
    types={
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
    },
    tolerance=tolerance,
)

F32, F16, I32 = "TENSOR_FLOAT32", "TENSOR_FLOAT16", "TENSOR_INT32"
Q8, Q8_SIGNED, Q8_PER_CHANNEL = "TENSOR_QUANT8_ASYMM", "TENSOR_QUANT8_ASYMM_SIGNED", "TENSOR_QUANT8_SYMM_PER_CHANNEL"
FLOATS, QUANT8 = f"{F32}|{F16}", f"{Q8}|{Q8_SIGNED}"
UP_TO_4 = (0, 4)


class NnapiOperator(Operator):
    def findings(self) -> Iterator[Finding]:
        """An override yields these too."""
        for name, slot in self.slots(self.version).items():
            if isinstance(slot, Scalar) and slot.kind is int and slot.meanings and name in self.bound:
                yield from within(name, getattr(self, name), min(slot.meanings), max(slot.meanings), rule="UnknownCode")

    def closing_findings(self) -> Iterator[Finding]:
        for port in self.ports:
            tensor = port.tensor
            if tensor.quantization is None or tensor.dtype is None or "QUANT" not in str(tensor.type_name):
                continue
            scales, zero_point, axis = (
                tensor.quantization.scales,
                tensor.quantization.zero_point,
                tensor.quantization.axis,
            )
            if not all(0 < scale < float("inf") for scale in scales):
                message = f"{called(port)} has the scale {min(scales):g} but a scale must be positive"
                yield Finding("ScaleNotPositive", message, "scale > 0", f"scale = {min(scales):g}", (port.name,))
            low, high = (tensor.dtype.min, tensor.dtype.max) if "ASYMM" in str(tensor.type_name) else (0, 0)
            if not low <= zero_point <= high:
                message = f"{called(port)} has the zero point {zero_point}, which {tensor.type_name} does not allow"
                needs = f"{low} <= zeroPoint <= {high}"
                yield Finding("ZeroPointOutOfRange", message, needs, f"zeroPoint = {zero_point}", (port.name,))
            if axis is not None and port.sizes and port.sizes[axis : axis + 1] != (len(scales),):
                message = f"{called(port)} has {len(scales)} scales, which is not the size of its axis {axis}"
                needs, here = (
                    "one scale for each index of channelDim",
                    f"{len(scales)} scales, sizes {list(port.sizes)}",
                )
                yield Finding("ChannelScalesMismatch", message, needs, here, (port.name,))
