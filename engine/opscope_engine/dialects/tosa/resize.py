"""RESIZE."""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from typing import ClassVar, NamedTuple

import numpy as np

from opscope_engine.dialects.tosa.base import BLOCK_SCALED, FP8, tosa
from opscope_engine.dialects.tosa.blocks import MovesValues
from opscope_engine.dialects.tosa.compliance import Compliance, RelativeInfo
from opscope_engine.dialects.tosa.fitting_lists import as_values_of, fitting_resize
from opscope_engine.dialects.tosa.operator import LevelLimit
from opscope_engine.ir.dtypes import FLOAT64, Array
from opscope_engine.ir.edits import SetAttribute, SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted, crossed
from opscope_engine.opdef.operator import Random
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import differing
from opscope_engine.opdef.rules.values import within
from opscope_engine.opdef.rules.windows import limits_picture
from opscope_engine.opdef.signature import Attribute, Operand, Parameter, Result, Row, Scales, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.resize import Sampling, linear, nearest, neighbours

_LARGEST_SIDE = 16383
_LARGEST_NUMERATOR = 2048


class _Axis(NamedTuple):
    """Positions along it count in steps of 1 / `n` of an input pixel, and output pixels are `d` steps apart."""

    name: str
    letter: str
    size: int
    n: int
    d: int
    offset: int
    border: int

    @property
    def span(self) -> int:
        return (self.size - 1) * self.n - self.offset + self.border

    @property
    def pixels(self) -> int:
        return self.span // self.d + 1

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.size, self.pixels, Fraction(self.d, self.n), Fraction(self.offset, self.n))

    @property
    def formula(self) -> str:
        letter = self.letter
        return f"((I{self.name} - 1) * scale_{letter}_n - offset_{letter} + border_{letter}) / scale_{letter}_d"

    @property
    def formula_here(self) -> str:
        return f"(({self.size} - 1) * {self.n} - {self.offset} + {self.border}) / {self.d}"


