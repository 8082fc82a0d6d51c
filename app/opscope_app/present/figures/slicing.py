"""Which elements of a tensor of any rank and size a heatmap shows, and where."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, isqrt, prod
from typing import NamedTuple

import numpy as np

from opscope_engine.ir.dtypes import Array, Shape

# Tells how much each of some elements, given by flat index, deserves to stand for its block in an overview.
Salience = Callable[[Array], Array]

_LONGEST_ROW = 12
_FACETED_AT_FIRST = (16, 600)  # at most so many slices, and elements


@dataclass(frozen=True)
class Slicing:
    """The part of a tensor that is shown. `at` indexes the other axes, and a large plane is cut around `focus`."""

    shape: Shape
    rows: int | None
    columns: int | None
    facets: int | None
    at: tuple[int, ...]
    focus: tuple[int, ...] | None = None

    @staticmethod
    def natural(shape: Shape, names: Sequence[str]) -> "Slicing":
        """Height against width where there are such axes, and else the two longest."""
        long = [axis for axis, size in enumerate(shape) if size > 1]
        if len(shape) == 2 and long == [0] and shape[0] <= _LONGEST_ROW:  # a short column stands upright
            return Slicing(shape, 0, None, None, (0, 0))
        spatial = [axis for axis in long if names[axis][-1] in "HW"]
        *_, rows, columns = (
            None,
            None,
            *(spatial if len(spatial) == 2 else sorted(sorted(long, key=shape.__getitem__)[-2:])),
        )
        others = [axis for axis in long if axis not in (rows, columns)]
        shown = prod(shape[axis] for axis in (rows, columns, *others[-1:]) if axis is not None)
        is_small = bool(others) and shape[others[-1]] <= _FACETED_AT_FIRST[0] and shown <= _FACETED_AT_FIRST[1]
        return Slicing(shape, rows, columns, others[-1] if is_small else None, (0,) * len(shape))

    @property
    def long_axes(self) -> list[int]:
        return [axis for axis, size in enumerate(self.shape) if size > 1]

    def sliced_axes(self, budget: int) -> list[int]:
        """Those on which `at` matters. Where not all facets fit, it gives the first."""
        shown = (self.rows, self.columns, self.facets if self.facet_count(budget) == self.size(self.facets) else None)
        return [axis for axis in self.long_axes if axis not in shown]

    def facet_count(self, budget: int) -> int:
        return min(
            max(budget // ((self.size(self.rows) + 2) * (self.size(self.columns) + 1)), 1), self.size(self.facets), 64
        )

    def size(self, axis: int | None) -> int:
        return 1 if axis is None else self.shape[axis]

    def stride(self, axis: int | None) -> int:
        return 0 if axis is None else prod(self.shape[axis + 1 :])

    def on(self, element: tuple[int, ...]) -> "Slicing":
        return replace(self, at=element, focus=element)


class Caption(NamedTuple):
    row: int
    column: float
    facet: int


class Cells(NamedTuple):
    """A heatmap's grid. `elements` has each cell's flat index, or -1. `rows` and `columns` number a lone plane."""

    elements: Array
    rows: Sequence[int] = ()
    columns: Sequence[int] = ()
    captions: Sequence[Caption] = ()
    block: tuple[int, int] = (1, 1)
    is_zoomed: bool = False
    is_wrapped: bool = False


def cells_of(slicing: Slicing, salience: Salience, budget: int, aspect: float = 1) -> Cells:
    """At most about `budget` cells. Facets are tiled to fill an area that is `aspect` times as wide as high."""
    if (count := slicing.facet_count(budget)) == 1 or slicing.facets is None:
        return _plane(slicing, salience, budget)
    first = min(slicing.at[slicing.facets], slicing.size(slicing.facets) - count)
    plane = _plane(replace(slicing, at=_with(slicing.at, slicing.facets, first)), salience, budget).elements
    height, width = plane.shape
    above, beside = ceil(height / 5), ceil(width / 12)
    across = min(
        range(1, count + 1), key=lambda n: max(n * (width + beside) / aspect, ceil(count / n) * (height + above))
    )
    tiled = np.full((ceil(count / across) * (height + above), across * (width + beside) - beside), -1)
    captions = []
    for number in range(count):
        top, left = number // across * (height + above) + above, number % across * (width + beside)
        shifted = plane + number * slicing.stride(slicing.facets)
        tiled[top : top + height, left : left + width] = np.where(plane < 0, -1, shifted)
        captions.append(Caption(top, left + (width - 1) / 2, first + number))
    return Cells(tiled, captions=captions)


def _plane(slicing: Slicing, salience: Salience, budget: int) -> Cells:
    shown = (slicing.rows, slicing.columns)
    start = sum(index * slicing.stride(axis) for axis, index in enumerate(slicing.at) if axis not in shown)
    (height, width), (down, across) = map(slicing.size, shown), map(slicing.stride, shown)
    focus = slicing.focus and [0 if axis is None else slicing.focus[axis] for axis in shown]
    count = height * width
    if is_wrapped := height == 1 and width > _LONGEST_ROW:
        width = 1 << (isqrt(count - 1) + 1).bit_length() - (count > 64)
        height, down, focus = ceil(count / width), across * width, focus and list(divmod(focus[1], width))

    def elements(rows: range, columns: range) -> Array:
        r, c = np.arange(rows.start, rows.stop)[:, None], np.arange(columns.start, columns.stop)
        flat = start + r * down + c * across
        return np.where(r * width + c < count, flat, -1) if is_wrapped else flat

    rows, columns = range(height), range(width)
    high = min(height, max(isqrt(budget), budget // width))
    wide = min(width, budget // high, 1024)
    high = min(high, 1024)
    is_large = (high, wide) != (height, width)
    if is_large and not focus:
        block = (ceil(height / high), ceil(width / wide))
        picks = [_picks(elements(rows[top : top + block[0]], columns), block[1], salience) for top in rows[:: block[0]]]
        cells = Cells(np.stack(picks), rows[:: block[0]], columns[:: block[1]], block=block)
    else:
        if is_large and focus:
            rows, columns = _around(focus[0], min(high, 48), height), _around(focus[1], min(wide, 48), width)
        cells = Cells(elements(rows, columns), rows, columns, is_zoomed=is_large)
    return cells._replace(rows=[row * width for row in cells.rows], is_wrapped=True) if is_wrapped else cells


def _picks(band: Array, width: int, salience: Salience) -> Array:
    """The most salient element of each block of a band of rows."""
    scores = np.where(band < 0, -1, salience(band))
    best_rows, columns = scores.argmax(axis=0), np.arange(band.shape[1])
    in_blocks = np.pad(scores[best_rows, columns], (0, -len(columns) % width), constant_values=-2).reshape(-1, width)
    best_columns = columns[::width] + in_blocks.argmax(axis=1)
    return np.asarray(band[best_rows[best_columns], best_columns])


def _around(index: int, length: int, size: int) -> range:
    start = min(max(index - length // 2, 0), size - length)
    return range(start, start + length)


def _with(index: tuple[int, ...], axis: int, value: int) -> tuple[int, ...]:
    return (*index[:axis], value, *index[axis + 1 :])
