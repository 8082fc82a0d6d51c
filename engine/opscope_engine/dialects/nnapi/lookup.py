"""Operations that search a tensor and take what they find."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from opscope_engine.dialects.nnapi.base import F32, FLOATS, I32, Q8, QUANT8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import indices_below, not_empty, quantized_as, size_rule
from opscope_engine.dialects.nnapi.quantization import same_quantization
from opscope_engine.ir.dtypes import INT32, UINT8, Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Operand, Result, Scalar, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.indexing import counting, gather
from opscope_engine.tape.formulas.layout import reverse
from opscope_engine.tape.primitives.ranking import Largest

_HIGHEST_RANK = 32


def bisect(t: Tape, size: int, holds_at: Callable[[Value], Value]) -> Value:
    """At how many of `size` indices a condition holds, given that it holds up to some index and not after it."""
    count = t.constant(0)
    for bit in reversed(range(size.bit_length())):
        more = count + (1 << bit)
        count = p.where((more <= size) & holds_at(p.minimum(more, size) - 1), more, count)
    return count


@nnapi.operator("EMBEDDING_LOOKUP", "Takes the rows of a table that a list of indices names.")
class EmbeddingLookup(NnapiOperator):
    lookups = Operand("lookup", I32)
    values = Operand(rank=(2, _HIGHEST_RANK))
    output = Result(rank=(2, _HIGHEST_RANK))
    types = TypeTable("T", f"{FLOATS}|{QUANT8}|{I32}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from same_quantization(self.values, self.output)
        yield from list(not_empty(self.values)) or indices_below(self.lookups, self.values.shape[0], "rows")

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0, self.values.shape[0] - 1) if argument is self.lookups else None

    def lower(self, t: Tape) -> Value:
        return p.Take(0)(self.values, self.lookups)


@nnapi.operator("HASHTABLE_LOOKUP", "Finds each lookup among sorted keys and takes its row, or zeros on a miss.")
class HashtableLookup(NnapiOperator):
    lookups = Operand("lookup", I32)
    keys = Operand("key", I32)
    values = Operand(rank=(1, _HIGHEST_RANK))
    output = Result(rank=(1, _HIGHEST_RANK))
    hits = Result("lookup", Q8)
    types = TypeTable("T", f"{F32}|{I32}|{Q8}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from not_empty(self.values)
        yield from size_rule(
            self.values, 0, self.values.shape[0] == self.keys.size, f"{self.keys.size}, one for each key"
        )
        yield from same_quantization(self.values, self.output)
        yield from quantized_as(self.hits, 1)

    def suggest(self, argument: Argument, random: Random) -> Range | Array | None:
        """Keys are the even numbers, so that about half of the lookups hit."""
        if argument is self.keys:
            return 2 * np.arange(argument.size)
        return (0, 2 * self.keys.size) if argument is self.lookups else None

    def lower(self, t: Tape) -> Sequence[Value]:
        rows = bisect(t, self.keys.size, lambda index: p.Take(0)(self.keys, index) < self.lookups)
        is_hit = p.equal(p.Take(0)(self.keys, rows), self.lookups)
        by_row = is_hit.reshape((is_hit.size, *(1,) * (self.values.rank - 1)))
        return p.where(by_row, p.Take(0)(self.values, rows), 0), is_hit.cast(UINT8)


@nnapi.operator("TOPK_V2", "Takes the k largest values along the last axis, largest first, with their indices.")
class TopKV2(NnapiOperator):
    input = Operand(rank=(1, _HIGHEST_RANK))
    k = Scalar(int, "INT32")
    values = Result(rank=(1, _HIGHEST_RANK))
    indices = Result(type=I32, rank=(1, _HIGHEST_RANK))
    types = TypeTable("T", f"{FLOATS}|{QUANT8}|{I32}")

    def shape_findings(self) -> Iterator[Finding]:
        yield from same_quantization(self.input, self.values)
        yield from list(not_empty(self.input)) or within("k", self.k, 1, self.input.shape[-1], rule="CountOutOfRange")

    def lower(self, t: Tape) -> Sequence[Value]:
        t.enforce_limits([self.input.index])
        *leading, size = self.input.shape
        rows = self.input.reshape((self.input.size // size, size))
        # Of equal values, Android puts the later first.
        indices = size - 1 - Largest(self.k)(reverse(rows, [1]))
        values = gather(rows, (counting(t, rows.shape, 0), indices))
        return values.reshape((*leading, self.k)), indices.cast(INT32).reshape((*leading, self.k))
