"""What convolutions and pools share: a window that steps over an image in either layout."""

from collections.abc import Iterator
from dataclasses import replace

from opscope_engine.dialects.webnn.base import Ints, WebnnOperator
from opscope_engine.ir.findings import Finding, Picture
from opscope_engine.ir.window import Window, WindowAxis, window_of
from opscope_engine.opdef.ports import Port
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.signature import Attribute, Meaning, Operand, Result

_AXIS_NAMES = {
    "input": {"n": "N", "c": "IC", "h": "IH", "w": "IW"},
    "output": {"n": "N", "c": "OC", "h": "OH", "w": "OW"},
}


class Windowed(WebnnOperator):
    input = Operand(rank=4)
    output = Result(rank=4)
    padding = Attribute(Ints, (0, 0, 0, 0), parts="top bottom left right", means=Meaning.PADDING)
    strides = Attribute(Ints, (1, 1), parts="height width")
    dilations = Attribute(Ints, (1, 1), parts="height width")
    autoPad = Attribute(str, "explicit", choices="explicit same-upper same-lower", until="2024")

    @property
    def image_layout(self) -> str:
        raise NotImplementedError

    @property
    def kernel(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def image(self) -> dict[str, int]:
        """The input's sizes, by the letters of the layout."""
        return dict(zip(self.image_layout, self.input.shape, strict=True))

    @property
    def window(self) -> Window:
        window = window_of((self.image["h"], self.image["w"]), self.kernel, self.strides, self.dilations, self.padding)
        if self.autoPad == "explicit" or not all(axis.can_step for axis in window):
            return window
        same = tuple(map(self.padded_to_same, window))
        return same if self.autoPad == "same-upper" else tuple(replace(a, before=a.after, after=a.before) for a in same)

    def padded_to_same(self, axis: WindowAxis) -> WindowAxis:
        return axis.padded_to_same()

    def axes(self, port: Port) -> tuple[str, ...]:
        if port.slot in _AXIS_NAMES:
            return tuple(_AXIS_NAMES[port.slot][letter] for letter in self.image_layout)
        return super().axes(port)

    def step_findings(self, picture: Picture | None) -> Iterator[Finding]:
        yield from within("padding", self.padding, 0, rule="PadSmallerZero", picture=picture)
        yield from within("strides", self.strides, 1, rule="StrideSmallerOne", picture=picture)
        yield from within("dilations", self.dilations, 1, rule="DilationSmallerOne", picture=picture)
