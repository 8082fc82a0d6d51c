"""How Arm's conformance suite judges a result."""

from collections.abc import Mapping

import msgspec
import numpy as np

from opscope_engine.dialects.tosa.allowances import Bound
from opscope_engine.dialects.tosa.compliance import Compliance, called_for
from opscope_engine.dialects.tosa.dot_product import DotProduct
from opscope_engine.dialects.tosa.error_bounds import ErrorBounds
from opscope_engine.ir.dtypes import BFLOAT16, Array
from opscope_engine.ir.errors import Unreadable
from opscope_engine.opdef.dialect import BoundValue, JudgedTensor
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.rerun import operand_values, precise_results
from opscope_engine.opdef.tolerance import EXACT, Close, PreciseTolerance, Tolerance, distance

_CLOSE = Close("|result - expected| <= 0.001 + 0.00001 * |expected|", absolute=1e-3, relative=1e-5)


class _Modes(msgspec.Struct):
    tensors: dict[str, Compliance] = {}


def tolerance(subject: JudgedTensor) -> Tolerance:
    plain = _CLOSE if subject.dtype.is_float else EXACT
    if subject.graph.version <= "0.60":
        return plain
    producers = _Producers(subject.tensors)
    named, origin = _named_mode(subject), producers.origin(subject.tensors[subject.address].value.index)
    if origin is None:
        return EXACT
    operator, position = producers.result_at(origin)
    if not (named or operator.since("1.0") or _has_modes_in_0_80(subject, operator)):
        return plain
    named = named if subject.has_own_inputs else None
    compliance = named or called_for(operator)
    if compliance.mode == "EXACT" and not subject.dtype.is_float:
        return EXACT
    stands_alone = len(subject.operators) == 1 or not subject.dtype.is_float or (named and named.mode == "EXACT")
    carried = 0 if stands_alone else producers.carried_into(origin)
    return ErrorBounds(operator, position, compliance, carried).tolerance()


def _named_mode(subject: JudgedTensor) -> Compliance | None:
    try:
        return msgspec.convert(subject.settings.get("compliance", {}), _Modes, strict=False).tensors.get(
            subject.address
        )
    except msgspec.ValidationError as error:
        raise Unreadable(f"desc.json: meta.compliance is malformed ({error})") from error


def _has_modes_in_0_80(subject: JudgedTensor, operator: Operator) -> bool:
    """A desc.json that names no mode means the older rule, to which bfloat16 is always left."""
    dtypes = [subject.dtype, *(argument.dtype for argument in operator.arguments)]
    return "compliance" not in subject.settings and BFLOAT16 not in dtypes


class _Producers:
    """The operators behind a graph's tensors, which go by their steps on the tape.

    TOSA bounds an operator's error on exact operands. Within a graph the operands may be off themselves, and by how
    much that can move the result is estimated to first order.
    """

    def __init__(self, tensors: Mapping[str, BoundValue]) -> None:
        self.placed = {placed.value.index: placed for placed in tensors.values() if placed.producer}
        self.doubts: dict[int | None, Bound] = {None: 0}

    def result_at(self, step: int) -> tuple[Operator, int]:
        placed = self.placed[step]
        assert placed.producer
        return placed.producer, placed.producer.node.outputs.index(placed.tensor.name)

    def origin(self, step: int) -> int | None:
        """Looks through branches and loops, which only hand values on. An input or a constant has no origin."""
        while step in self.placed and self.result_at(step)[0].node.subgraphs:
            step = self.placed[step].value.tape.steps[step].operands[0]
        return step if step in self.placed else None

    def carried_into(self, step: int) -> Bound:
        earlier, pending = set[int](), [step]
        while pending:
            found = {source for source in self._sources(pending.pop()) if source is not None} - earlier
            earlier |= found
            pending += found
        with np.errstate(all="ignore"):
            for source in sorted(earlier):
                self.doubts[source] = self._doubt(source)
            return self._carried(step)

    def _sources(self, step: int) -> list[int | None]:
        return [self.origin(x.index) if x.dtype.is_float else None for x in self.result_at(step)[0].arguments]

    def _doubt(self, step: int) -> Bound:
        """How far a right result may lie from opscope's own."""
        (operator, position), carried, value = self.result_at(step), self._carried(step), self.placed[step].value
        allowance = ErrorBounds(operator, position, called_for(operator), carried).tolerance()
        if not isinstance(allowance, PreciseTolerance):
            return carried
        toward_zero = allowance.compare_to(allowance.precise, np.zeros(value.shape))
        return np.asarray(toward_zero.allowed + distance(allowance.precise, value.tape.evaluate(value)))

    def _carried(self, step: int) -> Bound:
        doubts = [self.doubts[source] for source in self._sources(step)]
        if not any(map(np.any, doubts)):
            return 0
        operator, position = self.result_at(step)
        operands = operand_values(operator)
        if isinstance(operator, DotProduct):
            sizes = [np.abs(x, dtype=np.float64) for x in operands]
            grown = [size + doubt for size, doubt in zip(sizes, doubts, strict=True)]
            return distance(operator.magnitudes(sizes)[position], operator.magnitudes(grown)[position])
        centre = precise_results(operator)[position]

        def moved(number: int, by: Bound) -> Array:
            x = operands[number].astype(np.float64)
            # A product moves furthest when all its factors grow, and anything else when all its operands rise.
            x = x + (np.sign(x) * by if operator.name == "REDUCE_PRODUCT" else by)
            others = [x if other == number else operand for other, operand in enumerate(operands)]
            return distance(centre, precise_results(operator, others)[position])

        return sum(np.maximum(moved(n, doubt), moved(n, -doubt)) for n, doubt in enumerate(doubts) if np.any(doubt))
