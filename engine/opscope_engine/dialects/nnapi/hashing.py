"""Locality-sensitive hashing."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.nnapi.base import FLOATS, I32, Q8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import not_empty, size_rule
from opscope_engine.dialects.nnapi.fingerprint import fingerprint64
from opscope_engine.dialects.nnapi.quantization import real
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import FLOAT64, INT32, INT64, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.signature import Operand, OptionalOperand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Combine

_SPARSE_DEPRECATED, _DENSE, _SPARSE = 1, 2, 3


@nnapi.operator("LSH_PROJECTION", "Hashes the input's rows with each seed, and keeps the sign of their weighted sum.")
class LshProjection(NnapiOperator):
    seeds = Operand("function bit")
    input = Operand(type="input", rank=(1, 32))
    weights = OptionalOperand("row")
    projection = Scalar(
        int, "INT32", meanings={_SPARSE_DEPRECATED: "SPARSE_DEPRECATED", _DENSE: "DENSE", _SPARSE: "SPARSE"}
    )
    output = Result("signature", I32)
    types = TypeTable("T input", f"{FLOATS} {FLOATS}|{I32}|{Q8}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from not_empty(self.seeds, self.input)
        yield from size_rule(self.seeds, 1, self.seeds.shape[1] <= 32, "at most 32")
        if self.weights is not None:
            rows = self.input.shape[0]
            yield from size_rule(self.weights, 0, self.weights.size == rows, f"{rows}, one for each row of the input")

    def hashes(self) -> Array:
        """[function, bit, row]: each is of the seed's bytes as a float32, followed by the row's bytes."""
        seeds = self.seeds.read().astype("<f4")
        limits.TENSOR_ELEMENTS.enforce(seeds.size * self.input.size, "hashing every row with every seed")
        rows = self.input.read().astype(np.dtype(self.input.dtype.storage).newbyteorder("<"))
        hashes = [fingerprint64(seed.tobytes() + row.tobytes()) for seed in seeds.flat for row in rows]
        return np.array(hashes, np.uint64).view(np.int64).reshape(*seeds.shape, len(rows))

    def lower(self, t: Tape) -> Value:
        t.fall_back("FarmHash works on the raw bytes of each row, which ONNX has no operator for")
        terms = t.constant(self.hashes(), FLOAT64)
        if self.weights is not None:
            terms *= real(self.weights)
        bits, (functions, width) = (p.Reduce(Combine.SUM)(terms) > 0).cast(INT64), self.seeds.shape
        if self.projection == _DENSE:
            return bits.cast(INT32).reshape([bits.size])
        signatures = p.Reduce(Combine.SUM)(bits << t.constant(np.arange(width)[::-1]))
        offsets = np.arange(functions) << width if self.projection == _SPARSE else 0
        return (signatures + t.constant(offsets)).cast(INT32)
