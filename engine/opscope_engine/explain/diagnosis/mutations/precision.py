"""Mutations of a type: operands, sums, results or single steps that are held in a narrower one, or in another sign."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, TELLING, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.mutations.terms import sum_in
from opscope_engine.explain.diagnosis.recording import RESULTS, Computation, Place, ValueEdit
from opscope_engine.explain.diagnosis.sizes import joined
from opscope_engine.explain.diagnosis.suspect import Suspect, Target
from opscope_engine.ir import dtypes as dt
from opscope_engine.ir.dtypes import Array, DType, TensorType
from opscope_engine.ir.wording import listed
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Overflow, Rounding, Types
from opscope_engine.tape.primitives.elementwise import Elementwise

_FLOATS = (dt.FLOAT16, dt.BFLOAT16, dt.FLOAT32)
_INTEGERS = (dt.INT32, dt.INT16, dt.INT8, dt.UINT32, dt.UINT16, dt.UINT8, dt.INT4, dt.UINT4)


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    if suspect.result.dtype.is_float or any(x.dtype.is_float for x in suspect.tensors):
        for dtype in _FLOATS:
            yield from _in_narrow_floats(suspect, dtype)
        yield from _flushed(suspect)
    if any(x.dtype.is_integer for x in suspect.tensors) and not suspect.result.dtype.is_float:
        yield from _integers_in_floats(suspect)
    for first, second in (group for group in suspect.operand_groups if len(group) == 2):
        for mistake in _one_step(suspect, first, "each operand"):
            yield replace(mistake, values=dict.fromkeys((first.place, second.place), mistake.values[first.place]))
    for target in suspect.targets:
        yield from _one_step(suspect, target, "the accumulator" if p.is_sum(target.step.primitive) else "")
        if target.step.primitive in (p.floor, p.ceil, p.round_even):
            yield from _through_integers(suspect, target)
        if isinstance(target.step.primitive, p.Cast):
            yield from _conversions(suspect, target, target.step.primitive)


def hold_in(narrow: DType, overflow: Overflow, dtype: DType, values: Array) -> Array:
    """Values of a type, after a stay in another."""
    values = values.astype(dtype.carrier, copy=False)
    back = Overflow.WRAP if dtype.is_float else Overflow.SATURATE
    return _cast(_cast(values, dtype, narrow, overflow), narrow, dtype, back)


def _cast(values: Array, source: DType, target: DType, overflow: Overflow) -> Array:
    if source.is_integer and target.is_integer and overflow is Overflow.SATURATE and source.bits == target.bits:
        return np.clip(values.astype(np.int64), target.min, target.max)
    types = Types(TensorType(target, values.shape), (TensorType(source, values.shape),))
    return p.Cast(target, Rounding.TOWARD_ZERO if target.is_integer else Rounding.NEAREST_EVEN, overflow).numpy(
        types, values
    )


def _in_narrow_floats(suspect: Suspect, dtype: DType) -> Iterator[Mistake]:
    rounded: ValueEdit = partial(p.round_float, dtype=dtype)
    floats = [x for x in suspect.tensors if x.dtype.is_float and x.dtype.bits >= dtype.bits and x.dtype is not dtype]
    operands = {suspect.place_of(x): rounded for x in floats}
    sums = [t.place for t in suspect.targets if p.is_sum(t.step.primitive) and t.step.types.result.dtype.is_float]
    result: dict[Place, ValueEdit] = (
        {RESULTS: rounded} if suspect.result.dtype.is_float and suspect.result.dtype is not dtype else {}
    )
    for parts in product(*(["", name] for name in ("the operands", "the accumulator", "the result"))):
        named = [part for part in parts if part]
        if not named or any(part and not places for part, places in zip(parts, (operands, sums, result), strict=True)):
            continue
        cause = f"{listed(named)} {'are' if parts[0] or len(named) > 1 else 'is'} held in {dtype}"
        values = (operands if parts[0] else {}) | (result if parts[2] else {})
        held, prior = partial(Mistake, Kind.PRECISION, cause, values=values), COMMON + 0.25 * len(named)
        if parts[1]:
            for detail, products in (("", dtype), ("products are exact", dt.FLOAT64)):
                yield held(detail, prior + 1, steps=dict.fromkeys(sums, partial(sum_in, dtype, products)))
            yield held("rounded once", prior + 1.25, values=values | dict.fromkeys(sums, rounded))
            continue
        is_like_tf32 = dtype is dt.FLOAT16 and len(named) == 1 and parts[0] and suspect.uses(p.Conv)
        also = "or in tf32, which has as many digits" if is_like_tf32 else ""
        yield held(also, prior)
        if dtype is not dt.FLOAT32:
            cut = partial(p.round_float, dtype=dtype, rounding=Rounding.TOWARD_ZERO)
            yield held(joined("by truncation", also), prior + 1, values=dict.fromkeys(values, cut))
        if parts[0] and len(floats) > 2:
            pair = dict.fromkeys(list(operands)[:2], rounded) | (result if parts[2] else {})
            yield held(f"only {floats[0].slot} and {floats[1].slot}", prior + 1, values=pair)
    every = {t.place: rounded for t in suspect.targets if t.step.types.result.dtype.is_float and t.place.turn is None}
    cause = f"every step is held in {dtype}"
    yield Mistake(Kind.PRECISION, cause, "", PLAUSIBLE + 1, values=every | operands)
    if sums:
        in_order = dict.fromkeys(sums, partial(sum_in, dtype, dtype))
        yield Mistake(Kind.PRECISION, cause, "sums too", PLAUSIBLE + 1, values=every | operands, steps=in_order)


def _flushed(suspect: Suspect) -> Iterator[Mistake]:
    def flush(dtype: DType, x: Array) -> Array:
        return np.where(np.abs(x) < dtype.smallest_normal, x * 0, x)

    operands = {suspect.place_of(x): partial(flush, x.dtype) for x in suspect.tensors if x.dtype.is_float}
    result = {RESULTS: partial(flush, suspect.result.dtype)} if suspect.result.dtype.is_float else {}
    for detail, values in (("", operands | result), ("in the operands", operands), ("in the result", result)):
        yield Mistake(Kind.PRECISION, "subnormals are flushed to zero", detail, COMMON / 4, values=values)


def _integers_in_floats(suspect: Suspect) -> Iterator[Mistake]:
    integers = [x for x in suspect.tensors if x.dtype.is_integer]
    steps = [t for t in suspect.targets if t.step.types.result.dtype.is_integer]
    for dtype in (dt.FLOAT32, dt.FLOAT64, dt.FLOAT16):
        operands = {suspect.place_of(x): partial(hold_in, dtype, Overflow.WRAP, x.dtype) for x in integers}
        every = {t.place: partial(hold_in, dtype, Overflow.WRAP, t.step.types.result.dtype) for t in steps}
        in_order = {t.place: partial(sum_in, dtype, dtype) for t in steps if p.is_sum(t.step.primitive)}
        cause, prior = f"integers are computed in {dtype}", PLAUSIBLE if dtype is dt.FLOAT16 else COMMON
        yield Mistake(Kind.PRECISION, cause, "", prior, values=every)
        yield Mistake(Kind.PRECISION, cause, "only the operands are rounded", prior + 0.5, values=operands)
        if in_order:
            yield Mistake(Kind.PRECISION, cause, "sums too", prior + 0.25, values=every, steps=in_order)
        quotients = {t.place: partial(_divide_in, dtype) for t in steps if t.step.primitive is p.divide}
        if quotients:
            yield Mistake(Kind.PRECISION, cause, "", prior - 0.25, steps=quotients, values=operands)
        if suspect.result.dtype.is_signed:
            back = {RESULTS: partial(_convert_as_x86, dtype, suspect.result.dtype)}
            detail = "one that rounds up to beyond the type converts to its lowest value"
            yield Mistake(Kind.PRECISION, cause, detail, prior + 0.25, values=back)


def _divide_in(dtype: DType, c: Computation) -> Array:
    a, b = (x.astype(dtype.storage) for x in c.operands)
    return np.asarray(np.trunc(a / b))


def _convert_as_x86(source: DType, dtype: DType, values: Array) -> Array:
    rounded = p.round_float(values, source).astype(np.float64)
    return np.where(rounded >= dtype.max + 1, dtype.min, hold_in(source, Overflow.WRAP, dtype, values))


def _one_step(suspect: Suspect, target: Target, subject: str) -> Iterator[Mistake]:
    dtype, primitive = target.step.types.result.dtype, target.step.primitive
    computes = isinstance(primitive, Elementwise | p.Reduce | p.Pool | p.Rescale) or p.is_sum(primitive)
    is_named = primitive is None and suspect.name_of(target.at)
    if dtype.bits == 1 or not (computes or is_named):
        return
    subject = subject or suspect.formula(target.at)
    prior = PLAUSIBLE + 0.5 if p.is_sum(primitive) or is_named else UNUSUAL
    values = suspect.recording.values[target.at]
    if dtype.is_float and suspect.result.dtype.is_integer and primitive and (values % 1 == 0).all():
        dtype = dt.INT64  # integers, which a lowering may hold in floats
    for narrow, overflow in _narrower_types(dtype, values):
        change: ValueEdit = partial(hold_in, narrow, overflow, dtype)
        if values.size > 1 and (held := change(values)).min() == held.max() and values.min() != values.max():
            continue  # an operand that is lost altogether has likelier reasons
        kind, cause, detail, own_prior = Kind.PRECISION, f"{subject} is held in {narrow}", "", prior
        if narrow.is_integer:
            detail, own_prior = f"where it {overflow}s", prior + (0.25 if overflow is Overflow.SATURATE else 0)
            if dtype.is_float:
                detail, own_prior = "and loses its fraction", UNUSUAL + 0.5
            elif narrow.bits == dtype.bits and overflow is Overflow.WRAP:
                change, own_prior = partial(_reinterpret, narrow), prior - 0.25
                kind, cause, detail = Kind.OPERAND, f"{subject} is read as {narrow}", f"where it is {dtype}"
            elif is_named and narrow.is_signed != dtype.is_signed:
                own_prior = UNUSUAL + 0.5  # two slips in one
            elif not p.is_sum(primitive) and not is_named:
                kind = Kind.OVERFLOW
        elif dtype.is_integer and is_named and values.size == 1 and narrow is dt.FLOAT32:
            own_prior = TELLING  # it moves only a huge number, and only in its last digits
        yield suspect.mistake_at(target, kind, cause, own_prior, detail, values={target.place: change})


def _through_integers(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    def convert(dtype: DType, manner: str, values: Array) -> Array:
        held = (
            values.clip(dtype.min, dtype.max)
            if manner == "saturates"
            else values.astype(np.int64).astype(dtype.storage)
        )
        return np.where(np.abs(values) <= dtype.max, values + 0, dtype.min if "lowest" in manner else held)

    for dtype, manner in product((dt.INT32, dt.INT64, dt.INT16), ("gives its lowest value", "saturates", "wraps")):
        cause, values = f"{suspect.formula(target.at)} goes through {dtype}", partial(convert, dtype, manner)
        yield Mistake(Kind.OVERFLOW, cause, f"which {manner}", PLAUSIBLE, values={target.place: values})


def _narrower_types(dtype: DType, values: Array) -> Iterator[tuple[DType, Overflow]]:
    """Those that would change the values."""
    for narrow in _FLOATS:
        if narrow is not dtype and (dtype.is_integer or narrow.bits <= dtype.bits):
            yield narrow, Overflow.WRAP
    if dtype.is_float:
        yield dt.INT32, Overflow.SATURATE
    elif values.size:
        low, high = int(values.min()), int(values.max())
        for narrow in _INTEGERS:
            is_near = narrow.bits <= dtype.bits and (narrow.bits >= 8 or dtype.bits < 8)
            if is_near and (low < narrow.min or high > narrow.max):
                yield from ((narrow, overflow) for overflow in Overflow)


def _reinterpret(dtype: DType, values: Array) -> Array:
    return np.asarray((values.astype(np.int64) - dtype.min) % (1 << dtype.bits) + dtype.min)


def _conversions(suspect: Suspect, target: Target, cast: p.Cast) -> Iterator[Mistake]:
    source, dtype = target.step.types.operands[0].dtype, cast.dtype
    changes: list[tuple[Kind, str, ValueEdit]] = []
    if dtype.bits == 1:
        changes += [
            (Kind.FORMULA, "a number becomes a bool by its lowest bit", lambda x: x.astype(np.int64) & 1),
            (Kind.FORMULA, "a number becomes a bool by its lowest byte", lambda x: x.astype(np.int64) & 0xFF),
            (Kind.FORMULA, "a number becomes an integer before it becomes a bool", np.trunc),
            (Kind.FORMULA, "only a positive number becomes true", lambda x: x > 0),
            (Kind.FORMULA, "only a 1 becomes true", lambda x: x == 1),
        ]
    elif source.bits == 1 and dtype.min < 0:
        changes += [(Kind.FORMULA, "true is sign-extended, and becomes -1", lambda x: -x.astype(np.int8))]
    elif source.bits == 1:
        changes += [(Kind.FORMULA, "true becomes all ones", lambda x: np.where(x, dtype.max, 0))]
    elif source.is_integer and source.bits < min(dtype.bits, 64):
        other = next((d for d in _INTEGERS if d.bits == source.bits and d is not source), source)
        cause = f"{suspect.formula(target.at)} is {'zero' if source.is_signed else 'sign'}-extended from {source}"
        changes += [(Kind.OPERAND, cause, partial(_reinterpret, other))]
    for kind, cause, change in changes:
        edit = partial(lambda change, c: change(c.operands[0]), change)
        prior = UNUSUAL if kind is Kind.OPERAND and source.bits >= 32 else PLAUSIBLE  # which is seldom widened
        yield suspect.mistake_at(target, kind, cause, prior, steps={target.place: edit})
