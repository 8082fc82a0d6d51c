"""Finds where each of the backend's values came from, in the right output or an operand, and puts that in words."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import lgamma, log, log2, prod

import numpy as np

from opscope_engine.explain.diagnosis import orders
from opscope_engine.explain.diagnosis.evidence import Evidence
from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, RARE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.rearrangements import rearrangements
from opscope_engine.explain.diagnosis.recording import overwrite
from opscope_engine.explain.diagnosis.regions import indices_in_words
from opscope_engine.explain.diagnosis.sizes import joined, other_strides, strided_places
from opscope_engine.explain.diagnosis.sums import axis_labels
from opscope_engine.explain.diagnosis.suspect import the
from opscope_engine.ir.dtypes import Array, Mask
from opscope_engine.ir.wording import bracketed

_MOST_SLICES = 256
_MOST_STARTS = 4
# What allocators and test harnesses fill a fresh buffer with.
_FILL_BYTES = {0x00, 0xFF, 0xAA, 0x55, 0xA5, 0xCC, 0xCD}
# Beyond these sizes, index maps take too much memory.
_MOST_VALUES, _MOST_VALUES_FOR_STRIDES, _MOST_PAIRS = 1 << 18, 1 << 15, 1 << 22


def mistakes(evidence: Evidence, operands: Mapping[str, Array]) -> Iterator[Mistake]:
    """`operands` are those of the tensor's producer, by their slots."""
    right, actual = evidence.right, evidence.actual
    if not actual.size or not right.size:
        return
    is_small = actual.size <= _MOST_VALUES
    for name, source in {"right output": right, **operands}.items() if is_small else ():
        yield from _strided(evidence, name, source)
    for name, source in list(operands.items())[:1]:
        if source.ndim == actual.ndim and not evidence.is_misshapen and source.size * actual.size <= _MOST_PAIRS:
            yield from _picked(evidence, name, source)
    if evidence.is_misshapen:
        yield from _reshaped(evidence)
        return
    yield from _unwritten(evidence)
    for kind, manner, detail, prior, change in rearrangements(right.shape, evidence.dtype, evidence.axes, {}):
        if "bytes in the other order" in manner and evidence.dtype.is_float:
            change = partial(_swap_bytes, evidence)
        if kind is Kind.LAYOUT:
            yield Mistake(kind, f"the output is written {manner}", detail, prior, stored=change)
        else:  # an operand that is read so is the likelier reason
            yield Mistake(kind, f"the output comes out {manner}", detail, prior + 0.75, stored=change)
    yield from _with_other_strides(evidence) if actual.size <= _MOST_VALUES_FOR_STRIDES else ()
    for axis, label in enumerate(axis_labels(evidence.axes, right.ndim)):
        if 1 < right.shape[axis] <= min(_MOST_SLICES, right.size / 2):
            yield from _slices_moved(evidence, axis, label)


def _reshaped(evidence: Evidence) -> Iterator[Mistake]:
    right, shape = evidence.right, evidence.actual.shape
    if right.size == prod(shape):
        for number, order in enumerate(orders.axis_orders(right.ndim)):
            words, stored = orders.order_in_words(order, evidence.axes), partial(np.transpose, axes=order)
            cause = "the output is written in another axis order"
            yield Mistake(Kind.LAYOUT, cause, words, orders.prior(number), stored=stored)
        cause = "the output is given another shape"
        yield Mistake(Kind.LAYOUT, cause, bracketed(shape), RARE, stored=lambda x: x.reshape(shape))
    elif right.ndim == len(shape):
        common = tuple(slice(min(sizes)) for sizes in zip(right.shape, shape, strict=True))
        among = np.zeros(shape, bool)
        among[common] = True
        stored = partial(_lay_into, evidence.actual, common)
        detail = f"{bracketed(shape)} for {bracketed(right.shape)}; where the two overlap, the values are right"
        if 2 * among.sum() >= among.size:
            yield Mistake(
                Kind.ATTRIBUTE, "the output's size is worked out wrongly", detail, RARE, stored=stored, among=among
            )


def _lay_into(buffer: Array, part: tuple[slice, ...], values: Array) -> Array:
    buffer = buffer.copy()
    buffer[part] = values[part]
    return buffer


def _swap_bytes(evidence: Evidence, values: Array) -> Array:
    """A float's last bits, which a backend may have otherwise, become its first."""
    restored = orders.byte_swapped(evidence.actual, evidence.dtype)
    is_near = np.isclose(restored, values, rtol=256 * 2.0 ** -max(evidence.dtype.fraction_bits, 15), atol=0)
    return np.where(is_near, evidence.actual, orders.byte_swapped(values, evidence.dtype))