@tosa.operator("RESIZE", "Resamples an NHWC image by a ratio, from the nearest pixel or from the four around.")
class Resize(MovesValues):
    input = Operand("N IH IW C", "in")
    scale = Parameter("4", "SHAPE", attribute_until="0.80", absent=())
    offset = Parameter("2", "SHAPE", attribute_until="0.80", absent=())
    border = Parameter("2", "SHAPE", attribute_until="0.80", absent=())
    output = Result("N OH OW C", "out")
    input_scale = Scales("input", since="1.1")
    output_scale = Scales("output", since="1.1")
    mode = Attribute(str, choices="NEAREST BILINEAR", type="mode")
    types = TypeTable(
        "in out mode",
        "INT8 INT8 NEAREST",
        "INT8 INT32 BILINEAR",
        "INT16 INT16 NEAREST",
        "INT16 INT48 BILINEAR",
        "FP32 FP32 NEAREST|BILINEAR",
        Row("FP16 FP16 NEAREST|BILINEAR", since="0.60"),
        Row("BF16 BF16 NEAREST|BILINEAR", since="0.60"),
        *(Row(f"{name} {name} NEAREST|BILINEAR", since="1.1") for name in FP8.split("|")),
        *(Row(f"{name} {name} NEAREST", since="1.1") for name in BLOCK_SCALED.split("|")),
    )
    moved = ("input",)
    rule_names: ClassVar = {"mode": "WrongOutputType", "N": "BatchMismatch", "C": "ChannelMismatch"}
    int16_is_extension = True

    @property
    def has_parameters(self) -> bool:
        return (self.scale.size, self.offset.size, self.border.size) == (4, 2, 2)

    @property
    def image_axes(self) -> list[_Axis]:
        scale, sizes = self.scale.ints(), self.input.shape[1:3]
        columns = zip("HW", "yx", sizes, scale[0::2], scale[1::2], self.offset.ints(), self.border.ints(), strict=True)
        return [_Axis(*column) for column in columns]

    def suggest(self, argument: Argument, random: Random) -> Array | None:
        sizes = fitting_resize(self.input, self.output).get(argument.slot)
        return None if sizes is None else as_values_of(argument, sizes)

    def float_compliance(self) -> Compliance:
        if self.output_scale is not None:
            return Compliance("EXACT")
        image = np.abs(self.input.tape.evaluate(self.input))
        largest = float(image.max(initial=0, where=np.isfinite(image)))
        return Compliance("RELATIVE", relative_info=RelativeInfo(largest, 0.006, 20 if self.since("1.0") else 0))

    def level_limits(self) -> Iterator[LevelLimit]:
        if self.scale.is_known and self.scale.size == 4:
            fractions = self.scale.tape.evaluate(self.scale).reshape(2, 2)
            largest = max((int(n) // int(d) for n, d in fractions if d > 0), default=0)
            yield LevelLimit("the scale", largest, 256 if self.since("0.80") else 64)
        yield from super().level_limits()

    def findings(self) -> Iterator[Finding]:
        if not self.has_parameters:
            yield from () if self.since("1.0") else self._length_findings()
        elif min(scale := self.scale.ints()) < 1:
            yield from within("scale", scale, 1, rule="ScaleSmallerEqualZero")
        else:
            y, x = scale[0::2]
            for rule, needs, name, label, limits in (
                ("ScaleNLargerMax", "scale_n <= 2048", "scale", "at most", (_LARGEST_NUMERATOR, None) * 2),
                ("ScaleDLargerMax", "scale_d < 16 * scale_n", "scale", "at most", (None, 16 * y - 1, None, 16 * x - 1)),
                ("OffsetSmallerMin", "offset >= -scale_n", "offset", "at least", (-y, -x)),
                ("OffsetLargerEqualMax", "offset < 16 * scale_n", "offset", "at most", (16 * y - 1, 16 * x - 1)),
                ("BorderSmallerMin", "border >= -16 * scale_n", "border", "at least", (-16 * y, -16 * x)),
                ("BorderLargerEqualMax", "border < scale_n", "border", "at most", (y - 1, x - 1)),
            ):
                yield from _limit_findings(rule, needs, name, self.bound[name].ints(), label, limits)

    def shape_findings(self) -> Iterator[Finding]:
        for port in (self.input, self.output):
            if wrong := tuple(axis for axis in (1, 2) if port.shape[axis] > _LARGEST_SIDE):
                yield Finding(
                    "MaxDimExceeded",
                    f"{called(port)} is {crossed(port.shape[1:3])} but no side may reach {_LARGEST_SIDE + 1}",
                    needs=f"max(IH, IW, OH, OW) <= {_LARGEST_SIDE}",
                    here=f"shape({port.slot}) = {bracketed(port.shape)}",
                    tensors=(port.name,),
                    picture=LineupPicture((LineupRow(called(port), port.shape, wrong, self.axes(port)),)),
                )
                break
        if self.has_parameters and min(self.scale.ints()) >= 1:
            yield from self._size_findings(self.image_axes)

    def move(self, t: Tape) -> Value:
        x, dtype = self.input, self.output.dtype
        vertical, horizontal = self.image_axes
        rows, columns = vertical.sampling, horizontal.sampling
        if self.mode == "NEAREST":
            picked = nearest(nearest(x, 1, rows), 2, columns)
            return picked if dtype.is_float else picked.cast(dtype)
        if not dtype.is_float:
            return linear(linear(x.cast(dtype), 1, rows, vertical.n), 2, columns, horizontal.n)
        if t.precise:  # a value right on its bound is decided by the reference's last bit
            return self.weigh_corners(x)
        return linear(linear(x.cast(FLOAT64), 1, rows), 2, columns).cast(dtype)

    def weigh_corners(self, x: Value) -> Value:
        """Bilinear interpolation in the specification's own order, rounding each step to the type of x."""
        rows, columns = (axis.sampling for axis in self.image_axes)
        lines = neighbours(x, 1, rows)
        return reduce(p.add, [pixel * wy * wx for line, wy in lines for pixel, wx in neighbours(line, 2, columns)])

    def _length_findings(self) -> Iterator[Finding]:
        for given, length in ((self.scale, 4), (self.offset, 2), (self.border, 2)):
            if given.size != length:
                yield Finding(
                    "WrongAttribute",
                    f"{given.slot} has {counted(given.size, 'value')} but needs {length}",
                    needs=f"length({given.slot}) = {length}",
                    here=f"{given.slot} = {bracketed(given.ints())}",
                    attributes=(given.slot,),
                )

    def _size_findings(self, axes: list[_Axis]) -> Iterator[Finding]:
        declared = self.output.shape
        shape = (declared[0], *(axis.pixels for axis in axes), declared[3])
        quotients = (f"{axis.span / axis.d + 1:g}" if axis.span % axis.d else axis.pixels for axis in axes)
        uneven = [axis for axis in axes if axis.span % axis.d]
        rows = (
            LineupRow(called(self.input), self.input.shape, axes=self.axes(self.input)),
            LineupRow("computed", (shape[0], *quotients, shape[3]), tuple(1 + axes.index(axis) for axis in uneven)),
            LineupRow(f"declared ({self.output.name})", declared, differing(declared, shape)),
        )
        if uneven:
            axis = uneven[0]
            yield Finding(
                "ResizeOutputShapeNonInteger",
                f"the image spans {axis.span} steps along {axis.name}, "
                f"which is no multiple of scale_{axis.letter}_d = {axis.d}",
                needs="\n".join(f"{axis.formula} is a whole number" for axis in uneven),
                here="\n".join(f"{axis.formula_here} = {axis.span / axis.d:g}" for axis in uneven),
                attributes=("scale", "offset", "border"),
                picture=LineupPicture(rows),
            )
        elif wrong := [axis for axis, size in zip(axes, declared[1:3], strict=True) if size != axis.pixels]:
            yield Finding(
                "ResizeOutputShapeMismatch",
                f"the output is declared {crossed(declared[1:3])} but resizing gives {crossed(shape[1:3])}",
                needs="\n".join(f"O{axis.name} = {axis.formula} + 1" for axis in wrong),
                here="\n".join(f"O{axis.name} = {axis.formula_here} + 1 = {axis.pixels}" for axis in wrong),
                tensors=(self.output.name,),
                fix=(SetShape.here(self.output.name, shape),) if min(shape) > 0 else (),
                picture=LineupPicture(rows),
            )


def _limit_findings(
    rule: str, needs: str, name: str, values: tuple[int, ...], label: str, limits: tuple[int | None, ...]
) -> Iterator[Finding]:
    """A limit of None does not apply."""
    clip, sign = (min, ">") if label == "at most" else (max, "<")
    clipped = tuple(value if limit is None else clip(value, limit) for value, limit in zip(values, limits, strict=True))
    if wrong := differing(values, clipped):
        yield Finding(
            rule,
            f"{name} is {bracketed(values)} but its {values[wrong[0]]} must be {label} {clipped[wrong[0]]}",
            needs=f"{needs}, along y and along x",
            here=", ".join(f"{name}[{at}] = {values[at]} {sign} {clipped[at]}" for at in wrong),
            attributes=(name,),
            fix=(SetAttribute.here(name, clipped),),
            picture=limits_picture(
                name, values, clipped, label, ["any" if limit is None else limit for limit in limits]
            ),
        )
