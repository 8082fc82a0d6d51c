"""Output pixels that fall at the wrong place in the input."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, Kind, Mistake
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.tape.formulas.resize import HALF, Sampling
from opscope_engine.tape.roles import Role

Move = Callable[[Sampling], Sampling]


def _stretch(s: Sampling) -> Sampling:
    return replace(s, step=Fraction(s.size, s.count), offset=Fraction(0))


def _with_whole_scale(s: Sampling) -> Sampling:
    return replace(s, step=Fraction(s.size // s.count) or Fraction(1, s.count // s.size))


_MAPPINGS: list[tuple[str, Move]] = [
    ("half-pixel centres are used", lambda s: s.with_half_pixel_centres()),
    ("the step is input size / output size, with half-pixel centres", lambda s: _stretch(s).with_half_pixel_centres()),
    ("corners are aligned", lambda s: s.with_aligned_corners()),
    ("the offset, or half-pixel centres, are missed", lambda s: replace(s, offset=Fraction(0))),
    ("the step is input size / output size, with no offset and no aligned corners", _stretch),
    ("the step is (input size - 1) / output size", lambda s: replace(s, step=Fraction(s.size - 1, s.count))),
    ("the step is input size / (output size - 1)", lambda s: replace(s, step=Fraction(s.size, max(s.count - 1, 1)))),
    ("the step is inverted", lambda s: replace(s, step=1 / (s.step or Fraction(1)))),
    ("the scale is rounded down to a whole number", _with_whole_scale),
    ("the offset has the wrong sign", lambda s: replace(s, offset=-s.offset)),
    ("half a pixel is added and never taken off", lambda s: replace(s, offset=s.step / 2)),
]
_CHOICES: dict[str, Move] = {
    "division truncates where it should floor": lambda s: replace(s, truncates=True),
    "a coordinate is rounded down": lambda s: replace(s, offset=s.offset - HALF, ties_down=False),
    "a coordinate is rounded up by half a pixel": lambda s: replace(s, offset=s.offset + HALF),
    "a tie goes to the other pixel": lambda s: replace(s, ties_down=not s.ties_down),
}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    if not suspect.players(Role.COORDINATES):
        return
    for cause, move in (*_MAPPINGS, *_CHOICES.items()):
        yield Mistake(Kind.COORDINATES, cause, prior=COMMON, roles={Role.COORDINATES: move})
    for cause, mapping in _MAPPINGS:
        for detail, choice in _CHOICES.items():
            both = partial(_in_turn, mapping, choice)
            yield Mistake(
                Kind.COORDINATES, cause, f"and {detail}", (COMMON + PLAUSIBLE) / 2, roles={Role.COORDINATES: both}
            )


def _in_turn(first: Move, second: Move, sampling: Sampling) -> Sampling:
    return second(first(sampling))
