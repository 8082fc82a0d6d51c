"""Resampling an image, one axis at a time. Coordinates are exact fractions, so that no tie falls by chance."""

from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil, floor

import numpy as np

from opscope_engine.ir import limits
from opscope_engine.tape import Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.roles import Role

HALF = Fraction(1, 2)


@dataclass(frozen=True)
class Sampling:
    """Output pixel i, of `count`, falls at input coordinate i * step + offset. Beyond an edge, the edge is repeated.

    The nearest pixel is the later one of a tie, or with `ties_down` the earlier. `truncates` is a backend's mistake.
    """

    size: int
    count: int
    step: Fraction
    offset: Fraction = Fraction(0)
    ties_down: bool = False
    truncates: bool = False

    @staticmethod
    def stretching(size: int, count: int) -> "Sampling":
        """The first pixels coincide."""
        return Sampling(size, count, Fraction(size, max(count, 1)))

    def with_half_pixel_centres(self) -> "Sampling":
        return replace(self, offset=self.step / 2 - HALF)

    def with_aligned_corners(self) -> "Sampling":
        return replace(self, step=Fraction(self.size - 1, max(self.count - 1, 1)), offset=Fraction(0))

    @property
    def coordinates(self) -> list[Fraction]:
        limits.RESIZED_SIDE.enforce(self.count, "the resized axis")
        return [pixel * self.step + self.offset for pixel in range(self.count)]

    def below(self, coordinate: Fraction) -> int:
        return int(coordinate) if self.truncates else floor(coordinate)


def nearest(x: Value, axis: int, sampling: Sampling) -> Value:
    s = x.tape.role(Role.COORDINATES, sampling)
    return _pixels(x, axis, [ceil(at - HALF) if s.ties_down else s.below(at + HALF) for at in s.coordinates])


def linear(x: Value, axis: int, sampling: Sampling, unit: int = 1) -> Value:
    """Mixes the two neighbours with weights that add up to `unit`, which for integers makes the weights whole."""
    (first, first_weight), (second, second_weight) = neighbours(x, axis, sampling, unit)
    return first * first_weight + second * second_weight


def neighbours(x: Value, axis: int, sampling: Sampling, unit: int = 1) -> list[tuple[Value, Value]]:
    """The pixels before and after each coordinate, with their weights."""
    s = x.tape.role(Role.COORDINATES, sampling)
    lower = [s.below(at) for at in s.coordinates]
    shares = np.array([float((at - pixel) * unit) for at, pixel in zip(s.coordinates, lower, strict=True)])
    shares = (shares if x.dtype.is_float else np.rint(shares)).reshape(-1, *(1,) * (x.rank - 1 - axis))
    first, second = _pixels(x, axis, lower), _pixels(x, axis, [pixel + 1 for pixel in lower])
    return [(first, x.tape.constant(unit - shares, x.dtype)), (second, x.tape.constant(shares, x.dtype))]


def _pixels(x: Value, axis: int, pixels: list[int]) -> Value:
    """The Take repeats the edge. A pixel is left just beyond it, where a backend may find something else."""
    return p.Take(axis)(x, x.tape.constant([min(max(pixel, -1), x.shape[axis]) for pixel in pixels]))
