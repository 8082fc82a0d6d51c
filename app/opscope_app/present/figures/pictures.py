"""The pictures of findings: a window stepping along its input, and dimensions lined up."""

from collections.abc import Callable, Sequence

import htpy as h

from opscope_engine.ir.findings import LineupPicture, Picture, WindowPicture
from opscope_engine.ir.window import WindowAxis
from opscope_engine.ir.wording import listed

# Of a longer row, only the ends and the places where something changes are drawn.
_MOST_CELLS, _MOST_POSITIONS, _MOST_COLUMNS = 34, 5, 16


def picture_of(picture: Picture) -> h.Element:
    return _lineup(picture) if isinstance(picture, LineupPicture) else _windows(picture)


def _lineup(picture: LineupPicture) -> h.Element:
    width = min(max(len(row.cells) for row in picture.rows), _MOST_COLUMNS)
    rows = []
    for row in picture.rows:
        cells = [
            h.td(class_={"wrong": at in row.wrong})[
                h.small[row.axes[at]] if at < len(row.axes) else None, "?" if cell is None else str(cell)
            ]
            for at, cell in enumerate(row.cells[:width])
        ]
        blanks = [h.td(".blank")] * (width - len(cells))
        rows.append(h.tr[h.th[row.label], [*blanks, *cells] if picture.align_right else cells or h.td(".blank")["[ ]"]])
    return h.table(".lineup")[rows]


def _windows(picture: WindowPicture) -> h.Element:
    """Axes that differ only in name are drawn once."""
    alike: dict[tuple[object, ...], list[WindowAxis]] = {}
    for axis, declared in zip(picture.axes, picture.declared, strict=True):
        geometry = tuple(value for name, value in vars(axis).items() if name != "name")
        alike.setdefault((declared, *geometry), []).append(axis)
    return h.div[[_window(axes, key[0] if isinstance(key[0], int) else None) for key, axes in alike.items()]]


def _window(axes: Sequence[WindowAxis], declared: int | None) -> h.Element:
    axis = axes[0]
    positions = max(axis.positions, 0) if axis.can_step else 0
    drawn = max(positions, declared or 0, 1) if axis.can_step else 0
    reach = -axis.before + (drawn - 1) * axis.stride + axis.extent if drawn else 0
    # The last position that fits and the first that does not are the point of the picture.
    steps = _excerpt(range(drawn), [positions - 1, positions], _MOST_POSITIONS)
    starts = [at * axis.stride - axis.before for at in steps if at is not None]
    landmarks = [axis.size - 1, axis.size, *starts, *(start + axis.extent - 1 for start in starts)]
    cells = _excerpt(range(min(-axis.before, 0), max(axis.size + max(axis.after, 0), reach)), landmarks, _MOST_CELLS)

    def input_cell(at: int) -> tuple[str, str]:
        is_padded = -axis.before <= at < axis.size + axis.after
        if 0 <= at < axis.size:
            return "cell" if is_padded else "cell wrong cut", str(at)
        return ("cell padding", "") if is_padded else ("", "")

    def kernel_row(position: int) -> h.Element:
        start = position * axis.stride - axis.before

        def tap(at: int) -> tuple[str, str]:
            is_tap = 0 <= at - start < axis.extent and (at - start) % axis.dilation == 0
            return ("cell wrong" if position >= positions else "cell kernel") if is_tap else "", ""

        return _row(f"position {position}", cells, tap, "does not fit" if position >= positions else "")

    outputs = _excerpt(range(max(positions, declared or 0)), [positions - 1, (declared or 0) - 1], _MOST_CELLS)
    padding = f"padded {axis.before} and {axis.after}" if axis.before or axis.after else "no padding"
    heading = f"input {axis.size}, {padding}, kernel {axis.kernel}, stride {axis.stride}, dilation {axis.dilation}"
    return h.figure(".window")[
        h.figcaption[h.b["Along ", listed(alike.name for alike in axes), ": "], heading],
        _row("input", cells, input_cell, "cut off" if min(axis.before, axis.after) < 0 else ""),
        [h.div(".steps")["\u22ee"] if at is None else kernel_row(at) for at in steps],
        axis.can_step and _row("computed", outputs, lambda at: _output_cell(at, positions, None), str(positions)),
        declared is not None
        and _row(
            "declared", outputs, lambda at: _output_cell(at, declared, positions if drawn else None), str(declared)
        ),
    ]


def _output_cell(at: int, count: int, right_count: int | None) -> tuple[str, str]:
    if at < count:
        return "cell wrong" if right_count is not None and at >= right_count else "cell result", str(at)
    return "cell wrong cut" if at < (right_count or 0) else "", ""


def _row(label: str, cells: list[int | None], styled: Callable[[int], tuple[str, str]], remark: str) -> h.Element:
    drawn = (("gap", "\u22ef") if at is None else styled(at) for at in cells)
    return h.div(".cells")[h.label[label], [h.span(class_=style)[text[-3:]] for style, text in drawn], h.b[remark]]


def _excerpt(items: range, landmarks: Sequence[int], most: int) -> list[int | None]:
    """The ends and the landmarks, with as many of their neighbours as fit. None stands for what is left out."""
    marks = {at for at in (items.start, items.stop - 1, *landmarks) if at in items}
    kept = marks
    for reach in range(1, most):
        wider = {at for mark in marks for at in range(mark - reach, mark + reach + 1) if at in items}
        if len(wider) > most:
            break
        kept = wider
    excerpt: list[int | None] = []
    for at in sorted(kept):
        excerpt += [at] if at == items.start or at - 1 in kept else [at - 1 if at - 2 in kept else None, at]
    return excerpt
