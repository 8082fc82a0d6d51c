"""Works out the budget that a file's tolerance function gives a case.

The function is not run. It is read once from top to bottom, as a formula over the case's literals: it may have
constants, conditions and arithmetic, but no loop, and it may call only the suite's helpers that are known here.
"""

import math
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from opscope_converters.webnn import arithmetic
from opscope_converters.webnn.literals import Parser, Scope
from opscope_converters.webnn.operands import operators
from opscope_converters.webnn.outline import NAME
from opscope_engine.dialects.webnn.tolerance import SHARED_FUNCTION, Budget
from opscope_engine.ir.errors import Unsupported

# The function follows the one that builds the graph. Since the summer of 2025 the list of cases comes before both.
_DRIVER_ARGUMENTS = re.compile(rf"\s*+\(\s*+(?:(?P<cases>{NAME})\s*+,\s*+)??build\w*+\s*+,\s*+")
_PASSED_NAME = re.compile(rf"({NAME})\s*+[,)]")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "===": operator.eq,
    "==": operator.eq,
    "!==": operator.ne,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def function_of(scope: Scope, holder: str | int | None) -> tuple[str, int | None] | None:
    """The name of the function that judges the cases of a list, and where it starts if the file defines it."""
    body, outline = scope.script.body, scope.outline
    calls: list[tuple[str | None, tuple[str, int | None]]] = []
    for start, iterated in outline.drivers:
        if not (arguments := _DRIVER_ARGUMENTS.match(body, start)):
            raise Unsupported(scope.script.placed(start, "the arguments of webnn_conformance_test are unusual"))
        function: tuple[str, int | None] = ("the file's function", arguments.end())
        if passed := _PASSED_NAME.match(body, arguments.end()):
            function = (passed[1], outline.constants.get(passed[1], outline.functions.get(passed[1])))
        calls.append((arguments["cases"] or iterated, function))
    functions = {function for cases, function in calls if cases == holder} or {function for _, function in calls}
    if len(functions) > 1:
        raise Unsupported("the file has several, and only running it would tell which judges this case")
    return next(iter(functions), None)


def budget_from(scope: Scope, name: str, start: int | None, graph: Any) -> Budget | None:
    """None stands for the suite's shared sum. Raises Unsupported or Unreadable where it cannot be worked out."""
    if start is not None:
        result = _Function(scope, start).result_for(graph)
    elif name == SHARED_FUNCTION:
        return None
    elif name in _HELPERS:
        result = scope.computed(0, _HELPERS[name], graph)
    else:
        raise Unsupported(f"{name} is defined in another file")
    metric, value = (result.get("metricType"), result.get("value")) if isinstance(result, dict) else (None, None)
    value = value or 0  # with an undefined budget, the harness passes only equal values
    if metric not in ("ULP", "ATOL") or not isinstance(value, int | float) or not 0 <= value < 2**64:
        raise Unsupported(f"{name} gives no budget in ULP or ATOL")
    return Budget(int(value)) if metric == "ULP" else Budget(absolute=Fraction(value))


