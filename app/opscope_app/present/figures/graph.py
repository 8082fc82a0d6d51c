"""A block's graph as SVG: tensors and operators as boxes, with constants' producers and scalar operands folded away."""

from dataclasses import dataclass, field
from functools import partial

import htpy as h

from opscope_app.present.figures.graph_layout import Layout, Point, Size, lay_out
from opscope_app.present.figures.links import link_attributes
from opscope_app.present.inspection import Inspection, OperatorView, Scope, TensorView

_CHARACTER_WIDTH, _LINE_HEIGHT, _PADDING = 7.25, 15, 8
_LONGEST_LINE, _MOST_SETTINGS = 28, 7
_SMALL_GRAPH = 60


@dataclass
class _Box:
    id: str
    style: str
    lines: list[str]
    link: dict[str, str]
    line_links: dict[int, dict[str, str]] = field(default_factory=dict)

    @property
    def size(self) -> Size:
        longest = min(max(map(len, self.lines)), _LONGEST_LINE)
        return longest * _CHARACTER_WIDTH + 2 * _PADDING + 4, len(self.lines) * _LINE_HEIGHT + 1.5 * _PADDING


def tensor_ids(inspection: Inspection, scope: Scope) -> dict[str, str]:
    """Names from a file never become ids."""
    return {address: f"t{number}" for number, address in enumerate(inspection.tensors(scope))}


def graph_svg(inspection: Inspection, scope: Scope, panel: tuple[int, int] = (430, 430)) -> h.Element:
    """A small graph runs in whichever direction lets it be drawn larger in a `panel` of so many pixels."""
    boxes, edges = _parts(inspection, scope)
    sizes, is_large = {box.id: box.size for box in boxes}, len(boxes) > _SMALL_GRAPH
    layouts = [lay_out(sizes, edges, is_horizontal=False, is_quick=is_large)]
    if not is_large:
        layouts.append(lay_out(sizes, edges, is_horizontal=True, is_quick=False))
    layout = min(layouts, key=partial(_shrinkage, panel))
    left, top, width, height = layout.bounds
    arrow = h.Element("marker")(
        id="arrow", viewBox="0 0 8 8", refX="7", refY="4", markerWidth="7", markerHeight="7", orient="auto"
    )[h.Element("path")(d="M0 0L8 4L0 8z")]
    lines = (" ".join(f"{x:.0f},{y:.0f}" for x, y in edge) for edge in layout.edges)
    frame = f"{left:.0f} {top:.0f} {width:.0f} {height:.0f}"
    return h.svg(".graph", viewBox=frame, style=f"--width: {width:.0f}px", aria_label="The graph")[
        arrow,
        [h.Element("polyline")(points=points) for points in lines],
        [_box_svg(box, centre) for box, centre in zip(boxes, layout.centres, strict=True)],
    ]


def _parts(inspection: Inspection, scope: Scope) -> tuple[list[_Box], list[tuple[str, str]]]:
    report, block, ids = inspection.report, inspection.block(scope), tensor_ids(inspection, scope)
    findings = [f for f in report.findings if (f.site.block if f.site else inspection.entry.block) == scope.block]
    faulty_positions = {finding.site.position for finding in findings if finding.site}
    at_fault = {scope.prefix + name for finding in findings for name in finding.tensors}
    at_fault |= {name for name, comparison in report.comparisons.items() if not comparison.passed}
    boxes, edges, folded = [], [], set()
    for position, node in enumerate(block.nodes):
        view, is_faulty = inspection.operator(scope, position), position in faulty_positions
        if not node.operands and len(node.outputs) == 1 and not view.settings and view.summary and not is_faulty:
            continue
        boxes.append(box := _operator_box(inspection, scope, view, is_faulty))
        scalars = {setting.tensor for setting in view.settings}
        folded |= {ids[scope.prefix + name] for name in scalars if name}
        edges += [(ids[scope.prefix + name], box.id) for name in dict.fromkeys(node.operands) if name not in scalars]
        edges += [(box.id, ids[address]) for name in node.outputs if (address := scope.prefix + name) in ids]
    folded -= {end for edge in edges for end in edge}
    tensors = [
        _tensor_box(ids[address], view, address in at_fault)
        for address, view in inspection.tensors(scope).items()
        if ids[address] not in folded and not (view.tensor.is_omitted and address not in at_fault)
    ]
    drawn = {box.id for box in (*tensors, *boxes)}
    return [*tensors, *boxes], [edge for edge in edges if drawn.issuperset(edge)]


def _operator_box(inspection: Inspection, scope: Scope, view: OperatorView, is_faulty: bool) -> _Box:
    settings = [
        f"{name} = {text.replace(', ', ',')}" for name, text, _ in view.settings if text not in view.node.subgraphs
    ]
    if len(settings) > _MOST_SETTINGS:
        settings[_MOST_SETTINGS - 1 :] = [f"and {len(settings) - _MOST_SETTINGS + 1} more"]
    style = "operator faulty" if is_faulty else "operator"
    if not view.summary:
        style += " unknown"
    box = _Box(f"o{view.site.position}", style, [view.node.op, *settings], link_attributes(op=view.site.position))
    for name in view.node.subgraphs:
        if called := inspection.first_run(name, scope.prefix):
            box.line_links[len(box.lines)] = link_attributes(block=str(called))
            box.lines.append(f"open {name} \u2192")
    return box


def _tensor_box(id: str, view: TensorView, is_faulty: bool) -> _Box:
    name = view.tensor.label or view.tensor.name
    role = view.slots[0] if len(view.slots) == 1 and view.slots[0].rstrip("12") not in (name, "input") else ""
    about = ", ".join(filter(None, (view.kind if view.kind != "intermediate" else "", role)))
    lines = [name, *filter(None, (view.type_text.replace(", ", ","), *view.quantization_text.split(", "), about))]
    style = f"tensor {view.kind} faulty" if is_faulty else f"tensor {view.kind}"
    return _Box(id, style, lines, link_attributes(tensor=view.address))


def _shrinkage(panel: tuple[int, int], layout: Layout) -> float:
    _, _, width, height = layout.bounds
    return max(width / panel[0], height / panel[1], 1)


def _box_svg(box: _Box, centre: Point) -> h.Element:
    width, height = box.size
    place = f"translate({centre[0] - width / 2:.0f} {centre[1] - height / 2:.0f})"
    is_cut = any(len(line) > _LONGEST_LINE for line in box.lines)
    return h.Element("g")(box.link, class_=box.style, data_node=box.id, transform=place)[
        is_cut and h.title["\n".join(box.lines)],
        h.Element("rect")(width=f"{width:.0f}", height=f"{height:.0f}", rx="9" if "operator" in box.style else "3"),
        [
            h.Element("text")(box.line_links.get(number, {}), x=_PADDING + 2, y=(number + 1) * _LINE_HEIGHT + 2)[
                line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}\u2026"
            ]
            for number, line in enumerate(box.lines)
        ],
    ]
