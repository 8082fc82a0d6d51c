"""Passes that make the values of inputs and constants plain: mostly zeros, then ones and small whole numbers."""

from collections.abc import Iterator, Mapping

import numpy as np

from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.rounding import round_float
from opscope_engine.transform.shrink.rewriting import with_leaves
from opscope_engine.transform.shrink.shrinker import Shrinker
from opscope_engine.transform.shrink.specimen import Specimen, complexity

# Single elements are many, and each gains little.
_MOST_ATTEMPTS_ON_PARTS = 20
_MOST_ATTEMPTS_ON_WHOLES = 40


def simplify_values(shrinker: Shrinker) -> None:
    zero_the_unused(shrinker)
    simplify_tensors(shrinker)
    simplify_parts(shrinker)


def zero_the_unused(shrinker: Shrinker) -> None:
    """The elements from which the wrong one is not computed."""
    data, sources = shrinker.best.data, shrinker.sources()
    zeroed = {name: np.where(mask, data[name], 0) for name, mask in sources.items() if name in data}
    shrinker.consider(with_values(shrinker.best, zeroed), "zero what the wrong value does not depend on")


def simplify_tensors(shrinker: Shrinker) -> None:
    names = list(shrinker.best.data)
    for name in reversed(names):
        plainer = _plainer(shrinker.best.data[name])
        for _, (change, values) in zip(range(max(_MOST_ATTEMPTS_ON_WHOLES // len(names), 2)), plainer, strict=False):
            if shrinker.consider(with_values(shrinker.best, {name: values}), f"{change} {name}"):
                break


def simplify_parts(shrinker: Shrinker) -> None:
    """Zeroes halves of what is left, then quarters and so on. A single element that must stay is made plainer."""
    pending = [(name, np.flatnonzero(values)) for name, values in shrinker.best.data.items()]
    pending = [(name, half) for name, offsets in pending if offsets.size > 1 for half in np.array_split(offsets, 2)]
    attempts = 0
    while pending and attempts < _MOST_ATTEMPTS_ON_PARTS:
        name, offsets = pending.pop(0)
        for _, plain in _plainer(shrinker.best.data[name].flat[offsets]):
            values, attempts = shrinker.best.data[name].copy(), attempts + 1
            values.flat[offsets] = plain
            if shrinker.consider(with_values(shrinker.best, {name: values}), f"simplify part of {name}"):
                break
            if offsets.size > 1:
                pending += [(name, half) for half in np.array_split(offsets, 2)]
                break


def with_values(specimen: Specimen, leaves: Mapping[str, Array]) -> Specimen | None:
    """None where a type cannot hold its new values, as a scale cannot hold 0."""
    typed = {}
    for name, values in leaves.items():
        dtype = specimen.lowering.tensors[name].value.dtype
        with np.errstate(all="ignore"):
            held = round_float(values, dtype) if dtype.is_float else np.clip(values, dtype.min, dtype.max)
        if not np.array_equal(held, values, equal_nan=True):
            return None
        typed[name] = np.asarray(values, dtype.storage)
    return Specimen.of(with_leaves(specimen.case, typed)) if typed else None


def _plainer(values: Array) -> Iterator[tuple[str, Array]]:
    """Values that are simpler than these, the simplest first."""
    offers = [("zero", np.zeros_like(values)), ("put ones in", (values != 0).astype(values.dtype))]
    if values.dtype.kind != "b" and values.size:
        with np.errstate(all="ignore"):
            real = np.nan_to_num(values.astype(np.float64))
            digits = np.round(real * 9 / max(np.abs(real).max(), np.finfo(float).tiny))
            offers += [("keep the signs of", np.sign(real).astype(values.dtype))]
            offers += [("put small numbers in", digits.astype(values.dtype))]
            if values.dtype.kind == "f":
                offers += [("round", np.round(values)), ("round", np.round(values * 4) / 4)]
    costs = {float(complexity(values).sum())}
    limit = max(costs)
    for change, plain in offers:
        if (cost := float(complexity(plain).sum())) < limit and cost not in costs:
            costs.add(cost)
            yield change, np.asarray(plain + plain.dtype.type(0))  # without negative zeros
