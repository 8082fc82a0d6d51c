"""Output pixels that fall at the wrong place in the input."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from opscope_engine.explain.diagnosis.mistake import COMMON, PLAUSIBLE, Kind, Mistake
from opscope_engine.explain.diagnosis.suspect import Suspect
from opscope_engine.tape import primitives as p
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
# The commonest mistake in picking the nearest pixel
_ROUNDED_DOWN = "a coordinate is rounded down"
_CHOICES: dict[str, Move] = {
    "division truncates where it should floor": lambda s: replace(s, truncates=True),
    _ROUNDED_DOWN: lambda s: replace(s, offset=s.offset - HALF, ties_down=False),
    "a coordinate is rounded up by half a pixel": lambda s: replace(s, offset=s.offset + HALF),
    "a tie goes to the other pixel": lambda s: replace(s, ties_down=not s.ties_down),
}
_NARROW_NUMBERS: dict[str, Callable[[Fraction], Fraction]] = {
    "float32": lambda x: Fraction(float(np.float32(float(x)))),
    "float16": lambda x: Fraction(float(np.float16(float(x)))),
    "fixed point with 16 bits of fraction": lambda x: Fraction(int(x * 2**16), 2**16),
    "fixed point with 10 bits of fraction": lambda x: Fraction(round(x * 2**10), 2**10),
}


def mistakes(suspect: Suspect) -> Iterator[Mistake]:
    if not (samplings := suspect.players(Role.COORDINATES)):
        return
    picks_the_nearest = not suspect.uses(p.multiply)
    for cause, move in (*_MAPPINGS, *_CHOICES.items()):
        prior = COMMON - 0.1 if cause == _ROUNDED_DOWN and picks_the_nearest else COMMON
        yield Mistake(Kind.COORDINATES, cause, prior=prior, roles={Role.COORDINATES: move})
        for turn, axis in enumerate(("first", "second")) if len(samplings) == 2 else ():
            roles = {(Role.COORDINATES, turn): move}
            yield Mistake(Kind.COORDINATES, cause, f"only along the {axis} axis", PLAUSIBLE + 1, roles=roles)
    for cause, steps in _steps_of_other_axes(samplings).items():
        roles = {(Role.COORDINATES, turn): partial(_with_step, step) for turn, step in enumerate(steps)}
        yield Mistake(Kind.COORDINATES, cause, prior=PLAUSIBLE, roles=roles)
    for name, held in _NARROW_NUMBERS.items():
        for detail, step in (("", held), ("as its reciprocal", partial(_inverted, held))):
            narrowed = {Role.COORDINATES: partial(lambda step, s: _with_step(step(s.step), s), step)}
            yield Mistake(
                Kind.PRECISION, f"the step between pixels is held in {name}", detail, PLAUSIBLE, roles=narrowed
            )
    for cause, mapping in _MAPPINGS:
        for detail, choice in _CHOICES.items():
            both = partial(_in_turn, mapping, choice)
            yield Mistake(
                Kind.COORDINATES, cause, f"and {detail}", (COMMON + PLAUSIBLE) / 2, roles={Role.COORDINATES: both}
            )


def _steps_of_other_axes(samplings: list[Sampling]) -> dict[str, tuple[Fraction, Fraction]]:
    if len(samplings) != 2:
        return {}
    first, second = (sampling.step for sampling in samplings)
    return {
        "the steps of the two axes are exchanged": (second, first),
        "the first axis's step serves for both": (first, first),
        "the second axis's step serves for both": (second, second),
    }


def _with_step(step: Fraction, s: Sampling) -> Sampling:
    is_centred = s.offset == s.with_half_pixel_centres().offset
    return replace(s, step=step).with_half_pixel_centres() if is_centred else replace(s, step=step)


def _inverted(held: Callable[[Fraction], Fraction], step: Fraction) -> Fraction:
    return 1 / held(1 / step)


def _in_turn(first: Move, second: Move, sampling: Sampling) -> Sampling:
    return second(first(sampling))