def _unwritten(evidence: Evidence) -> Iterator[Mistake]:
    """Values that are only a step or two off, or at a limit of their type, may well have been computed."""
    actual, wrong = evidence.actual, evidence.wrong
    filler = actual[wrong][0]
    is_filler = evidence.are_equal(actual, filler)
    is_slight = not evidence.dtype.is_float and np.abs(evidence.right[wrong].astype(np.float64) - filler).max() <= 2
    is_saturated = filler != 0 and filler in (evidence.dtype.min, evidence.dtype.max)
    if wrong.sum() < 3 or is_saturated or not is_filler[wrong].all() or (is_slight and evidence.dtype.bits > 1):
        return
    fill_bytes = set(np.asarray(filler).astype(evidence.dtype.storage).tobytes())
    is_blank = np.isnan(filler) or (len(fill_bytes) == 1 and fill_bytes <= _FILL_BYTES)
    if not is_blank and _may_be_computed(evidence, filler):
        return
    if is_filler.all() and is_blank and not np.isnan(filler):
        stored = partial(np.full_like, fill_value=filler)
        cause = "the output is never written" + (", or something makes all of it 0" if filler == 0 else "")
        yield Mistake(Kind.UNWRITTEN, cause, f"every value is {filler}", COMMON + 0.5, stored=stored)
    for region in evidence.regions if not is_filler.all() else ():
        if is_filler[region.mask].all():
            cause = f"{region.noun} of the output is never written" + (", or is zeroed" if filler == 0 else "")
            detail = joined(f"{region.words} every value is {filler}", region.detail)
            prior = COMMON if is_blank and not np.isnan(filler) else PLAUSIBLE  # arithmetic gives NaNs too
            yield Mistake(Kind.UNWRITTEN, cause, detail, prior, region.bits, stored=overwrite(region.mask, filler))
            return


def _may_be_computed(evidence: Evidence, value: float) -> bool:
    """Whether the case holds the value, or a constant that it stands for inexactly."""
    is_at_hand = any((values == value).any() for values in (evidence.right, *evidence.operands.values()))
    return is_at_hand or np.allclose(evidence.right[evidence.wrong], value, rtol=0.1)


def _with_other_strides(evidence: Evidence) -> Iterator[Mistake]:
    """What lies between the rows, or beyond the buffer, is anyone's guess."""
    size, shape = evidence.right.size, evidence.right.shape
    for manner, detail, strides in other_strides(shape, evidence.axes, evidence.sizes):
        places = strided_places(shape, strides).ravel()
        inside = np.flatnonzero(places < size)
        for verb, sources, targets in (("written", inside, places[inside]), ("read back", places[inside], inside)):
            among = np.zeros(shape, bool)
            among.flat[targets] = True
            if evidence.are_equal(_move(sources, targets, evidence.right), evidence.actual, 1)[among].all():
                cause, stored = f"the output is {verb} {manner}", partial(_move, sources, targets)
                yield Mistake(Kind.LAYOUT, cause, detail, RARE, 1, stored=stored, among=None if among.all() else among)


def _move(sources: Array, targets: Array, values: Array) -> Array:
    moved = values.copy()
    moved.flat[targets] = values.flat[sources]
    return moved


def _slices_moved(evidence: Evidence, axis: int, label: str) -> Iterator[Mistake]:
    """Finds the right slice that each one equals. One that holds a single value counts as never written."""
    right, actual = (np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1) for x in (evidence.right, evidence.actual))
    size, sources, blank = len(right), {}, []
    for index, row in enumerate(actual):
        alike = np.flatnonzero(evidence.are_equal(right[:, :16], row[:16], 1).all(axis=1))
        if alike.size:
            sources[index] = int(alike[np.abs(alike - index).argmin()])
        elif evidence.are_equal(row, row[0]).all():
            blank.append(index)
    moved = {index: source for index, source in sources.items() if source != index}
    garbled = [index for index in range(size) if index not in sources and index not in blank]
    shifts, bits = {source - index for index, source in moved.items()}, 2 * log2(size)
    if not moved or 2 * len(garbled) > size:
        return
    if len(blank) == size - 1 and moved == {0: size - 1}:
        manner, details = "with the index stuck at 0", ["each slice lands on the first"]
    elif len(shifts) == 1 and max(moved) - min(moved) + 1 == len(moved):
        (shift,) = shifts
        manner, details = "early" if shift > 0 else "late", [f"by {abs(shift)}, at {indices_in_words(list(moved))}"]
    elif not garbled:
        manner, bits = "in another order", min(len(moved) * log2(size), lgamma(size + 1) / log(2)) + 1
        details = [f"it holds the right slices {bracketed(map(sources.get, range(min(size, 24))))}"]
    else:
        return
    for indices, state in ((blank, "nothing is written"), (garbled, "the values are no right slice")):
        details += [f"{state} at {indices_in_words(indices)}"] if indices else []

    def along(indices: list[int]) -> Mask:
        marks = np.isin(np.arange(size), indices).reshape(-1, *(1 for _ in evidence.actual.shape[axis + 1 :]))
        return np.broadcast_to(marks, evidence.actual.shape)

    order = [sources.get(index, 0) for index in range(size)]
    yield Mistake(
        Kind.INDEX,
        f"the output is written {manner} along {label}",
        "; ".join(details),
        UNUSUAL,
        bits + len(garbled),
        stored=lambda x: np.where(along(blank), evidence.actual, x.take(order, axis)),
        among=~along(garbled) if garbled else None,
    )


