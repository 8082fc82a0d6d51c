"""Which elements of a tensor of any rank and size a heatmap shows, and where."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from math import ceil, isqrt, prod
from typing import NamedTuple

import numpy as np

from opscope_engine.ir.dtypes import Array, Shape

# Tells how much each of some elements, given by flat index, deserves to stand for its block in an overview.
Salience = Callable[[Array], Array]

_LONGEST_ROW = 12
_FACETED_AT_FIRST = (16, 600)  # at most so many slices, and elements
_MOST_TILES = 64
_LONGEST_SIDE = 256
# A plane with a longer side is cut to a window round the selected element.
_LONGEST_WHOLE_SIDE, _WINDOW = 40, 24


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
    def natural(shape: Shape, names: Sequence[str], among: Collection[int] = ()) -> "Slicing":
        """Height against width where there are such axes, and else the two longest, of `among` if it is given."""
        long = [axis for axis, size in enumerate(shape) if size > 1]
        if len(shape) == 2 and long == [0] and shape[0] <= _LONGEST_ROW:  # a short column stands upright
            return Slicing(shape, 0, None, None, (0, 0))
        eligible = [axis for axis in long if axis in among or not among]
        spatial = [axis for axis in eligible if names[axis][-1] in "HW"]
        shown = spatial if len(spatial) == 2 else sorted(sorted(eligible, key=shape.__getitem__)[-2:])
        *_, rows, columns = (None, None, *shown)
        others = [axis for axis in long if axis not in shown]
        count = prod(shape[axis] for axis in (*shown, *others[-1:]))
        is_small = bool(others) and shape[others[-1]] <= _FACETED_AT_FIRST[0] and count <= _FACETED_AT_FIRST[1]
        return Slicing(shape, rows, columns, others[-1] if is_small else None, (0,) * len(shape))

    @property
    def long_axes(self) -> list[int]:
        return [axis for axis, size in enumerate(self.shape) if size > 1]

    @property
    def plane(self) -> "Plane":
        height, width, across = self.size(self.rows), self.size(self.columns), self.stride(self.columns)
        if height > 1 or width <= _LONGEST_ROW:
            return Plane(height, width, self.stride(self.rows), across, height * width)
        wrapped = 1 << (isqrt(width - 1) + 1).bit_length() - (width > 64)
        return Plane(ceil(width / wrapped), wrapped, across * wrapped, across, width, is_wrapped=True)

    @property
    def is_large(self) -> bool:
        """Whether choosing an element zooms in on it."""
        return max(self.plane.height, self.plane.width) > _LONGEST_WHOLE_SIDE

    def sliced_axes(self, budget: int) -> list[int]:
        """Those on which `at` matters. Where not all facets fit, it chooses among them."""
        shown = (self.rows, self.columns, self.facets if self.facet_count(budget) == self.size(self.facets) else None)
        return [axis for axis in self.long_axes if axis not in shown]

    def facet_count(self, budget: int) -> int:
        return min(max(budget // self.plane.size, 1), self.size(self.facets), _MOST_TILES)

    def size(self, axis: int | None) -> int:
        return 1 if axis is None else self.shape[axis]

    def stride(self, axis: int | None) -> int:
        return 0 if axis is None else prod(self.shape[axis + 1 :])

    def offset(self, index: Sequence[int]) -> int:
        return sum(at * self.stride(axis) for axis, at in enumerate(index))

    def locate(self, offsets: Array) -> tuple[Array, Array, Array]:
        """For each element, the offset at which its plane starts, and its row and its column there."""
        row, column = (offsets // (self.stride(axis) or 1) % self.size(axis) for axis in (self.rows, self.columns))
        starts = offsets - row * self.stride(self.rows) - column * self.stride(self.columns)
        plane = self.plane
        return (starts, column // plane.width, column % plane.width) if plane.is_wrapped else (starts, row, column)

    def on(self, element: tuple[int, ...]) -> "Slicing":
        return replace(self, at=element, focus=element)


class Plane(NamedTuple):
    """The grid of one slice. `down` and `across` are strides. A long vector is wrapped into rows."""

    height: int
    width: int
    down: int
    across: int
    size: int
    is_wrapped: bool = False

    def elements(self, start: int, rows: range, columns: range) -> Array:
        """-1 stands beyond the end of a wrapped vector."""
        r, c = (np.arange(span.start, span.stop, span.step) for span in (rows, columns))
        r = r[:, None]
        return np.where(r * self.width + c < self.size, start + r * self.down + c * self.across, -1)


class Cells(NamedTuple):
    """A heatmap's tiles. `elements` has the flat index of each tile's cells, or -1.

    `starts` has the offset of each tile's plane. In an overview `rows` and `columns` have steps: a cell is a block.
    """

    slicing: Slicing
    elements: Array
    starts: tuple[int, ...]
    rows: range
    columns: range

    @property
    def block(self) -> tuple[int, int]:
        return self.rows.step, self.columns.step

    @property
    def is_zoomed(self) -> bool:
        plane = self.slicing.plane
        return (self.rows.stop - self.rows.start, self.columns.stop - self.columns.start) != (plane.height, plane.width)

    @property
    def middle(self) -> int:
        """The number of a cell in the middle of the first tile."""
        middle = (len(self.rows) - 1) // 2 * len(self.columns) + (len(self.columns) - 1) // 2
        return middle if self.elements.flat[middle] >= 0 else 0

    def index_of(self, position: int) -> tuple[int, ...]:
        shape = self.slicing.shape
        return tuple(map(int, np.unravel_index(self.elements.flat[position], shape))) if shape else ()

    def position_of(self, index: Sequence[int]) -> int | None:
        position = int(self.positions(np.array([self.slicing.offset(index)]))[0])
        return position if position >= 0 else None

    def positions(self, offsets: Array) -> Array:
        """The number of the cell that holds each element, or -1."""
        starts, row, column = self.slicing.locate(offsets)
        tile = np.minimum(np.searchsorted(self.starts, starts), len(self.starts) - 1)
        is_shown, position = np.take(self.starts, tile) == starts, tile
        for at, shown in ((row, self.rows), (column, self.columns)):
            is_shown &= (at >= shown.start) & (at < shown.stop)
            position = position * len(shown) + (at - shown.start) // shown.step
        return np.where(is_shown, position, -1)


def cells_of(slicing: Slicing, salience: Salience, budget: int) -> Cells:
    """At most about `budget` cells."""
    plane, count = slicing.plane, slicing.facet_count(budget)
    start = int(slicing.locate(np.array(slicing.offset(slicing.at)))[0])
    if slicing.facets is not None:
        at = slicing.at[slicing.facets]
        start += (min(at // count * count, slicing.size(slicing.facets) - count) - at) * slicing.stride(slicing.facets)
    starts = tuple(start + number * slicing.stride(slicing.facets) for number in range(count))
    if slicing.focus is None:
        rows, columns = _thin_out(range(plane.height), range(plane.width), budget)
    else:
        _, row, column = slicing.locate(np.array(slicing.offset(slicing.focus)))
        rows, columns = _around(int(row), plane.height), _around(int(column), plane.width)
    tiles = [_tile(plane, start, rows, columns, salience) for start in starts]
    return Cells(slicing, np.stack(tiles), starts, rows, columns)


def cells_holding(shape: Shape, names: Sequence[str], offsets: Array, first: int, budget: int) -> tuple[Cells, int]:
    """The slices that hold some elements, from the `first` of them on, and how many such slices there are."""
    slicing = Slicing.natural(shape, names)
    spread = [axis for axis, at in enumerate(np.unravel_index(offsets, shape or (1,))) if at.min() < at.max()]
    if len(spread) > 1 and not {slicing.rows, slicing.columns} <= set(spread):
        slicing = Slicing.natural(shape, names, spread)
    plane, (starts, row, column) = slicing.plane, slicing.locate(offsets)
    rows, columns = range(plane.height), range(plane.width)
    box = range(int(row.min()), int(row.max()) + 1), range(int(column.min()), int(column.max()) + 1)
    if slicing.is_large and 2 * len(box[0]) * len(box[1]) < plane.size:
        rows, columns = box
    rows, columns = _thin_out(rows, columns, budget)
    held = np.unique(starts).tolist()
    count = min(max(budget // (len(rows) * len(columns)), 1), _MOST_TILES)
    shown = tuple(held[min(first, len(held) - 1) // count * count :][:count])
    tiles = [plane.elements(start, rows, columns) for start in shown]
    return Cells(slicing, np.stack(tiles), shown, rows, columns), len(held)


def _thin_out(rows: range, columns: range, budget: int) -> tuple[range, range]:
    high = min(len(rows), max(isqrt(budget), budget // len(columns)), _LONGEST_SIDE)
    wide = min(len(columns), budget // high, _LONGEST_SIDE)
    down, across = ceil(len(rows) / high), ceil(len(columns) / wide)
    return range(rows.start, rows.stop, down), range(columns.start, columns.stop, across)


def _tile(plane: Plane, start: int, rows: range, columns: range, salience: Salience) -> Array:
    if rows.step == columns.step == 1:
        return plane.elements(start, rows, columns)
    bands = (range(top, min(top + rows.step, plane.height)) for top in rows)
    return np.stack([_picks(plane.elements(start, band, range(plane.width)), columns.step, salience) for band in bands])


def _picks(band: Array, width: int, salience: Salience) -> Array:
    """The most salient element of each block of a band of rows."""
    scores = np.where(band < 0, -1, salience(band))
    best_rows, columns = scores.argmax(axis=0), np.arange(band.shape[1])
    in_blocks = np.pad(scores[best_rows, columns], (0, -len(columns) % width), constant_values=-2).reshape(-1, width)
    best_columns = columns[::width] + in_blocks.argmax(axis=1)
    return np.asarray(band[best_rows[best_columns], best_columns])


def _around(index: int, size: int) -> range:
    """The window moves by half its length, so that neighbouring elements share a picture."""
    if size <= _LONGEST_WHOLE_SIDE:
        return range(size)
    half = _WINDOW // 2
    start = min(max(index // half * half - half // 2, 0), size - _WINDOW)
    return range(start, start + _WINDOW)
