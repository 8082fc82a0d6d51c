"""Tensors as plotly heatmaps, side by side over the same cells."""

from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np

from opscope_app.present.figures.slicing import Cells, Slicing
from opscope_engine.ir.dtypes import Array, Mask

Figure = dict[str, Any]

# Both scales keep their order under every common colour blindness.
_DIVERGING = [[0, "#2166ac"], [0.5, "#d9dde3"], [1, "#d95f02"]]
_MARKS = (
    ("NaN", np.isnan, "x", "#e7298a"),
    ("+inf", np.isposinf, "triangle-up", "#e66101"),
    ("-inf", np.isneginf, "triangle-down", "#1f9bd1"),
)
_MOST_CROSSES = 1500
_WIDEST_CELL = 80
_LABELLED_CELL = (26, 16)  # the smallest, in pixels, that holds a number


class Panel(NamedTuple):
    """One heatmap, as arrays over the cells. Panels that are no differences share one colour scale."""

    title: str
    values: Array
    hover: Array
    is_difference: bool = False
    crossed: Mask | None = None
    lit: Mask | None = None


def heatmap(
    panels: Sequence[Panel], cells: Cells, slicing: Slicing, axes: Sequence[str], address: str, size: tuple[int, int]
) -> Figure:
    """`size` is about how many pixels there are to fill. A click reports `address` and the element's index."""
    elements, (high, wide) = cells.elements, cells.elements.shape
    room = size[0] * 0.86 / len(panels) / wide
    cell_width = min(room, _WIDEST_CELL)
    cell_height = min((size[1] - 100) / high, max(cell_width, 90 / high), 40)
    is_labelled = cell_width >= _LABELLED_CELL[0] and cell_height >= _LABELLED_CELL[1]
    is_square = 0.4 < cell_width / cell_height < 3 and not is_labelled
    places = _places(elements, slicing)
    layout: dict[str, Any] = {
        "height": int(cell_height * high) + 100,
        "margin": {"l": 40 + 6 * len(str(max(cells.rows, default=0))), "r": 6, "t": 28, "b": 72, "autoexpand": False},
        "dragmode": False,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "hoverlabel": {"font": {"family": "monospace"}},
        "legend": {"orientation": "h", "x": 0.35, "y": 0, "yanchor": "bottom", "yref": "container", "itemclick": False},
        "annotations": [],
        "shapes": [],
    }
    data = []
    for number, panel in enumerate(panels):
        suffix = str(number + 1) if number else ""
        on = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        refs = {"xref": on["xaxis"], "yref": on["yaxis"]}
        gap = 0.07 if number else 0
        domain = [(number + gap) / len(panels), (number + 1) / len(panels)]
        used = [domain[0], domain[0] + (domain[1] - domain[0]) * cell_width / room]
        layout[f"xaxis{suffix}"], layout[f"yaxis{suffix}"] = _axes(
            cells, slicing, axes, on, used, not number, is_square
        )
        shown = np.where((elements >= 0) & np.isfinite(panel.values), panel.values, np.nan)
        shown = np.clip(shown, -3e38, 3e38).astype(np.float32)
        hover = [f"[{place}] {text}" for place, text in zip(places, panel.hover.ravel().tolist(), strict=True)]
        trace = {
            "type": "heatmap",
            "z": shown,
            "hovertext": np.where(elements >= 0, np.reshape(hover, elements.shape), "").tolist(),
            "hoverinfo": "text",
            "coloraxis": "coloraxis2" if panel.is_difference else "coloraxis",
            "meta": {"tensor": address},
            **dict.fromkeys(("xgap", "ygap"), 1 if min(cell_width, cell_height) >= 7 else 0),
        }
        if is_labelled:
            labels = _labels(panel.values, int(cell_width / 6.5))
            trace |= {"text": np.where(np.isnan(shown), "", labels).tolist(), "texttemplate": "%{text}"}
            trace["textfont"] = {"size": 11}
        data += [trace | on, *(mark | on for mark in _overlays(panel, elements >= 0, min(cell_width, cell_height)))]
        layout["annotations"] += _captions(panel.title, cells, slicing, axes, refs)
        layout["shapes"] += _outline(cells, slicing, refs)
        layout.setdefault(trace["coloraxis"], _colour_axis(panel, shown, domain, layout["height"]))
    named = set[str]()
    for trace in data:
        if "name" in trace:
            trace["showlegend"] = trace["name"] not in named
            named.add(trace["name"])
    return {"data": data, "layout": layout | {"showlegend": bool(named)}}


def _places(elements: Array, slicing: Slicing) -> list[str]:
    if not slicing.shape:
        return [""]
    coordinates = np.unravel_index(np.maximum(elements.ravel(), 0), slicing.shape)
    return [", ".join(map(str, index)) for index in np.transpose(coordinates).tolist()]


