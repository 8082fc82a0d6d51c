"""Rules on sliding windows."""

from collections.abc import Iterator, Sequence

from opscope_engine.ir.edits import SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow, WindowPicture
from opscope_engine.ir.window import Window, WindowAxis
from opscope_engine.ir.wording import counted, crossed
from opscope_engine.opdef.ports import Argument, Output
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import differing

_SIDES = {"D": ("front", "back", "d"), "H": ("top", "bottom", "y"), "W": ("left", "right", "x")}


def window_picture(window: Window, output: Output, first_axis: int = 1) -> WindowPicture:
    """`first_axis` is where the output's spatial axes start."""
    is_known = output.sizes is not None and len(output.sizes) == len(window) + 2
    declared = (output.sizes or ())[first_axis : first_axis + len(window)] if is_known else (None,) * len(window)
    return WindowPicture(window, declared)


def steps_evenly(
    picture: WindowPicture, *, rule: str, blames: tuple[str, ...], dilates: bool = True
) -> Iterator[Finding]:
    """The last position of the kernel ends exactly where the padded input does."""
    if uneven := [axis for axis in picture.axes if axis.can_step and axis.travel % axis.stride]:
        axis = uneven[0]
        yield Finding(
            rule,
            f"the kernel travels {counted(axis.travel, 'cell')} along {axis.name}, "
            f"which is no multiple of the stride {axis.stride}",
            needs="\n".join(
                f"({_travel(axis, dilates)}) is a multiple of stride_{_SIDES[axis.name][2]}" for axis in uneven
            ),
            here="\n".join(f"({_travel_here(a, dilates)}) / {a.stride} = {a.travel / a.stride:g}" for a in uneven),
            attributes=blames,
            picture=picture,
        )


def fits_input(picture: WindowPicture, *, rule: str) -> Iterator[Finding]:
    for axis in [axis for axis in picture.axes if axis.can_step and axis.travel < 0][:1]:
        yield Finding(
            rule,
            f"the kernel spans {axis.extent} cells along {axis.name} "
            f"but the padded input has {axis.travel + axis.extent}",
            needs=f"{_travel(axis)} >= 0",
            here=f"{_travel_here(axis)} = {axis.travel}",
            picture=picture,
        )


def fills_output(
    picture: WindowPicture, output: Output, *, rule: str, noun: str, first_axis: int = 1, dilates: bool = True
) -> Iterator[Finding]:
    """The output has one element for each position of the kernel."""
    if output.sizes is None or not all(axis.can_step for axis in picture.axes):
        return
    computed = tuple(axis.positions for axis in picture.axes)
    if wrong := [a for a, size in zip(picture.axes, picture.declared, strict=True) if size not in (None, a.positions)]:
        sizes = (*output.sizes[:first_axis], *computed, *output.sizes[first_axis + len(computed) :])
        can_fix = min(computed) > 0
        yield Finding(
            rule,
            f"the output is declared {crossed(picture.declared)} but the {noun} gives {crossed(computed)}",
            needs="\n".join(f"O{a.name} = ({_travel(a, dilates)}) / stride_{_SIDES[a.name][2]} + 1" for a in wrong),
            here="\n".join(f"O{a.name} = ({_travel_here(a, dilates)}) / {a.stride} + 1 = {a.positions}" for a in wrong),
            tensors=(output.name,),
            fix=(SetShape.here(output.name, sizes),) if can_fix else (),
            picture=picture,
        )


def fills_transposed(window: Window, image: Argument, output: Output, *, rule: str) -> Iterator[Finding]:
    """A channels-last output spans the kernels that the input's pixels spread, less what the window crops."""
    if not all(axis.can_step for axis in window):
        return
    computed = tuple((axis.size - 1) * axis.stride + axis.extent - axis.before - axis.after for axis in window)
    declared, shape = output.shape[1:-1], (output.shape[0], *computed, output.shape[-1])
    if wrong := [(a, size) for a, size, given in zip(window, computed, declared, strict=True) if size != given]:
        needs = "O{0} = (I{0} - 1) * stride_{3} + out_pad_{1} + out_pad_{2} + K{0}"
        rows = (
            LineupRow(called(image), image.shape),
            LineupRow("computed", shape),
            LineupRow(f"declared ({output.name})", output.shape, differing(output.shape, shape)),
        )
        yield Finding(
            rule,
            f"the output is declared {crossed(declared)} but the transposed convolution gives {crossed(computed)}",
            needs="\n".join(needs.format(a.name, *_SIDES[a.name]) for a, _ in wrong),
            here="\n".join(
                f"O{a.name} = ({a.size} - 1) * {a.stride} + {-a.before} + {-a.after} + {a.extent} = {size}"
                for a, size in wrong
            ),
            tensors=(output.name,),
            fix=(SetShape.here(output.name, shape),) if min(computed) > 0 else (),
            picture=LineupPicture(rows),
        )


def limits_picture(
    name: str, values: Sequence[int], held: Sequence[int], label: str, limits: Sequence[object]
) -> LineupPicture:
    """A list against a limit for each of its values. `held` is the list brought within the limits."""
    return LineupPicture((LineupRow(name, tuple(values), differing(values, held)), LineupRow(label, tuple(limits))))


def _travel(axis: WindowAxis, dilates: bool = True) -> str:
    before, after, letter = _SIDES[axis.name]
    if not dilates:
        return f"I{axis.name} + pad_{before} + pad_{after} - kernel_{letter}"
    return f"I{axis.name} - 1 + pad_{before} + pad_{after} - (K{axis.name} - 1) * dilation_{letter}"


def _travel_here(axis: WindowAxis, dilates: bool = True) -> str:
    if not dilates:
        return f"{axis.size} + {axis.before} + {axis.after} - {axis.kernel}"
    return f"{axis.size} - 1 + {axis.before} + {axis.after} - ({axis.kernel} - 1) * {axis.dilation}"
