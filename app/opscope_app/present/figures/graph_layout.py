"""Places a graph's boxes and routes its edges. This is the only module that knows graphlay."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import graphlay

Point = tuple[float, float]
Size = tuple[float, float]

_MARGIN = 8


class Layout(NamedTuple):
    """A drawing's geometry: each box's centre, each edge's points, and (left, top, width, height) around them all."""

    centres: list[Point]
    edges: list[list[Point]]
    bounds: tuple[float, float, float, float]


def lay_out(
    sizes: Mapping[str, Size], edges: Iterable[tuple[str, str]], *, is_horizontal: bool, is_quick: bool
) -> Layout:
    """`sizes` go by the ids that the edges use, and the centres come in their order."""
    graph = graphlay.Graph()
    for id, (width, height) in sizes.items():
        graph.node(id, width=width, height=height)
    for edge in edges:
        graph.edge(*edge)
    options: dict[str, Any] = {
        "direction": "leftright" if is_horizontal else "topbottom",
        "spacing": {"layer_gap": 30, "node_gap": 12, "dummy_gap": 10, "stub": 10, "isolated_gap": 12},
        "coords": {"branch_bands": False},
    }
    if is_quick:
        options["effort"] = "fast"
    layout = graphlay.layout(graph, options=options)
    centres = [(node["center"]["x"], node["center"]["y"]) for node in layout.nodes]
    routes = [[(point["x"], point["y"]) for point in edge["points"]] for edge in layout.edges]
    corners = [
        (x + side * width / 2, y + side * height / 2)
        for (x, y), (width, height) in zip(centres, sizes.values(), strict=True)
        for side in (-1, 1)
    ]
    return Layout(centres, routes, _bounds([*corners, *(point for route in routes for point in route)]))


def _bounds(points: list[Point]) -> tuple[float, float, float, float]:
    xs, ys = zip(*(points or [(0, 0)]), strict=True)
    return min(xs) - _MARGIN, min(ys) - _MARGIN, max(xs) - min(xs) + 2 * _MARGIN, max(ys) - min(ys) + 2 * _MARGIN
