"""The selection and a backend's verdicts as styles over a drawing, so that the drawing itself need not change."""

from collections.abc import Mapping

from opscope_app.present.figures.graph_boxes import tensor_ids
from opscope_app.present.figures.layers import Tone, layer_tones
from opscope_app.present.inspection import Inspection, Scope
from opscope_engine import Assessment


def node_tones(inspection: Inspection, scope: Scope, assessment: Assessment) -> dict[str, Tone]:
    """By id. An operator shares its result's tone, unless that ends a stretch in which others may be at fault."""
    tones, ids = layer_tones(assessment), tensor_ids(inspection, scope)
    alone = {layer.tensor for layer in assessment.layers if len(layer.stretch) == 1}
    operators = {
        f"o{position}": tones[address]
        for position, node in enumerate(inspection.block(scope).nodes)
        for name in node.outputs
        if (address := scope.prefix + name) in alone
    }
    return operators | {ids[address]: tone for address, tone in tones.items() if address in ids}


def mark_styles(tones: Mapping[str, Tone], selected: str | None = None, within: str = "") -> str:
    """CSS for the drawing in the element that the selector `within` names. A search's current match keeps its look."""
    styles = []
    for id, (colour, strength) in tones.items():
        fill = f"color-mix(in srgb, var(--{colour}) {strength}%, transparent)"
        styles.append((id, f"stroke: var(--{colour}) !important; fill: {fill} !important"))
        if colour == "bad":
            styles.append((id, "stroke-width: 2.5"))
    if selected:
        styles.append((selected, "stroke: var(--chosen) !important; stroke-width: 3"))
    return "".join(f'{within} [data-node="{id}"]:not(.current) > rect {{ {style} }}' for id, style in styles)
