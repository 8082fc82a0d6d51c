"""Moving elements about."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role


def arranged(x: Value, axes: Sequence[str], order: Sequence[str]) -> Value:
    """Transposes by the axes' names: arranged(x, "nchw", "nhwc")."""
    return x.transpose(axes.index(axis) for axis in order)


def pad(x: Value, widths: Sequence[Sequence[int]], fill: Value | float) -> Value:
    """Puts `fill` before and after each axis. A negative width crops."""
    grown = tuple((max(before, 0), max(after, 0)) for before, after in widths)
    if any(map(any, grown)):
        scalar = fill.reshape(()) if isinstance(fill, Value) else x.tape.constant(fill, x.dtype)
        x = p.Pad(grown)(x, scalar.playing(Role.PADDING_FILL).cast(x.dtype))
    kept = zip(x.shape, widths, strict=True)
    return x[tuple(slice(max(-before, 0), max(size + min(after, 0), 0)) for size, (before, after) in kept)]


def reverse(x: Value, axes: Iterable[int]) -> Value:
    flipped = {axis % x.rank for axis in axes}
    return x[tuple(slice(None, None, -1 if axis in flipped else 1) for axis in range(x.rank))]


def tile(x: Value, repeats: Sequence[int]) -> Value:
    pairs = list(zip(repeats, x.shape, strict=True))
    spread = x.reshape(n for _, size in pairs for n in (1, size)).broadcast_to(n for pair in pairs for n in pair)
    return spread.reshape(count * size for count, size in pairs)


def split(x: Value, sizes: Sequence[int], axis: int) -> list[Value]:
    leading = (slice(None),) * (axis % x.rank)
    return [x[(*leading, slice(end - size, end))] for size, end in zip(sizes, accumulate(sizes), strict=True)]


def stack(parts: Sequence[Value], axis: int = 0) -> Value:
    """Joins along a new axis, which is counted from the front."""
    return p.Concat(axis)(*(part.reshape((*part.shape[:axis], 1, *part.shape[axis:])) for part in parts))


def interleave(x: Value, axis: int, stride: int, fill: Value | float) -> Value:
    """Puts stride - 1 cells of `fill` between neighbours along an axis."""
    if stride == 1:
        return x
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    widths = [(0, stride - 1 if number == axis + 1 else 0) for number in range(x.rank + 1)]
    spread = pad(x.reshape((*before, size, 1, *after)), widths, fill).reshape((*before, size * stride, *after))
    return spread[(*(slice(None),) * axis, slice((size - 1) * stride + 1))]
