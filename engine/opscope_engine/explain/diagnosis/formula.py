"""Formulas that can be both written out and computed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opscope_engine.ir.dtypes import Array

_INFIX = re.compile(r" [-+*/<>=^&|]+ ")


@dataclass(frozen=True, eq=False)
class Formula:
    """An expression over some variables. NumPy computes it in their type, and so rounds after each step."""

    words: str
    function: Callable[..., Any]

    def __call__(self, *variables: Array) -> Array:
        return np.asarray(self.function(*variables))

    def __add__(self, other: "Formula | float") -> "Formula":
        return ADD(self, other)

    def __radd__(self, other: float) -> "Formula":
        return ADD(other, self)

    def __sub__(self, other: "Formula | float") -> "Formula":
        return SUBTRACT(self, other)

    def __rsub__(self, other: float) -> "Formula":
        return SUBTRACT(other, self)

    def __mul__(self, other: "Formula | float") -> "Formula":
        return MULTIPLY(self, other)

    def __rmul__(self, other: float) -> "Formula":
        return MULTIPLY(other, self)

    def __truediv__(self, other: "Formula | float") -> "Formula":
        return DIVIDE(self, other)

    def __rtruediv__(self, other: float) -> "Formula":
        return DIVIDE(other, self)

    def __neg__(self) -> "Formula":
        return NEGATE(self)

    def __abs__(self) -> "Formula":
        return ABSOLUTE(self)


@dataclass(frozen=True)
class Operation:
    """A function that makes formulas from formulas and numbers."""

    template: str
    function: Callable[..., Any]

    @property
    def arity(self) -> int:
        return self.template.count("{}")

    def __call__(self, *operands: Formula | float) -> Formula:
        parts = [x if isinstance(x, Formula) else constant(x) for x in operands]
        words = written(self.template, [part.words for part in parts])
        return Formula(words, lambda *variables: self.function(*(part.function(*variables) for part in parts)))


ADD, SUBTRACT = Operation("{} + {}", np.add), Operation("{} - {}", np.subtract)
MULTIPLY, DIVIDE = Operation("{} * {}", np.multiply), Operation("{} / {}", np.divide)
NEGATE, ABSOLUTE = Operation("-{}", np.negative), Operation("|{}|", np.abs)
MAX, MIN = Operation("max({}, {})", np.maximum), Operation("min({}, {})", np.minimum)
EXP, LOG = Operation("exp({})", np.exp), Operation("log({})", np.log)
SQRT, TANH = Operation("sqrt({})", np.sqrt), Operation("tanh({})", np.tanh)
FLOOR = Operation("floor({})", np.floor)


def variable(words: str, number: int = 0) -> Formula:
    return Formula(words, lambda *variables: variables[number])


def constant(number: float, words: str = "") -> Formula:
    return Formula(words or number_in_words(number), lambda *_: number)


def written(template: str, operands: list[str]) -> str:
    """Fills a template, with brackets round an operand that needs them."""
    if template.endswith((")", "|")) and not template.startswith("("):
        return template.format(*operands)
    return template.format(*(f"({x})" if _is_compound(x) else x for x in operands))


def _is_compound(formula: str) -> bool:
    """Whether it has an infix sign outside all brackets."""
    return any(formula.count("(", 0, m.start()) == formula.count(")", 0, m.start()) for m in _INFIX.finditer(formula))


def number_in_words(number: float) -> str:
    return f"{number:.7g}" if isinstance(number, float) else str(int(number))
