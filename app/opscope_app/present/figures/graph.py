"""A block's graph as SVG, and the frame in which assets/graph.js pans, zooms and searches it."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import htpy as h

from opscope_app.present.figures.graph_boxes import Box, Row, contrast, drawing_of
from opscope_app.present.figures.graph_layout import Layout, Point, Size, lay_out
from opscope_app.present.figures.graph_thumbnails import thumbnail
from opscope_app.present.inspection import Inspection, Scope

_CHARACTER_WIDTH, _LINE_HEIGHT, _PADDING, _THUMBNAIL = 7.25, 15, 8, 30
_LONGEST_LINE, _LONGEST_FOLDED = 28, 44
_SMALL_GRAPH, _MOST_THUMBNAILS = 60, 500
_g, _rect, _text, _tspan, _image = map(h.Element, ("g", "rect", "text", "tspan", "image"))


def graph_frame(svg: h.Node = None) -> h.Element:
    """What is marked `more` appears only where the drawing is too large to fit, or has the whole window."""
    return h.div(".opscope.canvas")[
        h.div(".drawing")[svg],
        h.div(".find.more")[h.input(type="search", placeholder="Find", aria_label="Find in the graph"), h.small],
        h.canvas(".overview", aria_label="Overview of the graph"),
        h.div(".zoom")[
            h.button(".more", data_action="in", aria_label="Zoom in")["+"],
            h.button(".more", data_action="out", aria_label="Zoom out")["\u2212"],
            h.button(data_action="fit", aria_label="Fit the graph")["fit"],
            h.button(data_action="whole", aria_label="Whole window", title="The whole window, and back"),
        ],
    ]


def graph_svg(
    inspection: Inspection, scope: Scope, panel: tuple[int, int] = (430, 430), other: Inspection | None = None
) -> h.Element:
    """A small graph runs in whichever direction lets it be drawn larger in a `panel` of so many pixels.

    What is not so in the `other` case is marked.
    """
    (boxes, edges), changed = (
        contrast(inspection, other, scope.block) if other else (drawing_of(inspection, scope), set())
    )
    pictures = dict(islice(_thumbnails(inspection, boxes), _MOST_THUMBNAILS))
    sizes, is_large = {box.id: _size(box, box.id in pictures) for box in boxes}, len(boxes) > _SMALL_GRAPH
    layouts = [lay_out(sizes, edges, is_horizontal=False, is_quick=is_large)]
    if not is_large:
        layouts.append(lay_out(sizes, edges, is_horizontal=True, is_quick=False))
    layout = min(layouts, key=partial(_shrinkage, panel))
    arrow = h.Element("marker")(
        id="arrow", viewBox="0 0 8 8", refX="7", refY="4", markerWidth="7", markerHeight="7", orient="auto"
    )[h.Element("path")(d="M0 0L8 4L0 8z")]
    lines = (" ".join(f"{x:.0f},{y:.0f}" for x, y in edge) for edge in layout.edges)
    return h.svg(".graph", viewBox=" ".join(f"{side:.0f}" for side in layout.bounds), aria_label="The graph")[
        arrow,
        [h.Element("polyline")(points=points) for points in lines],
        [
            _box_svg(box, centre, sizes[box.id], pictures.get(box.id), changed)
            for box, centre in zip(boxes, layout.centres, strict=True)
        ],
    ]


def _thumbnails(inspection: Inspection, boxes: list[Box]) -> Iterator[tuple[str, str]]:
    """Only of a graph that ran, whose values are there already."""
    for box in boxes if inspection.report.execution else ():
        values = inspection.values(box.tensor) if box.tensor and inspection.has_values(box.tensor) else None
        if values is not None and values.size > 1:
            yield box.id, thumbnail(values)


def _size(box: Box, has_thumbnail: bool) -> Size:
    width = max(len(_shortened(row)) for row in box.rows) * _CHARACTER_WIDTH + 2 * _PADDING + 4
    height = len(box.rows) * _LINE_HEIGHT + 1.5 * _PADDING
    return (width + _THUMBNAIL + 4, max(height, _THUMBNAIL + 12)) if has_thumbnail else (width, height)


def _shortened(row: Row) -> str:
    text, longest = str(row), _LONGEST_FOLDED if row.id else _LONGEST_LINE
    return text if len(text) <= longest else f"{text[: longest - 1]}\u2026"


def _shrinkage(panel: tuple[int, int], layout: Layout) -> float:
    _, _, width, height = layout.bounds
    return max(width / panel[0], height / panel[1], 1)


def _box_svg(box: Box, centre: Point, size: Size, picture: str | None, changed: set[tuple[str, str]]) -> h.Node:
    """Folded tensors lie over the box, so that each can be selected and marked as a box is."""
    (width, height), indent = size, _PADDING + 2
    left, top = centre[0] - width / 2, centre[1] - height / 2
    if picture:
        indent += _THUMBNAIL + 4
    texts, folded = [], []
    for number, row in enumerate(box.rows):
        look, shown = {"changed": (box.rows[0].text, str(row)) in changed}, _shortened(row)
        if row.id:
            place = f"translate({left + 4:.0f} {top + number * _LINE_HEIGHT + 6:.0f})"
            folded.append(
                _g(row.link or {}, class_="folded", data_node=row.id, transform=place)[
                    h.title[row.hint],
                    _rect(width=f"{width - 8:.0f}", height=_LINE_HEIGHT - 1, rx=3),
                    _text(class_=look, x=indent - 4, y=11)[_tspan[shown[: len(row.name)]], shown[len(row.name) :]],
                ]
            )
        else:
            texts.append(_text(row.link or {}, class_=look, x=indent, y=(number + 1) * _LINE_HEIGHT + 2)[shown])
    is_cut = any(_shortened(row) != str(row) for row in box.rows if not row.id)
    hint = "\n".join(str(row) for row in box.rows if not row.id) if is_cut else box.rows[0].hint
    address = box.tensor.address if box.tensor else None
    place = f"translate({left:.0f} {top:.0f})"
    whole = _g(box.link, class_=box.style, data_node=box.id, data_address=address, transform=place)[
        hint and h.title[hint],
        _rect(width=f"{width:.0f}", height=f"{height:.0f}", rx=3 if box.tensor else 9),
        picture and _image(href=picture, x=6, y=6, width=_THUMBNAIL, height=_THUMBNAIL),
        texts,
    ]
    return [whole, folded]
