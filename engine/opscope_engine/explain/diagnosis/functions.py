"""Functions of one value, which are recognised on a tape by what they give, however a lowering spells them."""

from contextlib import suppress
from math import pi, sqrt
from typing import NamedTuple

import numpy as np

from opscope_engine.explain.diagnosis.formula import EXP, FLOOR, LOG, MAX, MIN, SQRT, TANH, Formula, Operation, variable
from opscope_engine.explain.diagnosis.recording import Recording
from opscope_engine.ir.dtypes import Array
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.elementwise import Elementwise

_PROBE = np.array([-7.5, -2.25, -0.6, 0.3, 1.7, 4.5, 8.25])
_LONGEST_PATH = 8
_ERF = Operation("erf({})", lambda x: p.erf.numpy_form(x.astype(np.float64)).astype(x.dtype))
_POSITIVE, _SIN = Operation("{} > 0", lambda x: x > 0), Operation("sin({})", np.sin)
_POWER = Operation("pow({}, {})", lambda x, n: np.float_power(x, n).astype(x.dtype))
x = variable("x")


class Function(NamedTuple):
    """`forms` are equal to it on paper, and `approximations` nearly. The first form defines it."""

    template: str
    forms: tuple[Formula, ...]
    approximations: tuple[Formula, ...] = ()
    is_activation: bool = False


class Use(NamedTuple):
    """A step that is a function of an earlier one, to which `path` leads from operand to operand."""

    function: Function
    source: int
    path: tuple[int, ...]
    inner: frozenset[int]  # the steps between the two


def _ramp(slope: float) -> Formula:
    return MIN(MAX(slope * x + 0.5, 0), 1)


def _tanh_forms(x: Formula) -> tuple[Formula, ...]:
    return (
        TANH(x),
        (EXP(2 * x) - 1) / (EXP(2 * x) + 1),
        (1 - EXP(-2 * x)) / (1 + EXP(-2 * x)),
        (EXP(x) - EXP(-x)) / (EXP(x) + EXP(-x)),
        2 / (1 + EXP(-2 * x)) - 1,
        1 - 2 / (EXP(2 * x) + 1),
    )


_SIGMOID, _RAMPS = 1 / (1 + EXP(-x)), (_ramp(0.2), _ramp(1 / 6), _ramp(0.25))
_GELU_BY_TANH = tuple(0.5 * x * (1 + tanh) for tanh in _tanh_forms(sqrt(2 / pi) * (x + 0.044715 * x * x * x))[:2])
FUNCTIONS = (
    Function("sigmoid({})", (_SIGMOID, EXP(x) / (1 + EXP(x)), (1 + TANH(x / 2)) / 2), _RAMPS, True),
    Function("tanh({})", _tanh_forms(x), (MIN(MAX(x, -1), 1),), True),
    Function("max({}, 0)", (MAX(x, 0), (x + abs(x)) / 2, x * _POSITIVE(x)), (), True),
    Function("softplus({})", (LOG(1 + EXP(x)), x + LOG(1 + EXP(-x)), -LOG(1 / (1 + EXP(x)))), (), True),
    Function("softsign({})", (x / (1 + abs(x)), x * (1 / (1 + abs(x)))), (), True),
    Function("gelu({})", (x * (1 + _ERF(x / sqrt(2))) / 2,), (*_GELU_BY_TANH, x / (1 + EXP(-1.702 * x))), True),
    Function("hardswish({})", (x * MIN(MAX(x + 3, 0), 6) / 6,), (x * _ramp(0.2), x * _SIGMOID, _ramp(1 / 6)), True),
    Function("exp({}) - 1", (EXP(x) - 1,)),
    Function("erf({})", (_ERF(x),), (TANH(1.1283792 * (x + 0.08943 * x * x * x)),)),
    Function("sqrt({})", (SQRT(x), x * (1 / SQRT(x)), EXP(LOG(x) / 2), _POWER(x, 0.5))),
    Function("1 / sqrt({})", (1 / SQRT(x), SQRT(x) / x)),
    Function("|{}|", (abs(x), SQRT(x * x), MAX(x, -x))),
    Function("sign({})", (x / abs(x),)),
    Function("round({})", (FLOOR(x + 0.5),)),
    Function("cos({})", (_SIN(x + pi / 2),)),
)
with np.errstate(all="ignore"):
    _ON_THE_PROBE = np.array([function.forms[0](_PROBE) for function in FUNCTIONS])


def function_at(recording: Recording, at: int) -> Use | None:
    """Of several functions, the one that reaches furthest back."""
    step, found = recording.steps[at], None
    if not (
        step.types.result.dtype.is_float and (isinstance(step.primitive, Elementwise) or step.primitive is p.where)
    ):
        return None
    source, path = at, tuple[int, ...]()
    while len(path) < _LONGEST_PATH and (sides := _varying_sides(recording, source)):
        source, path = recording.steps[source].operands[sides[0]], (*path, sides[0])
        if recording.steps[source].types.result.dtype.is_float:
            with suppress(LookupError):
                values = _on_the_probe(recording, at, known := {source: _PROBE})
                is_near = np.abs(values - _ON_THE_PROBE) <= 2e-5 * np.abs(_ON_THE_PROBE) + 1e-9
                for number in np.flatnonzero((is_near | (np.isnan(values) & np.isnan(_ON_THE_PROBE))).all(axis=1)):
                    if not found or found.function is not FUNCTIONS[number]:
                        found = Use(FUNCTIONS[number], source, path, frozenset(known) - {source, at})
    return found


def _varying_sides(recording: Recording, at: int) -> list[int]:
    step = recording.steps[at]
    is_pointwise = isinstance(step.primitive, Elementwise) or step.primitive is p.where
    return [side for side, operand in enumerate(step.types.operands) if operand.size > 1 and is_pointwise]


def _on_the_probe(recording: Recording, at: int, known: dict[int, Array]) -> Array:
    """Raises LookupError where the step depends on more than the known one and single numbers."""
    step = recording.steps[at]
    if at not in known:
        if step.types.result.size == 1:
            return known.setdefault(at, recording.values[at].reshape(()))
        if at < next(iter(known)) or not _varying_sides(recording, at):
            raise LookupError
        function = step.primitive.numpy_form if isinstance(step.primitive, Elementwise) else np.where
        known[at] = np.asarray(function(*(_on_the_probe(recording, operand, known) for operand in step.operands)))
    return known[at]