def _axes(
    cells: Cells,
    slicing: Slicing,
    names: Sequence[str],
    on: dict[str, str],
    domain: list[float],
    is_first: bool,
    is_square: bool,
) -> tuple[Figure, Figure]:
    def axis(numbers: Sequence[int], shown: int | None, most: int, has_title: bool) -> Figure:
        positions = list(range(0, len(numbers), -(-len(numbers) // most) or 1))
        title = _literal(names[shown]) if shown is not None and has_title else ""
        return {
            "tickvals": positions,
            "ticktext": [str(numbers[position]) for position in positions],
            "showticklabels": shown is not None,
            "title": {"text": title, "standoff": 8, "font": {"size": 12}},
            "tickfont": {"size": 11},
            "tickangle": 0,
            "ticks": "",
            "ticklabelstandoff": 2,
            "ticklabelposition": "outside",
            "ticklen": 0,
            "showgrid": False,
            "zeroline": False,
            "fixedrange": True,
            "constrain": "domain",
            "automargin": False,
        }

    high, wide = cells.elements.shape
    x = axis(cells.columns, slicing.columns, 8 if max(cells.columns, default=0) < 100 else 3, True)
    y = axis(cells.rows, slicing.columns if cells.is_wrapped else slicing.rows, 7, is_first and not cells.is_wrapped)
    x |= {"domain": domain, "anchor": on["yaxis"], "range": [-0.5, wide - 0.5], "constraintoward": "left"}
    y |= {"anchor": on["xaxis"], "range": [high - 0.5, -0.5], "constraintoward": "top"}
    y["showticklabels"] &= is_first
    return x, y | ({"scaleanchor": on["xaxis"]} if is_square else {})


def _colour_axis(panel: Panel, shown: Array, domain: list[float], height: int) -> Figure:
    bar = {"orientation": "h", "x": domain[0], "xanchor": "left", "y": 0, "yref": "container", "yanchor": "bottom"}
    bar |= {"len": min(domain[1] - domain[0], 0.3), "thickness": 8, "tickfont": {"size": 10}, "nticks": 5}
    bar |= {"xpad": 4, "ypad": 0, "tickangle": 0, "exponentformat": "e", "outlinewidth": 0}
    if not panel.is_difference:
        return {"colorscale": "Viridis", "colorbar": bar}
    reach = float(np.abs(np.nan_to_num(shown)).max(initial=0)) or 1
    return {"colorscale": _DIVERGING, "cmin": -reach, "cmax": reach, "colorbar": bar}


def _overlays(panel: Panel, is_element: Mask, cell_size: float) -> list[Figure]:
    def markers(mask: Mask, name: str, symbol: str, colour: str, share: float = 0.6) -> list[Figure]:
        rows, columns = (axis.astype(np.int16) for axis in np.nonzero(mask & is_element))
        marker = {"symbol": symbol, "color": colour, "size": min(max(cell_size * share, 5), 14)}
        marker["line"] = {"color": colour, "width": 1.5 if symbol.endswith("open") else 0}
        trace = {"type": "scatter", "mode": "markers", "x": columns, "y": rows, "hoverinfo": "skip"}
        return [trace | {"name": name, "marker": marker}] if len(rows) else []

    overlays = [
        mark for name, test, symbol, colour in _MARKS for mark in markers(test(panel.values), name, symbol, colour)
    ]
    if panel.crossed is not None and np.count_nonzero(panel.crossed) <= _MOST_CROSSES:
        overlays += markers(panel.crossed, "out of tolerance", "square-open", "#d7191c", 0.9) if cell_size < 20 else []
    if panel.lit is not None:
        veil = np.where(panel.lit | ~is_element, np.nan, 0).astype(np.float32)
        colours = [[0, "#8a8f98"], [1, "#8a8f98"]]
        trace = {"type": "heatmap", "z": veil, "colorscale": colours, "opacity": 0.62, "showscale": False}
        overlays.append(trace | {"hoverinfo": "skip"})
    return overlays


def _captions(title: str, cells: Cells, slicing: Slicing, axes: Sequence[str], refs: dict[str, str]) -> list[Figure]:
    plain = {"showarrow": False, "yanchor": "bottom", "borderpad": 0}
    heading = {
        "text": f"<b>{_literal(title)}</b>",
        "x": 0,
        "y": 1,
        "xanchor": "left",
        "yshift": 5,
        "font": {"size": 13},
    }
    captions = [plain | heading | {key: f"{axis} domain" for key, axis in refs.items()}]
    if slicing.facets is not None:
        name = f"{_literal(axes[slicing.facets])} = " if len(cells.captions) <= 6 else ""
        for row, column, index in cells.captions:
            captions.append(
                plain | refs | {"text": f"{name}{index}", "x": column, "y": row - 0.5, "font": {"size": 10}}
            )
    return captions


def _outline(cells: Cells, slicing: Slicing, refs: dict[str, str]) -> list[Figure]:
    if slicing.focus is None:
        return []
    flat = sum(index * slicing.stride(axis) for axis, index in enumerate(slicing.focus))
    return [
        refs | {"type": "rect", "x0": c - 0.5, "x1": c + 0.5, "y0": r - 0.5, "y1": r + 0.5, "line": line}
        for r, c in np.argwhere(cells.elements == flat).tolist()
        for line in ({"color": "white", "width": 4}, {"color": "#9b4de0", "width": 2})
    ]


def _labels(values: Array, room: int) -> Array:
    """The most digits that fit."""

    def label(value: float) -> str:
        whole = [str(int(value))] if np.isfinite(value) and value == int(value) else []
        texts = (*whole, *(f"{value:.{digits}g}" for digits in (4, 3, 2, 1)))
        return next((text for text in texts if len(text) <= room), "")

    return np.reshape([label(value) for value in values.ravel().tolist()], values.shape)


def _literal(text: str) -> str:
    """plotly does not decode &quot;, and a quote means nothing to it outside a tag."""
    return escape(text, quote=False)
