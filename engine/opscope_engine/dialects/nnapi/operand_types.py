"""NNAPI's operand types, by what they may declare: dimensions, a scale, a zero point."""

from opscope_engine.ir import dtypes as dt

SCALARS = {
    "BOOL": dt.BOOL,
    "FLOAT16": dt.FLOAT16,
    "FLOAT32": dt.FLOAT32,
    "INT32": dt.INT32,
    "UINT32": dt.UINT32,
    "SUBGRAPH": dt.UINT32,
}
PLAIN_TENSORS = {
    "TENSOR_BOOL8": dt.BOOL,
    "TENSOR_FLOAT16": dt.FLOAT16,
    "TENSOR_FLOAT32": dt.FLOAT32,
    "TENSOR_INT32": dt.INT32,
}
QUANTIZED = {
    "TENSOR_QUANT8_ASYMM": dt.UINT8,
    "TENSOR_QUANT8_ASYMM_SIGNED": dt.INT8,
    "TENSOR_QUANT8_SYMM": dt.INT8,
    "TENSOR_QUANT8_SYMM_PER_CHANNEL": dt.INT8,
    "TENSOR_QUANT16_ASYMM": dt.UINT16,
    "TENSOR_QUANT16_SYMM": dt.INT16,
}
WITH_ZERO_POINT = ("TENSOR_QUANT8_ASYMM", "TENSOR_QUANT8_ASYMM_SIGNED", "TENSOR_QUANT16_ASYMM")
