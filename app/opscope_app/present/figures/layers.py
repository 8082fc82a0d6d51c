"""A network's layers as a backend computed them: each one's own error, and the error that has built up."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import htpy as h

from opscope_app.present.figures.links import link_attributes
from opscope_app.present.figures.verdict import chip
from opscope_engine import Assessment
from opscope_engine.ir.wording import counted
from opscope_engine.judge.layers import Layer
from opscope_engine.judge.report import Verdict

# Puts the graph's names in place of the addresses in a text.
Naming = Callable[[str], str]

_MOST_ROWS = 8
_MOST_TICKS = 6
_MOST_NAMED = 12
_LOWEST_POWER, _HIGHEST_POWER = -12, 3


class Tone(NamedTuple):
    """A colour of the style sheet's, and how strongly it fills a box, in percent."""

    colour: str
    strength: int


class _Scale(NamedTuple):
    """A logarithmic axis between two powers of ten."""

    low: int
    high: int

    @staticmethod
    def of(layers: Sequence[Layer]) -> "_Scale":
        errors = [e.relative for layer in layers for e in (layer.own, layer.total) if 0 < e.relative < math.inf]
        high = min(max(math.ceil(math.log10(max(errors, default=1))), _LOWEST_POWER + 3), _HIGHEST_POWER)
        low = math.floor(math.log10(min(errors, default=1)) - 0.3)
        return _Scale(max(min(low, high - 3), _LOWEST_POWER), high)

    def share(self, error: float) -> float:
        if error == 0:
            return 0
        power = math.log10(error) if error < math.inf else self.high
        return min(max((power - self.low) / (self.high - self.low), 0.02), 1)


def layer_tones(assessment: Assessment) -> dict[str, Tone]:
    """By address. What passes after a wrong layer is tinted as strongly as its accumulated error is large."""
    scale = _Scale.of(assessment.layers)
    tones = {address: Tone("bad", 45) for address, verdict in assessment.verdicts.items() if verdict is Verdict.FAIL}
    is_after_a_fault = False
    for layer in assessment.layers:
        if layer.verdict is Verdict.FAIL:
            is_after_a_fault = True
        elif layer.verdict is Verdict.UNCHECKED:
            tones[layer.tensor] = Tone("idle", 30)
        elif is_after_a_fault and layer.total.relative > layer.own.relative:
            tones[layer.tensor] = Tone("doubt", round(8 + 32 * scale.share(layer.total.relative)))
        else:
            tones[layer.tensor] = Tone("good", 20)
    return tones


def tones_legend() -> h.Element:
    keys = {"bad": "goes wrong", "doubt": "inherits an error", "good": "right"}
    return h.p(".legend.muted")[[h.span[h.i(style=f"background: var(--{tone})"), text] for tone, text in keys.items()]]


def layers_plot(assessment: Assessment, named: Naming) -> h.Element:
    layers, scale = assessment.layers, _Scale.of(assessment.layers)
    powers = range(scale.high, scale.low - 1, -math.ceil((scale.high - scale.low) / _MOST_TICKS))
    ticks = [h.div(".tick", style=f"bottom: {_height(scale, 10.0**power)}")[_power(power)] for power in powers]
    columns = [
        h.div(_opening(layer), class_=["column", layer.verdict], title=_describe(layer, named))[
            h.span(".total", style=f"height: {_height(scale, layer.total.relative)}"),
            h.span(".own", style=f"height: {_height(scale, layer.own.relative)}"),
        ]
        for layer in layers
    ]
    keys = {"own fail": "own error, out of tolerance", "own": "own error, within it", "total": "accumulated error"}
    return h.figure(".layers")[
        h.figcaption[
            h.b["The largest error of each layer"], ", as a share of its largest value. Click one to open it."
        ],
        h.div(".plot")[ticks, h.div(".columns")[columns]],
        _names(layers, named),
        h.p(".legend.muted")[[h.span[h.i(class_=style), text] for style, text in keys.items()]],
    ]


def layers_table(assessment: Assessment, named: Naming) -> h.Element:
    """The layers that do not pass, or else those with the largest errors of their own."""
    numbered = list(enumerate(assessment.layers, 1))
    doubtful = [(number, layer) for number, layer in numbered if layer.verdict is not Verdict.PASS]
    doubtful.sort(key=lambda row: row[1].verdict is not Verdict.FAIL)
    rows = (doubtful or sorted(numbered, key=lambda row: -row[1].own.relative))[:_MOST_ROWS]
    heading = ("Layer", "Tensor", "From", "", "Wrong values", "Own error", "Accumulated")
    rest = []
    if len(doubtful) > len(rows):
        rest.append(f"{len(doubtful) - len(rows):,} more do not pass.")
    rest.append(f"{len(numbered) - len(doubtful):,} of {counted(len(numbered), 'layer')} pass on their own operands.")
    return h.div[
        h.table(".rows.layer-rows")[h.tr[[h.th[title] for title in heading]], [_row(*row, named) for row in rows]],
        h.p(".muted")[" ".join(rest)],
    ]


def layer_heading(whole: Assessment, layer: Layer, own: Assessment, named: Naming) -> h.Element:
    """`own` has the layer's diagnosis, which the banner gives already if no other layer is wrong."""
    number, count = whole.layers.index(layer) + 1, len(whole.layers)
    cause = own.diagnoses[0].message if own.diagnoses else ""
    if not cause and own.is_diagnosed:
        cause = "No known cause."
    if count == 1:
        return h.p[named(own.where) or f"{named(layer.tensor)} comes from {_source(layer)}."]
    return h.p[
        chip(layer.verdict),
        h.span(".link", link_attributes(view="layers"))[f" Layer {number} of {count}"],
        f": {_source(layer)}, on your backend's operands. ",
        h.b[named(cause)] if len(whole.wrong_layers) > 1 else None,
    ]


def _names(layers: Sequence[Layer], named: Naming) -> h.Element:
    if len(layers) <= _MOST_NAMED:
        return h.p(".names.muted")[[h.span[named(layer.tensor)] for layer in layers]]
    return h.p(".ends.muted")[h.span[named(layers[0].tensor)], "graph order \u2192", h.span[named(layers[-1].tensor)]]


def _row(number: int, layer: Layer, named: Naming) -> h.Element:
    comparison = layer.comparison
    return h.tr(_opening(layer))[
        h.td[number],
        h.td[h.code(".link")[named(layer.tensor)]],
        h.td[_source(layer)],
        h.td[chip(layer.verdict)],
        h.td[f"{comparison.mismatched:,} of {comparison.total:,}"],
        [h.td[f"{error.absolute:.3g} ({_percent(error.relative)})"] for error in (layer.own, layer.total)],
    ]


def _opening(layer: Layer) -> dict[str, str]:
    return link_attributes(view="compare", tensor=layer.tensor)


def _describe(layer: Layer, named: Naming) -> str:
    errors = f"own error {layer.own.absolute:.3g}, accumulated {layer.total.absolute:.3g}"
    return f"{named(layer.tensor)}, from {_source(layer)}: {layer.verdict}\n{errors}"


def _source(layer: Layer) -> str:
    return layer.op if len(layer.stretch) < 2 else f"{len(layer.stretch)} operators up to {layer.op}"


def _height(scale: _Scale, error: float) -> str:
    return f"{scale.share(error):.1%}"


def _power(power: int) -> str:
    return f"{10.0 ** (power + 2):g}%" if power >= -4 else f"1e{power}"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%" if share >= 1e-4 or not share else f"{share:.0e}"