class _Function(Parser):
    """A function's text with its local names. In a branch that is not taken, text is parsed and nothing is computed."""

    def __init__(self, scope: Scope, start: int) -> None:
        super().__init__(scope, start, len(scope.script.body))
        self._locals: dict[str, Any] = {}
        self._is_taken = True
        self._results: list[Any] = []

    def result_for(self, graph: Any) -> Any:
        is_arrow = not self._accept("function")
        if not is_arrow and self._kind == "name":
            self._take()
        parameters = [self._take() for _ in self._items("(", ")")] if self._text == "(" else [self._take()]
        self._locals = dict.fromkeys(parameters[:1], graph)
        if is_arrow:
            self._expect("=>")
        if self._text != "{":
            return self.expression()
        self._statement()
        return next(iter(self._results), None)

    def expression(self) -> Any:
        condition = self._either()
        if not self._accept("?"):
            return condition
        with self._branch(_is_true(condition)):
            first = self.expression()
        with self._branch(not _is_true(condition)):
            second = self._after(":")
        return first if _is_true(condition) else second

    def _either(self) -> Any:
        value = self._both()
        while self._text in ("||", "??"):
            is_settled = _is_true(value) if self._take() == "||" else value is not None
            with self._branch(not is_settled):
                other = self._both()
            value = value if is_settled else other
        return value

    def _both(self) -> Any:
        value = self._comparison()
        while self._accept("&&"):
            with self._branch(_is_true(value)):
                other = self._comparison()
            value = other if _is_true(value) else value
        return value

    def _comparison(self) -> Any:
        value = self._arithmetic()
        if self._text in _COMPARISONS:
            return self._computed(self._at, _COMPARISONS[self._take()], value, self._arithmetic())
        return value

    def _operand(self) -> Any:
        if not self._accept("!"):
            return super()._operand()
        with self._nested():
            return not _is_true(self._operand())

    def _statement(self) -> None:
        at, word = self._at, self._take()
        if word == "{":
            while not self._accept("}"):
                with self._branch(not self._results):
                    self._statement()
        elif word == "if":
            self._expect("(")
            holds = _is_true(self.expression())
            self._expect(")")
            with self._branch(holds):
                self._statement()
            if self._accept("else"):
                with self._branch(not holds):
                    self._statement()
        elif word == "return":
            result = self.expression()
            if self._is_taken:
                self._results.append(result)
        elif word in ("const", "let", "var") and self._kind == "name":
            if (name := self._take()) in self._locals and self._is_taken:
                raise self._needs_running(at, f"a second variable called {name}")
            self._assign(name, self.expression() if self._accept("=") else None)
        elif (word in self._locals or not self._is_taken) and self._text in ("=", "+="):
            sign, value = self._take(), self.expression()
            if sign == "+=":
                value = self._computed(at, arithmetic.combine, "+", self._locals.get(word), value)
            self._assign(word, value)
        else:
            raise self._needs_running(at, f"the statement with {word[:40]!r}")
        self._accept(";")

    def _assign(self, name: str, value: Any) -> None:
        if self._is_taken:
            self._locals[name] = value

    @contextmanager
    def _branch(self, is_taken: bool) -> Iterator[None]:
        was_taken, self._is_taken = self._is_taken, self._is_taken and is_taken
        with self._nested():
            yield
        self._is_taken = was_taken

    def _named(self, name: str, at: int) -> Any:
        if name == "Object" and self._accept("."):
            name += f".{self._take()}"
        if name in _HELPERS and name not in self.scope.outline.constants:
            return self._computed(at, _HELPERS[name], *self._list("(", ")"))
        if name in self._locals or not (self._is_taken or self._text == "(" or name in ("Math", "Number")):
            return self._locals.get(name)
        return super()._named(name, at)

    def _member(self, at: int, value: Any, key: Any) -> Any:
        """What an object or a list lacks is undefined."""
        is_absent = isinstance(value, dict) and isinstance(key, str) and key not in value
        is_past_end = isinstance(value, list) and isinstance(key, int) and not 0 <= key < len(value)
        return None if is_absent or is_past_end else super()._member(at, value, key)

    def _spread(self, at: int, kind: type) -> Any:
        if kind is not dict:  # lists that are spread into each other can double in length with each line
            raise self._needs_running(at, "what is spread")
        return value if isinstance(value := self.expression(), dict) else {}

    def _computed(self, at: int, function: Any, *operands: Any) -> Any:
        if function is arithmetic.combine and any(isinstance(operand, str) for operand in operands[1:]):
            raise self._needs_running(at, "joining texts")
        return super()._computed(at, function, *operands) if self._is_taken else None


def _is_true(value: Any) -> bool:
    return bool(value) and value == value if isinstance(value, int | float | str | None) else True


def _first_value(fields: Any) -> Any:
    return next(iter(dict.values(fields)), None)


def _first_type(outputs: Any) -> Any:
    return _first_value(outputs)["descriptor"]["dataType"]


def _reduced_count(graph: Any) -> int:
    operand, *rest = map(_first_value, graph["operators"][0]["arguments"])
    descriptor = graph["inputs"][operand]["descriptor"]
    shape = descriptor["shape" if "shape" in descriptor else "dimensions"]
    axes = dict(*rest).get("axes")
    return math.prod(map(int, shape if axes is None else (shape[axis] for axis in axes)))


def _instance_norm_budget(graph: Any) -> dict[str, Any]:
    budgets = dict(zip(("float32", "float16"), operators()["instanceNormalization"].ulps, strict=True))
    return {"metricType": "ULP", "value": budgets.get(_first_type(graph["expectedOutputs"]))}


# What the suite's utils.js gives every file, as far as tolerance functions use it.
_HELPERS: dict[str, Callable[..., Any]] = {
    "Object.keys": lambda fields: [*dict.keys(fields)],
    "getExpectedDataTypeOfSingleOutput": _first_type,
    "getReducedElementCount": _reduced_count,
    "getInstanceNormPrecisionTolerance": _instance_norm_budget,
    "getZeroULPTolerance": lambda *_: {"metricType": "ULP", "value": 0},
}
