"""Mutations of how a window meets the input's edge: it is moved inside, or reads whatever lies next in memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from opscope_engine.explain.diagnosis.mistake import PLAUSIBLE, UNUSUAL, Kind, Mistake
from opscope_engine.explain.diagnosis.recording import Computation
from opscope_engine.explain.diagnosis.sizes import strided_places, strides_of
from opscope_engine.explain.diagnosis.suspect import Suspect, Target
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.window import Window, WindowAxis
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

# From the right cells of the input under each [position, kernel element] to others. One outside it is padding.
Cells = Callable[[Array, WindowAxis], Array]


def _start_clamped(cells: Array, axis: WindowAxis) -> Array:
    return np.asarray(cells - cells[:, :1].clip(max=0))


_CELLS: dict[tuple[str, str], Cells] = {
    ("a window's start is clamped to the input, so that its cells shift", "it keeps its size"): _start_clamped,
    ("a window's start is clamped to the input, so that its cells shift", "it keeps its end"): lambda cells, axis: (
        np.where((moved := _start_clamped(cells, axis)) <= cells[:, -1:], moved, -1)
    ),
    ("a window that overhangs the end is moved back inside", ""): lambda cells, axis: (
        cells - (cells[:, -1:] + 1 - axis.size).clip(min=0)
    ),
    ("the input's last row and column count as padding", ""): lambda cells, axis: np.where(
        cells == axis.size - 1, -1, cells
    ),
    ("the input's first row and column count as padding", ""): lambda cells, axis: np.where(cells == 0, -1, cells),
    ("the stride and the dilation are exchanged", ""): lambda cells, axis: (
        replace(axis, stride=axis.dilation, dilation=axis.stride, after=1 << 10).cells[: len(cells)] - axis.before
    ),
}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    for target in suspect.targets:
        primitive = target.step.primitive
        if isinstance(primitive, p.Pool | p.Conv):
            for window in suspect.players(Role.WINDOW)[:1]:
                if [axis.positions for axis in window] == [axis.positions for axis in primitive.window]:
                    yield from _with_other_cells(suspect, target, window)
        elif isinstance(primitive, p.Pad):
            yield from _unchecked(suspect, target, primitive)


def _with_other_cells(suspect: Suspect, target: Target, window: Window) -> Iterator[Mistake]:
    counts = [t.place for t in suspect.targets if t.step.primitive is None and suspect.role_of(t.at) is Role.DIVISOR]
    for (cause, detail), change in _CELLS.items():
        cells = [change(axis.cells - axis.before, axis) for axis in window]
        if any((own != axis.cells - axis.before).any() for own, axis in zip(cells, window, strict=True)):
            steps, prior = {target.place: partial(_over_cells, window, cells)}, PLAUSIBLE + 1
            yield Mistake(Kind.PADDING, cause, detail, prior, steps=steps)
            if counts:
                recount = dict.fromkeys(counts, partial(_count_cells, window, cells))
                yield Mistake(Kind.PADDING, cause, detail, prior, steps={**steps, **recount})


def _over_cells(window: Window, cells: list[Array], c: Computation) -> Array:
    """Lays each window's cells side by side, for the same primitive to step over."""
    primitive, (x, *others) = c.step.primitive, c.operands
    assert isinstance(primitive, p.Pool | p.Conv)
    fill = others[1] if isinstance(primitive, p.Conv) else primitive.combine.neutral(c.dtype)
    for number, (axis, own) in enumerate(zip(window, cells, strict=True), 1):
        is_inside = ((own >= 0) & (own < axis.size)).reshape(-1, *(1 for _ in x.shape[number + 1 :]))
        x = np.where(is_inside, x.take(own.ravel() + axis.before, number, mode="clip"), fill)
    apart = tuple(WindowAxis(axis.name, axis.positions * axis.kernel, axis.kernel, axis.kernel) for axis in window)
    return structs.replace(primitive, window=apart).numpy(c.step.types, x, *others)


def _count_cells(window: Window, cells: list[Array], c: Computation) -> Array:
    counts = (((own >= 0) & (own < axis.size)).sum(axis=1) for axis, own in zip(window, cells, strict=True))
    return np.asarray(np.prod(np.meshgrid(*counts, indexing="ij"), axis=0).reshape(c.shape))


def _unchecked(suspect: Suspect, target: Target, pad: p.Pad) -> Iterator[Mistake]:
    def edit(is_read: Callable[[int, int], bool], beyond: float | None, c: Computation) -> Array:
        (x, fill), strides = c.operands, strides_of(c.operands[0].shape)
        places = strided_places(c.shape, strides) - np.dot(strides, [before for before, _ in pad.widths])
        spare = fill if beyond is None else beyond
        values = np.where((places >= 0) & (places < x.size), x.take(places, mode="clip"), spare)
        checked = [[width * (not is_read(a, side)) for side, width in enumerate(w)] for a, w in enumerate(pad.widths)]
        return np.where(np.pad(np.ones(np.subtract(c.shape, np.sum(checked, 1)), bool), checked), values, fill)

    padded, dtype = [axis for axis, widths in enumerate(pad.widths) if any(widths)], target.step.types.result.dtype
    cause = "an index is not checked against the edge, so that padding holds what lies next in memory"
    edges: dict[str, Callable[[int, int], bool]] = {
        "": lambda axis, side: True,
        "only along the inner axis": lambda axis, side: axis == padded[-1],
        "only along the outer axis": lambda axis, side: axis == padded[0],
        "only at the ends": lambda axis, side: side == 1,
        "only at the inner axis's end": lambda axis, side: (axis, side) == (padded[-1], 1),
        "only at the inner axis's start": lambda axis, side: (axis, side) == (padded[-1], 0),
    }
    for detail, is_read in edges.items() if padded else ():
        mistake = partial(suspect.mistake_at, target, Kind.PADDING, cause, UNUSUAL - 0.5, detail)
        twin = mistake(steps={target.place: partial(edit, is_read, dtype.max)})
        yield mistake(steps={target.place: partial(edit, is_read, None)}, twin=twin)
    steps = {target.place: lambda c: np.pad(c.operands[0], pad.widths, "wrap")}
    yield suspect.mistake_at(target, Kind.PADDING, "an index wraps round at the edge", UNUSUAL - 0.5, steps=steps)
