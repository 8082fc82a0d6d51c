"""NNAPI's operand types, and what all of its operations share."""

from collections.abc import Iterator

from opscope_engine.dialects.nnapi.operand_types import PLAIN_TENSORS, QUANTIZED, SCALARS
from opscope_engine.dialects.nnapi.tolerance import tolerance
from opscope_engine.dialects.nnapi.validation import quantization_findings, subgraph_findings
from opscope_engine.ir import dtypes as dt
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.dialect import Dialect
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Scalar

nnapi = Dialect(
    "NNAPI",
    types=SCALARS | PLAIN_TENSORS | QUANTIZED,
    quantized_types=frozenset(QUANTIZED),
    tolerance=tolerance,
    precision=lambda settings, dtype: dt.FLOAT16 if settings.get("relaxed") else dtype,
    usual_version="2022",
    block_findings=subgraph_findings,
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
            yield from quantization_findings(port.tensor, called(port), port.sizes)
