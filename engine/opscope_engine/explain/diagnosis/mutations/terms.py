"""Mutations of the loop over a reduction's terms: some are left out, counted twice, or rounded on their own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from math import prod

import numpy as np

from opscope_engine.explain.diagnosis.budget import OVERHEAD
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import Computation
from opscope_engine.explain.diagnosis.sizes import VECTOR_WIDTHS, Sizes, bound_in_words, joined, rows_run_on
from opscope_engine.explain.diagnosis.suspect import Suspect, Target
from opscope_engine.ir.dtypes import INT16, INT32, Array, DType, Shape
from opscope_engine.ir.rounding import Rounding, round_whole
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Combine
from opscope_engine.tape.primitives.reduction import taps
from opscope_engine.tape.roles import Role

NOUNS = {Combine.SUM: "sum", Combine.PRODUCT: "product", Combine.MAX: "maximum", Combine.MIN: "minimum"}
# How often each loop of a sum of products turns, from the number of its terms and of the input's channels.
_TURNS: dict[str, Callable[[Array, int], Array | int]] = {
    "term": lambda terms, depth: terms,
    "kernel cell": lambda terms, depth: terms // depth,
    "input channel": lambda terms, depth: depth,
}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    is_of_integers = suspect.tensors[0].dtype.is_integer
    for target in suspect.targets:
        primitive = target.step.primitive
        if isinstance(primitive, p.Reduce | p.Pool | p.Conv):
            yield from _with_other_terms(suspect, target)
        if isinstance(primitive, p.Reduce):
            yield from _beyond_the_row(suspect, target)
        if isinstance(primitive, p.Reduce | p.Pool) and p.is_sum(primitive) and suspect.result.dtype.is_integer:
            yield from _divided_first(suspect, target)
        if isinstance(primitive, p.Conv) and target.step.types.operands[1].dtype.bits == 8:
            yield from _in_pairs(suspect, target)
        if isinstance(primitive, p.Conv):
            yield from _bias_in_the_loop(suspect, target)
        if isinstance(primitive, p.Reduce | p.Pool | p.Conv) and p.is_sum(primitive) and is_of_integers:
            yield from _saturating(suspect, target)
    yield from _alike_in_every_reduction(suspect)


def noun_for(target: Target) -> str:
    return NOUNS[getattr(target.step.primitive, "combine", Combine.SUM)]


def _alike_in_every_reduction(suspect: Suspect) -> Iterator[Mistake]:
    """One loop serves for them all, such as for a mean and a variance."""
    targets = [t for t in suspect.targets if isinstance(t.step.primitive, p.Reduce) and t.place.turn is None]
    if len(targets) > 1 and len({target.step.types.operands[0].shape[-1] for target in targets}) == 1:
        for mistake in _with_other_terms(suspect, targets[-1]):
            steps = {target.place: mistake.steps[targets[-1].place] for target in targets}
            yield replace(mistake, detail=f"{mistake.detail}, in each reduction", steps=steps)


def _with_other_terms(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    for words, detail, counts, prior in loops_of(target, suspect.sizes):
        cause, steps = f"the {noun_for(target)} {words}", {target.place: partial(_count_terms, counts)}
        yield suspect.mistake_at(target, Kind.INDEX, cause, prior, detail, steps=steps)


def loops_of(target: Target, sizes: Sizes) -> Iterator[tuple[str, str, Array, float]]:
    """Faulty loops over a step's terms: their words and detail, how often they take each term, and their prior."""
    primitive, operands = target.step.primitive, target.step.types.operands
    if isinstance(primitive, p.Conv):
        kernel, depth = operands[1].shape[1:-1], operands[1].shape[-1]
        loops = {"input channels" if prod(kernel) > 1 else "terms": (depth,), "kernel cells": kernel}
        loops.setdefault("terms", (*kernel, depth))
    elif isinstance(primitive, p.Pool):
        loops = {"cells of a window": tuple(axis.kernel for axis in primitive.window)}
    else:
        loops = {"terms": operands[0].shape[-1:]}
    for terms, shape in loops.items():
        for words, detail, counts, prior in _parts_of_a_loop(shape, sizes):
            if counts.any() and (counts != 1).any():
                yield words.format(terms), detail, counts[..., None] if terms == "kernel cells" else counts, prior