def _strided(evidence: Evidence, name: str, source: Array) -> Iterator[Mistake]:
    """Reads the start and each axis's stride off the first values, wherever they occur in the source."""
    actual, flat = evidence.actual, source.ravel()
    if actual.size < 6 or flat.size < 2:
        return
    for start in np.flatnonzero(evidence.are_equal(flat, actual.flat[0]))[:_MOST_STARTS].tolist():
        strides = [_stride_along(evidence, axis, flat, start) for axis in range(actual.ndim)]
        if None in strides or not any(strides):
            continue
        places = start + np.tensordot(np.array(strides), np.indices(actual.shape), 1)
        among = (places >= 0) & (places < flat.size)
        if 2 * among.sum() < among.size:
            continue
        own = [prod(source.shape[axis + 1 :]) for axis in range(source.ndim)]
        if (start, strides) == (0, own):
            continue
        detail = f"from element {start} with strides {bracketed(strides)}; its own are {bracketed(own)}"
        bits = log2(flat.size) * (bool(start) + sum(stride not in (0, *own) for stride in strides))
        stored = partial(_gather, flat, places, name == "right output")
        cause = f"the values are those of the {name}, at other strides or from another start"
        yield Mistake(Kind.INDEX, cause, detail, RARE, bits, stored=stored, among=None if among.all() else among)


def _picked(evidence: Evidence, name: str, source: Array) -> Iterator[Mistake]:
    """For an operator that only picks values: along each axis, the indices that the backend read."""
    read, right = (_indices_read(values, source, evidence) for values in (evidence.actual, evidence.right))
    if not evidence.are_equal(source[np.ix_(*right)], evidence.right).mean() > 0.5:
        return
    labels = axis_labels(evidence.axes, source.ndim)
    axes = [axis for axis in range(source.ndim) if (read[axis] != right[axis]).any()]
    detail = "; ".join(f"along {labels[a]}, {bracketed(read[a][:16])} for {bracketed(right[a][:16])}" for a in axes)
    bits = sum(len(read[axis]) * log2(source.shape[axis]) for axis in axes)
    if axes:
        cause = f"{the(name)} is read at other indices"
        differing = [(read[a][read[a] != right[a]], source.shape[a]) for a in axes]
        if (
            all(np.isin(indices, (0, size - 1)).all() for indices, size in differing)
            and source.size < evidence.actual.size
        ):
            cause = f"the edge of {the(name)} is repeated, where other values of it are due"
        yield Mistake(Kind.INDEX, cause, detail, UNUSUAL, bits, stored=lambda _: source[np.ix_(*read)])


def _indices_read(values: Array, source: Array, evidence: Evidence) -> list[Array]:
    """Each place at which a value occurs in the source has a vote."""
    rank, shape = values.ndim, (*values.shape, *source.shape)
    equal = evidence.are_equal(values.reshape(-1, 1), source.ravel()).reshape(shape)
    others = (tuple(other for other in range(2 * rank) if other % rank != axis) for axis in range(rank))
    return [equal.sum(axes).argmax(axis=1) for axes in others]


def _stride_along(evidence: Evidence, axis: int, source: Array, start: int) -> int | None:
    """The stride that fits the first line along an axis for longest."""
    line = np.moveaxis(evidence.actual, axis, -1).reshape(-1, evidence.actual.shape[axis])[0, :8]
    if len(line) == 1:
        return 0
    strides = np.flatnonzero(evidence.are_equal(source, line[1]))[:1024] - start
    if not strides.size:
        return None
    strides = strides[np.argsort(np.abs(strides), kind="stable")]
    found = source.take(start + np.outer(strides, range(len(line))), mode="clip")
    return int(strides[evidence.are_equal(found, line).sum(axis=1).argmax()])


def _gather(source: Array, places: Array, is_own: bool, values: Array) -> Array:
    return (values if is_own else source).take(places, mode="clip")
