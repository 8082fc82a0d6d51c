"""Mutations of a step that combines many terms: some are left out, or the total starts wrong or is too narrow."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from math import prod

import numpy as np

from opscope_engine.explain.diagnosis.budget import OVERHEAD
from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import Computation, ValueEdit
from opscope_engine.explain.diagnosis.suspect import Suspect, Target
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Combine
from opscope_engine.tape.primitives.reduction import taps

_NOUNS = {Combine.SUM: "sum", Combine.PRODUCT: "product", Combine.MAX: "maximum", Combine.MIN: "minimum"}
_VECTOR_WIDTHS = (2, 4, 8, 16, 32, 64, 128, 256)


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for target in suspect.targets:
        primitive = target.step.primitive
        if isinstance(primitive, p.Reduce | p.Pool | p.Conv):
            yield from _with_fewer_terms(suspect, target)
            yield from _never_reset(suspect, target)
        if isinstance(primitive, p.Reduce | p.Pool):
            yield from _combined_otherwise(suspect, target, primitive)
        if isinstance(primitive, p.Conv) and primitive.groups > 1:
            cause = "every group, or batch of matrices, reads the first one's"
            for side, operand in enumerate(("input", "weights")):
                steps = {target.place: partial(_first_group_for_all, side, primitive.groups)}
                yield suspect.mistake_at(target, Kind.INDEX, f"{cause} {operand}", PLAUSIBLE + 1, steps=steps)
            cause = "output channel k reads the input's group k mod the number of groups"
            steps = {target.place: partial(_groups_in_turn, primitive.groups)}
            yield suspect.mistake_at(target, Kind.INDEX, cause, PLAUSIBLE + 1, steps=steps)
    yield from _over_more_axes(suspect)
    yield from _alike_in_every_reduction(suspect)


def _over_more_axes(suspect: Suspect) -> Iterator[Mistake]:
    """Every reduction of the operator also takes in some of the axes that it should keep."""
    targets = [t for t in suspect.targets if isinstance(t.step.primitive, p.Reduce) and t.place.turn is None]
    rank = min((target.step.types.result.rank for target in targets), default=0)
    groups = {f"the kept axes from number {start} on": tuple(range(start, rank)) for start in range(1, rank)}
    groups |= {f"kept axis {axis}": (axis,) for axis in range(rank - 1)} | {"the whole tensor": tuple(range(rank))}
    for detail, axes in groups.items() if rank else ():
        steps = {target.place: partial(_reduce_further, axes) for target in targets}
        cause = f"the {_noun(targets[-1])} runs over more axes than it should"
        yield Mistake(Kind.INDEX, cause, f"also over {detail}", PLAUSIBLE + 1, steps=steps)


def _alike_in_every_reduction(suspect: Suspect) -> Iterator[Mistake]:
    """One loop serves for them all, such as for a mean and a variance."""
    targets = [t for t in suspect.targets if isinstance(t.step.primitive, p.Reduce) and t.place.turn is None]
    if len(targets) > 1 and len({target.step.types.operands[0].shape[-1] for target in targets}) == 1:
        for mistake in _with_fewer_terms(suspect, targets[-1]):
            steps = {target.place: mistake.steps[targets[-1].place] for target in targets}
            yield replace(mistake, detail=f"{mistake.detail}, in each reduction", steps=steps)


def _reduce_further(axes: tuple[int, ...], c: Computation) -> Array:
    assert isinstance(c.step.primitive, p.Reduce)
    return np.asarray(c.step.primitive.combine.ufunc.reduce(c.on(*c.operands), axes, keepdims=True))


def _groups_in_turn(groups: int, c: Computation) -> Array:
    x, weight, *zero_points = c.operands
    order = np.arange(len(weight)).reshape(-1, groups).T.ravel()
    return c.on(x, weight[order], *zero_points)[..., np.argsort(order)]


def _noun(target: Target) -> str:
    return _NOUNS[getattr(target.step.primitive, "combine", Combine.SUM)]


def _with_fewer_terms(suspect: Suspect, target: Target) -> Iterator[Mistake]:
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
        for words, detail, kept, prior in _parts_of_a_loop(shape):
            if kept.any() and not kept.all():
                edit = partial(_keep_terms, kept[..., None] if terms == "kernel cells" else kept)
                cause = f"the {_noun(target)} {words.format(terms)}"
                yield suspect.mistake_at(target, Kind.INDEX, cause, prior, detail, steps={target.place: edit})


def _parts_of_a_loop(shape: tuple[int, ...]) -> Iterator[tuple[str, str, Array, float]]:
    count = prod(shape)
    serial = np.arange(count).reshape(shape)
    for width in _VECTOR_WIDTHS:
        detail = f"the last {count % width} of {count}, after whole blocks of {width}"
        yield "leaves out the remainder of its {}", detail, serial < count - count % width, PLAUSIBLE + 1
        yield "takes only the first block of its {}", f"{width} of {count}", serial < width, UNUSUAL
        last = serial >= (count - 1) // width * width
        yield "keeps only the last block of its {}", f"in blocks of {width}", last, UNUSUAL + 0.5
    yield "leaves out the last of its {}", f"of {count}", serial < count - 1, PLAUSIBLE + 0.75
    yield "leaves out the first of its {}", f"of {count}", serial > 0, PLAUSIBLE + 1
    yield "takes only the first of its {}", f"of {count}", serial == 0, PLAUSIBLE + 1.5
    yield "takes only the last of its {}", f"of {count}", serial == count - 1, PLAUSIBLE + 1.5
    for axis, along in enumerate(np.indices(shape) if len(shape) > 1 else ()):
        yield "leaves out the last row or column of its {}", f"on axis {axis}", along < shape[axis] - 1, UNUSUAL
        yield "takes only the first row or column of its {}", f"on axis {axis}", along == 0, UNUSUAL


def _combined_otherwise(suspect: Suspect, target: Target, primitive: p.Reduce | p.Pool) -> Iterator[Mistake]:
    noun, combine = _noun(target), primitive.combine
    for other in (other for other in Combine if other is not combine):
        sibling = p.Pool(other, primitive.window) if isinstance(primitive, p.Pool) else p.Reduce(other)
        edit = partial(lambda sibling, c: sibling.numpy(c.step.types, *c.operands), sibling)
        cause = f"a {_NOUNS[other]} is taken in place of the {noun}"
        yield suspect.mistake_at(target, Kind.FORMULA, cause, UNUSUAL, steps={target.place: edit})
    for start in {0, 1} - {combine.neutral(target.step.types.result.dtype)}:
        values = {target.place: partial(combine.ufunc, start)}
        prior = RARE if start else PLAUSIBLE
        yield suspect.mistake_at(target, Kind.FORMULA, f"the {noun} starts from {start}", prior, values=values)


def _never_reset(suspect: Suspect, target: Target) -> Iterator[Mistake]:
    ufunc, shape = getattr(target.step.primitive, "combine", Combine.SUM).ufunc, target.step.types.result.shape
    changes: dict[str, ValueEdit] = {
        f"along axis {axis}": partial(ufunc.accumulate, axis=axis) for axis, n in enumerate(shape) if n > 1
    }
    changes["from each result to the next"] = lambda x: ufunc.accumulate(x.ravel()).reshape(x.shape)
    for detail, change in changes.items():
        cause = f"the {_noun(target)} is not reset, and runs on"
        yield suspect.mistake_at(target, Kind.FORMULA, cause, UNUSUAL, detail, values={target.place: change})


def _keep_terms(kept: Array, c: Computation) -> Array:
    primitive, (x, *others) = c.step.primitive, c.operands
    if isinstance(primitive, p.Conv):
        weight, x_zero, weight_zero = others
        return c.on(x, np.where(kept, weight, weight_zero), x_zero, weight_zero)
    if isinstance(primitive, p.Pool):
        terms = [term for term, is_kept in zip(_terms(c), kept.flat, strict=True) if is_kept]
        return np.asarray(reduce(primitive.combine.ufunc, terms))
    return c.on(x[..., kept])


def _first_group_for_all(side: int, groups: int, c: Computation) -> Array:
    operands, axis = c.operands, (-1, 0)[side]
    operands[side] = np.concatenate([np.split(operands[side], groups, axis)[0] for _ in range(groups)], axis)
    return c.on(*operands)


def _terms(c: Computation) -> Iterator[Array]:
    """From first to last, each in the result's shape."""
    primitive, (x, *others) = c.step.primitive, c.operands
    if isinstance(primitive, p.Pool):
        yield from (x[(slice(None), *cells)] for cells in taps(primitive.window))
    elif isinstance(primitive, p.Conv):
        weight, x_zero, weight_zero = (operand.astype(np.float64) for operand in others)
        depth, cells, groups = weight.shape[-1], taps(primitive.window), primitive.groups
        x = (x - x_zero).reshape(*x.shape[:-1], groups, 1, depth)
        weight = (weight - weight_zero).reshape(groups, -1, len(cells), depth)
        for tap, under in enumerate(cells):
            for channel in range(depth):
                yield (x[(slice(None), *under)][..., channel] * weight[..., tap, channel]).reshape(c.shape)
    else:
        yield from np.moveaxis(x, -1, 0)


def sum_in(accumulator: DType, products: DType, c: Computation) -> Array:
    """Rounds each term, and each partial sum."""
    total = np.zeros(c.shape)
    for term in _terms(c):
        c.recording.budget.spend(3 * OVERHEAD + 8 * total.size)
        total = total + term.astype(products.float_format).astype(np.float64)
        total = total.astype(accumulator.float_format).astype(np.float64)
    return total