def _parts_of_a_loop(shape: Shape, sizes: Sizes) -> Iterator[tuple[str, str, Array, float]]:
    count = prod(shape)
    serial = np.arange(count).reshape(shape)
    for width in (width for width in VECTOR_WIDTHS if width < count):
        whole = count - count % width
        detail = f"the last {count % width} of {count}, after whole blocks of {width}"
        yield "leaves out the remainder of its {}", detail, serial < whole, PLAUSIBLE + 1
        yield "takes the remainder of its {} twice", detail, 1 + (serial >= whole), UNUSUAL + 0.5
        overlap = (serial >= count - width) & (serial < whole) & (whole < count)
        yield "takes some of its {} twice", f"the last block of {width} overlaps", 1 + overlap, UNUSUAL + 0.5
        yield "takes only the first block of its {}", f"{width} of {count}", serial < width, UNUSUAL
        last = serial >= (count - 1) // width * width
        yield "keeps only the last block of its {}", f"in blocks of {width}", last, UNUSUAL + 0.5
        if width <= 8:
            yield "keeps one lane of its {}", f"the first of every {width}", serial % width == 0, UNUSUAL + 0.5
        if count % width > 1:
            detail, short = f"{count % width} of every {width}, as in the last block", serial % width < count % width
            yield "keeps too few lanes of its {}", detail, short, UNUSUAL + 1
        if 2 < width <= 16:
            lower = serial % width < width // 2
            yield "keeps half the lanes of its {}", f"the first {width // 2} of every {width}", lower, UNUSUAL + 1
    for bound in (bound for bound in dict.fromkeys((*sizes.values(), count // 2)) if 1 < bound < count - 1):
        detail = joined(f"after {bound} of {count}", bound_in_words(bound, count, sizes))
        yield "stops early in its {}", detail, serial < bound, UNUSUAL - 0.25
    for end, place, prior in (("last", count - 1, PLAUSIBLE + 0.75), ("first", 0, PLAUSIBLE + 1)):
        yield f"leaves out the {end} of its {{}}", f"of {count}", serial != place, prior
        yield f"takes only the {end} of its {{}}", f"of {count}", serial == place, PLAUSIBLE + 1.5
        yield f"takes the {end} of its {{}} twice", f"of {count}", 1 + (serial == place) * (count > 1), UNUSUAL
    for axis, along in enumerate(np.indices(shape) if len(shape) > 1 else ()):
        for end, place in (("last", shape[axis] - 1), ("first", 0)):
            yield f"leaves out the {end} row or column of its {{}}", f"on axis {axis}", along != place, UNUSUAL
            yield f"takes only the {end} row or column of its {{}}", f"on axis {axis}", along == place, UNUSUAL


def _count_terms(counts: Array, c: Computation) -> Array:
    primitive, (x, *others) = c.step.primitive, c.operands
    if isinstance(primitive, p.Conv):
        weight, x_zero, weight_zero = others
        return c.on(x, (weight - weight_zero) * counts + weight_zero, x_zero, weight_zero)
    if isinstance(primitive, p.Pool):
        terms = [term for term, count in zip(terms_of(c), counts.flat, strict=True) for _ in range(int(count))]
        return np.asarray(reduce(primitive.combine.ufunc, terms))
    return c.on(np.repeat(x, counts, -1))


def _beyond_the_row(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    def edit(length: int, beyond: str, c: Computation) -> Array:
        (x,) = c.operands
        return c.on(rows_run_on(x, length, x.flat[0] if beyond else 0))

    count = target.step.types.operands[0].shape[-1]
    for length in {count + 1, count + -count % 4, count + -count % 8} - {count} if count else ():
        cause, detail = f"the {noun_for(target)} reads on into the next row", f"{length} terms for {count}"
        mistake = partial(suspect.mistake_at, target, Kind.INDEX, cause, UNUSUAL, detail)
        twin = mistake(steps={target.place: partial(edit, length, "wrap")})
        yield mistake(steps={target.place: partial(edit, length, "")}, twin=twin)


def _divided_first(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    def edit(rounding: Rounding, count: Array, c: Computation) -> Array:
        return np.asarray(sum(round_whole(term / count, rounding) for term in terms_of(c)) * count)

    for count in suspect.values(Role.DIVISOR)[:1]:
        for rounding in (Rounding.TOWARD_ZERO, Rounding.DOWN, Rounding.NEAREST_AWAY, Rounding.NEAREST_EVEN):
            cause, steps = (
                "each term is divided and rounded before the sum",
                {target.place: partial(edit, rounding, count)},
            )
            yield suspect.mistake_at(target, Kind.ROUNDING, cause, PLAUSIBLE + 1, rounding, steps=steps)


def _saturating(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    def edit(dtype: DType, c: Computation) -> Array:
        return reduce(lambda total, term: (total + term).clip(dtype.min, dtype.max), terms_of(c), np.zeros(c.shape))

    for dtype in (each for each in dict.fromkeys((suspect.tensors[0].dtype, INT16, INT32)) if each.bits <= 32):
        cause, steps = f"the accumulator is held in {dtype}", {target.place: partial(edit, dtype)}
        yield suspect.mistake_at(target, Kind.PRECISION, cause, PLAUSIBLE + 1, "it saturates at each term", steps=steps)


def _bias_in_the_loop(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    def edit(bias: Array, count: Callable[[Array, int], Array | int], c: Computation) -> Array:
        x, weight, x_zero, weight_zero = c.operands
        is_input = c.traced(0, lambda source: np.full(source.shape, x_zero + 1, source.dtype.carrier)) != x_zero
        terms = c.on(is_input.astype(x.dtype), np.ones_like(weight), 0 * x_zero, 0 * weight_zero)
        return np.asarray(c.on(*c.operands) + bias * (count(terms, weight.shape[-1]) - 1))

    for bias in (x.ravel() for x in suspect.values(Role.BIAS)[:1] if x.size == target.step.types.result.shape[-1]):
        for loop, count in _TURNS.items():
            cause, steps = f"the bias is added once for each {loop}", {target.place: partial(edit, bias, count)}
            yield suspect.mistake_at(target, Kind.OPERAND, cause, UNUSUAL - 0.5, steps=steps)


def _in_pairs(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    """Vector units multiply bytes and add neighbours in 16 bits. Some need one side unsigned and the other signed."""

    def edit(zero_points: tuple[int, int] | None, saturates: bool, c: Computation) -> Array:
        terms = list(terms_of(c, zero_points))
        pairs = np.array([a + b for a, b in zip(terms[::2], terms[1::2], strict=False)])
        held = pairs.clip(INT16.min, INT16.max) if saturates else pairs.astype(np.int64).astype(np.int16)
        return np.asarray(c.on(*c.operands) + (held - pairs).sum(axis=0))

    x, weight = (operand.dtype for operand in target.step.types.operands[:2])
    as_bytes = (-128 if x.is_signed else 0, 0 if weight.is_signed else 128)
    swapped = (0 if x.is_signed else 128, -128 if weight.is_signed else 0)
    ways = [(as_bytes, "of unsigned and signed bytes"), (swapped, "of signed and unsigned bytes")]
    for zero_points, detail in (*ways, ((0, 0), "as stored"), (None, "")):
        for saturates in (True, False) if weight.is_integer else ():
            cause = f"pairs of products are added in int16, which {'saturates' if saturates else 'wraps'}"
            steps = {target.place: partial(edit, zero_points, saturates)}
            yield suspect.mistake_at(target, Kind.OVERFLOW, cause, PLAUSIBLE + 1, detail, steps=steps)


def terms_of(c: Computation, zero_points: tuple[int, int] | None = None) -> Iterator[Array]:
    """From first to last, each in the result's shape."""
    for term in _unmetered_terms(c, zero_points):
        c.recording.budget.spend(3 * OVERHEAD + 16 * term.size)
        yield term


def _unmetered_terms(c: Computation, zero_points: tuple[int, int] | None) -> Iterator[Array]:
    primitive, (x, *others) = c.step.primitive, c.operands
    if isinstance(primitive, p.Pool):
        yield from (x[(slice(None), *cells)] for cells in taps(primitive.window))
    elif isinstance(primitive, p.Conv):
        weight, (x_zero, weight_zero) = others[0], zero_points or others[1:]
        depth, cells, groups = weight.shape[-1], taps(primitive.window), primitive.groups
        x = (x.astype(np.float64) - x_zero).reshape(*x.shape[:-1], groups, 1, depth)
        weight = (weight.astype(np.float64) - weight_zero).reshape(groups, -1, len(cells), depth)
        for tap, under in enumerate(cells):
            for channel in range(depth):
                yield (x[(slice(None), *under)][..., channel] * weight[..., tap, channel]).reshape(c.shape)
    else:
        yield from np.moveaxis(x, -1, 0)


def sum_in(accumulator: DType, products: DType, c: Computation) -> Array:
    """Rounds each term, and each partial sum."""
    if c.step.primitive is p.cumulative_sum:
        return np.asarray(c.operands[0].astype(accumulator.float_format).cumsum(-1).astype(np.float64))
    total = np.zeros(c.shape)
    for term in terms_of(c):
        total = total + term.astype(products.float_format).astype(np.float64)
        total = total.astype(accumulator.float_format).astype(np.float64)
    return total
