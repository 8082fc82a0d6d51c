"""The geometry of a sliding window, for convolutions and pools of every dialect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import Array


@dataclass(frozen=True)
class WindowAxis:
    name: str
    size: int
    kernel: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def extent(self) -> int:
        """How many cells the dilated kernel spans."""
        return (self.kernel - 1) * self.dilation + 1

    @property
    def travel(self) -> int:
        """How far the kernel can move within the padded input."""
        return self.before + self.size + self.after - self.extent

    @property
    def positions(self) -> int:
        return self.travel // self.stride + 1

    @property
    def can_step(self) -> bool:
        return min(self.kernel, self.stride, self.dilation) >= 1

    @property
    def cells(self) -> Array:
        """The cell of the padded input under each [position, kernel element]."""
        limits.TENSOR_ELEMENTS.enforce(max(self.positions, 1) * self.kernel, f"the window along {self.name}")
        return np.add.outer(np.arange(self.positions) * self.stride, np.arange(self.kernel) * self.dilation)

    def tap(self, index: int) -> slice:
        """The cells of the padded input that one kernel element meets, one for each position."""
        start = index * self.dilation
        return slice(start, start + (self.positions - 1) * self.stride + 1, self.stride)

    def padded_to_same(self) -> "WindowAxis":
        """Pads for ceil(size / stride) positions, with the odd cell at the end."""
        total = max((-(-self.size // self.stride) - 1) * self.stride + self.extent - self.size, 0)
        return replace(self, before=total // 2, after=total - total // 2)


Window = tuple[WindowAxis, ...]


def window_of(
    sizes: Sequence[int],
    kernel: Sequence[int],
    stride: Sequence[int],
    dilation: Sequence[int] | None = None,
    pad: Sequence[int] | None = None,
) -> Window:
    """`pad` runs axis by axis, before then after: top, bottom, left, right."""
    rank = len(sizes)
    dilation, pad = dilation or [1] * rank, pad or [0] * 2 * rank
    axes = zip("DHW"[-rank:], sizes, kernel, stride, dilation, pad[0::2], pad[1::2], strict=True)
    return tuple(WindowAxis(*axis) for axis in axes)
