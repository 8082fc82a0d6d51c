"""The rules that Android puts on every operand and on a subgraph as a whole, whatever the operations are."""

import math
from collections import Counter
from collections.abc import Iterator

from opscope_engine.dialects.nnapi.operand_types import QUANTIZED, SCALARS, WITH_ZERO_POINT
from opscope_engine.ir.case import Block, DeclaredShape, Tensor
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import bracketed, counted


def subgraph_findings(block: Block) -> Iterator[Finding]:
    if not block.nodes:
        message = f"{block.name} has no operation"
        yield Finding("NoOperations", message, "a subgraph has at least one operation", message)
    for name, count in Counter((*block.inputs, *block.outputs)).items():
        if count > 1:
            problem = f"is listed {count} times among the inputs and outputs of {block.name}"
            yield _finding("WrongLifetime", name, problem, "each input and output is a different operand")
    inputs, outputs = set(block.inputs), set(block.outputs)
    for name, tensor in block.tensors.items():
        yield from quantization_findings(tensor, name, tensor.shape)
        yield from _dimension_findings(tensor)
        has_value, is_written = tensor.data is not None or tensor.is_omitted, name in block.producers
        if has_value and (is_written or name in outputs):
            problem = "is a constant or omitted, and also a result"
            yield _finding("WrongLifetime", name, problem, "a result is a temporary or an output")
        elif not (has_value or is_written or name in inputs):
            problem = "is a temporary that no operation writes"
            yield _finding("TensorNeverMade", name, problem, "some operation writes each temporary, even an unused one")


def quantization_findings(tensor: Tensor, subject: str, sizes: DeclaredShape | None) -> Iterator[Finding]:
    """`subject` is what the messages call the operand."""
    if tensor.quantization is None or tensor.dtype is None:
        return
    scales, zero_point, axis = tensor.quantization.scales, tensor.quantization.zero_point, tensor.quantization.axis
    type_name, tensors = tensor.type_name, (tensor.name,)
    if type_name in QUANTIZED:
        for scale in [scale for scale in scales if not 0 < scale < math.inf][:1]:
            message = f"{subject} has the scale {scale:g} but a scale must be positive and finite"
            yield Finding("ScaleNotPositive", message, "scale > 0", f"scale = {scale:g}", tensors)
    elif scales[0] < 0 or (scales[0] != 0 and type_name != "TENSOR_INT32"):  # a bias is an int32 with a scale
        message = f"{subject} has the scale {scales[0]:g}, which {type_name} does not allow"
        needs = "scale >= 0" if type_name == "TENSOR_INT32" else "scale = 0"
        yield Finding("ScaleNotAllowed", message, needs, f"scale = {scales[0]:g}", tensors)
    low, high = (tensor.dtype.min, tensor.dtype.max) if type_name in WITH_ZERO_POINT else (0, 0)
    if not low <= zero_point <= high:
        message = f"{subject} has the zero point {zero_point}, which {type_name} does not allow"
        needs = f"{low} <= zeroPoint <= {high}" if high else "zeroPoint = 0"
        yield Finding("ZeroPointOutOfRange", message, needs, f"zeroPoint = {zero_point}", tensors)
    if axis is not None and sizes is not None and sizes[axis : axis + 1] != (len(scales),):
        yield Finding(
            "ChannelScalesMismatch",
            f"{subject} has {counted(len(scales), 'scale')}, which is not the size of its axis {axis}",
            needs="one scale for each index of channelDim",
            here=f"{counted(len(scales), 'scale')}, channelDim = {axis}, dimensions = {bracketed(sizes)}",
            tensors=tensors,
        )


def _dimension_findings(tensor: Tensor) -> Iterator[Finding]:
    if tensor.type_name in SCALARS and tensor.shape:
        problem = f"is a scalar {tensor.type_name} but has the dimensions {bracketed(tensor.shape)}"
        yield _finding("WrongRank", tensor.name, problem, "a scalar has no dimensions")
    elif tensor.data is not None and tensor.data.size and (tensor.shape is None or None in tensor.shape):
        problem = "is a constant whose rank or sizes are not given"
        yield _finding("ConstantSizeUnknown", tensor.name, problem, "a constant tensor states each of its dimensions")


def _finding(rule: str, name: str, problem: str, needs: str) -> Finding:
    return Finding(rule, f"{name} {problem}", needs, here=f"{name} {problem}", tensors=(name,))
