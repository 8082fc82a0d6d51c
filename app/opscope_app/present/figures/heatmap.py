"""Heatmaps as the plain data that assets/heatmap.js draws."""

from collections.abc import Sequence
from typing import Any

import htpy as h
import msgspec
import numpy as np
from markupsafe import Markup
from msgspec import Struct

from opscope_app.installation import asset
from opscope_app.present.figures.slicing import Cells
from opscope_engine.ir.dtypes import Array

_SCRIPTS = ("heatmap.js", "layout.js", "stage.js")


class Panel(Struct, rename="camel"):
    """One heatmap, as lists over the cells. Panels that are no differences share one colour scale.

    `texts` are the values that are shown. `notes` follow them in the hover text, and `wrong` numbers the marked cells.
    """

    title: str
    texts: list[str]
    notes: list[str] = []
    wrong: list[int] = []
    is_difference: bool = False


class Axis(Struct, rename="camel"):
    """The rows or the columns of a tile. `axis` is the tensor's, and the indices are `start + n * step`.

    With a `block_size`, a line parts each block of that many indices from the next.
    """

    name: str
    axis: int | None
    start: int
    step: int
    count: int
    block_size: int = 0


class Sources(Struct, rename="camel"):
    """For each cell of a result, the cells of an operand that it is computed from.

    Those are its `bases` entry plus each number of its pattern but the first, which counts the sources on all slices.
    A cell whose pattern is -1 has not been traced. The operand's tiles start at the `first_slice` of `slice_count`.
    """

    bases: list[int]
    pattern_of: list[int]
    patterns: list[list[int]]
    first_slice: int
    slice_count: int


class Grid(Struct, rename="camel"):
    """The cells of a tensor, in tiles, and the panels that are drawn over them."""

    tensor: str
    shape: tuple[int, ...]
    rows: Axis
    columns: Axis
    captions: list[str]
    elements: list[int]
    panels: list[Panel]
    sources: Sources | None = None


class Scene(Struct, rename="camel"):
    """A result and its operands. Unless it `is_whole`, choosing a cell changes the picture."""

    result: Grid
    operands: list[Grid] = []
    is_whole: bool = True

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


def grid_of(cells: Cells, address: str, names: Sequence[str], panels: list[Panel]) -> Grid:
    slicing, plane = cells.slicing, cells.slicing.plane

    def describe(axis: int | None, indices: range, scale: int = 1) -> Axis:
        name = "" if axis is None else names[axis]
        return Axis(name, axis, indices.start * scale, indices.step * scale, len(indices))

    def caption(start: int) -> str:
        index = np.unravel_index(start, slicing.shape or (1,))
        others = (axis for axis in slicing.long_axes if axis not in (slicing.rows, slicing.columns))
        return ", ".join(f"{names[axis]} = {index[axis]}" for axis in others)

    rows = (
        describe(slicing.columns, cells.rows, plane.width) if plane.is_wrapped else describe(slicing.rows, cells.rows)
    )
    columns, captions = describe(slicing.columns, cells.columns), [*map(caption, cells.starts)]
    return Grid(address, slicing.shape, rows, columns, captions, cells.elements.ravel().tolist(), panels)


def exact_texts(values: Array) -> list[str]:
    """A narrow float gets the digits of a float32, since its own shortest ones round it: 100.875 to 100.9."""
    if values.dtype.kind not in "biu" and values.itemsize < 4:
        values = values.astype(np.float32)
    return [text.lower().removesuffix(".0").replace("nan", "NaN") for text in values.astype(str).ravel().tolist()]


def exact_text(value: Any) -> str:
    return exact_texts(np.asarray(value))[0]


def stage_script() -> str:
    """A module whose default export draws a scene."""
    return "\n".join(map(asset, _SCRIPTS))


def still_stage(scene: Scene) -> h.Element:
    """For a page that has no server, and that includes `still_stage_assets`."""
    return h.div(data_scene=scene.encode())[h.div(".stage")]


def still_stage_assets() -> list[h.Element]:
    start = """for (const parentElement of document.querySelectorAll("[data-scene]"))
      showStage({ parentElement, data: { scene: parentElement.dataset.scene, height: 340 } });"""
    return [h.style[Markup(asset("heatmap.css"))], h.script(type="module")[Markup(stage_script() + start)]]
