"""Values that are held in too narrow a type."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from opscope_engine.explain.diagnosis.catalogue.accumulation import summed_in
from opscope_engine.explain.diagnosis.catalogue.suspect import Suspect, data_of, holding, is_sum, remade
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, RARE, Kind, Mistake
from opscope_engine.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, Array, DType
from opscope_engine.ir.wording import listed
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow, Rounding
from opscope_engine.tape.roles import Role

_SOME = PLAUSIBLE + 0.5


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    dtypes = [suspect.result.dtype, *(x.dtype for x in suspect.tensors)]
    if floats := [dtype for dtype in dtypes if dtype.is_float]:
        for dtype in (FLOAT16, BFLOAT16):
            if any(wide.bits >= 16 and wide is not dtype for wide in floats) or suspect.uses(is_sum):
                yield from _in_narrow_floats(suspect, dtype)
        yield from _flushed(suspect)
    if suspect.tensors[0].dtype.is_integer:
        yield from _in_narrow_integers(suspect)


def _in_narrow_floats(suspect: Suspect, dtype: DType) -> Iterator[Mistake]:
    floats = [x for x in suspect.tensors if x.dtype.is_float and x.dtype is not dtype]
    narrowed = suspect.on_data(partial(p.round_float, dtype=dtype), floats)
    can_end = suspect.result.dtype.is_float and suspect.result.dtype is not dtype
    for operands, sums, result in product({False, bool(floats)}, {False, suspect.uses(is_sum)}, {False, can_end}):
        parts = ["the operands"] * operands + ["the accumulator"] * sums + ["the result"] * result
        if not parts:
            continue
        cause = f"{listed(parts)} {'are' if operands or len(parts) > 1 else 'is'} held in {dtype}"
        held = partial(
            Mistake, Kind.PRECISION, cause, slots=narrowed if operands else {}, ends_in=dtype if result else None
        )
        prior = COMMON + 0.25 * len(parts)
        if sums:
            yield held("", prior + 1, rewrite=partial(summed_in, dtype, dtype))
            yield held("products are exact", prior + 1, rewrite=partial(summed_in, dtype, FLOAT64))
            if not result and suspect.players(Role.ACCUMULATOR):
                through = partial(_through, dtype, Overflow.WRAP)
                yield held("rounded once", prior + 1, rewrite=partial(_sums_through, through))
        else:
            yield held("", prior)
    if floats and suspect.uses(is_sum):
        cause, rewrite = f"the operands and the result are held in {dtype}", partial(summed_in, FLOAT32, FLOAT32)
        yield Mistake(Kind.PRECISION, cause, "", RARE, slots=narrowed, rewrite=rewrite, ends_in=dtype)
    for sums_in_order in {False, suspect.uses(is_sum)}:
        rewrite = partial(_every_step_in, dtype, sums_in_order)
        yield Mistake(Kind.PRECISION, f"every step is held in {dtype}", "", RARE, slots=narrowed, rewrite=rewrite)
    for result in {False, can_end} if len(floats) > 2 else ():
        pair = {x.slot: narrowed[x.slot] for x in floats[:2]}
        cause, detail = f"the operands{' and the result' * result} are held in {dtype}", f"only {listed(pair)}"
        yield Mistake(Kind.PRECISION, cause, detail, PLAUSIBLE, slots=pair, ends_in=dtype if result else None)
    for x in floats[:3] if len(floats) > 1 else ():
        slots = {x.slot: narrowed[x.slot]}
        yield Mistake(Kind.PRECISION, f"one operand is held in {dtype}", x.slot, _SOME, slots=slots)
    if dtype is BFLOAT16:
        cut = partial(p.round_float, dtype=dtype, rounding=Rounding.TOWARD_ZERO)
        slots, cut_result = suspect.on_data(cut, floats), remade(cut) if can_end else None
        cut_to = partial(Mistake, Kind.PRECISION, detail="by truncation", prior=_SOME)
        yield cut_to(f"the operands are held in {dtype}", slots=slots)
        yield cut_to(f"the result is held in {dtype}", result=cut_result)
        yield cut_to(f"the operands and the result are held in {dtype}", slots=slots, result=cut_result)


def _flushed(suspect: Suspect) -> Iterator[Mistake]:
    def flush(dtype: DType, x: Array) -> Array:
        return np.where(np.abs(x) < dtype.smallest_normal, x * 0, x)

    floats, dtype = [x for x in suspect.tensors if x.dtype.is_float], suspect.result.dtype
    slots = {slot: change for x in floats for slot, change in suspect.on_data(partial(flush, x.dtype), [x]).items()}
    result = remade(partial(flush, dtype)) if dtype.is_float else None
    flushed = partial(Mistake, Kind.PRECISION, "subnormals are flushed to zero", prior=COMMON / 4)
    yield flushed(slots=slots, result=result)
    yield flushed("in the operands", slots=slots)
    yield flushed("in the result", result=result)


def _in_narrow_integers(suspect: Suspect) -> Iterator[Mistake]:
    integers, result = [x for x in suspect.tensors if x.dtype.is_integer], suspect.result.dtype
    scales = suspect.uses(lambda primitive: isinstance(primitive, p.Rescale))
    wrap_or_clip = [(dtype, overflow) for dtype in (INT32, INT16, INT8) for overflow in Overflow]
    for dtype, overflow in (
        *wrap_or_clip,
        *((dtype, Overflow.WRAP) for dtype in (FLOAT64, FLOAT32, FLOAT16, BFLOAT16)),
    ):
        room = dtype.fraction_bits + 1 if dtype.is_float else dtype.bits
        held = partial(Mistake, Kind.PRECISION, detail="" if dtype.is_float else overflow, prior=_SOME)
        through = partial(_through, dtype, overflow)
        slots = {x.slot: partial(_operand_through, through, x.slot) for x in integers if x.dtype.bits > room}
        loses = result.is_integer and result.bits > room
        if slots:
            yield held(f"the operands are held in {dtype}", slots=slots)
        if loses:
            yield held(f"the result is held in {dtype}", result=through)
        if slots and loses:
            yield held(f"the operands and the result are held in {dtype}", slots=slots, result=through)
        if suspect.uses(is_sum) and dtype is not FLOAT64:
            yield held(f"the accumulator is held in {dtype}", rewrite=partial(_sums_through, through))
            if scales:
                yield held(f"the accumulator is held in {dtype}", rewrite=partial(_scaled_through, through, 0))
        if scales and dtype in (INT32, FLOAT32):
            yield held(f"the scaled product is held in {dtype}", rewrite=partial(_scaled_through, through, 1))


def _through(dtype: DType, overflow: Overflow, x: Value) -> Value:
    return x.cast(dtype, overflow=overflow).cast(
        x.dtype, overflow=Overflow.SATURATE if dtype.is_float else Overflow.WRAP
    )


def _operand_through(through: Callable[[Value], Value], slot: str, bound: Mapping[str, Any]) -> Value:
    return holding(bound[slot], data_of(through(bound[slot])))


def _sums_through(through: Callable[[Value], Value], primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    return through(primitive(*operands)) if is_sum(primitive) else None


def _scaled_through(
    through: Callable[[Value], Value], after_product: int, primitive: p.Primitive, operands: Sequence[Value]
) -> Value | None:
    if not isinstance(primitive, p.Rescale):
        return None
    value, multiplier, shift = (x.cast(INT64) for x in operands)
    return (
        primitive(through(value * multiplier), 1, shift)
        if after_product
        else primitive(through(value), multiplier, shift)
    )


def _every_step_in(dtype: DType, in_order: bool, primitive: p.Primitive, operands: Sequence[Value]) -> Value | None:
    summed = summed_in(dtype, dtype, primitive, operands) if in_order else None
    x = primitive(*operands) if summed is None else summed
    return x.cast(dtype).cast(x.dtype) if x.dtype.is_float else x
