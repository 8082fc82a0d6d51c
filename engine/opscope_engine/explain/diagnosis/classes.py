"""Classes of an operand's values that are simple to name, and hold all of the wrong elements."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from math import log, log2

import numpy as np

from opscope_engine.explain.diagnosis.formula import number_in_words
from opscope_engine.explain.diagnosis.regions import Region
from opscope_engine.ir.dtypes import FLOAT16, FLOAT32, INT8, INT16, INT32, UINT8, UINT16, Array, Mask

CLASSES: dict[str, Callable[[Array], Array]] = {
    "negative": lambda x: x < 0,
    "positive": lambda x: x > 0,
    "zero": lambda x: x == 0,
    "infinite": np.isinf,
}
_MOST_FOR_AN_OPERAND = _ENOUGH_ROUND_NUMBERS = 3
# A gap between right and wrong values that is wider than this ratio may hold any landmark by chance.
_WIDEST_GAP = 4
_FAR_OUT = 4
_LANDMARKS = {f"the end of {dtype}": float(dtype.max) for dtype in (INT8, UINT8, INT16, FLOAT16, UINT16, INT32)}
_LANDMARKS["the last whole number that float32 counts to"] = 2.0**24
for _dtype in (FLOAT16, FLOAT32):
    _LANDMARKS[f"the point where exp(x) leaves {_dtype}"] = log(_dtype.max)
    _LANDMARKS[f"the point where exp(2 * x) leaves {_dtype}"] = log(_dtype.max) / 2
    _LANDMARKS[f"the point where x * x leaves {_dtype}"] = _dtype.max**0.5
    _LANDMARKS[f"the smallest normal {_dtype}"] = _dtype.smallest_normal


def classes_around(wrong: Mask, operands: Mapping[str, Array]) -> list[Region]:
    """For each operand that broadcasts to the tensor, the narrowest first. None is the whole tensor."""
    spread, found = {}, []
    for name, x in operands.items():
        fits = x.ndim <= wrong.ndim and all(a in (1, b) for a, b in zip(x.shape[::-1], wrong.shape[::-1], strict=False))
        if fits and x.dtype != bool and np.count_nonzero(wrong) > 1:
            spread[name] = np.broadcast_to(x, wrong.shape).astype(np.float64)
    groups = [
        [*_kinds(name, x), *_one_value(name, x, wrong), *_fractions(name, x, wrong), *_ranges(name, x, wrong)]
        for name, x in spread.items()
    ]
    groups += [list(_relations(a, b, spread[a], spread[b])) for a, b in combinations(list(spread)[:2], 2)]
    for group in groups:
        holding = {each.mask.tobytes(): each for each in group[::-1] if each.mask[wrong].all() and not each.mask.all()}
        found += sorted(holding.values(), key=lambda each: int(each.mask.sum()))[:_MOST_FOR_AN_OPERAND]
    return found


def _class(noun: str, mask: Mask, bits: float, detail: str = "") -> Region:
    return Region(noun, f"for every {noun}", mask, bits, detail, goes_by_values=True)


def _kinds(name: str, x: Array) -> Iterator[Region]:
    yield from (_class(f"{kind} {name}", is_member(x), 0) for kind, is_member in CLASSES.items())
    yield _class(f"{name} that is a NaN", np.isnan(x), 0)
    yield _class(f"{name} that is -0", (x == 0) & np.signbit(x), 0)
    yield _class(f"{name} that is -inf", x == -np.inf, 0.5)
    yield _class(f"{name} that is +inf", x == np.inf, 0.5)


def _one_value(name: str, x: Array, wrong: Mask) -> Iterator[Region]:
    if 0 < abs(value := x[wrong][0]) < 2**53:
        yield _class(
            f"{name} that is {number_in_words(int(value) if value.is_integer() else value)}",
            x == value,
            log2(x.size) - 1,
        )


def _fractions(name: str, x: Array, wrong: Mask) -> Iterator[Region]:
    """A test's few special values are often round numbers, whatever else makes them special."""
    if len(np.unique(x[wrong])) >= _ENOUGH_ROUND_NUMBERS:
        fraction = np.where(np.abs(x) < 2**23, np.abs(x) % 2, np.nan)
        yield _class(f"whole {name}", fraction % 1 == 0, 1)
        yield _class(f"{name} that is a tie", fraction % 1 == 0.5, 1)
        yield _class(f"odd whole {name}", fraction == 1, 2)
        yield _class(f"even whole {name}", fraction == 0, 2)


def _relations(first: str, second: str, a: Array, b: Array) -> Iterator[Region]:
    yield _class(f"{first} that equals {second}", a == b, 2)
    yield _class(f"{first} whose sign is not that of {second}", a * b < 0, 2)


def _ranges(name: str, x: Array, wrong: Mask) -> Iterator[Region]:
    for noun, values, is_upward, bits in (
        (f"large {name}", x, True, 0),
        (f"low {name}", x, False, 0),
        (f"{name} of large magnitude", np.abs(x), True, 0.5),
        (f"{name} near zero", np.abs(x), False, 0.5),
    ):
        if np.isfinite(values[wrong]).all():
            edge = values[wrong].min() if is_upward else values[wrong].max()
            mask = np.isfinite(values) & (values >= edge if is_upward else values <= edge)
            others = values[~mask & np.isfinite(values)]
            detail = f"from {edge:.6g} {'up' if is_upward else 'down'}"
            if others.size:
                detail += _landmark_between(edge, others.max() if is_upward else others.min())
            is_far_out = edge > _FAR_OUT if is_upward else edge < -_FAR_OUT
            yield _class(noun, mask, log2(x.size) + bits, detail)._replace(is_far_out=is_far_out)


def _landmark_between(first_wrong: float, last_right: float) -> str:
    low, high = sorted((abs(first_wrong), abs(last_right)))
    names = [name for name, mark in _LANDMARKS.items() if low <= mark <= high <= _WIDEST_GAP * low]
    return f"; {last_right:.6g} is right, and {names[0]} lies between" if names else ""
