"""Drawing classes at random."""

from collections.abc import Iterator

import numpy as np

from opscope_engine.dialects.nnapi.base import FLOATS, I32, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import not_empty
from opscope_engine.dialects.nnapi.lookup import bisect
from opscope_engine.dialects.nnapi.quantization import real
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import FLOAT64, INT32, INT64
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.indexing import counting, gather
from opscope_engine.tape.formulas.reduction import softmax

# Primes: two that spread nearby seeds apart, and the number of offsets that the seeds choose from.
_SPREADS, _OFFSETS = (648_391, 433_781), 1_048_573


@nnapi.operator("RANDOM_MULTINOMIAL", "Draws classes with the probabilities that a softmax gives their logits.")
class RandomMultinomial(NnapiOperator):
    """The draws are evenly spaced from a seeded offset, so each class's count is within 1 of its expectation."""

    logits = Operand("batch class")
    samples = Scalar(int, "INT32")
    seeds = Operand("2", I32)
    output = Result("batch sample", I32)
    types = TypeTable("T", FLOATS)

    def shape_findings(self) -> Iterator[Finding]:
        yield from not_empty(self.logits)
        yield from within("samples", self.samples, 0, rule="CountOutOfRange")

    def lower(self, t: Tape) -> Value:
        batch, classes = self.logits.shape
        limits.TENSOR_ELEMENTS.enforce(batch * max(self.samples, 1), f"a draw of {batch:,} x {self.samples:,} samples")
        seeds = self.seeds.cast(INT64)
        offset = ((seeds[0] * _SPREADS[0] + seeds[1] * _SPREADS[1]).cast(FLOAT64) + 0.5) / _OFFSETS
        draws = offset + t.constant(np.random.default_rng(0).permutation(self.samples) / max(self.samples, 1), FLOAT64)
        draws -= p.floor(draws)
        totals, rows = p.cumulative_sum(softmax(real(self.logits), 1)), counting(t, (batch, 1), 0)
        drawn = bisect(t, classes - 1, lambda index: gather(totals, (rows, index)) <= draws)
        return drawn.cast(INT32).broadcast_to((batch, self.samples))
